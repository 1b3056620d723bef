/* ccDog: it runs or walks from marker to marker, and sits when it is spoken to. */
#include "walking.h"

#include "libc.h"

enum { ACT_SIT = 1, ACT_BEG = 2, ACT_RUN = 3, ACT_WALK = 4, ACT_PAUSE = 5 };

void ccDog_move(ccDog *self) CFRONT("move__5ccDogFv");

static const char *const routes[DOGS][7] = {
    {"DMY_marker5", "DMY_marker0", "DMY_marker1", "DMY_marker2", "DMY_marker3", "DMY_marker4"},
    {"DMY_marker4", "DMY_marker5", "DMY_marker0", "DMY_marker1", "DMY_marker2", "DMY_marker3"},
    {"DMY_marker1", "DMY_marker6", "DMY_marker0"},
    {"DMY_marker6", "DMY_marker5", "DMY_marker0", "DMY_marker1"},
};

ccDog *newDog(int number) {
    ccDog *self = castAdd(sizeof *self, number & 1 ? "MDL_dog1" : "MDL_dog0", routes[number][0]);
    self->markTop = self->markOld = routes[number];
    self->markPos = self->markTop + 1;
    sceVu0CopyVector(self->nextPos, dummyPos(*self->markPos));
    self->ch.dirc[2] = ccGetDirc(self->ch.pos, self->nextPos);
    self->actNum = ACT_RUN;
    return self;
}

void dogAction(ccChar *dog) {
    ccDog *self = (ccDog *)dog;
    switch (dog->affectType) {
    case AFFECT_LEAVE:
        self->actNum = ACT_WALK;
        break;
    case AFFECT_MENU:
        self->actNum = ACT_SIT;
        break;
    case AFFECT_TALK:
        self->actNum = ACT_BEG;
        break;
    default:
        return;
    }
    self->actProcess = 0;
}

void ccDog_move(ccDog *self) {
    float distance = ccGetDist3D(self->ch.pos, self->nextPos), direction = ccGetDirc(self->ch.pos, self->nextPos);
    if (turnTo(&self->ch, direction)) {
        if (distance > ARRIVED && self->posCnt <= STUCK_FRAMES) {
            stepAlong(&self->ch, direction, self->actNum == ACT_WALK ? 1.5f : 12, self->bodyHitFlag, &self->bodyHitCnt);
        } else {
            Marker given = self->markPos;
            if (distance < ARRIVED) {
                int pace = rand() & 1 ? ACT_WALK : ACT_RUN;
                if (pace != self->actNum) {
                    self->actNum = ACT_PAUSE;
                    self->actChange = pace;
                    self->actProcess = 0;
                }
                self->markPos = nextMarker(given, self->markTop);
            } else {
                self->markPos = self->markOld;
            }
            self->markOld = given;
            sceVu0CopyVector(self->nextPos, dummyPos(*self->markPos));
            self->posCnt = 0;
        }
    }
    endStep(&self->ch, self->oldPos, &self->posCnt);
}

/* The demo's own, with a shorter pause than the game's, and a bound where that has animations. */
void ccDog_main(ccDog *self, float *friend) {
    int act = self->actNum;
    if (self->actProcess++ == 0) self->actCnt = 0;
    if (act == ACT_RUN || act == ACT_WALK) ccDog_move(self);
    if (act == ACT_SIT || act == ACT_BEG) ccSetDirc(&self->ch.dirc[2], ccGetDirc(self->ch.pos, friend), 64);
    if (act == ACT_PAUSE && self->actCnt > 20) {
        self->actNum = self->actChange;
        self->actProcess = 0;
    }
    float stride = 0.45f * self->actCnt++;
    self->ch.lift = act == ACT_RUN ? 16 * fabsf(sinf(stride)) : 0;
    ccSetDist(&self->ch.pitch, act == ACT_RUN ? 0.3f * cosf(2 * stride) : act <= ACT_BEG ? 0.45f * act : 0, 0.4f);
    self->bodyHitFlag = castCollide(&self->ch);
    self->bodyHitCnt = self->bodyHitFlag ? self->bodyHitCnt + 1 : 0;
    self->actNumOld = act;
}
