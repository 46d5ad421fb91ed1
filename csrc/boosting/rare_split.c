#include "boosting/rare_split.h"

#include <string.h>

#include "boosting/batch.h"

enum { CHUNK_BANDS = 1024, ROWS_PER_POLL = 4096, AHEAD = 8, CHAINED = 127 };

/* Of a row or a band. All are whole numbers, so subtraction is exact. Q is rounded up, and is never
 * below H. */
typedef struct {
    _Alignas(32) double gradient;
    double hessian, squares, weight;
} moments;

static void add_moments(moments *to, double sign, moments added) {
    *to = (moments){to->gradient + sign * added.gradient, to->hessian + sign * added.hessian,
                    to->squares + sign * added.squares, to->weight + sign * added.weight};
}

/* A band's mark is 0 if it is empty, CHAINED unless it is alone, and otherwise rises with Q. Most
 * bands are passed over by their marks, eight at a time. */
typedef struct {
    ptrdiff_t n_bands;
    moments *sums;
    uint8_t *marks;
} marked_bands;

struct sx_rare_searcher {
    const sx_rare_columns *rare;
    const sx_partition *rows;
    sx_batch *batch;
    moments *by_row;
    int32_t *labels;   /* by row; -1 unless it is sampled */
    uint32_t *counted; /* the rows of the node being counted */
    ptrdiff_t n_counted;
    sx_column_score *scored[2]; /* for a node and its sibling */
    atomic_ptrdiff_t n_scored[2];
};

typedef struct {
    sx_run *run;
    sx_rare_searcher *searcher;
    const sx_rare_node *nodes;
    int n_nodes;
} search;

ptrdiff_t sx_band_bytes(const sx_rare_columns *rare) {
    return rare->n_bands * (ptrdiff_t)(sizeof(moments) + 1);
}

static marked_bands bands_of(const sx_rare_columns *rare, const sx_band_share *share,
                             const sx_rare_node *node) {
    moments *sums = node->band_sums;
    return (marked_bands){share->last - share->first, sums + share->first,
                          (uint8_t *)(sums + rare->n_bands) + share->first};
}

sx_rare_searcher *sx_new_rare_searcher(sx_arena *arena, const sx_rare_columns *rare,
                                       const sx_partition *rows, ptrdiff_t n_channels) {
    sx_rare_searcher *searcher = SX_TAKE(arena, sx_rare_searcher, 1);
    if (arena->failed) return NULL;
    *searcher = (sx_rare_searcher){.rare = rare,
                                   .rows = rows,
                                   .batch = sx_new_batch(arena, n_channels, 0),
                                   .by_row = SX_TAKE(arena, moments, rare->n_rows),
                                   .labels = SX_TAKE(arena, int32_t, rare->n_rows),
                                   .counted = SX_TAKE(arena, uint32_t, rare->n_rows)};
    for (int side = 0; side < 2; side++)
        searcher->scored[side] = SX_TAKE(arena, sx_column_score, rare->n_columns);
    return arena->failed ? NULL : searcher;
}

/* From the exponent and the first bit after the point. Requires 1 <= squares < 2^62. */
static uint8_t mark_of(double squares) {
    uint64_t bits;
    memcpy(&bits, &squares, sizeof bits);
    return (uint8_t)((bits >> 51) - 2 * 1023 + 1);
}

static void set_mark(const sx_band *bands, marked_bands node, ptrdiff_t b) {
    double squares = node.sums[b].squares;
    node.marks[b] = squares == 0 ? 0 : bands[b].is_alone ? mark_of(squares) : CHAINED;
}

/* Lists the bands of the chunk that begins at `first` whose marks are at least `least`. */
static int find_marked(marked_bands node, ptrdiff_t first, int least, uint32_t *found) {
    const uint64_t ones = 0x0101010101010101u;
    int n = 0;
    for (ptrdiff_t b = first; b < sx_min(first + CHUNK_BANDS, node.n_bands); b += SX_BAND_STEP) {
        uint64_t passes = 0, marks;
        for (int i = 0; i < SX_BAND_STEP; i += 8) {
            memcpy(&marks, node.marks + b + i, sizeof marks);
            /* The sum carries into the top bit of each byte, and the product gathers those bits. */
            passes |= ((marks + ones * (128 - least)) >> 7 & ones) * 0x0102040810204080u >> 56 << i;
        }
        for (; passes; passes &= passes - 1) found[n++] = (uint32_t)(b + __builtin_ctzll(passes));
    }
    return n;
}

static void clear_bands(marked_bands node) {
    uint32_t found[CHUNK_BANDS];
    for (ptrdiff_t first = 0; first < node.n_bands; first += CHUNK_BANDS)
        for (int i = 0, n = find_marked(node, first, 1, found); i < n; i++)
            node.sums[found[i]] = (moments){0}, node.marks[found[i]] = 0;
}

