/* The runtime, and cuBLAS's handles and transfers, with illegal and edge arguments. */
#include <cublas_v2.h>

#include "cases.h"

/* Prints a runtime call's status, and the last error if that differs. */
#define TRY(...) (label(#__VA_ARGS__), tried(__VA_ARGS__))
static void tried(cudaError_t status) {
    char text[32];
    cudaError_t last = cudaGetLastError();
    snprintf(text, sizeof text, last == status ? "%d" : "%d last=%d", status, last);
    outcome(text);
}

enum { BYTES = 4096, FAR = 64 << 20 };
#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost
#define ACROSS cudaMemcpyDeviceToDevice

static char host[BYTES], other[BYTES], *device, *p, *q;
static void **const made = (void **)&p;
static size_t pitch;
static int value;
static unsigned flags;
static float milliseconds;
static cudaStream_t stream, seen;
static cudaEvent_t start, stop;
static cublasHandle_t handle;

static void allocate(void) {
    for (int i = 0; i < BYTES; i++) host[i] = i % 100 + 1, other[i] = 0;
    cudaMalloc((void **)&device, BYTES);
    cudaMemcpy(device, host, BYTES, UP);
}

static int on_device(int at) {
    char byte = -1;
    cudaMemcpy(&byte, device + at, 1, DOWN);
    return byte;
}

static void attributes(void *pointer) {
    struct cudaPointerAttributes found = {.type = 9, .device = 9, .devicePointer = host, .hostPointer = host};
    TRY(cudaPointerGetAttributes(&found, pointer));
    SHOW(found.type), SHOW(found.device);
    SHOW(!found.devicePointer), SHOW(found.devicePointer == pointer);
    SHOW(!found.hostPointer), SHOW(found.hostPointer == pointer);
}

