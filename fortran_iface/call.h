/* What the three layers say to each other: entry points, core, and Python (clublas/api/protocol.py).
   All three come from one build, so anything here may change. */
#ifndef CLUBLAS_CALL_H
#define CLUBLAS_CALL_H

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum status {
  SUCCESS = 0,
  NOT_INITIALIZED = 1,
  ALLOC_FAILED = 3,
  INVALID_VALUE = 7,
  ARCH_MISMATCH = 8,
  INTERNAL_ERROR = 14
};

/* What an array argument is. */
enum arrays { ADDRESSES, NARROW_ADDRESSES, THUNKED_ARRAYS, HOST_ARRAYS, OPENCL_BUFFERS, CUDA_POINTERS };

enum reply_flags {
  DRIVER_LOADED = 1, /* an OpenCL driver is in use, so work may be queued at exit */
  OUTPUT_TOUCHED = 2, /* the call failed after it may have written to a host array */
  MEMORY_SHORT = 4, /* the argument at fault is valid but too small */
  REENTERED = 8, /* the call came from inside our own start-up, or too late in the program's exit */
  NOT_COMPILED = 16, /* answers ONLY_IF_COMPILED: nothing was done or, with no status, it compiled after all */
};

/* The core sets the first four. */
enum request_options {
  MUST_FINISH = 1, /* return only when the device is done */
  PLAN_WANTED = 2, /* no stored plan matches */
  EXITING = 4, /* the process has begun to exit */
  COMPILER_GONE = 8, /* and a driver's exit handlers may have run */
  ONLY_IF_COMPILED = 16,
  IN_BACKGROUND = 32,
  MAY_WAIT = 64, /* with ONLY_IF_COMPILED: compile what is lacking after all */
};

/* The words are a count, that many words of context, and then the arguments by value, in the table's order: two words
   for a scalar or an array. Only `word_count` words are ever read. */
enum context { CONTEXT_HANDLE = 1, CONTEXT_END };
#define CONTEXT(handle) CONTEXT_END - 1, handle /* the key of a stream; 0 is the chosen device's default one */

/* With CUDA_POINTERS, and for LAPACK's names. A scalar's first word is then its address, and a function's result has
   its address after the arguments. `on_device` says where those are; `index_bytes` is the width of indices and pivots.
 */
enum { CUDA_CONTEXT_END = CONTEXT_END + 2 };
#define CUDA_CONTEXT(stream, on_device, index_bytes) CUDA_CONTEXT_END - 1, stream, on_device, index_bytes

struct request {
  int32_t arrays, layout;
  int64_t options;
  char routine[32];
  uint64_t words[48];
};

struct reply {
  int32_t status, flags, argument, opencl_status;
  int64_t bytes_moved;
  union {
    int64_t integer;
    float s[2];
    double d[2];
  } result;
  char message[728];
};

struct call {
  uint64_t word_count, flops;
  struct reply reply;
  struct request request;
};

/* The id of the sources that the core was built from. Entry points and Python each compare it with their own. */
EXPORT extern const char clublas_core_build[];

/* Runs the call and returns its status. It prints nothing and never ends the process. */
EXPORT int clublas_core_call(struct call *call);

/* Runs the call on a thread of its own, which then calls `then`. One at a time; the profile leaves it out. */
EXPORT void clublas_core_call_in_background(struct call *call, void (*then)(const struct call *));

/* One line on stderr about a failed call. */
EXPORT void clublas_core_report(const struct call *call);

/* Reports the call and exits with status 1, unless CLUBLAS_ON_ERROR is continue. */
EXPORT void clublas_core_fail(const struct call *call);

/* One line on stderr, in one write. */
EXPORT void clublas_core_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* This thread's last BLAS error. */
EXPORT int *clublas_core_last_error(void);

/* This thread's last error of the CUDA runtime, whether it has a device yet, and the key of its default stream. */
EXPORT int *clublas_core_last_cuda_error(void);
EXPORT int *clublas_core_has_device(void);
EXPORT uint64_t *clublas_core_default_stream(void);

/* This thread gave the CUDA runtime work that cannot run; it has read that error; it is making another call. */
EXPORT void clublas_core_note_unrun(const char *symbol);
EXPORT void clublas_core_forget_unrun(void);
EXPORT void clublas_core_stop_if_unrun(void);

/* Whether an XERBLA is the program's own, not one that a BLAS or LAPACK library brought. */
EXPORT int clublas_core_is_programs_own(void *xerbla);

/* The index of a variable's value among `choices`, 0 if it is unset, or -1 with the reason in `reply`. */
EXPORT int clublas_core_choice(const char *variable, const char *const *choices, struct reply *reply);

/* Copies `count` cells of `size` bytes, whose steps count bytes, on the threads that feed the device. Returns 0, with
   nothing done, if none has been started or they are busy. */
EXPORT int clublas_core_copy_together(void *to, int64_t to_step, const void *source, int64_t source_step, int64_t size,
                                      int64_t count);

EXPORT int clublas_core_is_profiling(void);
EXPORT void clublas_core_count_host_call(const struct call *call, double seconds);
EXPORT double clublas_core_seconds(void);

/* Entry points reach the functions above through connect.c. The build lists them in core_functions.h. */
#ifdef ENTRY_POINTS
void *core_function(int index);
#define FROM_CORE(name, index) ((__typeof__(name) *)core_function(index))
#include "core_functions.h"
#endif

/* For the tables' formulas. */
static inline int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_of(int64_t a, int64_t b) { return a < b ? b : a; }

/* Numbers travel as bits: converting a signalling NaN would trap under -ffpe-trap. */
static inline uint64_t bits(const void *number, size_t part, size_t size) {
  uint64_t word = 0;
  __builtin_memcpy(&word, (const char *)number + part * size, size);
  return word;
}

/* A program with a static sanitizer exports these only if a library on its link line names them, and the core is not
   on it. */
extern void __lsan_disable(void) __attribute__((weak)), __lsan_enable(void) __attribute__((weak));
static void (*const sanitizer_names[])(void) __attribute__((used)) = {__lsan_disable, __lsan_enable};

#endif
