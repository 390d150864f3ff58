/* Calls each routine of the precisions in argv[1] with seeded arguments, mostly illegal, and prints what it is told. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS = 120 };

/* s, t and u are options, n an integer, a an array, p the pivots, w the workspace and l its size. */
static const char *const ROUTINES[][3] = {
    {"getrf", "getrf", "nnanp"},     {"getrs", "getrs", "tnnanpan"},     {"gesv", "gesv", "nnanpan"},
    {"potrf", "potrf", "unan"},      {"potrs", "potrs", "unnanan"},      {"posv", "posv", "unnanan"},
    {"geqrf", "geqrf", "nnanawl"},   {"orgqr", "ungqr", "nnnanawl"},     {"ormqr", "unmqr", "stnnnanaanwl"},
};

void xerbla_(const char *name, const int *position, size_t length) {
  printf(" XERBLA %.*s %d", (int)strcspn(strndupa(name, length), " "), name, *position);
}

static void call(char letter, const char *family, const char *kinds) {
  char name[16], options[16];
  int integers[16], pivots[] = {1, 2}, info = 99, lwork = 0, count = 0;
  double arrays[16][16] = {{0}}, *work = NULL;
  void *words[16] = {0};
  printf("%s", (sprintf(name, "%c%s_", letter, family), name));
  for (; kinds[count]; count++) {
    const char kind = kinds[count], *letters = kind == 's' ? "LlRrx" : kind == 't' ? "NnTtCcx" : kind == 'u' ? "UuLlx" : NULL;
    if (letters) {
      printf(" %c", options[count] = letters[rand() % strlen(letters)]);
      words[count] = &options[count];
    } else if (kind == 'n' || kind == 'l') {
      printf(" %d", lwork = integers[count] = (int[]){-2, -1, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2}[rand() % 12]);
      words[count] = &integers[count];
    } else {
      words[count] = kind == 'p' ? (void *)pivots : arrays[count];
      if (kind == 'w') work = arrays[count];
    }
  }
  words[count] = &info, words[count + 1] = words[count + 2] = (void *)1;
  void (*routine)(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                  void *) = dlsym(RTLD_DEFAULT, name);
  void **w = words;
  routine(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14]);
  printf(" INFO %d", info);
  if (work && !info && lwork != -1) printf(" WORK %s", (strchr("sc", letter) ? *(float *)work : *work) >= 1 ? "told" : "untold");
  putchar('\n');
}

int main(int count, char **words) {
  for (const char *letter = words[1]; *letter; letter++)
    for (size_t routine = 0; routine < sizeof ROUTINES / sizeof *ROUTINES; routine++)
      for (int i = 0; i < CALLS; i++) call(*letter, ROUTINES[routine][!!strchr("cz", *letter)], ROUTINES[routine][2]);
}
