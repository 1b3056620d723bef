/* Motion compensation, on eight samples at a time. */
#include "mpeg.h"

#define EACH_BYTE(value) (0x0101010101010101ull * (value))

typedef struct __attribute__((packed)) Unaligned {
    u64 samples;
} Unaligned;

/* One of a macroblock's three squares of samples. */
typedef struct Plane {
    u32 offset, log2Size;
} Plane;

static inline u64 eightAt(const u8 *samples) { return ((const Unaligned *)samples)->samples; }

/* Both means round halves up. */
static inline u64 meanOfTwo(u64 a, u64 b) { return (a | b) - ((a ^ b) >> 1 & EACH_BYTE(0x7f)); }

static inline u64 meanOfFour(u64 a, u64 b, u64 c, u64 d) {
    const u64 low = EACH_BYTE(3), high = EACH_BYTE(0x3f);
    u64 remainders = (a & low) + (b & low) + (c & low) + (d & low) + EACH_BYTE(2);
    return (a >> 2 & high) + (b >> 2 & high) + (c >> 2 & high) + (d >> 2 & high) + (remainders >> 2 & low);
}

/* x and y count half samples from the picture's corner. */
static void predictPlane(Macroblock *out, const Macroblock *reference, Plane plane, u32 x, u32 y, int blend) {
    u32 size = 1 << plane.log2Size, words = size / 8;
    /* The lines that are needed, each from two macroblocks side by side. */
    u64 window[17][4];
    for (u32 line = 0; line < size + y % 2; line++) {
        u32 top = y / 2 + line;
        const Macroblock *left = reference + (top >> plane.log2Size) * MOVIE_COLUMNS + (x / 2 >> plane.log2Size);
        const u64 *from = (const u64 *)((const u8 *)left + plane.offset + (top & (size - 1)) * size);
        for (u32 word = 0; word < words; word++) {
            window[line][word] = from[word];
            window[line][words + word] = from[sizeof(Macroblock) / 8 + word];
        }
    }
    u64 *to = (u64 *)((u8 *)out + plane.offset);
    u32 right = x % 2, below = y % 2 * sizeof window[0];
    for (u32 line = 0; line < size; line++) {
        for (u32 word = 0; word < words; word++, to++) {
            const u8 *at = (const u8 *)&window[line][word] + (x / 2 & (size - 1));
            u64 samples =
                meanOfFour(eightAt(at), eightAt(at + right), eightAt(at + below), eightAt(at + below + right));
            *to = blend ? meanOfTwo(*to, samples) : samples;
        }
    }
}

void motionPredict(Macroblock *out, const Macroblock *reference, int index, const int vector[2], int blend) {
    if (vector[0] == 0 && vector[1] == 0 && !blend) {
        for (u32 at = 0; at < sizeof *out; at += 32) {
            __asm__ volatile("lq $12, 0(%1); lq $13, 16(%1); sq $12, 0(%0); sq $13, 16(%0)"
                             :
                             : "r"((u8 *)out + at), "r"((const u8 *)(reference + index) + at)
                             : "$12", "$13", "memory");
        }
        return;
    }
    int x = index % MOVIE_COLUMNS * 16, y = index / MOVIE_COLUMNS * 16;
    predictPlane(out, reference, (Plane){offsetof(Macroblock, y), 4}, 2 * x + vector[0], 2 * y + vector[1], blend);
    x += vector[0] / 2;
    y += vector[1] / 2;
    predictPlane(out, reference, (Plane){offsetof(Macroblock, cb), 3}, x, y, blend);
    predictPlane(out, reference, (Plane){offsetof(Macroblock, cr), 3}, x, y, blend);
}

void motionCorrect(Macroblock *out, const s16 *samples, int add) {
    static const Qword zeros;
    for (u32 at = 0; at < sizeof *out; at += 16) {
        u8 *to = (u8 *)out + at;
        __asm__ volatile("lq $15, 0(%2); lq $12, 0(%1); lq $13, 16(%1)\n"
                         "pextlb $14, $0, $15; pextub $15, $0, $15; paddh $12, $12, $14; paddh $13, $13, $15\n"
                         "pcpyh $14, %3; pcpyld $14, $14, $14\n"
                         "pmaxh $12, $12, $0; pmaxh $13, $13, $0; pminh $12, $12, $14; pminh $13, $13, $14\n"
                         "ppacb $12, $13, $12; sq $12, 0(%0)"
                         :
                         : "r"(to), "r"(samples + at), "r"(add ? to : (const u8 *)&zeros), "r"(255)
                         : "$12", "$13", "$14", "$15", "memory");
    }
}
