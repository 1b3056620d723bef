/* Objects: their matrices, culling on VU0, lights, and the constants that VU1 draws them with. */
#include "engine.h"
#include "kernel.h"
#include "vu0.h"

/* The start of VU1's memory; see draw.vsm. */
typedef struct DrawConstants {
    FMATRIX toClip;
    FVECTOR scale, offset;
    float leastFog, most, textureUnit, unused;
    FMATRIX lightDirections, lightColours;
} DrawConstants;

enum { LIGHTS = 3 };

/* DMA subroutines that upload microcode. */
extern const Qword cullMicrocode[], drawMicrocode[];

ccDrawEnv drawEnv;

void ccModelInit(void) {
    static Qword upload[2] = {{.w = {DMA_CALL, (u32)cullMicrocode}}, {.w = {DMA_END}}};
    FlushCache(WRITEBACK_DCACHE);
    VIF0_CHANNEL->qwc = 0;
    VIF0_CHANNEL->tadr = (u32)upload;
    VIF0_CHANNEL->chcr = CHCR_FROM_MEMORY | CHCR_CHAIN | CHCR_SEND_TAGS | CHCR_START;
    while (VIF0_CHANNEL->chcr & CHCR_START) {}

    enum { STCYCL_4_4 = 0x01000404, BASE = 0x03000000, OFFSET = 0x02000000 };
    ccChainCall(drawMicrocode);
    ccChainData(0, STCYCL_4_4, VIF_NOP);
    ccChainData(0, BASE | 16, OFFSET | 504);
}

void ccObj_Refresh(ccObj *self) {
    if (self->parent) {
        ccObj_Refresh(self->parent);
        sceVu0MulMatrix(self->world, self->parent->world, self->local);
    } else {
        sceVu0CopyMatrix(self->world, self->local);
    }
    self->dirty = 0;
}

int ccObj_CheckBoundingBox(ccObj *self) {
    ccObj_Refresh(self);
    if (!self->model->box) return 1;
    FMATRIX toFrustum;
    sceVu0MulMatrix(toFrustum, sysLayer.view->frustum, self->world);
    int outside;
    __asm__ volatile("lqc2 $vf1, 0(%1); lqc2 $vf2, 16(%1); lqc2 $vf3, 32(%1); lqc2 $vf4, 48(%1)\n"
                     "lqc2 $vf5, 0(%2); lqc2 $vf6, 16(%2)\n"
                     "vcallms 0\n"
                     "cfc2.i %0, $vi1"
                     : "=r"(outside)
                     : "r"(toFrustum), "r"(self->model->box)
                     : "memory");
    return !outside;
}

/* The group's first lights, in the model's own space, for normals that come as signed bytes. */
static void setDistantLights(DrawConstants *out, const FMATRIX world) {
    FMATRIX directions;
    const ccDistantLight *light = (ccDistantLight *)drawEnv.group.first;
    for (int i = 0; i < LIGHTS; i++) {
        static const FVECTOR none;
        sceVu0ScaleVector(directions[i], light ? light->direction : none, -1.0f / 127);
        sceVu0CopyVector(out->lightColours[i], light ? light->colour : none);
        if (light) light = (ccDistantLight *)light->base.next;
    }
    sceVu0CopyVector(directions[LIGHTS], (FVECTOR){0});
    sceVu0CopyVector(out->lightColours[LIGHTS], drawEnv.ambient);
    sceVu0TransposeMatrix(directions, directions);
    sceVu0MulMatrix(out->lightDirections, directions, world);
}

/* The same, of the lights that reach the model's origin. The model may be scaled. */
static void setReachingLights(DrawConstants *out, const FMATRIX world) {
    FMATRIX directions, axes = {};
    FVECTOR origin;
    sceVu0CopyVector(origin, world[3]);
    ccDrawEnv_SetLightMatrix(&drawEnv, directions, out->lightColours, origin);
    for (int axis = 0; axis < 3; axis++) {
        sceVu0Normalize(axes[axis], world[axis]);
        sceVu0ScaleVector(axes[axis], axes[axis], 1.0f / 127);
    }
    sceVu0MulMatrix(out->lightDirections, directions, axes);
}

void ccModelDraw(const ccModel *model, const FMATRIX world) {
    const ccView *view = sysLayer.view;
    int quadwords = (model->lit ? sizeof(DrawConstants) : offsetof(DrawConstants, lightDirections)) / 16;
    DrawConstants *out = (DrawConstants *)ccChainData(quadwords, VIF_FLUSHE, vifUnpackVectors(0, quadwords));
    sceVu0MulMatrix(out->toClip, view->guard, world);
    for (int axis = 0; axis < 3; axis++) sceVu0ScaleVector(out->toClip[axis], out->toClip[axis], model->scale / 4096);
    sceVu0CopyVector(out->scale, view->scale);
    sceVu0CopyVector(out->offset, view->offset);
    out->leastFog = 0;
    out->most = 255;
    out->textureUnit = model->textureUnit;
    if (model->lit && drawEnv.hasLamps) setReachingLights(out, world);
    if (model->lit && !drawEnv.hasLamps) setDistantLights(out, world);
    for (const mmat *part = model->mmat; part; part = part->next) ccChainCall(part->chain);
}

void ccObj_Draw(ccObj *self) {
    if (ccObj_CheckBoundingBox(self)) ccModelDraw(self->model, self->world);
}
