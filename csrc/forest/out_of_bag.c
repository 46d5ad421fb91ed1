#include "forest/forest.h"
#include "tree/walk.h"

enum { LEAST_CHUNK_WORDS = 16, MOST_CHUNKS = 16, NO_VERDICT = -1 };

/* Each chunk of rows counts apart what every tree changes, so no sum depends on the threads. */
typedef struct {
    sx_run *run;
    const sx_trees *trees;
    const sx_bagged_rows *rows;
    const uint64_t *left_out;
    ptrdiff_t n_words, chunk_words;
    double *sums;
    int32_t *verdicts;
    double *changes; /* [chunk][tree][class][judged, wrong] */
} hearing;

static void add_vote(const hearing *job, ptrdiff_t root, int32_t leaf, ptrdiff_t row,
                     double *changes) {
    const sx_node *nodes = job->trees->nodes + root;
    double *sums = job->sums + row * job->rows->n_classes;
    int32_t before = job->verdicts[row], verdict = before == NO_VERDICT ? 0 : before;
    do {
        int32_t k = nodes[leaf].rule & SX_KEY;
        sums[k] += job->trees->values[root + leaf];
        verdict =
            (sums[k] > sums[verdict]) | ((sums[k] == sums[verdict]) & (k < verdict)) ? k : verdict;
    } while ((leaf = nodes[leaf].child));
    if (verdict == before) return;
    int32_t truth = job->rows->y[row];
    double weight = job->rows->weight[row];
    changes[2 * truth] += weight * (before == NO_VERDICT);
    changes[2 * truth + 1] +=
        weight * ((verdict != truth) - (before != NO_VERDICT && before != truth));
    job->verdicts[row] = verdict;
}

static sx_status hear_trees(const hearing *job, ptrdiff_t chunk, sx_walk_room *room) {
    ptrdiff_t *rows = SX_TAKE(&room->arena, ptrdiff_t, 64 * job->chunk_words);
    int32_t *leaves = SX_TAKE(&room->arena, int32_t, 64 * job->chunk_words);
    if (room->arena.failed) return SX_NO_MEMORY;
    ptrdiff_t first = chunk * job->chunk_words,
              end = sx_min(first + job->chunk_words, job->n_words);
    ptrdiff_t n_trees = job->trees->n_trees, n_changes = 2 * job->rows->n_classes;
    for (ptrdiff_t t = 0; t < n_trees; t++) {
        if (sx_stopped(job->run)) return SX_STOPPED;
        ptrdiff_t n = 0;
        for (ptrdiff_t word = first; word < end; word++)
            for (uint64_t bits = job->left_out[t * job->n_words + word]; bits; bits &= bits - 1)
                rows[n++] = 64 * word + __builtin_ctzll(bits);
        SX_TRY(sx_find_leaves(job->trees, t, &job->rows->x, rows, n, room, leaves));
        double *changes = job->changes + (chunk * n_trees + t) * n_changes;
        for (ptrdiff_t i = 0; i < n; i++)
            add_vote(job, (ptrdiff_t)job->trees->starts[t], leaves[i], rows[i], changes);
    }
    return SX_OK;
}

static sx_status hear_chunk(void *job, ptrdiff_t chunk, int worker) {
    (void)worker;
    sx_walk_room room = {0};
    sx_status status = hear_trees(job, chunk, &room);
    sx_release(&room.arena);
    return status;
}

static void add_up_changes(const hearing *job, ptrdiff_t n_chunks, const sx_out_of_bag *results) {
    ptrdiff_t n_classes = job->rows->n_classes, size = job->trees->n_trees * n_classes;
    for (ptrdiff_t chunk = 0; chunk < n_chunks; chunk++)
        for (ptrdiff_t i = 0; i < size; i++) {
            results->judged[i] += job->changes[2 * (chunk * size + i)];
            results->wrong[i] += job->changes[2 * (chunk * size + i) + 1];
        }
    for (ptrdiff_t i = n_classes; i < size; i++) {
        results->judged[i] += results->judged[i - n_classes];
        results->wrong[i] += results->wrong[i - n_classes];
    }
}

sx_status sx_judge_out_of_bag(sx_run *run, const sx_trees *trees, const sx_bagged_rows *rows,
                              const uint64_t *left_out, const sx_out_of_bag *results) {
    hearing job = {run, trees, rows, left_out, .sums = results->sums};
    job.n_words = sx_blocks(rows->x.n_rows, 64);
    job.chunk_words = sx_max(LEAST_CHUNK_WORDS, sx_blocks(job.n_words, MOST_CHUNKS));
    ptrdiff_t n_chunks = sx_blocks(job.n_words, job.chunk_words);
    sx_arena arena = {0};
    job.verdicts = SX_TAKE(&arena, int32_t, rows->x.n_rows);
    job.changes = SX_TAKE_ZEROED(&arena, double, 2 * n_chunks * trees->n_trees * rows->n_classes);
    sx_status status = SX_NO_MEMORY;
    if (!arena.failed) {
        for (ptrdiff_t row = 0; row < rows->x.n_rows; row++) job.verdicts[row] = NO_VERDICT;
        status = sx_parallel_for(run, n_chunks, hear_chunk, &job);
    }
    if (status == SX_OK) add_up_changes(&job, n_chunks, results);
    sx_release(&arena);
    return status;
}
