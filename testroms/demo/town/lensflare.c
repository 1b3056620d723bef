/* LENSFLARE: six sprites on a line from the sun to a point on the ground before the camera. */
#include "town.h"
#include "vu0.h"

/* 0.2, 0.3, 0.5, 0.55, 0.75 and 0.8 of the way. */
float flareRate[FLARES] = {0x1.99999ap-3f, 0x1.333334p-2f, 0x1p-1f, 0x1.19999ap-1f, 0x1.8p-1f, 0x1.99999ap-1f};

static inline void wrapOntoMap(float *pos) {
    FVECTOR relative;
    ccTransPosW2P(relative, pos);
    ccTransPosP2W(pos, relative);
}

/* In mode 1 the sun's place is relative to the player, and it is the eye that must be in view. */
void LENSFLARE_Draw(LENSFLARE *self, ccStream *stream, char *name, int mode) {
    if (eventMng->puppetShow == 1) return;
    FVECTOR sun, eye, target;
    sceVu0CopyVector(sun, ((ccDummyChunk *)ccStream_GetChunkAdrsF(stream, name, 0))->pos);
    if (mode == 0 && !ccCheckCameraDeg(sun, 12288)) return;
    cameraGetPos(eye, camID);
    cameraGetView(target, camID);
    if (mode == 1) {
        if (!ccCheckCameraDeg(eye, 12288)) return;
        ccTransPosP2W(sun, sun);
    }

    for (int i = 0; i < FLARES; i++) {
        FMATRIX facing;
        FVECTOR ahead = {0, -2500, 0, target[3]}, angles, pos;
        (checkCameraType() == 1 ? cameraGetRot2 : cameraGetRot)(angles, 1);
        sceVu0UnitMatrix(facing);
        sceVu0RotMatrix(facing, facing, angles);
        sceVu0ApplyMatrix(ahead, facing, ahead);
        sceVu0AddVector(ahead, ahead, eye);
        ahead[2] += 500;

        sceVu0SubVector(pos, sun, ahead);
        pos[0] = mul(pos[0], -0x1.99999ap-3f);
        pos[1] = mul(pos[1], -0x1.99999ap-3f);
        pos[2] = 0;
        sceVu0AddVector(pos, pos, ahead);
        pos[2] = -200;

        sceVu0SubVector(pos, pos, sun);
        sceVu0ScaleVector(pos, pos, flareRate[i]);
        sceVu0AddVector(pos, pos, sun);
        if (mode == 1) wrapOntoMap(pos);
        ccEff_Draw(self->eff[i], pos, 0);
    }
}
