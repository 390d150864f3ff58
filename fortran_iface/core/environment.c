/* Nothing here is compiled in, so that a wheel suits any environment. build/homes.py writes the records. */
#include "environment.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The folder that this library was loaded from, which may hold only links, and the one that it really is in. */
static char given[PATH_MAX], real[PATH_MAX];

/* At load time, since a relative path would not survive a chdir. */
__attribute__((constructor)) static void find_folders(void) {
  Dl_info self;
  if (!dladdr(given, &self) || !realpath(self.dli_fname, real)) return;
  dirname(real);
  if (!realpath(dirname(strdupa(self.dli_fname)), given)) strcpy(given, real);
}

static size_t read_file(const char *folder, const char *name, char *text, size_t room) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  const size_t size = file ? fread(text, 1, room - 1, file) : 0;
  if (file) fclose(file);
  text[size] = 0;
  return size;
}

/* With no record, we are in share/clublas/lib of an ordinary environment. */
void find_environment(struct environment *environment) {
  char *paths = environment->paths;
  const size_t room = sizeof environment->paths;
  if ((environment->size = read_file(given, RECORD_FILE, paths, room))) return;
  if ((environment->size = read_file(real, RECORD_FILE, paths, room))) return;
  const char *home = dirname(strdupa(real)), *top = dirname(dirname(strdupa(home)));
  environment->size = snprintf(paths, room, "%s/bin/python%s%c%s%c%s/lib/python%s/site-packages", top, PYTHON_VERSION,
                               0, home, 0, top, PYTHON_VERSION);
}

/* A virtual environment's executable is a link to the real one, or a copy of the one in its `home`. */
static void find_base(const char *executable, char *base) {
  char settings[2 * PATH_MAX] = "\n", original[2 * PATH_MAX];
  read_file(dirname(dirname(strdupa(executable))), "pyvenv.cfg", settings + 1, sizeof settings - 1);
  const char *home = strstr(settings, "\nhome = ");
  if (home && readlink(executable, original, sizeof original) < 0) {
    home += strlen("\nhome = ");
    snprintf(original, sizeof original, "%.*s/python" PYTHON_VERSION, (int)strcspn(home, "\n"), home);
    executable = original;
  }
  if (realpath(executable, base)) dirname(dirname(base));
}

/* By its full path if it can, so that no search path swaps it, and globally, for extension modules. */
void *open_libpython(const char *executable) {
  char base[PATH_MAX] = "", path[2 * PATH_MAX];
  find_base(executable, base);
  for (const char *const *lib = (const char *const[]){"lib/" MULTIARCH, "lib64", "lib", NULL}; *lib; lib++) {
    snprintf(path, sizeof path, "%s/%s/" LIBPYTHON, base, *lib);
    if (!access(path, F_OK)) return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  }
  return dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);
}

void *open_bridge(void) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/" BRIDGE_FILE, real);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}
