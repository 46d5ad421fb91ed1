/* Kernel values and their weighted sums. Part of loops_body.h. */

/* A tile's twelve sums, with its operands, fill the sixteen registers of AVX2. */
enum { TILE_POINTS = 4, TILE_VECTORS = 3, WIDTH = TILE_VECTORS * LANES };

enum { LINE = 64 / sizeof(real) };

#define UNROLLED _Pragma("GCC unroll 4")

SX_INLINE sx_f64v load_some(const double *from, ptrdiff_t stride, ptrdiff_t n, double padding) {
    if (stride == 1 && n == SX_F64_LANES) return sx_load_f64(from);
    sx_f64v v = sx_splat_f64(padding);
    for (ptrdiff_t lane = 0; lane < n; lane++) v[lane] = from[lane * stride];
    return v;
}

/* Packs n coordinates from the k-th on, and returns their squares. */
SX_INLINE sx_f64v pack_lanes(const sx_points *points, ptrdiff_t row, ptrdiff_t k, ptrdiff_t n,
                             real *to, ptrdiff_t stride) {
    sx_f64v x = load_some(sx_cell(&points->x, row, k), points->x.column_stride, n, 0);
    /* Halved, so that the difference cannot overflow. */
    x = x / 2 - load_some(points->center + k, 1, n, 0) / 2;
    x = x / load_some(points->scale + k, 1, n, 1) * (2 * points->factor);
    /* Keeps squares finite in float32. A point this far out is near no other. */
    if (IS_SINGLE) x = sx_min_f64(sx_max_f64(x, sx_splat_f64(-1e15)), sx_splat_f64(1e15));
    narrow_vector rounded = __builtin_convertvector(x, narrow_vector);
    if (stride == 1 && n == SX_F64_LANES)
        memcpy(to + k, &rounded, sizeof rounded);
    else
        for (ptrdiff_t lane = 0; lane < n; lane++) to[(k + lane) * stride] = rounded[lane];
    return x * x;
}

static double pack(const sx_points *given, ptrdiff_t row, void *to, ptrdiff_t stride) {
    const sx_points points = *given; /* which no store can alias */
    ptrdiff_t n = points.x.n_columns, k = 0;
    sx_f64v squares = sx_splat_f64(0);
    for (; k + SX_F64_LANES <= n; k += SX_F64_LANES)
        squares += pack_lanes(&points, row, k, SX_F64_LANES, to, stride);
    if (k == 0) {
        squares = pack_lanes(&points, row, 0, n, to, stride);
    } else if (k < n) {
        /* A whole vector that overlaps the one before is far quicker than part of one. */
        sx_f64v last = pack_lanes(&points, row, n - SX_F64_LANES, SX_F64_LANES, to, stride);
        sx_f64v column = {0};
        for (int lane = 0; lane < SX_F64_LANES; lane++) column[lane] = lane;
        squares += sx_select_f64(column >= (double)(k + SX_F64_LANES - n), last, sx_splat_f64(0));
    }
    return ((real *)to)[n * stride] = (real)(sx_sum_f64(squares) / 2);
}

static void copy(const void *from, ptrdiff_t from_stride, void *to, ptrdiff_t stride, ptrdiff_t n) {
    for (ptrdiff_t k = 0; k < n; k++)
        ((real *)to)[k * stride] = ((const real *)from)[k * from_stride];
}

#if SX_SINGLE
/* Transposes squares of four by four, which every level does in its registers. */
static void interleave(const void *const *points, ptrdiff_t depth, void *panel) {
    enum { SIDE = 4 };
    typedef real line __attribute__((vector_size(16)));
    for (int first = 0; first < WIDTH; first += SIDE) {
        const real *from[SIDE];
        UNROLLED for (int i = 0; i < SIDE; i++) from[i] = points[first + i];
        real *to = (real *)panel + first;
        ptrdiff_t k = 0;
        for (; k + SIDE <= depth; k += SIDE) {
            line lines[SIDE];
            UNROLLED for (int i = 0; i < SIDE; i++) memcpy(lines + i, from[i] + k, sizeof(line));
            UNROLLED for (int round = 0; round < 2; round++) {
                line a = lines[0], b = lines[1], c = lines[2], d = lines[3];
                lines[0] = (line){a[0], c[0], a[1], c[1]},
                lines[1] = (line){a[2], c[2], a[3], c[3]};
                lines[2] = (line){b[0], d[0], b[1], d[1]},
                lines[3] = (line){b[2], d[2], b[3], d[3]};
            }
            UNROLLED for (int i = 0; i < SIDE; i++)
                memcpy(to + (k + i) * WIDTH, lines + i, sizeof(line));
        }
        for (; k < depth; k++)
            UNROLLED for (int i = 0; i < SIDE; i++) to[k * WIDTH + i] = from[i][k];
    }
}
#else
#define interleave NULL
#endif

