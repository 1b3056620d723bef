/* The heavy town: a festival with the weight of a retail scene.
 *
 * A swarm of lit lanterns makes the triangles, and keeping them apart keeps the EE busy. Their two papers and two
 * layers of mist are 256 KB each, and pass through one place in GS memory every frame. */
#include "town.h"

#include "vu0.h"

enum { COLUMNS = 18, ROWS = 13, LANTERNS = COLUMNS * ROWS, STEPS_A_FRAME = 580 };
enum { TEXTURE_SIZE = 256, PAPERS = 2, MISTS = 2 };
#define SPACING 270.0f

typedef struct Lantern {
    FVECTOR pos, velocity, home;
    s16 spin;
} Lantern;

typedef u32 Pixels[TEXTURE_SIZE][TEXTURE_SIZE];

static Lantern *lanterns;
static Pixels *papers, *mists;

static void paint(void) {
    int wave[TEXTURE_SIZE];
    for (int i = 0; i < TEXTURE_SIZE; i++) wave[i] = 64 * sinf(TWO_PI * i / TEXTURE_SIZE);
    for (int y = 0; y < TEXTURE_SIZE; y++) {
        int flame = 150 + wave[y / 2] * 3 / 2, cap = y < 20 || y >= 236;
        for (int x = 0; x < TEXTURE_SIZE; x++) {
            int light = flame + wave[(u8)(y * 9)] / 8, ornament = wave[(u8)(x * 4)] / 2 + wave[y / 2] > 72;
            papers[0][y][x] = cap ? 0x80182030 : 0x800000ff | (ornament ? light : light - 130) << 8 | 40 << 16;
            papers[1][y][x] = cap ? 0x80182030 : 0x800000ff | (ornament ? 90 : light - 20) << 8 | (light - 130) << 16;
            for (int layer = 0; layer < MISTS; layer++) {
                int swirl = wave[(u8)(x + wave[(u8)(2 * y + 70 * layer)] / 2)] +
                            wave[(u8)(3 * y + wave[(u8)(x * (layer + 1))])];
                mists[layer][y][x] = layer ? (swirl + 128) / 2 << 24 | 0x70a0ff : (swirl / 10 + 112) << 24 | 0x501c20;
            }
        }
    }
}

/* A wall of lanterns, in depth as well, across the view from the festival's camera. */
static void release(void) {
    FMATRIX toWorld = {{-0.1f, -0.995f, 0}, {-0.26f, 0.026f, 0.965f}, {0.96f, -0.096f, 0.261f}, {-1500, 300, 330, 1}};
    for (int i = 0; i < LANTERNS; i++) {
        float depth = 1500 + ccRand() % 1100;
        FVECTOR seen = {(i % COLUMNS - (COLUMNS - 1) / 2.0f + i / COLUMNS % 2 * 0.4f - 0.2f) * 0.062f * depth,
                        (i / COLUMNS - (ROWS - 1) / 2.0f) * 0.052f * depth, depth, 1};
        lanterns[i] = (Lantern){.spin = ccRandS()};
        sceVu0ApplyMatrix(lanterns[i].home, toWorld, seen);
        sceVu0CopyVector(lanterns[i].pos, lanterns[i].home);
    }
}

void festivalStart(void) {
    lanterns = NULL;
    papers = operator_new(PAPERS * sizeof(Pixels));
    mists = operator_new(MISTS * sizeof(Pixels));
}

/* Each lantern is pushed by every other that is near, pulled home, and stirred by the air. */
static void step(Lantern *self) {
    FVECTOR push = {0}, homeward;
    for (const Lantern *other = lanterns; other < lanterns + LANTERNS; other++) {
        float x = self->pos[0] - other->pos[0], y = self->pos[1] - other->pos[1], z = self->pos[2] - other->pos[2];
        float squared = x * x + y * y + z * z;
        if (squared > SPACING * SPACING) continue;
        float strength = 0.02f * (SPACING - fastSqrt(squared)) / SPACING;
        push[0] += x * strength;
        push[1] += y * strength;
        push[2] += z * strength;
    }
    push[2] += 0.9f * sinf(DEG2RAD(self->spin * 3));
    sceVu0SubVector(homeward, self->home, self->pos);
    sceVu0ScaleVector(homeward, homeward, 0.02f);
    sceVu0AddVector(push, push, homeward);
    sceVu0AddVector(self->velocity, self->velocity, push);
    sceVu0ScaleVector(self->velocity, self->velocity, 0.6f);
    sceVu0AddVector(self->pos, self->pos, self->velocity);
    self->spin += 70;
}

void festivalMove(void) {
    if (!lanterns) {
        lanterns = operator_new(LANTERNS * sizeof *lanterns);
        paint();
        release();
    }
    static int next;
    for (int i = 0; i < STEPS_A_FRAME; i++, next = (next + 1) % LANTERNS) step(&lanterns[next]);
}

static void stream(const Pixels *texture) {
    ccChainImage(texture, STREAMING_BLOCK, TEXTURE_SIZE, 0, 0, TEXTURE_SIZE, TEXTURE_SIZE);
    ccSet(ccChainRegisters(1), GS_TEXFLUSH, 0);
}

static void drawLanterns(void) {
    const ccModel *model = ccChunkNamed("MDL_lantern");
    ccDrawEnv daylight = drawEnv;
    sceVu0CopyVector(drawEnv.ambient, (FVECTOR){84, 78, 72, 128});
    for (int paper = 0; paper < PAPERS; paper++) {
        stream(&papers[paper]);
        for (int i = 0; i < LANTERNS; i++) {
            if ((i * 7 / 5 + i / COLUMNS) % PAPERS != paper) continue;
            FMATRIX world;
            sceVu0UnitMatrix(world);
            sceVu0RotMatrixZ(world, world, DEG2RAD(lanterns[i].spin));
            sceVu0TransMatrix(world, world, lanterns[i].pos);
            ccModelDraw(model, world);
        }
    }
    drawEnv = daylight;
}

static void drawMist(int layer, int alpha) {
    stream(&mists[layer]);
    ccRect texels = {ccSys->frameCount * (layer + 1) / 2 % TEXTURE_SIZE, 0, 300, 240};
    ccBlit((ccRect){0, 0, SCREEN_WIDTH, SCREEN_HEIGHT}, gsTexture(STREAMING_BLOCK, TEXTURE_SIZE, PSMCT32, 8, 8), texels,
           0x808080, alpha);
}

/* The first mist brings night over the town, and the lanterns shine before it. */
void festivalDraw(void) {
    if (!lanterns) return;
    ccSet(ccChainRegisters(1), GS_CLAMP + CONTEXT_2, CLAMP_REPEAT);
    drawMist(0, 0x58);
    drawLanterns();
    drawMist(1, 0x14);
    ccSet(ccChainRegisters(1), GS_CLAMP + CONTEXT_2, CLAMP_BOTH);
}
