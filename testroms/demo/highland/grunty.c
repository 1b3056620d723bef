/* ccPGuso, the Grunty: it wanders, eats and grows. The tables have the game's names and shapes, and the demo's values.
 */
#include "walking.h"

#include "libc.h"

enum { STATS = 5, LINE_FULL = 33 };

/* What one of each food adds to the size and the stats. */
s16 foodTbl[16][1 + STATS] = {{2}, {1, 1, 0, 2, 1, 0}, {1, 0, 1, 0, 1, 1}, {2, 1, 0, 1, -1, 0}, {1, -2, 3, 0, 0, 1}};
/* For each town: the stats of a well-fed adult, and the sizes at which the levels start. */
GROWTH_PARAM adultGusoParam[4] = {{.stats = {9, 6, 18, 14, 6}}, {.stats = {18, 9, 12, 12, 6}}};
s8 pgSizeParam[4][4] = {{4, 12, 18, 28}, {6, 14, 24, 36}, {6, 14, 24, 36}, {6, 14, 24, 36}};
/* The foods that it asks for when a stat is too low, and too high. */
s8 needFoodTbl1[STATS][4] = {{1, 3, 1, 3}, {2, 4, 2, 4}, {1, 1, 3, 1}, {1, 2, 1, 2}, {2, 4, 2, 4}};
s8 needFoodTbl2[STATS][4] = {{4, 4, 2, 4}, {1, 3, 1, 3}, {2, 4, 2, 4}, {3, 3, 4, 3}, {1, 3, 1, 3}};
/* What each kind of adult says. */
int adultLineTbl[9][4] = {{7, 8, 9, 10}, {8, 9, 10, 11}, {7, 9, 11, 12}};

void ccSetChibiGuso(void) {
    int town = game->town;
    if (game->area != 0 || town < 1 || town > 4) return;
    GROWTH_PARAM *record = &saveData->growth[town];
    if (record->kinds[0]) setDog(FIRST_GROWN_ROW);
    if (record->kinds[1]) setDog(144 + 2 * town);
    if (record->kinds[2]) setDog(145 + 2 * town);
    if (record->level == GROWN_LEVEL) {
        if (record->kinds[0] && record->kinds[1] && record->kinds[2]) return;
        memset(record, 0, offsetof(GROWTH_PARAM, kinds));
    }
    if (record->level >= 0 && record->level < GROWN_LEVEL) setDog(FIRST_YOUNG_ROW + record->level);
}

void ccPGuso_move(ccPGuso *self) {
    float distance = ccGetDist3D(self->ch.pos, self->nextPos), direction = ccGetDirc(self->ch.pos, self->nextPos);
    if (turnTo(&self->ch, direction)) {
        if (distance > ARRIVED && self->posCnt <= STUCK_FRAMES) {
            float speed = self->actNum == GRUNTY_WALK ? 1.5f : 12;
            stepAlong(&self->ch, direction, speed, self->bodyHitFlag, &self->bodyHitCnt);
        } else {
            int roll = rand() & 3;
            if (roll == 0 || roll == 3) {
                self->actNum = GRUNTY_REST;
                self->actProcess = self->actCnt = 0;
            } else {
                while (roll--) self->markPos = nextMarker(self->markPos, self->markTop);
            }
            sceVu0CopyVector(self->nextPos, dummyPos(*self->markPos));
            self->posCnt = 0;
        }
    }
    endStep(&self->ch, self->oldPos, &self->posCnt);
}

static inline int within(const s16 *gaps, int most) {
    for (int i = 0; i < STATS; i++) {
        if (gaps[i] < -most || gaps[i] > most) return 0;
    }
    return 1;
}

static inline s16 magnitude(s16 gap) { return gap < 0 ? -gap : gap; }

void ccPGuso_paramCalc(ccPGuso *self) {
    GROWTH_PARAM *grow = &self->grow;
    const s16 *food = foodTbl[self->foodKind];
    int town = game->town - 1;
    grow->size += food[0] * self->foodNum;
    for (int i = 0; i < STATS; i++) {
        grow->stats[i] += food[1 + i] * self->foodNum;
        self->gpSub[i] = adultGusoParam[town].stats[i] - grow->stats[i];
    }
    ccPGuso_changeAnmPG(self, 0, self->dmylevel);

    int reached = 0;
    while (reached < GROWN_LEVEL && grow->size >= pgSizeParam[town][reached]) reached++;
    if (reached == GROWN_LEVEL) {
        self->adultType = within(self->gpSub, 7) ? 1 : within(self->gpSub, 10) ? 2 : 0;
        ccPGuso_adultSetup(self);
        self->actProcess = 0;
        self->actNum = GRUNTY_GROWN;
        self->evonum = 0;
    } else if (reached > 0 && grow->level < reached) {
        self->evolevel = reached;
        self->evonum = self->evocnt = 0;
        self->actProcess = 2;
    }

    int worst = 0;
    for (int i = 1; i < STATS; i++) {
        if (magnitude(self->gpSub[i]) > magnitude(self->gpSub[worst])) worst = i;
    }
    if (magnitude(self->gpSub[worst]) < 7) {
        self->msgNum = LINE_FULL;
    } else {
        int wanted = (self->gpSub[worst] >= 0 ? needFoodTbl1 : needFoodTbl2)[worst][rand() & 3];
        self->msgNum = 3 + 2 * (wanted - 1);
    }
    grow->foodNum = self->msgNum;
    *self->saved = *grow;
}

static inline void ease(float *view, float x, float y, float z) {
    ccSetDist(&view[0], x, 0x1.99999ap-4f);
    ccSetDist(&view[1], y, 0x1.99999ap-4f);
    ccSetDist(&view[2], z, 0x1.99999ap-4f);
}

void ccPGuso_moveCam(ccPGuso *self) {
    const float *pos = self->ch.pos;
    switch (self->grow.level) {
    case 0:
        ease(self->camView, pos[0], pos[1], 50 + pos[2]);
        __attribute__((fallthrough));
    case 1:
        ease(self->camView, pos[0] - 10, pos[1], 50 + pos[2]);
        break;
    case 2:
    case 3:
        ease(self->camView, pos[0] - 20, pos[1], 80 + pos[2]);
        break;
    }
    cameraSetView(self->camView, camID);
}

void dogAction2(ccChar *grunty) {
    ccPGuso *self = (ccPGuso *)grunty;
    if (grunty->affectType == AFFECT_MENU) self->msgNum = 7;
    if (grunty->affectType == AFFECT_TALK) self->msgNum = adultLineTbl[self->inuID - FIRST_GROWN_ROW][ccRand() & 3];
}
