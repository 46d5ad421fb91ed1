#include "additive/splines.h"

#include "simd/binomial.h"

enum { LANES = SX_F64_LANES, ROWS = SX_TILE_ROWS };
/* A term has some 12 rows of the square, which at this width take 32 KB. */
enum { CACHED_WIDTHS = 340 };

static const double LARGEST_INPUT = 1e100;

/* A run, at every level; the baseline holds it in two registers. */
typedef double four __attribute__((vector_size(32), aligned(8), may_alias));
#define FOUR(at) (*(four *)(at))
#define TOTAL(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))

/* Sets u for one of the basis's columns. */
static void read_column(const sx_basis *basis, ptrdiff_t j, const sx_matrix *x, ptrdiff_t first_row,
                        ptrdiff_t n_rows, double *u) {
    const double *from = sx_cell(x, first_row, basis->column[j]);
    /* In halves, since the difference may overflow. */
    double anchor = basis->anchor[j] / 2, scale = basis->scale[j] * 2;
    ptrdiff_t step = x->row_stride;
    for (ptrdiff_t i = 0; i < n_rows; i++) u[i] = from[i * step];
    for (ptrdiff_t i = n_rows; i < ROWS; i++) u[i] = 0;
    for (ptrdiff_t i = 0; i < ROWS; i += LANES) {
        sx_f64v v = sx_load_f64(u + i);
        v = sx_min_f64((v / 2 - anchor) * scale, sx_splat_f64(LARGEST_INPUT));
        sx_store_f64(u + i, sx_max_f64(v, sx_splat_f64(-LARGEST_INPUT)));
    }
}

/* Sets row i's value in one of the first columns, which must come in ascending order. */
SX_INLINE void put(sx_runs *rows, ptrdiff_t i, ptrdiff_t column, double value) {
    ptrdiff_t slot = i * rows->n_slots + rows->count[i] - 1, first = column / 4 * 4;
    if (rows->first[slot] != first) {
        slot++, rows->count[i]++;
        rows->first[slot] = (int32_t)first, FOUR(rows->values + 4 * slot) = (four){0};
    }
    rows->values[4 * slot + column - first] = value;
}

/* Adds the category whose first indicator is linear column j, and returns the column after its
 * last. */
static ptrdiff_t add_category(const sx_basis *basis, ptrdiff_t j, const sx_matrix *x,
                              ptrdiff_t first_row, sx_runs *rows) {
    ptrdiff_t end = j + 1;
    while (end < basis->n_linear && basis->column[end] == basis->column[j]) end++;
    for (ptrdiff_t i = 0; i < rows->n_rows; i++) {
        double code = *sx_cell(x, first_row + i, basis->column[j]);
        for (ptrdiff_t k = j; code < 0 && k < end; k++) put(rows, i, 1 + k, basis->share[k]);
        ptrdiff_t found = j;
        for (ptrdiff_t span = end - j; span > 1; span -= span / 2)
            found += (double)basis->level[found + span / 2] <= code ? span / 2 : 0;
        if ((double)basis->level[found] == code) put(rows, i, 1 + found, 1);
    }
    return end;
}

static void add_linear(const sx_basis *basis, const sx_matrix *x, ptrdiff_t first_row,
                       sx_runs *rows) {
    for (ptrdiff_t i = 0; i < rows->n_rows; i++) {
        rows->count[i] = 1, rows->first[i * rows->n_slots] = 0;
        FOUR(rows->values + 4 * i * rows->n_slots) = (four){1, 0, 0, 0};
    }
    for (ptrdiff_t j = 0; j < basis->n_linear;) {
        if (basis->level && basis->level[j] >= 0) {
            j = add_category(basis, j, x, first_row, rows);
            continue;
        }
        double u[ROWS];
        read_column(basis, j++, x, first_row, rows->n_rows, u);
        if (j < 4) /* every row has the first run, and a test for 0 is often guessed wrong */
            for (ptrdiff_t i = 0; i < rows->n_rows; i++)
                rows->values[4 * i * rows->n_slots + j] = u[i];
        else
            for (ptrdiff_t i = 0; i < rows->n_rows; i++)
                if (u[i] != 0) put(rows, i, j, u[i]);
    }
}

