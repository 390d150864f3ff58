/* The floating-point state that replay runs in: no traps, rounding to nearest, subnormals kept. Threads that a driver
   starts inherit it. On x86-64 replay uses SSE alone, and saving the x87's state too would add a third of a
   microsecond. */
#pragma once
#include <fenv.h>

#ifdef __x86_64__
#include <xmmintrin.h>
typedef unsigned arithmetic;
enum { DEFAULT_MXCSR = 0x1F80 };
static inline void use_default_arithmetic(arithmetic *callers) { *callers = _mm_getcsr(), _mm_setcsr(DEFAULT_MXCSR); }
static inline void restore_arithmetic(const arithmetic *callers) { _mm_setcsr(*callers); }
#else
typedef fenv_t arithmetic;
static inline void use_default_arithmetic(arithmetic *callers) { fegetenv(callers), fesetenv(FE_DFL_ENV); }
static inline void restore_arithmetic(const arithmetic *callers) { fesetenv(callers); }
#endif
