/* cuBLAS's routines on handles, with illegal and edge arguments. */
#include "sweep.h"

static const char *const variations[] = {
    "", "mode=1", "handle=null", "handle=null n=0",
    /* Sizes */
    "m=-1", "n=-1", "k=-1", "kl=-1", "ku=-1", "m=0", "n=0", "k=0", "m=0 n=-1", "m=-1 n=0",
    "mode=1 n=-1 result=9", "mode=1 n=0", "mode=1 k=0", "k=0 beta=0 c=nan", "k=0 alpha=nan", "n=0 beta=0 y=nan",
    /* Increments */
    "incx=-1", "incx=-2", "incy=-2", "n=0 incx=0", "n=0 incy=0", "n=1 incx=0", "n=1 incx=-1",
    "mode=1 incx=-1", "side=1 incx=-2",
    "incx=0: copy scal axpy dot nrm2 asum am mv sv ger syr her pr dgmm", "incy=0: dot mv ger syr pr", /* others would race */
    "mode=1 incx=0: scal dot nrm2 asum am",
    /* Leading dimensions */
    "lda=-1", "lda=0", "lda=1", "lda=2", "lda=3", "ldb=1", "ldb=2", "ldb=3", "ldc=2", "ldc=3",
    "trans=1 lda=1", "trans=1 lda=2", "trans=1 lda=3", "transb=1 ldb=2", "transb=1 ldb=3", "side=1 lda=2", "side=1 lda=3",
    "m=0 lda=0", "m=0 lda=1", "n=0 lda=0", "n=0 lda=1", "m=0 ldb=0", "n=0 ldb=0", "n=0 ldb=1", "k=0 ldb=0", "k=0 lda=1",
    "k=0 trans=1 lda=0", "m=0 ldc=0", "n=0 ldc=0", "n=0 ldc=1", "alpha=0 lda=1", "beta=0 ldb=1",
    /* Options */
    "trans=1", "trans=2", "trans=3", "trans=9", "transb=2", "transb=3", "transb=9", "uplo=1", "uplo=2", "uplo=9",
    "side=1", "side=9", "diag=1", "diag=9", "n=0 trans=9", "n=0 uplo=9", "n=0 side=9",
    /* Zero rules */
    "alpha=0", "alpha=0 beta=1", "alpha=0 a=nan", "alpha=0 b=nan", "alpha=0 x=nan", "beta=0 b=nan", "beta=0 c=nan",
    "beta=0 y=nan", "alpha=0 beta=0 a=nan c=nan", "alpha=0 x=inf", "alpha=nan", "x=nan", "x=0 a=nan",
    "mode=1 alpha=0", "mode=1 alpha=0 beta=1", "mode=1 alpha=0 a=nan", "mode=1 alpha=0 b=nan", "mode=1 alpha=0 x=nan",
    "mode=1 beta=0 b=nan", "mode=1 beta=0 c=nan", "mode=1 beta=0 y=nan", "cosine=1 sine=0 x=nan", "param=-2", "param=0",
    /* In place */
    "c=a: geam dgmm", "c=b: geam trmm", "c=a trans=1: geam", "c=b transb=1: geam", "c=a ldc=5: geam", "c=b ldc=5: geam",
    "c=b side=1: trmm", "c=a transb=1: geam", "c=a trans=1 alpha=0: geam",
    /* Batches and types */
    "batch=0", "batch=-1", "batch=0 n=-1", "batch=0 lda=1", "batch=-1 n=0", "stridea=0", "strideb=0", "stridex=0",
    "batch=1 stridec=0", "stridea=-8", "type=2", "type=99", "typec=0", "compute=68", "compute=71", "compute=99", "algo=0",
    "algo=99", "algo=999",
    /* Null pointers */
    "n=0 a=null", "n=0 b=null", "n=0 c=null", "n=0 x=null", "n=0 y=null", "k=0 a=null: gemm Gemm rk r2k", "n=0 as=null", "batch=0 as=null",
    "n=0 alpha=null", "n=0 beta=null", "n=0 result=null", "n=0 place=null", "alpha=0 a=null", "beta=0 b=null: geam Dgemm",
    "alpha=null", "beta=null", "result=null", "place=null",
    NULL};

