#include "routing.h"

enum way {
  HOST,
  HOST_MEANWHILE, /* and the device gets ready for later calls */
  DEVICE, /* unless it would have to compile */
};

enum way fastest_way(struct routing *routing);

/* For a call that the device has turned down, since it lacks kernels: whether it gains even if it waits for them. */
int repays_compiling(const struct routing *routing);

void learn_from_host(const struct routing *routing, double seconds);
void learn_from_device(const struct routing *routing, double seconds); /* never of a call that compiled */
void learn_of_missing_kernels(const struct routing *routing);
