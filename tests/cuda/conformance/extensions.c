/* cuBLAS's Ex forms, complex symmetric level 2, packed copies, grouped batches, matinvBatched and cublasXt.
   The data are small integers, so every result is exact. Cells that no routine may touch hold 77. */
#include <cublasXt.h>
#include <cublas_v2.h>
#include <math.h>

#include "cases.h"

enum { CELLS = 12 };
enum { LOWER = CUBLAS_FILL_MODE_LOWER, UPPER = CUBLAS_FILL_MODE_UPPER };
static cublasHandle_t blas;
static cudaDataType type;

static int is_double(void) { return type == CUDA_R_64F || type == CUDA_C_64F; }
static int parts(void) { return type == CUDA_C_32F || type == CUDA_C_64F ? 2 : 1; }
static cudaDataType real_type(void) { return is_double() ? CUDA_R_64F : CUDA_R_32F; }

/* Real numbers in the precision of `type`, on the host. */
#define HERE(...) here((double[2 * CELLS]){__VA_ARGS__})
static void *here(const double *values) {
    void *made = malloc(16 * CELLS);
    for (int i = 0; i < 2 * CELLS; i++)
        if (is_double()) ((double *)made)[i] = values[i];
        else ((float *)made)[i] = values[i];
    return made;
}

static void *up(const void *from, size_t bytes) {
    void *made;
    cudaMalloc(&made, bytes), cudaMemcpy(made, from, bytes, cudaMemcpyHostToDevice);
    return cudaDeviceSynchronize(), made;
}
#define THERE(...) up(HERE(__VA_ARGS__), 16 * CELLS)
#define LIST(...) up((void *[4]){__VA_ARGS__}, 4 * sizeof(void *))
#define SPARE 77, 77, 77, 77, 77, 77, 77, 77, 77, 77, 77, 77

static void numbers(const char *name, const void *anywhere, int count) {
    union { double d[2 * CELLS]; float s[2 * CELLS]; } found;
    char text[512] = "";
    cudaMemcpy(&found, anywhere, count * (is_double() ? 8 : 4), cudaMemcpyDefault);
    for (int i = 0; i < count; i++)
        sprintf(text + strlen(text), i ? " %.5g" : "%.5g", (is_double() ? found.d[i] : found.s[i]) + 0.0);
    label(name), outcome(text);
}
#define STATUS(name, call) (label(name), show(call))

static void level1(void) {
    void *x = THERE(1, -2, 2, 4, -6, 1, 3, 0), *y = THERE(5, 1, -3, 2, 7, -1, 4, 4), *result = HERE(SPARE);
    const int n = 4 / parts();
    int index;
    int64_t wide = -1;
    cublasCreate(&blas);
    STATUS("dot", cublasDotEx(blas, n, x, type, 1, y, type, 2, result, type, type)), numbers("dot", result, 3);
    STATUS("dotc", cublasDotcEx_64(blas, n, x, type, 1, y, type, -1, result, type, type)), numbers("dotc", result, 3);
    STATUS("nrm2", cublasNrm2Ex(blas, n, x, type, 1, result, real_type(), real_type())), numbers("nrm2", result, 1);
    STATUS("asum", cublasAsumEx(blas, n, x, type, 1, result, real_type(), type)), numbers("asum", result, 1);
    STATUS("iamax", cublasIamaxEx(blas, n, x, type, 2, &index)), SHOW(index);
    STATUS("iamin", cublasIaminEx_64(blas, n, y, type, 1, &wide)), SHOW(wide);
    STATUS("axpy", cublasAxpyEx(blas, n, HERE(2, 1), type, x, type, 1, y, type, 2, type)), numbers("axpy", y, 8);
    STATUS("scal", cublasScalEx(blas, n, HERE(3, -1), type, x, type, 1, type)), numbers("scal", x, 8);
    STATUS("swap", cublasSwapEx(blas, n, x, type, 2, y, type, 1)), numbers("swap", x, 8);
    STATUS("copy", cublasCopyEx(blas, n, x, type, 1, y, type, 2)), numbers("copy", y, 8);
    STATUS("rot", cublasRotEx(blas, n, x, type, 1, y, type, 1, HERE(2), HERE(1, 3), type, type)), numbers("rot", y, 8);
    if (parts() == 2) {
        STATUS("real rot", cublasRotEx(blas, n, x, type, 1, y, type, 1, HERE(2), HERE(1, 3), real_type(), type));
        STATUS("real scal", cublasScalEx(blas, n, HERE(2, 5), real_type(), x, type, 1, type)), numbers("real", x, 8);
    } else {
        void *a = HERE(3), *c = HERE(77), *s = HERE(77), *param = HERE(0);
        STATUS("rotm", cublasRotmEx(blas, n, x, type, 1, y, type, 1, HERE(-1, 1, 2, 3, 4), type, type));
        numbers("rotm", x, 8);
        STATUS("rotg", cublasRotgEx(blas, a, HERE(4), type, c, s, type, type)), numbers("r", a, 1), numbers("s", s, 1);
        STATUS("rotmg", cublasRotmgEx(blas, HERE(2), type, HERE(1), type, HERE(4), type, HERE(2), type,
                                      param, type, type));
        numbers("rotmg", param, 5);
    }
    STATUS("mixed", cublasAxpyEx(blas, n, HERE(2), type, x, CUDA_R_32F, 1, y, CUDA_R_64F, 1, type));
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE), result = THERE(SPARE);
    STATUS("dot there", cublasDotEx(blas, 1, y, type, 1, y, type, 1, result, type, type)), numbers("there", result, 3);
}

