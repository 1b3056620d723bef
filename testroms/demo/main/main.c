/* Start-up, and the loop that runs one scene after another. */
#include "devices.h"
#include "engine.h"
#include "kernel.h"
#include "libc.h"

static ccSystem system = {.nextScene = SCENE_TITLE};

ccSystem *ccSys = &system;
/* Not among the data that start-up clears, so that a host can set it before the first instruction. */
__attribute__((section(".sdata"))) int townMode = TOWN_PLAIN;
u32 taskCycles;
void (*sceneStart)(void);
ccStream *dataStream;

void ccLoadData(void) {
    static ccStream stream;
    if (dataStream) return;
    ccStream_Load(&stream, &discFiles[FILE_DATA], ccAllocResident(discFiles[FILE_DATA].bytes));
    dataStream = &stream;
    worldman->heights = ccChunkNamed("MAP_heights");
    ccChainCall(ccChunkNamed("DMA_textures"));
}

void *ccChunkNamed(const char *name) { return ccStream_GetChunkAdrsF(dataStream, name, 0); }

static void changeScene(void) {
    static const char *const names[] = {[SCENE_TOWN] = "town", [SCENE_TITLE] = "title", [SCENE_HIGHLAND] = "highland"};
    if (ccSys->nextScene < SCENE_TOWN || ccSys->nextScene > SCENE_HIGHLAND) Fatal("ccSys", "no such scene");
    /* The last frame may still be reading the old scene's memory. */
    ccChainWait();
    ccTaskEndScene();
    ccSoundStream(0);
    ccHeapReset();
    mwLoadOverlay(ccSys->nextScene == SCENE_TITLE ? "cdrom0:\\DATA\\DEMO.PRG;1" : "cdrom0:\\DATA\\GCMN.PRG;1");
    ccSys->scene = ccSys->nextScene;
    printf("scene: %s\n", names[ccSys->scene]);
    sceneStart();
}

static u32 cycleCount(void) {
    u32 count;
    __asm__ volatile("mfc0 %0, $9" : "=r"(count));
    return count;
}

int main(void) {
    InitAlarm();
    ccTaskInit();
    printf("Twinstep demo\n");
    ccCdInit();
    ccLoadModule("SIOBUS");
    ccDisplayInit();
    ccModelInit();
    ccLoadModule("SOUND");
    ccPadInit();
    ccSoundInit();
    ccCardInit();
    ccTaskKeepAll();
    for (;; ccSys->frameCount++) {
        if (ccSys->nextScene != ccSys->scene) changeScene();
        u32 start = cycleCount();
        ccTaskRunAll();
        taskCycles = cycleCount() - start;
        ccFlip();
    }
}