static void allocations(void) {
    CASE("malloc") {
        p = host;
        TRY(cudaMalloc(made, 0)), SHOW(!p);
        TRY(cudaMalloc(NULL, 8));
        p = host;
        TRY(cudaMalloc(made, (size_t)1 << 50)), SHOW(!p);
        TRY(cudaMalloc(made, (size_t)-1));
        TRY(cudaMalloc(made, 1)), SHOW((size_t)p % 256);
        TRY(cudaFree(NULL)), TRY(cudaFree(host)), TRY(cudaFree(p + 8)), TRY(cudaFreeHost(p));
        TRY(cudaFree(p)), TRY(cudaFree(p));
    }
    CASE("pitch") {
        TRY(cudaMallocPitch(made, &pitch, 100, 3)), SHOW(pitch);
        TRY(cudaMallocPitch(made, &pitch, 513, 3)), SHOW(pitch);
        TRY(cudaMallocPitch(made, &pitch, 0, 3)), SHOW(pitch), SHOW(!p);
        TRY(cudaMallocPitch(made, &pitch, 100, 0)), SHOW(pitch), SHOW(!p);
        TRY(cudaMallocPitch(made, NULL, 100, 3));
    }
    CASE("pinned") {
        p = host;
        TRY(cudaMallocHost(made, 0)), SHOW(!p);
        TRY(cudaMallocHost(NULL, 8)), TRY(cudaHostAlloc(made, 8, 64));
        TRY(cudaHostAlloc(made, 8, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined));
        TRY(cudaMallocHost(made, 64));
        TRY(cudaHostGetDevicePointer((void **)&q, p + 8, 0)), SHOW(q == p + 8);
        TRY(cudaHostGetDevicePointer((void **)&q, p, 1)), TRY(cudaHostGetDevicePointer((void **)&q, host, 0));
        TRY(cudaHostRegister(p, 64, 0)), TRY(cudaHostUnregister(p));
        TRY(cudaMemset(p, 7, 64)), SHOW(p[63]);
        TRY(cudaFreeHost(NULL)), TRY(cudaFreeHost(host)), TRY(cudaFreeHost(p + 8)), TRY(cudaFree(p));
        TRY(cudaFreeHost(p)), TRY(cudaFreeHost(p));
    }
    CASE("registered") {
        p = aligned_alloc(BYTES, 4 * BYTES), allocate();
        TRY(cudaHostRegister(NULL, 8, 0)), TRY(cudaHostRegister(p, 0, 0)), TRY(cudaHostRegister(p, 8, 64));
        TRY(cudaHostRegister(device, 8, 0)), TRY(cudaHostUnregister(p)), TRY(cudaHostUnregister(NULL));
        TRY(cudaHostRegister(p + 8, 100, 0)), TRY(cudaHostRegister(p + 8, 100, 0)), TRY(cudaHostRegister(p + 50, 100, 0));
        TRY(cudaHostRegister(p + 200, 100, 0));
        TRY(cudaHostGetDevicePointer((void **)&q, p + 8, 0)), SHOW(q == p + 8);
        TRY(cudaMemcpy(device, p + 8, 150, UP));
        TRY(cudaFreeHost(p + 8)), TRY(cudaHostUnregister(p + 16)), TRY(cudaHostUnregister(p + 8)), TRY(cudaHostUnregister(p + 8));
    }
    CASE("managed") {
        p = host;
        TRY(cudaMallocManaged(made, 0, cudaMemAttachGlobal)), SHOW(!p);
        TRY(cudaMallocManaged(made, 8, 0)), TRY(cudaMallocManaged(made, 8, cudaMemAttachSingle));
        TRY(cudaMallocManaged(made, 8, cudaMemAttachHost)), TRY(cudaMallocManaged(made, 64, cudaMemAttachGlobal));
        TRY(cudaMemset(p, 7, 64)), TRY(cudaDeviceSynchronize()), SHOW(p[63]);
        TRY(cudaMemcpy(p, host, 8, UP)), TRY(cudaMemcpy(other, p, 8, DOWN)), TRY(cudaMemcpy(p, p + 8, 8, ACROSS));
        TRY(cudaFreeHost(p)), TRY(cudaFree(p));
    }
    CASE("attributes of null") attributes(NULL);
    CASE("attributes of pageable") attributes(other);
    CASE("attributes of device") allocate(), attributes(device + 8);
    CASE("attributes of freed") allocate(), cudaFree(device), attributes(device);
    CASE("attributes of pinned") cudaMallocHost(made, 64), attributes(p + 8);
    CASE("attributes of registered") p = malloc(64), cudaHostRegister(p, 64, 0), attributes(p + 8), cudaHostUnregister(p);
    CASE("attributes of managed") cudaMallocManaged(made, 64, cudaMemAttachGlobal), attributes(p + 8);
    CASE("attributes to null") TRY(cudaPointerGetAttributes(NULL, host));
}

