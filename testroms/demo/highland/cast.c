/* Everyone on the highland, the ground that they stand on, and the map that shows them. */
#include "scenery.h"

#include "characters.h"
#include "vu0.h"

/* As in tools/art/highland.py. */
enum { RADIUS = 1500, BROOK_HALF_WIDTH = 60, BODY_WIDTH = 90 };
enum { GROUND_NONE, GROUND_GRASS, GROUND_WATER };

ccChar *cast;
static u32 lastGround;

float *dummyPos(const char *name) {
    return ((ccDummyChunk *)ccStream_GetChunkAdrsF(worldman->town->stream, name, 0))->pos;
}

void *castAdd(u32 bytes, const char *model, const char *dummy) {
    ccChar *ch = newZeroed(bytes);
    ch->model = ccStream_GetChunkAdrsF(worldman->town->stream, model, 0);
    ch->size = 1;
    sceVu0CopyVector(ch->pos, dummyPos(dummy));
    ch->next = cast;
    return cast = ch;
}

/* The brook runs from the middle along -y, and walkers wade in it. */
float ccLandHitCheck(float *pos, u32 mask) {
    int onLand = mask && pos[0] * pos[0] + pos[1] * pos[1] < RADIUS * RADIUS;
    lastGround = !onLand ? GROUND_NONE : pos[1] < 0 && fabsf(pos[0]) < BROOK_HALF_WIDTH ? GROUND_WATER : GROUND_GRASS;
    return lastGround == GROUND_WATER ? -12 : 0;
}

u32 checkHitResultAttlibute(void) { return lastGround; }

int castCollide(ccChar *self) {
    int touches = 0;
    for (const ccChar *other = cast; other; other = other->next) {
        float x = self->pos[0] - other->pos[0], y = self->pos[1] - other->pos[1], apart = fastSqrt(x * x + y * y);
        if (other == self || apart >= BODY_WIDTH || apart == 0 || other->pos[2] > BODY_WIDTH) continue;
        self->pos[0] += x * (BODY_WIDTH - apart) / apart / 2;
        self->pos[1] += y * (BODY_WIDTH - apart) / apart / 2;
        touches = 1;
    }
    return touches;
}

void castDraw(void) {
    for (const ccChar *ch = cast; ch; ch = ch->next) {
        FMATRIX world = {{ch->size}, {0, ch->size}, {0, 0, ch->size}, {0, 0, 0, 1}};
        sceVu0RotMatrixX(world, world, -ch->pitch);
        sceVu0RotMatrixZ(world, world, ch->dirc[2]);
        sceVu0TransMatrix(world, world, ch->pos);
        world[3][2] += ch->lift;
        ccModelDraw(ch->model, world);
    }
}

void ROOTTOWN02_DrawMap(ROOTTOWN02 *self) {
    enum { HALF = 32, X = SCREEN_WIDTH - 24 - HALF, Y = 24 + HALF };
    (void)self;
    ccFill((ccRect){X - HALF, Y - HALF, 2 * HALF, 2 * HALF}, 0x203018, 0x50);
    for (const ccChar *ch = cast; ch; ch = ch->next)
        ccFill((ccRect){X - 1 + ch->pos[0] * HALF / RADIUS, Y - 1 - ch->pos[1] * HALF / RADIUS, 3, 3}, 0x80e0ff, 0x80);
}
