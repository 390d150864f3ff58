/* Takes its steps from its arguments, and prints a line for each: `gesv N`, `lapacke N` (row-major), `geqrf N` (the
   workspace that a query asks for, and that the call then recommends), `python` (is one loaded?). */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef INTEGER
#define INTEGER int
#endif
#ifndef LAPACKE_GESV
#define LAPACKE_GESV LAPACKE_dgesv_work
#endif

enum { ROW_MAJOR = 101 };

void dgesv_(INTEGER *, INTEGER *, double *, INTEGER *, INTEGER *, double *, INTEGER *, INTEGER *);
void dgeqrf_(INTEGER *, INTEGER *, double *, INTEGER *, double *, double *, INTEGER *, INTEGER *);
INTEGER LAPACKE_GESV(int, INTEGER, INTEGER, double *, INTEGER, INTEGER *, double *, INTEGER) __attribute__((weak));

/* Row i has 2 in column i + 1, cyclically, so each pivot is in the last row. The solution is 0, 1, 2, ... */
static void solve(int is_row_major, INTEGER n) {
  double *a = calloc(n * (n + 1), sizeof *a), *b = a + n * n;
  INTEGER *pivots = calloc(n, sizeof *pivots), one = 1, info = -1;
  for (INTEGER i = 0; i < n; i++) a[is_row_major ? i * n + (i + 1) % n : i + (i + 1) % n * n] = 2, b[i] = 2 * ((i + 1) % n);
  if (is_row_major)
    info = LAPACKE_GESV(ROW_MAJOR, n, 1, a, n, pivots, b, 1);
  else
    dgesv_(&n, &one, a, &n, pivots, b, &n, &info);
  int right = !info;
  for (INTEGER i = 0; i < n; i++) right &= b[i] == i && pivots[i] == n;
  if (info)
    printf("info=%ld\n", (long)info);
  else
    puts(right ? "right" : "wrong");
  free(a), free(pivots);
}

static void factor(INTEGER n) {
  double *a = calloc(n * (n + 1), sizeof *a), wanted;
  INTEGER lwork = -1, info;
  dgeqrf_(&n, &n, a, &n, a + n * n, &wanted, &lwork, &info);
  double *work = calloc(lwork = wanted, sizeof *work);
  dgeqrf_(&n, &n, a, &n, a + n * n, work, &lwork, &info);
  printf("%g,%g,%ld\n", wanted, *work, (long)info);
}

int main(int count, char **steps) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (char **step = steps + 1; step < steps + count; step += 1 + !!strcmp(*step, "python"))
    if (!strcmp(*step, "python"))
      puts(dlsym(RTLD_DEFAULT, "Py_IsInitialized") ? "python" : "no-python");
    else if (!strcmp(*step, "geqrf"))
      factor(atoi(step[1]));
    else
      solve(!strcmp(*step, "lapacke"), atoi(step[1]));
}
