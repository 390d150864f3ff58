/* A loop of axpy calls for each way that a library takes its arguments, so that no interpreter is timed with them. */
#include <complex.h>
#include <stddef.h>

struct step {
  int n, x, y; /* the length, and the offsets in elements */
  float alpha;
};
static const int one = 1;

#define LOOP(name, T, parameters, ...)                                                                    \
  int name(void *function, const struct step *step, int count, T *x, T *y, void *queue) {                 \
    int(*const axpy) parameters = function;                                                               \
    int status = 0;                                                                                       \
    for (const struct step *end = step + count; step < end; step++) {                                     \
      const T alpha = step->alpha;                                                                        \
      status |= axpy(__VA_ARGS__);                                                                        \
    }                                                                                                     \
    return status; /* it means something only in CLBlast's convention */                                  \
  }

#define LOOPS(letter, T)                                                                                  \
  LOOP(letter##_fortran, T, (const int *, const T *, T **, const int *, T **, const int *), &step->n,     \
       &alpha, &(T *){x + step->x}, &one, &(T *){y + step->y}, &one)                                      \
  LOOP(letter##_blas, T, (const int *, const T *, T *, const int *, T *, const int *), &step->n, &alpha,  \
       x + step->x, &one, y + step->y, &one)                                                              \
  LOOP(letter##_cublas, T, (int, T, T *, int, T *, int), step->n, alpha, x + step->x, 1, y + step->y, 1)  \
  LOOP(letter##_clblast, T, (size_t, T, T *, size_t, size_t, T *, size_t, size_t, void **, void *),       \
       step->n, alpha, x, step->x, 1, y, step->y, 1, &queue, NULL)

LOOPS(s, float)
LOOPS(d, double)
LOOPS(c, float complex)
LOOPS(z, double complex)
