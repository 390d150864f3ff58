/* A call without Python: find its stream, match a plan, execute it. */
#include "replay.h"

#include "evaluate.h"
#include "execute.h"
#include "lock.h"

#include <stdlib.h>

static const struct queueing *queueing_of(const struct call *call) {
  const size_t size = sizeof(struct queueing) / sizeof(word);
  const int has_one = call->request.arrays == OPENCL_BUFFERS && call->word_count >= size;
  return has_one ? (const struct queueing *)(call->request.words + call->word_count - size) : NULL;
}

static int events_are_sound(const struct queueing *queueing, word context) {
  for (word i = 0, theirs; i < queueing->awaited_count; i++)
    if (!queueing->awaited || !queueing->awaited[i] ||
        cl.event_info(queueing->awaited[i], CL_EVENT_CONTEXT, sizeof theirs, &theirs, NULL) || theirs != context)
      return 0;
  return 1;
}

static struct stream *stream_of(const struct call *call) {
  const struct request *request = &call->request;
  if (request->arrays != OPENCL_BUFFERS) return find_stream(stream_key(request));
  const struct queueing *queueing = queueing_of(call);
  if (!queueing || !queueing->queue_count || !queueing->queues || !queueing->queues[0]) return NULL;
  struct stream *stream = find_stream(queueing->queues[0]);
  return stream && events_are_sound(queueing, stream->shared->context) ? stream : NULL;
}

/* With `size` bytes of `block` to itself, if it has one. */
static void run(struct call *call, struct execution *execution, const word *commands, size_t word_count,
                struct block *block, word size) {
  if (block) {
    if (size) *(word *)(block->address + block->used) = 0;
    block->is_taken = 1, block->used += size;
  }
  call->reply.opencl_status = execute(execution, commands, word_count, &call->reply);
  if (call->reply.opencl_status) call->reply.argument = execution->at;
  if (!block) return;
  if (execution->has_waited && !call->reply.opencl_status) block->used = 0;
  __atomic_store_n(&block->is_taken, 0, __ATOMIC_RELEASE);
}

int replay(struct call *call) {
  for (;;) {
    lock();
    struct stream *stream = stream_of(call);
    struct match match = {0};
    const enum verdict verdict = stream && !stream->shared->fault ? match_plan(stream, call, &match) : FOR_PYTHON;
    struct execution execution = {stream, queueing_of(call), call->request.options & MUST_FINISH};
    if (verdict == MATCHED) {
      run(call, &execution, match.commands, match.word_count, match.block, match.pinned_size);
      free(match.commands);
      return 1;
    }
    if (verdict != BLOCK_FULL) {
      unlock();
      if (verdict == NO_PLAN) call->request.options |= PLAN_WANTED;
      return 0;
    }
    run(call, &execution, (const word[]){WAIT, 3, 0}, 3, match.block, 0);
    if (call->reply.opencl_status) return 1;
  }
}
