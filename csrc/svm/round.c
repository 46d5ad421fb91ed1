#include "svm/round.h"

enum { STEPS_PER_SLOT = 20 };

typedef struct {
    ptrdiff_t n_new; /* how many rows join the working set */
    double progress; /* SMO stops at this share of the whole problem's violation */
} round_plan;

/* Among many rows each coefficient that moves costs a long row of the kernel, so only the larger
 * moves are made; and choosing costs a long search, so it is done for more rows at once. */
static const round_plan AMONG_FEW = {48, 0.1}, AMONG_MANY = {240, 0.65};

/* Copies the working set into the block. A vacant slot gets the kernel values of position 0, and
 * bounds of zero, so that it can never move.  */
static sx_status load_block(sx_run *run, sx_dual *dual) {
    sx_working_set *set = &dual->set;
    sx_svm_block *block = &dual->block;
    ptrdiff_t *positions = dual->moved;
    block->n = set->n;
    for (ptrdiff_t i = 0; i < set->n; i++) {
        bool vacant = set->members[i] == SX_VACANT;
        positions[i] = vacant ? 0 : set->members[i];
        sx_dual_variable v = vacant ? (sx_dual_variable){0} : dual->variables[positions[i]];
        block->coefficient[i] = v.coefficient;
        block->low[i] = v.low;
        block->high[i] = v.high;
        /* Less max_up, the residuals that matter are near 0, where float32 is most precise. */
        block->residual[i] = dual->kkt.residual[positions[i]] - dual->kkt.max_up;
    }
    return sx_gram_block(&dual->gram, run, positions, set->renewed, set->n_renewed, block);
}

/* Returns how many coefficients moved. */
static ptrdiff_t store_block(sx_dual *dual) {
    sx_working_set *set = &dual->set;
    const sx_svm_block *block = &dual->block;
    ptrdiff_t n_moved = 0;
    for (ptrdiff_t i = 0; i < set->n; i++) {
        double coefficient = block->coefficient[i];
        set->is_free[i] = coefficient > block->low[i] && coefficient < block->high[i];
        if (set->members[i] == SX_VACANT) continue;
        sx_dual_variable *v = &dual->variables[set->members[i]];
        if (v->coefficient != coefficient) {
            dual->moved[n_moved] = set->members[i];
            dual->decrease_of_moved[n_moved++] = v->coefficient - coefficient;
            dual->squared_noise -= sx_squared_noise(v);
            v->coefficient = coefficient;
            dual->largest_coefficient = fmax(dual->largest_coefficient, fabs(coefficient));
            dual->squared_noise += sx_squared_noise(v);
        }
        sx_mark_bounds(dual, set->members[i]);
    }
    return n_moved;
}

static bool holds_every_row(const sx_dual *dual) {
    ptrdiff_t n_members = 0;
    for (ptrdiff_t i = 0; i < dual->set.n; i++) n_members += dual->set.members[i] != SX_VACANT;
    return n_members == dual->n_points;
}

sx_status sx_dual_round(sx_run *run, sx_dual *dual, ptrdiff_t *n_moved) {
    sx_dual_solution *solution = dual->solution;
    round_plan now = dual->n_active > SX_MANY_ROWS ? AMONG_MANY : AMONG_FEW;
    sx_working_set_select(&dual->set, now.n_new, &dual->kkt, dual->n_active);
    SX_TRY(load_block(run, dual));
    /* A working set that holds every row is the whole problem, and is solved at once. */
    double progress = holds_every_row(dual) ? 0 : now.progress;
    double target = fmax(progress * solution->violation, dual->goal / 2);
    solution->n_steps +=
        dual->gram.loops->run_smo(&dual->block, target, STEPS_PER_SLOT * dual->block.n);
    *n_moved = store_block(dual);
    return sx_gram_add_rows(&dual->gram, run, dual->moved, dual->decrease_of_moved, *n_moved, 0,
                            dual->n_active, dual->kkt.residual);
}
