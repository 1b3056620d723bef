/* Looping block transfers to core 0's input, with the register writes of libsd's (evidence: ps2sdk's).
 * The interrupt at the end of one half of the buffer starts the channel on the other. */
#include "sound.h"

#define MADR REG32(0xbf8010c0)
#define BLOCK_WORDS REG16(0xbf8010c4)
#define BLOCK_COUNT REG16(0xbf8010c6)
#define CHCR REG32(0xbf8010c8)

enum { CORE_0_DMA_LINE = 0x24, CHCR_START = 0x01000000, CORE_TRANSFER_MODE = 0x30 };

static const u8 *buffer;
static u32 halfBytes;
static volatile u32 half;
static void (*listener)(void);

static void sendHalf(void) {
    MADR = (u32)buffer + half * halfBytes;
    BLOCK_COUNT = halfBytes / 64;
    CHCR = DMA_BLOCKS_FROM_MEMORY;
}

static int halfSent(void *unused) {
    (void)unused;
    half ^= 1;
    sendHalf();
    listener();
    return 1;
}

void blockInit(void (*halfEnded)(void)) {
    listener = halfEnded;
    RegisterIntrHandler(CORE_0_DMA_LINE, 1, halfSent, NULL);
    EnableIntr(CORE_0_DMA_LINE);
}

void blockLoop(const void *halves, u32 bytes) {
    buffer = halves;
    halfBytes = bytes / 2;
    half = 0;
    SPU(STREAM_CORE, CORE_ATTRIBUTES) &= ~CORE_TRANSFER_MODE;
    spuSetAddress(STREAM_CORE, TRANSFER_ADDRESS, 0);
    SPU(STREAM_CORE, AUTO_DMA) = 1;
    BLOCK_WORDS = 16;
    sendHalf();
}

u32 blockStatus(void) { return half << 24 | (SPU(STREAM_CORE, AUTO_DMA) ? MADR & 0xffffff : 0); }

void blockStop(void) {
    CHCR &= ~CHCR_START;
    SPU(STREAM_CORE, AUTO_DMA) = 0;
}
