/* The town's overlay. */
#pragma once

#include "engine.h"
#include "math.h"

typedef struct CLOUD {
    float angle, step;
    int type, pattern, speed;
    FVECTOR pos;
    ccEff *eff;
} CLOUD;
AT(CLOUD, type, 0x08);
AT(CLOUD, speed, 0x10);
AT(CLOUD, pos, 0x20);
AT(CLOUD, eff, 0x30);
_Static_assert(sizeof(CLOUD) == 0x40, "CLOUD");

void CLOUD_SetPos(CLOUD *self) CFRONT("SetPos__5CLOUDFv");
void CLOUD_Init(CLOUD *self, ccStream *stream, int type) CFRONT("Init__5CLOUDFP8ccStreami");
void CLOUD_Move(CLOUD *self) CFRONT("Move__5CLOUDFv");
void CLOUD_Draw(CLOUD *self) CFRONT("Draw__5CLOUDFv");

enum { FLARES = 6 };

typedef struct LENSFLARE {
    ccEff *eff[FLARES];
} LENSFLARE;

void LENSFLARE_Draw(LENSFLARE *self, ccStream *stream, char *name, int mode) CFRONT("Draw__9LENSFLAREFP8ccStreamPci");

/* Maps the frame buffer onto a model as the camera sees it; 0 if it is out of sight or beyond `reach`. */
int waterUVModifi2(ccObj *obj, float *eye, float reach) CFRONT("waterUVModifi2__FP5ccObjPff");

/* The first two volumes take lengths through the double-precision root, and the later ones use the FPU's. */
static inline float dist(float x, float y) {
    return LATER_VOLUME ? fastSqrt(x * x + y * y) : dptofp(sqrt(fptodp(x * x + y * y)));
}

/* The overlay's other scene (../highland). */
void highlandStart(void);

/* The parts of the scene. Each starts once, moves once a frame and then draws. */
void tourStart(void);
/* Returns how many frames of the tour are left, or a large number while the pad steers. */
int tourMove(void);
void poolStart(void);
void poolMove(void);
void poolDrawReflection(void);
void poolDraw(void);
void actorsStart(void);
void actorsMove(void);
void actorsDraw(void);
void weatherStart(void);
void weatherMove(void);
void weatherDraw(void);
void festivalStart(void);
void festivalMove(void);
void festivalDraw(void);
