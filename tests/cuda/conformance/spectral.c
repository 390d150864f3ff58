/* cuSOLVER's eigensolvers, SVDs and inverses, and cuBLAS's batched QR, in D. Vectors are not unique, so each case
   prints values, and whether the vectors fit them. Cells that no routine may touch hold 77. */
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <math.h>

#include "cases.h"

enum { LD = 5, STRIDE = LD * LD, CELLS = 2 * STRIDE, ROOM = 1 << 22, UNSET = -7 };
#define LOWER CUBLAS_FILL_MODE_LOWER
#define UPPER CUBLAS_FILL_MODE_UPPER
#define VECTORS CUSOLVER_EIG_MODE_VECTOR
#define VALUES CUSOLVER_EIG_MODE_NOVECTOR
#define REAL CUDA_R_64F
#define X_WORK work, ROOM * sizeof *work, host_work, sizeof host_work

static cusolverDnHandle_t solver;
static cusolverDnParams_t params;
static syevjInfo_t syevj;
static gesvdjInfo_t gesvdj;
static double given[CELLS], metric[CELLS], *a, *b, *w, *u, *v, *work, host_work[ROOM];
static int *info;

static void put(void *to, const void *from, size_t bytes) { cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice); }

static double *got(const double *from) {
    double *cells = malloc(sizeof given);
    return cudaMemcpy(cells, from, sizeof given, cudaMemcpyDeviceToHost), cells;
}

/* Two members, each symmetric in its leading square of order n. A is indefinite, and B is definite. */
static void reset(int n) {
    double spare[CELLS];
    if (!solver) {
        cusolverDnCreate(&solver), cusolverDnCreateParams(&params);
        cusolverDnCreateSyevjInfo(&syevj), cusolverDnCreateGesvdjInfo(&gesvdj);
        for (double ***array = (double **[]){&a, &b, &w, &u, &v, NULL}; *array; array++)
            cudaMalloc((void **)*array, sizeof given);
        cudaMalloc((void **)&work, ROOM * sizeof *work), cudaMalloc((void **)&info, 2 * sizeof *info);
    }
    for (int cell = 0; cell < CELLS; cell++) {
        const int member = cell / (n * LD), i = cell % LD, j = cell / LD % n;
        given[cell] = (i * j + i + j + member) % 5 - 2 + (i == j) * i,
        metric[cell] = i == j ? 4 + i : 1.0 / (1 + i + j);
        spare[cell] = 77;
    }
    put(a, given, sizeof given), put(b, metric, sizeof given), put(info, (int[]){UNSET, UNSET}, 2 * sizeof *info);
    put(w, spare, sizeof spare), put(u, spare, sizeof spare), put(v, spare, sizeof spare);
    cudaDeviceSynchronize();
}

static void numbers(const char *name, const double *from, int count) {
    char text[512] = "";
    const double *cells = got(from);
    for (int i = 0; i < count; i++) sprintf(text + strlen(text), " %.4f" + !i, fabs(cells[i]) < 1e-9 ? 0 : cells[i]);
    label(name), outcome(text);
}

/* The status and both INFOs. */
static void told(const char *name, int status) {
    int infos[2];
    char text[64];
    cudaMemcpy(infos, info, sizeof infos, cudaMemcpyDeviceToHost);
    sprintf(text, "%d info=%d,%d", status, infos[0], infos[1]), label(name), outcome(text);
}

/* Whether M X = Y diag(values), for an m x n M and `count` columns. X is stored with those steps. */
static void fits(const char *name, int m, int n, int count, const double *matrix, const double *x, int row_step,
                 const double *y, const double *values) {
    double worst = 0;
    for (int j = 0; j < count; j++) {
        double norm = 0;
        for (int i = 0; i < m; i++) {
            double sum = -y[i + j * LD] * values[j];
            for (int k = 0; k < n; k++) sum += matrix[i + k * LD] * x[k * row_step + j * (LD / row_step)];
            worst += fabs(sum), norm += fabs(y[i + j * LD]);
        }
        worst += norm < 0.01;
    }
    label(name), outcome(worst < 1e-6 ? "fit" : "do not fit");
}

static void eigenpairs(const char *name, int count) { fits(name, 4, 4, count, given, got(a), 1, got(a), got(w)); }