SX_INLINE void swap_reals(real *a, real *b) {
    real held = *a;
    *a = *b;
    *b = held;
}

static void exchange(void *a, void *b, ptrdiff_t stride, ptrdiff_t n) {
    for (ptrdiff_t k = 0; k < n; k++) swap_reals((real *)a + k * stride, (real *)b + k * stride);
}

static void reorder(void *row, const sx_swap *swaps, ptrdiff_t n_swaps) {
    for (ptrdiff_t k = 0; k < n_swaps; k++)
        swap_reals((real *)row + swaps[k].a, (real *)row + swaps[k].b);
}

static void gather(const void *from, const ptrdiff_t *positions, ptrdiff_t n, void *to) {
    for (ptrdiff_t k = 0; k < n; k++) ((real *)to)[k] = ((const real *)from)[positions[k]];
}

static void mirror(const sx_svm_block *block, ptrdiff_t row, const ptrdiff_t *places, ptrdiff_t n) {
    real *kernel = block->kernel;
    ptrdiff_t stride = block->stride;
    for (ptrdiff_t k = 0; k < n; k++)
        kernel[row * stride + places[k]] = kernel[places[k] * stride + row];
}

/* A distance found from dot products is cheaper, but cancels. A root would magnify that error, and
 * float64 is used just when it matters. */
SX_INLINE bool takes_differences(sx_kernel_kind kind) {
    return kind == SX_LAPLACE || (kind == SX_GAUSSIAN && !IS_SINGLE);
}

SX_INLINE vector power(vector base, int degree) {
    vector result = degree & 1 ? base : splat(1);
    while (degree >>= 1) {
        base *= base;
        if (degree & 1) result *= base;
    }
    return result;
}

/* Turns a constant n of sums into kernel values. */
SX_INLINE void finish(sx_kernel_kind kind, const sx_kernel *kernel, vector *sums, int n) {
#pragma GCC unroll 6
    for (int i = 0; i < n; i++) {
        if (kind == SX_POLYNOMIAL) sums[i] = power(sums[i] + (real)kernel->offset, kernel->degree);
        if (kind == SX_LAPLACE) sums[i] = -OF_REALS(sqrt)(sums[i]);
        if (kind == SX_GAUSSIAN) sums[i] = IS_SINGLE ? smaller(sums[i], splat(0)) : sums[i] / -2;
        if (kind == SX_GAUSSIAN || kind == SX_LAPLACE)
            sums[i] = IS_SINGLE ? larger(sums[i], splat(-80)) : OF_REALS(exp)(sums[i]);
    }
#if SX_SINGLE
    sx_exp_each_f32(sums, n);
#endif
}

SX_INLINE void tile(sx_kernel_kind kind, const sx_kernel *kernel, ptrdiff_t n_columns,
                    const real *const *points, const real *panel, real *const *out) {
    vector sums[TILE_POINTS * TILE_VECTORS] = {0};
    for (ptrdiff_t k = 0; k < n_columns; k++, panel += WIDTH) {
        UNROLLED for (int i = 0; i < TILE_POINTS; i++) {
            vector a = splat(points[i][k]);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                vector b = load(panel + v * LANES);
                sums[i * TILE_VECTORS + v] += takes_differences(kind) ? (a - b) * (a - b) : a * b;
            }
        }
    }
    if (kind == SX_GAUSSIAN && !takes_differences(kind))
        UNROLLED for (int i = 0; i < TILE_POINTS; i++)
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[i * TILE_VECTORS + v] -=
            points[i][n_columns] + load(panel + v * LANES);
    UNROLLED for (int i = 0; i < TILE_POINTS; i++) {
        finish(kind, kernel, sums + i * TILE_VECTORS, TILE_VECTORS);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
            store(out[i] + v * LANES, sums[i * TILE_VECTORS + v]);
    }
}

