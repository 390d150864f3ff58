/* Calls the eigensolvers, the SVDs, least squares and the inverses of the precisions in argv[2], with seeded arguments.
   "judge" prints what mostly illegal calls are told. For legal ones, "ask" prints the answer to a query for each
   workspace, and "find" the least size that is accepted. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 28, LARGEST = 60, AMPLE = 1 << 15 };

/* Capitals are options. y is itype, n a size, d a leading dimension, i an index, v and V the bounds, a an array,
   p the pivots, w a workspace and l its size. r and q are those last two, in complex routines alone. */
static const char *const ROUTINES[][3] = {
    {"syev", "heev", "JUnadawlr"},
    {"syevd", "heevd", "JUnadawlrqwl"},
    {"syevx", "heevx", "JRUnadvViivaaadwlraa"},
    {"syevr", "heevr", "JRUnadvViivaaadawlrqwl"},
    {"sygv", "hegv", "yJUnadadawlr"},
    {"sygvd", "hegvd", "yJUnadadawlrqwl"},
    {"sygvx", "hegvx", "yJRUnadadvViivaaadwlraa"},
    {"sygst", "hegst", "yUnadad"},
    {"gesvd", "gesvd", "SSnnadaadadwlr"},
    {"gesdd", "gesdd", "Snnadaadadwlra"},
    {"gels", "gels", "Tnnnadadwl"},
    {"gelsd", "gelsd", "nnnadadavawlra"},
    {"trtri", "trtri", "UDnad"},
    {"potri", "potri", "Unad"},
    {"getri", "getri", "nadpwl"},
};
static const char *const OPTIONS[128] = {['J'] = "NVv",   ['U'] = "UL", ['R'] = "AVIi",
                                         ['S'] = "ASONo", ['T'] = "N",  ['D'] = "NU"};

static struct {
  char kind, letter;
  int integer;
  double *cells;
} arguments[MOST];
static int count, blamed, pivots[LARGEST];
static char name[16];

void xerbla_(const char *routine, const int *position) { blamed = *position; }

static int call(void) {
  const double one = 1;
  const float single_one = 1;
  void *w[MOST];
  int info = 99;
  for (int i = 0; i < MOST; i++) w[i] = (void *)1;
  for (int i = 0; i < count; i++) {
    const char kind = arguments[i].kind;
    memset(arguments[i].cells, 0, 16 * LARGEST * LARGEST);
    w[i] = OPTIONS[(int)kind]       ? &arguments[i].letter
           : strchr("yndilq", kind) ? (void *)&arguments[i].integer
                                    : arguments[i].cells;
    if (kind == 'p') w[i] = pivots;
    if (kind == 'V' && arguments[i].integer > 0) w[i] = strchr("sc", *name) ? (void *)&single_one : (void *)&one;
  }
  w[count] = &info, blamed = 0;
#define SEVEN(x, i) x(i), x(i + 1), x(i + 2), x(i + 3), x(i + 4), x(i + 5), x(i + 6)
#define ALL(x) SEVEN(x, 0), SEVEN(x, 7), SEVEN(x, 14), SEVEN(x, 21)
#define TYPE(i) void *
#define WORD(i) w[i]
  ((void (*)(ALL(TYPE)))dlsym(RTLD_DEFAULT, name))(ALL(WORD));
  return info;
}

static void draw(const char *kinds, int is_legal) {
  printf("%s", name);
  for (count = 0; *kinds; kinds++) {
    if (strchr("rq", *kinds) && strchr("sd", *name)) continue;
    const char kind = arguments[count].kind = *kinds, *letters = OPTIONS[(int)kind];
    const int is_wild = !is_legal && rand() % 5 == 0,
              size = is_legal ? 1 + rand() % (rand() % 2 ? LARGEST : 6) : rand() % 3;
    int *integer = &arguments[count].integer;
    *integer = is_wild ? rand() % 6 - 1 : kind == 'n' ? size : kind == 'd' ? LARGEST : strchr("lq", kind) ? AMPLE : 1;
    if (letters)
      printf(" %c", arguments[count].letter = is_wild && rand() % 2 ? 'x' : letters[rand() % strlen(letters)]);
    if (strchr("yndilqV", kind)) printf(" %d", *integer);
    count++;
  }
}

static void tell_workspace(int at, int asks) {
  int *size = &arguments[at].integer, low = 0, high = AMPLE;
  const void *first = arguments[at - 1].cells;
  if (asks) {
    *size = -1;
    const int is_refused = call() < 0, is_integer = at == count - 1 && strchr("lq", arguments[at - 2].kind);
    high = is_refused ? AMPLE : is_integer ? *(int *)first : strchr("sc", *name) ? *(float *)first : *(double *)first;
  }
  while (!asks && high - low > 1) *size = (low + high) / 2, *(call() < 0 ? &low : &high) = *size;
  printf(" NEEDS %d", high), *size = AMPLE;
}

int main(int length, char **words) {
  const int judges = !strcmp(words[1], "judge");
  for (int i = 0; i < MOST; i++) arguments[i].cells = malloc(16 * AMPLE);
  for (int i = 0; i < LARGEST; i++) pivots[i] = i + 1;
  for (const char *letter = words[2]; *letter; letter++)
    for (size_t routine = 0; routine < sizeof ROUTINES / sizeof *ROUTINES; routine++)
      for (int round = 0; round < 60; round++, putchar('\n')) {
        sprintf(name, "%c%s_", *letter, ROUTINES[routine][!!strchr("cz", *letter)]);
        draw(ROUTINES[routine][2], !judges);
        if (judges) printf(" INFO %d", call()), printf(" XERBLA %d", blamed);
        for (int at = 0; at < count && !judges; at++)
          if (strchr("lq", arguments[at].kind)) tell_workspace(at, !strcmp(words[1], "ask"));
      }
}
