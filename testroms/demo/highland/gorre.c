/* Gorre, whose two brothers circle it while they are idle. */
#include "characters.h"

#include "vu0.h"

enum { MESSAGE_HELD = 3 };
#define ONE_DEGREE 0x1.1df46ap-6f

void ccBoss05_SendMessage(ccBoss05 *self, ccBoss05Brother *from, int message)
    CFRONT("SendMessage__8ccBoss05FP15ccBoss05Brotheri");
void ccBoss05Brother_OnThinkNeutral(ccBoss05Brother *self) CFRONT("OnThinkNeutral__15ccBoss05BrotherFv");
void ccBoss05Brother_OnThinkEpitaph(ccBoss05Brother *self) CFRONT("OnThinkEpitaph__15ccBoss05BrotherFv");

static inline int reportsHold(ccBoss05Brother *self) {
    if (!self->boss.stop && !self->boss.ch.condition[CONDITION_HOLD]) return 0;
    self->m_sendMsgFlag[MESSAGE_HELD] = 1;
    ccBoss05_SendMessage(self->m_parent, self, MESSAGE_HELD);
    return 1;
}

static inline void faceParent(ccBoss05Brother *self) {
    ccSetDirc(&self->boss.ch.dirc[2], ccGetDirc(self->boss.ch.posP, self->m_parent->boss.ch.posP), 256);
}

static inline void orbit(ccBoss05Brother *self) {
    FMATRIX turn;
    sceVu0UnitMatrix(turn);
    sceVu0RotMatrixZ(turn, turn, ONE_DEGREE);
    sceVu0ApplyMatrix(self->m_posB, turn, self->m_posB);
    self->m_posB[3] = 1;
}

void ccBoss05Brother_OnThinkNeutral(ccBoss05Brother *self) {
    self->boss.moveSpd = 0;
    if (reportsHold(self)) return;
    faceParent(self);
    orbit(self);
}

void ccBoss05Brother_OnThinkEpitaph(ccBoss05Brother *self) {
    self->boss.moveSpd = 0;
    faceParent(self);
    if (!reportsHold(self)) orbit(self);
}

/* The rest is the demo's own. A brother that is held shudders, and holds the other. */
void ccBoss05_SendMessage(ccBoss05 *self, ccBoss05Brother *from, int message) {
    if (message != MESSAGE_HELD) return;
    from->boss.ch.pitch = ccSys->frameCount & 1 ? 0.15f : -0.15f;
    if (from == self->brothers[0]) self->brothers[1]->boss.ch.condition[CONDITION_HOLD] = 1;
}

ccBoss05 *newGorre(void) {
    ccBoss05 *self = castAdd(sizeof *self, "MDL_gorre", "DMY_gorre");
    self->boss.ch.dirc[2] = 0.9f;
    for (int i = 0; i < 2; i++) {
        self->brothers[i] = castAdd(sizeof(ccBoss05Brother), i ? "MDL_brother1" : "MDL_brother0", "DMY_gorre");
        self->brothers[i]->m_parent = self;
        self->brothers[i]->m_posB[0] = i ? -230 : 230;
    }
    return self;
}

void ccBoss05_Main(ccBoss05 *self) {
    ccChar *gorre = &self->boss.ch;
    ccTransPosW2P(gorre->posP, gorre->pos);
    gorre->lift = 15 * sinf(0.1f * ccSys->frameCount);
    for (int i = 0; i < 2; i++) {
        ccBoss05Brother *brother = self->brothers[i];
        ccChar *body = &brother->boss.ch;
        body->pitch = 0;
        if (brother->boss.actNum == BOSS_NEUTRAL) ccBoss05Brother_OnThinkNeutral(brother);
        if (brother->boss.actNum == BOSS_EPITAPH) ccBoss05Brother_OnThinkEpitaph(brother);
        sceVu0AddVector(body->pos, gorre->pos, brother->m_posB);
        ccTransPosW2P(body->posP, body->pos);
        body->lift = -gorre->lift;
        body->condition[CONDITION_HOLD] = 0;
    }
}
