/* The title: the logo once, then the island from afar until a button or a little while sends us into town. */
#include "title.h"

#include "devices.h"
#include "math.h"

enum { FADE_FRAMES = 8, FIRST_STAY = 43, LATER_STAY = 120 };

static int age, stay;

static void control(void) {
    if (pad.pressed & (PAD_START | PAD_CROSS | PAD_TRIANGLE)) {
        townMode = pad.pressed & PAD_TRIANGLE ? TOWN_HEAVY : TOWN_PLAIN;
        if (stay > age + FADE_FRAMES) stay = age + FADE_FRAMES;
        ccPadRumble(4);
    }
    if (++age == stay) ccSys->nextScene = SCENE_TOWN;
}

static void drawIsland(void) {
    float bearing = 2.3f + age * 0.003f;
    FVECTOR eye = {11500 * cosf(bearing), 11500 * sinf(bearing), 2100, 1};
    ccViewLookAt(sysLayer.view, eye, (FVECTOR){0, 0, 1500, 1}, 5000, 34000);
    ccDrawToFrame();
    ccDrawScenery(0);
    ccDrawSky();
}

static void drawWords(void) {
    ccBlit((ccRect){64, 40, 384, 96}, *(u64 *)ccChunkNamed("TEX_logo"), (ccRect){0, 0, 256, 64}, 0x808080, 0x80);
    ccPrintCentred(360, "START: THE TOWN", 0x808080, 0x80);
    ccPrintCentred(380, "TRIANGLE: THE FESTIVAL", 0x808080, 0x80);
    ccPrintCentred(408, cardStatus, 0x607880, 0x60);
    int fromEnd = age < stay - age ? age : stay - age;
    ccFill((ccRect){0, 0, SCREEN_WIDTH, SCREEN_HEIGHT}, 0, 0x80 - 0x80 * fromEnd / FADE_FRAMES);
}

static void start(void) {
    stay = dataStream ? LATER_STAY : FIRST_STAY;
    if (!dataStream) ccDecodeMpeg(&discFiles[FILE_LOGO]);
    ccLoadData();
    ccSoundMusic(SONG_TITLE);
    ccTaskAdd(control, PRIORITY_CONTROL);
    ccTaskAdd(drawIsland, PRIORITY_DRAW);
    ccTaskAdd(drawWords, PRIORITY_OVERLAY);
}

__attribute__((constructor)) static void announce(void) { sceneStart = start; }
