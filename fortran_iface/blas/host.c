/* Finds the host BLAS or LAPACK, and checks that it has this variant's integers and result convention. */
#include "host.h"

#include "renamings.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

/* The linker marks this library's ends. dladdr would search the whole of a BLAS's symbol table. */
static int is_ours(void *symbol) {
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
  return (uintptr_t)symbol >= (uintptr_t)__ehdr_start && (uintptr_t)symbol < (uintptr_t)_end;
}

static void *theirs(void *library, const char *symbol) {
  void *function = dlsym(library, symbol);
  return function && !is_ours(function) ? function : NULL;
}

static const struct renaming {
  const char *prefix, *suffix, *dgemm;
} renamings[] = {RENAMINGS};

/* The row of symbol_maps/manglings.toml that fits most of the symbol, or NULL for a standard name. */
static const struct renaming *renaming_of(const char *symbol) {
  const struct renaming *best = NULL;
  for (const struct renaming *row = renamings; row < renamings + sizeof renamings / sizeof *row; row++) {
    const int fits = !strncmp(symbol, row->prefix, strlen(row->prefix)) &&
                     !strcmp(symbol + strlen(symbol) - strlen(row->suffix), row->suffix);
    if (fits && (!best || strlen(row->dgemm) > strlen(best->dgemm))) best = row;
  }
  return best;
}

/* Read as 4 bytes, this count is 1; read as 8, it is negative and the answer is 0. */
static size_t integer_bytes(void *library) {
  int (*idamax)(const int64_t *, const double *, const int64_t *) = theirs(library, "idamax_");
  const int64_t count = 1 - (INT64_C(1) << 32), one = 1;
  return !idamax ? sizeof(clublas_int) : idamax(&count, &(double){1}, &one) ? 4 : 8;
}

/* zdotc's arguments read as n = 0 with or without a hidden result pointer, which gives itself away by being written. */
static const char *abi(void *library) {
  void (*zdotc)(void *, void *, void *, void *, void *, void *) = theirs(library, "zdotc_");
  float (*sdot)(const int64_t *, const float *, const int64_t *, const float *, const int64_t *) =
      theirs(library, "sdot_");
  if (!zdotc || !sdot) return VARIANT_ABI;
  double first[2] = {0, 1}, zero[2] = {0, 0};
  const int64_t one = 1;
  zdotc(first, zero, zero, zero, zero, zero);
  return first[1] ? "gfortran" : sdot(&one, &(float){1}, &one, &(float){1}, &one) == 1 ? "intel" : "f2c";
}

/* Only gfortran returns COMPLEX by value, and only f2c returns REAL as a double. */
static int results_agree(void *library, enum result result) {
  const char *odd_one = result == COMPLEX_RESULT ? "gfortran" : "f2c";
  return result == PLAIN_RESULT || !strcmp(abi(library), odd_one) == !strcmp(VARIANT_ABI, odd_one);
}

/* The program's BLAS shows how the program calls, so a mismatch would mean wrong numbers. */
static void stop_unless_it_agrees(void *library, const struct route *route) {
  const size_t width = integer_bytes(library);
  if (width != sizeof(clublas_int))
    clublas_core_say(
        "the program's BLAS takes %zu-byte integers, but this library takes %zu; "
        "link with `clublas flags --mode blas --integer-bytes %zu`",
        width, sizeof(clublas_int), width);
  else if (!results_agree(library, route->result))
    clublas_core_say(
        "%s: the program's BLAS returns results the %s way; "
        "link with `clublas flags --mode blas --abi %s`",
        route->symbol, abi(library), abi(library));
  else
    return;
  exit(1);
}

/* A LAPACK with other integers can still have its calls, unread, unless it is one of several. */
static void *from_programs(void *library, struct route *route, const void *earlier) {
  static int said;
  void *function = theirs(library, route->symbol);
  if (!function || renaming_of(route->symbol)) return function;
  const size_t width = integer_bytes(library);
  const int is_foreign = is_lapack(route) && width != sizeof(clublas_int);
  if (!earlier) route->is_foreign = is_foreign;
  if (!is_foreign || !route->is_foreign)
    stop_unless_it_agrees(library, route);
  else if (first_time(&said))
    clublas_core_say(
        "the program's LAPACK takes %zu-byte integers, so its calls stay on the host; "
        "link with `clublas flags --mode blas --integer-bytes %zu`",
        width, width);
  return function;
}

struct nth_library {
  int index;
  char *name;
};

static int note_name(struct dl_phdr_info *library, size_t size, void *state) {
  struct nth_library *wanted = state;
  return !wanted->index-- && (wanted->name = strdup(library->dlpi_name));
}

static int count_one(struct dl_phdr_info *library, size_t size, void *count) { return !++*(int *)count; }

static int library_count(void) {
  int count = 0;
  dl_iterate_phdr(count_one, &count);
  return count;
}

