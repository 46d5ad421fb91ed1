#include "tree/route.h"

#include <math.h>

static sx_side side_of_level(const int32_t *subset, double level) {
    if (!(level >= 0 && level < SX_KEY)) return SX_UNDECIDED;
    const int32_t *entry = subset + 1, last_entry = 2 * (int32_t)level + 1;
    for (size_t n = (size_t)subset[0]; n > 1; n -= n / 2)
        entry += n / 2 & -(size_t)(entry[n / 2] <= last_entry);
    return *entry >> 1 == level ? (sx_side)(*entry & 1) : SX_UNDECIDED;
}

sx_side sx_side_of(int32_t rule, double value, const int32_t *levels, double x) {
    if (rule & SX_SUBSET) return side_of_level(levels + (ptrdiff_t)value, x);
    if (isnan(x)) return SX_UNDECIDED;
    return (x < value) == !(rule & SX_REVERSED) ? SX_LEFT : SX_RIGHT;
}

sx_side sx_route(const sx_trees *trees, ptrdiff_t at, const sx_matrix *x, ptrdiff_t row) {
    int32_t rule = trees->nodes[at].rule;
    sx_side side =
        sx_side_of(rule, trees->values[at], trees->levels, *sx_cell(x, row, rule & SX_KEY));
    if (trees->surrogate_starts) {
        int64_t end = trees->surrogate_starts[at + 1];
        for (int64_t s = trees->surrogate_starts[at]; s < end && side == SX_UNDECIDED; s++) {
            int32_t other = trees->surrogate_rules[s];
            side = sx_side_of(other, trees->surrogate_values[s], trees->levels,
                              *sx_cell(x, row, other & SX_KEY));
        }
    }
    if (side != SX_UNDECIDED || rule & SX_MISSING_STOPS) return side;
    return rule & SX_MISSING_RIGHT ? SX_RIGHT : SX_LEFT;
}
