/* A game, and a decompiler's version of it. With -DWRONG each function that has a FAULT has one. */
#ifdef WRONG
#define FAULT(right, wrong) wrong
#else
#define FAULT(right, wrong) right
#endif

typedef struct Actor {
    struct Actor *next;
    int kind, health;
    short level;
    unsigned char flags;
    float pos[3];
    const char *name;
    int (*react)(struct Actor *, int);
} Actor;

typedef struct Box { int left, top, right, bottom, depth; } Box;

/* These are only declared in the decompiler's version. */
extern int score, lives, frame, sink;
extern Actor *actors;
void emit(int kind, int value);
void flush(void);
int roll(int sides);
void say(const char *text);
void eleven(int, int, int, int, int, int, int, int, int, int, int);
void scale(float *to, const float *from, float by);
void trace(const char *format, ...);
void on_tick(void (*callback)(void));
void forever(const char *why) __attribute__((noreturn));
int in_view(const float *pos, int angle);

#ifdef REBUILT
int padding[37] = {1};
static int history[8];
int limit = 50, cursor;
#else
int cursor, limit = 50;
static int history[8];
#endif
static const short prices[6] = {5, 20, 75, 300, FAULT(1200, 1300), 4800};

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
static __attribute__((noinline)) int bonus(int level) { return level * level + FAULT(3, 4); }

void dropped_call(int kind) { emit(kind, 1); FAULT(flush(), ); emit(kind, 2); }
void extra_call(int kind) { emit(kind, 1); FAULT(, flush()); }
void swapped_calls(int a) { FAULT((emit(a, 0), flush()), (flush(), emit(a, 0))); }
void last_of_eleven(int a, int b) { eleven(a, b, 3, 4, 5, 6, 7, 8, a + b, 10, FAULT(a - b, b - a)); }
int takes_eleven(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k) {
    return a + b + c + d + e + f + g + h + i + j * FAULT(k, j);
}
int behind_a_constant(unsigned key, int x) { return key == 0xdeadbeef ? x + FAULT(1, 2) : x; }
int constant_of_its_own(unsigned key) { return FAULT(, key == 0x1badb002 ? 0 :) key * 3; }
int behind_a_field(Actor *actor) { return actor->next && actor->next->kind == 0x7fed1234 ? FAULT(7, 8) : 0; }
int at_the_edge(int x) { return FAULT(x > 1000000, x >= 1000000) ? score : lives; }
int float_edge(Actor *actor) { return FAULT(actor->pos[1] < 312.5f, actor->pos[1] <= 312.5f); }
float float_literal(float x) { return x + FAULT(0.3183099f, 0.31831f); }
void wrong_global(int x) { FAULT(score, lives) += x; }
int folded_global(int x) { return x > FAULT(limit, 50); }
void wrong_field(Actor *actor, int x) { actor->FAULT(health, kind) -= x; }
void missing_zero(Actor *actor) { actor->health = 100; FAULT(actor->flags = 0, ); }
void extra_zero(Actor *actor) { actor->health = 100; FAULT(, frame = 0); }
int wrong_sign(Actor *actor) { return FAULT(, (signed char)) actor->flags + actor->level; }
int wrong_shift(int x) { return FAULT(, (unsigned)) x >> 3; }
int one_too_many(const int *values, int count) {
    int sum = 0;
    for (int i = 0; FAULT(i < count, i <= count); i++) sum ^= values[i];
    return sum;
}
int no_null_check(Actor *actor) { return FAULT(actor, 1) ? actor->health : -1; }
void wrong_string(int won) { say(won ? "you have won" : FAULT("you have lost", "you have last")); }
void stored_string(Actor *actor) { actor->name = FAULT("Kite", "Kita"); }
int wrong_table(unsigned item) { return item < 6 ? prices[item] : 0; }
int wrong_helper(Actor *actor) { return bonus(actor->level) + bonus(2 * actor->level); }
void wrong_case(int kind, Actor *actor) {
    switch (kind) {
    case 10: actor->health++; break;
    case 11: emit(1, actor->health); break;
    case 12: actor->level = 3; break;
    case 13: score += 9; FAULT(break, );
    case 14: lives--; break;
    case 15: actor->flags ^= 4; break;
    }
}
void tick(void) { frame++; }
void tock(void) { frame--; }
void wrong_callback(void) { on_tick(FAULT(tick, tock)); }
void stored_pointer(int **to) { *to = &history[FAULT(7, 6)]; }
int through_a_pointer(Actor *actor, int x) { return actor->react(actor, x FAULT(+, -) 1) + 1; }
void wrong_local(Actor *actor) {
    float step[3] = {1, actor->pos[0], FAULT(2, 3)};
    scale(actor->pos, step, 0.5f);
}
void late_store(int x) { FAULT((sink = x, flush()), (flush(), sink = x)); }
int stale_global(void) { FAULT(flush(); int seen = sink, int seen = sink; flush()); return seen; }
void after_a_roll(void) { if (roll(1000) == 777) emit(0, FAULT(1, 2)); }
void variable_argument(int a) { trace("%d %d", a + 1, a FAULT(+ 2, + 3)); }
void last_words(int x) { if (x == 99) forever(FAULT("no room", "no ram")); score = x; }
int narrow_angle(Actor *actor) { return in_view(actor->pos, FAULT(12288, 12289)); }
Box wrong_struct(Box box, int by) { box.right += by; box.FAULT(bottom, depth) += by; return box; }
int static_counter(void) { static int calls; return calls += FAULT(1, 2); }
int last_of_list(int kind) {
    int found = 0;
    for (Actor *actor = actors; actor; actor = actor->next)
        if (actor->kind == kind) { found = actor->health; FAULT(, break); }
    return found;
}
void wrong_device(int x) { *(volatile int *)0x10000010 = x | FAULT(0x80, 0x40); }
void far_step(Actor *actor) {
    float before = actor->pos[0];
    scale(actor->pos, actor->pos, 1.25f);
    if (__builtin_fabsf(actor->pos[0] - before) > FAULT(400, 400.01f)) score++;
}
/* What these two compare follows no one input steadily, so only a search finds where it turns. */
int in_circle(float x, float y) { return x * x + y * y < FAULT(90000, 90000.25f) ? score : lives; }
int past_the_curve(int n) {
    long long x = n, bent = (x < 0 ? -x : x) + (n >> 16) * (n >> 16);
    return bent > FAULT(70000000, 70000002);
}

