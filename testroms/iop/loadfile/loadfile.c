/* The reboot image's LOADFILE: the server through which the EE starts IOP modules.
 * A console runs it, and so does Twinstep with `--iop-modules disc`. */
#include "iop.h"

ModuleId moduleId = {"twin_loadfile", 0x0201};

enum { MODULE_SERVER = 0x80000006, LOAD_MODULE = 0, GET_RELEASE = 255, PRIORITY = 88 };

typedef struct Request {
    int argumentBytes, unused;
    char path[252], arguments[252];
} Request;

int LoadStartModule(const char *path, int argumentBytes, const char *arguments, int *result);

static void *answer(u32 function, void *buffer, int bytes) {
    static int reply[4];
    const Request *request = buffer;
    (void)bytes;
    if (function == LOAD_MODULE)
        reply[0] = LoadStartModule(request->path, request->argumentBytes, request->arguments, &reply[1]);
    else if (function == GET_RELEASE)
        memcpy(reply, "2430", 4);
    else
        reply[0] = -1;
    return reply;
}

static void server(void *unused) {
    static Request request ALIGNED(16);
    (void)unused;
    serve(MODULE_SERVER, answer, &request);
}

int _start(void) {
    spawn(server, PRIORITY);
    return STAY_RESIDENT;
}
