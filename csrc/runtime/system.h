/* The few calls to the operating system, with a POSIX and a Windows body. */
#ifndef SX_SYSTEM_H
#define SX_SYSTEM_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef struct {
    void *lock, *condition; /* an SRWLOCK and a CONDITION_VARIABLE, without windows.h */
} sx_monitor;
#else
#include <pthread.h>
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t condition;
} sx_monitor;
#endif

void sx_monitor_init(sx_monitor *monitor);
void sx_monitor_enter(sx_monitor *monitor);
void sx_monitor_leave(sx_monitor *monitor);
void sx_monitor_wake_all(sx_monitor *monitor);
/* Both require the monitor entered, and may return early. A nap lasts at most about 20 ms. */
void sx_monitor_sleep(sx_monitor *monitor);
void sx_monitor_nap(sx_monitor *monitor);

typedef struct sx_thread {
    void (*main)(struct sx_thread *self);
} sx_thread;

/* Starts a detached thread that takes no signals. `thread` must outlive it. */
bool sx_thread_start(sx_thread *thread);
uintptr_t sx_thread_id(void);
void sx_thread_yield(void);
void sx_call_in_forked_child(void (*handler)(void));

double sx_seconds(void);
void sx_prefer_huge_pages(void *start, size_t bytes);

#endif
