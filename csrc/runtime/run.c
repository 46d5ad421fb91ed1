#include "runtime/run.h"

#include "runtime/system.h"

static const double POLL_SECONDS = 0.05;

void sx_run_init(sx_run *run, sx_pool *pool, int n_threads, sx_level level) {
    run->pool = pool;
    run->n_threads = n_threads < 1 ? 1 : n_threads > SX_MAX_THREADS ? SX_MAX_THREADS : n_threads;
    run->level = level;
    run->poll = NULL;
    run->poll_data = NULL;
    run->owner = sx_thread_id();
    run->next_poll = sx_seconds() + POLL_SECONDS;
    atomic_init(&run->stopped, false);
    atomic_init(&run->progress, 0);
}

bool sx_stopped(sx_run *run) {
    if (atomic_load_explicit(&run->stopped, memory_order_relaxed)) return true;
    if (!run->poll || sx_thread_id() != run->owner || sx_seconds() < run->next_poll) return false;
    bool stop = run->poll(run->poll_data);
    run->next_poll = sx_seconds() + POLL_SECONDS;
    if (stop) atomic_store(&run->stopped, true);
    return stop;
}
