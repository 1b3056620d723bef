/* The tour's second scene: three shots of a highland, in which the game's other systems each play their part. */
#include "scenery.h"

#include "characters.h"
#include "devices.h"
#include "libc.h"
#include "vu0.h"

enum { SHOT_DOGS, SHOT_GRUNTIES, SHOT_GORRE, SHOTS };
enum { SHOT_FRAMES = 92, FADE_FRAMES = 8, LAMPS = 4, DRAIN_FRAMES = 16, PAINTS_WIDTH = 128, PAINTS_HEIGHT = 8 };

typedef struct Shot {
    const char *caption;
    FVECTOR firstEye, lastEye, target;
} Shot;

static const Shot shots[SHOTS] = {
    {"THE DOGS", {1100, -3100, 420, 1}, {760, -1300, 300, 1}, {50, -150, 120, 1}},
    {"A GRUNTY GROWS UP", {1330, 330, 230, 1}, {1270, 250, 190, 1}, {700, 700, 120, 1}},
    {"DATA DRAIN ON GORRE", {420, -1380, 250, 1}, {260, -1620, 300, 1}, {-520, -760, 230, 1}},
};

static ccSaveData save;
static ccGame place = {.town = 1};
ccSaveData *saveData = &save;
ccGame *game = &place;

static ccPlayer overhead = {.pos = {0, 0, 1700, 1}};
static SPC_PARAM heroRecord = {.level = 12, .maxHP = 261, .maxSP = 46, .stats = {30, 18, 20, 41}};
static ccChar *hero;
static ccDog *dogs[DOGS];
static ccBoss05 *gorre;
static ccOmniLight *lamps[LAMPS];
static ccEff spark;
static int age, framesLeft;

static int shotNumber(void) { return age / SHOT_FRAMES; }

static void affect(ccChar *who, void (*action)(ccChar *), int type) {
    who->affectType = type;
    action(who);
}

static void greetDog(int frame) {
    if (frame == 50) affect(&dogs[0]->ch, dogAction, AFFECT_MENU);
    if (frame == 65) affect(&dogs[0]->ch, dogAction, AFFECT_TALK);
    if (frame == 88) affect(&dogs[0]->ch, dogAction, AFFECT_LEAVE);
}

static void feedGrunty(int frame) {
    static const struct {
        s16 food, amount;
    } meals[] = {{1, 5}, {2, 7}, {3, 3}, {0, 5}};
    if (frame % 18 == 2 && frame / 18 < COUNT_OF(meals))
        gruntyFeed(grunties[gruntyCount - 1], meals[frame / 18].food, meals[frame / 18].amount);
    if (frame == 10 || frame == 40) affect(&grunties[0]->ch, dogAction2, frame == 10 ? AFFECT_MENU : AFFECT_TALK);
}

static int isDraining(void) { return shotNumber() == SHOT_GORRE && age % SHOT_FRAMES % 24 >= 24 - DRAIN_FRAMES; }

/* Each drain holds the brothers. The second breaks Gorre's guard, and from then on each costs a level. */
static void drainGorre(int frame) {
    static const float factors[] = {1, 1.5f, 3};
    if (isDraining() && frame % 24 >= 16) gorre->brothers[0]->boss.ch.condition[CONDITION_HOLD] = 1;
    if (frame % 24 != 23) return;
    ccSaveData_AddLvErosion(saveData, 20 - heroRecord.level, factors[frame / 24]);
    if (saveData->erosion < 50) return;
    ccChar_LevelDown(hero);
    saveData->crisis = 1;
    gorre->brothers[0]->boss.actNum = gorre->brothers[1]->boss.actNum = BOSS_EPITAPH;
}

static void control(void) {
    if (pad.pressed & PAD_START && framesLeft > FADE_FRAMES) framesLeft = FADE_FRAMES;
    if (--framesLeft == 0) ccSys->nextScene = SCENE_TITLE;
    int frame = ++age % SHOT_FRAMES;
    const Shot *shot = &shots[shotNumber()];
    float along = (float)frame / SHOT_FRAMES, eased = along * (2 - along);
    for (int axis = 0; axis < 4; axis++)
        activeCamPtr->eye[axis] = shot->firstEye[axis] + eased * (shot->lastEye[axis] - shot->firstEye[axis]);
    if (frame <= 1) sceVu0CopyVector(activeCamPtr->target, shot->target);
    if (shotNumber() == SHOT_DOGS) greetDog(frame);
    if (shotNumber() == SHOT_GRUNTIES) feedGrunty(frame);
    if (shotNumber() == SHOT_GORRE) drainGorre(frame);
}

static void move(void) {
    for (int i = 0; i < DOGS; i++) ccDog_main(dogs[i], activeCamPtr->eye);
    for (int i = 0; i < gruntyCount; i++) ccPGuso_main(grunties[i]);
    ccBoss05_Main(gorre);
    /* The last lamp is Gorre's, and goes round the hues. */
    ccSetColor(lamps[LAMPS - 1]->colour, 0x01ffc000 | (u8)(age * 5), 128);
    activeCamPtr->type = 0;
    activeCamPtr->rot[2] = ccGetDirc(activeCamPtr->eye, activeCamPtr->target);
    ccViewLookAt(sysLayer.view, activeCamPtr->eye, activeCamPtr->target, 2200, 27000);
}

