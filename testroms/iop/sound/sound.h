/* SOUND: sequenced music on the SPU2's core 1, and PCM from the disc into core 0's input. */
#pragma once

#include "iop.h"

#define SPU(core, offset) REG16(0xbf900000 + 0x400 * (core) + (offset))
#define SPU_VOLUME(core, offset) REG16(0xbf900760 + 40 * (core) + (offset))

enum { STREAM_CORE, MUSIC_CORE };
enum {
    VOICE_MIX = 0x188,
    CORE_MIX = 0x198,
    CORE_ATTRIBUTES = 0x19a,
    KEY_ON = 0x1a0,
    KEY_OFF = 0x1a4,
    TRANSFER_ADDRESS = 0x1a8,
    AUTO_DMA = 0x1b0,
    REVERB_START = 0x2e0,
    REVERB_TAPS = 0x2e4,
    REVERB_END = 0x33c,
};
enum { MASTER_VOLUME = 0x00, REVERB_VOLUME = 0x04, OTHER_CORE_VOLUME = 0x08, INPUT_VOLUME = 0x0c, REVERB_GAINS = 0x14 };
enum { DMA_BLOCKS_FROM_MEMORY = 0x01000201 };
enum { O_RDONLY = 1, O_STREAM = 0x40000000, SEEK_SET = 0, SEEK_END = 2 };

void spuInit(void);
/* Addresses count 16-bit words. */
void spuSetAddress(int core, u32 offset, u32 address);
void spuSetVoices(u32 offset, u32 voices);
void spuSetVolume(int core, u32 offset, u16 volume);
/* Sends a multiple of 64 bytes, and waits for them. */
void spuUpload(u32 address, const void *data, u32 bytes);

void musicStart(void);
/* Returns the bytes of samples, or 0. */
u32 musicLoadBank(void);
void musicPlay(u32 song);

/* `halfEnded` is called in an interrupt, when the transfer has gone on to the other half. */
void blockInit(void (*halfEnded)(void));
void blockLoop(const void *halves, u32 bytes);
/* The half that is being sent, in bit 24, above the address that the transfer has reached. */
u32 blockStatus(void);
/* Stops the channel where it is. */
void blockStop(void);

void streamStart(void);
void streamPlay(int on);
