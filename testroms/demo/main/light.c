/* Choosing the lights that reach a point, and their colours. */
#include "light.h"

#include "libc.h"
#include "math.h"
#include "vu0.h"

#define TOO_DIM 0x1p-7f
#define ONE_255TH 0x1.010102p-8f

int ccDistantLight_CheckRange(ccLight *light, float *point, float *direction, float *colour)
    CFRONT("CheckRange__14ccDistantLightFPfPfPf");
int ccOmniLight_CheckRange(ccLight *light, float *point, float *direction, float *colour)
    CFRONT("CheckRange__11ccOmniLightFPfPfPf");

static inline int refresh(ccLight *light) {
    if (!light->dirty) return 0;
    sceVu0CopyMatrix(light->world, light->local);
    light->dirty = 0;
    return 1;
}

int ccDistantLight_CheckRange(ccLight *light, float *point, float *direction, float *colour) {
    ccDistantLight *self = (ccDistantLight *)light;
    (void)point;
    if (self->intensity <= TOO_DIM) return 0;
    if (refresh(light)) sceVu0ApplyMatrix(self->direction, light->world, (FVECTOR){0, 0, -1, 0});
    sceVu0CopyVector(direction, self->direction);
    sceVu0ScaleVector(colour, self->colour, self->intensity);
    return 1;
}

int ccOmniLight_CheckRange(ccLight *light, float *point, float *direction, float *colour) {
    ccOmniLight *self = (ccOmniLight *)light;
    float strength = self->intensity;
    if (strength <= TOO_DIM) return 0;
    refresh(light);
    FVECTOR away, squares;
    sceVu0SubVector(away, point, light->world[3]);
    sceVu0MulVector(squares, away, away);
    float squared = squares[2] + (squares[0] + squares[1]);
    if (self->farDownEnd != 0) {
        if (squared > self->farDownEnd2) return 0;
        float distance = LATER_VOLUME ? fastSqrt(squared) : sqrtf(squared);
        if (distance > self->farDownStart)
            strength = mul(strength, self->farDownEnd - distance) / (self->farDownEnd - self->farDownStart);
    }
    if (strength <= TOO_DIM) return 0;
    sceVu0Normalize(direction, away);
    sceVu0ScaleVector(colour, self->colour, strength);
    return 1;
}

ccLight *ccCreateLight(const ccLightChunk *chunk) {
    int distant = chunk->type == LIGHT_DISTANT;
    u32 bytes = distant ? sizeof(ccDistantLight) : sizeof(ccOmniLight);
    ccLight *light = memset(operator_new(bytes), 0, bytes);
    sceVu0UnitMatrix(light->local);
    light->dirty = 1;
    light->type = chunk->type;
    light->priority = distant ? -1 : 0;
    light->CheckRange = distant ? ccDistantLight_CheckRange : ccOmniLight_CheckRange;
    return light;
}

void ccLightGrp_AddGrp(ccLightGrp *self, ccLight *light) {
    ccLight **link = &self->first;
    while (*link && (*link)->priority >= light->priority) link = &(*link)->next;
    light->next = *link;
    *link = light;
}

void ccDrawEnv_SetLightMatrix(ccDrawEnv *self, FMATRIX normals, FMATRIX colours, float *point) {
    struct Record {
        s8 priority;
        u8 vector;
    } records[3] = {{-128, 0}, {-128, 1}, {-128, 2}};
    sceVu0UnitMatrix(normals);
    memset(colours, 0, 3 * sizeof(FVECTOR));
    sceVu0CopyVector(colours[3], self->ambient);
    for (ccLight *light = self->group.first; light; light = light->next) {
        FVECTOR direction, colour;
        if (light->priority <= records[2].priority || !light->CheckRange(light, point, direction, colour)) continue;
        int vector = records[2].vector, rank = 2;
        for (; rank > 0 && records[rank - 1].priority < light->priority; rank--) records[rank] = records[rank - 1];
        records[rank] = (struct Record){light->priority, vector};
        direction[3] = 1;
        colour[3] = 0;
        sceVu0CopyVector(normals[vector], direction);
        sceVu0CopyVector(colours[vector], colour);
    }
    sceVu0NormalLightMatrix(normals, normals[0], normals[1], normals[2]);
}

void ccSetColor(float *out, u32 packed, float strength) {
    int low = packed & 0xff, middle = packed >> 8 & 0xff, high = packed >> 16 & 0xff;
    if (packed >> 24 == 0) {
        float unit = strength == 1 ? ONE_255TH : strength / 255;
        out[0] = mul(low, unit);
        out[1] = mul(middle, unit);
        out[2] = mul(high, unit);
        out[3] = 0;
        return;
    }
    int hue = 6 * low;
    float fraction = mul(hue & 0xff, 0x1p-8f), saturation = mul(middle, ONE_255TH);
    float value = mul(high, strength / 255), shaded = mul(saturation, fraction);
    enum { V, P, Q, T };
    const float levels[] = {value, mul(value, 1 - saturation), mul(value, 1 - shaded),
                            mul(value, (1 + shaded) - saturation)};
    static const u8 sectors[6][3] = {{V, T, P}, {Q, V, P}, {P, V, T}, {P, Q, V}, {T, P, V}, {V, P, Q}};
    for (int lane = 0; lane < 3; lane++) out[lane] = levels[sectors[hue >> 8][lane]];
}
