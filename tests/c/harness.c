#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { NO_FAULT, FAIL_ALLOCATION, STOP_RUN } fault;

static sx_run run;
static fault planned_fault;
static int faulty_allocation;
static atomic_int n_allocations, n_live;

/* The linker's --wrap sends the core's calls here. */
void *__real_malloc(size_t bytes);
void __real_free(void *block);

void *__wrap_malloc(size_t bytes) {
    if (atomic_fetch_add(&n_allocations, 1) == faulty_allocation) {
        if (planned_fault == FAIL_ALLOCATION) return NULL;
        if (planned_fault == STOP_RUN) atomic_store(&run.stopped, true);
    }
    atomic_fetch_add(&n_live, 1);
    return __real_malloc(bytes);
}

void __wrap_free(void *block) {
    if (block) atomic_fetch_sub(&n_live, 1);
    __real_free(block);
}

void check_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not %s (level %d, %d threads, fault %d at allocation %d)\n", file, line,
            condition, run.level, run.n_threads, planned_fault, faulty_allocation);
    abort();
}

static sx_status attempt(sx_pool *pool, int n_threads, sx_level level, fault kind, int at) {
    sx_run_init(&run, pool, n_threads, level);
    planned_fault = kind;
    faulty_allocation = at;
    atomic_store(&n_allocations, 0);
    atomic_store(&n_live, 0);
    sx_status status = exercise(&run);
    CHECK(atomic_load(&n_live) == 0);
    return status;
}

int main(void) {
    sx_pool *pool = sx_pool_open();
    sx_level best = sx_best_level();
    int n_faults = 0;
    for (int n_threads = 1; n_threads <= 3; n_threads += 2) {
        for (sx_level level = SX_BASELINE; level <= best; level++)
            CHECK(attempt(pool, n_threads, level, NO_FAULT, 0) == SX_OK);
        for (int at = 0, count = atomic_load(&n_allocations); at < count; at++, n_faults++) {
            /* With threads the count varies, and a cache may do without its memory. */
            sx_status failed = attempt(pool, n_threads, best, FAIL_ALLOCATION, at);
            CHECK(failed == SX_NO_MEMORY || failed == SX_OK);
            sx_status stopped = attempt(pool, n_threads, best, STOP_RUN, at);
            CHECK(stopped == SX_STOPPED || stopped == SX_OK);
        }
    }
    printf("%d allocations failed in turn\n", n_faults);
    return 0;
}
