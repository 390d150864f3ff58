/* Takes its steps from its arguments, and prints a line for each: `gemm N`, `cblas N`, `zero N`, `illegal`, `row_major`,
   `fork` (the child takes the remaining steps), `python` (is one loaded?). `await FILE` waits until that exists. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef INTEGER
#define INTEGER int
#endif

enum { ROW_MAJOR = 101, COLUMN_MAJOR, PLAIN = 111, TRANSPOSED, UPPER = 121, NON_UNIT = 131, LEFT = 141 };

void dgemm_(const char *, const char *, INTEGER *, INTEGER *, INTEGER *, double *, double *, INTEGER *, double *, INTEGER *,
            double *, double *, INTEGER *, size_t, size_t);
void cblas_dgemm(int, int, int, INTEGER, INTEGER, INTEGER, double, double *, INTEGER, double *, INTEGER, double, double *, INTEGER);
void cblas_dtrsm(int, int, int, int, int, INTEGER, INTEGER, double, double *, INTEGER, double *, INTEGER);
size_t cblas_idamax(INTEGER, double *, INTEGER);

/* a(i, k) = i + 1 and b(k, j) = j + 2, so the product is n (i + 1) (j + 2). */
static void multiply(const char *how, INTEGER n) {
  double *a = malloc(3 * sizeof(double) * n * n), *b = a + n * n, *c = b + n * n, alpha = strcmp(how, "zero") != 0, beta = 0;
  for (INTEGER at = 0; at < n * n; at++) a[at] = at % n + 1, b[at] = at / n + 2, c[at] = NAN;
  if (!strcmp(how, "cblas"))
    cblas_dgemm(COLUMN_MAJOR, PLAIN, PLAIN, n, n, n, alpha, a, n, b, n, beta, c, n);
  else
    dgemm_("N", "N", &n, &n, &n, &alpha, a, &n, b, &n, &beta, c, &n, 1, 1);
  int right = 1;
  for (INTEGER at = 0; at < n * n; at++) right &= c[at] == alpha * n * a[at] * b[at];
  puts(right ? "right" : "wrong");
  free(a);
}

static void row_major(void) {
  double a[] = {1, 2, 3, NAN, 4, 5, 6, NAN}, b[] = {1, 0, 2, 0, 1, 1}, c[] = {NAN, NAN, -1, NAN, NAN, -1};
  double triangle[] = {2, 1, NAN, 4};
  cblas_dgemm(ROW_MAJOR, PLAIN, TRANSPOSED, 2, 2, 3, 1, a, 4, b, 3, 0, c, 3);
  cblas_dtrsm(ROW_MAJOR, LEFT, UPPER, PLAIN, NON_UNIT, 2, 2, 1, triangle, 2, c, 3);
  for (int i = 0; i < 6; i++) printf("%g ", c[i]);
  printf("%zu\n", cblas_idamax(6, c, 1));
}

static void illegal(void) {
  INTEGER m = -1, n = 2;
  double x[4] = {7};
  dgemm_("N", "N", &m, &n, &n, x, x, &n, x, &n, x, x, &n, 1, 1);
  printf("%g\n", x[0]);
}

int main(int count, char **steps) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (char **step = steps + 1; step < steps + count; step++) {
    int status;
    if (!strcmp(*step, "python")) {
      puts(dlsym(RTLD_DEFAULT, "Py_IsInitialized") ? "python" : "no-python");
    } else if (!strcmp(*step, "await")) {
      for (step++; access(*step, F_OK);) usleep(10000);
    } else if (!strcmp(*step, "row_major")) {
      row_major();
    } else if (!strcmp(*step, "illegal")) {
      illegal();
    } else if (strcmp(*step, "fork")) {
      multiply(step[0], atoi(step[1]));
      step++;
    } else if (fork()) {
      return wait(&status) < 0 || !WIFEXITED(status) ? 99 : WEXITSTATUS(status);
    }
  }
  return 0;
}
