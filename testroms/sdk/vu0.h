/* Vectors and matrices on VU0 in macro mode, under the names that retail programs link.
 * Every operand is 16-byte aligned, and a result may be one of the operands. */
#pragma once

#include "types.h"

void sceVu0CopyVector(FVECTOR out, const FVECTOR v);
void sceVu0CopyMatrix(FMATRIX out, const FMATRIX m);
void sceVu0AddVector(FVECTOR out, const FVECTOR a, const FVECTOR b);
void sceVu0SubVector(FVECTOR out, const FVECTOR a, const FVECTOR b);
void sceVu0MulVector(FVECTOR out, const FVECTOR a, const FVECTOR b);
void sceVu0ScaleVector(FVECTOR out, const FVECTOR v, float scale);
float sceVu0InnerProduct(const FVECTOR a, const FVECTOR b);
void sceVu0OuterProduct(FVECTOR out, const FVECTOR a, const FVECTOR b);
void sceVu0Normalize(FVECTOR out, const FVECTOR v);

void sceVu0ApplyMatrix(FVECTOR out, const FMATRIX m, const FVECTOR v);
/* out does b, then a. */
void sceVu0MulMatrix(FMATRIX out, const FMATRIX a, const FMATRIX b);
void sceVu0UnitMatrix(FMATRIX out);
void sceVu0TransposeMatrix(FMATRIX out, const FMATRIX m);
void sceVu0TransMatrix(FMATRIX out, const FMATRIX m, const FVECTOR offset);
/* For a rotation and a translation only. */
void sceVu0InversMatrix(FMATRIX out, const FMATRIX m);

/* out does m, then the rotation. Angles lie within +-pi. */
void sceVu0RotMatrixX(FMATRIX out, const FMATRIX m, float angle);
void sceVu0RotMatrixY(FMATRIX out, const FMATRIX m, float angle);
void sceVu0RotMatrixZ(FMATRIX out, const FMATRIX m, float angle);
void sceVu0RotMatrix(FMATRIX out, const FMATRIX m, const FVECTOR angles);

/* For three lights that shine along a, b and c: what turns a normal into how squarely it faces each. */
void sceVu0NormalLightMatrix(FMATRIX out, const FVECTOR a, const FVECTOR b, const FVECTOR c);

/* Projects v: x and y in sixteenths; z and w too, unless `wholeZ`. */
void sceVu0RotTransPers(IVECTOR out, const FMATRIX m, const FVECTOR v, int wholeZ);