#define MATRIX 1, 2, 3, -1, 0, 2, -2, 1
static void products(void) {
    void *a = THERE(MATRIX), *b = THERE(2, 0, 1, 1, -1, 3, 2, 2), *alpha = HERE(2, 1), *beta = HERE(-1, 1), *c;
    cublasCreate(&blas);
#define PRODUCT(name, ...) \
    c = THERE(1, 0, 2, 1, 3, 1, 4, 0), STATUS(#name, cublas##name(blas, __VA_ARGS__)), numbers(#name, c, 8)
    PRODUCT(CgemmEx, 0, 2, 2, 2, 2, alpha, a, type, 2, b, type, 2, beta, c, type, 2);
    PRODUCT(Cgemm3mEx, 1, 0, 2, 2, 2, alpha, a, type, 2, b, type, 2, beta, c, type, 2);
    PRODUCT(SgemmEx, 0, 0, 2, 2, 2, alpha, a, CUDA_R_32F, 2, b, CUDA_R_32F, 2, beta, c, CUDA_R_32F, 2);
    PRODUCT(CsyrkEx, 0, 0, 2, 2, alpha, a, type, 2, beta, c, type, 2);
    PRODUCT(Csyrk3mEx, 1, 1, 2, 2, alpha, a, type, 2, beta, c, type, 2);
    PRODUCT(CherkEx, 1, 0, 2, 2, alpha, a, type, 2, beta, c, type, 2);
    PRODUCT(Cherk3mEx, 0, 2, 2, 2, alpha, a, type, 2, beta, c, type, 2);
    PRODUCT(CherkEx, 1, 0, 2, 2, alpha, a, CUDA_C_64F, 2, beta, c, CUDA_C_64F, 2);
    PRODUCT(Cgemm3mBatched, 0, 0, 2, 2, 2, alpha, LIST(a), 2, LIST(b), 2, beta, LIST(c), 2, 1);
    PRODUCT(Cgemm3mStridedBatched, 0, 0, 2, 1, 2, alpha, a, 2, 0, b, 2, 2, beta, c, 2, 2, 2);
}

static void symmetric(void) {
    void *a = THERE(MATRIX), *b = THERE(2, 0, 1, 1, -1, 3, 2, 2), *alpha = HERE(2, 1), *beta = HERE(-1, 1), *c;
    cublasCreate(&blas);
    PRODUCT(Zsymv, 0, 2, alpha, a, 2, b, 1, beta, c, 2);
    PRODUCT(Zsymv, 1, 2, alpha, a, 2, b, -1, beta, c, 1);
    PRODUCT(Zsyr, 0, 2, alpha, a, 1, c, 2);
    PRODUCT(Zsyr2, 1, 2, alpha, a, 1, b, 2, c, 2);
    PRODUCT(Zsyr, 0, 2, alpha, a, 0, c, 2);
}

static void packed(void) {
    cublasCreate(&blas);
    for (int uplo = LOWER; uplo <= UPPER; uplo++) {
        void *a = THERE(SPARE), *back = THERE(SPARE);
        SHOW(cublasDtpttr(blas, uplo, 3, THERE(1, 2, 3, 4, 5, 6), a, 4)), numbers("unpacked", a, 12);
        SHOW(cublasDtrttp(blas, uplo, 3, a, 4, back)), numbers("packed", back, 7);
    }
    SHOW(cublasDtpttr(blas, 0, 3, THERE(0), THERE(0), 2)), SHOW(cublasDtrttp(blas, 0, -1, THERE(0), 1, THERE(0)));
    SHOW(cublasDtpttr(blas, 0, 0, THERE(0), THERE(0), 1));
}

static void groups(void) {
    const cublasOperation_t ta[] = {0, 1, 0}, tb[] = {0, 0, 0};
    void *a = THERE(MATRIX, 5), *b = THERE(2, 0, 1, 1, -1, 3, 2, 2, 1);
    void *c[] = {THERE(SPARE), THERE(SPARE), THERE(SPARE)};
    void *as = LIST(a, b, a), *bs = LIST(b, a, b), *cs = LIST(c[0], c[1], c[2]), *alphas = HERE(2, 9, -1);
    int sizes[] = {2, 1, 3}, lds[] = {2, 1, 3}, counts[] = {2, 0, 1};
    const int64_t wide[] = {2, 1, 3}, wide_counts[] = {1, 1, 1};
    cublasCreate(&blas);
    STATUS("typed", cublasDgemmGroupedBatched(blas, ta, tb, sizes, sizes, sizes, alphas,
        as, lds, bs, lds, HERE(0), cs, lds, 3, counts));
    for (int i = 0; i < 3; i++) numbers("c", c[i], 10);
    STATUS("Ex", cublasGemmGroupedBatchedEx_64(blas, ta, tb, wide, wide, wide, alphas, as, type, wide, bs, type, wide,
                                               HERE(1, 2, 3), cs, type, wide, 3, wide_counts, CUBLAS_COMPUTE_64F));
    for (int i = 0; i < 3; i++) numbers("c", c[i], 10);
    lds[2] = 1;
    STATUS("a bad last group", cublasDgemmGroupedBatched(blas, ta, tb, sizes, sizes, sizes, alphas,
        as, lds, bs, lds, HERE(0), cs, lds, 3, counts));
    numbers("c", c[0], 4);
    STATUS("no groups", cublasDgemmGroupedBatched(blas, ta, tb, sizes, sizes, sizes, alphas,
        as, lds, bs, lds, HERE(0), cs, lds, 0, counts));
}

static void inverses(void) {
    void *a = THERE(0, 2, 4, 4), *c = THERE(SPARE);
    int info[] = {9, 9}, *there = up(info, sizeof info);
    cublasCreate(&blas);
    STATUS("status", cublasDmatinvBatched(blas, 2, LIST(a, THERE(2, 1, 4, 2)), 2, LIST(c, THERE(0)), 3, there, 2));
    cudaMemcpy(info, there, sizeof info, cudaMemcpyDeviceToHost);
    numbers("a", a, 4), numbers("inverse", c, 6), SHOW(info[0]), SHOW(info[1]);
    STATUS("lda", cublasDmatinvBatched(blas, 2, LIST(a), 1, LIST(c), 3, there, 1));
}

static void xt(void) {
    cublasXtHandle_t handle;
    cublasXtPinnedMemMode_t mode;
    int value, first = 0, none = 99;
    void *a = HERE(MATRIX), *b = HERE(2, 0, 1, 1, -1, 3, 2, 2), *alpha = HERE(2, 1), *beta = HERE(-1, 1), *c;
    SHOW(cublasXtCreate(&handle)), SHOW(cublasXtDeviceSelect(handle, 1, &first));
    SHOW(cublasXtGetBlockDim(handle, &value)), SHOW(value), SHOW(cublasXtSetBlockDim(handle, 0));
    SHOW(cublasXtSetBlockDim(handle, 64)), SHOW(cublasXtGetBlockDim(handle, &value)), SHOW(value);
    SHOW(cublasXtGetPinningMemMode(handle, &mode)), SHOW(mode);
    SHOW(cublasXtSetCpuRatio(handle, CUBLASXT_GEMM, CUBLASXT_DOUBLE, 0));
    SHOW(cublasXtGetNumBoards(1, &first, &value)), SHOW(value);
#define XT(name, ...) \
    c = HERE(1, 0, 2, 1, 3, 1, 4, 0), STATUS(#name, cublasXt##name(handle, __VA_ARGS__)), numbers(#name, c, 8)
    XT(Zgemm, 0, 2, 2, 2, 2, alpha, a, 2, b, 2, beta, c, 2);
    XT(Zgemm, 0, 2, 2, 2, 2, alpha, THERE(MATRIX), 2, b, 2, beta, c, 2);
    XT(Zgemm, 0, 2, 2, 2, 2, alpha, a, 1, b, 2, beta, c, 2);
    XT(Zsymm, 0, 0, 2, 2, alpha, a, 2, b, 2, beta, c, 2);
    XT(Zhemm, 1, 1, 2, 2, alpha, HERE(1, 0, 9, 9, 3, -1, 2, 0), 2, b, 2, beta, c, 2);
    XT(Zspmm, 0, 0, 2, 2, alpha, a, b, 2, beta, c, 2);
    XT(Zsyrk, 0, 0, 2, 2, alpha, a, 2, beta, c, 2);
    XT(Zherk, 1, 0, 2, 2, alpha, a, 2, beta, c, 2);
    XT(Zsyr2k, 0, 1, 2, 2, alpha, a, 2, b, 2, beta, c, 2);
    XT(Zher2k, 0, 0, 2, 2, alpha, a, 2, b, 2, beta, c, 2);
    XT(Zsyrkx, 1, 0, 2, 2, alpha, a, 2, a, 2, beta, c, 2);
    XT(Zherkx, 1, 0, 2, 2, HERE(2), a, 2, a, 2, beta, c, 2);
    XT(Ztrmm, 0, 0, 0, 0, 2, 2, alpha, a, 2, b, 2, c, 2);
    XT(Ztrmm, 1, 1, 0, 0, 2, 2, alpha, a, 2, c, 2, c, 2);
    XT(Ztrsm, 0, 0, 0, 1, 2, 2, alpha, a, 2, c, 2);
    c = THERE(SPARE), STATUS("into the device", cublasXtZgemm(handle, 0, 0, 2, 2, 2, alpha, a, 2, b, 2, HERE(0), c, 2));
    numbers("into the device", c, 9);
    SHOW(cublasXtDestroy(handle)), cublasXtCreate(&handle), SHOW(cublasXtDeviceSelect(handle, 1, &none));
}

static void cases(void) {
    CASE("level 1 in S") type = CUDA_R_32F, level1();
    CASE("level 1 in C") type = CUDA_C_32F, level1();
    CASE("products in C") type = CUDA_C_32F, products();
    CASE("level 1 in D") type = CUDA_R_64F, level1();
    CASE("packed") type = CUDA_R_64F, packed();
    CASE("groups") type = CUDA_R_64F, groups();
    CASE("inverses") type = CUDA_R_64F, inverses();
    CASE("level 1 in Z") type = CUDA_C_64F, level1();
    CASE("symmetric") type = CUDA_C_64F, symmetric();
    CASE("xt") type = CUDA_C_64F, xt();
}
