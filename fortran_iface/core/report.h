#pragma once
#include "call.h"

/* Fills in a failure and returns its status. */
int refuse(struct reply *reply, int status, const char *format, ...) __attribute__((format(printf, 3, 4)));

void refuse_reentry(struct call *call, int has_started);
