/* What moves and is lit: the balloon that is the player, the windmill's sails, and birds. */
#include "town.h"

#include "libc.h"
#include "vu0.h"

enum { BIRDS = 9 };

typedef struct Bird {
    FVECTOR pos, goal;
    float heading, bank;
    s16 beat;
} Bird;

static ccPlayer player;
static Bird birds[BIRDS];
static ccObj balloon, mill, sails, birdObject;
static ccDistantLight lights[] = {
    {.base.priority = 1, .colour = {26, 34, 58}, .direction = {0, 0, -1}},
    {.base.priority = 1, .colour = {30, 20, 22}, .direction = {-0.6f, 0.35f, 0.7f}},
    {.base.priority = -1, .colour = {10, 10, 16}, .direction = {-0.5f, -0.85f, 0}},
    {.base.priority = 5, .colour = {120, 84, 46}, .direction = {0.8f, -0.46f, -0.38f}},
};

static void place(ccObj *object, const FVECTOR angles, const FVECTOR pos) {
    sceVu0UnitMatrix(object->local);
    sceVu0RotMatrix(object->local, object->local, angles);
    sceVu0TransMatrix(object->local, object->local, pos);
    object->dirty = 1;
}

static void chooseGoal(Bird *bird) {
    bird->goal[0] = ccRandF(3000);
    bird->goal[1] = ccRandF(3000);
    bird->goal[2] = 1350 + ccRand() % 600;
}

static void fly(Bird *bird) {
    FVECTOR toGoal;
    sceVu0SubVector(toGoal, bird->goal, bird->pos);
    if (sceVu0InnerProduct(toGoal, toGoal) < 700 * 700 || rand() % 200 == 0) chooseGoal(bird);
    float direction = ccGetDirc(bird->pos, bird->goal);
    int turn = ccGetDircChg(RAD2DEG(bird->heading), RAD2DEG(direction), 0x10000);
    ccSetDirc(&bird->heading, direction, 512);
    ccSetDist(&bird->bank, turn / 40000.0f, 0.08f);
    ccSetDist(&bird->pos[2], bird->goal[2], 0.015f);
    bird->pos[0] += 21 * sinf(bird->heading);
    bird->pos[1] -= 21 * cosf(bird->heading);
    bird->beat += 5600 + ccRandS() / 32;
}

static void floatPlayer(void) {
    float bearing = DEG2RAD(ccSys->frameCount * 14 + 3500);
    sceVu0CopyVector(player.pos,
                     (FVECTOR){2900 * cosf(bearing), 2900 * sinf(bearing), 2350 + 90 * sinf(7 * bearing), 1});
    player.rot[2] = bearing;
}

void actorsStart(void) {
    plw.player = &player;
    floatPlayer();
    balloon.model = ccChunkNamed("MDL_balloon");
    birdObject.model = ccChunkNamed("MDL_bird");
    sails.model = ccChunkNamed("MDL_sails");
    sails.parent = &mill;
    /* On the side of the mill (tools/art/island.py) that faces north-west. */
    place(&mill, (FVECTOR){0, 0, -2.6f}, (FVECTOR){-2266, -3236, 1040});
    srand(ccSys->frameCount);
    for (Bird *bird = birds; bird < birds + BIRDS; bird++) {
        chooseGoal(bird);
        sceVu0CopyVector(bird->pos, bird->goal);
        bird->beat = ccRandS();
    }
}

void actorsMove(void) {
    floatPlayer();
    place(&balloon, player.rot, player.pos);
    place(&sails, (FVECTOR){0, DEG2RAD(ccSys->frameCount * 220), 0}, (FVECTOR){0, -350, 0});
    for (Bird *bird = birds; bird < birds + BIRDS; bird++) fly(bird);

    drawEnv = (ccDrawEnv){.ambient = {62, 58, 70, 128}};
    for (int i = 0; i < COUNT_OF(lights); i++) ccLightGrp_AddGrp(&drawEnv.group, &lights[i].base);
}

void actorsDraw(void) {
    ccObj_Draw(&balloon);
    ccObj_Draw(&sails);
    for (Bird *bird = birds; bird < birds + BIRDS; bird++) {
        place(&birdObject, (FVECTOR){0, bird->bank, 0}, (FVECTOR){0});
        sceVu0ScaleVector(birdObject.local[2], birdObject.local[2], 1.4f * sinf(DEG2RAD(bird->beat)));
        sceVu0RotMatrixZ(birdObject.local, birdObject.local, bird->heading);
        sceVu0TransMatrix(birdObject.local, birdObject.local, bird->pos);
        ccObj_Draw(&birdObject);
    }
}
