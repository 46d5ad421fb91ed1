#include "simd/dense.h"

#include "simd/vector.h"

/* A block of products is PANEL rows by up to WIDEST vectors: 12 sums, in 16 registers. */
enum { LANES = SX_F64_LANES, PANEL = 4, WIDEST = 3, GROUP = 4 };
enum { ROWS_AHEAD = 8 };

SX_INLINE sx_f64v load_every(ptrdiff_t step, const double *from) {
    if (step == 1) return sx_load_f64(from);
    sx_f64v values = {0};
    for (int lane = 0; lane < LANES; lane++) values[lane] = from[lane * step];
    return values;
}

/* The processor cannot foresee rows that lie apart, as those of a sample do. */
SX_INLINE void fetch_ahead(const sx_matrix *x, ptrdiff_t row) {
    if (x->column_stride != 1 || x->row_stride == x->n_columns) return;
    for (ptrdiff_t j = 0; row + ROWS_AHEAD < x->n_rows && j < x->n_columns; j += SX_PADDING)
        __builtin_prefetch(sx_cell(x, row + ROWS_AHEAD, j));
}

static void centre_row(const sx_matrix *x, ptrdiff_t row, const double *shift, const double *scale,
                       double *to) {
    fetch_ahead(x, row);
    const double *from = sx_cell(x, row, 0);
    ptrdiff_t n = x->n_columns, step = x->column_stride, j = 0;
    for (; j + LANES <= n; j += LANES) {
        sx_f64v values = load_every(step, from + j * step);
        sx_store_f64(to + j, (values - sx_load_f64(shift + j)) * sx_load_f64(scale + j));
    }
    for (; j < n; j++) to[j] = (from[j * step] - shift[j]) * scale[j];
}

static void survey_row(const sx_matrix *x, ptrdiff_t row, double share, double *low, double *high,
                       double *mean) {
    const double *from = sx_cell(x, row, 0);
    ptrdiff_t n = x->n_columns, step = x->column_stride, j = 0;
    for (; j + LANES <= n; j += LANES) {
        sx_f64v values = load_every(step, from + j * step);
        sx_store_f64(low + j, sx_min_f64(values, sx_load_f64(low + j)));
        sx_store_f64(high + j, sx_max_f64(values, sx_load_f64(high + j)));
        sx_store_f64(mean + j, sx_load_f64(mean + j) + share * values);
    }
    for (; j < n; j++) {
        double value = from[j * step];
        low[j] = value < low[j] ? value : low[j];
        high[j] = value > high[j] ? value : high[j];
        mean[j] += share * value;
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

static void add_products(const double *tile, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t tile_stride,
                         double sign, double *products, ptrdiff_t stride) {
    for (ptrdiff_t i = 0; i < n; i += PANEL)
        for (ptrdiff_t j = i / LANES * LANES; j < n;) {
            /* Four vectors go as two and two: one alone has too few sums to hide their latency. */
            ptrdiff_t left = sx_blocks(n - j, LANES), width = left == 4 ? 2 : sx_min(left, WIDEST);
            double *to = products + i * stride + j;
            if (width == 3)
                add_block(3, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            else if (width == 2)
                add_block(2, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            else
                add_block(1, tile + i, tile + j, n_rows, tile_stride, sign, to, stride);
            j += width * LANES;
        }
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
    centre_row,  weigh_rows, add_products,  dot,        add_multiple,
    add_squares, dots,       add_multiples, survey_row, rotate,
};
