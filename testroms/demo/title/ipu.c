/* The stream goes to the IPU as a DMA chain with a tag for each sector, which grows whenever the IPU runs dry.
 *
 * Converting colours takes the same input, so the chain is stopped for each picture. IPU_BP then says how much the IPU
 * had read ahead, and the chain is restarted that far back, in the middle of a tag. ps2sdk's libmpeg does the same. */
#include "mpeg.h"

#include "kernel.h"
#include "libc.h"

#define IPU_CMD REG32(0x10002000)
#define IPU_RESULT REG64(0x10002000)
#define IPU_CTRL REG32(0x10002010)
#define IPU_BP REG32(0x10002020)
#define D_STAT REG32(0x1000e010)
#define D_ENABLER REG32(0x1000f520)
#define D_ENABLEW REG32(0x1000f590)
#define SCRATCHPAD ((const s16 *)0x70000000)

enum { BCLR = 0, BDEC = 2, VDEC = 3, FDEC = 4, SETIQ = 5, CSC = 7, SETTH = 9 };
enum { CTRL_OUTPUT_COUNT = 0xf0, CTRL_ERROR = 1 << 14, CTRL_SETTINGS = 0x07f30000, CTRL_RESET = 1 << 30 };
enum { HOLD_DMA = 0x10000, MADR_SCRATCHPAD = 0x80000000, DMA_REFE = 0, TAG_ID = 0x70000000 };
enum { DRIVE_SECTORS = 32, DRIVE_BANKS = 4, SECTORS_A_READ = 4 };
/* QWC has 16 bits, which is one quadword too few for the pixels of 1,024 macroblocks. */
enum { MOST_CONVERTED = 1023 };

static struct {
    u8 *bytes;
    Qword *tags;
    u32 sectors, sectorsRead;
    /* Bits that have been looked at, and that the next command skips. */
    u32 consumed;
} stream;

static volatile struct {
    const Macroblock *from;
    MacroblockPixels *to;
    u32 left;
    int handler, ended;
} conversion;

static void startDma(volatile DmaChannel *channel, u32 address, u32 bytes, u32 mode) {
    channel->madr = address;
    channel->qwc = bytes / 16;
    channel->chcr = mode | CHCR_START;
}

/* A running channel may only be stopped while the whole controller is held. */
static void stopDma(volatile DmaChannel *channel) {
    __asm__ volatile("di; sync.p");
    D_ENABLEW = D_ENABLER | HOLD_DMA;
    channel->chcr &= ~CHCR_START;
    D_ENABLEW = D_ENABLER & ~HOLD_DMA;
    __asm__ volatile("ei");
}

/* Adds sectors to the chain, which has ended, and sends them. */
static void readMore(void) {
    u32 first = stream.sectorsRead, left = stream.sectors - first;
    if (left == 0) Fatal("movie", "the stream has no end");
    stream.sectorsRead += left < SECTORS_A_READ ? left : SECTORS_A_READ;
    sceCdStRead(stream.sectorsRead - first, stream.bytes + first * SECTOR_BYTES);
    for (u32 sector = first ? first - 1 : 0; sector < stream.sectorsRead; sector++) {
        u32 id = sector + 1 < stream.sectorsRead ? DMA_REF : DMA_REFE;
        stream.tags[sector] = (Qword){.w = {id | SECTOR_BYTES / 16, (u32)stream.bytes + sector * SECTOR_BYTES}};
    }
    FlushCache(WRITEBACK_DCACHE);
    TO_IPU_CHANNEL->tadr = (u32)&stream.tags[first];
    startDma(TO_IPU_CHANNEL, 0, 0, CHCR_FROM_MEMORY | CHCR_CHAIN);
}

static int busy(void) { return (s32)IPU_CTRL < 0; }

static u32 queuedQuadwords(u32 pointer) { return pointer >> 8 & 15; }

static void issue(u32 command, u32 options) {
    IPU_CMD = command << 28 | options | stream.consumed;
    stream.consumed = 0;
    while (busy()) {
        int dry = !(TO_IPU_CHANNEL->chcr & CHCR_START) && queuedQuadwords(IPU_BP) == 0;
        if (dry && busy()) readMore();
    }
    if (IPU_CTRL & CTRL_ERROR) Fatal("movie", "the IPU found a bad code");
}

/* Empties the input, whose next quadword is then read from `bit` on. */
static void clearInput(u32 bit) {
    IPU_CMD = BCLR << 28 | bit;
    while (busy()) {}
}

u32 ipuPeek(u32 bits) {
    issue(FDEC, 0);
    return (u32)IPU_RESULT >> (32 - bits);
}

u32 ipuTake(u32 bits) {
    u32 value = ipuPeek(bits);
    stream.consumed = bits;
    return value;
}

