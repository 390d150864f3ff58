/* For programs built with -fsanitize=address. First, C++ must be able to throw in a C or Fortran program.

   The sanitizer takes over __cxa_throw, looks for the real one once, before main, and aborts at the first throw if it
   found none. pyopencl and the drivers bring their C++ library later, so it finds this one. Linking libstdc++ instead
   would force one version of it on every program. The symbol has a version of its own (build/libraries.py), so that
   code which asks for libstdc++'s never gets it. */
#include "call.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef void throw_function(void *exception, void *type, void (*destroy)(void *));
EXPORT throw_function __cxa_throw;

static throw_function *seen_by(const char *name) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return NULL;
  throw_function *found = dlsym(library, "__cxa_throw");
  dlclose(library);
  Dl_info owner, self;
  return found && dladdr(found, &owner) && dladdr(seen_by, &self) && owner.dli_fbase != self.dli_fbase ? found : NULL;
}

/* A library whose C++ has no symbol versions may arrive here directly, and gets what it would have had without us. */
void __cxa_throw(void *exception, void *type, void (*destroy)(void *)) {
  Dl_info caller;
  throw_function *real = dlsym(RTLD_NEXT, "__cxa_throw");
  if (!real && !dlsym(RTLD_DEFAULT, "__asan_init") && dladdr(__builtin_return_address(0), &caller))
    real = seen_by(caller.dli_fname);
  if (!real) real = seen_by("libstdc++.so.6");
  if (!real) real = seen_by("libc++abi.so.1");
  if (real) real(exception, type, destroy);
  clublas_core_say("an exception was thrown, but no C++ library is loaded; link the program with -lstdc++");
  abort();
}

/* PoCL's compiler leaks on threads of its own, where the gate cannot turn the leak check off. Where the program has no
   operator new, those traces end in libstdc++, which it cannot be using. Its own definition takes the place of this. */
EXPORT const char *__lsan_default_suppressions(void) {
  const int has_new = dlsym(RTLD_DEFAULT, "_Znwm") != NULL;
  return has_new ? "leak:libpocl\nleak:libLLVM\n" : "leak:libpocl\nleak:libLLVM\nleak:libstdc++\n";
}
