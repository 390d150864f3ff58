/* Finds the host BLAS, and checks that it has this variant's integers and result convention. */
#include "route.h"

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

/* Read as 4 bytes, this count is 1; read as 8, it is negative and the answer is 0. */
static size_t integer_bytes(void *library) {
  int (*idamax)(const int64_t *, const double *, const int64_t *) = theirs(library, "idamax_");
  const int64_t count = 1 - (INT64_C(1) << 32), one = 1;
  return !idamax ? sizeof(clublas_int) : idamax(&count, &(double){1}, &one) ? 4 : 8;
}

/* zdotc's arguments read as n = 0 with or without a hidden result pointer, which gives itself away by being written. */
static const char *abi(void *library) {
  void (*zdotc)(void *, void *, void *, void *, void *, void *) = theirs(library, "zdotc_");
  float (*sdot)(const int64_t *, const float *, const int64_t *, const float *, const int64_t *) = theirs(library, "sdot_");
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
static void *from_programs(void *library, const char *symbol, enum result result) {
  void *function = theirs(library, symbol);
  if (!function) return NULL;
  const size_t width = integer_bytes(library);
  if (width != sizeof(clublas_int))
    clublas_core_say("the program's BLAS takes %zu-byte integers, but this library takes %zu; "
                     "link with `clublas flags --mode blas --integer-bytes %zu`", width, sizeof(clublas_int), width);
  else if (!results_agree(library, result))
    clublas_core_say("%s: the program's BLAS returns results the %s way; link with `clublas flags --mode blas --abi %s`",
                     symbol, abi(library), abi(library));
  else
    return function;
  exit(1);
}

struct nth_library {
  int index;
  char *name;
};

static int note_name(struct dl_phdr_info *library, size_t size, void *state) {
  struct nth_library *wanted = state;
  return !wanted->index-- && (wanted->name = strdup(library->dlpi_name));
}

/* The places in the loader's list of the system's BLAS and what it needs, if we were the ones to open it. */
static int opened_from, opened_to;

static int count_one(struct dl_phdr_info *library, size_t size, void *count) { return !++*(int *)count; }

static int library_count(void) {
  int count = 0;
  dl_iterate_phdr(count_one, &count);
  return count;
}

/* A plug-in, such as NumPy or an R package, keeps its BLAS out of RTLD_NEXT's sight. */
static void *from_plug_ins(const char *symbol, enum result result) {
  void *first = NULL;
  struct nth_library next;
  for (int index = 1; next.index = index, dl_iterate_phdr(note_name, &next); index++) {
    void *library = opened_from <= index && index < opened_to ? NULL : dlopen(next.name, RTLD_LAZY | RTLD_NOLOAD);
    free(next.name);
    void *function = library && !dlsym(library, "clublas_core_call") ? from_programs(library, symbol, result) : NULL;
    if (function && !first)
      first = function; /* its library stays open */
    else if (library)
      dlclose(library);
  }
  return first;
}

static void *systems_blas;

/* The usual name may be a symbolic link to this very library. */
static void open_systems_blas(void) {
  const int is_wide = sizeof(clublas_int) == 8;
  opened_from = library_count();
  opened_to = INT_MAX;
  systems_blas = dlopen(is_wide ? "libblas64.so.3" : "libblas.so.3", RTLD_LAZY | RTLD_LOCAL);
  if (systems_blas && is_ours(dlsym(systems_blas, "dgemm_")))
    systems_blas = dlopen(is_wide ? "libopenblas64.so.0" : "libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  opened_to = library_count();
}

static void *from_system(const char *symbol, enum result result) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_systems_blas);
  return systems_blas && results_agree(systems_blas, result) ? theirs(systems_blas, symbol) : NULL;
}

void *host_symbol(const char *symbol, enum result result) {
  void *function = from_programs(RTLD_NEXT, symbol, result);
  if (!function) function = from_plug_ins(symbol, result);
  if (!function) function = from_system(symbol, result);
  dlerror(); /* the program must not find our failed searches there */
  return function;
}

/* A BLAS that stands before us in the link takes every call, and nobody would know. */
__attribute__((constructor)) static void check_link_order(void) {
  for (const char *const *symbol = (const char *const[]){"dgemm_", "sgemm_", "zgemm_", "cgemm_", NULL}; *symbol; symbol++) {
    Dl_info owner;
    void *first = theirs(RTLD_DEFAULT, *symbol);
    const ElfW(Sym) *entry;
    if (first && dladdr1(first, &owner, (void **)&entry, RTLD_DL_SYMENT) && entry && entry->st_shndx != SHN_UNDEF) {
      clublas_core_say("%s comes from %s, linked statically or ahead of clublas, so its calls are not routed; "
                       "put `clublas flags --mode blas` before the BLAS when linking", *symbol, owner.dli_fname);
      break;
    }
  }
  dlerror();
}

/* AddressSanitizer stops if any library precedes it, as this one does under `clublas run`. We replace nothing that it
   watches. It takes this definition only when we do precede it. docs/linking.md explains the second option. */
EXPORT const char *__asan_default_options(void) { return "verify_asan_link_order=0:intercept_tls_get_addr=0"; }
