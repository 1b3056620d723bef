/* Two 512x448 frames on an interlaced NTSC picture, each shown for two fields. */
#include "engine.h"
#include "kernel.h"

#define INTC_STAT REG32(0x1000f000)
#define GS_PMODE REG64(0x12000000)
#define GS_DISPFB1 REG64(0x12000070)
#define GS_DISPLAY1 REG64(0x12000080)
#define GS_DISPFB2 REG64(0x12000090)
#define GS_DISPLAY2 REG64(0x120000a0)
#define GS_BGCOLOR REG64(0x120000e0)
#define GS_CSR REG64(0x12001000)

enum { CSR_RESET = 0x200, NTSC = 2, FIELDS_A_FRAME = 2 };
/* Both circuits, mixed evenly by a constant. They read a line apart, which stills the flicker of interlace. */
enum { PMODE_MERGED = 3 | 1 << 2 | 1 << 5 | 127 << 8 };

static volatile u32 blanks;
static u32 blanksAtFlip;
/* The frame that the chain being built will draw, and the one that the chain in flight draws. */
static u32 building, drawing = FRAME_BLOCKS, drawingWidth = SCREEN_WIDTH;

static int verticalBlank(int cause) {
    (void)cause;
    blanks++;
    return ExitHandler();
}

/* Polls the bit for which `verticalBlank` is the handler, as the game does. */
void sceGsSyncV(void) {
    INTC_STAT = 1 << INTC_VBLANK_START;
    while (!(INTC_STAT & 1 << INTC_VBLANK_START)) {}
    INTC_STAT = 1 << INTC_VBLANK_START;
}

/* A line has 2,560 clocks, whatever the number of pixels. */
static u64 displayArea(u32 width, u64 lines) {
    return 636 | 50 << 12 | (2560 / width - 1) << 23 | 2559ull << 32 | (lines - 1) << 44;
}

static void show(u32 block, u32 width) {
    u64 buffer = block / 32 | width / 64 << 9;
    GS_DISPLAY1 = displayArea(width, SCREEN_HEIGHT - 1);
    GS_DISPLAY2 = displayArea(width, SCREEN_HEIGHT);
    GS_DISPFB1 = buffer | 1ull << 43;
    GS_DISPFB2 = buffer;
    GS_PMODE = PMODE_MERGED;
}

static void setTarget(int context, u32 block, int width, int height) {
    Qword *out = ccChainRegisters(3);
    out = ccSet(out, GS_FRAME + context, gsFrame(block, width));
    out = ccSet(out, GS_XYOFFSET + context, gsOffset(width, height));
    ccSet(out, GS_SCISSOR + context, gsScissor(width, height));
}

static u64 corner(int width, int height, int sign) {
    return gsXyz(32768 + sign * width * 8, 32768 + sign * height * 8, 0);
}

static void clear(u32 block, int width, int height) {
    setTarget(0, block, width, height);
    Qword *out = ccChainRegisters(7);
    out = ccSet(out, GS_TEXFLUSH, 0);
    out = ccSet(out, GS_TEST, TEST_ALWAYS);
    out = ccSet(out, GS_ZBUF, gsZbuf(0));
    out = ccSet(out, GS_PRIM, PRIM_SPRITE);
    out = ccSet(out, GS_RGBAQ, gsColour(0, 0x80));
    out = ccSet(out, GS_XYZ2, corner(width, height, -1));
    ccSet(out, GS_XYZ2, corner(width, height, 1));
}

void ccDrawToTexture(u32 block) { clear(block, COPY_SIZE, COPY_SIZE); }

void ccDrawToFrame(void) {
    clear(building, SCREEN_WIDTH, SCREEN_HEIGHT);
    setTarget(CONTEXT_2, building, SCREEN_WIDTH, SCREEN_HEIGHT);
}

/* The copy's first register write, after its DMA and GIF tags, names the frame that is being drawn just now. */
static void chooseCopySource(Qword *next) { next[2].d[0] = gsTexture(drawing, SCREEN_WIDTH, PSMCT24, 9, 9); }

void ccCopyFrame(u32 block) {
    setTarget(CONTEXT_2, block, COPY_SIZE, COPY_SIZE);
    ccChainCallback(chooseCopySource);
    Qword *out = ccChainRegisters(9);
    out = ccSet(out, GS_TEX0 + CONTEXT_2, 0);
    out = ccSet(out, GS_TEXFLUSH, 0);
    out = ccSet(out, GS_PRIM, PRIM_SPRITE | PRIM_TEXTURED | PRIM_UV | PRIM_CONTEXT_2);
    out = ccSet(out, GS_RGBAQ, gsColour(0x808080, 0x80));
    out = ccSet(out, GS_UV, gsUv(16, 14));
    out = ccSet(out, GS_XYZ2, corner(COPY_SIZE, COPY_SIZE, -1));
    out = ccSet(out, GS_UV, gsUv(SCREEN_WIDTH * 16 + 16, SCREEN_HEIGHT * 16 + 14));
    out = ccSet(out, GS_XYZ2, corner(COPY_SIZE, COPY_SIZE, 1));
    ccSet(out, GS_TEXFLUSH, 0);
    setTarget(CONTEXT_2, building, SCREEN_WIDTH, SCREEN_HEIGHT);
}

void ccDisplayInit(void) {
    GS_CSR = CSR_RESET;
    GsPutIMR(0xff00);
    SetGsCrt(1, NTSC, 0);
    GS_PMODE = 0;
    GS_BGCOLOR = 0;
    GS_DISPLAY1 = displayArea(SCREEN_WIDTH, SCREEN_HEIGHT - 1);
    GS_DISPLAY2 = displayArea(SCREEN_WIDTH, SCREEN_HEIGHT);
    AddIntcHandler(INTC_VBLANK_START, verticalBlank, 0, NULL);
    EnableIntc(INTC_VBLANK_START);
    ccChainInit();

    Qword *out = ccChainRegisters(12);
    out = ccSet(out, GS_PRMODECONT, 1);
    out = ccSet(out, GS_COLCLAMP, 1);
    out = ccSet(out, GS_DTHE, 0);
    out = ccSet(out, GS_PABE, 0);
    out = ccSet(out, GS_TEXA, 0x80 | 0x80ull << 32);
    out = ccSet(out, GS_FBA, 0);
    out = ccSet(out, GS_FBA + CONTEXT_2, 0);
    out = ccSet(out, GS_TEST + CONTEXT_2, TEST_ALWAYS);
    out = ccSet(out, GS_ZBUF + CONTEXT_2, gsZbuf(1));
    out = ccSet(out, GS_TEX1 + CONTEXT_2, TEX1_BILINEAR);
    out = ccSet(out, GS_CLAMP + CONTEXT_2, CLAMP_BOTH);
    ccSet(out, GS_ALPHA + CONTEXT_2, ALPHA_MIX);
    clear(drawing, SCREEN_WIDTH, SCREEN_HEIGHT);
    ccChainSend();
}

void ccFlipTo(u32 block, u32 width) {
    ccChainWait();
    do sceGsSyncV();
    while (blanks - blanksAtFlip < FIELDS_A_FRAME);
    blanksAtFlip = blanks;
    show(drawing, drawingWidth);
    drawing = block;
    drawingWidth = width;
    ccChainSend();
}

void ccFlip(void) {
    ccFlipTo(building, SCREEN_WIDTH);
    building ^= FRAME_BLOCKS;
}