/* These are right in every build. */
int remember(int value) {
    for (int *slot = history; slot < history + 7; slot++) slot[0] = slot[1];
    history[7] = clamp(value, -9, 9);
    return cursor > 0 && cursor <= 8 ? history[cursor - 1] : 0;
}
int narrow(short a, unsigned char b) { return a * 3 + b; }
const char *rank(unsigned level) {
    static const char *const ranks[] = {"novice", "adept", "master"};
    return ranks[level % 3];
}

#ifndef REBUILT
int score, lives, frame, sink;
Actor *actors;
static Actor crowd[3];
static void (*ticker)(void);
#define CALLEE __attribute__((noipa))
CALLEE void emit(int kind, int value) { sink = sink * 31 + kind * 7 + value; }
CALLEE void flush(void) { sink = sink * 5 + 1; }
CALLEE int roll(int sides) { return (unsigned)(sink = sink * 1103515245u + 12345) % sides; }
CALLEE void say(const char *text) { while (*text) sink += *text++; }
CALLEE void eleven(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k) {
    sink += a + b + c + d + e + f + g + h + i + j + k;
}
CALLEE void scale(float *to, const float *from, float by) { for (int i = 0; i < 3; i++) to[i] = from[i] * by; }
CALLEE void trace(const char *format, ...) {
    __builtin_va_list values;
    __builtin_va_start(values, format);
    for (; *format; format++) if (*format == '%') sink = sink * 3 + __builtin_va_arg(values, int);
}
CALLEE void on_tick(void (*callback)(void)) { ticker = callback; }
CALLEE void forever(const char *why) { say(why); for (;;) {} }
CALLEE int in_view(const float *pos, int angle) { return pos[0] * 4096 < angle; }

int main(void) {
    actors = crowd, crowd[0].next = &crowd[1];
    for (int round = 0;; round++) {
        while (!(*(volatile int *)0x1000f000 & 4)) {}
        *(volatile int *)0x1000f000 = 4;
        void (*volatile kind)(int, Actor *) = wrong_case, (*volatile string)(int) = wrong_string;
        void (*volatile local)(Actor *) = wrong_local, (*volatile device)(int) = wrong_device;
        int (*volatile value)(int) = remember;
        for (int i = 9; i < 17; i++) kind(i, actors), cursor = i - 8, score += value(round + i - 12);
        string(round & 1), local(actors), device(round & 1);
    }
}
void __start(void) { __asm__ volatile("lui $sp, 0x1f0\n la $gp, _gp\n j main"); }
#endif
