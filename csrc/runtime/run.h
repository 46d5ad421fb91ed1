/* One call into the core: its threads, instruction set, progress and stop flag. */
#ifndef SX_RUN_H
#define SX_RUN_H
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpu.h"
#include "runtime/status.h"

enum { SX_MAX_THREADS = 256 };

typedef struct sx_pool sx_pool;

typedef struct {
    sx_pool *pool;
    int n_threads;
    sx_level level;
    bool (*poll)(void *data); /* true to stop; called only on the owner's thread; may be NULL */
    void *poll_data;
    uintptr_t owner;
    double next_poll;
    atomic_bool stopped;
    atomic_llong progress;
} sx_run;

/* Makes the process's pool, whose threads start on first use. Call it once. */
sx_pool *sx_pool_open(void);

/* The calling thread becomes the run's owner. */
void sx_run_init(sx_run *run, sx_pool *pool, int n_threads, sx_level level);

/* Whether to give up with SX_STOPPED. Long loops ask at least every 0.1 s, from any thread; it
 * costs about as much as reading the clock. */
bool sx_stopped(sx_run *run);

/* Counts finished units of work for the progress bar, from any thread. */
static inline void sx_advance(sx_run *run, long long units) {
    atomic_fetch_add_explicit(&run->progress, units, memory_order_relaxed);
}

static inline long long sx_progress(sx_run *run) {
    return atomic_load_explicit(&run->progress, memory_order_relaxed);
}

/* `worker` is below sx_workers(run, n_tasks), and no two tasks of one loop hold it at once: use it
 * to pick scratch space, never to shape a result. */
typedef sx_status (*sx_task)(void *data, ptrdiff_t task, int worker);

static inline int sx_workers(const sx_run *run, ptrdiff_t n_tasks) {
    return n_tasks >= run->n_threads ? run->n_threads : n_tasks > 1 ? (int)n_tasks : 1;
}

/* Runs tasks 0 to n_tasks - 1, handed out in that order, and asks sx_stopped before each. After a
 * failure no more are begun; all that were begun have ended on return. The caller works too, and
 * works alone when the pool is busy, so loops nest. A loop of one task leaves the pool free. */
sx_status sx_parallel_for(sx_run *run, ptrdiff_t n_tasks, sx_task task, void *data);

#endif
