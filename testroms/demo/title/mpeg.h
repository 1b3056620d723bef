/* An MPEG-2 decoder for progressive I, P and B pictures, which shares the work with the IPU as libmpeg does. */
#pragma once

#include "engine.h"

enum { MOVIE_COLUMNS = MOVIE_WIDTH / 16, MOVIE_ROWS = SCREEN_HEIGHT / 16, MACROBLOCKS = MOVIE_COLUMNS * MOVIE_ROWS };

/* Samples in the order in which the IPU converts them. A picture is an array of these, row by row. */
typedef struct Macroblock {
    u8 y[16 * 16], cb[8 * 8], cr[8 * 8];
} ALIGNED(16) Macroblock;

typedef u32 MacroblockPixels[16 * 16];

/* The IPU, and the DMA that feeds it from the disc (ipu.c) */

enum { VDEC_INCREMENT, VDEC_TYPE, VDEC_MOTION };
enum { PICTURE_I = 1, PICTURE_P, PICTURE_B };

void ipuOpen(const CdFile *file);
void ipuClose(void);
u32 ipuPeek(u32 bits);
u32 ipuTake(u32 bits);
/* Reads one variable-length code of a VDEC_ table. */
int ipuCode(u32 table);
/* Passes the next start code, and returns its last byte. */
u32 ipuNextStartCode(void);
void ipuSetPictureType(u32 type);
void ipuLoadMatrix(int nonIntra);
/* Reads a macroblock's blocks. The samples, or differences, are in a Macroblock's order and last until the next call.
 */
const s16 *ipuBlocks(int intra, int resetDc, u32 quantiser);
/* Leaves the stream, turns a picture into pixels, and takes the stream up again at the same bit. */
void ipuConvert(const Macroblock *picture, MacroblockPixels *pixels);

/* Motion compensation (motion.c) */

/* Fetches what lies `vector` half samples from macroblock `index` of `reference`; `blend` averages it with `out`. */
void motionPredict(Macroblock *out, const Macroblock *reference, int index, const int vector[2], int blend);
/* Stores `samples`, or adds them to what is there, clamped to a byte. */
void motionCorrect(Macroblock *out, const s16 *samples, int add);

/* Headers and slices (decoder.c) */

typedef struct Decoder {
    Macroblock pictures[3][MACROBLOCKS];
    /* The last two I or P pictures, and the place for B pictures. */
    Macroblock *earlier, *later, *between;
    /* Whether `later` is still to be shown. */
    int laterWaits;
    /* The start code that was passed last. */
    u32 code;
    /* Of the picture being decoded; the vectors' ranges are by direction and axis. */
    u32 type, fCodes[2][2];
    /* How many pictures of each type there have been. */
    u32 counts[PICTURE_B + 1];
} Decoder;

/* Reads as far as the first picture. */
void decoderStart(Decoder *self);
/* The next picture to show, or null after the last. */
const Macroblock *decoderNext(Decoder *self);