static void drawDrain(void) {
    for (int i = 0; i < 24; i++) {
        float along = (i + age % 4 / 4.0f) / 24, twist = i * 1.3f + age * 0.5f;
        FVECTOR pos;
        for (int axis = 0; axis < 3; axis++)
            pos[axis] = hero->pos[axis] + along * (gorre->boss.ch.pos[axis] - hero->pos[axis]);
        pos[1] += 50 * along * cosf(twist);
        pos[2] += 95 + 50 * along * sinf(twist);
        ccEff_Draw(&spark, pos, 0);
    }
}

/* What the pond shows through itself comes first. */
static void draw(void) {
    ccDrawToFrame();
    ccSet(ccChainRegisters(1), GS_FOGCOL, 0xb4bef0);
    ccObj_Draw(ccStream_GetChunkAdrsF(worldman->town->stream, "OBJ_basin", 0));
    castDraw();
    worldman->town->vtable->Draw(worldman->town);
    if (isDraining()) drawDrain();
}

static void drawWords(void) {
    char line[40] = "";
    const ccPGuso *young = grunties[gruntyCount - 1];
    if (shotNumber() == SHOT_GRUNTIES)
        snprintf(line, sizeof line, "SIZE %d  LEVEL %d", young->grow.size, young->dmylevel);
    if (shotNumber() == SHOT_GORRE)
        snprintf(line, sizeof line, "INFECTION %d  LEVEL %d  HP %d", saveData->erosion, heroRecord.level, hero->HP);
    ccPrintCentred(380, shots[shotNumber()].caption, 0x808080, 0x80);
    ccPrintCentred(402, line, 0x607880, 0x80);
    int fromEnd = age < framesLeft ? age : framesLeft;
    ccFill((ccRect){0, 0, SCREEN_WIDTH, SCREEN_HEIGHT}, 0, 0x80 - 0x80 * fromEnd / FADE_FRAMES);
}

static void light(void) {
    static const char *const places[LAMPS] = {"DMY_lamp0", "DMY_lamp1", "DMY_lamp2", "DMY_glow"};
    drawEnv = (ccDrawEnv){.hasLamps = 1, .ambient = {78, 74, 84, 128}};
    ccDistantLight *sun = (ccDistantLight *)ccCreateLight(&(ccLightChunk){.type = LIGHT_DISTANT});
    sceVu0RotMatrix(sun->base.local, sun->base.local, (FVECTOR){0.5f, -0.4f, 0});
    ccSetColor(sun->colour, 0x80c8ff, 1);
    sun->intensity = 84;
    ccLightGrp_AddGrp(&drawEnv.group, &sun->base);
    for (int i = 0; i < LAMPS; i++) {
        ccOmniLight *lamp = lamps[i] = (ccOmniLight *)ccCreateLight(&(ccLightChunk){.type = LIGHT_OMNI});
        sceVu0TransMatrix(lamp->base.local, lamp->base.local, dummyPos(places[i]));
        ccSetColor(lamp->colour, 0x50a8ff, 70);
        lamp->base.priority = i == LAMPS - 1;
        lamp->intensity = 1;
        lamp->farDownStart = 400;
        lamp->farDownEnd = 900;
        lamp->farDownEnd2 = 900 * 900;
        ccLightGrp_AddGrp(&drawEnv.group, &lamp->base);
    }
}

static void populate(void) {
    for (int i = 0; i < DOGS; i++) dogs[i] = newDog(i);
    /* Two kinds have been raised here, so a young one starts on the third. */
    save.growth[1] = (GROWTH_PARAM){.level = GROWN_LEVEL, .size = 30, .kinds = {1, 0, 1}};
    ccSetChibiGuso();
    gorre = newGorre();
    hero = castAdd(sizeof *hero, "MDL_hero", "DMY_hero");
    hero->base = hero->param = &heroRecord;
    hero->HP = hero->maxHP = heroRecord.maxHP;
    hero->SP = hero->maxSP = heroRecord.maxSP;
    hero->dirc[2] = ccGetDirc(hero->pos, gorre->boss.ch.pos);
}

static ccStream *loadArchive(void) {
    static ccStream stream;
    CdFile file;
    while (!sceCdSearchFile(&file, "\\DATA\\TOWN02.BIN;1")) {}
    ccStream_Load(&stream, &file, operator_new(file.bytes));
    const void *paints = ccStream_GetChunkAdrsF(&stream, "TEX_paints", 0);
    ccChainImage(paints, STREAMING_BLOCK, COPY_SIZE, 0, 0, PAINTS_WIDTH, PAINTS_HEIGHT);
    return &stream;
}

void highlandStart(void) {
    ccLoadData();
    plw.player = &overhead;
    worldman->town = townBuild(loadArchive());
    light();
    populate();
    ccEff_Init(&spark, ccChunkNamed("EFF_glow"), 0);
    spark.scale[0] = spark.scale[1] = 0.35f;
    spark.colour = 0x608020;
    framesLeft = SHOTS * SHOT_FRAMES - 1;
    ccSoundMusic(SONG_TOWN);
    ccTaskAdd(control, PRIORITY_CONTROL);
    ccTaskAdd(move, PRIORITY_ACTORS);
    ccTaskAdd(draw, PRIORITY_DRAW);
    ccTaskAdd(drawWords, PRIORITY_OVERLAY);
}
