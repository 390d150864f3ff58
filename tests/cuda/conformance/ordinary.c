/* Ordinary calls that must not be refused: hints, limits, modes, questions, swaps, and the waits that programs rely on. */
#include <cuda_profiler_api.h>
#include <cusolverDn.h>
#include <math.h>
#include <pthread.h>

#include "cases.h"

#if CUDART_VERSION >= 13000
#define ADVISE cudaMemAdvise
#define PREFETCH cudaMemPrefetchAsync
#else
#define ADVISE cudaMemAdvise_v2
#define PREFETCH cudaMemPrefetchAsync_v2
#endif

static const struct cudaMemLocation first = {cudaMemLocationTypeDevice, 0}, none = {cudaMemLocationTypeDevice, 99},
                                    host = {cudaMemLocationTypeHost, 0};
static const double one = 1;
static int value;
static unsigned flags;
static size_t size;
static void *p;
static cudaStream_t stream, other;
static cublasHandle_t blas;
static cusolverDnHandle_t solver;

static void *up(const void *from, size_t bytes) {
    void *made;
    cudaMalloc(&made, bytes);
    from ? cudaMemcpy(made, from, bytes, cudaMemcpyHostToDevice) : cudaMemset(made, 0, bytes);
    return cudaDeviceSynchronize(), made;
}

static void numbers(const char *name, const double *there, int count) {
    double here[32];
    char text[512] = "";
    cudaMemcpy(here, there, count * sizeof *here, cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; i++) sprintf(text + strlen(text), i ? " %.6g" : "%.6g", here[i]);
    label(name), outcome(text);
}

static void hints(void) {
    CASE("advice") {
        cudaMallocManaged(&p, 1 << 16, cudaMemAttachGlobal), cudaStreamCreate(&stream);
        SHOW(ADVISE(p, 64, cudaMemAdviseSetReadMostly, first)), SHOW(ADVISE(p, 64, cudaMemAdviseUnsetReadMostly, first));
        SHOW(ADVISE(p, 64, cudaMemAdviseSetPreferredLocation, host)), SHOW(ADVISE(p, 64, cudaMemAdviseSetAccessedBy, first));
        SHOW(ADVISE(p, 64, cudaMemAdviseSetPreferredLocation, none) != 0), SHOW(ADVISE(p, 64, 99, first));
        SHOW(PREFETCH(p, 64, first, 0, stream)), SHOW(PREFETCH(p, 64, host, 0, stream));
        SHOW(PREFETCH(p, 64, none, 0, stream) != 0);
        SHOW(cudaStreamAttachMemAsync(stream, p, 0, cudaMemAttachSingle)), SHOW(cudaStreamAttachMemAsync(stream, p, 0, 3));
        SHOW(cudaStreamSynchronize(stream)), SHOW(cudaProfilerStart()), SHOW(cudaProfilerStop());
    }
    CASE("limits") {
        enum cudaFuncCache cache;
        SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize)), SHOW(size);
        SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
        SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize)), SHOW(size);
        SHOW(cudaDeviceSetLimit(99, 8) != 0), SHOW(cudaDeviceGetLimit(NULL, cudaLimitStackSize));
        SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1)), SHOW(cudaDeviceGetCacheConfig(&cache)), SHOW(cache);
        SHOW(cudaCtxResetPersistingL2Cache()), SHOW(cudaDeviceReset());
        SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize)), SHOW(size);
    }
    CASE("flags") {
        SHOW(cudaSetDeviceFlags(cudaDeviceScheduleYield)), SHOW(cudaGetDeviceFlags(&flags));
        SHOW(flags & cudaDeviceScheduleMask), SHOW(cudaInitDevice(0, 0, 0)), SHOW(cudaInitDevice(99, 0, 0));
        cudaHostAlloc(&p, 64, cudaHostAllocPortable);
        SHOW(cudaHostGetFlags(&flags, p)), SHOW(flags), SHOW(cudaHostGetFlags(&flags, &value));
    }
    CASE("pool") {
        cudaMemPool_t pool;
        unsigned long long threshold = 1 << 30;
        cudaStreamCreate(&stream);
        SHOW(cudaDeviceGetDefaultMemPool(&pool, 0)), SHOW(cudaDeviceGetDefaultMemPool(&(cudaMemPool_t){0}, 99));
        SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold)), threshold = 0;
        SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold)), SHOW(threshold);
        SHOW(cudaMallocAsync(&p, 8, stream)), cudaMemcpyAsync(p, &one, 8, cudaMemcpyHostToDevice, stream);
        numbers("content", p, 1);
        SHOW(cudaFreeAsync(p, stream)), SHOW(cudaMemPoolTrimTo(pool, 0));
    }
}

