#include "boosting/layout.h"

#include <string.h>

enum {
    TALL_BLOCKS_PER_THREAD = 3,
    LISTED_SLOTS = 1 << 16,
    /* A listed slot costs about as much as this many bytes of a panel. */
    LISTING_COST = 2,
    /* Fewer columns do not repay a panel beside the lists, nor lists beside the panel. */
    FEW_COLUMNS = 12,
    /* Less work than this, in slots, does not repay handing it to another thread. */
    LEAST_SHARE = 3000,
};

typedef struct {
    const sx_bins *bins;
    sx_slotted_column *columns;
    ptrdiff_t first_position;
} column_survey;

static sx_status describe_column(void *data, ptrdiff_t j, int worker) {
    (void)worker;
    const column_survey *job = data;
    const sx_binned_column *source = job->bins->columns + j;
    const uint8_t *bins = sx_column_bins(job->bins, j);
    ptrdiff_t n = job->bins->x.n_rows, counts[SX_MISSING_BIN + 1] = {0};
    for (ptrdiff_t i = 0; i < n; i++) counts[bins[i]]++;

    sx_slotted_column column = {
        .source = source, .bins = bins, .position = job->first_position + j};
    for (int bin = 0; bin <= SX_MISSING_BIN; bin++)
        if (counts[bin] > counts[column.commonest]) column.commonest = bin;
    column.n_outside_commonest = n - counts[column.commonest];
    column.is_listed = column.n_outside_commonest * LISTING_COST < n;
    job->columns[column.position] = column;
    return SX_OK;
}

/* The bin of zero stands in for the commonest, even in a column where it is not. */
static sx_slotted_column describe_sparse_column(const sx_sparse_bins *bins, ptrdiff_t j) {
    const int64_t *start = bins->pattern.starts + j;
    sx_slotted_column column = {.source = bins->columns + j,
                                .bins = bins->codes + start[0],
                                .rows = bins->pattern.rows + start[0],
                                .n_entries = (ptrdiff_t)(start[1] - start[0]),
                                .position = j,
                                .commonest = bins->zero_bins[j],
                                .is_listed = true};
    for (ptrdiff_t e = 0; e < column.n_entries; e++)
        column.n_outside_commonest += column.bins[e] != column.commonest;
    return column;
}

/* Columns with the same bins share one table of slots. */
static sx_status assign_slots(sx_arena *arena, sx_histogram_layout *layout) {
    typedef uint8_t slot_table[SX_MISSING_BIN + 1];
    slot_table *tables =
        SX_TAKE(arena, slot_table, sx_min(layout->n_varying, 2 * (SX_MOST_BINS + 1)));
    if (arena->failed) return SX_NO_MEMORY;
    const uint8_t *known[SX_MOST_BINS + 1][2] = {0};
    layout->first_slots[0] = 0;
    for (ptrdiff_t j = 0; j < layout->n_varying; j++) {
        sx_slotted_column *column = layout->columns + j;
        int n_bins = column->source->n_bins, has_missing = column->source->has_missing;
        int run_length = (int)sx_blocks(n_bins + has_missing, SX_BIN_RUNS);
        if (!known[n_bins][has_missing]) {
            uint8_t *slots = *tables++;
            for (int i = 0; i < n_bins + has_missing; i++)
                slots[i < n_bins ? i : SX_MISSING_BIN] =
                    (uint8_t)(i % run_length * SX_BIN_RUNS + i / run_length);
            known[n_bins][has_missing] = slots;
        }
        column->slots = known[n_bins][has_missing];
        column->n_slots = run_length * SX_BIN_RUNS;
        if (j < layout->n_columns)
            layout->first_slots[j + 1] = layout->first_slots[j] + column->n_slots;
    }
    return SX_OK;
}

static void merge_small_kind(sx_slotted_column *columns, ptrdiff_t n) {
    ptrdiff_t n_listed = 0, n_dense = 0;
    for (ptrdiff_t j = 0; j < n; j++) {
        n_listed += columns[j].is_listed && columns[j].n_outside_commonest > 0;
        n_dense += !columns[j].is_listed;
    }
    if (sx_min(n_listed, n_dense) >= FEW_COLUMNS) return;
    for (ptrdiff_t j = 0; j < n; j++) columns[j].is_listed = n_dense < n_listed || columns[j].rows;
}

enum { IN_PANEL, LISTED, RARE };

