#pragma once
#include "call.h"

void profile_start(void);
void profile_count(const struct call *call, int on_device, double seconds);

/* Flops of products that met the modular product's guard. */
void profile_modular(double admitted, double refused);
void profile_count_miss(void); /* a call that no stored plan served */
