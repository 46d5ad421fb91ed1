/* A binned column, with a slot in the histogram for each of its bins. */
#ifndef SX_BOOSTING_COLUMN_H
#define SX_BOOSTING_COLUMN_H
#include "tree/bins.h"

typedef struct {
    const sx_binned_column *source;
    /* By row; or, of a sparse column, for each of `rows`, while all others are in the commonest. */
    const uint8_t *bins;
    const int32_t *rows; /* NULL unless it is sparse */
    ptrdiff_t n_entries;
    ptrdiff_t position; /* among the caller's columns */
    ptrdiff_t n_slots, n_outside_commonest;
    int commonest;
    bool is_listed;
    const uint8_t *slots; /* by bin; the missing one follows the last */
} sx_slotted_column;

#endif
