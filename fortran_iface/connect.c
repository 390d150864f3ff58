/* In every library of entry points: finds the core, which is UP from the library's real folder.

   A library that needed the core by name would not load through a symbolic link in another folder, since the loader
   takes $ORIGIN from the link. So it only names an empty auxiliary library, which may be missing, and that needs the
   core. The core is then usually there from the start, after the program's own libraries, as core/sanitizer.c wants. */
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {CORE_FUNCTIONS};
enum { COUNT = sizeof names / sizeof *names };
static void *_Atomic functions[COUNT];
static char problem[2 * PATH_MAX];

/* It takes no lock, since the loader may hold its own. Threads that meet here store the same values. */
__attribute__((constructor)) static void connect_to_core(void) {
  const int error = errno;
  char file[PATH_MAX] = ".", path[2 * PATH_MAX];
  Dl_info self;
  if (dladdr(names, &self) && !realpath(self.dli_fname, file)) strcpy(file, ".");
  char *folder = dirname(file);
  snprintf(path, sizeof path, "%s" UP "/" CORE, folder);
  void *core = dlopen(CORE, RTLD_LAZY | RTLD_NOLOAD);
  if (!core) core = dlopen(path, RTLD_LAZY);
  const char *build = core ? dlsym(core, "clublas_core_build") : NULL;
  if (!build)
    snprintf(problem, sizeof problem, "the core will not load (%s); reinstall clublas", dlerror());
  else if (!strcmp(build, BUILD_ID))
    for (int i = 0; i < COUNT; i++) functions[i] = dlsym(core, names[i]);
  else if (*UP)
    snprintf(problem, sizeof problem, "this cuda tree is from another build; run `clublas install --prefix %s`",
             dirname(dirname(folder)));
  else
    snprintf(problem, sizeof problem,
             "%s is from another build than this process's core; link all of the program "
             "with one `clublas flags`",
             self.dli_fname);
  dlerror();
  errno = error;
}

/* Another library's constructor may call before ours has run. */
__attribute__((noinline)) static void *first_use(int index) {
  if (!*problem) connect_to_core();
  if (functions[index]) return functions[index];
  fprintf(stderr, "clublas: %s\n", problem);
  exit(1);
}

void *core_function(int index) {
  void *function = functions[index];
  return function ? function : first_use(index);
}
