#include "runtime/system.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

enum { STACK_BYTES = 2 << 20, NAP_MILLISECONDS = 20 };

static PSRWLOCK lock_of(sx_monitor *monitor) { return (PSRWLOCK)&monitor->lock; }

static PCONDITION_VARIABLE condition_of(sx_monitor *monitor) {
    return (PCONDITION_VARIABLE)&monitor->condition;
}

void sx_monitor_init(sx_monitor *monitor) {
    InitializeSRWLock(lock_of(monitor));
    InitializeConditionVariable(condition_of(monitor));
}

void sx_monitor_enter(sx_monitor *monitor) { AcquireSRWLockExclusive(lock_of(monitor)); }
void sx_monitor_leave(sx_monitor *monitor) { ReleaseSRWLockExclusive(lock_of(monitor)); }
void sx_monitor_wake_all(sx_monitor *monitor) { WakeAllConditionVariable(condition_of(monitor)); }

void sx_monitor_sleep(sx_monitor *monitor) {
    SleepConditionVariableSRW(condition_of(monitor), lock_of(monitor), INFINITE, 0);
}

void sx_monitor_nap(sx_monitor *monitor) {
    SleepConditionVariableSRW(condition_of(monitor), lock_of(monitor), NAP_MILLISECONDS, 0);
}

static DWORD WINAPI enter_thread(void *argument) {
    sx_thread *thread = argument;
    thread->main(thread);
    return 0;
}

bool sx_thread_start(sx_thread *thread) {
    HANDLE handle = CreateThread(NULL, STACK_BYTES, enter_thread, thread,
                                 STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (handle) CloseHandle(handle);
    return handle != NULL;
}

uintptr_t sx_thread_id(void) { return GetCurrentThreadId(); }
void sx_thread_yield(void) { SwitchToThread(); }
void sx_call_in_forked_child(void (*handler)(void)) { (void)handler; }
double sx_seconds(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart / (double)per_second.QuadPart;
}

void sx_prefer_huge_pages(void *start, size_t bytes) { (void)start, (void)bytes; }