/* How many cells of the first member are no longer 77. */
static int written(const double *from) {
    int count = 0;
    for (double *cells = got(from), *cell = cells; cell < cells + STRIDE; cell++) count += *cell != 77;
    return count;
}

static void eigenproblems(void) {
    double residual = UNSET;
    int sweeps = UNSET, size = UNSET;
    reset(4), told("syevd", cusolverDnDsyevd(solver, VECTORS, UPPER, 4, a, LD, w, work, ROOM, info));
    numbers("syevd's W", w, 5), eigenpairs("syevd's vectors", 4);
    reset(4), told("values", cusolverDnDsyevd(solver, VALUES, LOWER, 4, a, LD, w, work, ROOM, info));
    numbers("W alone", w, 5), SHOW(got(a)[3 * LD] == given[3 * LD]);
    reset(4),
        told("Xsyevd", cusolverDnXsyevd(solver, params, VECTORS, LOWER, 4, REAL, a, LD, REAL, w, REAL, X_WORK, info));
    eigenpairs("Xsyevd's vectors", 4);
    SHOW(cusolverDnXsyevjSetTolerance(syevj, 1e-14)), SHOW(cusolverDnXsyevjSetMaxSweeps(syevj, 50));
    reset(4), told("syevj", cusolverDnDsyevj(solver, VECTORS, LOWER, 4, a, LD, w, work, ROOM, info, syevj));
    numbers("syevj's W", w, 5), eigenpairs("syevj's vectors", 4);
    SHOW(cusolverDnXsyevjGetSweeps(solver, syevj, &sweeps)), SHOW(0 <= sweeps && sweeps < 50);
    SHOW(cusolverDnXsyevjGetResidual(solver, syevj, &residual)), SHOW(0 <= residual && residual < 1e-10);
    reset(4),
        told("syevjBatched", cusolverDnDsyevjBatched(solver, VECTORS, LOWER, 4, a, LD, w, work, ROOM, info, syevj, 2));
    numbers("syevjBatched's W", w, 9);
    fits("its second member's vectors", 4, 4, 4, given + 4 * LD, got(a) + 4 * LD, 1, got(a) + 4 * LD, got(w) + 4);
    reset(4), told("XsyevBatched", cusolverDnXsyevBatched(solver, params, VALUES, UPPER, 4, REAL, a, LD, REAL, w, REAL,
                                                          X_WORK, info, 2));
    numbers("XsyevBatched's W", w, 9);
    reset(4), told("jobz=9", cusolverDnDsyevd(solver, 9, LOWER, 4, a, LD, w, work, ROOM, info));
    reset(4), told("n=-1", cusolverDnDsyevd(solver, VECTORS, LOWER, -1, a, LD, w, work, ROOM, info));
    reset(4), told("lda=3", cusolverDnDsyevd(solver, VECTORS, LOWER, 4, a, 3, w, work, ROOM, info));
    reset(4), told("n=0", cusolverDnDsyevd(solver, VECTORS, LOWER, 0, a, LD, w, work, ROOM, info));
    SHOW(cusolverDnDsyevd_bufferSize(solver, VECTORS, LOWER, 4, NULL, LD, NULL, &size)), SHOW(size > 0);
    SHOW(cusolverDnDsyevd_bufferSize(solver, VECTORS, LOWER, -1, NULL, LD, NULL, &size));
}

static void ranges(void) {
    int meig = UNSET;
    int64_t wide = UNSET;
    double low = -1, high = 4;
#define SYEVDX(range, ...)                                                                                             \
    cusolverDnDsyevdx(solver, VECTORS, CUSOLVER_EIG_RANGE_##range, LOWER, 4, a, LD, __VA_ARGS__, &meig, w, work, ROOM, \
                      info)
    reset(4), told("all", SYEVDX(ALL, 0, 0, 0, 0)), SHOW(meig);
    reset(4), told("the first two", SYEVDX(I, 0, 0, 1, 2)), SHOW(meig), numbers("their W", w, 5),
        eigenpairs("their vectors", 2);
    reset(4), told("the next two", SYEVDX(I, 0, 0, 2, 3)), SHOW(meig), numbers("their W", w, 2),
        eigenpairs("their vectors", 2);
    reset(4), told("by value", SYEVDX(V, low, high, 0, 0)), SHOW(meig), numbers("their W", w, meig),
        eigenpairs("their vectors", meig);
    reset(4), told("none", SYEVDX(V, 100, 200, 0, 0)), SHOW(meig);
    reset(4), told("vu < vl", SYEVDX(V, high, low, 0, 0));
    reset(4), told("il=0", SYEVDX(I, 0, 0, 0, 2));
    reset(4), told("iu=5", SYEVDX(I, 0, 0, 1, 5));
    reset(4), told("Xsyevdx", cusolverDnXsyevdx(solver, params, VALUES, CUSOLVER_EIG_RANGE_V, UPPER, 4, REAL, a, LD,
                                                &low, &high, 0, 0, &wide, REAL, w, REAL, X_WORK, info));
    SHOW(wide), numbers("its W", w, wide);
}

