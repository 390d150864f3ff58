/* What a .cu file has without asking. clublas's nvcc includes this before each. */
#ifndef CLUBLAS_NVCC_H
#define CLUBLAS_NVCC_H
#pragma GCC system_header
#include "cuda_runtime.h"

#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef __forceinline__
#define __forceinline__ inline
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#ifndef __grid_constant__
#define __grid_constant__
#endif
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif

#define CLUBLAS_BOUNDS(R, A, B)                                                 \
  static inline R min(A a, B b) { return (R)b < (R)a || a != a ? (R)b : (R)a; } \
  static inline R max(A a, B b) { return (R)b > (R)a || a != a ? (R)b : (R)a; }
#define CLUBLAS_MIXED_BOUNDS(A, B) \
  CLUBLAS_BOUNDS(A, A, A) CLUBLAS_BOUNDS(B, A, B) CLUBLAS_BOUNDS(B, B, A) CLUBLAS_BOUNDS(B, B, B)
CLUBLAS_MIXED_BOUNDS(int, unsigned)
CLUBLAS_MIXED_BOUNDS(long, unsigned long)
CLUBLAS_MIXED_BOUNDS(long long, unsigned long long)
CLUBLAS_MIXED_BOUNDS(float, double)
#endif
