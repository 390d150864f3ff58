/* Calls the wrappers through their headers, in the convention that the build's macros are expected to choose. */
#ifdef ON_HOST
#include "fortran_thunking.h"
#define ARRAY(type) type
#else
#include "fortran.h"
#define ARRAY(type) devptr_t
#endif

REAL (*sdot)(const int *, const ARRAY(float) *, const int *, const ARRAY(float) *, const int *) = CUBLAS_SDOT;
#ifdef BY_POINTER
void (*cdotu)(cuComplex *,
#else
cuComplex (*cdotu)(
#endif
                   const int *, const ARRAY(cuComplex) *, const int *, const ARRAY(cuComplex) *, const int *) = CUBLAS_CDOTU;
