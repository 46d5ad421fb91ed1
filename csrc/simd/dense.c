#include "simd/dense.h"

#include <stdbool.h>

#include "simd/vector.h"

/* A block of products is PANEL rows by up to WIDEST vectors: 12 sums, in 16 registers. */
enum { LANES = SX_F64_LANES, PANEL = 4, WIDEST = 3, GROUP = 4 };
enum { ROWS_AHEAD = 8 };

/* The processor cannot foresee rows that lie apart, as a sample's do, nor follow many columns. */
SX_INLINE void fetch_row(const void *row, ptrdiff_t n_bytes) {
    for (ptrdiff_t at = 0; at < n_bytes; at += 64) __builtin_prefetch((const char *)row + at);
}

/* Where the tile's rows come from and go to, for the columns of one part. */
typedef struct {
    ptrdiff_t first, n_rows, n_ahead;
    const double *shift, *scale;
    const int32_t *y;
    ptrdiff_t shift_stride;
    double *tile;
    ptrdiff_t stride;
} centring;

SX_INLINE const double *shift_of(const centring *job, ptrdiff_t i) {
    return job->y ? job->shift + job->y[job->first + i] * job->shift_stride : job->shift;
}

SX_INLINE sx_f64v load_cells(sx_cell_type type, const void *row, ptrdiff_t j) {
    if (type == SX_FLOAT64) return sx_load_f64((const double *)row + j);
    sx_f32h narrow;
    memcpy(&narrow, (const float *)row + j, sizeof narrow);
    return __builtin_convertvector(narrow, sx_f64v);
}

/* For floats whose rows are contiguous and at least a vector long. */
SX_INLINE void centre_by_rows(sx_cell_type type, const sx_table_part *part, centring job) {
    ptrdiff_t p = part->n_columns, size = type == SX_FLOAT64 ? 8 : 4;
    ptrdiff_t step = part->row_stride * size;
    for (ptrdiff_t i = 0; i < job.n_rows; i++) {
        const char *row = (const char *)part->cells + (job.first + i) * step;
        if (i < job.n_ahead) fetch_row(row + ROWS_AHEAD * step, p * size);
        const double *shift = shift_of(&job, i);
        for (ptrdiff_t next = 0; next < p; next += LANES) {
            ptrdiff_t j = sx_min(next, p - LANES); /* the last vector overlaps the one before */
            sx_store_f64(job.tile + i * job.stride + j,
                         (load_cells(type, row, j) - sx_load_f64(shift + j)) *
                             sx_load_f64(job.scale + j));
        }
    }
}

static void centre_by_columns(const sx_table_part *part, centring job) {
    ptrdiff_t stride = part->row_stride, size = sx_cell_size(part->type);
    for (ptrdiff_t j = 0; j < part->n_columns; j++) {
        ptrdiff_t start = job.first * stride + j * part->column_stride;
        double scale = job.scale[j], *restrict to = job.tile + j;
        if (stride == 1 && job.n_ahead >= 2 * job.n_rows)
            fetch_row((const char *)part->cells + (start + job.n_rows) * size, job.n_rows * size);
        switch (part->type) {
#define CENTRE(name, type)                                                                         \
    case name:                                                                                     \
        for (ptrdiff_t i = 0; i < job.n_rows; i++) {                                               \
            double cell = (double)((const type *)part->cells)[start + i * stride];                 \
            to[i * job.stride] = (cell - shift_of(&job, i)[j]) * scale;                            \
        }                                                                                          \
        break;
            SX_FOR_CELL_TYPES(CENTRE)
#undef CENTRE
        }
    }
}

static void centre_tile(const sx_table *x, ptrdiff_t first, ptrdiff_t n_rows, const double *shift,
                        const int32_t *y, const double *scale, double *tile, ptrdiff_t stride) {
    centring job = {first, n_rows, x->n_rows - first - ROWS_AHEAD, shift, scale, y, x->n_columns,
                    tile,  stride};
    for (const sx_table_part *part = x->parts; part < x->parts + x->n_parts; part++) {
        bool by_rows = part->column_stride == 1 && part->n_columns >= LANES;
        if (by_rows && part->type == SX_FLOAT64)
            centre_by_rows(SX_FLOAT64, part, job);
        else if (by_rows && part->type == SX_FLOAT32)
            centre_by_rows(SX_FLOAT32, part, job);
        else
            centre_by_columns(part, job);
        job.shift += part->n_columns, job.scale += part->n_columns, job.tile += part->n_columns;
    }
}

