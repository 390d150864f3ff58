#include "lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread int is_held;

int lock(void) { return !is_held && (is_held = !pthread_mutex_lock(&mutex)); }

int try_lock(void) { return !is_held && (is_held = !pthread_mutex_trylock(&mutex)); }

int unlock(void) {
  if (!is_held) return 0;
  is_held = 0;
  pthread_mutex_unlock(&mutex);
  return 1;
}
