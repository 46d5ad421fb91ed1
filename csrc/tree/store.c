#include "tree/store.h"

#include <math.h>
#include <string.h>

#include "runtime/matrix.h"

sx_status sx_reserve_nodes(sx_store *store, ptrdiff_t count) {
    ptrdiff_t n = store->n_nodes, room = sx_max(n + count, 2 * store->node_room);
    if (n + count <= store->node_room) return SX_OK;
    sx_node *nodes = sx_retake(&store->arena, store->nodes, n, room, sizeof *nodes);
    if (!nodes) return SX_NO_MEMORY;
    store->nodes = nodes;
    double *values = sx_retake(&store->arena, store->values, n, room, sizeof *values);
    if (!values) return SX_NO_MEMORY;
    store->values = values;
    store->node_room = room;
    return SX_OK;
}

static sx_status reserve_levels(sx_store *store, ptrdiff_t count) {
    ptrdiff_t n = store->n_levels, room = sx_max(n + count, 2 * store->level_room);
    if (n + count <= store->level_room) return SX_OK;
    int32_t *levels = sx_retake(&store->arena, store->levels, n, room, sizeof *levels);
    if (!levels) return SX_NO_MEMORY;
    store->levels = levels;
    store->level_room = room;
    return SX_OK;
}

sx_status sx_add_nodes(sx_store *store, ptrdiff_t count) {
    if (store->n_nodes + count - sx_open_root(store) > INT32_MAX) return SX_NO_MEMORY;
    SX_TRY(sx_reserve_nodes(store, count));
    for (; count > 0; count--, store->n_nodes++) {
        store->nodes[store->n_nodes] = (sx_node){SX_LEAF, 0};
        store->values[store->n_nodes] = 0;
    }
    return SX_OK;
}

sx_status sx_add_subset(sx_store *store, const int32_t *entries, ptrdiff_t count, double *value) {
    SX_TRY(reserve_levels(store, count + 1));
    *value = (double)store->n_levels;
    store->levels[store->n_levels++] = (int32_t)count;
    for (ptrdiff_t i = 0; i < count; i++) store->levels[store->n_levels++] = entries[i];
    return SX_OK;
}

sx_status sx_close_tree(sx_store *store) {
    if (store->n_trees + 2 > store->tree_room) {
        ptrdiff_t room = 2 * store->tree_room + 2;
        int64_t *starts =
            sx_retake(&store->arena, store->starts, store->tree_room, room, sizeof *starts);
        if (!starts) return SX_NO_MEMORY;
        store->starts = starts;
        store->tree_room = room;
    }
    store->starts[0] = 0;
    store->starts[++store->n_trees] = store->n_nodes;
    return SX_OK;
}

sx_status sx_append_trees(sx_store *store, const sx_trees *from) {
    if (from->n_trees == 0) return SX_OK;
    SX_TRY(sx_reserve_nodes(store, (ptrdiff_t)from->starts[from->n_trees]));
    SX_TRY(reserve_levels(store, from->n_levels));
    double moved_by = (double)store->n_levels;
    for (ptrdiff_t i = 0; i < from->n_levels; i++)
        store->levels[store->n_levels++] = from->levels[i];
    for (ptrdiff_t t = 0; t < from->n_trees; t++) {
        for (int64_t i = from->starts[t]; i < from->starts[t + 1]; i++, store->n_nodes++) {
            store->nodes[store->n_nodes] = from->nodes[i];
            store->values[store->n_nodes] = from->values[i];
            if (from->nodes[i].rule & SX_SUBSET) store->values[store->n_nodes] += moved_by;
        }
        SX_TRY(sx_close_tree(store));
    }
    return SX_OK;
}

static bool is_sound_split(const sx_trees *trees, int32_t rule, double value,
                           ptrdiff_t *n_columns) {
    *n_columns = sx_max(*n_columns, (rule & SX_KEY) + 1);
    if (!(rule & SX_SUBSET)) return !isnan(value);
    if (!(value >= 0 && value < (double)trees->n_levels)) return false;
    int32_t count = trees->levels[(ptrdiff_t)value];
    return count > 0 && count < trees->n_levels - (ptrdiff_t)value;
}

static bool is_sound_tree(const sx_trees *trees, ptrdiff_t t, ptrdiff_t *n_columns,
                          ptrdiff_t *n_outputs) {
    const sx_node *nodes = trees->nodes + trees->starts[t];
    const double *values = trees->values + trees->starts[t];
    int64_t size = trees->starts[t + 1] - trees->starts[t];
    for (int64_t i = 0; i < size; i++) {
        int32_t rule = nodes[i].rule, child = nodes[i].child;
        if (rule & SX_LEAF) {
            *n_outputs = sx_max(*n_outputs, (rule & SX_KEY) + 1);
            if (!isfinite(values[i]) || (rule & ~SX_KEY) != SX_LEAF) return false;
            if (child && !(child > i && child < size && nodes[child].rule & SX_LEAF)) return false;
        } else {
            if (child <= i || child >= size - 1) return false;
            if (!is_sound_split(trees, rule, values[i], n_columns)) return false;
            if (rule & SX_MISSING_STOPS && !trees->surrogate_starts) return false;
        }
    }
    return size <= INT32_MAX;
}

static bool rises_to(const int64_t *starts, ptrdiff_t n, int least_step, ptrdiff_t end) {
    for (ptrdiff_t i = 0; i < n; i++)
        if (starts[i] > end || starts[i] + least_step > starts[i + 1]) return false;
    return starts[0] == 0 && starts[n] == end;
}

bool sx_trees_are_sound(const sx_trees *trees, ptrdiff_t n_nodes, ptrdiff_t n_surrogates,
                        ptrdiff_t *n_columns, ptrdiff_t *n_outputs) {
    *n_columns = *n_outputs = 0;
    if (!rises_to(trees->starts, trees->n_trees, 1, n_nodes)) return false;
    for (ptrdiff_t t = 0; t < trees->n_trees; t++)
        if (!is_sound_tree(trees, t, n_columns, n_outputs)) return false;
    if (!trees->surrogate_starts) return true;
    for (ptrdiff_t s = 0; s < n_surrogates; s++)
        if (!is_sound_split(trees, trees->surrogate_rules[s], trees->surrogate_values[s],
                            n_columns))
            return false;
    return rises_to(trees->surrogate_starts, n_nodes, 0, n_surrogates);
}
