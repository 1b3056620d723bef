/* The one function of vu0.h that is made of the others. */
#include "vu0.h"

void sceVu0NormalLightMatrix(FMATRIX out, const FVECTOR a, const FVECTOR b, const FVECTOR c) {
    FMATRIX towards = {[3] = {0, 0, 0, 1}};
    sceVu0ScaleVector(towards[0], a, -1);
    sceVu0ScaleVector(towards[1], b, -1);
    sceVu0ScaleVector(towards[2], c, -1);
    for (int i = 0; i < 3; i++) sceVu0Normalize(towards[i], towards[i]);
    sceVu0TransposeMatrix(out, towards);
}
