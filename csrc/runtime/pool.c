/* A fork-safe pool that serves one parallel loop at a time. */
#include "runtime/run.h"
#include "runtime/system.h"

/* Waking a sleeper costs tens of microseconds, as much as a solver's short loop. */
static const double SPIN_SECONDS = 300e-6;
enum { SPINS_PER_YIELD = 64 };

/* The caller may withdraw an offer, so it never waits for a worker that has yet to wake. */
enum { IDLE, OFFERED, WORKING };

typedef struct {
    sx_run *run;
    sx_task task;
    void *data;
    ptrdiff_t n_tasks;
    atomic_ptrdiff_t next;
    atomic_int status;
} loop;

typedef struct {
    _Alignas(64) sx_thread thread;
    sx_pool *pool;
    atomic_int state;
} worker;

struct sx_pool {
    worker workers[SX_MAX_THREADS]; /* slot 0 stands for the caller */
    int n_workers;
    loop *current;
    atomic_bool busy;
    atomic_int n_asleep;
    sx_monitor monitor;
};

static sx_pool process_pool;

static void reset_process_pool(void) {
    process_pool.n_workers = 1;
    atomic_store(&process_pool.busy, false);
    atomic_store(&process_pool.n_asleep, 0);
    sx_monitor_init(&process_pool.monitor);
}

sx_pool *sx_pool_open(void) {
    reset_process_pool();
    sx_call_in_forked_child(reset_process_pool);
    return &process_pool;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool spin_until(worker *watched, int state) {
    double deadline = sx_seconds() + SPIN_SECONDS;
    do {
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (atomic_load(&watched->state) == state) return true;
            relax();
        }
        sx_thread_yield();
    } while (sx_seconds() < deadline);
    return false;
}

static void wait_once(worker *watched, int state, void (*wait)(sx_monitor *)) {
    sx_pool *pool = watched->pool;
    sx_monitor_enter(&pool->monitor);
    atomic_fetch_add(&pool->n_asleep, 1);
    if (atomic_load(&watched->state) != state) wait(&pool->monitor);
    atomic_fetch_sub(&pool->n_asleep, 1);
    sx_monitor_leave(&pool->monitor);
}

static void wake_sleepers(sx_pool *pool) {
    if (atomic_load(&pool->n_asleep) == 0) return;
    sx_monitor_enter(&pool->monitor);
    sx_monitor_wake_all(&pool->monitor);
    sx_monitor_leave(&pool->monitor);
}

static void take_tasks(loop *work, int index) {
    while (atomic_load(&work->status) == SX_OK) {
        ptrdiff_t task = atomic_fetch_add(&work->next, 1);
        if (task >= work->n_tasks) return;
        sx_status status = sx_stopped(work->run) ? SX_STOPPED : work->task(work->data, task, index);
        if (status != SX_OK) atomic_store(&work->status, (int)status);
    }
}

static void serve(sx_thread *thread) {
    worker *self = (worker *)thread;
    sx_pool *pool = self->pool;
    for (;;) {
        if (!spin_until(self, OFFERED)) wait_once(self, OFFERED, sx_monitor_sleep);
        int expected = OFFERED;
        if (!atomic_compare_exchange_strong(&self->state, &expected, WORKING)) continue;
        take_tasks(pool->current, (int)(self - pool->workers));
        atomic_store(&self->state, IDLE);
        wake_sleepers(pool);
    }
}

/* Results do not depend on the number of threads, so one that cannot start is no error. */
static int start_workers(sx_pool *pool, int wanted) {
    while (pool->n_workers < wanted) {
        worker *next = &pool->workers[pool->n_workers];
        next->thread.main = serve;
        next->pool = pool;
        atomic_store(&next->state, IDLE);
        if (!sx_thread_start(&next->thread)) return pool->n_workers;
        pool->n_workers++;
    }
    return wanted;
}

static void dismiss(worker *helper, sx_run *run) {
    int expected = OFFERED;
    if (atomic_compare_exchange_strong(&helper->state, &expected, IDLE)) return;
    if (spin_until(helper, IDLE)) return;
    while (atomic_load(&helper->state) != IDLE) {
        sx_stopped(run); /* only this thread can see Ctrl-C and pass it on */
        wait_once(helper, IDLE, sx_monitor_nap);
    }
}

sx_status sx_parallel_for(sx_run *run, ptrdiff_t n_tasks, sx_task task, void *data) {
    loop work = {.run = run, .task = task, .data = data, .n_tasks = n_tasks};
    sx_pool *pool = run->pool;
    int n_workers = sx_workers(run, n_tasks);
    if (n_workers == 1 || atomic_load(&pool->busy) || atomic_exchange(&pool->busy, true)) {
        take_tasks(&work, 0);
    } else {
        n_workers = start_workers(pool, n_workers);
        pool->current = &work;
        for (int i = 1; i < n_workers; i++) atomic_store(&pool->workers[i].state, OFFERED);
        wake_sleepers(pool);
        take_tasks(&work, 0);
        for (int i = 1; i < n_workers; i++) dismiss(&pool->workers[i], run);
        atomic_store(&pool->busy, false);
    }
    return atomic_load(&run->stopped) ? SX_STOPPED : (sx_status)atomic_load(&work.status);
}
