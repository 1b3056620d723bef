/* The game's lights. As in game.h, offsets that AT() checks are the game's.
 *
 * Where the game keeps a light's link and its virtual functions is not public, so those are the demo's own. */
#pragma once

#include "game.h"

enum { LIGHT_DISTANT = 1, LIGHT_OMNI = 4 };

typedef struct ccLight {
    FMATRIX world, local;
    u8 unused[13], dirty;
    u32 unused2;
    s16 type;
    s8 priority;
    struct ccLight *next;
    /* 0 if it does not reach `point`; else the way that it shines there, and its colour. */
    int (*CheckRange)(struct ccLight *self, float *point, float *direction, float *colour);
} ccLight;
AT(ccLight, dirty, 0x8d);
AT(ccLight, type, 0x94);
AT(ccLight, priority, 0x96);

typedef struct ccDistantLight {
    ccLight base;
    FVECTOR unused;
    float intensity;
    FVECTOR colour, direction;
} ccDistantLight;
AT(ccDistantLight, intensity, 0xb0);
AT(ccDistantLight, direction, 0xd0);

typedef struct ccOmniLight {
    ccLight base;
    FVECTOR unused, colour;
    /* It fades from the start to the end, unless the end is 0. */
    float intensity, farDownStart, farDownEnd, farDownEnd2;
} ccOmniLight;
AT(ccOmniLight, colour, 0xb0);
AT(ccOmniLight, intensity, 0xc0);
AT(ccOmniLight, farDownEnd2, 0xcc);

typedef struct ccLightChunk {
    u32 unused[3];
    s16 type;
} ccLightChunk;
AT(ccLightChunk, type, 0x0c);

typedef struct ccLightGrp {
    ccLight *first;
} ccLightGrp;

/* In the demo, 128 in a lane of a light's colour leaves a texture as it is. */
typedef struct ccDrawEnv {
    /* Without lamps every light is distant and at full strength, and models take the first three. */
    int hasLamps;
    FVECTOR unused[2], ambient, unused2[4];
    ccLightGrp group;
} ccDrawEnv;
AT(ccDrawEnv, ambient, 0x30);
AT(ccDrawEnv, group, 0x80);

ccLight *ccCreateLight(const ccLightChunk *chunk) CFRONT("ccCreateLight__FP12ccLightChunk");
void ccLightGrp_AddGrp(ccLightGrp *self, ccLight *light) CFRONT("AddGrp__10ccLightGrpFP7ccLight");
/* The three lights of the highest priority that reach `point`, and the ambient light as the fourth colour. */
void ccDrawEnv_SetLightMatrix(ccDrawEnv *self, FMATRIX normals, FMATRIX colours, float *point)
    CFRONT("SetLightMatrix__9ccDrawEnvFPA4_fPA4_fPf");
/* From 0x00BBGGRR; or, with any top byte, from hue, saturation and value. */
void ccSetColor(float *out, u32 packed, float strength) CFRONT("ccSetColor__FPfUif");
