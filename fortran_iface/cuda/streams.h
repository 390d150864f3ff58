/* A request names a stream by a key. 0, cudaStreamLegacy and cudaStreamPerThread all mean a device's default stream. */
#ifndef CLUBLAS_STREAMS_H
#define CLUBLAS_STREAMS_H
#include "call.h"

static inline int is_default_stream(const void *stream) { return (uintptr_t)stream <= 2; }

/* At a thread's first need of a device. If none can start, the call that follows says why. */
static __attribute__((noinline, unused)) uint64_t first_default_stream(void) {
  struct call call = {CUDA_CONTEXT_END,
                      .request = {CUDA_POINTERS, 'C', .routine = "first_device", .words = {CUDA_CONTEXT(0, 0, 4)}}};
  if (clublas_core_call(&call)) return 0;
  *clublas_core_has_device() = 1;
  return *clublas_core_default_stream() = call.reply.result.integer;
}

/* On this thread's device. */
static inline uint64_t stream_key(const void *stream) {
  if (!is_default_stream(stream)) return (uintptr_t)stream;
  return *clublas_core_has_device() ? *clublas_core_default_stream() : first_default_stream();
}

#endif
