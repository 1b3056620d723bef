/* The walk along a route that the game repeats in its dogs and its Grunties. */
#pragma once

#include "characters.h"
#include "vu0.h"

#define WALKING static inline __attribute__((always_inline))

enum { ARRIVED = 80, STUCK_FRAMES = 120 };

WALKING Marker nextMarker(Marker marker, Marker first) { return marker[1] ? marker + 1 : first; }

/* Turns a step towards `direction`; 1 if it then faces that nearly enough to go on. */
WALKING int turnTo(ccChar *ch, float direction) {
    s16 now = RAD2DEG(ch->dirc[2]), wanted = RAD2DEG(direction);
    now += ccGetDircChg(now, wanted, 256);
    ch->dirc[2] = DEG2RAD(now);
    return (u16)(wanted - now + 4096) < 8192;
}

/* While it touches something, it tries to pass on one side and later on the other. */
WALKING void stepAlong(ccChar *ch, float direction, float speed, s16 touching, s16 *touches) {
    if (touching) {
        if (*touches < 40) {
            direction -= 0.5f;
        } else if (*touches >= 60 && *touches < 100) {
            direction += 0.5f;
        } else if (*touches >= 120) {
            *touches = 0;
        }
    }
    ch->pos[0] += mul(speed, sinf(direction));
    ch->pos[1] -= mul(speed, cosf(direction));
}

/* Stands it on the ground, and counts the frames since it last got anywhere. */
WALKING void endStep(ccChar *ch, float *oldPos, s16 *stuck) {
    FVECTOR onMap;
    ccTransPosW2M(onMap, ch->pos);
    ch->pos[2] = ccLandHitCheck(onMap, 0x20000002);
    ch->hitAttribute = checkHitResultAttlibute();
    if (*stuck == STUCK_FRAMES) {
        for (int axis = 0; axis < 3; axis++) {
            if (fabsf(ch->pos[axis] - oldPos[axis]) > 50) *stuck = 0;
        }
    }
    if (*stuck == 0) sceVu0CopyVector(oldPos, ch->pos);
    ++*stuck;
}