static void questions(void) {
    CASE("stream") {
        enum cudaStreamCaptureStatus status = 9;
        enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        unsigned long long ids[2];
        cudaEvent_t event;
        cudaStreamCreate(&stream), cudaStreamCreate(&other), cudaEventCreate(&event);
        SHOW(cudaStreamGetPriority(stream, &value)), SHOW(value), SHOW(cudaStreamGetDevice(stream, &value)), SHOW(value);
        SHOW(cudaStreamGetId(stream, ids) || cudaStreamGetId(other, ids + 1)), SHOW(ids[0] != ids[1]);
        SHOW(cudaStreamIsCapturing(stream, &status)), SHOW(status), SHOW(cudaStreamIsCapturing(0, &status));
        SHOW(cudaThreadExchangeStreamCaptureMode(&mode)), SHOW(mode);
        SHOW(cudaThreadExchangeStreamCaptureMode(&mode)), SHOW(mode);
        SHOW(cudaEventRecordWithFlags(event, stream, 0)), SHOW(cudaEventRecordWithFlags(event, stream, 8));
        cudaStreamAttrValue given = {.syncPolicy = cudaSyncPolicyYield}, found = {0};
        SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &given));
        SHOW(cudaStreamCopyAttributes(other, stream));
        SHOW(cudaStreamGetAttribute(other, cudaStreamAttributeSynchronizationPolicy, &found)), SHOW(found.syncPolicy);
    }
    CASE("peers") {
        char place[32];
        struct cudaDeviceProp wanted = {.major = 3};
        SHOW(cudaDeviceCanAccessPeer(&value, 0, 0)), SHOW(value), SHOW(cudaDeviceCanAccessPeer(&value, 0, 99));
        SHOW(cudaDeviceEnablePeerAccess(0, 0)), SHOW(cudaDeviceEnablePeerAccess(99, 0));
        SHOW(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 0));
        SHOW(cudaMemcpyPeer(p = up(NULL, 8), 0, up(&one, 8), 0, 8)), numbers("content", p, 1);
        SHOW(cudaMemcpyPeer(p, 99, p, 0, 8));
        SHOW(cudaDeviceGetPCIBusId(place, sizeof place, 0)), SHOW(strlen(place));
        SHOW(cudaDeviceGetByPCIBusId(&value, place)), SHOW(value), SHOW(cudaDeviceGetPCIBusId(place, sizeof place, 99));
        SHOW(cudaChooseDevice(&value, &wanted)), SHOW(value);
    }
    CASE("attributes") {
        int refused = 0;
        for (int attribute = cudaDevAttrMaxThreadsPerBlock; attribute <= cudaDevAttrHostRegisterSupported; attribute++)
            refused += cudaDeviceGetAttribute(&value, attribute, 0) != 0;
        SHOW(refused), SHOW(cudaDeviceGetAttribute(&value, 144, 0)), SHOW(cudaDeviceGetAttribute(&value, 147, 0));
        SHOW(cudaDeviceGetAttribute(&value, 144, 99));
    }
}

static void ignore(const char *text) { (void)text; }

static void modes(void) {
    CASE("cublas modes") {
        cublasEmulationStrategy_t strategy;
        cublasLogCallback callback;
        cublasCreate(&blas);
        SHOW(cublasSetSmCountTarget(blas, 1)), SHOW(cublasSetSmCountTarget(blas, -1));
        SHOW(cublasGetSmCountTarget(blas, &value)), SHOW(value);
        SHOW(cublasSetEmulationStrategy(blas, CUBLAS_EMULATION_STRATEGY_EAGER));
        SHOW(cublasGetEmulationStrategy(blas, &strategy)), SHOW(strategy);
        SHOW(cublasLoggerConfigure(0, 0, 0, NULL)), SHOW(cublasSetLoggerCallback(ignore));
        SHOW(cublasGetLoggerCallback(&callback)), SHOW(callback == ignore), cublasSetLoggerCallback(NULL);
    }
    CASE("cusolver modes") {
        cusolverDeterministicMode_t mode;
        cusolverDnCreate(&solver);
        SHOW(cusolverDnGetDeterministicMode(solver, &mode)), SHOW(mode);
        SHOW(cusolverDnSetDeterministicMode(solver, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS));
        SHOW(cusolverDnGetDeterministicMode(solver, &mode)), SHOW(mode);
    }
}

