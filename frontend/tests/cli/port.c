/* A program with one function for each thing that a port has to get right. It prints a checksum. */
typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef __builtin_va_list va_list;
#define KEPT __attribute__((noipa))

enum Mood { CALM, WARY, ANGRY, ASLEEP, FLEEING, LOST };
typedef struct Actor {
    float pos[4];
    short health;
    u8 flags;
    enum Mood mood;
    struct Actor *next;
    int (*think)(struct Actor *, int);
} Actor;
typedef struct __attribute__((packed)) { u8 tag; u32 word; u64 wide; } Packed;
typedef struct { int words[10]; } Block;

Actor actors[4] __attribute__((aligned(16)));
Packed packed = {1, 0x12345678, 0x0123456789abcdef};
Block from = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}, to;
u32 checksum;
volatile u32 *volatile timer = (volatile u32 *)0x10000010;

KEPT void put(int c) { *(volatile u8 *)0x1000f180 = c; }
KEPT void mix(u32 value) { checksum = checksum * 31 + value; }
KEPT int quotients(int x) { return x / 7 + x % 10 + x / 16 + (u32)x / 3 + (u32)x % 1000; }
KEPT u64 wide(u64 a, u32 b) { return (a << 13 ^ a >> 7) + ((u64)b << 20) - b; }
KEPT float lerp(float a, float b, float t) { return t < 0 ? a : a + (b - a) * t; }
KEPT u64 unaligned(Packed *p) { p->word += 3; return p->wide + p->word; }
KEPT void copy(Block *a, const Block *b) { *a = *b; }
KEPT int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KEPT void fill(int *out, int count) { for (int i = 0; i < count; i++) out[i] = i * i; }
KEPT int hurt(Actor *actor, int points) { return actor->health -= points; }
KEPT int heal(Actor *actor, int points) { return hurt(actor, -points); }
KEPT int threadId(void) {
    register int number __asm__("$3") = 0x2f, id __asm__("$2");
    __asm__ volatile("syscall" : "=r"(id), "+r"(number) : : "memory");
    return id;
}
KEPT u32 throughPointer(volatile u32 *device) { *device = 1; return *device; }

KEPT int eleven(int a, int b, int c, int d, int e, int f, int g, int h, int i, short j, int k) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

KEPT int total(int count, ...) {
    va_list values;
    int sum = 0;
    __builtin_va_start(values, count);
    while (count--) sum = sum * 3 + __builtin_va_arg(values, int);
    return sum;
}

KEPT int escaping(int count) {
    int fixed[8], sized[count];
    fill(fixed, 8);
    fill(sized, count);
    return fixed[count & 7] + sized[count - 1];
}

KEPT void react(Actor *actor) {
    switch (actor->mood) {
    case CALM: actor->pos[0] += 1.5f; break;
    case WARY: actor->flags |= 4; /* and on */
    case ANGRY: mix(actor->think(actor, 3)); break;
    case ASLEEP: actor->health++; break;
    case FLEEING: actor->pos[1] = lerp(actor->pos[1], 100, 0.25f); break;
    case LOST: actor->flags = 0; break;
    }
    actor->mood = (actor->mood + 1) % 6;
}

/* Its caller hands it an actor at an address that only suits these two fields. */
KEPT int misplaced(Actor *actor) { actor->flags ^= 1; return actor->health += actor->flags; }
KEPT int wrapped(int x) { return x % 4096 + (x >= 60 && x < 100); }
KEPT void widen(float *out, u32 x) { *out = x; }
KEPT void reset(Block *block, int first) { *block = (Block){{first, 0, 0, 0, 0, 0, 0, 0, 0, 7}}; }
KEPT void aim(Actor *actor, float x) { actor->pos[0] = x; actor->pos[1] = actor->pos[2] = 0; actor->pos[3] = 1; }
KEPT void rest(int count) { for (int i = 0; i < count; i++) mix(actors[i & 3].health); }
KEPT void healAll(void) { for (int i = 0; i < 4; i++) heal(&actors[i], 2); }

u32 picture[80];
#define FOUR(at) out[at] = at * 77, out[at + 2] = ~at, out[at + 1] = 1 << at % 32, out[at + 3] = 9
#define SIXTEEN(at) FOUR(at), FOUR((at + 4)), FOUR((at + 8)), FOUR((at + 12))
KEPT void paint(u32 *out) { SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48), SIXTEEN(64); }

/* What the last round leaves is used after it. */
KEPT int lastOf(void) {
    int last;
    for (int i = 0; i < 4; i++) mix(last = hurt(&actors[i], 1));
    return last;
}

