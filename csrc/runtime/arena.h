/* The core's only allocator: blocks that are released together.
 *
 * Start with `sx_arena arena = {0}`, take all that is needed, test `arena.failed` once, and end
 * with sx_release. One arena serves one thread at a time. */
#ifndef SX_ARENA_H
#define SX_ARENA_H
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    struct sx_block *newest;
    bool failed; /* some request, since the last release, gave NULL */
} sx_arena;

/* Room for count items, aligned to 64 bytes. NULL if memory ran out or the size overflows. */
void *sx_take(sx_arena *arena, ptrdiff_t count, size_t size);
void *sx_take_zeroed(sx_arena *arena, ptrdiff_t count, size_t size);

/* Moves the first `kept` items of `old` (which may be NULL) to a block of `count` items and frees
 * `old`. On failure gives NULL and leaves `old` as it was. */
void *sx_retake(sx_arena *arena, void *old, ptrdiff_t kept, ptrdiff_t count, size_t size);

/* Frees every block. The arena may then be used again. */
void sx_release(sx_arena *arena);

#define SX_TAKE(arena, type, count) ((type *)sx_take(arena, count, sizeof(type)))
#define SX_TAKE_ZEROED(arena, type, count) ((type *)sx_take_zeroed(arena, count, sizeof(type)))

#endif
