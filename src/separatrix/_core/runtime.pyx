"""The thread pool, the instruction set, and the handle that every binding takes."""

from cpython.exc cimport PyErr_CheckSignals

import os
import platform


cdef extern from "runtime/run.h" nogil:
    sx_level sx_best_level()
    sx_pool *sx_pool_open()
    void sx_run_init(sx_run *, sx_pool *, int, sx_level)
    c_bool sx_stopped(sx_run *)
    void sx_advance(sx_run *, long long)
    long long sx_progress(sx_run *)


cdef extern from "runtime/finite.h" nogil:
    sx_status sx_all_finite(sx_run *, const sx_matrix *, c_bool *)


_ON_ARM = platform.machine().lower() in ("aarch64", "arm64")
_NAMES = ("neon" if _ON_ARM else "baseline", "avx2", "avx512")
_LEVELS = {"baseline": 0, "neon": 0, "avx2": 1, "avx512": 2}

cdef sx_pool *pool = sx_pool_open()
cdef sx_level level = sx_best_level()


def instruction_sets():
    """Return the names of those that this machine can run, the fastest last."""
    return _NAMES[:<int>sx_best_level() + 1]


def instruction_set():
    """Return the name of the one in use."""
    return _NAMES[<int>level]


def cap_instruction_set(name):
    """Use the fastest instruction set that is no wider than `name`."""
    global level
    wanted = _LEVELS.get(name.lower().replace("-", ""))
    if wanted is None:
        raise ValueError(f"SEPARATRIX_SIMD is {name!r}. Set it to one of {list(_LEVELS)}.")
    level = <sx_level><int>min(wanted, <int>sx_best_level())


cap_instruction_set(os.environ.get("SEPARATRIX_SIMD") or "avx512")


cdef c_bool poll_python(void *data) noexcept nogil:
    with gil:
        run = <Run>data
        try:
            PyErr_CheckSignals()
            run.on_poll()
        except BaseException as error:
            run.error = error
            return True
        return False


cdef class Run:
    """Threads, progress and interruption for calls made from the thread that created it."""

    def __init__(self, int n_threads):
        sx_run_init(&self.c, pool, n_threads, level)
        self.c.poll = poll_python
        self.c.poll_data = <void *>self

    @property
    def n_threads(self):
        return self.c.n_threads

    @property
    def done(self):
        """Units of work finished so far."""
        return sx_progress(&self.c)

    def on_poll(self):
        """Called about every 50 ms of work; an exception from here stops the work."""

    def advance(self, long long units=1):
        """Count finished work from a Python loop, and raise if the run is to stop."""
        sx_advance(&self.c, units)
        if sx_stopped(&self.c):
            self.check(SX_STOPPED)

    cdef int check(self, sx_status status) except -1:
        # Also when the work ended before it saw the flag: Ctrl-C must not get lost.
        if self.error is not None:
            error, self.error = self.error, None
            try:
                raise error
            finally:
                error = None
        if status == SX_STOPPED:
            raise KeyboardInterrupt
        if status == SX_NO_MEMORY:
            raise MemoryError("separatrix ran out of memory. Use fewer rows, columns or threads.")
        return 0


def all_finite(Run run not None, const double[:, :] x not None):
    """Return whether x is free of NaN and infinity."""
    cdef sx_matrix matrix = as_matrix(x)
    cdef c_bool finite = True
    cdef sx_status status
    with nogil:
        status = sx_all_finite(&run.c, &matrix, &finite)
    run.check(status)
    return finite
