/* Stands in for a LAPACK with 8-byte integers. Its INFO shows that the order arrived, and needs all its bytes. */
void dgesv_(long *n, long *nrhs, double *a, long *lda, long *pivots, double *b, long *ldb, long *info) { *info = *n << 32; }
void dgeqrf_(void) {}

long LAPACKE_dgesv_work(int layout, long n, long nrhs, double *a, long lda, long *pivots, double *b, long ldb) {
  return n * ldb << 32;
}
