/* Plain arithmetic on the host, by which the rows are checked. */
#include "passes.h"

/* Element (i, j) adds to y[i], or its conjugate to y[j]. */
static double *product(const double *a, size_t rows, size_t columns, const double *x, int is_adjoint) {
  double *y = on_host(is_adjoint ? columns : rows);
  const double sign = is_adjoint ? -1 : 1;
  for (size_t j = 0; j < columns; j++) {
    const double *column = a + (j * rows << is_complex());
    if (is_complex())
      for (size_t i = 0; i < rows; i++) {
        const double real = column[2 * i], imaginary = sign * column[2 * i + 1], *from = x + 2 * (is_adjoint ? i : j);
        double *to = y + 2 * (is_adjoint ? j : i);
        to[0] += real * from[0] - imaginary * from[1], to[1] += real * from[1] + imaginary * from[0];
      }
    else if (is_adjoint)
      y[j] = dot(column, 1, x, 1, rows);
    else
      plus(y, x[j], column, rows);
  }
  return y;
}

double *times(const void *a, int rows, int columns, const double *x) { return product(a, rows, columns, x, 0); }
double *adjoint_times(const void *a, int rows, int columns, const double *x) { return product(a, rows, columns, x, 1); }

double *symmetric_times(const double *lower, int n, const double *x) {
  double *y = on_host(n);
  for (size_t j = 0; j < (size_t)n; j++) {
    const double *diagonal = lower + j * (n + 1);
    y[j] += dot(diagonal, 1, x + j, 1, n - j);
    plus(y + j + 1, x[j], diagonal + 1, n - j - 1);
  }
  return y;
}

double *plus(double *y, double alpha, const double *x, size_t elements) {
  for (size_t i = 0, parts = elements << is_complex(); i < parts; i++) y[i] += alpha * x[i];
  return y;
}

/* These clear the rest of a matrix. */
double *lower_part(double *a, int rows, int columns) {
  for (size_t j = 0; j < (size_t)columns; j++) memset(a + j * rows, 0, bytes(j));
  return a;
}

double *upper_part(double *a, int n) {
  for (size_t j = 0; j < (size_t)n; j++) memset(a + j * n + j + 1, 0, bytes(n - j - 1));
  return a;
}

double dot(const double *x, size_t incx, const double *y, size_t incy, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i * incx] * y[i * incy];
  return sum;
}

/* That C = alpha A B. */
void check_product(const double *c, double alpha, const double *a, const double *b, int m, int n, int k) {
  const double *x = random_on_host(n), *cx = times(c, m, n, x);
  compare(cx, plus(on_host(m), alpha, times(a, m, k, times(b, k, n, x)), m), m);
  fingerprint(cx, m);
}
