/* The game's three generators: a linear congruence, a Mersenne twister and a 16-bit scrambler. */
#include "game.h"
#include "math.h"

enum { MT_WORDS = 624, MT_REACH = 397 };

u32 seed = 13, randcnt;
/* A `long` has 64 bits in the game. */
u64 mt[MT_WORDS];
int mti = MT_WORDS + 1;
u16 lastRnd;

u32 fieldrand(u32 n) {
    randcnt++;
    seed = (seed * 109 + 1021) % 0xfffffffe;
    return seed % n;
}

static void seedTwister(u32 state) {
    for (int i = 0; i < MT_WORDS; i++) {
        u32 next = 69069 * state + 1;
        mt[i] = (state & 0xffff0000) | next >> 16;
        state = 69069 * next + 1;
    }
}

static void twist(void) {
    for (int i = 0; i < MT_WORDS; i++) {
        u64 joined = (mt[i] & 0x80000000) | (mt[(i + 1) % MT_WORDS] & 0x7fffffff);
        mt[i] = mt[(i + MT_REACH) % MT_WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908b0df : 0);
    }
}

u64 genrand(void) {
    if (mti >= MT_WORDS) {
        if (mti == MT_WORDS + 1) seedTwister(4352);
        twist();
        mti = 0;
    }
    u64 y = mt[mti++];
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680;
    y ^= y << 15 & 0xefc60000;
    return y ^ y >> 18;
}

u32 ccRand(void) { return genrand(); }

float ccRandF(float x) { return dptofp(dpdiv(dpmul(fptodp(x), litodp((s32)genrand())), 2147483648.0)); }

s16 ccRandS(void) {
    u16 mixed = (lastRnd ^ 0x1100) - 25939;
    lastRnd = mixed << 2 | mixed >> 14;
    return lastRnd;
}
