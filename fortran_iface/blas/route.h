#include "routing.h"

/* Either runs the call on the device, or says that the host is to run it. */
int goes_to_host(struct routing *routing);
void back_from_host(struct routing *routing);