static void copies(void) {
    CASE("memcpy") {
        allocate();
        TRY(cudaMemcpy(NULL, NULL, 0, UP)), TRY(cudaMemcpy(device, host, 0, 9)), TRY(cudaMemcpy(device, host, 8, 9));
        TRY(cudaMemcpy(NULL, host, 8, UP)), TRY(cudaMemcpy(other, NULL, 8, DOWN));
        TRY(cudaMemcpy(device + 8, host, BYTES, UP)), TRY(cudaMemcpy(other, device + 8, BYTES, DOWN));
        TRY(cudaMemcpy(device, device + 8, FAR, ACROSS));
        TRY(cudaMemcpy(other, host, 8, cudaMemcpyDefault)), SHOW(other[7]);
        TRY(cudaMemcpy(other, host, 16, cudaMemcpyHostToHost)), SHOW(other[15]);
        TRY(cudaMemcpy(device, device, 8, ACROSS)), TRY(cudaMemcpy(device + 4, device, 8, ACROSS));
    }
    CASE("upload called down") allocate(), TRY(cudaMemcpy(device, host + 1, 8, DOWN)), SHOW(on_device(0));
    CASE("upload called across") allocate(), TRY(cudaMemcpy(device, host + 1, 8, ACROSS)), SHOW(on_device(0));
    CASE("upload called host") allocate(), TRY(cudaMemcpy(device, host + 1, 8, cudaMemcpyHostToHost)), SHOW(on_device(0));
    CASE("download called up") allocate(), TRY(cudaMemcpy(other, device, 8, UP)), SHOW(other[0]);
    CASE("download called across") allocate(), TRY(cudaMemcpy(other, device, 8, ACROSS)), SHOW(other[0]);
    CASE("across called up") allocate(), TRY(cudaMemcpy(device, device + 8, 8, UP)), SHOW(on_device(0));
    CASE("across called down") allocate(), TRY(cudaMemcpy(device, device + 8, 8, DOWN)), SHOW(on_device(0));
    CASE("host called up") allocate(), TRY(cudaMemcpy(other, host, 8, UP)), SHOW(other[0]);
    CASE("host called down") allocate(), TRY(cudaMemcpy(other, host, 8, DOWN)), SHOW(other[0]);
    CASE("pinned called device") allocate(), cudaMallocHost(made, 8), TRY(cudaMemcpy(p, device, 8, ACROSS)), TRY(cudaMemcpy(p, host, 8, UP));
    CASE("null source") allocate(), TRY(cudaMemcpy(device, NULL, 8, UP));
    CASE("null destination") allocate(), TRY(cudaMemcpy(NULL, device, 8, DOWN));
    CASE("memcpy2D") {
        allocate();
        TRY(cudaMemcpy2D(device, 4, host, 16, 8, 2, UP)), TRY(cudaMemcpy2D(device, 16, host, 4, 8, 2, UP));
        TRY(cudaMemcpy2D(device, 4, host, 4, 8, 1, UP)), TRY(cudaMemcpy2D(device, 0, host, 0, 8, 1, UP));
        TRY(cudaMemcpy2D(device, 4, host, 4, 8, 0, UP)), TRY(cudaMemcpy2D(NULL, 0, NULL, 0, 0, 2, UP));
        TRY(cudaMemcpy2D(device, 16, host, 16, 8, 2, 9)), TRY(cudaMemcpy2D(device, BYTES, host, 16, 8, 2, UP));
        TRY(cudaMemcpy2D(device, BYTES - 8, host, 16, 8, 2, UP)), SHOW(on_device(BYTES - 1));
        TRY(cudaMemcpy2D(other, 3, host, 5, 2, 2, cudaMemcpyHostToHost)), SHOW(other[2]), SHOW(other[3]);
    }
    CASE("memset") {
        allocate();
        TRY(cudaMemset(NULL, 0, 0)), TRY(cudaMemset(NULL, 0, 8)), TRY(cudaMemset(other, 1, 8)), TRY(cudaMemset(device + 8, 0, BYTES));
        TRY(cudaMemset(device + 1, 0x105, 3)), SHOW(on_device(3)), SHOW(on_device(4));
        TRY(cudaMemset2D(device, 4, 0, 8, 2)), TRY(cudaMemset2D(device, 4, 0, 8, 1)), TRY(cudaMemset2D(NULL, 0, 0, 8, 0));
        TRY(cudaMemset2D(device, BYTES, 0, 8, 2));
    }
}

static void streams_and_events(void) {
    CASE("streams") {
        TRY(cudaStreamCreate(NULL)), TRY(cudaStreamCreateWithFlags(&stream, 2));
        TRY(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -99));
        TRY(cudaStreamGetFlags(stream, &flags)), SHOW(flags);
        TRY(cudaStreamGetFlags(0, &flags)), SHOW(flags), TRY(cudaStreamGetFlags(stream, NULL));
        TRY(cudaStreamQuery(stream)), TRY(cudaStreamSynchronize(cudaStreamLegacy)), TRY(cudaStreamSynchronize(cudaStreamPerThread));
        TRY(cudaDeviceGetStreamPriorityRange(NULL, NULL));
        TRY(cudaStreamDestroy(stream)), TRY(cudaStreamDestroy(0));
    }
    CASE("destroy legacy stream") TRY(cudaStreamDestroy(cudaStreamLegacy));
    CASE("events") {
        TRY(cudaEventCreate(NULL)), TRY(cudaEventCreateWithFlags(&start, 64)), TRY(cudaEventCreateWithFlags(&start, cudaEventInterprocess));
        TRY(cudaEventCreate(&start)), TRY(cudaEventCreateWithFlags(&stop, cudaEventBlockingSync));
        TRY(cudaEventQuery(start)), TRY(cudaEventSynchronize(start)), TRY(cudaStreamWaitEvent(0, start, 0));
        TRY(cudaEventElapsedTime(&milliseconds, start, stop));
        TRY(cudaEventRecord(start, 0)), TRY(cudaEventSynchronize(start)), TRY(cudaEventElapsedTime(&milliseconds, start, stop));
        TRY(cudaEventElapsedTime(&milliseconds, start, start)), SHOW(milliseconds == 0);
        TRY(cudaEventRecord(stop, 0)), TRY(cudaEventSynchronize(stop)), TRY(cudaEventElapsedTime(NULL, start, stop));
        TRY(cudaEventElapsedTime(&milliseconds, stop, start)), SHOW(milliseconds <= 0);
        TRY(cudaStreamWaitEvent(0, start, 8)), TRY(cudaEventDestroy(stop));
        TRY(cudaEventCreateWithFlags(&stop, cudaEventDisableTiming)), TRY(cudaEventRecord(stop, 0)), TRY(cudaEventSynchronize(stop));
        TRY(cudaEventElapsedTime(&milliseconds, start, stop));
    }
    CASE("null event") {
        TRY(cudaEventRecord(NULL, 0)), TRY(cudaEventQuery(NULL)), TRY(cudaEventSynchronize(NULL));
        TRY(cudaStreamWaitEvent(0, NULL, 0)), TRY(cudaEventElapsedTime(&milliseconds, NULL, NULL)), TRY(cudaEventDestroy(NULL));
    }
}

