/* Under shim.c and CLUBLAS_ON_ERROR=continue, fails each OpenCL call of each step in turn.
   A step must fail with a status or be right. Each fault prints: step, OpenCL call, status. */
#define _GNU_SOURCE
#include <fortran_common.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

extern void shim_arm(void) __attribute__((weak)), shim_forget(void) __attribute__((weak));
extern const char *shim_disarm(void) __attribute__((weak));

enum { N = 20, LD = 21, WRONG = -1 };
static const clublas_int n = N, ld = LD, size = 8, one = 1, cells = N * LD;
static double a[N * LD], c[N * LD];

#ifdef THUNKING
#include <fortran_thunking.h>
#define A a
#define C c
#else
#include <fortran.h>
#define A &da
#define C &dc
#endif
static devptr_t da, dc;

static int init(void) { return cublas_init_(); }

/* It frees nothing, or the pool would keep the driver out of it. */
static int alloc(void) {
  devptr_t pointer = 1;
  const int status = cublas_alloc_(&cells, &size, &pointer);
  return (status == 0) != (pointer != 0) ? WRONG : status;
}

static void poison(void) {
  for (int i = 0; i < N * LD; i++) c[i] = NAN;
}

static int transfer(void) {
  poison();
  int status = cublas_set_matrix_(&n, &n, &size, a, &ld, &da, &ld);
  if (status || (status = cublas_get_matrix_(&n, &n, &size, &da, &ld, c, &ld))) return status;
  for (int i = 0; i < N * LD; i++)
    if (i % LD < N ? c[i] != a[i] : !isnan(c[i])) return WRONG;
  return 0;
}

static int dot(void) {
  const double value = cublas_ddot_(&n, A, &one, A, &one);
  const int status = cublas_get_error_();
  double expected = 0;
  for (int i = 0; i < N; i++) expected += a[i] * a[i];
  return (status ? isnan(value) : value == expected) ? status : WRONG;
}

static int gemm(void) {
  static double alpha; /* it changes, so that an earlier attempt's result is not right */
  alpha++;
  poison();
  int status = cublas_dgemm_("N", "N", &n, &n, &n, &alpha, A, &ld, A, &ld, &(double){0}, C, &ld);
  if (status != cublas_get_error_()) return WRONG;
#ifndef THUNKING
  if (!status) status = cublas_get_matrix_(&n, &n, &size, &dc, &ld, c, &ld);
#endif
  for (int i = 0; i < N * N && !status; i++) {
    double expected = 0;
    for (int k = 0; k < N; k++) expected += alpha * a[i % N + k * LD] * a[k + i / N * LD];
    if (c[i % N + i / N * LD] != expected) return WRONG;
  }
  return status;
}

/* Long enough for the copying threads, on a device that has them. */
static int long_transfer(void) {
  static const clublas_int count = 3 << 20;
  static double out[3 << 20], back[3 << 20], round;
  devptr_t pointer;
  round++;
  for (int i = 0; i < count; i++) out[i] = i + round;
  int status = cublas_alloc_(&count, &size, &pointer);
  if (!status) status = cublas_set_vector_(&count, &size, out, &one, &pointer, &one);
  if (!status) status = cublas_get_vector_(&count, &size, &pointer, &one, back, &one);
  for (int i = 0; i < count && !status; i++)
    if (back[i] != out[i]) status = WRONG;
  const int freeing = cublas_free_(&pointer);
  return status ? status : freeing;
}

/* The first pass reaches the calls that are made only once. The second shows that the very next try works. */
static void sweep(const char *name, int (*step)(void)) {
  for (int pass = 0; pass < 2; pass++) {
    shim_forget();
    for (const char *victim = ""; victim;) {
      shim_arm();
      const int status = step();
      victim = shim_disarm();
      if (victim) printf("%s %s %d\n", name, victim, status);
      if (status == WRONG || (status && !victim) || (pass && step())) exit(printf("%s is wrong\n", name) ? 99 : 98);
    }
  }
}
#define SWEEP(step) sweep(#step, step)

int main(void) {
  for (int i = 0; i < N * LD; i++) a[i] = i % 7 - 2;
  SWEEP(init);
  SWEEP(alloc);
  if (cublas_alloc_(&cells, &size, &da) || cublas_alloc_(&cells, &size, &dc)) return 97;
  SWEEP(transfer);
  SWEEP(dot);
  SWEEP(gemm);
  SWEEP(long_transfer);
  return 0;
}
