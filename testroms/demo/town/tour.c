/* The camera: on a spline through the town, until the pad takes it. Left alone again, it drifts back. */
#include "town.h"

#include "devices.h"
#include "vu0.h"

enum { FRAMES_A_STOP = 72, PATIENCE = 450, ENDLESS = 1 << 20 };

typedef struct Stop {
    FVECTOR eye, target;
} Stop;

/* The first and last only shape the ends. */
static const Stop stops[] = {
    {{-6200, 3600, 1500}, {0, 0, 500}},        {{-4400, 2550, 800}, {0, 0, 550}},
    {{-2550, 1470, 400}, {900, -200, 480}},    {{-1400, 520, 270}, {1500, -80, 400}},
    {{-1180, -640, 260}, {1300, 500, 330}},    {{100, -1380, 280}, {-300, 1200, 330}},
    {{1330, -560, 300}, {-1400, 750, 420}},    {{1150, 750, 900}, {-1700, -1900, 650}},
    {{-900, 1200, 1750}, {-2200, -3000, 600}}, {{-4300, -600, 1900}, {-700, -1500, 400}},
};
enum { TOUR_FRAMES = (COUNT_OF(stops) - 3) * FRAMES_A_STOP };

static const Stop festivalStop = {{-1500, 300, 330}, {1500, 0, 900}};

static int frame, patience;
/* How far the camera is from where the tour would have it. */
static Stop astray;

static void catmullRom(FVECTOR out, const float *first, float t) {
    FMATRIX points;
    for (int i = 0; i < 4; i++) sceVu0CopyVector(points[i], first + i * sizeof(Stop) / sizeof(float));
    static const FMATRIX basis = {{0, 1, 0, 0}, {-0.5f, 0, 0.5f, 0}, {1, -2.5f, 2, -0.5f}, {-0.5f, 1.5f, -1.5f, 0.5f}};
    sceVu0ApplyMatrix(out, basis, (FVECTOR){1, t, t * t, t * t * t});
    sceVu0ApplyMatrix(out, points, out);
}

static Stop planned(void) {
    Stop now = festivalStop;
    if (townMode == TOWN_HEAVY) {
        now.eye[1] += 120 * sinf(DEG2RAD(ccSys->frameCount * 90));
    } else {
        const Stop *first = &stops[frame / FRAMES_A_STOP];
        catmullRom(now.eye, first->eye, (float)(frame % FRAMES_A_STOP) / FRAMES_A_STOP);
        catmullRom(now.target, first->target, (float)(frame % FRAMES_A_STOP) / FRAMES_A_STOP);
    }
    return now;
}

static float buttons(u16 less, u16 more) { return !!(pad.held & more) - !!(pad.held & less); }

/* Triangles are not clipped, only dropped, so the eye keeps its distance from everything. */
static void stayClear(float *eye) {
    for (int around = 0; around < 9; around++) {
        float least =
            240 + WORLD_MAN_GetHeight(worldman, eye[0] + (around % 3 - 1) * 200, eye[1] + (around / 3 - 1) * 200);
        if (eye[2] < least) ccSetDist(&eye[2], least, 0.2f);
    }
    for (int axis = 0; axis < 3; axis++) eye[axis] = clampf(eye[axis], -11000, 11000);
}

/* Returns 0 if the pad is at rest. */
static int steer(ccCamera *camera) {
    float ahead = buttons(PAD_DOWN, PAD_UP) - pad.leftY, aside = pad.leftX, rise = buttons(PAD_L1, PAD_R1);
    float turn = buttons(PAD_LEFT, PAD_RIGHT) + pad.rightX, tilt = buttons(PAD_L2, PAD_R2) - pad.rightY;
    if (ahead == 0 && aside == 0 && rise == 0 && turn == 0 && tilt == 0) return 0;
    FVECTOR look, right, step;
    sceVu0SubVector(look, camera->target, camera->eye);
    sceVu0Normalize(look, look);
    sceVu0OuterProduct(right, look, (FVECTOR){0, 0, 1});
    sceVu0Normalize(right, right);
    for (int axis = 0; axis < 3; axis++) {
        camera->eye[axis] += 40 * (ahead * look[axis] + aside * right[axis]);
        look[axis] += 0.05f * turn * right[axis];
    }
    camera->eye[2] += 25 * rise;
    stayClear(camera->eye);
    look[2] = clampf(look[2] + 0.03f * tilt, -0.85f, 0.85f);
    sceVu0ScaleVector(step, look, 2000);
    sceVu0AddVector(camera->target, camera->eye, step);
    return 1;
}

int tourMove(void) {
    ccCamera *camera = activeCamPtr;
    Stop plan = planned();
    if (steer(camera)) patience = PATIENCE;
    if (patience > 0) {
        patience--;
        sceVu0SubVector(astray.eye, camera->eye, plan.eye);
        sceVu0SubVector(astray.target, camera->target, plan.target);
    } else {
        sceVu0MulVector(astray.eye, astray.eye, (FVECTOR){0.95f, 0.95f, 0.97f});
        sceVu0ScaleVector(astray.target, astray.target, 0.95f);
        sceVu0AddVector(camera->eye, plan.eye, astray.eye);
        sceVu0AddVector(camera->target, plan.target, astray.target);
        if (townMode != TOWN_HEAVY && frame < TOUR_FRAMES - 1) frame++;
    }
    camera->eye[3] = camera->target[3] = 1;
    /* A camera of type 1 is the player's to turn, and keeps its angles in rot2. */
    camera->type = patience > 0;
    (camera->type ? camera->rot2 : camera->rot)[2] = ccGetDirc(camera->eye, camera->target);
    return patience > 0 || townMode == TOWN_HEAVY ? ENDLESS : TOUR_FRAMES - frame;
}

void tourStart(void) {
    Stop plan = planned();
    sceVu0CopyVector(activeCamPtr->eye, plan.eye);
    sceVu0CopyVector(activeCamPtr->target, plan.target);
}
