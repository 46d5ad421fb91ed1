"""Training a net and scoring rows with it; csrc/neural states the contracts.

A `shape` is the number of hidden units, the number of outputs, and whether there is a skip layer.
"""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from separatrix._core.runtime cimport Run, as_matrix, c_bool, sx_matrix, sx_run, sx_status

import numpy as np


cdef extern from "neural/net.h" nogil:
    ctypedef struct sx_net_shape:
        ptrdiff_t n_inputs, n_hidden, n_outputs
        c_bool skip
    ctypedef struct sx_net_inputs:
        sx_matrix x
        const double *shift
        const double *scale
    ctypedef struct sx_net_problem:
        sx_net_shape shape
        sx_net_inputs inputs
        const int32_t *y
        const double *weight
        const double *decay
    ctypedef struct sx_stopping:
        ptrdiff_t max_iterations
        double tolerance, low_enough, gradient_tolerance
        c_bool uncounted
    ctypedef struct sx_minimum:
        double value
        ptrdiff_t n_iterations
        c_bool converged
    ptrdiff_t sx_net_weights(const sx_net_shape *)
    sx_status sx_net_objective(
        sx_run *, const sx_net_problem *, c_bool, const double *, double *, double *
    )
    sx_status sx_train_net(
        sx_run *, const sx_net_problem *, const sx_stopping *, ptrdiff_t, double *, sx_minimum *
    )
    sx_status sx_net_scores(
        sx_run *, const sx_net_shape *, const sx_net_inputs *, const double *, double *
    )


_MINIMUM = np.dtype([("value", "f8"), ("n_iterations", np.intp), ("converged", "?")], align=True)


cdef sx_net_shape as_shape(shape, ptrdiff_t n_inputs, ptrdiff_t n_weights) except *:
    cdef sx_net_shape net = sx_net_shape(n_inputs, shape[0], shape[1], shape[2])
    if not (0 <= net.n_hidden < n_weights and 0 < net.n_outputs <= n_weights < 2**31):
        raise ValueError("The numbers of units are out of range.")
    if sx_net_weights(&net) != n_weights:
        raise ValueError("The number of weights does not fit the net.")
    return net


cdef sx_net_inputs as_inputs(
    const double[:, :] x, const double[::1] shift, const double[::1] scale
) except *:
    if shift.shape[0] != x.shape[1] or scale.shape[0] != x.shape[1]:
        raise ValueError("x, shift and scale must share one number of columns.")
    return sx_net_inputs(as_matrix(x), &shift[0], &scale[0])


cdef class Training:
    """The objective of one net on one set of rows."""

    cdef sx_net_problem problem
    cdef ptrdiff_t n_weights
    cdef object arrays

    def __cinit__(
        self,
        shape,
        const double[:, :] x not None,
        const double[::1] shift not None,
        const double[::1] scale not None,
        const int32_t[::1] y not None,
        const double[::1] weight not None,
        const double[::1] decay not None,
    ):
        if y.shape[0] != x.shape[0] or weight.shape[0] != x.shape[0]:
            raise ValueError("x, y and weight must share one number of rows.")
        self.arrays = x, shift, scale, y, weight, decay
        self.n_weights = decay.shape[0]
        self.problem.shape = as_shape(shape, x.shape[1], self.n_weights)
        self.problem.inputs = as_inputs(x, shift, scale)
        self.problem.y, self.problem.weight, self.problem.decay = &y[0], &weight[0], &decay[0]

    def objective(self, Run run not None, const double[::1] weights not None, bint single=False):
        """Return the objective and its gradient, from products in float32 if `single`."""
        if weights.shape[0] != self.n_weights:
            raise ValueError("The number of weights does not fit the net.")
        result = np.empty(self.n_weights)
        cdef double[::1] gradient = result
        cdef double value = 0
        cdef sx_status status
        with nogil:
            status = sx_net_objective(
                &run.c, &self.problem, single, &weights[0], &value, &gradient[0]
            )
        run.check(status)
        return value, result

    def minimise(
        self,
        Run run not None,
        double[:, ::1] weights not None,
        ptrdiff_t max_iterations,
        double tolerance,
        double low_enough,
    ):
        """Move each row of weights to a minimum; return its value, n_iterations and converged."""
        if weights.shape[1] != self.n_weights:
            raise ValueError("The number of weights does not fit the net.")
        result = np.zeros(weights.shape[0], _MINIMUM)
        cdef unsigned char[::1] minima = result.view(np.uint8)
        cdef sx_stopping stopping = sx_stopping(max_iterations, tolerance, low_enough, 0, False)
        cdef sx_status status
        with nogil:
            status = sx_train_net(
                &run.c,
                &self.problem,
                &stopping,
                weights.shape[0],
                &weights[0, 0],
                <sx_minimum *>&minima[0],
            )
        run.check(status)
        return result


def net_scores(
    Run run not None,
    shape,
    const double[:, :] x not None,
    const double[::1] shift not None,
    const double[::1] scale not None,
    const double[::1] weights not None,
):
    """Return a score per row and output."""
    cdef sx_net_shape net = as_shape(shape, x.shape[1], weights.shape[0])
    cdef sx_net_inputs inputs = as_inputs(x, shift, scale)
    result = np.empty((x.shape[0], net.n_outputs))
    cdef double[:, ::1] scores = result
    cdef sx_status status
    with nogil:
        status = sx_net_scores(&run.c, &net, &inputs, &weights[0], &scores[0, 0])
    run.check(status)
    return result
