#include "routing.h"

/* The routine in the program's own library, else in the system's, else NULL. It sets `is_foreign`. */
void *host_of(struct route *route);

/* The DGEMM of that same library. Its integers may have either width, so pass it the addresses of 8-byte ones. */
void *hosts_dgemm(const struct route *route);
