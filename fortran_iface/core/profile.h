#pragma once
#include "call.h"

void profile_start(void);
void profile_count(const struct call *call, int on_device, double seconds);
