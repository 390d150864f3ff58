#include "routing.h"

void report_illegal(const struct routing *routing);
int info_of_failure(const struct routing *routing);
