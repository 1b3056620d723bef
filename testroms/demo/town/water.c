/* Texture coordinates that pick, for each vertex, the part of the frame behind it. 256 is the frame's size. */
#include "town.h"
#include "vu0.h"

int waterUVModifi2(ccObj *obj, float *eye, float reach) {
    if (!ccObj_CheckBoundingBox(obj)) return 0;
    if (dist(eye[0] - obj->local[3][0], eye[1] - obj->local[3][1]) > reach) return 0;

    const mmat *part = obj->model->mmat;
    float k = obj->model->scale / 4096;
    for (int i = 0; i < part->count; i++) {
        FVECTOR point = {mul(part->xyz[i][0], k), mul(part->xyz[i][1], k), mul(part->xyz[i][2], k), 1};
        IVECTOR screen;
        sceVu0ApplyMatrix(point, obj->world, point);
        sceVu0RotTransPers(screen, sysLayer.view->screen, point, 0);
        float x = (float)(screen[0] / 16) - 1792, y = (float)(screen[1] / 16) - 1824;
        if (LATER_VOLUME) {
            x = clampf(x, 0, 512);
            y = clampf(y, 0, 448);
        }
        part->st[i][0] = fptoui(mul(256, x / 512));
        part->st[i][1] = fptoui(mul(256, y / 448));
    }
    return 1;
}
