#include "runtime/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/system.h"

enum { ALIGNMENT = 64, HUGE_BLOCK_BYTES = 4 << 20 };

struct sx_block {
    struct sx_block *older;
};

static void *items_of(struct sx_block *block) {
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start & (ALIGNMENT - 1));
}

void *sx_take(sx_arena *arena, ptrdiff_t count, size_t size) {
    const size_t overhead = sizeof(struct sx_block) + ALIGNMENT;
    bool fits = count >= 0 && (size == 0 || (size_t)count <= (PTRDIFF_MAX - overhead) / size);
    size_t bytes = (size_t)count * size;
    struct sx_block *block = fits ? malloc(bytes + overhead) : NULL;
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    if (bytes >= HUGE_BLOCK_BYTES) sx_prefer_huge_pages(block, bytes);
    block->older = arena->newest;
    arena->newest = block;
    return items_of(block);
}

void *sx_take_zeroed(sx_arena *arena, ptrdiff_t count, size_t size) {
    void *items = sx_take(arena, count, size);
    return items ? memset(items, 0, (size_t)count * size) : NULL;
}

void *sx_retake(sx_arena *arena, void *old, ptrdiff_t kept, ptrdiff_t count, size_t size) {
    void *items = sx_take(arena, count, size);
    if (!items || !old) return items;
    memcpy(items, old, (size_t)kept * size);
    struct sx_block **link = &arena->newest;
    while (items_of(*link) != old) link = &(*link)->older;
    struct sx_block *block = *link;
    *link = block->older;
    free(block);
    return items;
}

void sx_release(sx_arena *arena) {
    while (arena->newest) {
        struct sx_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->failed = false;
}