static void generalised(void) {
    int meig = UNSET;
    for (int kind = 1; kind <= 3; kind++) {
        reset(4), told("sygvd", cusolverDnDsygvd(solver, kind, VECTORS, LOWER, 4, a, LD, b, LD, w, work, ROOM, info));
        double *z = got(a), length = 0;
        for (int i = 0; i < 4; i++) length += z[i] * z[i];
        numbers("its W", w, 5), numbers("its B", b, 4), SHOW((int)(1000 * length));
    }
    reset(4), told("sygvj", cusolverDnDsygvj(solver, 1, VECTORS, UPPER, 4, a, LD, b, LD, w, work, ROOM, info, syevj));
    numbers("sygvj's W", w, 5);
    reset(4), told("sygvdx", cusolverDnDsygvdx(solver, 1, VECTORS, CUSOLVER_EIG_RANGE_I, LOWER, 4, a, LD, b, LD, 0, 0,
                                               2, 3, &meig, w, work, ROOM, info));
    SHOW(meig), numbers("sygvdx's W", w, 2);
    reset(4), put(b + 2 * (LD + 1), &(double){-1}, sizeof(double));
    told("B is indefinite", cusolverDnDsygvd(solver, 1, VECTORS, LOWER, 4, a, LD, b, LD, w, work, ROOM, info));
    reset(4), told("itype=4", cusolverDnDsygvd(solver, 4, VECTORS, LOWER, 4, a, LD, b, LD, w, work, ROOM, info));
}

static void svds(void) {
    double residuals[2] = {UNSET, UNSET}, perturbation = UNSET;
#define GESVD(jobu, jobvt) cusolverDnDgesvd(solver, jobu, jobvt, 4, 3, a, LD, w, u, LD, v, LD, work, ROOM, NULL, info)
#define TRIPLES(name, left, right, row_step) fits(name, 4, 3, 3, given, got(right), row_step, got(left), got(w))
    reset(3), told("gesvd A A", GESVD('A', 'A')), numbers("S", w, 4), TRIPLES("U and VT", u, v, LD), SHOW(written(u)),
        SHOW(written(v));
    reset(3), told("gesvd S S", GESVD('S', 'S')), TRIPLES("U and VT", u, v, LD), SHOW(written(u));
    reset(3), told("gesvd O S", GESVD('O', 'S')), TRIPLES("A and VT", a, v, LD), SHOW(written(u));
    reset(3), told("gesvd S O", GESVD('S', 'O')), TRIPLES("U and A", u, a, LD), SHOW(written(v));
    reset(3), told("gesvd N N", GESVD('N', 'N')), numbers("S", w, 4), SHOW(written(u) + written(v));
    reset(3), told("gesvd x N", GESVD('x', 'N'));
    reset(3), told("Xgesvd", cusolverDnXgesvd(solver, params, 'A', 'A', 4, 3, REAL, a, LD, REAL, w, REAL, u, LD, REAL,
                                              v, LD, REAL, X_WORK, info));
    TRIPLES("U and VT", u, v, LD);
    for (int econ = 0; econ < 2; econ++) {
        reset(3), told("gesvdj", cusolverDnDgesvdj(solver, VECTORS, econ, 4, 3, a, LD, w, u, LD, v, LD, work, ROOM,
                                                   info, gesvdj));
        TRIPLES("gesvdj's U and V", u, v, 1), SHOW(written(u)), SHOW(written(v));
        reset(4), told("wide", cusolverDnDgesvdj(solver, VECTORS, econ, 3, 4, a, LD, w, u, LD, v, LD, work, ROOM, info,
                                                 gesvdj));
        fits("wide U and V", 3, 4, 3, given, got(v), 1, got(u), got(w)), SHOW(written(u)), SHOW(written(v));
        reset(3), told("Xgesvdp", cusolverDnXgesvdp(solver, params, VECTORS, econ, 4, 3, REAL, a, LD, REAL, w, REAL, u,
                                                    LD, REAL, v, LD, REAL, X_WORK, info, &perturbation));
        TRIPLES("Xgesvdp's U and V", u, v, 1), SHOW(written(u)), SHOW(perturbation == 0);
    }
    reset(3), told("gesvdjBatched", cusolverDnDgesvdjBatched(solver, VECTORS, 4, 3, a, LD, w, u, LD, v, LD, work, ROOM,
                                                             info, gesvdj, 2));
    numbers("its S", w, 7),
        fits("its second member", 4, 3, 3, given + 3 * LD, got(v) + 3 * LD, 1, got(u) + 4 * LD, got(w) + 3);
    for (int rank = 3; rank > 1; rank--) {
        reset(3),
            told("gesvda", cusolverDnDgesvdaStridedBatched(solver, VECTORS, rank, 4, 3, a, LD, 3 * LD, w, 4, u, LD,
                                                           STRIDE, v, LD, STRIDE, work, ROOM, info, residuals, 2));
        numbers("its S", w, 8), SHOW(written(u)), SHOW(fabs(residuals[1]) < 1e-6);
        fits("its second member", 4, 3, rank, given + 3 * LD, got(v) + STRIDE, 1, got(u) + STRIDE, got(w) + 4);
    }
}

