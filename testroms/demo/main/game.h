/* What the demo shares with .hack//Infection: the layouts, globals and functions that hooks are written for.
 *
 * The game is C++ from Metrowerks' compiler, so each function links under its cfront name and a method
 * takes `self` first. Offsets that AT() checks are the game's; the other fields are the demo's own. */
#pragma once

#include "types.h"

#define CFRONT(name) __asm__(name)
/* 1 gives the functions as Outbreak and Quarantine have them, for built/later.elf. */
#ifndef LATER_VOLUME
#define LATER_VOLUME 0
#endif
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #type "." #field)

/* Scene graph */

typedef struct ccBox {
    FVECTOR min, max;
} ccBox;

/* The vertices of a model that share a material. */
typedef struct mmat {
    struct mmat *next;
    int count;
    /* A DMA subroutine that sets the material and sends the arrays below through VU1. */
    const void *chain;
    u32 unused;
    s16 (*xyz)[3];
    /* Red, green, blue, alpha; or a normal. The last byte's low bit starts a new strip. */
    u8 (*shade)[4];
    u32 unused2;
    u16 (*st)[2];
} mmat;
AT(mmat, count, 0x04);
AT(mmat, xyz, 0x10);
AT(mmat, st, 0x1c);

typedef struct ccModel {
    int lit;
    ccBox *box;
    mmat *mmat;
    /* A coordinate of 4096 is this many world units. */
    float scale;
    /* A texture coordinate of 4096 times this is the texture's size. */
    float textureUnit;
} ccModel;
AT(ccModel, box, 0x04);
AT(ccModel, mmat, 0x08);
AT(ccModel, scale, 0x0c);

typedef struct ccObj {
    FMATRIX world, local;
    struct ccObj *parent;
    struct ccObj *next;
    u32 flags;
    u8 unused, dirty;
    u32 unused2;
    ccModel *model;
} ccObj;
AT(ccObj, local, 0x40);
AT(ccObj, parent, 0x80);
AT(ccObj, dirty, 0x8d);
AT(ccObj, model, 0x94);

enum { OBJ_REFLECTED = 1 };

typedef struct ccView {
    FVECTOR eye;
    /* To a clip space as wide as the GS's coordinates, and to one as wide as the picture. */
    FMATRIX guard, frustum;
    /* From the first to GS coordinates; w makes fog of distance. */
    FVECTOR scale, offset;
    FVECTOR forward, focal;
    FMATRIX screen;
} ccView;
AT(ccView, screen, 0xd0);

typedef struct ccLayer {
    /* How many things have been drawn on it, and one that waits for a copy of the frame. */
    u32 drawn;
    ccObj *waiting;
    u32 unused[9];
    ccView *view;
} ccLayer;
AT(ccLayer, view, 0x2c);

void ccObj_Refresh(ccObj *self) CFRONT("Refresh__5ccObjFv");
/* Refreshes the world matrix; 0 if the model's box is wholly out of view. Runs a VU0 microprogram. */
int ccObj_CheckBoundingBox(ccObj *self) CFRONT("CheckBoundingBox__5ccObjFv");
void ccObj_Draw(ccObj *self) CFRONT("Draw__5ccObjFv");

/* Archives */

typedef struct ccChunk {
    char name[28];
    void *address;
} ccChunk;

typedef struct ccStream {
    ccChunk *chunks;
    int count;
} ccStream;

/* A missing chunk is null if `optional`, else fatal. */
void *ccStream_GetChunkAdrsF(ccStream *self, const char *name, int optional) CFRONT("GetChunkAdrsF__8ccStreamFPCci");
void *operator_new(u32 bytes) CFRONT("__nw__FUi");

/* A named point. */
typedef struct ccDummyChunk {
    u32 unused[4];
    FVECTOR pos;
} ccDummyChunk;
AT(ccDummyChunk, pos, 0x10);

/* Sprites that face the camera */

typedef struct ccEffChunk {
    u64 TEX0, ALPHA;
    float radius;
    u32 colour;
    u16 patNum;
} ccEffChunk;

typedef struct ccEff {
    const ccEffChunk *chunk;
    FVECTOR pos;
    float scale[2], rotate;
    u32 colour;
    u16 patNum;
    float transparency;
    u64 unused[4];
    u64 TEST;
    u16 unused2, PRIM;
} ccEff;
AT(ccEff, pos, 0x10);
AT(ccEff, scale, 0x20);
AT(ccEff, rotate, 0x28);
AT(ccEff, patNum, 0x30);
AT(ccEff, transparency, 0x34);
AT(ccEff, TEST, 0x58);
AT(ccEff, PRIM, 0x62);
_Static_assert(sizeof(ccEff) == 0x70, "ccEff");