static void add_smooth(const double *u, const double *knots, ptrdiff_t n_knots,
                       const double *pieces, ptrdiff_t first_column, sx_runs *rows) {
    int64_t piece[ROWS];
    for (ptrdiff_t i = 0; i < ROWS; i += 4 * LANES) {
        sx_i64v passed[4] = {{0}};
        for (ptrdiff_t k = 0; k < n_knots; k++)
            for (int v = 0; v < 4; v++) passed[v] -= sx_load_f64(u + i + v * LANES) >= knots[k];
        memcpy(piece + i, passed, sizeof passed);
    }
    double *values = rows->values;
    int32_t *first = rows->first;
    for (ptrdiff_t i = 0, n = rows->n_rows, n_slots = rows->n_slots; i < n; i++) {
        ptrdiff_t slot = i * n_slots + rows->count[i], knot = sx_max(piece[i] - 1, 0);
        const double *c = pieces + 16 * piece[i];
        double z = u[i] - knots[knot];
        rows->count[i] += u[i] != 0;
        first[slot] = (int32_t)(first_column + sx_min(knot, n_knots - 2));
        FOUR(values + 4 * slot) =
            FOUR(c) + z * (FOUR(c + 4) + z * (FOUR(c + 8) + z * FOUR(c + 12)));
    }
}

static void expand(const sx_basis *basis, const sx_matrix *x, ptrdiff_t first_row, ptrdiff_t n_rows,
                   double *scratch, sx_runs *rows) {
    ptrdiff_t n_groups = sx_linear_groups(basis), n_slots = n_groups + basis->n_smooth;
    *rows = (sx_runs){n_rows, n_slots, scratch, (int32_t *)(scratch + 4 * ROWS * n_slots), {0}};
    add_linear(basis, x, first_row, rows);
    const double *knots = basis->knots, *pieces = basis->pieces;
    for (ptrdiff_t j = 0, column = 4 * n_groups; j < basis->n_smooth; j++) {
        double u[ROWS];
        ptrdiff_t n_knots = basis->n_knots[j];
        read_column(basis, basis->n_linear + j, x, first_row, n_rows, u);
        add_smooth(u, knots, n_knots, pieces, column, rows);
        knots += n_knots, pieces += 16 * (n_knots + 1), column += n_knots + 2;
    }
}

static void score(const sx_runs *rows, const double *coef, double *scores) {
    for (ptrdiff_t i = 0; i < rows->n_rows; i++) {
        four sum = {0};
        for (ptrdiff_t slot = i * rows->n_slots, end = slot + rows->count[i]; slot < end; slot++)
            sum += FOUR(rows->values + 4 * slot) * FOUR(coef + rows->first[slot]);
        scores[i] = TOTAL(sum);
    }
}

static double differentiate(const double *eta, const double *y, const double *weight,
                            double *residual, double *hessian, double *third) {
    sx_f64v deviance = {0};
    for (ptrdiff_t i = 0; i < ROWS; i += LANES) {
        sx_f64v label = sx_load_f64(y + i), w = sx_load_f64(weight + i);
        sx_binomial unit = sx_binomial_step(sx_load_f64(eta + i), label, sx_splat_f64(1));
        sx_store_f64(residual + i, w * unit.residual);
        sx_store_f64(hessian + i, w * unit.hessian);
        sx_store_f64(third + i, w * unit.hessian * (1 - 2 * (label - unit.residual)));
        deviance += w * unit.deviance;
    }
    return sx_sum_f64(deviance);
}

