/* Preloaded in front of OpenCL, to make its calls fail. It needs no OpenCL headers: every argument is one word.

   SHIM_FAIL=clName   that call always fails
   SHIM_LATE=n        the nth launch is accepted, and the next wait or blocking read fails
   SHIM_NO_FP64=1     the device has no double precision, and refuses kernels that use it
   SHIM_FULL=folder   that folder's disk has no room
   shim_arm()         the next call that has not failed yet at this point of an attempt fails; see sweep.c
   shim_hold_waits(1) this thread's waits hang until some thread passes 0; see flow.c */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef uintptr_t word;
typedef word function(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

enum { NO_MEMORY = -4, NO_RESOURCES = -5, BUILD_FAILED = -11, EVENT_FAILED = -14 };

static struct point {
  const char *name;
  int calls, failed;
} points[64];
static int armed, launch_failed;
static const char *victim;
static __thread word just_awaited;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic int launches, builds, waiters, holds_waits;
static __thread int is_held;

int shim_launches(void) { return launches; }
int shim_builds(void) { return builds; }
int shim_waiters(void) { return waiters; }
void shim_hold_waits(int on) { holds_waits = is_held = on; }

void shim_forget(void) { memset(points, 0, sizeof points); }

void shim_arm(void) {
  for (struct point *point = points; point->name; point++) point->calls = 0;
  armed = 1, victim = NULL;
}

const char *shim_disarm(void) { return armed = 0, victim; }

static int fails(const char *name) {
  just_awaited = 0;
  pthread_mutex_lock(&lock);
  struct point *point = points;
  while (point->name && strcmp(point->name, name)) point++;
  point->name = name;
  /* pyopencl tries some calls twice, so the victim goes on failing. */
  int now = armed && victim && !strcmp(name, victim) && strcmp(name, "clWaitForEvents");
  if (armed && !victim && ++point->calls > point->failed) now = 1, point->failed++, victim = name;
  pthread_mutex_unlock(&lock);
  return now || (getenv("SHIM_FAIL") && !strcmp(getenv("SHIM_FAIL"), name));
}

static int note_pyopencl(struct dl_phdr_info *library, size_t size, void *path) {
  return strstr(library->dlpi_name, "pyopencl/_cl") && (*(const char **)path = library->dlpi_name);
}

/* pyopencl brings a private loader, so the real function is looked up from its library. */
static function *real(const char *name) {
  static const char *path;
  if (!path) dl_iterate_phdr(note_pyopencl, &path);
  return (function *)dlsym(path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : RTLD_NEXT, name);
}
#define REAL real(__func__)(ARGUMENTS)

#define RETURNS_STATUS(name, code) \
  int name(PARAMETERS) { return fails(#name) ? code : (int)REAL; }
#define RETURNS_OBJECT(name, status, code)    \
  word name(PARAMETERS) {                     \
    if (!fails(#name)) return REAL;           \
    if (status) *(int *)status = code;        \
    return 0;                                 \
  }

RETURNS_STATUS(clGetPlatformIDs, NO_RESOURCES)
RETURNS_STATUS(clGetPlatformInfo, NO_RESOURCES)
RETURNS_STATUS(clGetDeviceIDs, NO_RESOURCES)
RETURNS_STATUS(clGetContextInfo, NO_RESOURCES)
RETURNS_STATUS(clGetCommandQueueInfo, NO_RESOURCES)
RETURNS_STATUS(clGetProgramInfo, NO_RESOURCES)
RETURNS_STATUS(clGetKernelInfo, NO_RESOURCES)
RETURNS_STATUS(clBuildProgram, BUILD_FAILED)
RETURNS_STATUS(clSetKernelArg, NO_RESOURCES)
RETURNS_STATUS(clFlush, NO_RESOURCES)
RETURNS_STATUS(clEnqueueMarkerWithWaitList, NO_RESOURCES)
RETURNS_STATUS(clEnqueueWriteBuffer, NO_RESOURCES)
RETURNS_STATUS(clEnqueueWriteBufferRect, NO_RESOURCES)
RETURNS_STATUS(clEnqueueReadBufferRect, NO_RESOURCES)
RETURNS_OBJECT(clCreateContext, f, NO_RESOURCES)
RETURNS_OBJECT(clCreateCommandQueue, d, NO_RESOURCES)
RETURNS_OBJECT(clCreateCommandQueueWithProperties, d, NO_RESOURCES)
RETURNS_OBJECT(clCreateBuffer, e, NO_MEMORY)
RETURNS_OBJECT(clCreateKernel, c, NO_RESOURCES)
RETURNS_OBJECT(clEnqueueMapBuffer, j, NO_RESOURCES)

word clCreateProgramWithBinary(PARAMETERS) {
  builds++;
  if (!fails(__func__)) return REAL;
  *(int *)g = NO_RESOURCES;
  return 0;
}

word clCreateProgramWithSource(PARAMETERS) {
  builds++;
  const char *poisoned[] = {"#pragma GCC poison double double2 double4 double8 double16\n", *(const char **)c};
  if (getenv("SHIM_NO_FP64")) b = 2, c = (word)poisoned, d = 0;
  if (!fails(__func__)) return REAL;
  *(int *)e = NO_RESOURCES;
  return 0;
}

int clGetDeviceInfo(PARAMETERS) {
  enum { EXTENSIONS = 0x1030 };
  const int status = fails(__func__) ? NO_RESOURCES : (int)REAL;
  char *fp64 = !status && (int)b == EXTENSIONS && d && getenv("SHIM_NO_FP64") ? strstr((char *)d, "cl_khr_fp64") : NULL;
  if (fp64) memset(fp64, ' ', strlen("cl_khr_fp64"));
  return status;
}

int clEnqueueNDRangeKernel(PARAMETERS) {
  const int launch = ++launches;
  if (getenv("SHIM_LATE") && launch == atoi(getenv("SHIM_LATE"))) launch_failed = 1;
  return fails(__func__) ? NO_RESOURCES : (int)REAL;
}

/* These do their work first: the commands have ended, and then turn out to have failed. */
static int after_waiting(const char *name, int status) {
  return fails(name) || __atomic_exchange_n(&launch_failed, 0, __ATOMIC_SEQ_CST) ? EVENT_FAILED : status;
}

int clFinish(PARAMETERS) { return after_waiting(__func__, REAL); }

int clEnqueueReadBuffer(PARAMETERS) { return after_waiting(__func__, REAL); }

/* pyopencl waits once more as it drops a copy's event. An event does not change its mind. */
int clWaitForEvents(PARAMETERS) {
  for (waiters += is_held; is_held && holds_waits;) usleep(1000);
  if (just_awaited == *(word *)b) return REAL;
  const int status = after_waiting(__func__, REAL);
  just_awaited = *(word *)b;
  return status;
}

int statvfs64(const char *path, struct statvfs64 *disk) {
  const int status = ((int (*)(const char *, struct statvfs64 *))dlsym(RTLD_NEXT, __func__))(path, disk);
  if (getenv("SHIM_FULL") && !strncmp(path, getenv("SHIM_FULL"), strlen(getenv("SHIM_FULL")))) disk->f_bavail = 0;
  return status;
}