static void swap(const char *name, int k1, int k2, int increment) {
    double *a = up((double[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 80);
    SHOW(cusolverDnDlaswp(solver, 2, a, 5, k1, k2, up((int[]){3, 5, 4, 1, 2}, 20), increment));
    numbers(name, a, 10);
}

static void routines(void) {
    CASE("laswp") {
        cusolverDnCreate(&solver);
        swap("all", 1, 3, 1), swap("some", 2, 3, 1), swap("backwards", 1, 3, -1), swap("every other", 1, 3, 2);
    }
    CASE("an unread operand") {
        double *scalars = up((double[]){0, 1}, 16), *a = up((double[]){1, 2, 3, 4, 5, 6}, 48), *c = up(NULL, 48);
        cublasCreate(&blas), cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
        SHOW(cublasDgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, 3, 2, scalars + 1, a, 2, scalars, NULL, 3, c, 3));
        numbers("c", c, 6);
    }
}

static void *tell_device(void *unused) { return cudaGetDevice(&value), unused; }

/* Whether a copy that was queued behind products has arrived once the handle is gone. */
static int has_arrived(int of_solver) {
    enum { N = 512, PRODUCTS = 8 };
    double *a = up(NULL, 8 * N * N), *c = up(NULL, 8 * N * N), *source = up(&one, 8), *cell;
    cublasHandle_t spare;
    cudaMallocHost((void **)&cell, 8), *cell = 0;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cublasCreate(&blas), cublasSetStream(blas, stream);
    of_solver ? (void)cusolverDnCreate(&solver) : (void)cublasCreate(&spare);
    for (int i = 0; i < PRODUCTS; i++) cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, a, N, &one, c, N);
    cudaMemcpyAsync(cell, source, 8, cudaMemcpyDeviceToHost, stream);
    of_solver ? (void)cusolverDnDestroy(solver) : (void)cublasDestroy(spare);
    return *(volatile double *)cell == 1;
}

/* How many cells are wrong once the host has written between a batch's members, with the batch queued. */
static int lost_writes(int is_managed) {
    enum { N = 32, CELLS = N * N, BATCH = 64, PASSES = 8 };
    double *ones, *c;
    int lost = 0;
    cudaMallocManaged((void **)&ones, 8 * CELLS, cudaMemAttachGlobal);
    is_managed ? cudaMallocManaged((void **)&c, 16 * BATCH * CELLS, cudaMemAttachGlobal)
               : cudaMallocHost((void **)&c, 16 * BATCH * CELLS);
    for (int i = 0; i < 2 * BATCH * CELLS; i++) c[i] = 0, ones[i % CELLS] = 1;
    cublasCreate(&blas);
    for (int pass = 0; pass < PASSES; pass++) {
        cublasDgemmStridedBatched(blas, 0, 0, N, N, N, &one, ones, N, 0, ones, N, 0, &one, c, N, 2 * CELLS, BATCH);
        for (int i = 0; i < BATCH * CELLS; i++) c[i / CELLS * 2 * CELLS + CELLS + i % CELLS] += N;
    }
    while (cudaStreamQuery(0) == cudaErrorNotReady) {}
    for (int i = 0; i < 2 * BATCH * CELLS; i++) lost += c[i] != N * PASSES;
    return lost;
}

static void cases(void) {
    pthread_t thread;
    hints(), questions(), modes(), routines();
    CASE("destroying waits") SHOW(has_arrived(0)), SHOW(has_arrived(1));
    CASE("between members") SHOW(lost_writes(1)), SHOW(lost_writes(0));
    CASE("new thread") cudaSetDevice(0), pthread_create(&thread, NULL, tell_device, NULL), pthread_join(thread, NULL), SHOW(value);
}
