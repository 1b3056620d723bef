/* A loop of 48 kHz PCM, read as a disc stream and fed to core 0 by a looping block transfer.
 * The file is in the core's own order: 256 samples for the left, then 256 for the right. */
#include "sound.h"

enum { HALF_BYTES = 0x4000, DRIVE_SECTORS = 48, DRIVE_BANKS = 3 };

static u8 halves[2][HALF_BYTES] ALIGNED(16);
static void *driveBuffer;
static volatile int wanted;
static int started, work, stopped;

static void halfEnded(void) { iSignalSema(work); }

/* Returns where the next read starts. */
static int fill(u32 half, int file, int at, int bytes) {
    if (at >= bytes) at = lseek(file, 0, SEEK_SET);
    if (read(file, halves[half], HALF_BYTES) != HALF_BYTES) printf("sound: the stream came up short at %d\n", at);
    return at + HALF_BYTES;
}

static void play(int file) {
    /* The first read waits for a seek, which takes longer than a half plays. */
    int bytes = lseek(file, 0, SEEK_END), at = fill(0, file, bytes, bytes);
    spuSetVolume(STREAM_CORE, INPUT_VOLUME, 0x2000);
    blockLoop(halves, sizeof halves);
    do {
        at = fill(!(blockStatus() >> 24), file, at, bytes);
        WaitSema(work);
    } while (wanted);
    spuSetVolume(STREAM_CORE, INPUT_VOLUME, 0);
    blockStop();
}

static void feed(void *unused) {
    (void)unused;
    for (;; SignalSema(stopped)) {
        WaitSema(started);
        sceCdStInit(DRIVE_SECTORS, DRIVE_BANKS, driveBuffer);
        int file = open("cdrom0:\\VOICE\\FOUNTAIN.PCM;1", O_RDONLY | O_STREAM);
        if (file < 0) {
            printf("sound: cannot open the stream: %d\n", file);
            continue;
        }
        play(file);
        close(file);
    }
}

void streamStart(void) {
    started = newSema(0);
    work = newSema(0);
    stopped = newSema(0);
    driveBuffer = AllocSysMemory(0, DRIVE_SECTORS * 2048, NULL);
    blockInit(halfEnded);
    spawn(feed, 32);
}

/* Stopping waits until the drive is free for others. */
void streamPlay(int on) {
    if (on == wanted) return;
    wanted = on;
    if (on) {
        SignalSema(started);
    } else {
        WaitSema(stopped);
    }
}
