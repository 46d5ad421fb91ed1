/* The gains of criterion.h for a vector of cuts, in single precision and with bounds on their
 * error. For files that are compiled once per instruction set.
 *
 * Masses become integer units, so that sums and differences of them are exact. */
#ifndef SX_ROUNDED_GAIN_H
#define SX_ROUNDED_GAIN_H
#include "simd/vector.h"
#include "tree/problem.h"

typedef struct {
    double scale;     /* units per mass */
    int32_t round_up; /* 0 if the masses are whole numbers, and are their own units */
    float relative_error, absolute_error; /* of a gain, in units */
} sx_rounding;

SX_INLINE sx_rounding sx_rounding_for(const sx_split_problem *problem) {
    const bool exact = sx_has_whole_masses(problem), entropy = problem->criterion == SX_ENTROPY;
    sx_rounding rounding = {exact ? 1 : SX_MOST_UNITS / problem->total, !exact, 0, 0};
    /* A unit moves the Gini gain by at most 2, and the entropy gain by the log of all units. */
    rounding.relative_error = 5e-5f + 2e-7f * (float)problem->n_groups;
    rounding.absolute_error = (float)((entropy ? 4e-6 : 1e-8) * problem->total * rounding.scale +
                                      (entropy ? 25 : 2) * (double)(!exact * problem->n_rows));
    return rounding;
}

SX_INLINE int32_t sx_units_of(const sx_rounding *rounding, double scaled_mass) {
    return (int32_t)scaled_mass + rounding->round_up;
}

SX_INLINE sx_f32v sx_floats(sx_i32v units) { return __builtin_convertvector(units, sx_f32v); }

SX_INLINE unsigned sx_lanes_where(sx_i32v mask) {
#if defined(SX_X86) && SX_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(SX_X86)
    return (unsigned)SX_X86(movemask_ps)((sx_f32v)mask);
#else
    unsigned lanes = 0;
    for (int lane = 0; lane < SX_F32_LANES; lane++) lanes |= (unsigned)mask[lane] & 1u << lane;
    return lanes;
#endif
}

/* found * log(found * total / (side * group)), for whole numbers. */
SX_INLINE sx_f32v sx_entropy_terms(sx_f32v found, sx_f32v side, sx_f32v group, sx_f32v total) {
    const sx_f32v one = sx_splat_f32(1);
    sx_f32v ratio = sx_max_f32(found * total, one) / sx_max_f32(side * group, one);
    sx_i32v power = ((sx_i32v)ratio - 0x3f3504f3) >> 23; /* leaves a factor within sqrt 2 of 1 */
    sx_f32v rest = (sx_f32v)((sx_i32v)ratio - power * (1 << 23));
    sx_f32v s = (rest - 1) / (rest + 1), t = s * s;
    return found * (sx_floats(power) * 0.69314718f +
                    s * (2 + t * (2.f / 3 + t * (2.f / 5 + t * (2.f / 7 + t * (2.f / 9))))));
}

/* The units of one group, and of all the others, on each side. */
typedef struct {
    sx_f32v left, right;
} sx_both_sides;

SX_INLINE sx_f32v sx_term(sx_criterion criterion, sx_both_sides own, sx_both_sides others) {
    if (criterion == SX_AGREEMENT)
        return sx_max_f32(own.left + others.right, own.right + others.left);
    sx_f32v l = own.left + others.left, r = own.right + others.right;
    if (criterion == SX_ENTROPY) {
        sx_f32v group = own.left + own.right;
        return sx_entropy_terms(own.left, l, group, l + r) +
               sx_entropy_terms(own.right, r, group, l + r);
    }
    sx_f32v cross = own.left * others.right - own.right * others.left;
    return cross * cross / sx_max_f32(l * r, sx_splat_f32(1));
}

#endif
