/* What the timed programs in C share. They know nothing of the library that they are linked to.
   Sizes count elements of the row's precision, and a matrix's leading dimension is its number of rows. */
#include <math.h>
#include <string.h>

#include "checked.h"

/* Each program lists its rows, and ends the list with an empty one. */
typedef struct {
  const char *name;
  void (*run)(void);
} Row;
#define ROW(name) {#name, name}
extern const Row rows[];

/* A program's `main` calls this. If there is a `wrapper`, it runs each pass of a row. */
void run_passes(int count, char **words, void (*wrapper)(void (*row)(void)));

extern int scale; /* the benchmark's size */
extern int order, calls; /* the row's own, or 0 */
extern char letter;
int pass_number(void);
static const double one = 1, zero = 0, minus_one = -1;

static inline int is_single(void) { return letter == 's' || letter == 'c'; }
static inline int is_complex(void) { return letter == 'c' || letter == 'z'; }
static inline size_t bytes(size_t elements) { return elements * (is_single() ? 4 : 8) << is_complex(); }

/* Random numbers, which both libraries' programs draw alike. */
double uniform(void); /* in [-1, 1) */
int between(int least, int most); /* both included */
int scaled(int size); /* `size` at a scale of 8192 and over, and less below */
int size_in(int least, int most); /* scaled */
int skewed_size_in(int least, int most); /* scaled, with a uniform logarithm */
int new_size_in(int least, int most); /* scaled, and unlike those of the four passes before, if the range allows */

/* Memory is freed when the pass ends, or by `release_to` an earlier `mark`. On the host it starts as zeros. */
void *own(void *address, void (*release)(void *)), *on_host(size_t elements), release_to(int mark);
int mark(void);

/* Real or imaginary parts. */
double part(const void *array, size_t i);
void set_part(void *array, size_t i, double value);
void *randomised(void *array, size_t elements), *random_on_host(size_t elements);

/* The clock calls the program's `finish` at both ends. A row of one step repeats it while the pass `is_short`.
   A yardstick may take turns with the steps, and is timed by `stop_beside`. */
void finish(void), start_clock(void), stop_clock(int steps), stop_beside(void);
int is_short(double seconds);

/* A pass's error is its worst comparison. Its fingerprint, of arrays on the host, is what libraries must agree on. */
void compare(const void *got, const void *wanted, size_t elements), fingerprint(const void *array, size_t elements);
void compare_on_scale(double got, double wanted, double typical); /* for a sum that may cancel */

/* products.c: arithmetic for the checks, in double precision. Each product is a new vector. */
double *times(const void *a, int rows, int columns, const double *x);
double *adjoint_times(const void *a, int rows, int columns, const double *x);
double *symmetric_times(const double *lower, int n, const double *x);
double *plus(double *y, double alpha, const double *x, size_t elements);
double *lower_part(double *a, int rows, int columns), *upper_part(double *a, int n);
double dot(const double *x, size_t incx, const double *y, size_t incy, int n);
void check_product(const double *c, double alpha, const double *a, const double *b, int m, int n, int k);
