#include "svm/cache.h"

#include <math.h>
#include <string.h>

#include "runtime/matrix.h"

/* In multiplications per kernel value. */
enum { COST_OF_EXP = 16, COST_OF_STORING = 128 };
enum { RECENT_ROUNDS = 32 };

void sx_cache_open(sx_cache *cache, sx_arena *arena, ptrdiff_t n_rows, ptrdiff_t row_bytes,
                   double most_bytes, ptrdiff_t n_columns) {
    double all_bytes = fmin((double)n_rows * (double)row_bytes, (double)(PTRDIFF_MAX / 2));
    *cache = (sx_cache){
        .n_bytes = (ptrdiff_t)fmin(most_bytes, all_bytes),
        .n_rows = n_rows,
        .patience = (int)(COST_OF_STORING / (n_columns + COST_OF_EXP)),
        .slots = SX_TAKE(arena, sx_cache_slot, n_rows),
        .slot_of = SX_TAKE(arena, ptrdiff_t, n_rows),
        .misses = SX_TAKE(arena, uint8_t, n_rows),
    };
    cache->memory = SX_TAKE(arena, char, cache->n_bytes);
}

void sx_cache_clear(sx_cache *cache, ptrdiff_t row_bytes) {
    cache->row_bytes = row_bytes;
    cache->capacity = sx_min(cache->n_rows, cache->n_bytes / row_bytes);
    cache->n_used = cache->hand = 0;
    for (ptrdiff_t row = 0; row < cache->n_rows; row++) cache->slot_of[row] = -1;
    memset(cache->misses, 0, (size_t)cache->n_rows);
}

void *sx_cache_find(sx_cache *cache, ptrdiff_t row) {
    ptrdiff_t slot = cache->slot_of[row];
    if (slot < 0) return NULL;
    cache->slots[slot].last_round = cache->round;
    return cache->memory + slot * cache->row_bytes;
}

static ptrdiff_t free_slot(sx_cache *cache) {
    if (cache->n_used < cache->capacity) return cache->n_used++;
    if (cache->full_in == cache->round) return -1;
    for (ptrdiff_t tried = 0; tried < cache->capacity; tried++) {
        cache->hand = (cache->hand + 1) % cache->capacity;
        const sx_cache_slot *slot = &cache->slots[cache->hand];
        if (cache->round - slot->last_round > RECENT_ROUNDS) {
            cache->slot_of[slot->row] = -1;
            return cache->hand;
        }
    }
    cache->full_in = cache->round;
    return -1;
}

void *sx_cache_admit(sx_cache *cache, ptrdiff_t row) {
    if (cache->misses[row] < cache->patience) {
        cache->misses[row]++;
        return NULL;
    }
    ptrdiff_t slot = cache->slot_of[row] = free_slot(cache);
    if (slot >= 0) cache->slots[slot].row = row;
    return sx_cache_find(cache, row);
}
