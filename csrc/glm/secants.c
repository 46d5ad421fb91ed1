#include "glm/secants.h"

#include <string.h>

#include "simd/dense.h"

void sx_add_secant(sx_secants *s, const double *move, const double *change) {
    if (s->count == SX_SECANTS) {
        double *spare_move = s->moves[0], *spare_change = s->changes[0];
        for (int i = 1; i < SX_SECANTS; i++) {
            s->moves[i - 1] = s->moves[i], s->changes[i - 1] = s->changes[i];
            s->curvatures[i - 1] = s->curvatures[i];
        }
        s->count--;
        s->moves[s->count] = spare_move, s->changes[s->count] = spare_change;
    }
    memcpy(s->moves[s->count], move, (size_t)s->size * sizeof *move);
    memcpy(s->changes[s->count], change, (size_t)s->size * sizeof *change);
    s->curvatures[s->count++] = sx_dense_kernels_at(s->level)->dot(move, change, s->size);
}

void sx_before_inverse(sx_secants *s, double *vector) {
    const sx_dense_kernels *dense = sx_dense_kernels_at(s->level);
    for (ptrdiff_t i = s->count - 1; i >= 0; i--) {
        s->shares[i] = dense->dot(s->moves[i], vector, s->size) / s->curvatures[i];
        dense->add_multiple(-s->shares[i], s->changes[i], s->size, vector);
    }
}

void sx_after_inverse(const sx_secants *s, double *vector) {
    const sx_dense_kernels *dense = sx_dense_kernels_at(s->level);
    for (ptrdiff_t i = 0; i < s->count; i++) {
        double share = s->shares[i] - dense->dot(s->changes[i], vector, s->size) / s->curvatures[i];
        dense->add_multiple(share, s->moves[i], s->size, vector);
    }
}
