/* Functions whose inputs only their code tells. */
typedef struct Node {
    struct Node *next;
    int key;
    float weight;
    char far[0x1800];
    struct Node *other;
} Node;

typedef struct Shape {
    const struct Methods {
        void (*unused)(void);
        int (*area)(struct Shape *, int);
    } *methods;
    int scale, total;
} Shape;

static const short squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
int mode, slots[6], after_slots;
Node *first;

int find(int key) {
    int steps = 0;
    for (Node *node = first; node; node = node->next, steps++)
        if (node->key == key) return node->other->weight > 2.5f ? steps : -steps;
    return -1000;
}

void fill(int *to, int count, const char *text) {
    for (int i = 0; i < count; i++) to[i] = *text ? *text++ : 0;
}

void place(int slot, int square) { slots[slot] = squares[square]; }

void measure(Shape *shape) { shape->total += shape->methods->area(shape, shape->scale + 1); }

int locked(const int *words, unsigned code) {
    if (code * 109 + 1021 != 0x1badb002) return 0;
    if ((words[1] >> 8 & 0xfff) != 0xabc) return 1;
    switch (mode) {
    case 700: return words[2];
    case 701: return words[3] + 1;
    case 702: return 77;
    case 703: return words[4] * 3;
    case 704: return words[5] - 9;
    default: return 2;
    }
}

int main(void) { for (;;) {} }
void __start(void) { __asm__ volatile("lui $sp, 0x1f0\n j main"); }
