/* What a Data Drain costs. The tables have the game's names and shapes, and the demo's values. */
#include "characters.h"

typedef struct LEVELUP_PARAM {
    s16 maxHP, maxSP, stats[16];
} LEVELUP_PARAM;

int erosionTbl[16] = {1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 17, 19, 22, 25, 28, 32};
LEVELUP_PARAM LevelUpParamTbl[4] = {{18, 3, {2, 1, 1, 3}}, {20, 2, {3, 2, 1}}, {15, 5, {1, 1, 4}}, {12, 6, {1, 0, 2}}};

static inline int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

void ccSaveData_AddLvErosion(ccSaveData *self, int levelsAbove, float factor) {
    self->erosion += (s16)fptosi(mul(factor, erosionTbl[clamp(levelsAbove, -5, 10) + 5]));
    if (self->erosion > 100) self->erosion = 100;
}

void ccChar_LevelDown(ccChar *self) {
    if (--self->base->level <= 0) {
        self->base->level = 1;
        return;
    }
    const LEVELUP_PARAM *gain = &LevelUpParamTbl[self->base->id];
    SPC_PARAM *param = self->param;
    for (int i = 0; i < COUNT_OF(gain->stats); i++)
        param->stats[i] = clamp((s16)(param->stats[i] - gain->stats[i]), 0, 999);
    self->maxHP = param->maxHP = clamp((s16)(param->maxHP - gain->maxHP), 1, 9999);
    self->maxSP = param->maxSP = clamp((s16)(param->maxSP - gain->maxSP), 1, 999);
    if (self->HP > self->maxHP) self->HP = self->maxHP;
    if (self->SP > self->maxSP) self->SP = self->maxSP;
}
