#include "boosting/batch.h"

#include <string.h>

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

static sx_sums load_weights(const sx_targets *targets, const sx_batch *batch, sx_sums *loaded) {
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
        double weight =
            targets->weight_scale * (targets->weight ? targets->weight[batch->rows[i]] : 1);
        loaded[i] = (sx_sums){0, SX_NEAREST_WHOLE(weight > 1 ? weight : 1)};
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

void sx_load_batch(sx_row_reader *reader, const sx_targets *targets, sx_batch *batch,
                   sx_sums *totals) {
    batch->n_rows = batch->n_next;
    memcpy(batch->rows, batch->next_rows, (size_t)batch->n_rows * sizeof *batch->rows);
    sx_read_ahead(reader, batch);
    sx_gradients source = {targets->loss, targets->residuals, targets->weight, targets->scale};
    totals[0] = sx_plus(totals[0], reader->kernels->load_gradients(source, batch));
    if (batch->n_channels > 1)
        totals[1] = sx_plus(totals[1], load_weights(targets, batch, batch->sums[1]));
}
