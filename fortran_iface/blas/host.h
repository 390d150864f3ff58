#include "routing.h"

/* The routine in the program's own library, else in the system's, else NULL. It sets `is_foreign`. */
void *host_of(struct route *route);
void *hosts_dgemm(void);
