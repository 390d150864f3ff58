/* Opens each runtime that it is given, and prints its major version. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **names) {
  for (int i = 1, version; i < count; i++) {
    void *runtime = dlopen(names[i], RTLD_NOW);
    int (*get_version)(int *) = runtime ? dlsym(runtime, "cudaRuntimeGetVersion") : NULL;
    if (!get_version || get_version(&version)) return 1;
    printf("%d\n", version / 1000);
  }
}