static void look_up(const sx_matrix *table, const real *const *points, const real *panel,
                    real *const *out) {
    for (int i = 0; i < TILE_POINTS; i++) {
        const double *row = sx_cell(table, (ptrdiff_t)points[i][0], 0);
        for (int j = 0; j < WIDTH; j++)
            out[i][j] = (real)row[(ptrdiff_t)panel[WIDTH + j] * table->column_stride];
    }
}

/* Each kind gets a tile of its own, free of branches. */
SX_INLINE void any_tile(const sx_kernel *kernel, ptrdiff_t n_columns, const real *const *points,
                        const real *panel, real *const *out) {
    if (kernel->kind == SX_GAUSSIAN)
        tile(SX_GAUSSIAN, kernel, n_columns, points, panel, out);
    else if (IS_SINGLE || kernel->kind == SX_LAPLACE)
        tile(SX_LAPLACE, kernel, n_columns, points, panel, out);
    else if (kernel->kind == SX_POLYNOMIAL)
        tile(SX_POLYNOMIAL, kernel, n_columns, points, panel, out);
    else if (kernel->kind == SX_LINEAR)
        tile(SX_LINEAR, kernel, n_columns, points, panel, out);
    else
        look_up(&kernel->table, points, panel, out);
}

static void evaluate(const sx_kernel *kernel, ptrdiff_t depth, const void *const *points,
                     ptrdiff_t n_points, const void *panels, ptrdiff_t n_panels, void *const *out) {
    for (ptrdiff_t p = 0; p < n_panels; p++) {
        for (ptrdiff_t first = 0; first < n_points; first += TILE_POINTS) {
            const real *tile_points[TILE_POINTS];
            real *tile_out[TILE_POINTS];
            UNROLLED for (int i = 0; i < TILE_POINTS; i++) {
                ptrdiff_t point = sx_min(first + i, n_points - 1); /* the last fills a short tile */
                tile_points[i] = points[point];
                tile_out[i] = (real *)out[point] + p * WIDTH;
                /* Rows of the kernel cache are too many and too far apart for the hardware. */
                for (int j = 0; j < WIDTH && p + 1 < n_panels; j += LINE)
                    __builtin_prefetch(tile_out[i] + WIDTH + j, 1);
            }
            const real *panel = (const real *)panels + p * depth * WIDTH;
            any_tile(kernel, depth - 1, tile_points, panel, tile_out);
        }
    }
}

SX_INLINE void add_rows(void *const *rows, void *const *next_rows, const double *factors,
                        int n_rows, ptrdiff_t length, double *restrict sums) {
    const real *from[4], *next[4];
    double factor[4];
    UNROLLED for (int i = 0; i < n_rows; i++) from[i] = rows[i], next[i] = next_rows[i],
                                              factor[i] = factors[i];
    for (ptrdiff_t j = 0; j < length; j += TILE_VECTORS * SX_F64_LANES) {
        UNROLLED for (int i = 0; i < n_rows; i++) __builtin_prefetch(next[i] + j);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            ptrdiff_t at = j + v * SX_F64_LANES;
            sx_f64v sum = sx_load_f64(sums + at);
            UNROLLED for (int i = 0; i < n_rows; i++) sum += factor[i] * load_widened(from[i] + at);
            sx_store_f64(sums + at, sum);
        }
    }
}

/* The sums of one panel fit in registers. */
static void accumulate_panel(void *const *rows, const double *factors, ptrdiff_t n_rows,
                             double *sums) {
    enum { N = WIDTH / SX_F64_LANES };
    sx_f64v held[N];
    for (int v = 0; v < N; v++) held[v] = sx_load_f64(sums + v * SX_F64_LANES);
    for (ptrdiff_t i = 0; i < n_rows; i++)
        for (int v = 0; v < N; v++)
            held[v] += factors[i] * load_widened((const real *)rows[i] + v * SX_F64_LANES);
    for (int v = 0; v < N; v++) sx_store_f64(sums + v * SX_F64_LANES, held[v]);
}

static void accumulate(void *const *rows, const double *factors, ptrdiff_t n_rows, ptrdiff_t length,
                       double *sums) {
    if (length == WIDTH) {
        accumulate_panel(rows, factors, n_rows, sums);
        return;
    }
    ptrdiff_t i = 0;
    for (; i + 4 <= n_rows; i += 4)
        add_rows(rows + i, rows + sx_min(i + 4, n_rows - 4), factors + i, 4, length, sums);
    for (; i < n_rows; i++) add_rows(rows + i, rows + i, factors + i, 1, length, sums);
}
