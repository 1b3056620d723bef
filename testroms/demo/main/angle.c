/* Turning and easing towards a goal. */
#include "game.h"
#include "math.h"
#include "vu0.h"

s16 RAD2DEG(float radians) { return fptosi(mul(32768.0f, PI + radians) / PI - 32768.0f); }

float DEG2RAD(s16 degrees) { return mul(PI, degrees) / 32768.0f; }

float ccGetDist3D(float *from, float *to) {
    FVECTOR between;
    sceVu0SubVector(between, to, from);
    return sqrtf(sceVu0InnerProduct(between, between));
}

float ccGetDirc(float *from, float *to) {
    float angle = HALF_PI + atan2f(to[1] - from[1], to[0] - from[0]);
    if (angle > PI) angle -= TWO_PI;
    if (angle < -PI) angle += TWO_PI;
    return angle;
}

int ccGetDircChg(s16 from, s16 to, int mode) {
    if (from == to) return 0;
    int turn = 16 * (u16)(to - from), backwards = turn > 0x80000;
    if (backwards) turn = 0x100000 - turn;
    if (!(mode & 0xf0000)) {
        /* The check that the game's compiler puts before a division. */
        if ((u16)mode == 0) __asm__ volatile("break 0, 7");
        turn /= (u16)mode;
        if (turn < 1) turn = 1;
    }
    if (turn > 24576) turn = 24576;
    return backwards ? -turn : turn;
}

void ccSetDirc(float *angle, float to, int mode) {
    s16 now = RAD2DEG(*angle);
    *angle = DEG2RAD(now + ccGetDircChg(now, RAD2DEG(to), mode));
}

void ccSetDist(float *value, float to, float rate) {
    float gap = to - *value;
    if (gap != 0) *value += mul(gap, rate);
}