static void devices(void) {
    struct cudaDeviceProp properties;
    CASE("last error") {
        SHOW(cudaSetDevice(99)), SHOW(cudaPeekAtLastError()), SHOW(cudaDeviceSynchronize()), SHOW(cudaPeekAtLastError());
        SHOW(cudaMalloc(NULL, 8)), SHOW(cudaGetLastError()), SHOW(cudaGetLastError());
        label("unknown name"), outcome(cudaGetErrorName(12345));
        label("name"), outcome(cudaGetErrorName(cudaErrorInvalidDevice));
    }
    CASE("devices") {
        TRY(cudaSetDevice(-1)), TRY(cudaGetDevice(&value)), SHOW(value), TRY(cudaGetDevice(NULL)), TRY(cudaGetDeviceCount(NULL));
        TRY(cudaGetDeviceProperties(&properties, 99)), TRY(cudaGetDeviceProperties(NULL, 0));
        TRY(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99)), TRY(cudaDeviceGetAttribute(&value, 9999, 0));
        TRY(cudaDeviceGetAttribute(NULL, cudaDevAttrWarpSize, 0));
        TRY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost)), TRY(cudaSetDeviceFlags(3));
        TRY(cudaSetDeviceFlags(1 << 20)), TRY(cudaSetDeviceFlags(0));
        TRY(cudaMemGetInfo(NULL, NULL)), TRY(cudaRuntimeGetVersion(NULL)), TRY(cudaDriverGetVersion(NULL));
    }
    CASE("reset") {
        allocate(), cudaMallocHost(made, 8);
        SHOW(cudaSetDevice(99)), TRY(cudaDeviceReset());
        TRY(cudaFree(device)), TRY(cudaFreeHost(p)), TRY(cudaMalloc(made, 8));
    }
}