static sx_status add_rows(const search *job, const sx_band_share *share, marked_bands node) {
    const uint32_t *rows = job->searcher->counted, *listed = share->listed;
    const ptrdiff_t *starts = share->starts;
    for (ptrdiff_t i = 0, n = job->searcher->n_counted; i < n; i++) {
        if (i % ROWS_PER_POLL == ROWS_PER_POLL - 1 && sx_stopped(job->run)) return SX_STOPPED;
        if (i + AHEAD < n) {
            __builtin_prefetch(starts + rows[i + AHEAD]);
            const uint32_t *later = listed + starts[rows[i + AHEAD / 2]];
            for (int line = 0; line < 4; line++) __builtin_prefetch(later + 16 * line);
        }
        moments row = job->searcher->by_row[rows[i]];
        for (ptrdiff_t e = starts[rows[i]], end = starts[rows[i] + 1]; e < end; e++) {
            uint32_t b = listed[e];
            add_moments(node.sums + b, 1, row);
            node.marks[b] = 1;
        }
    }
    return SX_OK;
}

/* Marks the bands that rows were added to, and takes their sums from the sibling's. */
static void settle_bands(const sx_band *bands, marked_bands node, const marked_bands *sibling) {
    uint32_t found[CHUNK_BANDS];
    for (ptrdiff_t first = 0; first < node.n_bands; first += CHUNK_BANDS)
        for (int i = 0, n = find_marked(node, first, 1, found); i < n; i++) {
            set_mark(bands, node, found[i]);
            if (!sibling) continue;
            add_moments(sibling->sums + found[i], -1, node.sums[found[i]]);
            set_mark(bands, *sibling, found[i]);
        }
}

sx_column_sums sx_count_rare_column(const sx_rare_searcher *searcher, ptrdiff_t label,
                                    sx_column_sums sums, sx_lone_histogram *room) {
    const sx_slotted_column *column = sums.column;
    ptrdiff_t n_channels = sums.rules->n_channels, stride = column->n_slots, n = 0;
    sums = sx_empty_column(sums, room);
    uint16_t held[SX_MOST_RARE_ENTRIES];
    for (ptrdiff_t e = 0; e < column->n_entries; e++) {
        held[n] = (uint16_t)e;
        n += searcher->labels[column->rows[e]] == label;
    }
    for (ptrdiff_t c = 0; c < n_channels; c++) {
        sx_sums *slots = room->slots + c * stride, rest = sums.totals[c];
        for (ptrdiff_t i = 0; i < n; i++) {
            const moments *row = searcher->by_row + column->rows[held[i]];
            sx_sums added = c ? (sx_sums){0, row->weight} : (sx_sums){row->gradient, row->hessian};
            sx_sums *slot = slots + column->slots[column->bins[held[i]]];
            *slot = sx_plus(*slot, added), rest = sx_minus(rest, added);
        }
        sx_sums *zero = slots + column->slots[column->commonest];
        *zero = sx_plus(*zero, rest);
    }
    return sums;
}

/* What a band must reach. The margins cover the rounding of the bounds and of the scores. */
typedef struct {
    double mean, hessian; /* the node's */
    double rate;          /* the least D^2 / S, for each unit of H - S */
    double min_hessian, min_weight;
} bar;

static const double MARGIN = 64;

static double rate_of(double to_beat, double hessian) {
    return 0.999 * to_beat / (hessian * hessian);
}

/* Centring multiplies Q by at most (1 + |mean|)^2, since H <= Q. */
static int least_mark(const bar *to_pass) {
    double growth = (1 + fabs(to_pass->mean)) * (1 + fabs(to_pass->mean));
    double least = (to_pass->rate * to_pass->hessian - MARGIN) / (growth + to_pass->rate);
    return mark_of(least > 1 ? least : 1);
}

/* The bounds of the header, cleared of divisions and roots. `before` sums the earlier bands. */
static bool may_win(const bar *to_pass, const moments *before, const moments *band,
                    bool is_one_bin) {
    double mean = to_pass->mean, hessian = before->hessian + band->hessian;
    double needed = to_pass->rate * (to_pass->hessian - hessian) - MARGIN;
    double d_before = before->gradient - mean * before->hessian;
    double d = band->gradient - mean * band->hessian;
    double q = band->squares - mean * (band->gradient + d);
    double h_before = before->hessian > 1 ? before->hessian : 1;
    double middle = (d_before + d / 2) * (d_before + d / 2);
    double reach = (q + MARGIN) * band->hessian / 4, gap = needed * h_before - middle - reach;
    bool within = (d_before * d_before >= (needed - q) * h_before) &
                  ((gap <= 0) | (4 * middle * reach >= gap * gap));
    bool at_end = (d_before + d) * (d_before + d) >= needed * hessian;
    return (at_end | (within & !is_one_bin)) & (hessian >= to_pass->min_hessian) &
           (before->weight + band->weight >= to_pass->min_weight);
}

