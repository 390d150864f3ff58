/* With -DOWN_OPTIONS, a program's own options for the sanitizer; with -DLEAK, a leak for it to find. */
#include <stdlib.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) { return "detect_leaks=0"; }
#endif

#ifdef LEAK
__attribute__((constructor)) static void leak(void) {
  for (int i = 0; i < 10; i++) *(volatile char *)malloc(12345) = 0;
}
#endif
