#include "routing.h"

/* Starts the device and builds this call's kernels, in the background. Only one call is prepared at a time. */
void prepare(const struct routing *routing);
int is_preparing(void);
double seconds_preparing(const struct routing *routing); /* so far; 0 unless it is for this routine */

/* Whether some preparation has succeeded, so that the device is open. */
int has_prepared(void);

/* Whether an earlier program left kernels of this routine in the cache. A hint: other sizes may need others. */
int was_compiled(const struct routing *routing);
