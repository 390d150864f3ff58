/* Eight threads, each with a handle and a stream, iterate on small integers of their own, which the host follows exactly.
   The odd ones keep their scalars on the device. It prints how many numbers were wrong. */
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8, LARGEST = 48 };
#define CHECK(call) ((call) ? fprintf(stderr, "%s failed\n", #call), exit(1) : (void)0)

typedef struct { double a[LARGEST * LARGEST], b[LARGEST * LARGEST], c[LARGEST * LARGEST], alpha, beta, dot; } Operands;
typedef struct { pthread_t thread; unsigned number, rounds, wrong; } Job;

static void *work(void *argument) {
    Job *job = argument;
    const int on_device = job->number % 2;
    unsigned seed = job->number;
    cublasHandle_t handle;
    cudaStream_t stream;
    Operands *sent, *back, *device;
    CHECK(cublasCreate(&handle));
    CHECK(cudaStreamCreateWithFlags(&stream, job->number / 2 % 2 ? cudaStreamNonBlocking : cudaStreamDefault));
    CHECK(cublasSetStream(handle, stream));
    CHECK(cublasSetPointerMode(handle, on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
    CHECK(cudaMallocHost((void **)&sent, sizeof *sent));
    CHECK(!(back = malloc(sizeof *back)));
    for (unsigned round = 0; round < job->rounds; round++) {
        const int n = LARGEST - rand_r(&seed) % 16;
        for (size_t i = 0; i < sizeof *sent / sizeof(double); i++) ((double *)sent)[i] = rand_r(&seed) % 9 - 4;
        CHECK(cudaMalloc((void **)&device, sizeof *device));
        Operands *scalars = on_device ? device : sent;
        CHECK(cudaMemcpyAsync(device, sent, sizeof *sent, cudaMemcpyHostToDevice, stream));
        CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &scalars->alpha, device->a, n, device->b, n, &scalars->beta, device->c, n));
        CHECK(cublasDaxpy(handle, n * n, &scalars->beta, device->a, 1, device->c, 1));
        double dot, wanted_dot = 0;
        CHECK(cublasDdot(handle, n * n, device->b, 1, device->c, 1, on_device ? &device->dot : &dot));
        CHECK(cudaMemcpyAsync(back, device, sizeof *back, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaFree(device));
        for (int at = 0; at < n * n; at++) {
            double wanted = sent->beta * (sent->c[at] + sent->a[at]);
            for (int k = 0; k < n; k++) wanted += sent->alpha * sent->a[at % n + k * n] * sent->b[k + at / n * n];
            job->wrong += back->c[at] != wanted;
            wanted_dot += sent->b[at] * wanted;
        }
        job->wrong += (on_device ? back->dot : dot) != wanted_dot;
    }
    free(back);
    CHECK(cudaFreeHost(sent));
    CHECK(cublasDestroy(handle));
    CHECK(cudaStreamDestroy(stream));
    return NULL;
}

int main(int count, char **words) {
    Job jobs[THREADS];
    unsigned wrong = 0;
    CHECK(count != 2);
    for (unsigned i = 0; i < THREADS; i++) {
        jobs[i] = (Job){.number = i, .rounds = atoi(words[1])};
        CHECK(pthread_create(&jobs[i].thread, NULL, work, &jobs[i]));
    }
    for (int i = 0; i < THREADS; i++) pthread_join(jobs[i].thread, NULL), wrong += jobs[i].wrong;
    printf("%u wrong\n", wrong);
}
