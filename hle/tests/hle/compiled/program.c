/* Functions that do all that a game's can: any signature, system calls, transfers and waiting.
   The tests build this with GCC for each calling convention. */

#include <stdarg.h>

#define ORIGINAL __attribute__((noipa))
#define REGISTER(address) (*(volatile unsigned *)(address))
#define INTC_STAT REGISTER(0x1000f000)
#define VBLANK 4

static inline int kernel(int number, int a, int b, int c) {
    register int v1 __asm__("$3") = number, a0 __asm__("$4") = a, a1 __asm__("$5") = b;
    register int a2 __asm__("$6") = c, v0 __asm__("$2");
    __asm__ volatile("syscall" : "=r"(v0), "+r"(v1), "+r"(a0), "+r"(a1), "+r"(a2) : : "memory");
    return v0;
}

/* Signatures */

typedef struct { short a, b; } Small;
typedef struct { float x; } One;
typedef struct { float x, y; } Pair;
typedef struct { int a; char b; long long c; } Medium;
typedef struct { int n[5]; char last; } Large;
typedef struct { int n[4]; } __attribute__((aligned(16))) Quad;

ORIGINAL int thirteen(int a, char b, short c, int d, long long e, int f, int g, int h, int i,
                      signed char j, int k, long long l, int *m) {
    return *m = a + 2 * b + 3 * c + 4 * d + (e >> 32) + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + (l >> 32);
}

ORIGINAL float mixed(float a, int b, float c, float d, float e, float f, float g, float h, float i,
                     float j, int k) {
    return b + k > 0 ? a - c + d - e + f - g + h - i + j : j;
}

ORIGINAL Small small(Small s, One one) { return (Small){s.b, one.x > 0 ? s.a : 0}; }
ORIGINAL One one(int unused, One o) { return (One){-o.x}; }
ORIGINAL Pair pair(Pair p) { return (Pair){p.y, p.x}; }
ORIGINAL Medium medium(int n, Medium m) { return (Medium){m.a + n, m.b, m.c + 1}; }

ORIGINAL Large large(int n, Quad q, Large l, Large m) {
    Large sum;
    for (int i = 0; i < 5; i++) sum.n[i] = l.n[i] + m.n[i] + q.n[i & 3] + n;
    sum.last = l.last ^ m.last;
    return sum;
}

/* Adds up `count` integers, and the upper half of a double after them. */
ORIGINAL int variable(int count, ...) {
    va_list values;
    va_start(values, count);
    int sum = 0;
    while (count--) sum = 3 * sum + va_arg(values, int);
    union { double d; long long bits; } last = {va_arg(values, double)};
    va_end(values);
    return sum + (last.bits >> 32);
}

ORIGINAL int through(int (*function)(int), int n) { return function(n) + 1; }
ORIGINAL int twice(int n) { return 2 * n; }

int signatures_sum;

ORIGINAL void signatures(int n) {
    int out, sum = thirteen(n, 2, -3, 4, 5LL << 32, 6, 7, 8, n, -10, 11, (long long)n << 32, &out);
    Small s = small((Small){n, -2}, one(0, (One){-1}));
    Medium m = medium(n, (Medium){1, 2, 3LL << 32});
    Large l = {{1, 2, 3, 4, n}, 6};
    l = large(n, (Quad){{1, n, 3, 4}}, l, l);
    sum += (int)mixed(n, 1, 2, 3, 4, 5, 6, 7, 8, 9, n) + (int)pair((Pair){1, n}).x;
    sum += s.a + s.b + m.a + m.b + (m.c >> 32) + l.n[1] + l.n[4] + l.last + out;
    signatures_sum += sum + variable(10, n, 2, 3, 4, 5, 6, 7, 8, 9, n, 0.5) + through(twice, n);
}

/* Waiting */

unsigned packet[8] __attribute__((aligned(16)));
unsigned scratch[4];
volatile int blanks;
int requests, replies, served, waiting_sum;

/* Sends `packet` to the scratchpad if `n` is odd, and returns what arrives there. */
ORIGINAL unsigned send(unsigned n) {
    packet[5] = n;
    if (n & 1) {
        REGISTER(0x1000d410) = (unsigned)packet;
        REGISTER(0x1000d420) = 2;
        REGISTER(0x1000d480) = 0;
        REGISTER(0x1000d400) = 0x100;
        while (REGISTER(0x1000d400) & 0x100) {}
    }
    return REGISTER(0x70000014);
}

