/* The module's entry and server, and the SPU2's set-up. */
#include "sound.h"

#define CORE_1_DMA(offset) REG32(0xbf801500 + (offset))

enum { CORE_1_DMA_LINE = 0x28 };
enum { CORE_ON = 0xc000, CORE_REVERB = 0x80, CORE_DMA_WRITE = 0x20, CORE_HEARS_OTHER = 1 };
enum { REVERB_ADDRESS = 0xfc000, REVERB_WORDS = 0x4000 };

ModuleId moduleId = {"twin_sound", 0x0101};

static int uploaded;

void spuSetAddress(int core, u32 offset, u32 address) {
    SPU(core, offset) = address >> 16;
    SPU(core, offset + 2) = address;
}

void spuSetVoices(u32 offset, u32 voices) {
    SPU(MUSIC_CORE, offset) = voices;
    SPU(MUSIC_CORE, offset + 2) = voices >> 16;
}

void spuSetVolume(int core, u32 offset, u16 volume) {
    SPU_VOLUME(core, offset) = volume;
    SPU_VOLUME(core, offset + 2) = volume;
}

static int uploadEnded(void *unused) {
    (void)unused;
    iSignalSema(uploaded);
    return 1;
}

void spuUpload(u32 address, const void *data, u32 bytes) {
    spuSetAddress(MUSIC_CORE, TRANSFER_ADDRESS, address);
    SPU(MUSIC_CORE, CORE_ATTRIBUTES) |= CORE_DMA_WRITE;
    CORE_1_DMA(0) = (u32)data;
    CORE_1_DMA(4) = bytes / 64 << 16 | 16;
    CORE_1_DMA(8) = DMA_BLOCKS_FROM_MEMORY;
    WaitSema(uploaded);
    /* The core's own FIFO drains after the channel ends. */
    DelayThread(200);
    SPU(MUSIC_CORE, CORE_ATTRIBUTES) &= ~CORE_DMA_WRITE;
}

/* A stone square: four echoes of about a tenth of a second, then two all-pass filters. */
static void startReverb(void) {
    static const u16 taps[] = {
        557,  211,  15800, 13200, 14900, 12100, 13700, 11000, 13300, 10500, 10400,
        7300, 9500, 6300,  8100,  4700,  7400,  4000,  3900,  2900,  1900,  900,
    };
    static const s16 gains[] = {0x6000, 0x4000, -0x3800, 0x3800, -0x3000, -0x4c00, 0x5000, 0x4800, 0x6000, 0x6000};
    static u8 silence[2048] ALIGNED(16);
    for (u32 at = 0; at < REVERB_WORDS; at += sizeof silence / 2)
        spuUpload(REVERB_ADDRESS + at, silence, sizeof silence);
    spuSetAddress(MUSIC_CORE, REVERB_START, REVERB_ADDRESS);
    SPU(MUSIC_CORE, REVERB_END) = REVERB_ADDRESS >> 16;
    for (int i = 0; i < COUNT_OF(taps); i++) spuSetAddress(MUSIC_CORE, REVERB_TAPS + 4 * i, taps[i]);
    for (int i = 0; i < COUNT_OF(gains); i++) SPU_VOLUME(MUSIC_CORE, REVERB_GAINS + 2 * i) = gains[i];
    SPU(MUSIC_CORE, CORE_ATTRIBUTES) |= CORE_REVERB;
    spuSetVolume(MUSIC_CORE, REVERB_VOLUME, 0x2800);
}

void spuInit(void) {
    /* The cores' places and timing on the bus, and their DMA channels. */
    REG32(0xbf801404) = 0xbf900000;
    REG32(0xbf80140c) = 0xbf900800;
    REG32(0xbf801014) = 0x200b31e1;
    REG32(0xbf801414) = 0x200b31e1;
    REG32(0xbf8010f0) |= 0x80000;
    REG32(0xbf801570) |= 8;
    /* The output stage on. */
    SPU(0, 0x7c0) = 0xc032;

    SPU(STREAM_CORE, CORE_ATTRIBUTES) = CORE_ON;
    SPU(MUSIC_CORE, CORE_ATTRIBUTES) = CORE_ON | CORE_HEARS_OTHER;
    /* Core 0 passes on its input; core 1 mixes its voices, dry and wet, with core 0. */
    SPU(STREAM_CORE, CORE_MIX) = 0x0c0;
    SPU(MUSIC_CORE, CORE_MIX) = 0xf0c;
    for (u32 route = 0; route < 4; route++) spuSetVoices(VOICE_MIX + 4 * route, 0xffffff);
    spuSetVoices(KEY_OFF, 0xffffff);
    spuSetVolume(STREAM_CORE, MASTER_VOLUME, 0x3fff);
    spuSetVolume(MUSIC_CORE, MASTER_VOLUME, 0x3fff);
    spuSetVolume(MUSIC_CORE, OTHER_CORE_VOLUME, 0x7fff);

    uploaded = newSema(0);
    RegisterIntrHandler(CORE_1_DMA_LINE, 1, uploadEnded, NULL);
    EnableIntr(CORE_1_DMA_LINE);
    startReverb();
}

static void *answer(u32 function, void *request, int bytes) {
    (void)bytes;
    u32 *word = request;
    if (function == SOUND_LOAD_BANK) *word = musicLoadBank();
    if (function == SOUND_MUSIC) musicPlay(*word);
    if (function == SOUND_STREAM) streamPlay(*word);
    return request;
}

static void server(void *unused) {
    (void)unused;
    static u32 request[4];
    spuInit();
    musicStart();
    streamStart();
    serve(SOUND_SERVER, answer, request);
}

int _start(void) {
    spawn(server, 48);
    return STAY_RESIDENT;
}