static void level1(void) {
    SWEEP(cublasDcopy, handle, n, x, incx, y, incy);
    SWEEP(cublasDswap, handle, n, x, incx, y, incy);
    SWEEP(cublasDscal, handle, n, alpha, x, incx);
    SWEEP(cublasZscal, handle, n, alpha, x, incx);
    SWEEP(cublasZdscal, handle, n, alpha, x, incx);
    SWEEP(cublasDaxpy, handle, n, alpha, x, incx, y, incy);
    SWEEP(cublasDrot, handle, n, x, incx, y, incy, cosine, sine);
    SWEEP(cublasZrot, handle, n, x, incx, y, incy, cosine, sine);
    SWEEP(cublasDrotm, handle, n, x, incx, y, incy, param);
    SWEEP(cublasDrotg, handle, alpha, beta, cosine, sine);
    SWEEP(cublasZrotg, handle, alpha, beta, cosine, sine);
    SWEEP(cublasDrotmg, handle, alpha, beta, cosine, sine, param);
    SWEEP(cublasDdot, handle, n, x, incx, y, incy, result);
    SWEEP(cublasZdotc, handle, n, x, incx, y, incy, result);
    SWEEP(cublasDnrm2, handle, n, x, incx, result);
    SWEEP(cublasDasum, handle, n, x, incx, result);
    SWEEP(cublasIdamax, handle, n, x, incx, place);
    SWEEP(cublasIdamin, handle, n, x, incx, place);
    SWEEP(cublasIzamax_64, handle, n, x, incx, place);
}

static void level2(void) {
    SWEEP(cublasDgemv, handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
    SWEEP(cublasDgbmv, handle, trans, m, n, kl, ku, alpha, a, lda, x, incx, beta, y, incy);
    SWEEP(cublasDsymv, handle, uplo, n, alpha, a, lda, x, incx, beta, y, incy);
    SWEEP(cublasZhemv, handle, uplo, n, alpha, a, lda, x, incx, beta, y, incy);
    SWEEP(cublasDsbmv, handle, uplo, n, k, alpha, a, lda, x, incx, beta, y, incy);
    SWEEP(cublasDspmv, handle, uplo, n, alpha, a, x, incx, beta, y, incy);
    SWEEP(cublasDtrmv, handle, uplo, trans, diag, n, a, lda, x, incx);
    SWEEP(cublasDtbmv, handle, uplo, trans, diag, n, k, a, lda, x, incx);
    SWEEP(cublasDtpmv, handle, uplo, trans, diag, n, a, x, incx);
    SWEEP(cublasDtrsv, handle, uplo, trans, diag, n, a, lda, x, incx);
    SWEEP(cublasDtbsv, handle, uplo, trans, diag, n, k, a, lda, x, incx);
    SWEEP(cublasDtpsv, handle, uplo, trans, diag, n, a, x, incx);
    SWEEP(cublasDger, handle, m, n, alpha, x, incx, y, incy, a, lda);
    SWEEP(cublasDsyr, handle, uplo, n, alpha, x, incx, a, lda);
    SWEEP(cublasZher, handle, uplo, n, alpha, x, incx, c, ldc);
    SWEEP(cublasDspr, handle, uplo, n, alpha, x, incx, a);
    SWEEP(cublasDsyr2, handle, uplo, n, alpha, x, incx, y, incy, a, lda);
    SWEEP(cublasZhpr2, handle, uplo, n, alpha, x, incx, y, incy, a);
}

static void level3(void) {
    SWEEP(cublasDgemm, handle, trans, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZgemm_64, handle, trans, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasDsymm, handle, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZhemm, handle, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasDsyrk, handle, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    SWEEP(cublasZsyrk, handle, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    SWEEP(cublasZherk, handle, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    SWEEP(cublasDsyr2k, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZsyr2k, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZher2k, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasDtrmm, handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, c, ldc);
    SWEEP(cublasDtrsm, handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
}

static void extensions(void) {
    SWEEP(cublasDgeam, handle, trans, transb, m, n, alpha, a, lda, beta, b, ldb, c, ldc);
    SWEEP(cublasDdgmm, handle, side, m, n, a, lda, x, incx, c, ldc);
    SWEEP(cublasDsyrkx, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZsyrkx, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZherkx, handle, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasZgemm3m, handle, trans, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    SWEEP(cublasGemmEx, handle, trans, transb, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, typec, ldc, compute, algo);
    SWEEP(cublasDgemmBatched, handle, trans, transb, m, n, k, alpha, as, lda, bs, ldb, beta, cs, ldc, batch);
    SWEEP(cublasDgemmStridedBatched, handle, trans, transb, m, n, k, alpha, a, lda, stridea, b, ldb, strideb, beta, c, ldc,
          stridec, batch);
    SWEEP(cublasDgemvBatched, handle, trans, m, n, alpha, as, lda, xs, incx, beta, ys, incy, batch);
    SWEEP(cublasDgemvStridedBatched, handle, trans, m, n, alpha, a, lda, stridea, x, incx, stridex, beta, y, incy, stridey, batch);
    SWEEP(cublasDtrsmBatched, handle, side, uplo, trans, diag, m, n, alpha, as, lda, bs, ldb, batch);
}

static void cases(void) { level1(), level2(), level3(), extensions(); }