/* Two ways into one loop. */
KEPT int tangled(int x, int n) {
    if (x & 1) goto second;
    do {
        mix(x); mix(x + 1); mix(x + 2); mix(x + 3); mix(x + 4); mix(x + 5); mix(x + 6); x += 3;
    second:
        mix(n); mix(n + 1); mix(n + 2); mix(n + 3); mix(n + 4); mix(n + 5); mix(n + 6); x *= 5;
    } while (--n > 0);
    return x;
}

/* lqc2, lqc2, vmula.xyzw, vmadd.xyz, sqc2; then pextlw of the two pointers. */
KEPT u64 units(float *a, float *b) {
    register float *x __asm__("$4") = a, *y __asm__("$5") = b;
    register u64 both __asm__("$2");
    __asm__ volatile(".word 0xd8810000, 0xd8a20000, 0x4be20abe, 0x4bc20869, 0xf8810000, 0x70851488"
                     : "=r"(both) : "r"(x), "r"(y) : "memory");
    return both;
}

/* qmtc2, vftoi12.x, qmfc2: the rest of the register is whatever the caller has left there. */
KEPT int fixedPoint(u32 bits) {
    register u32 word __asm__("$3") = bits;
    __asm__ volatile(".word 0x48a30800, 0x4b01097e, 0x48230800" : "+r"(word));
    return word & 0xffffff;
}

/* It keeps ra in a register, so it stays guest code, and its callee waits with its caller's stack pointer. */
void frameless(void);
KEPT void newline(void) { *(volatile u8 *)0x1000f180 = '\n'; }
__asm__(".type frameless, @function; frameless: move $25, $31; jal newline; sw $25, checksum; jr $25; .size frameless, . - frameless");

/* di and ei, in callees of a function that then reads and writes Status. */
KEPT void disable(void) { __asm__ volatile(".word 0x42000039, 0x0000040f"); }
KEPT void enable(void) { __asm__ volatile(".word 0x42000038"); }
KEPT void guarded(void) {
    u32 status;
    disable();
    __asm__ volatile("mfc0 %0, $12; mtc0 %0, $12" : "=r"(status));
    enable();
}

/* It uses gp as any other register. Its caller can only reach it through a pointer. */
KEPT void spoil(void) { __asm__ volatile("li $28, 8"); }
void (*volatile spoiler)(void) = spoil;
KEPT void spoiled(void) { spoiler(); mix(1); }

KEPT __attribute__((noreturn)) void fatal(void) { for (;;) put('!'); }
KEPT int checked(int x) { if (x < 0) fatal(); return x + 1; }

KEPT u32 floatFlags(void) {
    u32 flags;
    __asm__ volatile("cfc1 %0, $31" : "=r"(flags));
    return flags;
}

KEPT int main(void) {
    for (int i = 0; i < 4; i++) {
        actors[i].pos[0] = actors[i].pos[2] = i + 0.5f;
        actors[i].mood = i;
        actors[i].next = i < 3 ? &actors[i + 1] : 0;
        actors[i].think = i & 1 ? hurt : heal;
    }
    for (int round = 1; round < 40; round++) {
        for (Actor *actor = actors; actor; actor = actor->next) react(actor);
        mix(quotients(checksum) + wide((u64)checksum << 32 | checksum, round) % 0x80000000 + unaligned(&packed));
        mix(eleven(round, 2, 3, 4, 5, 6, 7, 8, 9, -round, 11) + total(10, round, 2, 3, 4, 5, 6, 7, 8, 9, 10));
        mix(escaping(round) + tangled(round, 3) + fibonacci(round % 9));
    }
    mix(misplaced((Actor *)((u8 *)&to + 2)) + wrapped(-4097) + wrapped(77) + lastOf());
    widen(&actors[1].pos[3], 0xfffffff0);
    mix(actors[1].pos[3] == 4294967040.0f);
    reset(&to, 3);
    mix(to.words[0] + to.words[4] + to.words[9]);
    aim(&actors[2], 2.5f);
    paint(picture);
    mix(picture[5] + picture[78]);
    rest(5);
    healAll();
    copy(&to, &from);
    mix(checked(fixedPoint(0x3fc00000)));
    mix(units(actors[0].pos, actors[1].pos) >> 32);
    mix(to.words[9] + (int)actors[0].pos[0] + (int)actors[3].pos[1] + threadId() + throughPointer(timer) + (floatFlags() & 1));
    for (int shift = 28; shift >= 0; shift -= 4) put("0123456789abcdef"[checksum >> shift & 15]);
    guarded();
    spoiled();
    frameless();
    return 0;
}

__asm__(".globl __start; .type __start, @function; __start: li $sp, 0x1000000; jal main; move $4, $2; li $3, 4; syscall");
