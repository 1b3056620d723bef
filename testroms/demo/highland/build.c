/* Putting the highland's ROOTTOWN02 together from its archive (tools/highland.py). */
#include "scenery.h"

#include "libc.h"
#include "vu0.h"

static ccStream *archive;

void *newZeroed(u32 bytes) { return memset(operator_new(bytes), 0, bytes); }

static void *chunk(const char *name) { return ccStream_GetChunkAdrsF(archive, name, 0); }

static ccClump *newClump(ccModel *model, ccMaterial *material, int followsEye) {
    ccClump *clump = newZeroed(sizeof *clump);
    sceVu0UnitMatrix(clump->obj.local);
    clump->obj.model = model;
    clump->material = material;
    clump->followsEye = followsEye;
    return clump;
}

static ccAnm *newWater(ccMaterial *material, ccObj *evenPond, ccObj *oddPond) {
    ccAnm *water = operator_new(sizeof *water);
    *water = (ccAnm){.material = material, .ponds = {evenPond, oddPond}, .frameSpd = 256, .isSet = 1};
    return water;
}

static void buildBackground(ROOTTOWN02 *town) {
    town->sky = newClump(ccChunkNamed("MDL_sky"), NULL, 1);
    town->sun = newClump(chunk("MDL_sun"), NULL, 0);
    town->cloudLayers[0] = newClump(NULL, chunk("MAT_sr2clo_1"), 1);
    town->cloudLayers[1] = newClump(NULL, chunk("MAT_sr2clo_2"), 1);
    town->crisis[0] = newClump(chunk("MDL_crisis"), NULL, 0);
    town->crisis[1] = newClump(NULL, chunk("MAT_sr2dat1_2"), 0);
    town->crisis[2] = newClump(NULL, chunk("MAT_sr2dat1_3"), 0);
}

/* The windmill's sails, and then balloons and birds in turn. */
static void buildObjects(ROOTTOWN02 *town) {
    STATICOBJECT *objects = operator_new(TOWN_OBJECTS * sizeof *objects);
    objects[0] = (STATICOBJECT){.type = PASS_OBJ, .spins = 1, .step = 260, .heading = 0.8f};
    objects[0].model = ccChunkNamed("MDL_sails");
    sceVu0CopyVector(objects[0].pos, ((ccDummyChunk *)chunk("DMY_sails"))->pos);
    for (int i = 1; i < TOWN_OBJECTS; i++) {
        int balloon = i & 1;
        objects[i] = (STATICOBJECT){
            .type = balloon ? PASS_OBJ2 : PASS_OBJ,
            .angle = i * 8100,
            .step = balloon ? -20 : -190,
            .pos = {balloon ? 4200 + 300 * i : 900 + 60 * i, 0, balloon ? 200 * i : 620 + 25 * i},
            .model = ccChunkNamed(balloon ? "MDL_balloon" : "MDL_bird"),
        };
    }
    for (int i = 0; i < TOWN_OBJECTS; i++) town->objects[i] = &objects[i];
}

static void buildWeather(ROOTTOWN02 *town) {
    town->sprites = dataStream;
    for (int i = 0; i < TOWN_CLOUDS; i++) town->clouds[i] = newZeroed(sizeof(CLOUD));
    town->flare = operator_new(sizeof(LENSFLARE));
    for (int i = 0; i < FLARES; i++) {
        ccEff *flare = town->flare->eff[i] = operator_new(sizeof(ccEff));
        ccEff_Init(flare, ccChunkNamed("EFF_flare"), 0);
        flare->scale[0] = flare->scale[1] = i & 1 ? 3 : 7;
        flare->colour = i & 1 ? 0x408040 : 0x305080;
        flare->transparency = 0.25f;
    }
}

static void buildLayers(void) {
    for (int i = 0; i < COUNT_OF(worldman->bgLayer); i++) worldman->bgLayer[i] = newZeroed(sizeof(ccLayer));
    ccLayer *layers = newZeroed(6 * sizeof *layers);
    worldman->objLayer = layers++;
    worldman->obj2Layer = layers++;
    worldman->floorLayer = layers++;
    worldman->effLayer = layers++;
    worldman->charLayer = layers++;
    worldman->refLayer = layers;
}

ROOTTOWN02 *townBuild(ccStream *stream) {
    static ccTexChunk refraction = {REFRACTION_BLOCK};
    ROOTTOWN02 *town = newZeroed(sizeof *town);
    archive = town->stream = stream;
    town->vtable = &townVtable;
    STATICMODEL *models = chunk("TBL_models");
    for (int i = 0; i < TOWN_MODELS; i++) town->models[i] = &models[i];
    for (int i = 0; i < COUNT_OF(town->blt); i++) town->blt[i] = newZeroed(sizeof(ccBltGrpChunk));
    town->water[0] = newWater(NULL, chunk("OBJ_pond0"), chunk("OBJ_pond1"));
    town->water[1] = newWater(chunk("MAT_brook"), NULL, NULL);
    town->water[2] = newWater(chunk("MAT_fall"), NULL, NULL);
    town->waterTexture = &refraction;
    buildBackground(town);
    buildObjects(town);
    buildWeather(town);
    buildLayers();
    return town;
}