#define SETTING(name, type, legal) \
    CASE(#name) { \
        type now = 9; \
        cublasCreate(&handle); \
        SHOW(cublasGet##name(handle, &now)), SHOW(now); \
        SHOW(cublasSet##name(handle, legal)), SHOW(cublasSet##name(handle, 9)), SHOW(cublasSet##name(handle, -1)); \
        SHOW(cublasGet##name(handle, &now)), SHOW(now); \
        SHOW(cublasSet##name(NULL, legal)), SHOW(cublasGet##name(NULL, &now)), SHOW(cublasGet##name(handle, NULL)); \
    }

static void handles(void) {
    SETTING(PointerMode, cublasPointerMode_t, CUBLAS_POINTER_MODE_DEVICE)
    SETTING(AtomicsMode, cublasAtomicsMode_t, CUBLAS_ATOMICS_ALLOWED)
    SETTING(MathMode, cublasMath_t, CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)
    CASE("handle") {
        allocate();
        SHOW(cublasCreate(&handle)), SHOW(cublasGetStream(handle, &seen)), SHOW(seen);
        SHOW(cublasSetStream(handle, cudaStreamPerThread)), SHOW(cublasGetStream(handle, &seen)), SHOW(seen);
        SHOW(cublasSetStream(NULL, 0)), SHOW(cublasGetStream(NULL, &seen));
        SHOW(cublasSetWorkspace(handle, device, BYTES)), SHOW(cublasSetWorkspace(handle, device + 8, 8));
        SHOW(cublasSetWorkspace(handle, NULL, 0)), SHOW(cublasSetWorkspace(handle, NULL, 8)), SHOW(cublasSetWorkspace(NULL, device, 8));
        SHOW(cublasGetVersion(NULL, &value)), SHOW(cublasGetProperty(9, &value));
        label("unknown name"), outcome(cublasGetStatusName(99));
        label("name"), outcome(cublasGetStatusName(CUBLAS_STATUS_INVALID_VALUE));
        SHOW(cublasDestroy(handle)), SHOW(cublasDestroy(NULL));
    }
    CASE("null stream result") cublasCreate(&handle), SHOW(cublasGetStream(handle, NULL));
    CASE("null version result") cublasCreate(&handle), SHOW(cublasGetVersion(handle, NULL));
    CASE("null handle result") SHOW(cublasCreate(NULL));
}

#define TRANSFERS(Vector, Matrix, from, to, ...) \
    CASE(#Vector) { \
        allocate(); \
        SHOW(Vector(-1, 8, from, 1, to, 1 __VA_ARGS__)), SHOW(Vector(0, 8, NULL, 1, NULL, 1 __VA_ARGS__)); \
        SHOW(Vector(2, 0, from, 1, to, 1 __VA_ARGS__)), SHOW(Vector(2, -8, from, 1, to, 1 __VA_ARGS__)); \
        SHOW(Vector(2, 8, from, 0, to, 1 __VA_ARGS__)), SHOW(Vector(2, 8, from, 1, to, -1 __VA_ARGS__)); \
        SHOW(Vector(0, 8, from, 0, to, 1 __VA_ARGS__)), SHOW(Vector(0, 0, from, 1, to, 1 __VA_ARGS__)); \
        SHOW(Vector(2, 3, from, 2, to, 3 __VA_ARGS__)), SHOW(Vector(BYTES, 8, from, 1, to, 1 __VA_ARGS__)); \
        SHOW(cudaGetLastError()), SHOW(Vector(2, 8, device, 1, device + 64, 1 __VA_ARGS__)); \
        SHOW(Vector(2, 8, host, 1, other, 1 __VA_ARGS__)), cudaGetLastError(); \
    } \
    CASE(#Matrix) { \
        allocate(); \
        SHOW(Matrix(-1, 2, 8, from, 2, to, 2 __VA_ARGS__)), SHOW(Matrix(2, -1, 8, from, 2, to, 2 __VA_ARGS__)); \
        SHOW(Matrix(0, 2, 8, NULL, 1, NULL, 1 __VA_ARGS__)), SHOW(Matrix(0, 2, 8, from, 0, to, 0 __VA_ARGS__)); \
        SHOW(Matrix(2, 0, 8, from, 1, to, 1 __VA_ARGS__)), SHOW(Matrix(2, 2, 0, from, 2, to, 2 __VA_ARGS__)); \
        SHOW(Matrix(2, 2, 8, from, 1, to, 2 __VA_ARGS__)), SHOW(Matrix(2, 2, 8, from, 2, to, 1 __VA_ARGS__)); \
        SHOW(Matrix(2, 1, 8, from, 1, to, 1 __VA_ARGS__)), SHOW(Matrix(2, 2, 8, from, 0, to, 2 __VA_ARGS__)); \
        cudaGetLastError(); \
    }
#define IN_STREAM , 0

static void cases(void) {
    allocations(), copies(), streams_and_events(), devices(), handles();
    TRANSFERS(cublasSetVector, cublasSetMatrix, host, device, )
    TRANSFERS(cublasGetVector, cublasGetMatrix, device, other, )
    TRANSFERS(cublasSetVectorAsync, cublasSetMatrixAsync, host, device, IN_STREAM)
}
