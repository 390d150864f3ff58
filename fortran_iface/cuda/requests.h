/* How cuda mode's entry points ask for work, and how they refuse it. Statuses here are cuBLAS's. */
#ifndef CLUBLAS_REQUESTS_H
#define CLUBLAS_REQUESTS_H
#include "streams.h"

#include <string.h>

#define SHARED static __attribute__((noinline, unused)) /* many callers: inlining it only slows the compiler */

enum { NOT_SUPPORTED = 15 };

SHARED int refuse(const char *symbol, int status, const char *reason) {
  clublas_core_say("%s: %s", symbol, reason);
  return status;
}

SHARED int lack(const char *symbol) { return refuse(symbol, NOT_SUPPORTED, "clublas does not offer this function"); }

SHARED int no_place(const char *symbol) {
  return refuse(symbol, INVALID_VALUE, "the output's address is a null pointer");
}

struct setting {
  uint64_t stream, on_device, index_bytes;
};

/* Fills the call and runs it. A failure gets its line. */
static inline int submit(struct call *call, const char *symbol, const char *routine, struct setting setting,
                         uint64_t flops, size_t count, const uint64_t *words) {
  clublas_core_stop_if_unrun();
  *call = (struct call){
      CUDA_CONTEXT_END + count, flops,
      .request = {CUDA_POINTERS, 'C', .words = {CUDA_CONTEXT(setting.stream, setting.on_device, setting.index_bytes)}}};
  memcpy(call->request.routine, routine, strlen(routine));
  for (size_t i = 0; i < count; i++) call->request.words[CUDA_CONTEXT_END + i] = words[i];
  return clublas_core_call(call) ? refuse(symbol, call->reply.status, call->reply.message) : SUCCESS;
}

#endif
