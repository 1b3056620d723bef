/* ROOTTOWN02::Draw and its passes. */
#include "scenery.h"

#include "characters.h"
#include "vu0.h"

void ROOTTOWN02_Draw(ROOTTOWN02 *self) CFRONT("Draw__10ROOTTOWN02Fv");
void ROOTTOWN02_DrawBG(ROOTTOWN02 *self) CFRONT("DrawBG__10ROOTTOWN02Fv");
void ROOTTOWN02_DrawObj(ROOTTOWN02 *self) CFRONT("DrawObj__10ROOTTOWN02Fv");
void ROOTTOWN02_DrawObj2(ROOTTOWN02 *self) CFRONT("DrawObj2__10ROOTTOWN02Fv");
void ROOTTOWN02_DrawFloor(ROOTTOWN02 *self) CFRONT("DrawFloor__10ROOTTOWN02Fv");

const TownVtable townVtable = {
    .Draw = ROOTTOWN02_Draw,
    .DrawBG = ROOTTOWN02_DrawBG,
    .DrawObj = ROOTTOWN02_DrawObj,
    .DrawObj2 = ROOTTOWN02_DrawObj2,
    .DrawFloor = ROOTTOWN02_DrawFloor,
    .DrawMap = ROOTTOWN02_DrawMap,
};

/* Static locals, under the names that the game's compiler gives them. It starts some on their first use. */
float waterScroll CFRONT("u$1777"), cloudScrolls[2] CFRONT("v$1346"), crisisScroll CFRONT("v2$1347");
u8 hasWaterScroll CFRONT("init$1778"), hasCrisisScroll CFRONT("init$1348");

static inline int fix(float x) {
    int bits;
    __asm__("mfc1 %0, %1; qmtc2 %0, $vf4; vftoi12.x $vf4, $vf4; qmfc2 %0, $vf4; sll %0, %0, 0" : "=r"(bits) : "f"(x));
    return bits;
}

static inline void scroll(float *value, float step) {
    *value += step;
    if (*value > 1) *value = 0;
}

void ROOTTOWN02_DrawBG(ROOTTOWN02 *self) {
    if (!hasCrisisScroll) {
        crisisScroll = 0;
        hasCrisisScroll = 1;
    }
    scroll(&cloudScrolls[0], 0x1.47ae14p-7f);
    scroll(&cloudScrolls[1], 0x1.47ae14p-6f);
    scroll(&crisisScroll, 0x1.0624dep-10f);
    ccMaterial *material = ccStream_GetSubstAdrsF(self->stream, "MAT_sr2clo_1", 0);
    material->v = fix(cloudScrolls[0]) - material->chunk->cropV;
    material = ccStream_GetSubstAdrsF(self->stream, "MAT_sr2clo_2", 0);
    material->v = fix(cloudScrolls[1]) - material->chunk->cropV;

    activeLayer = worldman->bgLayer[0];
    ccClump_Draw(self->sky);
    activeLayer = worldman->bgLayer[1];
    ccDummyChunk *place = ccStream_GetChunkAdrsF(self->stream, "DMY_sr2lig_1point", 0);
    sceVu0UnitMatrix(self->sun->obj.local);
    sceVu0TransMatrix(self->sun->obj.local, self->sun->obj.local, place->pos);
    self->sun->obj.dirty = 1;
    ccClump_Draw(self->sun);
    WORLD_MAN_SetActiveLayer(worldman, 3);
    ccClump_Draw(self->cloudLayers[0]);
    ccClump_Draw(self->cloudLayers[1]);

    if (!saveData->crisis) return;
    material = ccStream_GetSubstAdrsF(self->stream, "MAT_sr2dat1_2", 0);
    material->u = fix(crisisScroll) - material->chunk->cropU;
    material = ccStream_GetSubstAdrsF(self->stream, "MAT_sr2dat1_3", 0);
    material->u = fix(crisisScroll) - material->chunk->cropU;
    material->v = fix(crisisScroll) - material->chunk->cropV;
    for (int i = 0; i < 3; i++) {
        activeLayer = worldman->bgLayer[2 + i];
        ccClump_Draw(self->crisis[i]);
    }
}

static inline void drawModels(ROOTTOWN02 *self, int type) {
    for (int i = 0; i < TOWN_MODELS; i++) {
        if (self->models[i]->type == type) STATICMODEL_Draw(self->models[i]);
    }
}

static inline __attribute__((always_inline)) void drawPass(ROOTTOWN02 *self, int type, int group) {
    ccBltGrpChunk_LockBlt(self->blt[group]);
    drawModels(self, type);
    for (int i = 0; type != PASS_FLOOR && i < TOWN_OBJECTS; i++) {
        if (self->objects[i]->type == type) STATICOBJECT_Draw(self->objects[i]);
    }
    ccBltGrpChunk_UnlockBlt(self->blt[group]);
    ccBltGrpChunk_MakePacketLoadData(self->blt[group], activeLayer);
}

void ROOTTOWN02_DrawObj(ROOTTOWN02 *self) { drawPass(self, PASS_OBJ, BLT_OBJ); }
void ROOTTOWN02_DrawObj2(ROOTTOWN02 *self) { drawPass(self, PASS_OBJ2, BLT_OBJ2); }
void ROOTTOWN02_DrawFloor(ROOTTOWN02 *self) { drawPass(self, PASS_FLOOR, BLT_FLOOR); }

static inline void playWater(ccAnm *water) {
    if (water->isSet) ccAnm_AnimateForward(water, water->frameSpd);
    ccAnm_Draw(water);
}

void ROOTTOWN02_Draw(ROOTTOWN02 *self) {
    if (!self->started) {
        self->started = 1;
        for (int i = 0; i < TOWN_CLOUDS; i++) CLOUD_Init(self->clouds[i], self->sprites, 0);
    }
    FVECTOR eye;
    cameraGetPos(eye, camID);
    if (!hasWaterScroll) {
        waterScroll = 0;
        hasWaterScroll = 1;
    }
    WORLD_MAN_SetActiveLayer(worldman, 1);
    ccAnm_SetUV(self->water[1], fix(waterScroll), 0, NULL, 2);
    ccAnm_SetUV(self->water[2], 0, fix(waterScroll), NULL, 1);
    WORLD_MAN_SetActiveLayer(worldman, 3);
    waterUVModifi2(ccAnm_GetSubstAdrsF(self->water[0], "OBJ_sr2wat00", 0), eye, 32000);
    playWater(self->water[2]);
    playWater(self->water[1]);
    WORLD_MAN_SetActiveLayer(worldman, 1);
    playWater(self->water[0]);
    ccLayer_MakePacketDrawBuffTrans(worldman->objLayer, self->waterTexture);
    waterScroll += 0x1.47ae14p-8f;
    if (waterScroll >= 1) waterScroll = 0;

    self->vtable->DrawBG(self);
    WORLD_MAN_SetActiveLayer(worldman, 1);
    self->vtable->DrawObj2(self);
    self->vtable->DrawObj(self);
    self->vtable->DrawFloor(self);
    self->vtable->DrawMap(self);
    drawModels(self, PASS_LAST);

    WORLD_MAN_SetActiveLayer(worldman, 3);
    LENSFLARE_Draw(self->flare, self->stream, "DMY_sr2lig_1point", 0);
    for (int i = 0; i < TOWN_CLOUDS; i++) {
        CLOUD_Move(self->clouds[i]);
        CLOUD_Draw(self->clouds[i]);
    }
    WORLD_MAN_SetActiveLayer(worldman, 0);
}
