#define _DEFAULT_SOURCE
#include "runtime/system.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* musl's default stack is 128 KiB. */
enum { STACK_BYTES = 2 << 20, NAP_NANOSECONDS = 20000000, SECOND = 1000000000 };

void sx_monitor_init(sx_monitor *monitor) {
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->condition, NULL);
}

void sx_monitor_enter(sx_monitor *monitor) { pthread_mutex_lock(&monitor->lock); }
void sx_monitor_leave(sx_monitor *monitor) { pthread_mutex_unlock(&monitor->lock); }
void sx_monitor_wake_all(sx_monitor *monitor) { pthread_cond_broadcast(&monitor->condition); }

void sx_monitor_sleep(sx_monitor *monitor) {
    pthread_cond_wait(&monitor->condition, &monitor->lock);
}

void sx_monitor_nap(sx_monitor *monitor) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NAP_NANOSECONDS;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    pthread_cond_timedwait(&monitor->condition, &monitor->lock, &until);
}

static void *enter_thread(void *argument) {
    sx_thread *thread = argument;
    thread->main(thread);
    return NULL;
}

bool sx_thread_start(sx_thread *thread) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t handle;
    bool started = pthread_create(&handle, &attributes, enter_thread, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

uintptr_t sx_thread_id(void) { return (uintptr_t)pthread_self(); }
void sx_thread_yield(void) { sched_yield(); }
void sx_call_in_forked_child(void (*handler)(void)) { pthread_atfork(NULL, NULL, handler); }

double sx_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sx_prefer_huge_pages(void *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    size_t to_page = -(uintptr_t)start & (uintptr_t)(sysconf(_SC_PAGESIZE) - 1);
    madvise((char *)start + to_page, bytes - to_page, MADV_HUGEPAGE);
#else
    (void)start, (void)bytes;
#endif
}
