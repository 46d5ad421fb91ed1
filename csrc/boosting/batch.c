#include "boosting/batch.h"

#include <string.h>

enum { AHEAD = 32 };

sx_batch *sx_new_batch(sx_arena *arena, ptrdiff_t n_channels, ptrdiff_t channel_stride) {
    sx_batch *batch = sx_take(arena, 1, sizeof *batch + (size_t)n_channels * sizeof batch->sums[0]);
    if (batch) batch->n_channels = n_channels, batch->channel_stride = channel_stride;
    return batch;
}

void sx_read_ahead(sx_row_reader *reader, sx_batch *batch) {
    batch->n_next = 0;
    for (; reader->block < reader->last_block; reader->block++, reader->n_read = 0) {
        sx_span span = sx_part_of(reader->rows, reader->node, reader->block)->spans[SX_SAMPLED];
        ptrdiff_t first_row = reader->block * SX_BLOCK_ROWS;
        const uint16_t *from = reader->rows->order + first_row + span.first + reader->n_read;
        ptrdiff_t n = sx_min(sx_span_length(span) - reader->n_read, SX_BATCH_ROWS - batch->n_next);
        uint32_t *to = batch->next_rows + batch->n_next;
        for (ptrdiff_t i = 0; i < n; i++) to[i] = (uint32_t)first_row + from[i];
        batch->n_next += n, reader->n_read += n;
        if (reader->n_read < sx_span_length(span)) return;
    }
}

static sx_sums load_gradients(const sx_targets *given, const sx_batch *batch,
                              sx_sums *restrict loaded) {
    const sx_targets targets = *given;
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0, n = batch->n_rows; i < n; i++) {
        __builtin_prefetch(targets.residuals + batch->rows[i + AHEAD < n ? i + AHEAD : i]);
        loaded[i] = sx_row_sums(&targets, batch->rows[i]);
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

static sx_sums load_weights(const sx_targets *targets, const sx_batch *batch, sx_sums *loaded) {
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
        loaded[i] = (sx_sums){0, sx_row_weight(targets, batch->rows[i])};
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

void sx_load_batch(sx_row_reader *reader, const sx_targets *targets, sx_batch *batch,
                   sx_sums *totals) {
    batch->n_rows = batch->n_next;
    memcpy(batch->rows, batch->next_rows, (size_t)batch->n_rows * sizeof *batch->rows);
    sx_read_ahead(reader, batch);
    for (ptrdiff_t c = 0; c < batch->n_channels; c++) {
        sx_sums total = (c == 0 ? load_gradients : load_weights)(targets, batch, batch->sums[c]);
        totals[c] = sx_plus(totals[c], total);
    }
}
