#include "tree/sort.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { FEW_ITEMS = 20, MOST_BITS = 10, FEW_ROWS = 96, SOME_ROWS = 2048 };

/* Keeps the order of the values. Adding zero makes the two zeros one. */
static uint64_t key_of(double value) {
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | (uint64_t)1 << 63);
}

static void insert_each(sx_ranked *items, ptrdiff_t n) {
    for (ptrdiff_t i = 1; i < n; i++) {
        sx_ranked item = items[i];
        ptrdiff_t place = i;
        for (; place > 0 && items[place - 1].value > item.value; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static int bit_length(uint64_t bits) { return 64 - __builtin_clzll(bits); }

/* Leaves every item within a few places of its own. Each level settles at least five bits of the
 * keys, which bounds the recursion. */
static void distribute(sx_ranked *items, sx_ranked *spare, ptrdiff_t n) {
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint64_t key = key_of(items[i].value);
        lowest = key < lowest ? key : lowest;
        highest = key > highest ? key : highest;
    }
    if (lowest == highest) return;
    int bits = (int)sx_min(bit_length((uint64_t)n), MOST_BITS);
    int shift = (int)sx_max(bit_length(highest - lowest) - bits, 0);
    ptrdiff_t n_buckets = (ptrdiff_t)((highest - lowest) >> shift) + 1;

    int32_t next[(1 << MOST_BITS) + 1];
    memset(next, 0, (size_t)(n_buckets + 1) * sizeof *next);
    for (ptrdiff_t i = 0; i < n; i++) next[((key_of(items[i].value) - lowest) >> shift) + 1]++;
    for (ptrdiff_t b = 0; b < n_buckets; b++) next[b + 1] += next[b];
    for (ptrdiff_t i = 0; i < n; i++)
        spare[next[(key_of(items[i].value) - lowest) >> shift]++] = items[i];
    memcpy(items, spare, (size_t)n * sizeof *items);

    for (ptrdiff_t b = 0, start = 0; b < n_buckets; start = next[b++])
        if (next[b] - start > FEW_ITEMS) distribute(items + start, spare, next[b] - start);
}

void sx_sort(sx_ranked *items, sx_ranked *spare, ptrdiff_t n) {
    if (n > FEW_ITEMS) distribute(items, spare, n);
    insert_each(items, n);
}

/* A row, below the key of its value as a float. */
static uint64_t rounded_item(double value, ptrdiff_t row) {
    const float rounded = (float)value + 0.0f;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return (uint64_t)(bits ^ (-(bits >> 31) | 1u << 31)) << 32 | (uint64_t)row;
}

/* Sorts the rows that have a value by its first 3 * bits bits as a float, the lowest digit first.
 * The result is in `to`. */
static inline ptrdiff_t sort_rounded(const double *values, ptrdiff_t n_rows, const int bits,
                                     uint64_t *from, uint64_t *to) {
    const int first_shift = 64 - 3 * bits;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    int32_t next[3][1 << MOST_BITS];
    for (int digit = 0; digit < 3; digit++) memset(next[digit], 0, sizeof(int32_t) << bits);
    ptrdiff_t n = 0;
    for (ptrdiff_t row = 0; row < n_rows; row++) {
        if (isnan(values[row])) continue;
        const uint64_t item = from[n++] = rounded_item(values[row], row);
        for (int digit = 0; digit < 3; digit++)
            next[digit][item >> (first_shift + digit * bits) & mask]++;
    }
    int32_t starts[3] = {0};
    for (int b = 0; b < 1 << bits; b++)
        for (int digit = 0; digit < 3; digit++) {
            const int32_t count = next[digit][b];
            next[digit][b] = starts[digit], starts[digit] += count;
        }
    for (int digit = 0; digit < 3; digit++) {
        for (ptrdiff_t i = 0; i < n; i++)
            to[next[digit][from[i] >> (first_shift + digit * bits) & mask]++] = from[i];
        uint64_t *emptied = from;
        from = to, to = emptied;
    }
    return n;
}

ptrdiff_t sx_sort_column(const double *values, ptrdiff_t n_rows, sx_ranked *items,
                         sx_ranked *spare) {
    ptrdiff_t n = 0;
    if (n_rows <= FEW_ROWS) {
        for (int32_t row = 0; row < n_rows; row++)
            items[n] = (sx_ranked){values[row], row, 0}, n += !isnan(values[row]);
        sx_sort(items, spare, n);
        return n;
    }
    /* Rounding never reverses two values, so only those with equal keys remain to be sorted. */
    uint64_t *rounded = (uint64_t *)spare;
    const int bits = n_rows <= SOME_ROWS ? 8 : MOST_BITS;
    n = bits == 8 ? sort_rounded(values, n_rows, 8, rounded + n_rows, rounded)
                  : sort_rounded(values, n_rows, MOST_BITS, rounded + n_rows, rounded);
    bool is_sorted = true;
    double last = -INFINITY;
    for (ptrdiff_t i = 0; i < n; i++) {
        const int32_t row = (int32_t)(rounded[i] & INT32_MAX);
        items[i] = (sx_ranked){values[row], row, (int32_t)(rounded[i] >> (64 - 3 * bits))};
        is_sorted &= last <= values[row], last = values[row];
    }
    for (ptrdiff_t i = 1; i < n && !is_sorted; i++) {
        if (items[i - 1].value <= items[i].value) continue;
        ptrdiff_t start = i - 1;
        while (start > 0 && items[start - 1].tag == items[i].tag) start--;
        while (i + 1 < n && items[i + 1].tag == items[start].tag) i++;
        sx_sort(items + start, spare, i + 1 - start);
    }
    return n;
}
