/* Programs that meet the compiler. The argument names the case. */
#define _GNU_SOURCE
#include <cublas.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name) \
  if (!strcmp(argv[1], #name)) name()
enum { N = 300 };

static double *numbers(int count) {
  double *host = malloc(count * sizeof *host), *device;
  for (int i = 0; i < count; i++) host[i] = 1 / (3 + i % 1009 * 0.37);
  if (cublasAlloc(count, sizeof *host, (void **)&device) || cublasSetVector(count, sizeof *host, host, 1, device, 1))
    exit(2);
  free(host);
  return device;
}

static void dot(void) {
  const double *x = numbers(N);
  printf("%a\n", cublasDdot(N, x, 1, x, 1));
}

/* Every element of a product, to the last bit. */
static void bits(void) {
  double *a = numbers(N * N), *y = numbers(N), host[N];
  cublasDgemv('N', N, N, 0.7, a, N, a, 1, 1.3, y, 1);
  cublasGetVector(N, sizeof *host, y, 1, host, 1);
  for (int i = 0; i < N; i++) printf("%a\n", host[i]);
}

static void modules(void) {
  bits();
  fflush(stdout);
  ((int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Ensure"))();
  ((int (*)(const char *))dlsym(RTLD_DEFAULT, "PyRun_SimpleString"))("import sys; print(*sys.modules, flush=True)");
  _exit(0);
}

static _Atomic int handled, lost, is_done;
static void count(int signal) { handled++; }

static void *keep_signalling(void *unused) {
  for (int round = 0; !is_done && !lost; round++, usleep(5000)) {
    const int before = handled;
    kill(getpid(), round % 2 ? SIGTERM : SIGUSR1);
    for (int waited = 0; waited < 30000 && handled == before; waited++) usleep(1000);
    lost = handled == before;
  }
  return unused;
}

/* LLVM's handlers would swallow the one signal, and remove the compiler's files on the other. */
static void signalled(void) {
  pthread_t thread;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = count}, NULL);
  pthread_create(&thread, NULL, keep_signalling, NULL);
  dot();
  is_done = 1;
  pthread_join(thread, NULL);
  printf("%s\n", handled && !lost ? "all handled" : "lost");
}

static void *keep_reaping(void *unused) {
  while (!is_done) {
    lost += waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD;
    usleep(50);
  }
  return unused;
}

static void reaping(void) {
  pthread_t thread;
  signal(SIGCHLD, count);
  pthread_create(&thread, NULL, keep_reaping, NULL);
  dot();
  is_done = 1;
  pthread_join(thread, NULL);
  printf("%d signals, %d sightings\n", handled, lost);
}

/* Holds an inheritable descriptor, and stays until its input ends. */
static void lingering(void) {
  open("/dev/zero", O_RDONLY);
  dot();
  fflush(stdout);
  getchar();
}

int main(int argc, char **argv) {
  CASE(dot);
  CASE(bits);
  CASE(modules);
  CASE(signalled);
  CASE(reaping);
  CASE(lingering);
}
