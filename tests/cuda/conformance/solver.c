/* cusolverDn and the batched LU routines, with illegal and edge arguments. */
#include <cusolverDn.h>

#include "sweep.h"

static const char *const variations[] = {
    "", "handle=null",
    "m=-1", "n=-1", "k=-1", "nrhs=-1", "m=0", "n=0", "k=0", "nrhs=0", "m=0 n=0", "n=0 k=0", "m=0 n=0 k=0", "m=2", "k=4", "k=5",
    "lda=0", "lda=2", "lda=3", "ldb=2", "ldc=2", "ldc=3", "m=0 lda=0", "n=0 lda=0", "n=0 lda=1", "n=0 ldb=0", "side=1 lda=2",
    "side=1 lda=3", "trans=1", "trans=2", "trans=9", "uplo=1", "uplo=2", "uplo=9", "side=1", "side=9", "lwork=-1", "lwork=0",
    "type=2", "type=99", "typec=0", "batch=0", "batch=-1", "tau=0",
    "a=0: trf tri qr", "a=1: trf", "a=-1: trf", "a=nan: trf tri",
    "pivots=null", "pivots=null a=1: trf", "pivots=null a=0: trf tri", "n=0 a=null", "n=0 as=null", "n=0 info=null", "hostinfo=null", "info=null",
    NULL};

static cusolverDnHandle_t solver(cublasHandle_t given) {
    static cusolverDnHandle_t made;
    if (!made) cusolverDnCreate(&made);
    return given ? made : NULL;
}

static cusolverDnParams_t params(void) {
    static cusolverDnParams_t made;
    if (!made) cusolverDnCreateParams(&made);
    return made;
}

/* The 64-bit forms take 8-byte pivots. */
static int64_t *wide(void *place) {
    static const int64_t rows[] = {3, 3, 3};
    if (place) cudaMemcpy(place, rows, sizeof rows, cudaMemcpyHostToDevice);
    return place;
}

static void settings(void) {
    cusolverDnHandle_t made;
    cusolverDnParams_t options;
    cudaStream_t stream, seen;
    int size = UNSET;
    size_t device_bytes = 1, host_bytes = 1;
    CASE("solver handle") {
        SHOW(cusolverDnCreate(&made));
        SHOW(cusolverDnGetStream(made, &seen)), SHOW(seen);
        cudaStreamCreate(&stream);
        SHOW(cusolverDnSetStream(made, stream));
        SHOW(cusolverDnGetStream(made, &seen)), SHOW(seen == stream);
        SHOW(cusolverDnDgetrf_bufferSize(made, 0, 0, NULL, 1, &size));
        SHOW(cusolverDnDpotrf_bufferSize(made, CUBLAS_FILL_MODE_LOWER, 9, NULL, 9, &size)), SHOW(size > 0);
        SHOW(cusolverDnCreateParams(&options));
        SHOW(cusolverDnSetAdvOptions(options, CUSOLVERDN_GETRF, CUSOLVER_ALG_1));
        SHOW(cusolverDnSetAdvOptions(options, CUSOLVERDN_GETRF, 9));
        SHOW(cusolverDnXgetrf_bufferSize(made, NULL, 9, 9, CUDA_R_64F, NULL, 9, CUDA_R_64F, &device_bytes, &host_bytes));
        SHOW(cusolverDnDestroyParams(options));
        SHOW(cusolverDnDestroy(made));
    }
    CASE("null solver") SHOW(cusolverDnDestroy(NULL));
    CASE("null solver's stream") SHOW(cusolverDnSetStream(NULL, 0));
    CASE("null params") SHOW(cusolverDnDestroyParams(NULL));
}

static void cases(void) {
    static char host_work[WORK_LENGTH];
    int size;
    size_t bytes;
    settings();
    SWEEP(cusolverDnDgetrf_bufferSize, solver(handle), m, n, a, lda, &size);
    SWEEP(cusolverDnDpotrf_bufferSize, solver(handle), uplo, n, a, lda, &size);
    SWEEP(cusolverDnDgeqrf_bufferSize, solver(handle), m, n, a, lda, &size);
    SWEEP(cusolverDnDormqr_bufferSize, solver(handle), side, trans, m, n, k, a, lda, tau, c, ldc, &size);
    SWEEP(cusolverDnDorgqr_bufferSize, solver(handle), m, n, k, a, lda, tau, &size);
    SWEEP(cusolverDnXgetrf_bufferSize, solver(handle), params(), m, n, type, a, lda, typec, &bytes, &bytes);
    SWEEP(cusolverDnDgetrf, solver(handle), m, n, a, lda, work, pivots, info);
    SWEEP(cusolverDnDgetrs, solver(handle), trans, n, nrhs, a, lda, pivots, b, ldb, info);
    SWEEP(cusolverDnDpotrf, solver(handle), uplo, n, a, lda, work, lwork, info);
    SWEEP(cusolverDnZpotrf, solver(handle), uplo, n, a, lda, work, lwork, info);
    SWEEP(cusolverDnDpotrs, solver(handle), uplo, n, nrhs, a, lda, b, ldb, info);
    SWEEP(cusolverDnDgeqrf, solver(handle), m, n, a, lda, tau, work, lwork, info);
    SWEEP(cusolverDnDormqr, solver(handle), side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork, info);
    SWEEP(cusolverDnZunmqr, solver(handle), side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork, info);
    SWEEP(cusolverDnDorgqr, solver(handle), m, n, k, a, lda, tau, work, lwork, info);
    SWEEP(cusolverDnXgetrf, solver(handle), params(), m, n, type, a, lda, pivots, typec, work, WORK_LENGTH, host_work, WORK_LENGTH, info);
    SWEEP(cusolverDnXgetrs, solver(handle), params(), trans, n, nrhs, type, a, lda, wide(pivots), typec, b, ldb, info);
    SWEEP(cusolverDnXpotrf, solver(handle), params(), uplo, n, type, a, lda, typec, work, WORK_LENGTH, host_work, WORK_LENGTH, info);
    SWEEP(cusolverDnXpotrs, solver(handle), params(), uplo, n, nrhs, type, a, lda, typec, b, ldb, info);
    SWEEP(cusolverDnXgeqrf, solver(handle), params(), m, n, type, a, lda, type, tau, typec, work, WORK_LENGTH, host_work, WORK_LENGTH, info);
    SWEEP(cublasDgetrfBatched, handle, n, as, lda, pivots, info, batch);
    SWEEP(cublasDgetrsBatched, handle, trans, n, nrhs, as, lda, pivots, bs, ldb, hostinfo, batch);
    SWEEP(cublasDgetriBatched, handle, n, as, lda, pivots, cs, ldc, info, batch);
}
