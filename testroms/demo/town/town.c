/* The town's frame: its tasks, and the order in which it is drawn. */
#include "town.h"

#include "devices.h"

enum { FADE_FRAMES = 10 };

static int age, framesLeft, following = SCENE_HIGHLAND;

static int heavy(void) { return townMode == TOWN_HEAVY; }

static void control(void) {
    int tourLeft = tourMove();
    if (pad.pressed & PAD_START) following = SCENE_TITLE;
    if (pad.pressed & PAD_START && framesLeft > FADE_FRAMES) framesLeft = FADE_FRAMES;
    framesLeft = framesLeft <= FADE_FRAMES ? framesLeft - 1 : tourLeft;
    if (framesLeft == 0) ccSys->nextScene = following;
    age++;
    ccViewLookAt(sysLayer.view, activeCamPtr->eye, activeCamPtr->target, 2200, 27000);
    ccSoundMusic(heavy() ? SONG_FESTIVAL : SONG_TOWN);
}

static void move(void) {
    actorsMove();
    weatherMove();
    poolMove();
    if (heavy()) festivalMove();
}

static void draw(void) {
    poolDrawReflection();
    ccDrawToFrame();
    actorsDraw();
    ccDrawScenery(0);
    if (!heavy()) ccDrawSky();
    poolDraw();
    weatherDraw();
    if (heavy()) festivalDraw();
}

static void fade(void) {
    int fromEnd = age < framesLeft ? age : framesLeft;
    if (fromEnd < FADE_FRAMES)
        ccFill((ccRect){0, 0, SCREEN_WIDTH, SCREEN_HEIGHT}, 0, 0x80 - 0x80 * fromEnd / FADE_FRAMES);
}

static void start(void) {
    framesLeft = FADE_FRAMES + 1;
    tourStart();
    actorsStart();
    weatherStart();
    poolStart();
    festivalStart();
    ccSoundStream(1);
    ccCardSave();
    ccTaskAdd(control, PRIORITY_CONTROL);
    ccTaskAdd(move, PRIORITY_ACTORS);
    ccTaskAdd(draw, PRIORITY_DRAW);
    ccTaskAdd(fade, PRIORITY_OVERLAY);
}

__attribute__((constructor)) static void announce(void) {
    sceneStart = ccSys->nextScene == SCENE_HIGHLAND ? highlandStart : start;
}
