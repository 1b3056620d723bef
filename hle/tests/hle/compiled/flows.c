/* Every way in which control leaves a function, each a known number of times in each round. */

#define KEPT __attribute__((noipa))

static inline int kernel(int number, int a, int b, int c) {
    register int v1 __asm__("$3") = number, a0 __asm__("$4") = a, a1 __asm__("$5") = b;
    register int a2 __asm__("$6") = c, v0 __asm__("$2");
    __asm__ volatile("syscall" : "=r"(v0), "+r"(v1), "+r"(a0), "+r"(a1), "+r"(a2) : : "memory");
    return v0;
}

/* A context is ra and sp. Their callers keep nothing in other registers. */
int save(int *context) __attribute__((returns_twice));
void leave(int *context) __attribute__((noreturn));
void swap(int *from, int *to) __attribute__((returns_twice));
__asm__(".set push; .set noreorder\n"
        ".type save, @function; save: sw $ra, 0($a0); sw $sp, 4($a0); jr $ra; move $v0, $0\n"
        ".type leave, @function; leave: lw $ra, 0($a0); lw $sp, 4($a0); jr $ra; li $v0, 1\n"
        ".type swap, @function; swap: sw $ra, 0($a0); sw $sp, 4($a0); lw $ra, 0($a1)\n"
        "lw $sp, 4($a1); jr $ra; nop\n"
        ".set pop");

volatile int sink, blanks, rounds;
int requests, replies, escape[2], home[2], away[2];

KEPT void spin(int n) { while (n--) sink = n; }

KEPT int odd(int n);
KEPT int even(int n) { return n ? odd(n - 1) : 1; }
KEPT int odd(int n) { return n ? even(n - 1) : 0; }
KEPT int tail(int n) { return even(n); }

KEPT int fibonacci(int n) {
    volatile int sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sum;
}

KEPT void thrower(void) { leave(escape); }
KEPT void middle(void) { thrower(); sink = 1; }
KEPT void after_jump(void) { sink = 2; }
KEPT void catcher(void) {
    if (!save(escape)) middle();
    after_jump();
    sink = 3;
}

KEPT void in_coroutine(void) { sink = 4; }
KEPT void coroutine(void) { for (;;) { in_coroutine(); swap(away, home); } }
KEPT void after_swap(void) { sink = 5; }
KEPT void resumer(void) { swap(home, away); after_swap(); sink = 6; }

KEPT void serve(void) {
    for (;;) {
        kernel(0x44, requests, 0, 0);
        spin(20000);
        kernel(0x42, replies, 0, 0);
    }
}

KEPT void ask(void) { kernel(0x42, requests, 0, 0); kernel(0x44, replies, 0, 0); }
KEPT void in_handler(void) { blanks++; }
KEPT int handler(void) { in_handler(); return 0; }

KEPT int await_blank(void) {
    for (int before = blanks; blanks == before;) spin(1000);
    return blanks;
}

static char stacks[2][0x2000] __attribute__((aligned(16)));

int main(void) {
    static int semaphore[6] = {0, 9}, server[9];
    server[1] = (int)serve, server[2] = (int)stacks[0], server[3] = sizeof stacks[0], server[5] = 50;
    away[0] = (int)coroutine, away[1] = (int)stacks[2];
    requests = kernel(0x40, (int)semaphore, 0, 0);
    replies = kernel(0x40, (int)semaphore, 0, 0);
    kernel(0x22, kernel(0x20, (int)server, 0, 0), 0, 0);
    kernel(0x10, 2, (int)handler, 0);
    kernel(0x14, 2, 0, 0);
    __asm__ volatile("ei");
    for (; rounds < 3; rounds++) {
        tail(5000);
        fibonacci(6);
        catcher();
        resumer();
        ask();
        await_blank();
    }
    for (;;) kernel(0x32, 0, 0, 0);
}

__asm__(".globl __start\n__start: lui $sp, 0x1f0\njal main\nnop");