void ccEff_Init(ccEff *self, const ccEffChunk *chunk, int fogged) CFRONT("Init__5ccEffFP10ccEffChunki");
void ccEff_SetRenderState(ccEff *self, int alphaTest, int onTop) CFRONT("SetRenderState__5ccEffFii");
void ccEff_Draw(ccEff *self, float *pos, u16 pattern) CFRONT("Draw__5ccEffFPfUs");

/* Cameras and the world */

typedef struct ccCamera {
    FVECTOR eye, target, rot, unused, rot2;
    u32 unused2[3];
    int type;
} ccCamera;
AT(ccCamera, target, 0x10);
AT(ccCamera, rot, 0x20);
AT(ccCamera, rot2, 0x40);
AT(ccCamera, type, 0x5c);

typedef struct ccPlayer {
    FVECTOR rot, unused[3], pos;
} ccPlayer;
AT(ccPlayer, pos, 0x40);

typedef struct PLAYER_WORK {
    u32 unused[8];
    ccPlayer *player;
} PLAYER_WORK;
AT(PLAYER_WORK, player, 0x20);

enum { HEIGHT_CELLS = 64, HEIGHT_CELL_SIZE = 200 };

typedef struct WORLD_MAN {
    /* The ground under cells about the origin, by y and then x. */
    const s16 (*heights)[HEIGHT_CELLS];
    u32 unused[263];
    float minX, minY, maxX, maxY;
    struct ROOTTOWN02 *town;
    u32 unused2[24];
    ccLayer *bgLayer[10], *objLayer, *obj2Layer, *floorLayer, *effLayer, *charLayer, *refLayer;
} WORLD_MAN;
AT(WORLD_MAN, minX, 0x420);
AT(WORLD_MAN, maxY, 0x42c);
AT(WORLD_MAN, town, 0x430);
AT(WORLD_MAN, bgLayer, 0x494);
AT(WORLD_MAN, objLayer, 0x4bc);

typedef struct ccEventMng {
    u32 unused[483];
    int puppetShow;
} ccEventMng;
AT(ccEventMng, puppetShow, 0x78c);

typedef struct ccSystem {
    /* The scene that is running, and the one to run from the next frame on. */
    int scene, nextScene;
    u32 unused[212];
    u32 frameCount;
} ccSystem;
AT(ccSystem, frameCount, 0x358);

extern u32 seed, randcnt;
extern ccLayer sysLayer;
extern s16 camID;
extern ccCamera cameras[2], *activeCamPtr;
extern WORLD_MAN *worldman;
extern ccEventMng *eventMng;
extern ccSystem *ccSys;
/* In the town's overlay, like the three functions after it. */
extern PLAYER_WORK plw;

/* Between the world and places relative to the player, on a map whose edges wrap; 1 if this one did. */
int ccTransPosW2P(float *out, float *in) CFRONT("ccTransPosW2P__FPfPf");
int ccTransPosP2W(float *out, float *in) CFRONT("ccTransPosP2W__FPfPf");
void ccTransPosW2M(float *out, float *in) CFRONT("ccTransPosW2M__FPfPf");
float WORLD_MAN_GetHeight(WORLD_MAN *self, float x, float y) CFRONT("GetHeight__9WORLD_MANFff");

void cameraGetPos(float *out, int id) CFRONT("cameraGetPos__FPfi");
void cameraGetView(float *out, int id) CFRONT("cameraGetView__FPfi");
void cameraSetView(float *target, int id) CFRONT("cameraSetView__FPfi");
void cameraGetRot(float *out, int id) CFRONT("cameraGetRot__FPfi");
void cameraGetRot2(float *out, int id) CFRONT("cameraGetRot2__FPfi");
int checkCameraType(void) CFRONT("checkCameraType__Fv");
/* Whether pos lies within `deg` to either side of where the camera looks. */
int ccCheckCameraDeg(float *pos, s16 deg) CFRONT("ccCheckCameraDeg__FPfs");

/* Random numbers */

u32 fieldrand(u32 n) CFRONT("fieldrand__FUi");
u64 genrand(void) CFRONT("genrand__Fv");
u32 ccRand(void) CFRONT("ccRand__Fv");
/* From -x to x. */
float ccRandF(float x) CFRONT("ccRandF__Ff");
s16 ccRandS(void) CFRONT("ccRandS__Fv");

/* Angles. A "degree" is 1/65536 of a turn; direction 0 is along -y. */

s16 RAD2DEG(float radians) CFRONT("RAD2DEG__Ff");
float DEG2RAD(s16 degrees) CFRONT("DEG2RAD__Fs");
float ccGetDist3D(float *from, float *to) CFRONT("ccGetDist3D__FPfPf");
float ccGetDirc(float *from, float *to) CFRONT("ccGetDirc__FPfPf");
int ccGetDircChg(s16 from, s16 to, int mode) CFRONT("ccGetDircChg__Fssi");
void ccSetDirc(float *angle, float to, int mode) CFRONT("ccSetDirc__FPffi");
void ccSetDist(float *value, float to, float rate) CFRONT("ccSetDist__FPfff");
