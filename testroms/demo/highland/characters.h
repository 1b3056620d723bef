/* The game's characters and its save. Offsets that AT() checks are the game's; the other fields are the demo's own. */
#pragma once

#include "../town/town.h"

/* A party member's record. */
typedef struct SPC_PARAM {
    u32 unused[3];
    s16 id, level, exp, unused2[9], maxHP, maxSP, stats[16];
} SPC_PARAM;
AT(SPC_PARAM, id, 0x0c);
AT(SPC_PARAM, maxHP, 0x24);

enum { CONDITION_HOLD = 1 };
enum { AFFECT_LEAVE = 0, AFFECT_MENU = 14, AFFECT_TALK = 15 };

typedef struct ccChar {
    SPC_PARAM *base, *param;
    s16 condition[16];
    const ccModel *model;
    /* How it is drawn: its size, and how far it is off the ground and leans back. */
    float size, lift, pitch;
    struct ccChar *next;
    FVECTOR pos, posP, dirc;
    s16 HP, SP, maxHP, maxSP;
    u32 unused[2], hitAttribute, unused2[6];
    s16 affectType;
} ccChar;
AT(ccChar, pos, 0x40);
AT(ccChar, HP, 0x70);
AT(ccChar, hitAttribute, 0x80);
AT(ccChar, affectType, 0x9c);

typedef struct GROWTH_PARAM {
    s16 level, size, stats[5], kinds[3];
    int foodNum;
} GROWTH_PARAM;
_Static_assert(sizeof(GROWTH_PARAM) == 0x18, "GROWTH_PARAM");

typedef struct ccSaveData {
    u8 unused[0x2194];
    GROWTH_PARAM growth[5];
    u8 unused2[0x4562];
    s16 erosion, unused3;
    u8 crisis;
} ccSaveData;
AT(ccSaveData, growth, 0x2194);
AT(ccSaveData, erosion, 0x676e);
AT(ccSaveData, crisis, 0x6772);

typedef struct ccGame {
    int unused[5], area, unused2[2], town;
} ccGame;
AT(ccGame, area, 0x14);
AT(ccGame, town, 0x20);

extern ccSaveData *saveData;
extern ccGame *game;

/* Everyone on the highland (cast.c) */

extern ccChar *cast;
/* A new, zeroed character that starts with a ccChar, at the named dummy. */
void *castAdd(u32 bytes, const char *model, const char *dummy);
/* Pushes it out of the others; 0 if it touches none. */
int castCollide(ccChar *self);
void castDraw(void);
float *dummyPos(const char *name);
float ccLandHitCheck(float *pos, u32 mask) CFRONT("ccLandHitCheck__FPfUi");
u32 checkHitResultAttlibute(void) CFRONT("checkHitResultAttlibute__Fv");

/* Dogs (dog.c) */

/* A place in a list of dummies' names that ends with null. */
typedef const char *const *Marker;

typedef struct ccDog {
    ccChar ch;
    u8 unused[0x140];
    FVECTOR nextPos, oldPos;
    int unused2, actNum, actNumOld, actChange, actProcess, actCnt;
    s16 bodyHitFlag, bodyHitCnt, posCnt;
    u32 unused3[2];
    Marker markPos, markTop, markOld;
} ccDog;
AT(ccDog, nextPos, 0x1e0);
AT(ccDog, actNum, 0x204);
AT(ccDog, bodyHitFlag, 0x218);
AT(ccDog, markPos, 0x228);
_Static_assert(sizeof(ccDog) == 0x240, "ccDog");

enum { DOGS = 4 };
ccDog *newDog(int number);
void ccDog_main(ccDog *self, float *friend) CFRONT("main__5ccDogFPf");
void dogAction(ccChar *dog) CFRONT("dogAction__FP6ccChar");

/* Grunties (grunty.c, and pen.c for what is the demo's own) */

enum { GRUNTY_REST = 1, GRUNTY_WALK = 3, GRUNTY_EAT = 6, GRUNTY_GROWN = 7, GRUNTY_PENNED = 9 };
enum { FIRST_GROWN_ROW = 145, FIRST_YOUNG_ROW = 154, GROWN_LEVEL = 4 };

