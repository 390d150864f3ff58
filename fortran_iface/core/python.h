/* The core links no Python, so preloading it is harmless. */
#pragma once
#include "call.h"

int python_is_started(void);
int python_is_alive(void);
int python_handles_signals_here(void);

/* The caller of these two holds the lock. */
int python_start(const struct request *first, struct reply *reply);
void python_serve(struct call *call);

void *python_release_gil(void);
void python_restore_gil(void *state);
