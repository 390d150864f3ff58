/* A request names a stream by a key. 0, cudaStreamLegacy and cudaStreamPerThread all mean a device's default stream. */
#ifndef CLUBLAS_STREAMS_H
#define CLUBLAS_STREAMS_H
#include "call.h"

static inline int is_default_stream(const void *stream) { return (uintptr_t)stream <= 2; }

/* On this thread's device. */
static inline uint64_t stream_key(const void *stream) {
  return is_default_stream(stream) ? *clublas_core_default_stream() : (uintptr_t)stream;
}

#endif