int ipuCode(u32 table) {
    issue(VDEC, table << 26);
    return (s16)IPU_RESULT;
}

u32 ipuNextStartCode(void) {
    ipuPeek(1);
    stream.consumed = -IPU_BP & 7;
    while (ipuPeek(24) != 1) stream.consumed = 8;
    return ipuTake(32) & 0xff;
}

void ipuSetPictureType(u32 type) { IPU_CTRL = type << 24; }

void ipuLoadMatrix(int nonIntra) {
    /* Play!'s SETIQ skips no bits, so FDEC does that. */
    ipuPeek(1);
    issue(SETIQ, nonIntra << 27);
}

const s16 *ipuBlocks(int intra, int resetDc, u32 quantiser) {
    startDma(FROM_IPU_CHANNEL, MADR_SCRATCHPAD, sizeof(Macroblock) * sizeof(s16), 0);
    issue(BDEC, intra << 27 | resetDc << 26 | quantiser << 16);
    while (FROM_IPU_CHANNEL->chcr & CHCR_START) {}
    return SCRATCHPAD;
}

static void convertSome(void) {
    u32 count = conversion.left < MOST_CONVERTED ? conversion.left : MOST_CONVERTED;
    u32 from = (u32)conversion.from, to = (u32)conversion.to;
    conversion.left -= count;
    conversion.from += count;
    conversion.to += count;
    startDma(FROM_IPU_CHANNEL, to, count * sizeof(MacroblockPixels), 0);
    IPU_CMD = CSC << 28 | count;
    startDma(TO_IPU_CHANNEL, from, count * sizeof(Macroblock), CHCR_FROM_MEMORY);
}

static int pixelsArrived(int channel) {
    (void)channel;
    if (conversion.left) {
        while (busy()) {}
        convertSome();
    } else {
        iSignalSema(conversion.ended);
    }
    return ExitHandler();
}

/* `address` is that of a quadword which has been read from the disc. */
static void restartChain(u32 address, u32 bit) {
    u32 offset = address - (u32)stream.bytes;
    const Qword *tag = &stream.tags[offset / SECTOR_BYTES];
    clearInput(bit);
    /* The channel finishes the tag that CHCR says it was in, and only then reads the one at TADR. */
    TO_IPU_CHANNEL->tadr = (u32)(tag + 1);
    startDma(TO_IPU_CHANNEL, address, SECTOR_BYTES - offset % SECTOR_BYTES,
             (tag->w[0] & TAG_ID) | CHCR_FROM_MEMORY | CHCR_CHAIN);
}

void ipuConvert(const Macroblock *picture, MacroblockPixels *pixels) {
    ipuPeek(1);
    stopDma(TO_IPU_CHANNEL);
    while (IPU_CTRL & CTRL_OUTPUT_COUNT) {}
    stopDma(FROM_IPU_CHANNEL);
    u32 control = IPU_CTRL, pointer = IPU_BP, beingRead = pointer >> 16 & 3;
    u32 address = TO_IPU_CHANNEL->madr - 16 * (queuedQuadwords(pointer) + beingRead);

    clearInput(0);
    conversion.from = picture;
    conversion.to = pixels;
    conversion.left = MACROBLOCKS;
    FlushCache(WRITEBACK_DCACHE);
    /* The macroblocks' transfers have left the channel's flag set. */
    D_STAT = 1 << DMAC_FROM_IPU;
    EnableDmac(DMAC_FROM_IPU);
    convertSome();
    WaitSema(conversion.ended);
    DisableDmac(DMAC_FROM_IPU);
    while (busy()) {}

    restartChain(address, pointer & 0x7f);
    IPU_CTRL = control & CTRL_SETTINGS;
}

void ipuOpen(const CdFile *file) {
    stream.sectors = file->bytes / SECTOR_BYTES;
    stream.sectorsRead = stream.consumed = 0;
    stream.bytes = operator_new(file->bytes);
    stream.tags = operator_new(stream.sectors * sizeof(Qword));
    sceCdStInit(DRIVE_SECTORS, DRIVE_BANKS, sceSifAllocIopHeap(DRIVE_SECTORS * SECTOR_BYTES));
    sceCdStStart(file->sector);
    conversion.ended = NewSema(0);
    conversion.handler = AddDmacHandler(DMAC_FROM_IPU, pixelsArrived, 0, NULL);

    IPU_CTRL = CTRL_RESET;
    while (busy()) {}
    clearInput(0);
    IPU_CMD = SETTH << 28;
    while (busy()) {}
}

void ipuClose(void) {
    stopDma(TO_IPU_CHANNEL);
    RemoveDmacHandler(DMAC_FROM_IPU, conversion.handler);
    DeleteSema(conversion.ended);
    sceCdStStop();
}