ORIGINAL int create_semaphore(void) {
    int parameters[6];
    parameters[1] = 9;
    parameters[2] = 0;
    return kernel(0x40, (int)parameters, 0, 0);
}

/* Has another thread count, and waits for it. */
ORIGINAL int ask(int n) {
    int status[6];
    served += n;
    kernel(0x42, requests, 0, 0);
    kernel(0x44, replies, 0, 0);
    kernel(0x47, replies, (int)status, 0);
    return served + status[1];
}

ORIGINAL int ask_twice(int n) { return ask(n) + ask(1); }

ORIGINAL int poll_blank(void) {
    INTC_STAT = VBLANK << 1;
    while (!(INTC_STAT & VBLANK << 1)) {}
    return blanks;
}

ORIGINAL int await_handler(void) {
    int before = blanks;
    while (blanks == before) {}
    return blanks;
}

ORIGINAL int square(int n) {
    scratch[1] = n;
    return n * n;
}

/* Goes another way only late in a run. */
ORIGINAL int late(int n) { return n == 1777 ? 0 : n + 5; }

ORIGINAL int apply(int (*function)(int), int n) { return function(n) + 1; }
ORIGINAL int hand_on(int (*function)(int), int n) { return function(n); }
ORIGINAL int thrice(int n) { return 3 * n; }

/* Reads and writes the coprocessors, with interrupts off. */
ORIGINAL unsigned coprocessors(unsigned n) {
    unsigned status, compare, vpu;
    __asm__ volatile("mfc0 %0, $12; di; sync.p" : "=r"(status));
    __asm__ volatile("mtc0 %1, $11; sync.p; mfc0 %0, $11" : "=r"(compare) : "r"(~n));
    __asm__ volatile("cfc2 %0, $29" : "=r"(vpu));
    if (status & 0x10000) __asm__ volatile("ei");
    return compare + (vpu >> 8 & 0xff);
}

/* Only the tests call these. */

void await_transfers(void) { __asm__ volatile(".set push; .set noreorder; 1: bc0f 1b; nop; .set pop"); }

static void wake(int alarm, int time, int thread) { kernel(-0x34, thread, 0, 0); }

/* Sleeps for some lines of the screen, and then has the kernel describe its thread. */
int nap(int lines, int *status) {
    kernel(0x18, lines, (int)wake, kernel(0x2f, 0, 0, 0));
    kernel(0x32, 0, 0, 0);
    kernel(0x30, 0, (int)status, 0);
    return lines;
}

void sleep_for_ever(void) { kernel(0x32, 0, 0, 0); }
void count_for_ever(void) { for (;;) blanks++; }
int crash_late(void) { return REGISTER(send(1) + 3); }

static void serve(void) {
    for (;;) {
        kernel(0x44, requests, 0, 0);
        served = square(served & 15) + 1;
        kernel(0x42, replies, 0, 0);
    }
}

static int count_blank(void) {
    blanks++;
    return 0;
}

static char server_stack[0x2000] __attribute__((aligned(16)));
int rounds, late_sum, pointer_sum;

int main(void) {
    static int server[9];
    server[1] = (int)serve, server[2] = (int)server_stack, server[3] = sizeof server_stack, server[5] = 50;
    requests = create_semaphore();
    replies = create_semaphore();
    kernel(0x22, kernel(0x20, (int)server, 0, 0), 0, 0);
    kernel(0x10, 2, (int)count_blank, 0);
    kernel(0x14, 2, 0, 0);
    REGISTER(0x1000e000) = 1;
    __asm__ volatile("ei");
    for (int n = 1; n <= 2000; n++) late_sum += late(n);
    for (int n = 1; n <= 600; n++) {
        int (*function)(int) = n == 580 ? thrice : twice;
        pointer_sum += apply(function, n) + hand_on(function, n);
    }
    for (;; rounds++) {
        signatures(rounds);
        waiting_sum += send(rounds) + ask_twice(rounds) + coprocessors(rounds);
        waiting_sum += rounds & 1 ? poll_blank() : await_handler();
    }
}

void *memcpy(void *to, const void *from, __SIZE_TYPE__ bytes) {
    while (bytes--) ((volatile char *)to)[bytes] = ((const char *)from)[bytes];
    return to;
}

__asm__(".globl __start\n__start: lui $sp, 0x1f0\nj main");
