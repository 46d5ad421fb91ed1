/* The body of loops_single.c and loops_double.c. */
#include "simd/reals.h"
#include "svm/loops.h"

#include "svm/kernel_values.h"
#include "svm/smo.h"

const TABLE SX_AT_LEVEL(TABLE) = {
    sizeof(real), WIDTH,  pack,     copy,       interleave,        exchange,     reorder,
    gather,       mirror, evaluate, accumulate, measure_violation, find_leaders, run_smo,
};
