/* Ends the program if a call of the runtime, cuBLAS or cuSOLVER fails. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

static inline void check(int status, const char *call) {
  if (!status) return;
  fprintf(stderr, "status %d from %s\n", status, call);
  exit(1);
}
