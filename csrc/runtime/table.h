/* A table of numbers as the caller has it: matrices side by side, each of its own type and layout.
 * An array is one part, and a frame has a part for each column. Readers see doubles. */
#ifndef SX_TABLE_H
#define SX_TABLE_H
#include <stdint.h>

#include "runtime/matrix.h"

/* Calls DO(name, C type) for each type of cell. */
#define SX_FOR_CELL_TYPES(DO)                                                                      \
    DO(SX_FLOAT64, double)                                                                         \
    DO(SX_FLOAT32, float)                                                                          \
    DO(SX_INT64, int64_t)                                                                          \
    DO(SX_INT32, int32_t)                                                                          \
    DO(SX_UINT16, uint16_t)                                                                        \
    DO(SX_UINT8, uint8_t)

typedef enum { SX_FLOAT64, SX_FLOAT32, SX_INT64, SX_INT32, SX_UINT16, SX_UINT8 } sx_cell_type;

typedef struct {
    const void *cells; /* aligned for their type */
    sx_cell_type type;
    ptrdiff_t n_columns;
    ptrdiff_t row_stride, column_stride; /* in cells; may be zero or negative */
} sx_table_part;

typedef struct {
    ptrdiff_t n_rows, n_columns, n_parts;
    const sx_table_part *parts;
} sx_table;

static inline ptrdiff_t sx_cell_size(sx_cell_type type) {
#define SX_SIZE(name, type) [name] = sizeof(type),
    static const ptrdiff_t sizes[] = {SX_FOR_CELL_TYPES(SX_SIZE)};
#undef SX_SIZE
    return sizes[type];
}

static inline sx_table_part sx_only_column(const sx_table_part *part, ptrdiff_t column) {
    const char *cells =
        (const char *)part->cells + column * part->column_stride * sx_cell_size(part->type);
    return (sx_table_part){cells, part->type, 1, part->row_stride, 0};
}

/* Copies rows [first, first + n) of one of the part's columns to every `step`-th double. */
static inline void sx_read_column(const sx_table_part *part, ptrdiff_t column, ptrdiff_t first,
                                  ptrdiff_t n, double *to, ptrdiff_t step) {
    ptrdiff_t stride = part->row_stride, start = first * stride + column * part->column_stride;
    switch (part->type) {
#define SX_READ(name, type)                                                                        \
    case name:                                                                                     \
        for (ptrdiff_t i = 0; i < n; i++)                                                          \
            to[i * step] = (double)((const type *)part->cells)[start + i * stride];                \
        break;
        SX_FOR_CELL_TYPES(SX_READ)
#undef SX_READ
    }
}

#endif
