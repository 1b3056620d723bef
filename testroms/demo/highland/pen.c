/* The demo's own part of a Grunty: how it is made, how it looks, and its meals. */
#include "scenery.h"
#include "walking.h"

enum { MEAL_FRAMES = 14, EATING = 1, GROWING = 2 };

static const char *const route[] = {"DMY_marker7", "DMY_marker8", "DMY_marker9", NULL};

ccPGuso *grunties[4];
int gruntyCount;

void setDog(int row) {
    static const char *const pens[] = {"DMY_cdog0", "DMY_cdog1", "DMY_cdog2"};
    int young = row >= FIRST_YOUNG_ROW;
    const char *model = young ? "MDL_grunty0" : "MDL_grunty1", *place = young ? route[0] : pens[gruntyCount];
    ccPGuso *self = grunties[gruntyCount++] = castAdd(sizeof *self, model, place);
    self->inuID = row;
    self->saved = &saveData->growth[game->town];
    self->grow = *self->saved;
    self->dmylevel = young ? self->grow.level : GROWN_LEVEL;
    self->actNum = young ? GRUNTY_WALK : GRUNTY_PENNED;
    self->markTop = route;
    self->markPos = route + 1;
    sceVu0CopyVector(self->nextPos, dummyPos(*self->markPos));
    self->ch.dirc[2] = ccGetDirc(self->ch.pos, self->nextPos);
}

void ccPGuso_changeAnmPG(ccPGuso *self, int clip, int level) {
    self->anmNum = clip;
    self->ch.pitch = clip == 2 ? -0.5f + 0.05f * level : 0;
}

void ccPGuso_adultSetup(ccPGuso *self) {
    self->grow.level = self->dmylevel = GROWN_LEVEL;
    self->grow.kinds[self->adultType] = 1;
    self->ch.model = ccStream_GetChunkAdrsF(worldman->town->stream, "MDL_grunty1", 0);
}

void gruntyFeed(ccPGuso *self, int food, int amount) {
    self->foodKind = food;
    self->foodNum = amount;
    self->actNum = GRUNTY_EAT;
    self->actProcess = EATING;
    self->actCnt = 0;
    sceVu0CopyVector(self->camView, activeCamPtr->target);
    ccPGuso_changeAnmPG(self, 2, self->dmylevel);
}

static void eat(ccPGuso *self) {
    ccPGuso_moveCam(self);
    if (self->actProcess == EATING && self->actCnt == MEAL_FRAMES) {
        self->actProcess = 0;
        ccPGuso_paramCalc(self);
    } else if (self->actProcess == GROWING) {
        self->grow.level = self->dmylevel = self->evolevel;
    }
}

void ccPGuso_main(ccPGuso *self) {
    self->actCnt++;
    if (self->actNum == GRUNTY_WALK) ccPGuso_move(self);
    if (self->actNum == GRUNTY_REST && self->actCnt > 20) self->actNum = GRUNTY_WALK;
    if (self->actNum == GRUNTY_EAT) eat(self);
    ccSetDist(&self->ch.size, 0.6f + 0.2f * self->dmylevel, 0.3f);
    self->ch.lift = (self->actNum == GRUNTY_GROWN ? 25 : 3) * fabsf(sinf(0.3f * self->actCnt));
    self->bodyHitFlag = castCollide(&self->ch);
    self->bodyHitCnt = self->bodyHitFlag ? self->bodyHitCnt + 1 : 0;
}