static void survey_tile(const double *tile, ptrdiff_t n_rows, ptrdiff_t stride, const double *share,
                        double *low, double *high, double *mean) {
    for (ptrdiff_t j = 0; j < stride; j += LANES) {
        sx_f64v lowest = sx_load_f64(low + j), highest = sx_load_f64(high + j);
        sx_f64v sum = sx_load_f64(mean + j);
        for (ptrdiff_t i = 0; i < n_rows; i++) {
            sx_f64v values = sx_load_f64(tile + i * stride + j);
            lowest = sx_min_f64(values, lowest), highest = sx_max_f64(values, highest);
            sum += share[i] * values;
        }
        sx_store_f64(low + j, lowest), sx_store_f64(high + j, highest), sx_store_f64(mean + j, sum);
    }
}

static void weigh_rows(const double *tile, ptrdiff_t n_rows, ptrdiff_t stride, const double *weight,
                       double *to) {
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        double root = sqrt(weight[i]);
        for (ptrdiff_t at = i * stride; at < (i + 1) * stride; at += LANES)
            sx_store_f64(to + at, root * sx_load_f64(tile + at));
    }
}

SX_INLINE void add_block(int width, const double *left, const double *right, ptrdiff_t n_rows,
                         ptrdiff_t tile_stride, double sign, double *to, ptrdiff_t stride) {
    sx_f64v sums[PANEL][WIDEST] = {{{0}}};
    for (ptrdiff_t at = 0; at < n_rows * tile_stride; at += tile_stride)
        for (int i = 0; i < PANEL; i++)
            for (int v = 0; v < width; v++)
                sums[i][v] += left[at + i] * sx_load_f64(right + at + v * LANES);
    for (int i = 0; i < PANEL; i++)
        for (int v = 0; v < width; v++) {
            double *cells = to + i * stride + v * LANES;
            sx_store_f64(cells, sx_load_f64(cells) + sign * sums[i][v]);
        }
}

/* Rows that are yet to be fetched. */
typedef struct {
    const char *row;
    ptrdiff_t n_rows, n_bytes, step;
} fetching;

SX_INLINE void fetch_rows(fetching *next, ptrdiff_t count) {
    for (; count > 0 && next->n_rows > 0; count--, next->n_rows--, next->row += next->step)
        for (ptrdiff_t at = 0; at < next->n_bytes; at += 64)
            __builtin_prefetch(next->row + at, 0, 2);
}

