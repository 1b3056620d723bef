/* ROOTTOWN02, the game's second town, and what it draws with. Offsets that AT() checks are the game's. */
#pragma once

#include "../town/town.h"

/* A scrolling texture. Two copies of the model take turns, since the DMA chain reads one while the other is changed. */
typedef struct ccMaterialChunk {
    ccModel *models[2];
    u16 shifted[2][2];
    float transparency;
    u16 cropU, cropV;
} ccMaterialChunk;
AT(ccMaterialChunk, cropU, 0x14);

typedef struct ccMaterial {
    u32 unused[3];
    ccMaterialChunk *chunk;
    float transparency;
    u16 u, v;
} ccMaterial;
AT(ccMaterial, chunk, 0x0c);
AT(ccMaterial, u, 0x14);

/* Part of the background: its object's model, or else its material's. */
typedef struct ccClump {
    ccObj obj;
    ccMaterial *material;
    int followsEye;
} ccClump;

/* Water: a material that flows, or else two copies of a pond, which shows the frame through itself. */
typedef struct ccAnm {
    ccMaterial *material;
    ccObj *ponds[2];
    u32 unused[35], time;
    u16 frameSpd;
    u32 unused2[3];
    int isSet;
} ccAnm;
AT(ccAnm, frameSpd, 0x9c);
AT(ccAnm, isSet, 0xac);

typedef struct ccTexChunk {
    u32 block;
} ccTexChunk;

/* The game loads a pass's textures with this. The demo's stay in GS memory, so it only keeps count. */
typedef struct ccBltGrpChunk {
    int locks, passes;
    u32 drawnAtLoad;
} ccBltGrpChunk;

enum { PASS_LAST, PASS_FLOOR, PASS_OBJ, PASS_OBJ2 };

typedef struct STATICMODEL {
    int type;
    ccObj *obj;
} STATICMODEL;

/* It turns about its y axis, or else circles the origin. */
typedef struct STATICOBJECT {
    int type, spins;
    s16 angle, step;
    float heading;
    FVECTOR pos;
    ccModel *model;
} STATICOBJECT;

enum { TOWN_MODELS = 20, TOWN_OBJECTS = 9, TOWN_CLOUDS = 25 };
enum { BLT_BG, BLT_OBJ, BLT_OBJ2, BLT_FLOOR };

typedef struct ROOTTOWN02 ROOTTOWN02;

typedef struct TownVtable {
    u32 unused[2];
    void (*Draw)(ROOTTOWN02 *), (*DrawBG)(ROOTTOWN02 *), (*DrawObj)(ROOTTOWN02 *), (*DrawObj2)(ROOTTOWN02 *);
    void (*DrawFloor)(ROOTTOWN02 *), (*DrawMap)(ROOTTOWN02 *);
} TownVtable;
AT(TownVtable, DrawMap, 0x1c);

struct ROOTTOWN02 {
    int unused, started;
    u32 unused2[26];
    ccClump *crisis[3];
    u32 unused3[4];
    ccBltGrpChunk *blt[4];
    u32 unused4;
    STATICMODEL *models[TOWN_MODELS];
    u32 unused5[30];
    STATICOBJECT *objects[TOWN_OBJECTS];
    u32 unused6[6];
    ccStream *stream;
    u32 unused7;
    const TownVtable *vtable;
    ccAnm *water[3];
    u32 unused8[6];
    ccTexChunk *waterTexture;
    CLOUD *clouds[TOWN_CLOUDS];
    LENSFLARE *flare;
    ccStream *sprites;
    ccClump *sky, *cloudLayers[2], *sun;
};
AT(ROOTTOWN02, crisis, 0x70);
AT(ROOTTOWN02, blt, 0x8c);
AT(ROOTTOWN02, models, 0xa0);
AT(ROOTTOWN02, objects, 0x168);
AT(ROOTTOWN02, stream, 0x1a4);
AT(ROOTTOWN02, vtable, 0x1ac);
AT(ROOTTOWN02, waterTexture, 0x1d4);
AT(ROOTTOWN02, flare, 0x23c);
AT(ROOTTOWN02, sun, 0x250);

extern const TownVtable townVtable CFRONT("__vt__10ROOTTOWN02");
extern ccLayer *activeLayer CFRONT("active__7ccLayer");

/* Builds the town from its archive, and gives worldman its layers (build.c). */
ROOTTOWN02 *townBuild(ccStream *stream);
/* Like operator_new, and zeroed. */
void *newZeroed(u32 bytes);
void ROOTTOWN02_DrawMap(ROOTTOWN02 *self) CFRONT("DrawMap__10ROOTTOWN02Fv");

/* What the town's passes call (pieces.c). The names are the game's, and the work is the demo's own. */
void WORLD_MAN_SetActiveLayer(WORLD_MAN *self, int number) CFRONT("SetActiveLayer__9WORLD_MANFi");
void *ccStream_GetSubstAdrsF(ccStream *self, const char *name, int optional) CFRONT("GetSubstAdrsF__8ccStreamFPCci");
void ccClump_Draw(ccClump *self) CFRONT("Draw__7ccClumpFv");
ccObj *ccAnm_GetSubstAdrsF(ccAnm *self, const char *name, int optional) CFRONT("GetSubstAdrsF__5ccAnmFPCcb");
/* Bit 0 of `kept` leaves u as it is, and bit 1 v. */
void ccAnm_SetUV(ccAnm *self, int u, int v, ccMaterialChunk *only, int kept)
    CFRONT("SetUV__5ccAnmFiiP15ccMaterialChunki");
void ccAnm_AnimateForward(ccAnm *self, u32 speed) CFRONT("_AnimateForward__5ccAnmFUi");
void ccAnm_Draw(ccAnm *self) CFRONT("Draw__5ccAnmFv");
void ccLayer_MakePacketDrawBuffTrans(ccLayer *self, ccTexChunk *texture)
    CFRONT("MakePacketDrawBuffTrans__7ccLayerFP10ccTexChunk");
void ccBltGrpChunk_LockBlt(ccBltGrpChunk *self) CFRONT("LockBlt__13ccBltGrpChunkFv");
void ccBltGrpChunk_UnlockBlt(ccBltGrpChunk *self) CFRONT("UnlockBlt__13ccBltGrpChunkFv");
void ccBltGrpChunk_MakePacketLoadData(ccBltGrpChunk *self, ccLayer *layer)
    CFRONT("MakePacketLoadData__13ccBltGrpChunkFP7ccLayer");
void STATICMODEL_Draw(STATICMODEL *self) CFRONT("Draw__11STATICMODELFv");
void STATICOBJECT_Draw(STATICOBJECT *self) CFRONT("Draw__12STATICOBJECTFv");
