/* The map wraps at its edges, so distances are taken relative to the player. */
#include "town.h"

PLAYER_WORK plw;

static inline int axisToPlayer(float *out, float world, float player, float min, float max) {
    float relative = world - player, middle = (min + max) / 2;
    int below = relative<min - middle, above = relative> max - middle;
    *out = below ? relative + (max - min) : above ? relative + (min - max) : relative;
    return below || above;
}

static inline int axisToWorld(float *out, float relative, float player, float min, float max) {
    float world = relative + player, middle = (min + max) / 2;
    int wraps = player < middle ? relative > max - middle : relative < min - middle;
    *out = !wraps ? world : player < middle ? world + (min - max) : world + (max - min);
    return wraps;
}

int ccTransPosW2P(float *out, float *in) {
    int wrapped = axisToPlayer(&out[0], in[0], plw.player->pos[0], worldman->minX, worldman->maxX);
    wrapped |= axisToPlayer(&out[1], in[1], plw.player->pos[1], worldman->minY, worldman->maxY);
    out[2] = in[2];
    out[3] = 1;
    return wrapped;
}

static inline float ontoMap(float at, float min, float max) {
    return at < min ? at + (max - min) : at > max ? at - (max - min) : at;
}

void ccTransPosW2M(float *out, float *in) {
    out[0] = ontoMap(in[0], worldman->minX, worldman->maxX);
    out[1] = ontoMap(in[1], worldman->minY, worldman->maxY);
    out[2] = in[2];
    out[3] = 1;
}

int ccTransPosP2W(float *out, float *in) {
    int wrapped = axisToWorld(&out[0], in[0], plw.player->pos[0], worldman->minX, worldman->maxX);
    wrapped |= axisToWorld(&out[1], in[1], plw.player->pos[1], worldman->minY, worldman->maxY);
    out[2] = in[2];
    out[3] = 1;
    return wrapped;
}
