/* Walks the headers and the macroblocks (ISO/IEC 13818-2, clauses 6 and 7), for streams like tools/mpeg2's. */
#include "mpeg.h"

#include "libc.h"

enum { CODE_PICTURE = 0x00, CODE_SEQUENCE = 0xb3, CODE_EXTENSION = 0xb5, CODE_END = 0xb7 };
/* What VDEC gives for a macroblock's type, and for the escape among the increments. */
enum { INTRA = 1, PATTERN = 2, BACKWARD = 4, FORWARD = 8, QUANTISER = 16 };
enum { ADD_33 = 0x23 };
/* 8-bit DC, a frame picture, frame prediction and transforms, and the first choice of every table. */
enum { PLAIN_CODING = 0x0d0 };

/* What a macroblock inherits from the one before it. */
typedef struct Slice {
    Macroblock *picture;
    u32 quantiser, type;
    int vectors[2][2];
} Slice;

static int readIncrement(void) {
    int code = ipuCode(VDEC_INCREMENT);
    return code == ADD_33 ? 33 + readIncrement() : code;
}

static void readVector(int vector[2], const u32 fCodes[2]) {
    for (int axis = 0; axis < 2; axis++) {
        int code = ipuCode(VDEC_MOTION), lowBits = fCodes[axis] - 1;
        if (code == 0) continue;
        int size = (((code < 0 ? -code : code) - 1) << lowBits) + (lowBits ? ipuTake(lowBits) : 0) + 1;
        /* The sum wraps round within its range. */
        u32 sum = vector[axis] + (code < 0 ? -size : size);
        vector[axis] = (s32)(sum << (27 - lowBits)) >> (27 - lowBits);
    }
}

static void predict(const Decoder *self, const Slice *slice, int index) {
    Macroblock *out = slice->picture + index;
    if (slice->type & FORWARD) motionPredict(out, self->earlier, index, slice->vectors[0], 0);
    if (slice->type & BACKWARD) motionPredict(out, self->later, index, slice->vectors[1], slice->type & FORWARD);
}

static void forgetVectors(Slice *slice) {
    slice->vectors[0][0] = slice->vectors[0][1] = slice->vectors[1][0] = slice->vectors[1][1] = 0;
}

static void readMacroblock(const Decoder *self, Slice *slice, int index) {
    int resetDc = !(slice->type & INTRA);
    u32 type = slice->type = ipuCode(VDEC_TYPE);
    if (type & QUANTISER) slice->quantiser = ipuTake(5);
    if (type & FORWARD) readVector(slice->vectors[0], self->fCodes[0]);
    if (type & BACKWARD) readVector(slice->vectors[1], self->fCodes[1]);
    if (!(type & (FORWARD | BACKWARD))) {
        forgetVectors(slice);
        if (!(type & INTRA)) slice->type |= FORWARD;
    }
    predict(self, slice, index);
    if (type & (INTRA | PATTERN))
        motionCorrect(slice->picture + index, ipuBlocks(type & INTRA, resetDc, slice->quantiser), !(type & INTRA));
}

static void readSlice(const Decoder *self, Macroblock *picture, int row) {
    Slice slice = {.picture = picture, .quantiser = ipuTake(6) >> 1};
    int index = row * MOVIE_COLUMNS + readIncrement() - 1;
    for (;;) {
        readMacroblock(self, &slice, index);
        if (ipuPeek(23) == 0) return;
        int next = index + readIncrement();
        if (next >= MACROBLOCKS) Fatal("movie", "a slice runs out of the picture");
        /* Skipped macroblocks stand still in a P picture, and move as the one before them in a B picture. */
        while (++index < next) {
            if (self->type == PICTURE_P) {
                slice.type = FORWARD;
                forgetVectors(&slice);
            }
            predict(self, &slice, index);
        }
    }
}

static void readPictureHeaders(Decoder *self) {
    self->type = ipuTake(13) & 7;
    if (self->type < PICTURE_I || self->type > PICTURE_B) Fatal("movie", "not an I, P or B picture");
    self->counts[self->type]++;
    ipuSetPictureType(self->type);
    if (ipuNextStartCode() != CODE_EXTENSION || ipuTake(4) != 8) Fatal("movie", "not MPEG-2");
    for (int i = 0; i < 4; i++) self->fCodes[i / 2][i % 2] = ipuTake(4);
    if (ipuTake(10) != PLAIN_CODING) Fatal("movie", "not a plain progressive picture");
}

static void readPicture(Decoder *self) {
    readPictureHeaders(self);
    Macroblock *picture = self->between;
    if (self->type != PICTURE_B) {
        picture = self->earlier;
        self->earlier = self->later;
        self->later = picture;
    }
    while ((self->code = ipuNextStartCode()) != CODE_PICTURE && self->code != CODE_END) {
        if (self->code <= MOVIE_ROWS) readSlice(self, picture, self->code - 1);
    }
}

void decoderStart(Decoder *self) {
    self->earlier = self->pictures[0];
    self->later = self->pictures[1];
    self->between = self->pictures[2];
    self->laterWaits = 0;
    memset(self->counts, 0, sizeof self->counts);
    if (ipuNextStartCode() != CODE_SEQUENCE || ipuTake(24) != (MOVIE_WIDTH << 12 | SCREEN_HEIGHT))
        Fatal("movie", "not of the player's size");
    /* Aspect and rate; then bit rate, buffer size and two flags. */
    ipuTake(8);
    ipuTake(30);
    for (int nonIntra = 0; nonIntra < 2; nonIntra++) {
        if (!ipuTake(1)) Fatal("movie", "it lacks a quantiser matrix");
        ipuLoadMatrix(nonIntra);
    }
    while ((self->code = ipuNextStartCode()) != CODE_PICTURE) {}
}

/* An I or P picture is shown once the next one has been read, after the B pictures between them in the stream. */
const Macroblock *decoderNext(Decoder *self) {
    while (self->code == CODE_PICTURE) {
        readPicture(self);
        if (self->type == PICTURE_B) return self->between;
        if (self->laterWaits) return self->earlier;
        self->laterWaits = 1;
    }
    if (!self->laterWaits) return NULL;
    self->laterWaits = 0;
    return self->later;
}
