/* `clublas run --cuda` names this in LD_AUDIT, by a full path. The loader then asks it about every library, needed or
   opened, and takes the one of that name in this folder. Preloading would not catch a dlopen by path. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];

/* The first version has all that we use. 0 declines. */
unsigned la_version(unsigned newest) {
  Dl_info self;
  if (!dladdr(folder, &self) || *self.dli_fname != '/') return 0;
  snprintf(folder, sizeof folder, "%s", self.dli_fname);
  *strrchr(folder, '/') = 0;
  return 1;
}

/* The loader holds its lock, and copies the answer. */
char *la_objsearch(const char *name, uintptr_t *requester, unsigned step) {
  static char resolved[PATH_MAX], ours[2 * PATH_MAX];
  if (step != LA_SER_ORIG) return (char *)name;
  const int is_path = strchr(name, '/') != NULL;
  const char *file = basename(is_path && realpath(name, resolved) ? resolved : name), *version = strstr(file, ".so.");
  if (is_path && !version) return (char *)name; /* a program linked to a cuda tree names its libraries so */
  const int length = version ? version + 4 + strcspn(version + 4, ".") - file : strlen(file); /* to the major version */
  snprintf(ours, sizeof ours, "%s/%.*s", folder, length, file);
  return access(ours, F_OK) ? (char *)name : ours;
}
