/* Messages, and whose XERBLA gets an illegal argument. */
#include "report.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int refuse(struct reply *reply, int status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(reply->message, sizeof reply->message, format, values);
  va_end(values);
  return reply->status = status;
}

/* NumPy calls the BLAS by its standard names as it loads. Any other call inside one of ours is a signal handler's. */
void refuse_reentry(struct call *call, int has_started) {
  refuse(&call->reply, NOT_INITIALIZED, "%s",
         call->request.arrays == HOST_ARRAYS && !has_started
             ? "called from inside clublas's own start-up; install a host BLAS (libblas3)"
             : "called while this thread is in another call, as by a signal handler; "
               "set a flag there, and make this call once the other has returned");
  call->reply.flags = REENTERED;
}

void clublas_core_say(const char *format, ...) {
  char line[900] = "clublas: ";
  va_list values;
  va_start(values, format);
  size_t end = sizeof "clublas: " - 1;
  vsnprintf(line + end, sizeof line - end, format, values);
  va_end(values);
  for (; line[end]; end++)
    if (line[end] == '\n' || line[end] == '\r') line[end] = ' ';
  line[end] = '\n';
  if (write(STDERR_FILENO, line, end + 1) < 0) return;
}

void clublas_core_report(const struct call *call) {
  clublas_core_say("%s: %s", call->request.routine, call->reply.message);
}

int *clublas_core_last_error(void) {
  static __thread int status;
  return &status;
}

int *clublas_core_last_cuda_error(void) {
  static __thread int error;
  return &error;
}

/* LAPACK's XERBLA stops with exit status 0, so one that shares a library with BLAS or LAPACK is passed over. */
int clublas_core_is_programs_own(void *xerbla) {
  Dl_info owner, other;
  struct link_map *map;
  if (!xerbla || !dladdr1(xerbla, &owner, (void **)&map, RTLD_DL_LINKMAP)) return 0;
  void *library = map->l_name[0] ? dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return 1;
  int own = 1;
  for (const char *const *mark = (const char *const[]){"dgemm_", "dgetrf_", "lsame_", NULL}; *mark; mark++) {
    void *symbol = dlsym(library, *mark);
    if (symbol && dladdr(symbol, &other) && other.dli_fbase == owner.dli_fbase) own = 0;
  }
  dlclose(library);
  return own;
}
