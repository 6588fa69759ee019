/* Grows until little memory is left, then saves its state and stops instead of being killed. */
#include <oomwhy/oomwhy.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { block_size = 4 << 20, most_blocks = 1000 };
char* blocks[most_blocks];

int main(void) {
    for (int round = 0; round < most_blocks; ++round) {
        struct oomwhy_memory_info memory;
        if (oomwhy_memory(&memory, sizeof memory) == OOMWHY_OK && memory.available < memory.limit / 5) {
            printf("checkpoint at round %d\n", round);
            return 0;
        }
        oomwhy_mark("refining the mesh");
        if (!(blocks[round] = malloc(block_size))) return 1;
        memset(blocks[round], 1, block_size);
    }
    return 0;
}
