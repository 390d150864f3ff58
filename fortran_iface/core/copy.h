#pragma once
#include "plan.h"

void copy_cells(const struct copy *copy);

/* Brings the threads that share a large copy, the caller included, up to `count`. */
void start_copiers(word count);
