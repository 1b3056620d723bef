/* Types and functions that the engine's test program lacks. */

#define ORIGINAL __attribute__((noipa))

typedef struct Node {
    struct Node *next;
    unsigned low : 3;
    int middle : 7;
    unsigned high : 22;
    union {
        float real;
        unsigned bits;
    };
    char name[6];
    short grid[2][3];
    double wide;
} Node;

Node first = {0, 5, -3, 70000, {1.5f}, "first", {{1, 2, 3}, {4, 5, 6}}, 0.1};
int large_table[40000];

ORIGINAL int total(const Node *node) { return node ? node->low + node->middle + node->high + total(node->next) : 0; }

ORIGINAL void rename_node(Node *node, const char *name) {
    for (int i = 0; i < 6 && (node->name[i] = name[i]); i++) {}
}

ORIGINAL int descend(volatile int *outer) {
    volatile int inner[64];
    inner[0] = *outer;
    return descend(inner) + inner[1];
}

ORIGINAL int load(int *from) { return *from; }

ORIGINAL void put_in_vf5(unsigned value) { __asm__ volatile(".set push; .set noat; move $1, %0; .word 0x48a12800; .set pop" : : "r"(value)); }
