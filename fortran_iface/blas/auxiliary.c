/* The standard interface's small routines: error handlers, lsame and the complex 1-norm. */
#include "auxiliary.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

static char upper(char letter) { return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter; }

EXPORT clublas_int lsame_(const char *a, const char *b) { return upper(*a) == upper(*b); }

EXPORT VARIANT_REAL_RESULT scabs1_(const cuComplex *z) { return fabsf(z->x) + fabsf(z->y); }
EXPORT double dcabs1_(const cuDoubleComplex *z) { return fabs(z->x) + fabs(z->y); }
EXPORT float cblas_scabs1(const cuComplex *z) { return scabs1_(z); }
EXPORT double cblas_dcabs1(const cuDoubleComplex *z) { return dcabs1_(z); }

/* A program's own handlers take the place of these two, which defer to the next in line. */
EXPORT void xerbla_(const char *name, const clublas_int *position, size_t length) {
  xerbla_function *next = dlsym(RTLD_NEXT, "xerbla_");
  if (next) {
    next(name, position, length);
    return;
  }
  size_t end = 0;
  while (end < length && end < 32 && name[end] > ' ') end++;
  clublas_core_say("%.*s: parameter %lld has an illegal value", (int)end, name, (long long)*position);
}

EXPORT void cblas_xerbla(clublas_int position, const char *name, const char *format, ...) {
  char detail[200];
  va_list values;
  va_start(values, format);
  vsnprintf(detail, sizeof detail, format, values);
  va_end(values);
  void (*next)(clublas_int, const char *, const char *, ...) = dlsym(RTLD_NEXT, "cblas_xerbla");
  if (next)
    next(position, name, "%s", detail);
  else
    clublas_core_say("%s: parameter %lld has an illegal value %s", name, (long long)position, detail);
}

EXPORT void xerbla_array_(const char *name, const clublas_int *length, const clublas_int *position) {
  xerbla_(name, position, *length);
}

/* While this is set, netlib's handlers undo the argument swap of its row-major calls. We make no such swap. */
extern int RowMajorStrg __attribute__((weak));

void report_illegal(const struct routing *routing) {
  const struct route *route = routing->route;
  const int after_layout = routing->call->reply.argument + 1;
  if (route->interface == LAPACKE) {
    clublas_core_say("%s: parameter %d has an illegal value", route->symbol, after_layout);
  } else if (route->interface == CBLAS) {
    if (&RowMajorStrg) RowMajorStrg = 0;
    cblas_xerbla(after_layout, route->symbol, "%s", "");
  } else {
    call_xerbla(xerbla_, routing->call);
  }
}

int info_of_failure(const struct routing *routing) {
  enum { NO_ARGUMENTS_FAULT = -1000 }; /* seen only with CLUBLAS_ON_ERROR=continue */
  const struct reply *reply = &routing->call->reply;
  if (reply->status != INVALID_VALUE) return NO_ARGUMENTS_FAULT;
  return -reply->argument - (routing->route->interface == LAPACKE);
}
