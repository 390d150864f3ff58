#pragma once
#include "call.h"

#include <pthread.h>

int is_main_thread(void);
int stack_is_small(void);
int64_t nanoseconds(void);
void nap(long nanoseconds);

/* Returns an errno. With no `thread` to fill in, it is detached. */
int start_thread(pthread_t *thread, void *(*work)(void *), void *argument);

void on_own_thread(void (*job)(struct call *), struct call *call);

static inline void spin_once(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}
