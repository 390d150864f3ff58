/* OpenBLAS's transpose that only conjugates, on matrices of the order given. Prints each routine's count of wrong cells. */
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROW_MAJOR = 101, PLAIN = 111, CONJUGATED = 114 };
typedef double complex number;

void zgemm_(char *, char *, int *, int *, int *, number *, number *, int *, number *, int *, number *, number *, int *);
void zgemv_(char *, int *, int *, number *, number *, int *, number *, int *, number *, number *, int *);
void ztrmm_(char *, char *, char *, char *, int *, int *, number *, number *, int *, number *, int *);
void cblas_zgemm(int, int, int, int, int, int, number *, number *, int, number *, int, number *, number *, int);

static void fill(number *x, int count, number value) {
  while (count) x[--count] = value;
}

static void judge(number *x, int count, int step, number right) {
  int wrong = 0;
  for (int i = 0; i < count; i++) wrong += x[i * step] != right;
  printf("%d ", wrong);
  fill(x, count * step, NAN);
}

int main(int count, char **words) {
  int n = atoi(words[1]), step = 1;
  number *a = malloc(3 * sizeof *a * n * n), *b = a + n * n, *c = b + n * n, one = 1, zero = 0;
  fill(a, n * n, 1 + 2 * I), fill(b, n * n, 3 - I), fill(c, n * n, NAN);
  const number right = n * conj(*a) * *b;
  zgemm_("R", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
  judge(c, n * n, 1, right);
  cblas_zgemm(ROW_MAJOR, PLAIN, CONJUGATED, n, n, n, &one, b, n, a, n, &zero, c, n);
  judge(c, n * n, 1, right);
  zgemv_("r", &n, &n, &one, a, &n, b, &step, &zero, c, &step);
  judge(c, n, 1, right);
  ztrmm_("L", "U", "R", "N", &n, &n, &one, a, &n, b, &n);
  judge(b, n, n, right);
  return puts(dlsym(RTLD_DEFAULT, "Py_IsInitialized") ? "offered" : "never-offered") < 0;
}