static void add_rows(const sx_runs *rows, const double *factors, double *sums) {
    const double *values = rows->values;
    const int32_t *first = rows->first;
    for (ptrdiff_t i = 0; i < rows->n_rows; i++) {
        double factor = factors[i];
        for (ptrdiff_t slot = i * rows->n_slots, end = slot + rows->count[i]; slot < end; slot++)
            FOUR(sums + first[slot]) += factor * FOUR(values + 4 * slot);
    }
}

/* The next two take a few runs of every row in turn, each against the runs from it on. As a rule
 * the k-th runs are of one term, so only some strips of the square need be in cache. With as many
 * as fit there, one row's sums need not wait for the last row's to be stored. */
static ptrdiff_t runs_per_sweep(ptrdiff_t width) { return sx_max(1, CACHED_WIDTHS / width); }

static ptrdiff_t most_runs(const sx_runs *rows) {
    ptrdiff_t most = 0;
    for (ptrdiff_t i = 0; i < rows->n_rows; i++) most = sx_max(most, rows->count[i]);
    return most;
}

static void add_products(const sx_runs *rows, const double *residual, const double *hessian,
                         double *sums, double *half, ptrdiff_t width) {
    const double *values = rows->values;
    const int32_t *first = rows->first;
    ptrdiff_t step = runs_per_sweep(width), n_rows = rows->n_rows, n_slots = rows->n_slots;
    for (ptrdiff_t k = 0, most = most_runs(rows); k < most; k += step)
        for (ptrdiff_t i = 0; i < n_rows; i++) {
            ptrdiff_t own = i * n_slots + k, end = own - k + rows->count[i];
            for (ptrdiff_t stop = sx_min(own + step, end); own < stop; own++) {
                double *strip = half + first[own] * width;
                four run = FOUR(values + 4 * own), left = hessian[i] * run, right = run / 2;
                FOUR(sums + first[own]) += residual[i] * run;
                for (ptrdiff_t slot = own;;) {
                    double *to = strip + first[slot];
                    for (int r = 0; r < 4; r++) FOUR(to + r * width) += left[r] * right;
                    if (++slot == end) break;
                    right = FOUR(values + 4 * slot);
                }
            }
        }
}

/* Adds a run's part of its row's quadratic form, halved. The row's runs end at `end`. */
SX_INLINE void add_part_of_form(const sx_runs *rows, ptrdiff_t own, ptrdiff_t end,
                                const double *symmetric, ptrdiff_t width, four *all) {
    const double *strip = symmetric + rows->first[own] * width, *left = rows->values + 4 * own;
    four sums[4] = {{0}}, right = FOUR(left) / 2;
    for (ptrdiff_t slot = own;;) {
        const double *from = strip + rows->first[slot];
        for (int r = 0; r < 4; r++) sums[r] += FOUR(from + r * width) * right;
        if (++slot == end) break;
        right = FOUR(rows->values + 4 * slot);
    }
    *all += left[0] * sums[0] + left[1] * sums[1] + left[2] * sums[2] + left[3] * sums[3];
}

static void quadratic_forms(const sx_runs *rows, const double *symmetric, ptrdiff_t width,
                            double *forms) {
    memset(forms, 0, ROWS * sizeof *forms);
    for (ptrdiff_t k = 0, most = most_runs(rows), step = runs_per_sweep(width); k < most; k += step)
        for (ptrdiff_t i = 0; i < rows->n_rows; i++) {
            ptrdiff_t own = i * rows->n_slots + k, end = own - k + rows->count[i];
            four all = {0};
            for (ptrdiff_t stop = sx_min(own + step, end); own < stop; own++)
                add_part_of_form(rows, own, end, symmetric, width, &all);
            forms[i] += 2 * TOTAL(all);
        }
}

const sx_spline_kernels SX_AT_LEVEL(sx_spline_kernels) = {
    expand, score, differentiate, add_rows, add_products, quadratic_forms,
};
