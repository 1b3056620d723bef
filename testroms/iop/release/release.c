/* A module of the reboot image that only carries the mark by which a release is recognised. */
#include "iop.h"

ModuleId moduleId = {"twin_release", 0x0101};
const char releaseMark[] = "PsIIfileio  2430";

int _start(void) { return UNLOAD; }
