/* What is translucent: 25 clouds, the sun and its flares, the lamps' glow and the fountain's spray. */
#include "town.h"

#include "vu0.h"

enum { CLOUDS = 25, LAMPS = 8, DROPS = 36, CLOUD_FADE_FRAMES = 40 };

CLOUD clouds[CLOUDS];
LENSFLARE lensFlare;

/* Frames since each cloud was last put somewhere new, over which it fades in. */
static int cloudAges[CLOUDS];
static ccEff sun, lamp, drop;

static int cloudType(int index) { return index < 10 ? 0 : index < 17 ? 1 : index < 21 ? 2 : 3; }

static void startEffect(ccEff *effect, const char *chunk, float scale, u32 colour, float transparency) {
    ccEff_Init(effect, ccChunkNamed(chunk), 0);
    effect->scale[0] = effect->scale[1] = scale;
    effect->colour = colour;
    effect->transparency = transparency;
}

void weatherStart(void) {
    for (int i = 0; i < CLOUDS; i++) {
        CLOUD_Init(&clouds[i], dataStream, cloudType(i));
        cloudAges[i] = CLOUD_FADE_FRAMES;
    }
    static const struct {
        float scale;
        u32 colour;
    } flares[FLARES] = {
        {3.2f, 0x204080}, {1.5f, 0x408040}, {3.6f, 0x803050}, {1.1f, 0x307080}, {1.4f, 0x805030}, {2.6f, 0x305080},
    };
    for (int i = 0; i < FLARES; i++) {
        lensFlare.eff[i] = operator_new(sizeof(ccEff));
        startEffect(lensFlare.eff[i], "EFF_flare", flares[i].scale, flares[i].colour, 0.2f);
    }
    startEffect(&sun, "EFF_glow", 62, 0x4c7080, 1);
    startEffect(&lamp, "EFF_glow", 1.1f, 0x285880, 0.8f);
    startEffect(&drop, "EFF_glow", 0.2f, 0x807870, 0.7f);
}

void weatherMove(void) {
    for (int i = 0; i < CLOUDS; i++) {
        CLOUD *cloud = &clouds[i];
        float x = cloud->pos[0], y = cloud->pos[1];
        CLOUD_Move(cloud);
        cloudAges[i] = fabsf(cloud->pos[0] - x) + fabsf(cloud->pos[1] - y) > 400 ? 0 : cloudAges[i] + 1;
    }
}

static void drawCloud(int index) {
    CLOUD *cloud = &clouds[index];
    float whole = cloud->eff->transparency, thinning = cloud->type == 2 ? 0.3f : 1;
    if (cloud->type == 0 || cloud->type == 3) {
        /* It is about to be moved when it is this far from the player. */
        float east = cloud->pos[0] - plw.player->pos[0], north = cloud->pos[1] - plw.player->pos[1];
        thinning = clampf(((cloud->type ? 3000 : 5000) - fastSqrt(east * east + north * north)) / 700, 0, 1);
    }
    cloud->eff->transparency *= thinning * clampf((float)cloudAges[index] / CLOUD_FADE_FRAMES, 0, 1);
    CLOUD_Draw(cloud);
    cloud->eff->transparency = whole;
}

static void drawSun(void) {
    /* Where the sky (tools/art/sky.py) is brightest. */
    static const FVECTOR towards = {-0.849f, 0.490f, 0.196f};
    FVECTOR pos;
    sceVu0ScaleVector(pos, towards, 26000);
    sceVu0AddVector(pos, pos, activeCamPtr->eye);
    ccEff_Draw(&sun, pos, 0);

    ccDummyChunk *mark = ccChunkNamed("DMY_sun");
    sceVu0ScaleVector(pos, towards, 9000);
    sceVu0AddVector(mark->pos, pos, activeCamPtr->eye);
    /* The same sun, given both ways in turn. The second way draws only for a camera that faces about east. */
    int relative = ccSys->frameCount >> 6 & 1 && sysLayer.view->forward[0] > 0.5f;
    if (relative) ccTransPosW2P(mark->pos, mark->pos);
    LENSFLARE_Draw(&lensFlare, dataStream, "DMY_sun", relative);
}

static void drawSquare(void) {
    for (int i = 0; i < LAMPS; i++) {
        float bearing = TWO_PI * (i + 0.5f) / LAMPS;
        FVECTOR pos = {1780 * cosf(bearing), 1780 * sinf(bearing), 338}, nearer;
        sceVu0ScaleVector(nearer, sysLayer.view->forward, -60);
        sceVu0AddVector(pos, pos, nearer);
        ccEff_Draw(&lamp, pos, (ccSys->frameCount + 5 * i) % lamp.patNum);
    }
    for (int i = 0; i < DROPS; i++) {
        float bearing = TWO_PI * i / 12, flight = (ccSys->frameCount + i * 7 + i / 12 * 5) % 33 / 33.0f;
        float out = 100 + 300 * flight;
        ccEff_Draw(&drop, (FVECTOR){out * cosf(bearing), out * sinf(bearing), 500 + flight * (420 - 910 * flight)}, 0);
    }
}

void weatherDraw(void) {
    drawSun();
    for (int i = 0; i < CLOUDS; i++) drawCloud(i);
    drawSquare();
}
