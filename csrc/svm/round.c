#include "svm/dual_state.h"

enum { STEPS_PER_SEAT = 20 };

typedef struct {
    ptrdiff_t n_new; /* rows that join the block */
    double progress; /* it is left when its gap has fallen to this share of the whole problem's */
} pace;

/* Among many rows each coefficient that moves costs a long row of the kernel, so only the larger
 * moves are made; and choosing costs a long search, so it is done for more rows at once. */
static const pace AMONG_FEW = {48, 0.1}, AMONG_MANY = {240, 0.65};

/* A vacant seat holds a copy of the first row that cannot move. */
static sx_status load_block(sx_run *run, sx_dual *dual) {
    sx_working_set *set = &dual->set;
    sx_svm_block *block = &dual->block;
    ptrdiff_t *positions = dual->moved;
    block->n = set->n;
    for (ptrdiff_t i = 0; i < set->n; i++) {
        bool vacant = set->members[i] == SX_VACANT;
        positions[i] = vacant ? 0 : set->members[i];
        sx_variable v = vacant ? (sx_variable){0} : dual->variables[positions[i]];
        block->coefficient[i] = v.coefficient;
        block->low[i] = v.low;
        block->high[i] = v.high;
        /* The residuals that matter are then near 0, where float32 tells them apart best. */
        block->residual[i] = dual->urges.residual[positions[i]] - dual->urges.top;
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
        sx_variable *v = &dual->variables[set->members[i]];
        if (v->coefficient != coefficient) {
            dual->moved[n_moved] = set->members[i];
            dual->fall_of_moved[n_moved++] = v->coefficient - coefficient;
            dual->squared_noise -= sx_squared_noise(v);
            v->coefficient = coefficient;
            dual->squared_noise += sx_squared_noise(v);
        }
        sx_mark_bounds(dual, set->members[i]);
    }
    return n_moved;
}

sx_status sx_dual_round(sx_run *run, sx_dual *dual, ptrdiff_t *n_moved) {
    sx_dual_solution *solution = dual->solution;
    pace now = dual->n_active > SX_MANY_ROWS ? AMONG_MANY : AMONG_FEW;
    SX_TRY(sx_working_set_renew(&dual->set, run, now.n_new, &dual->urges, dual->n_active));
    SX_TRY(load_block(run, dual));
    double target = fmax(now.progress * solution->gap, dual->goal / 2);
    solution->n_steps +=
        dual->gram.loops->descend(&dual->block, target, STEPS_PER_SEAT * dual->block.n);
    *n_moved = store_block(dual);
    return sx_gram_add_rows(&dual->gram, run, dual->moved, dual->fall_of_moved, *n_moved, 0,
                            dual->n_active, dual->urges.residual);
}