static double **list(double *first, int stride) {
    double **made;
    cudaMalloc((void **)&made, 2 * sizeof first), put(made, (double *[]){first, first + stride}, 2 * sizeof first);
    return cudaDeviceSynchronize(), made;
}

static void inverses(void) {
    reset(3), told("potri", cusolverDnDpotri(solver, LOWER, 3, b, LD, work, ROOM, info)), numbers("its A", b, 3 * LD);
    reset(3), told("Xtrtri", cusolverDnXtrtri(solver, UPPER, CUBLAS_DIAG_UNIT, 3, REAL, b, LD, X_WORK, info)),
        numbers("its A", b, 3 * LD);
    reset(3), put(b + LD + 1, &(double){0}, sizeof(double));
    told("singular", cusolverDnXtrtri(solver, UPPER, CUBLAS_DIAG_NON_UNIT, 3, REAL, b, LD, X_WORK, info));
    reset(3), told("potrfBatched", cusolverDnDpotrfBatched(solver, LOWER, 3, list(b, 3 * LD), LD, info, 2)),
        numbers("its A", b, LD);
    told("potrsBatched", cusolverDnDpotrsBatched(solver, LOWER, 3, 1, list(b, 3 * LD), LD, list(a, LD), LD, info, 2));
    numbers("its B", a, 2 * LD);
    reset(3), told("indefinite", cusolverDnDpotrfBatched(solver, LOWER, 3, list(a, 3 * LD), LD, info, 2));
}

static void least_squares(void) {
    cublasHandle_t blas;
    int host_info = UNSET;
    cublasCreate(&blas);
    reset(3), SHOW(cublasDgeqrfBatched(blas, 4, 3, list(a, 3 * LD), LD, list(w, 4), &host_info, 2)), SHOW(host_info);
    numbers("tau", w, 8), numbers("the factors", a, 3 * LD);
    reset(3), told("gelsBatched", cublasDgelsBatched(blas, CUBLAS_OP_N, 4, 3, 1, list(a, 3 * LD), LD, list(b, LD), LD,
                                                     &host_info, info, 2));
    numbers("X", b, 3), SHOW((int)(1000 * got(b)[LD]));
    reset(3),
        SHOW(cublasDgelsBatched(blas, CUBLAS_OP_N, 4, 3, 1, list(a, 3 * LD), LD, list(b, LD), LD, &host_info, NULL, 2));
    SHOW(cublasDgelsBatched(blas, CUBLAS_OP_N, 4, 3, 1, list(a, 3 * LD), 3, list(b, LD), LD, &host_info, info, 2)),
        SHOW(host_info);
}

static void cases(void) {
    CASE("eigenproblems") eigenproblems();
    CASE("ranges") ranges();
    CASE("generalised") generalised();
    CASE("svds") svds();
    CASE("inverses") inverses();
    CASE("least squares") least_squares();
}
