#pragma once
#include "call.h"

/* The request that tells Python this core's plan version, and the functions that it may call (core/library.py). */
struct call attachment(void);
