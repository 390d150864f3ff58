/* What `clublas doctor` links and runs: each kernel family in the type REAL, on small integers, so that it must be
   exact. A family's name is printed before it runs, so the last line names the one that failed or crashed. */
#include "cublas.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOINED(prefix, letter, name) prefix##letter##name
#define NAMED(prefix, letter, name) JOINED(prefix, letter, name)
#define BLAS(name) NAMED(cublas, UPPER, name)
#define EACH(i) for (int i = 0; i < N; i++)

enum { N = 259, CELLS = N * N }; /* several tiles and an edge; as a vector, several work-groups */
static REAL a[N][N], b[N][N], c[N][N], wanted[N][N]; /* [column][row] */
static void *on_a, *on_b, *on_c;

static void must(cublasStatus status) {
  if (status) exit(1);
}

static void expect(const char *routine, double got, double right) {
  if (got == right) return;
  fprintf(stderr, "%s gave %.17g, not %.17g; update the driver, or choose another device with CLUBLAS_DEVICE\n",
          routine, got, right);
  exit(1);
}

static void expect_c(const char *routine) {
  must(cublasGetError());
  must(cublasGetMatrix(N, N, sizeof(REAL), on_c, N, c, N));
  EACH(j) EACH(i) expect(routine, c[j][i], wanted[j][i]);
}

static void send(REAL (*matrix)[N], void *place) { must(cublasSetMatrix(N, N, sizeof(REAL), matrix, N, place, N)); }

/* A's lower triangle as a symmetric matrix, and as a triangular one with a unit diagonal. */
static REAL symmetric(int i, int k) { return i < k ? a[i][k] : a[k][i]; }
static REAL triangular(int i, int k) { return i < k ? 0 : i == k ? 1 : a[k][i]; }
static REAL general(int i, int k) { return a[k][i]; }

/* The first columns of `product` become those of A B. */
static void multiply(REAL (*element)(int, int), int columns, REAL (*product)[N]) {
  for (int j = 0; j < columns; j++) EACH(i) {
      product[j][i] = 0;
      EACH(k) product[j][i] += element(i, k) * b[j][k];
    }
}

/* C is `wanted` at the start of each. */
static void map(void) {
  EACH(j) EACH(i) wanted[j][i] += 2 * a[j][i];
  BLAS(axpy)(CELLS, 2, on_a, 1, on_c, 1);
  expect_c("axpy");
}

static void reduce(void) {
  double dot = 0;
  EACH(j) EACH(i) dot += a[j][i] * b[j][i], c[j][i] = 3;
  expect("dot", BLAS(dot)(CELLS, on_a, 1, on_b, 1), dot);
  send(c, on_c);
  expect("nrm2", (long)(BLAS(nrm2)(CELLS, on_c, 1) * 64 + 0.5) / 64.0, 3 * N); /* a square root need not be exact */
  c[N / 2][7] = -4;
  send(c, on_c);
  expect("iamax", NAMED(cublasI, LOWER, amax)(CELLS, on_c, 1), N / 2 * N + 8);
}

static void matvec(void) {
  multiply(general, 1, wanted);
  BLAS(gemv)('N', N, N, 1, on_a, N, on_b, 1, 0, on_c, 1);
  expect_c("gemv");
  multiply(symmetric, 1, wanted);
  BLAS(symv)('L', N, 1, on_a, N, on_b, 1, 0, on_c, 1);
  expect_c("symv");
}

static void rank_update(void) {
  EACH(j) EACH(i) wanted[j][i] += a[0][i] * b[0][j];
  BLAS(ger)(N, N, 1, on_a, 1, on_b, 1, on_c, N);
  expect_c("ger");
}

static void gemm(void) {
  EACH(j) EACH(i) c[j][i] = NAN;
  send(c, on_c);
  multiply(general, N, wanted);
  BLAS(gemm)('N', 'N', N, N, N, 1, on_a, N, on_b, N, 0, on_c, N);
  expect_c("gemm");
}

static void triangle(void) {
  multiply(triangular, N, c);
  send(c, on_c);
  memcpy(wanted, b, sizeof b);
  BLAS(trsm)('L', 'L', 'N', 'U', N, N, 1, on_a, N, on_c, N);
  expect_c("trsm");
}

static void solve(void) {
  multiply(triangular, 1, c);
  send(c, on_c);
  memcpy(wanted[0], b[0], sizeof b[0]);
  BLAS(trsv)('L', 'N', 'U', N, on_a, N, on_c, 1);
  expect_c("trsv");
}

static void check(const char *family, void (*run)(void)) {
  puts(family);
  fflush(stdout);
  EACH(j) EACH(i) c[j][i] = wanted[j][i] = (i + j) % 3;
  send(c, on_c);
  run();
}
#define CHECK(family) check(#family, family)

int main(void) {
  EACH(j) EACH(i) a[j][i] = (i + 2 * j) % 7 - 3, b[j][i] = (3 * i + j * j) % 5 - 2;
  must(cublasAlloc(CELLS, sizeof(REAL), &on_a));
  must(cublasAlloc(CELLS, sizeof(REAL), &on_b));
  must(cublasAlloc(CELLS, sizeof(REAL), &on_c));
  send(a, on_a), send(b, on_b);
  CHECK(map), CHECK(reduce), CHECK(matvec), CHECK(rank_update), CHECK(gemm), CHECK(triangle), CHECK(solve);
  return 0;
}