typedef struct ccPGuso {
    ccChar ch;
    u8 unused[0x160];
    FVECTOR nextPos, oldPos, unused2[4], camView;
    int inuID, localID, actNum, actNumOld, actChange, actProcess, actCnt, anmNum, discNum;
    s16 bodyHitFlag, bodyHitCnt, posCnt, foodKind, foodNum, gpSub[5], adultType, dmylevel, spdeg;
    s8 growthNum, msgNum;
    u32 unused3[5];
    Marker markPos, markTop;
    u32 unused4;
    GROWTH_PARAM grow, *saved;
    int camFlag, delFlag, evolevel, evonum, evocnt;
    u32 unused5[12];
} ccPGuso;
AT(ccPGuso, nextPos, 0x200);
AT(ccPGuso, camView, 0x260);
AT(ccPGuso, actProcess, 0x284);
AT(ccPGuso, bodyHitFlag, 0x294);
AT(ccPGuso, msgNum, 0x2af);
AT(ccPGuso, markPos, 0x2c4);
AT(ccPGuso, saved, 0x2e8);
AT(ccPGuso, evolevel, 0x2f4);
_Static_assert(sizeof(ccPGuso) == 0x330, "ccPGuso");

void ccSetChibiGuso(void) CFRONT("ccSetChibiGuso__Fv");
void ccPGuso_move(ccPGuso *self) CFRONT("move__7ccPGusoFv");
void ccPGuso_paramCalc(ccPGuso *self) CFRONT("paramCalc__7ccPGusoFv");
void ccPGuso_moveCam(ccPGuso *self) CFRONT("moveCam__7ccPGusoFv");
void dogAction2(ccChar *grunty) CFRONT("dogAction2__FP6ccChar");

/* Those that setDog has made: the grown ones, and last the young one. */
extern ccPGuso *grunties[4];
extern int gruntyCount;
void setDog(int row) CFRONT("setDog__Fi");
void ccPGuso_changeAnmPG(ccPGuso *self, int clip, int level) CFRONT("changeAnmPG__7ccPGusoFii");
void ccPGuso_adultSetup(ccPGuso *self) CFRONT("adultSetup__7ccPGusoFv");
void ccPGuso_main(ccPGuso *self) CFRONT("main__7ccPGusoFv");
void gruntyFeed(ccPGuso *self, int food, int amount);

/* Data Drain (drain.c) */

void ccSaveData_AddLvErosion(ccSaveData *self, int levelsAbove, float factor) CFRONT("AddLvErosion__10ccSaveDataFif");
void ccChar_LevelDown(ccChar *self) CFRONT("LevelDown__6ccCharFv");

/* Gorre and its two brothers (gorre.c) */

enum { BOSS_NEUTRAL = 0, BOSS_EPITAPH = 12 };

typedef struct ccBoss {
    ccChar ch;
    u8 unused[0xe8];
    float moveSpd;
    u8 unused2[0x16];
    s16 actNum;
    u8 unused3[0x2e], stop, unused4[0x2917d];
} ccBoss;
AT(ccBoss, moveSpd, 0x188);
AT(ccBoss, actNum, 0x1a2);
AT(ccBoss, stop, 0x1d2);

typedef struct ccBoss05 {
    ccBoss boss;
    struct ccBoss05Brother *brothers[2];
} ccBoss05;
AT(ccBoss05, brothers, 0x29350);

typedef struct ccBoss05Brother {
    ccBoss boss;
    ccBoss05 *m_parent;
    FVECTOR unused[10], m_posB, unused2[3];
    int unused3, m_sendMsgFlag[8];
} ccBoss05Brother;
AT(ccBoss05Brother, m_posB, 0x29400);
AT(ccBoss05Brother, m_sendMsgFlag, 0x29444);

ccBoss05 *newGorre(void);
void ccBoss05_Main(ccBoss05 *self) CFRONT("Main__8ccBoss05Fv");
