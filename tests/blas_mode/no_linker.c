/* Preloaded, this hides every `ld`, or with NOEXEC set shows all that is under that folder as mounted noexec. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int is_noexec(const char *path) {
  const char *folder = getenv("NOEXEC");
  return folder && !strncmp(path, folder, strlen(folder));
}

int access(const char *path, int mode) {
  const size_t length = strlen(path);
  if (getenv("NOEXEC") || length < 3 || strcmp(path + length - 2, "ld") || !strchr("/-", path[length - 3]))
    return faccessat(AT_FDCWD, path, mode, 0);
  errno = ENOENT;
  return -1;
}

int statvfs64(const char *path, struct statvfs64 *facts) {
  const int outcome = ((__typeof__(statvfs64) *)dlsym(RTLD_NEXT, "statvfs64"))(path, facts);
  if (is_noexec(path)) facts->f_flag |= ST_NOEXEC;
  return outcome;
}