/* Columns for panels come first, and the rare ones follow those that `n_columns` counts. */
static void order_columns(sx_histogram_layout *layout, const sx_slotted_column *given,
                          ptrdiff_t n_given) {
    for (int kind = IN_PANEL; kind <= RARE; kind++) {
        layout->n_columns = layout->n_varying;
        for (ptrdiff_t j = 0, rank = 0; j < n_given; j++) {
            if (given[j].n_outside_commonest == 0) continue;
            rank++;
            if ((sx_is_rare(given + j, layout->n_rows) ? RARE : given[j].is_listed) != kind)
                continue;
            ptrdiff_t at = layout->n_varying++;
            layout->columns[at] = given[j];
            layout->by_position[rank - 1] = kind == RARE ? ~(at - layout->n_columns) : at;
        }
    }
}

/* Of filling and searching a typical node, in the time that one slot takes. */
static ptrdiff_t cost_of(const sx_histogram_layout *layout, ptrdiff_t j) {
    const sx_slotted_column *column = layout->columns + j;
    return column->n_slots +
           (column->is_listed ? column->n_outside_commonest * LISTING_COST : layout->n_rows) / 10;
}

static bool can_join(const sx_histogram_layout *layout, ptrdiff_t first, ptrdiff_t j) {
    if (!layout->columns[j].is_listed) return j - first < SX_PANEL_COLUMNS;
    return layout->columns[first].is_listed &&
           layout->first_slots[j + 1] - layout->first_slots[first] <= LISTED_SLOTS;
}

/* Lists that threads share by columns are cut where an even share ends. */
static void form_groups(sx_histogram_layout *layout) {
    for (ptrdiff_t j = 0, share = 0; j < layout->n_columns; j++) {
        bool begins_share = j == layout->first_columns[share];
        share += begins_share;
        if (j == 0 || (begins_share && layout->columns[j].is_listed && !layout->is_tall) ||
            !can_join(layout, layout->groups[layout->n_groups - 1].first, j))
            layout->groups[layout->n_groups++] = (sx_column_group){.first = j};
        layout->groups[layout->n_groups - 1].last = j + 1;
    }
}

/* Shares out the columns evenly, but for cutting none of the lists that there are so far. */
static void form_shares(sx_histogram_layout *layout) {
    ptrdiff_t total = 0, spent = 0;
    for (ptrdiff_t j = 0; j < layout->n_columns; j++) total += cost_of(layout, j);
    ptrdiff_t wanted = sx_min(layout->n_threads, total / LEAST_SHARE + 1);
    layout->n_shares = 0;
    for (ptrdiff_t j = 0, g = 0; j < layout->n_columns; spent += cost_of(layout, j++)) {
        if (g < layout->n_groups && j == layout->groups[g].last) g++;
        if (layout->columns[j].is_listed && layout->n_groups && j > layout->groups[g].first)
            continue;
        if (spent * wanted >= total * layout->n_shares)
            layout->first_columns[layout->n_shares++] = j;
    }
    if (layout->n_shares == 0) layout->first_columns[layout->n_shares++] = 0;
    layout->first_columns[layout->n_shares] = layout->n_columns;
}

typedef struct {
    const sx_histogram_layout *layout;
    sx_column_group *group;
} packing;

static void pack_panel(void *data, ptrdiff_t block) {
    const packing *job = data;
    const sx_panel panel = job->group->panel;
    const sx_slotted_column *columns = job->layout->columns + job->group->first;
    ptrdiff_t first = block * SX_BLOCK_ROWS, last = sx_block_end(block, job->layout->n_rows);
    memset(panel.bytes + first * panel.stride, 0, (size_t)((last - first) * panel.stride));
    for (ptrdiff_t j = 0; j < panel.n_columns; j++) {
        const uint8_t *bins = columns[j].bins, *slots = columns[j].slots;
        for (ptrdiff_t i = first; i < last; i++) panel.bytes[i * panel.stride + j] = slots[bins[i]];
    }
}

