/* The passes of a timed program, its random numbers and its clock. ../harness.py has the arguments and the output. */
#include "passes.h"

#include <stdint.h>
#include <time.h>
#include <unistd.h>

enum { FULL_SCALE = 8192, DISTINCT_PASSES = 5, MOST_ALLOCATIONS = 1 << 14 };

int scale, order, calls;
char letter;

static struct {
  void *address, (*release)(void *);
} owned[MOST_ALLOCATIONS];
static int owned_count;
static uint64_t seed;
static struct {
  int number, steps;
  double started, seconds, beside, error, squares, projection;
} pass;

/* Knuth's linear congruential generator, whose high bits are good. */
double uniform(void) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (int64_t)seed * 0x1p-63;
}

int pass_number(void) { return pass.number; }
int between(int least, int most) { return least + (int)((uniform() + 1) / 2 * (most - least + 1 - 1e-6)); }
int scaled(int size) { return scale < FULL_SCALE ? fmax(2, (double)size * scale / FULL_SCALE) : size; }
int size_in(int least, int most) { return between(scaled(least), scaled(most)); }
int skewed_size_in(int least, int most) { return scaled(least * pow((double)most / least, (uniform() + 1) / 2)); }

int new_size_in(int least, int most) {
  const int choices = (scaled(most) - scaled(least) + 1) / DISTINCT_PASSES;
  if (!choices) return size_in(least, most);
  return scaled(least) + between(0, choices - 1) * DISTINCT_PASSES + pass.number % DISTINCT_PASSES;
}

void *own(void *address, void (*release)(void *)) {
  CHECK(!address || owned_count == MOST_ALLOCATIONS);
  owned[owned_count].release = release;
  return owned[owned_count++].address = address;
}

int mark(void) { return owned_count; }

void release_to(int mark) {
  for (; owned_count > mark; owned_count--) owned[owned_count - 1].release(owned[owned_count - 1].address);
}

void *on_host(size_t elements) { return own(calloc(elements, bytes(1)), free); }

double part(const void *array, size_t i) {
  return is_single() ? ((const float *)array)[i] : ((const double *)array)[i];
}

void set_part(void *array, size_t i, double value) {
  if (is_single())
    ((float *)array)[i] = value;
  else
    ((double *)array)[i] = value;
}

void *randomised(void *array, size_t elements) {
  for (size_t i = 0; i < elements << is_complex(); i++) set_part(array, i, uniform());
  return array;
}

void *random_on_host(size_t elements) { return randomised(on_host(elements), elements); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

void start_clock(void) { finish(), pass.started = now(); }
void stop_clock(int steps) { finish(), pass.seconds += now() - pass.started, pass.steps += steps; }
void stop_beside(void) { pass.beside += now() - pass.started; }
int is_short(double seconds) { return pass.seconds + pass.beside < seconds; }

void compare_on_scale(double got, double wanted, double typical) {
  const double error = fabs(got - wanted) / typical;
  if (isnan(error) || error > pass.error) pass.error = error;
}

void compare(const void *got, const void *wanted, size_t elements) {
  double difference = 0, norm = 0;
  for (size_t i = 0; i < elements << is_complex(); i++) {
    const double x = part(got, i), y = part(wanted, i);
    difference += (x - y) * (x - y), norm += y * y;
  }
  compare_on_scale(sqrt(difference), 0, sqrt(norm));
}

void fingerprint(const void *array, size_t elements) {
  for (size_t i = 0; i < elements << is_complex(); i++)
    pass.squares += part(array, i) * part(array, i), pass.projection += part(array, i) * uniform();
}

static long resident_bytes(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(!file || fscanf(file, "%*d %ld", &pages) != 1 || fclose(file));
  return pages * sysconf(_SC_PAGESIZE);
}

/* A row's key is a name, a precision, an order and a number of calls, such as getrf,z,2048,0. */
void run_passes(int count, char **words, void (*wrapper)(void (*row)(void))) {
  scale = atoi(words[1]);
  for (char name[32], **key = words + 4; key < words + count; key++) {
    CHECK(sscanf(*key, "%31[^,],%c,%d,%d", name, &letter, &order, &calls) != 4);
    const Row *row = rows;
    while (row->name && strcmp(row->name, name)) row++;
    CHECK(!row->name);
    for (int number = atoi(words[2]); number <= atoi(words[3]); number++) {
      memset(&pass, 0, sizeof pass);
      pass.number = number, seed = (number + 1) * 0x9e3779b97f4a7c15u;
      wrapper ? wrapper(row->run) : row->run();
      release_to(0);
      const double length = sqrt(pass.squares);
      printf("timing %s %.9e %.3e %.16e %.16e %.6f %.9e %ld\n", *key, pass.seconds / pass.steps, pass.error, length,
             pass.projection / length, now(), pass.beside / pass.steps, resident_bytes());
      fflush(stdout);
    }
  }
}
