/* The resident part of the demo, as its overlays see it. */
#pragma once

#include "game.h"
#include "gs.h"
#include "light.h"
#include "sif.h"

enum { SCREEN_WIDTH = 512, SCREEN_HEIGHT = 448, MOVIE_WIDTH = 640, COPY_SIZE = 256 };

/* Scenes (main.c). The town and the highland share an overlay. */

enum { SCENE_TOWN = 1, SCENE_TITLE = 2, SCENE_HIGHLAND = 3 };
enum { TOWN_PLAIN, TOWN_HEAVY };
/* Read every frame, so a host may write it at any time. */
extern int townMode;
/* How long the last frame's tasks kept the EE busy. */
extern u32 taskCycles;
/* An overlay's static constructor says here how its scene starts. */
extern void (*sceneStart)(void);
/* DATA.BIN; null until ccLoadData has read it. */
extern ccStream *dataStream;
void ccLoadData(void);
void *ccChunkNamed(const char *name);

/* The disc (boot.c, overlay.c, stream.c) */

enum { FILE_DATA, FILE_LOGO, FILE_COUNT };
extern CdFile discFiles[FILE_COUNT];
void ccCdInit(void) CFRONT("ccCdInit__Fv");
void ccLoadModule(const char *name) CFRONT("ccLoadModule__FPCc");
void mwLoadOverlay(const char *path);
void ccStream_Load(ccStream *self, const CdFile *file, void *buffer) CFRONT("Load__8ccStreamFPC6CdFilePv");
/* What operator_new gives lasts until the scene ends; what this gives lasts for good. Both are 64-byte aligned. */
void *ccAllocResident(u32 bytes);
void ccHeapReset(void);

/* Tasks (task.c): threads that each run `step` once a frame, the lowest priority number first. */

enum {
    PRIORITY_PAD = 8,
    PRIORITY_CONTROL = 16,
    PRIORITY_ACTORS = 32,
    PRIORITY_SOUND = 48,
    PRIORITY_DRAW = 64,
    PRIORITY_OVERLAY = 96,
    PRIORITY_CARD = 112,
};
void ccTaskInit(void);
void ccTaskAdd(void (*step)(void), int priority);
/* The tasks that exist now outlive every scene. */
void ccTaskKeepAll(void);
void ccTaskEndScene(void);
/* Returns when each task has done its step or waits for something. */
void ccTaskRunAll(void);

/* The frame's DMA chain (chain.c) */

void ccChainInit(void);
/* Appends a tag with two VIF codes, and returns room for the quadwords that follow it. */
Qword *ccChainData(int quadwords, u32 firstCode, u32 secondCode);
/* Sends 32-bit pixels to a place in a buffer of GS memory. They must stay as they are until the frame is drawn. */
void ccChainImage(const void *pixels, u32 block, u32 bufferWidth, u32 x, u32 y, u32 width, u32 height);
void ccChainCall(const void *subroutine);
/* Stops the transfer here to run `function` in the DMA interrupt. It is given the chain's next tag, uncached. */
void ccChainCallback(void (*function)(Qword *next));
/* Returns room for GS register writes, which wait for VU1; fill it with ccSet. */
Qword *ccChainRegisters(int count);
/* Waits until the GS has drawn all of the last chain sent. */
void ccChainWait(void);
void ccChainSend(void);

static inline Qword *ccSet(Qword *at, int reg, u64 value) {
    at->d[0] = value;
    at->d[1] = reg;
    return at + 1;
}

/* The picture (display.c). Context 1 draws in depth, context 2 flat. */

void ccDisplayInit(void);
/* Waits for the start of the next vertical blank. */
void sceGsSyncV(void);
/* Directs context 1 to the frame being built or to a square texture, and clears Z there. */
void ccDrawToFrame(void);
void ccDrawToTexture(u32 block);
/* Shrinks the frame so far into a square texture. */
void ccCopyFrame(u32 block);
/* Shows the last frame once it has had its two fields, and starts drawing this one. */
void ccFlip(void);
/* The same, for a chain that fills a frame of another place or width. */
void ccFlipTo(u32 block, u32 width);

/* Flat drawing (sprite.c), in pixels. Colours are 0xBBGGRR; 0x80 leaves a texture as it is and is opaque. */

typedef struct ccRect {
    int x, y, width, height;
} ccRect;
void ccFill(ccRect area, u32 rgb, int alpha);
void ccBlit(ccRect area, u64 tex0, ccRect texels, u32 rgb, int alpha);
void ccPrintCentred(int y, const char *text, u32 rgb, int alpha);

/* Views and models (camera.c, model.c, scenery.c) */

extern ccDrawEnv drawEnv;
void ccModelInit(void);
void ccViewLookAt(ccView *view, const FVECTOR eye, const FVECTOR target, float fogStart, float fogEnd);
/* The view reflected in a level plane, for ccDrawToTexture. */
void ccViewMirror(ccView *mirror, const ccView *view, float height);
/* Draws a model where `world` puts it, without culling. */
void ccModelDraw(const ccModel *model, const FMATRIX world);
/* The island's objects that have all of `flags`. */
void ccDrawScenery(u32 flags);
/* After what is opaque, so that Z rejects most of it. */
void ccDrawSky(void);
