/* A call without Python: find its stream, match a plan, execute it. */
#include "replay.h"

#include "execute.h"
#include "expand.h"
#include "lock.h"

#include <stdlib.h>

static const struct queueing *queueing_of(const struct call *call) {
  const size_t size = sizeof(struct queueing) / sizeof(word);
  const int has_one = call->request.arrays == OPENCL_BUFFERS && call->word_count >= size;
  return has_one ? (const struct queueing *)(call->request.words + call->word_count - size) : NULL;
}

static int events_are_sound(const struct queueing *queueing, word context) {
  const word *awaited = (const word *)queueing->awaited;
  for (word i = 0, theirs; i < queueing->awaited_count; i++)
    if (!awaited || !awaited[i] || cl.event_info(awaited[i], CL_EVENT_CONTEXT, sizeof theirs, &theirs, NULL) ||
        theirs != context)
      return 0;
  return 1;
}

static struct stream *stream_of(const struct call *call) {
  const struct request *request = &call->request;
  if (request->arrays != OPENCL_BUFFERS) return find_stream(stream_key(request));
  const struct queueing *queueing = queueing_of(call);
  if (!queueing || !queueing->queue_count || !queueing->queues || !*(const word *)queueing->queues) return NULL;
  struct stream *stream = find_stream(*(const word *)queueing->queues);
  return stream && events_are_sound(queueing, stream->shared->context) ? stream : NULL;
}

void drain(struct stream *stream, word block, struct reply *reply) {
  const word wait[] = {WAIT, 3, 0};
  execute(stream, &(struct expansion){(word)wait, 3, .block = block}, NULL, 0, reply);
}

static enum verdict expand_request(const struct stream *stream, const struct call *call, struct expansion *expansion) {
  if (stream->shared->fault) return FOR_PYTHON;
  const struct key key = key_of(stream->shared->leader, &call->request, call->word_count);
  const enum verdict verdict = expand(stream, first_plan(&key), (const word *)call->request.words, expansion);
  const int is_for_python =
      verdict == MATCHED ? expansion->has_first_launch : verdict == NO_PLAN && expansion->function;
  return is_for_python ? FOR_PYTHON : verdict;
}

int replay(struct call *call) {
  struct expansion expansion;
  expansion.commands = expansion.capacity = 0;
  enum verdict verdict;
  do {
    lock();
    struct stream *stream = stream_of(call);
    verdict = stream ? expand_request(stream, call, &expansion) : NO_PLAN;
    if (verdict == MATCHED)
      execute(stream, &expansion, queueing_of(call), call->request.options & MUST_FINISH, &call->reply);
    else if (verdict == BLOCK_FULL)
      drain(stream, expansion.block, &call->reply);
    else
      unlock();
  } while (verdict == BLOCK_FULL && !call->reply.opencl_status);
  free((void *)expansion.commands);
  if (verdict == NO_PLAN) call->request.options |= PLAN_WANTED;
  return verdict == MATCHED || verdict == BLOCK_FULL;
}
