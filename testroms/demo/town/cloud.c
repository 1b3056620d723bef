/* CLOUD: types 0 and 3 drift past the player, type 1 passes under the map, type 2 blows along the ground. */
#include "town.h"

#define UNITS_PER_DEGREE 0x1.6c16c2p7f
#define RADIANS_PER_UNIT 0x1.921fb6p-14f
#define FOUR_FIFTHS 0x1.99999ap-1f

static inline void turn(CLOUD *self) {
    self->eff->rotate = mul(RADIANS_PER_UNIT, (s16)fptosi(mul(UNITS_PER_DEGREE, self->angle)));
}

static inline float around(u32 span) { return (int)(fieldrand(span) - span / 2); }

static inline float eitherSide(float centre) {
    int away = fieldrand(1000) + 500;
    return fieldrand(100) > 50 ? centre + away : centre - away;
}

static inline float fromPlayer(float *pos) {
    FVECTOR relative;
    ccTransPosW2P(relative, pos);
    return dist(relative[0], relative[1]);
}

void CLOUD_SetPos(CLOUD *self) {
    ccEff *eff = self->eff;
    float *pos = self->pos, *player = plw.player->pos;
    eff->scale[0] = eff->scale[1] = 2;
    switch (self->type) {
    case 0:
        eff->transparency = FOUR_FIFTHS;
        pos[0] = around(5000) + player[0];
        pos[1] = around(5000) + player[1];
        pos[2] = around(400) + player[2];
        self->speed = fieldrand(15) + 5;
        self->angle = (int)fieldrand(360);
        break;
    case 1:
        pos[0] = around(25000);
        pos[1] = around(25000);
        pos[2] = -800 - (int)fieldrand(300);
        self->speed = fieldrand(100) + 100;
        self->angle = (int)fieldrand(360);
        break;
    case 2:
        eff->scale[0] = eff->scale[1] = 0.5f;
        pos[0] = around(15000);
        pos[1] = around(15000);
        pos[2] = 0;
        self->speed = fieldrand(20) + 60;
        self->angle = (int)fieldrand(360);
        break;
    case 3:
        eff->transparency = FOUR_FIFTHS;
        pos[0] = eitherSide(player[0]);
        pos[1] = eitherSide(player[1]);
        pos[2] = around(400) + player[2];
        self->speed = fieldrand(15) + 20;
        self->angle = (int)fieldrand(360);
        break;
    }
    turn(self);
    self->pattern = fieldrand(eff->patNum);
}

void CLOUD_Init(CLOUD *self, ccStream *stream, int type) {
    self->type = type;
    self->pattern = 0;
    self->step = type == 2 ? 5 : 0.25f;
    const ccEffChunk *chunk = ccStream_GetChunkAdrsF(stream, type == 2 ? "EFF_sfsmo1" : "EFF_srzsmo1", 0);
    self->eff = operator_new(sizeof(ccEff));
    ccEff_Init(self->eff, chunk, 1);
    ccEff_SetRenderState(self->eff, 0, 0);
    self->eff->PRIM &= ~PRIM_FOGGED;
    CLOUD_SetPos(self);
}

void CLOUD_Move(CLOUD *self) {
    float *pos = self->pos;
    if (++self->pattern == self->eff->patNum) self->pattern = 0;
    self->angle += self->step;
    if (self->angle == 360) self->angle = 0;
    turn(self);
    switch (self->type) {
    case 0:
    case 3:
        pos[0] += self->speed;
        if (fromPlayer(pos) > (self->type == 0 ? 5000 : 3000)) CLOUD_SetPos(self);
        break;
    case 1:
        pos[1] -= self->speed;
        if (pos[1] < -25000) CLOUD_SetPos(self);
        break;
    case 2: {
        FVECTOR relative;
        pos[0] -= self->speed;
        pos[1] -= self->speed;
        ccTransPosW2P(relative, pos);
        ccTransPosP2W(relative, relative);
        pos[0] = relative[0];
        pos[1] = relative[1];
        float ground = WORLD_MAN_GetHeight(worldman, pos[0], pos[1]);
        pos[2] = ground < 0 ? 0 : ground;
        break;
    }
    }
}

void CLOUD_Draw(CLOUD *self) {
    if (ccCheckCameraDeg(self->pos, 12288) && fromPlayer(self->pos) < 7000)
        ccEff_Draw(self->eff, self->pos, self->pattern);
}