static double score_column(const search *job, int side, ptrdiff_t j, double to_beat) {
    sx_rare_searcher *searcher = job->searcher;
    const sx_rare_node *node = job->nodes + side;
    if (node->is_drawn && !node->is_drawn[j]) return 0;
    sx_lone_histogram room;
    sx_column_sums sums = node->sums;
    sums.column = searcher->rare->columns + j;
    sums = sx_count_rare_column(searcher, node->label, sums, &room);
    double score = sx_best_cut_score(sx_histogram_kernels_at(job->run->level), &sums, to_beat);
    if (score >= to_beat)
        searcher->scored[side][searcher->n_scored[side]++] = (sx_column_score){sums.column, score};
    return score;
}

static sx_status screen_bands(const search *job, int side, const sx_band *bands,
                              marked_bands held) {
    const sx_column_sums *node = &job->nodes[side].sums;
    sx_sums total = node->totals[0];
    if (total.hessian == 0) return SX_OK;
    double to_beat = fmax(job->nodes[side].to_beat, SX_NOISE_GAIN / 2 * total.hessian);
    bar to_pass = {total.gradient / total.hessian, total.hessian, rate_of(to_beat, total.hessian),
                   node->rules->min_hessian, node->rules->min_weight};
    uint32_t found[CHUNK_BANDS];
    moments before = {0};
    int64_t chain = -1, last_scored = -1;
    for (ptrdiff_t first = 0; first < held.n_bands; first += CHUNK_BANDS) {
        for (int i = 0, n = find_marked(held, first, least_mark(&to_pass), found); i < n; i++) {
            sx_band band = bands[found[i]];
            double kept = band.chain == chain;
            before =
                (moments){kept * before.gradient, kept * before.hessian, 0, kept * before.weight};
            if (may_win(&to_pass, &before, held.sums + found[i], band.is_one_bin) &&
                band.chain / 2 != last_scored) {
                last_scored = band.chain / 2;
                to_beat = sx_raise_bar(to_beat, score_column(job, side, last_scored, to_beat));
                to_pass.rate = rate_of(to_beat, total.hessian);
            }
            add_moments(&before, 1, held.sums[found[i]]);
            chain = band.chain;
        }
        if (sx_stopped(job->run)) return SX_STOPPED;
    }
    return SX_OK;
}

static sx_status search_share(void *data, ptrdiff_t index, int worker) {
    (void)worker;
    const search *job = data;
    const sx_rare_columns *rare = job->searcher->rare;
    const sx_band_share *share = rare->shares + index;
    const sx_band *bands = rare->bands + share->first;
    marked_bands held[2];
    for (int side = 0; side < 2; side++)
        held[side] = bands_of(rare, share, job->nodes + side % job->n_nodes);
    clear_bands(held[0]);
    SX_TRY(add_rows(job, share, held[0]));
    settle_bands(bands, held[0], job->n_nodes > 1 ? held + 1 : NULL);
    for (int side = 0; side < job->n_nodes; side++)
        SX_TRY(screen_bands(job, side, bands, held[side]));
    return SX_OK;
}

static moments moments_of(const sx_batch *batch, ptrdiff_t i) {
    sx_sums sums = batch->sums[0][i];
    double squares = (double)(int64_t)(sums.gradient * sums.gradient / sums.hessian) + 1;
    return (moments){sums.gradient, sums.hessian, squares > sums.hessian ? squares : sums.hessian,
                     batch->n_channels > 1 ? batch->sums[1][i].hessian : 0};
}

/* The root also sets the rows' moments, which serve the whole tree. */
static void label_rows(const sx_run *run, sx_rare_searcher *searcher, const sx_targets *targets,
                       ptrdiff_t node) {
    const sx_partition *rows = searcher->rows;
    sx_batch *batch = searcher->batch;
    sx_row_reader reader = {sx_histogram_kernels_at(run->level), rows, node, 0, rows->n_blocks, 0};
    sx_sums totals[SX_MOST_CHANNELS] = {0};
    if (node == 0) memset(searcher->labels, -1, (size_t)rows->n_rows * sizeof *searcher->labels);
    searcher->n_counted = 0;
    for (sx_read_ahead(&reader, batch); batch->n_next > 0;) {
        sx_load_batch(&reader, targets, batch, totals);
        for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
            uint32_t row = searcher->counted[searcher->n_counted++] = batch->rows[i];
            searcher->labels[row] = (int32_t)node;
            if (node == 0) searcher->by_row[row] = moments_of(batch, i);
        }
    }
}

sx_status sx_search_rare(sx_run *run, sx_rare_searcher *searcher, const sx_targets *targets,
                         sx_rare_node *nodes, int n_nodes) {
    label_rows(run, searcher, targets, nodes[0].label);
    searcher->n_scored[0] = searcher->n_scored[1] = 0;
    SX_TRY(sx_parallel_for(run, searcher->rare->n_shares, search_share,
                           &(search){run, searcher, nodes, n_nodes}));
    for (int side = 0; side < n_nodes; side++)
        nodes[side].scored = searcher->scored[side],
        nodes[side].n_scored = searcher->n_scored[side];
    return SX_OK;
}