SX_INLINE void add_blocks(const double *tile, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t tile_stride,
                          double sign, double *products, ptrdiff_t stride, fetching *next) {
    /* A vector of a panel is about this share of the triangle, times the rows. */
    ptrdiff_t rows_per_vector = sx_blocks(2 * PANEL * LANES * n_rows, sx_max(n, 1) * (n + LANES));
    for (ptrdiff_t i = 0; i < n; i += PANEL)
        for (ptrdiff_t j = i / LANES * LANES; j < n;) {
            /* Four vectors go as two and two: one alone has too few sums to hide their latency. */
            ptrdiff_t left = sx_blocks(n - j, LANES), width = left == 4 ? 2 : sx_min(left, WIDEST);
            double *to = products + i * stride + j;
            if (next) fetch_rows(next, width * rows_per_vector);
            if (width == 3)
                add_block(3, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            else if (width == 2)
                add_block(2, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            else
                add_block(1, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            j += width * LANES;
        }
}

static void add_products(const double *tile, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t tile_stride,
                         double sign, double *products, ptrdiff_t stride) {
    add_blocks(tile, n_rows, n, tile_stride, sign, products, stride, NULL);
}

static void add_products_and_fetch(const double *tile, ptrdiff_t n_rows, ptrdiff_t n,
                                   ptrdiff_t tile_stride, double *products, ptrdiff_t stride,
                                   const sx_table *x, ptrdiff_t next) {
    fetching rows = {NULL, 0, 0, 0};
    const sx_table_part *part = x->parts;
    if (x->n_parts == 1 && part->column_stride == 1 && n > 2 * LANES && next < x->n_rows) {
        ptrdiff_t size = sx_cell_size(part->type), step = part->row_stride * size;
        rows = (fetching){(const char *)part->cells + next * step, sx_min(n_rows, x->n_rows - next),
                          part->n_columns * size, step};
    }
    add_blocks(tile, n_rows, n, tile_stride, 1, products, stride, &rows);
}

SX_INLINE void dot_group(int count, const double *const *vectors, const double *other, ptrdiff_t n,
                         double *dots) {
    sx_f64v even[GROUP] = {{0}}, odd[GROUP] = {{0}};
    ptrdiff_t j = 0;
    for (; j + 2 * LANES <= n; j += 2 * LANES)
        for (int i = 0; i < count; i++) {
            even[i] += sx_load_f64(vectors[i] + j) * sx_load_f64(other + j);
            odd[i] += sx_load_f64(vectors[i] + j + LANES) * sx_load_f64(other + j + LANES);
        }
    double sums[GROUP];
    for (int i = 0; i < count; i++) sums[i] = sx_sum_f64(even[i] + odd[i]);
    for (; j < n; j++)
        for (int i = 0; i < count; i++) sums[i] += vectors[i][j] * other[j];
    for (int i = 0; i < count; i++) dots[i] = sums[i];
}

static double dot(const double *a, const double *b, ptrdiff_t n) {
    double sum;
    dot_group(1, &a, b, n, &sum);
    return sum;
}

static void dots(const double *const *vectors, ptrdiff_t count, const double *other, ptrdiff_t n,
                 double *to) {
    ptrdiff_t i = 0;
    for (; i + GROUP <= count; i += GROUP) dot_group(GROUP, vectors + i, other, n, to + i);
    for (; i < count; i++) to[i] = dot(vectors[i], other, n);
}

SX_INLINE void add_group(int count, const double *restrict factors,
                         const double *const *restrict vectors, ptrdiff_t n, double *restrict to) {
    ptrdiff_t j = 0;
    for (; j + LANES <= n; j += LANES) {
        sx_f64v sum = sx_load_f64(to + j);
        for (int i = 0; i < count; i++) sum += factors[i] * sx_load_f64(vectors[i] + j);
        sx_store_f64(to + j, sum);
    }
    for (; j < n; j++)
        for (int i = 0; i < count; i++) to[j] += factors[i] * vectors[i][j];
}

static void add_multiple(double factor, const double *from, ptrdiff_t n, double *to) {
    add_group(1, &factor, &from, n, to);
}

static void add_squares(double factor, const double *restrict from, ptrdiff_t n,
                        double *restrict to) {
    for (ptrdiff_t j = 0; j < n; j++) to[j] += factor * from[j] * from[j];
}

static void add_multiples(const double *factors, const double *const *vectors, ptrdiff_t count,
                          ptrdiff_t n, double *to) {
    ptrdiff_t i = 0;
    for (; i + GROUP <= count; i += GROUP) add_group(GROUP, factors + i, vectors + i, n, to);
    for (; i < count; i++) add_multiple(factors[i], vectors[i], n, to);
}

static void rotate(double cosine, double sine, ptrdiff_t n, double *restrict a,
                   double *restrict b) {
    for (ptrdiff_t j = 0; j < n; j++) {
        double first = a[j];
        a[j] = cosine * first + sine * b[j];
        b[j] = cosine * b[j] - sine * first;
    }
}

const sx_dense_kernels SX_AT_LEVEL(sx_dense_kernels) = {
    centre_tile,   weigh_rows,   add_products, add_products_and_fetch,
    dot,           add_multiple, add_squares,  dots,
    add_multiples, survey_tile,  rotate,
};
