/* Plays a movie from the disc, a picture for every two fields. */
#include "title.h"

#include "devices.h"
#include "libc.h"
#include "mpeg.h"

/* The movie's two frames borrow the memory of Z and the textures, which is not in use yet. */
enum { MOVIE_BLOCK = Z_BLOCK, MOVIE_FRAME_BLOCKS = MOVIE_WIDTH * SCREEN_HEIGHT / 64 };

static void showPicture(MacroblockPixels *pixels, u32 block) {
    for (int i = 0; i < MACROBLOCKS; i++)
        ccChainImage(pixels[i], block, MOVIE_WIDTH, i % MOVIE_COLUMNS * 16, i / MOVIE_COLUMNS * 16, 16, 16);
    ccTaskRunAll();
    ccFlipTo(block, MOVIE_WIDTH);
}

void ccDecodeMpeg(const CdFile *file) {
    Decoder *decoder = operator_new(sizeof *decoder);
    /* The DMA chain reads one while the IPU fills the other. */
    MacroblockPixels(*pixels)[MACROBLOCKS] = operator_new(2 * sizeof *pixels);
    ipuOpen(file);
    decoderStart(decoder);
    u32 shown = 0;
    for (const Macroblock *picture; !(pad.held & PAD_START) && (picture = decoderNext(decoder)); shown++) {
        ipuConvert(picture, pixels[shown % 2]);
        showPicture(pixels[shown % 2], MOVIE_BLOCK + shown % 2 * MOVIE_FRAME_BLOCKS);
    }
    ipuClose();
    /* Shows the last picture, with the first frame that ccDisplayInit cleared to follow it. */
    ccFlipTo(FRAME_BLOCKS, SCREEN_WIDTH);
    printf("movie: %u pictures (%u I, %u P, %u B)\n", shown, decoder->counts[PICTURE_I], decoder->counts[PICTURE_P],
           decoder->counts[PICTURE_B]);
}
