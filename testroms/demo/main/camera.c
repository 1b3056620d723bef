/* Cameras, the views made from them, and the ground that they move over. */
#include "engine.h"
#include "math.h"
#include "vu0.h"

#define NEAR 40.0f
#define FAR 65536.0f
/* How far from the picture's centre a vertex may fall, in pixels. */
#define GUARD 2000.0f
#define HALF_DEPTH 8388000.0f
/* A pixel is 7/6 as wide as it is high. */
#define FOCAL_X 420.0f
#define FOCAL_Y 490.0f

static ccView mainView;
static WORLD_MAN world = {.minX = -24000, .minY = -24000, .maxX = 24000, .maxY = 24000};
static ccEventMng events;

ccLayer sysLayer = {.view = &mainView};
ccCamera cameras[2];
ccCamera *activeCamPtr = &cameras[1];
s16 camID = 1;
WORLD_MAN *worldman = &world;
ccEventMng *eventMng = &events;

void cameraGetPos(float *out, int id) { sceVu0CopyVector(out, cameras[id].eye); }
void cameraGetView(float *out, int id) { sceVu0CopyVector(out, cameras[id].target); }
void cameraSetView(float *target, int id) { sceVu0CopyVector(cameras[id].target, target); }
void cameraGetRot(float *out, int id) { sceVu0CopyVector(out, cameras[id].rot); }
void cameraGetRot2(float *out, int id) { sceVu0CopyVector(out, cameras[id].rot2); }
int checkCameraType(void) { return activeCamPtr->type; }

int ccCheckCameraDeg(float *pos, s16 deg) {
    FVECTOR point, eye, target;
    ccTransPosW2P(point, pos);
    ccTransPosW2P(eye, activeCamPtr->eye);
    ccTransPosW2P(target, activeCamPtr->target);
    s16 toPoint = RAD2DEG(atan2f(point[1] - eye[1], point[0] - eye[0]));
    s16 toTarget = RAD2DEG(atan2f(target[1] - eye[1], target[0] - eye[0]));
    s16 fromEdge = deg + toPoint - toTarget;
    return fromEdge > 0 && fromEdge < 2 * deg;
}

float WORLD_MAN_GetHeight(WORLD_MAN *self, float x, float y) {
    u32 column = fptosi(x / HEIGHT_CELL_SIZE + HEIGHT_CELLS / 2), row = fptosi(y / HEIGHT_CELL_SIZE + HEIGHT_CELLS / 2);
    if (!self->heights || column >= HEIGHT_CELLS || row >= HEIGHT_CELLS) return -1000;
    return self->heights[row][column];
}

static void project(FMATRIX out, const FMATRIX toEye, float halfWidth, float halfHeight) {
    FMATRIX lens = {
        {FOCAL_X / halfWidth},
        {0, FOCAL_Y / halfHeight},
        {0, 0, (FAR + NEAR) / (FAR - NEAR), 1},
        {0, 0, -2 * FAR * NEAR / (FAR - NEAR)},
    };
    sceVu0MulMatrix(out, lens, toEye);
}

void ccViewLookAt(ccView *view, const FVECTOR eye, const FVECTOR target, float fogStart, float fogEnd) {
    /* The eye's own axes: right, down, forward. */
    FMATRIX axes, toEye;
    sceVu0SubVector(axes[2], target, eye);
    sceVu0Normalize(axes[2], axes[2]);
    sceVu0OuterProduct(axes[0], axes[2], (FVECTOR){0, 0, 1});
    sceVu0Normalize(axes[0], axes[0]);
    sceVu0OuterProduct(axes[1], axes[2], axes[0]);
    sceVu0CopyVector(axes[3], eye);
    axes[3][3] = 1;
    sceVu0InversMatrix(toEye, axes);
    project(view->guard, toEye, GUARD, GUARD);
    project(view->frustum, toEye, SCREEN_WIDTH / 2, SCREEN_HEIGHT / 2);

    float fogSlope = -255 / (fogEnd - fogStart);
    sceVu0CopyVector(view->eye, axes[3]);
    sceVu0CopyVector(view->forward, axes[2]);
    sceVu0CopyVector(view->focal, (FVECTOR){FOCAL_X, FOCAL_Y});
    sceVu0CopyVector(view->scale, (FVECTOR){GUARD, GUARD, -HALF_DEPTH, fogSlope});
    sceVu0CopyVector(view->offset, (FVECTOR){2048, 2048, HALF_DEPTH, -fogSlope * fogEnd});
    FMATRIX viewport = {{GUARD}, {0, GUARD}, {0, 0, -HALF_DEPTH}, {2048, 2048, HALF_DEPTH, 1}};
    sceVu0MulMatrix(view->screen, viewport, view->guard);
}

void ccViewMirror(ccView *mirror, const ccView *view, float height) {
    FMATRIX flip = {{1}, {0, 1}, {0, 0, -1}, {0, 0, 2 * height, 1}};
    *mirror = *view;
    sceVu0ApplyMatrix(mirror->eye, flip, view->eye);
    sceVu0MulMatrix(mirror->guard, view->guard, flip);
    sceVu0MulMatrix(mirror->frustum, view->frustum, flip);
    sceVu0MulVector(mirror->scale, view->scale,
                    (FVECTOR){(float)COPY_SIZE / SCREEN_WIDTH, (float)COPY_SIZE / SCREEN_HEIGHT, 1, 1});
}
