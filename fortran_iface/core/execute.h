#pragma once
#include "call.h"
#include "stream.h"

/* Runs an expansion, and puts the OpenCL status in the reply; after a failure, its `argument` is the command at fault.
   `queueing` is NULL on a stream of our own. It takes the caller's hold on the lock, and lets it go before any wait. */
void execute(struct stream *stream, const struct expansion *expansion, const struct queueing *queueing, int must_finish,
             struct reply *reply);