/* Of a sparse column, the first entry whose row is not before this one. */
static ptrdiff_t first_entry_from(const sx_slotted_column *column, ptrdiff_t row) {
    ptrdiff_t low = 0, high = column->n_entries;
    while (low < high) {
        ptrdiff_t middle = (low + high) / 2;
        if (column->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void count_listed(void *data, ptrdiff_t block) {
    const packing *job = data;
    ptrdiff_t first = block * SX_BLOCK_ROWS, last = sx_block_end(block, job->layout->n_rows);
    ptrdiff_t *counts = job->group->lists.starts;
    for (ptrdiff_t j = job->group->first; j < job->group->last; j++) {
        const sx_slotted_column *column = job->layout->columns + j;
        const uint8_t *bins = column->bins;
        int commonest = column->commonest;
        if (column->rows)
            for (ptrdiff_t e = first_entry_from(column, first),
                           end = first_entry_from(column, last);
                 e < end; e++)
                counts[column->rows[e]] += bins[e] != commonest;
        else
            for (ptrdiff_t i = first; i < last; i++) counts[i] += bins[i] != commonest;
    }
    for (ptrdiff_t i = first; i < last; i++) counts[i] = sx_round_up(counts[i], SX_LIST_STEP);
}

static uint16_t listed_slot(const packing *job, ptrdiff_t j, int bin) {
    const ptrdiff_t *first_slots = job->layout->first_slots;
    return (uint16_t)(first_slots[j] - first_slots[job->group->first] +
                      job->layout->columns[j].slots[bin]);
}

/* A commonest bin takes what the others leave of the total, so whatever is added to it is lost. */
static void pad_lists(const packing *job, ptrdiff_t first, ptrdiff_t last) {
    const sx_column_group *group = job->group;
    uint16_t padding[SX_LIST_STEP];
    for (int k = 0; k < SX_LIST_STEP; k++) {
        ptrdiff_t j = sx_min(group->first + k, group->last - 1);
        padding[k] = listed_slot(job, j, job->layout->columns[j].commonest);
    }
    for (ptrdiff_t i = first; i < last; i++)
        for (ptrdiff_t k = group->lists.starts[i] % SX_LIST_STEP; k > 0; k--)
            group->lists.slots[--group->lists.starts[i]] = padding[k];
}

/* Each start begins at the end of its row's list, and steps back as the list is written. */
static void pack_lists(void *data, ptrdiff_t block) {
    const packing *job = data;
    const sx_slot_lists lists = job->group->lists;
    ptrdiff_t first = block * SX_BLOCK_ROWS, last = sx_block_end(block, job->layout->n_rows);
    for (ptrdiff_t j = job->group->first; j < job->group->last; j++) {
        const sx_slotted_column *column = job->layout->columns + j;
        const int32_t *rows = column->rows;
        ptrdiff_t end = rows ? first_entry_from(column, last) : last;
        for (ptrdiff_t e = rows ? first_entry_from(column, first) : first; e < end; e++)
            if (column->bins[e] != column->commonest)
                lists.slots[--lists.starts[rows ? rows[e] : e]] =
                    listed_slot(job, j, column->bins[e]);
    }
    pad_lists(job, first, last);
}

static sx_status visit_rows(sx_run *run, sx_block_visitor visit, packing job) {
    ptrdiff_t n = job.layout->n_rows, n_cells = n * (job.group->last - job.group->first);
    return sx_visit_blocks(run, sx_blocks(n, SX_BLOCK_ROWS), n_cells, visit, &job);
}

static sx_status make_panel(sx_run *run, sx_arena *arena, packing job) {
    ptrdiff_t width = job.group->last - job.group->first;
    ptrdiff_t stride = sx_round_up(width, SX_STRIP_COLUMNS);
    /* A row that straddles two cache lines costs two fetches. */
    if (stride > SX_PANEL_COLUMNS * 3 / 4) stride = SX_PANEL_COLUMNS;
    ptrdiff_t size = job.layout->n_rows * stride + SX_STRIP_COLUMNS;
    job.group->panel = (sx_panel){SX_TAKE(arena, uint8_t, size), width, stride};
    return arena->failed ? SX_NO_MEMORY : visit_rows(run, pack_panel, job);
}

static sx_status make_lists(sx_run *run, sx_arena *arena, packing job) {
    sx_slot_lists *lists = &job.group->lists;
    ptrdiff_t n = job.layout->n_rows;
    lists->starts = SX_TAKE_ZEROED(arena, ptrdiff_t, n + 1);
    if (arena->failed) return SX_NO_MEMORY;
    SX_TRY(visit_rows(run, count_listed, job));
    for (ptrdiff_t i = 0; i < n; i++) lists->starts[i + 1] += lists->starts[i];
    lists->slots = SX_TAKE(arena, uint16_t, lists->starts[n]);
    return arena->failed ? SX_NO_MEMORY : visit_rows(run, pack_lists, job);
}

const uint8_t *sx_bins_by_row(const sx_slotted_column *column, ptrdiff_t n_rows, uint8_t *room) {
    if (!column->rows) return column->bins;
    memset(room, column->commonest, (size_t)n_rows);
    for (ptrdiff_t e = 0; e < column->n_entries; e++) room[column->rows[e]] = column->bins[e];
    return room;
}

bool sx_is_tall(ptrdiff_t n_rows, int n_threads) {
    return n_rows / SX_BLOCK_ROWS >= n_threads * TALL_BLOCKS_PER_THREAD;
}

sx_status sx_lay_out(sx_run *run, sx_arena *arena, const sx_layout_plan *plan,
                     sx_histogram_layout *layout) {
    ptrdiff_t n_sparse = plan->sparse ? plan->sparse->pattern.n_columns : 0, n_columns = n_sparse;
    for (ptrdiff_t t = 0; t < plan->n_tables; t++) n_columns += plan->tables[t]->x.n_columns;
    *layout = (sx_histogram_layout){
        .n_rows = plan->sparse ? plan->sparse->pattern.n_rows : plan->tables[0]->x.n_rows,
        .n_positions = n_columns,
        .n_entries = plan->sparse ? (ptrdiff_t)plan->sparse->pattern.starts[n_sparse] : 0,
        .columns = SX_TAKE(arena, sx_slotted_column, n_columns),
        .by_position = SX_TAKE(arena, ptrdiff_t, n_columns),
        .first_slots = SX_TAKE(arena, ptrdiff_t, n_columns + 1),
        .first_columns = SX_TAKE(arena, ptrdiff_t, plan->n_threads + 1),
        .n_threads = plan->n_threads,
    };
    column_survey job = {NULL, SX_TAKE(arena, sx_slotted_column, n_columns), n_sparse};
    if (arena->failed) return SX_NO_MEMORY;
    for (ptrdiff_t j = 0; j < n_sparse; j++)
        job.columns[j] = describe_sparse_column(plan->sparse, j);
    for (ptrdiff_t t = 0; t < plan->n_tables; t++) {
        job.bins = plan->tables[t];
        SX_TRY(sx_parallel_for(run, job.bins->x.n_columns, describe_column, &job));
        job.first_position += job.bins->x.n_columns;
    }
    merge_small_kind(job.columns, n_columns);
    order_columns(layout, job.columns, n_columns);
    SX_TRY(assign_slots(arena, layout));
    layout->is_tall = plan->is_tall;
    layout->groups = SX_TAKE(arena, sx_column_group, layout->n_columns);
    if (arena->failed) return SX_NO_MEMORY;
    form_shares(layout);
    form_groups(layout);
    form_shares(layout);
    for (sx_column_group *group = layout->groups; group < layout->groups + layout->n_groups;
         group++) {
        bool listed = layout->columns[group->first].is_listed;
        SX_TRY((listed ? make_lists : make_panel)(run, arena, (packing){layout, group}));
    }
    if (layout->n_varying == layout->n_columns) return SX_OK;
    if (!(layout->rare = SX_TAKE(arena, sx_rare_columns, 1))) return SX_NO_MEMORY;
    *layout->rare = (sx_rare_columns){.n_rows = layout->n_rows,
                                      .n_columns = layout->n_varying - layout->n_columns,
                                      .columns = layout->columns + layout->n_columns};
    return sx_make_bands(run, arena, plan->n_threads, layout->rare);
}

static void append_layout(sx_histogram_layout *to, const sx_histogram_layout *from) {
    ptrdiff_t first = to->n_columns;
    for (ptrdiff_t j = 0; j < from->n_columns; j++) {
        to->columns[first + j] = from->columns[j];
        to->columns[first + j].position += to->n_positions;
        to->first_slots[first + j + 1] = to->first_slots[first + j] + from->columns[j].n_slots;
    }
    for (ptrdiff_t i = 0; i < from->n_varying; i++)
        to->by_position[to->n_varying++] = first + from->by_position[i];
    for (ptrdiff_t g = 0; g < from->n_groups; g++) {
        sx_column_group group = from->groups[g];
        group.first += first, group.last += first;
        to->groups[to->n_groups++] = group;
    }
    to->n_columns += from->n_columns;
    to->n_positions += from->n_positions;
}

sx_status sx_join_layouts(sx_arena *arena, const sx_histogram_layout *first,
                          const sx_histogram_layout *second, sx_histogram_layout *joined) {
    ptrdiff_t n_columns = first->n_columns + second->n_columns;
    *joined = (sx_histogram_layout){
        .n_rows = first->n_rows,
        .n_threads = second->n_threads,
        .is_tall = second->is_tall,
        .n_entries = first->n_entries,
        .rare = first->rare,
        .columns = SX_TAKE(arena, sx_slotted_column, n_columns),
        .by_position = SX_TAKE(arena, ptrdiff_t, first->n_varying + second->n_varying),
        .first_slots = SX_TAKE_ZEROED(arena, ptrdiff_t, n_columns + 1),
        .groups = SX_TAKE(arena, sx_column_group, first->n_groups + second->n_groups),
        .first_columns = SX_TAKE(arena, ptrdiff_t, second->n_threads + 1),
    };
    if (arena->failed) return SX_NO_MEMORY;
    append_layout(joined, first);
    append_layout(joined, second);
    form_shares(joined);
    return SX_OK;
}
