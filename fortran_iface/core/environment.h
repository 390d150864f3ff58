/* Where the rest of clublas is: the bridge, and the Python that it was installed in. */
#pragma once
#include <stddef.h>

/* Paths, with a NUL between them: Python's executable, the home, and the folders that the backend is imported from. */
struct environment {
  size_t size;
  char paths[1 << 15];
};

void find_environment(struct environment *environment);

/* These return null if they fail, and dlerror says why. */
void *open_libpython(const char *executable);
void *open_bridge(void);