/* `from` and `to` are the places in the loader's list of this library and what it needs, if we opened it. */
static struct system_library {
  const char *names[2]; /* for 4-byte and 8-byte integers */
  pthread_once_t once;
  void *handle;
  int from, to;
} systems[] = {
    [FORTRAN] = {{"libblas.so.3", "libblas64.so.3"}, PTHREAD_ONCE_INIT},
    [LAPACK] = {{"liblapack.so.3", "liblapack64.so.3"}, PTHREAD_ONCE_INIT},
    [LAPACKE] = {{"liblapacke.so.3", "liblapacke64.so.3"}, PTHREAD_ONCE_INIT},
};

static int we_opened(int index) {
  for (const struct system_library *system = systems; system <= systems + LAPACKE; system++)
    if (system->from <= index && index < system->to) return 1;
  return 0;
}

/* A plug-in, such as NumPy or an R package, keeps its BLAS out of RTLD_NEXT's sight. */
static void *from_plug_ins(struct route *route) {
  void *first = NULL;
  struct nth_library next;
  for (int index = 1; next.index = index, dl_iterate_phdr(note_name, &next); index++) {
    void *library = we_opened(index) ? NULL : dlopen(next.name, RTLD_LAZY | RTLD_NOLOAD);
    free(next.name);
    void *function = library && !dlsym(library, "clublas_core_call") ? from_programs(library, route, first) : NULL;
    if (function && !first)
      first = function; /* its library stays open */
    else if (library)
      dlclose(library);
  }
  return first;
}

static __thread struct system_library *opening;

/* The usual name may be a symbolic link to this very library. */
static void open_system_library(void) {
  struct system_library *system = opening;
  const int is_wide = sizeof(clublas_int) == 8;
  system->from = library_count();
  system->to = INT_MAX;
  system->handle = dlopen(system->names[is_wide], RTLD_LAZY | RTLD_LOCAL);
  if (system->handle && is_ours(dlsym(system->handle, system == systems ? "dgemm_" : "dgetrf_")))
    system->handle = dlopen(is_wide ? "libopenblas64.so.0" : "libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  system->to = library_count();
}

/* A LAPACK calls our BLAS functions, so it must take every kind of result as we return it. */
static void *from_system(const struct route *route) {
  struct system_library *system = opening = &systems[is_lapack(route) ? route->interface : FORTRAN];
  pthread_once(&system->once, open_system_library);
  void *library = system->handle;
  if (!library) return NULL;
  const int agrees = is_lapack(route) ? !strcmp(abi(library), VARIANT_ABI) : results_agree(library, route->result);
  return agrees ? theirs(library, route->symbol) : NULL;
}

void *host_of(struct route *route) {
  void *function = from_programs(RTLD_NEXT, route, NULL);
  if (!function) function = from_plug_ins(route);
  if (!function && !renaming_of(route->symbol)) function = from_system(route);
  dlerror(); /* the program must not find our failed searches there */
  return function;
}

void *hosts_dgemm(const struct route *route) {
  const struct renaming *renaming = renaming_of(route->symbol);
  return host_of(&(struct route){renaming ? renaming->dgemm : "dgemm_"});
}

static int is_ahead(const char *const *symbols, const char *library) {
  for (; *symbols; symbols++) {
    Dl_info owner;
    void *first = theirs(RTLD_DEFAULT, *symbols);
    const ElfW(Sym) * entry;
    if (first && dladdr1(first, &owner, (void **)&entry, RTLD_DL_SYMENT) && entry && entry->st_shndx != SHN_UNDEF) {
      clublas_core_say(
          "%s comes from %s, linked statically or ahead of clublas, so its calls are not routed; "
          "put `clublas flags --mode blas` before the %s when linking",
          *symbols, owner.dli_fname, library);
      return 1;
    }
  }
  return 0;
}

/* A library that stands before us in the link takes every call, and nobody would know. As the system's BLAS, we
   stand after every program's LAPACK, and that is no mistake of the program's. */
__attribute__((constructor)) static void check_link_order(void) {
  const char *const products[] = {"dgemm_", "sgemm_", "zgemm_", "cgemm_", NULL};
  const char *const factorisations[] = {"dgetrf_", "sgetrf_", "zgetrf_", "cgetrf_", "dpotrf_", "spotrf_", "zpotrf_",
                                        "cpotrf_", "dgeqrf_", "sgeqrf_", "zgeqrf_", "cgeqrf_", NULL};
  Dl_info self;
  if (!is_ahead(products, "BLAS") && dladdr(systems, &self) && !strstr(self.dli_fname, "/libblas"))
    is_ahead(factorisations, "LAPACK");
  dlerror();
}

/* AddressSanitizer stops if any library precedes it, as this one does under `clublas run`. We replace nothing that it
   watches. It takes this definition only when we do precede it. docs/linking.md explains the second option. */
EXPORT const char *__asan_default_options(void) { return "verify_asan_link_order=0:intercept_tls_get_addr=0"; }
