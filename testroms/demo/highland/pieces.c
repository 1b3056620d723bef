/* The things that the town's passes draw. The game sorts its packets by layer; here each is drawn at once. */
#include "scenery.h"

#include "libc.h"
#include "vu0.h"

enum { POND_LEVEL = 36 };

ccLayer *activeLayer = &sysLayer;

void WORLD_MAN_SetActiveLayer(WORLD_MAN *self, int number) {
    ccLayer *const layers[] = {&sysLayer,        self->objLayer,  self->obj2Layer, self->effLayer,
                               self->floorLayer, self->charLayer, self->refLayer};
    activeLayer = layers[number];
}

void *ccStream_GetSubstAdrsF(ccStream *self, const char *name, int optional) {
    return ccStream_GetChunkAdrsF(self, name, optional);
}

static void drawOnLayer(const ccModel *model, const FMATRIX world) {
    activeLayer->drawn++;
    ccModelDraw(model, world);
}

/* This frame's copy of the model, with its texture coordinates moved to the material's. */
static const ccModel *scrolled(const ccMaterial *material) {
    ccMaterialChunk *chunk = material->chunk;
    int copy = ccSys->frameCount & 1;
    const u16 wanted[2] = {material->u + chunk->cropU, material->v + chunk->cropV};
    const mmat *part = chunk->models[copy]->mmat;
    for (int axis = 0; axis < 2; axis++) {
        u16 step = wanted[axis] - chunk->shifted[copy][axis];
        for (int i = 0; step && i < part->count; i++) part->st[i][axis] += step;
        chunk->shifted[copy][axis] = wanted[axis];
    }
    return chunk->models[copy];
}

void ccClump_Draw(ccClump *self) {
    ccObj_Refresh(&self->obj);
    if (self->followsEye) sceVu0TransMatrix(self->obj.world, self->obj.world, sysLayer.view->eye);
    drawOnLayer(self->material ? scrolled(self->material) : self->obj.model, self->obj.world);
}

ccObj *ccAnm_GetSubstAdrsF(ccAnm *self, const char *name, int optional) {
    if (strcmp(name, "OBJ_sr2wat00") == 0) return self->ponds[ccSys->frameCount & 1];
    if (!optional) Fatal("no such object", name);
    return NULL;
}

void ccAnm_SetUV(ccAnm *self, int u, int v, ccMaterialChunk *only, int kept) {
    if (only && only != self->material->chunk) return;
    /* The town's scroll is too slow for running water. */
    if (!(kept & 1)) self->material->u = 6 * u % 4096;
    if (!(kept & 2)) self->material->v = 6 * v % 4096;
}

/* The pond has its texture coordinates by now, so a change of its level bends what it shows. */
void ccAnm_AnimateForward(ccAnm *self, u32 speed) {
    self->time += speed;
    if (!self->material) self->ponds[ccSys->frameCount & 1]->local[3][2] = POND_LEVEL + 3 * sinf(self->time / 900.0f);
}

void ccAnm_Draw(ccAnm *self) {
    static const FMATRIX inPlace = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}};
    if (self->material) {
        drawOnLayer(scrolled(self->material), inPlace);
    } else {
        activeLayer->waiting = self->ponds[ccSys->frameCount & 1];
    }
}

/* As in the game, the copy is made before the water that was drawn last. */
void ccLayer_MakePacketDrawBuffTrans(ccLayer *self, ccTexChunk *texture) {
    ccCopyFrame(texture->block);
    if (self->waiting) ccObj_Draw(self->waiting);
    self->waiting = NULL;
}

void ccBltGrpChunk_LockBlt(ccBltGrpChunk *self) { self->locks++; }

void ccBltGrpChunk_UnlockBlt(ccBltGrpChunk *self) {
    if (self->locks-- == 0) Fatal("UnlockBlt", "it is not locked");
}

void ccBltGrpChunk_MakePacketLoadData(ccBltGrpChunk *self, ccLayer *layer) {
    self->passes++;
    self->drawnAtLoad = layer->drawn;
}

void STATICMODEL_Draw(STATICMODEL *self) {
    if (ccObj_CheckBoundingBox(self->obj)) drawOnLayer(self->obj->model, self->obj->world);
}

void STATICOBJECT_Draw(STATICOBJECT *self) {
    FMATRIX world;
    float angle = DEG2RAD(self->angle += self->step);
    sceVu0UnitMatrix(world);
    if (self->spins) sceVu0RotMatrixY(world, world, angle);
    sceVu0RotMatrixZ(world, world, self->heading);
    sceVu0TransMatrix(world, world, self->pos);
    if (!self->spins) sceVu0RotMatrixZ(world, world, angle);
    drawOnLayer(self->model, world);
}
