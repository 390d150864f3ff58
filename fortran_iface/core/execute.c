/* Carries out a plan's commands. It knows no routine. */
#include "execute.h"

#include "copy.h"
#include "lock.h"
#include "thread.h"

#include <string.h>

enum { QUEUE_DEPTH = 512 };           /* a program that runs ahead waits, with one to two times this many launches queued */
enum { POLL_NANOSECONDS = 2000000 }; /* after which the driver is asked, in case the device has failed */

/* The events that the next command follows, and the place for its own. */
struct chain {
  uint32_t count;
  const word *awaited;
  word *event, made;
};
#define CHAINED(chain) (chain).count, (chain).awaited, (chain).event

static void begin(const struct execution *run, struct chain *chain, int wants_event) {
  const struct queueing *queueing = run->queueing;
  const int is_unordered = run->stream->shared->is_unordered;
  *chain = (struct chain){0};
  if (run->last && is_unordered)
    chain->count = 1, chain->awaited = &run->last;
  else if (!run->last && queueing && queueing->awaited_count)
    chain->count = queueing->awaited_count, chain->awaited = queueing->awaited;
  if (wants_event || is_unordered || chain->count || (queueing && queueing->events)) chain->event = &chain->made;
}

static int end(struct execution *run, const struct chain *chain, int status) {
  if (run->last) cl.release_event(run->last);
  run->last = status ? 0 : chain->made;
  run->stream->launches++;
  return status;
}

static int mark(struct execution *run) {
  struct chain chain;
  if (run->last) return 0;
  begin(run, &chain, 1);
  return end(run, &chain, cl.marker(run->queue, CHAINED(chain)));
}

static int run_launch(struct execution *run, const struct launch *it, const word *command_end) {
  const word *words = it->rest + it->buffer_count;
  struct chain chain;
  begin(run, &chain, 0);
  return end(run, &chain, launch(run->queue, it->kernel, it->work_items, it->group, it->rest, it->buffer_count, words,
                                 command_end - words, CHAINED(chain)));
}

static int run_append(struct execution *run, const struct append *it, const word *command_end) {
  if (run->last) cl.release_event(run->last), run->last = 0;
  if (list_add(&run->stream->list, it, command_end)) return 0;
  const int status = send_list(run->stream);
  return status ? status : list_add(&run->stream->list, it, command_end) ? 0 : CL_OUT_OF_RESOURCES;
}

/* See `overhangs` in streams/transfer.py. */
static int overhangs(const struct transfer *it) {
  word size;
  return it->height > 1 && it->pitch > it->width && !cl.memory_info(it->buffer, CL_MEM_SIZE, sizeof size, &size, NULL) &&
         it->pitch * it->height > size;
}

static int run_transfer(struct execution *run, const struct transfer *it, int reads) {
  if (overhangs(it)) {
    struct transfer most = *it, last = *it;
    most.height--, last.height = 1;
    last.offset += most.height * it->pitch, last.host += most.height * it->host_pitch;
    const int status = run_transfer(run, &most, reads);
    return status ? status : run_transfer(run, &last, reads);
  }
  struct chain chain;
  begin(run, &chain, reads);
  if (it->height == 1 || (it->pitch == it->width && it->host_pitch == it->width))
    return end(run, &chain, (reads ? cl.read : cl.write)(run->queue, it->buffer, 0, it->offset, it->width * it->height,
                                                         it->host, CHAINED(chain)));
  const size_t origin[3] = {it->offset}, start[3] = {0}, region[3] = {it->width, it->height, 1};
  return end(run, &chain, (reads ? cl.read_rectangle : cl.write_rectangle)(run->queue, it->buffer, 0, origin, start, region,
                                                                           it->pitch, 0, it->host_pitch, 0, it->host, CHAINED(chain)));
}

static int run_follow(struct execution *run, word other) {
  return end(run, &(struct chain){0}, follow(run->queue, other));
}

static int is_set(const word *flag) { return __atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0; }

static int run_wait(struct execution *run, const word *flag) {
  int status = flag ? 0 : mark(run);
  if (status || (status = flush(run->stream))) return status;
  unlock();
  run->has_waited = 1;
  if (!flag) return cl.wait(1, &run->last);
  for (const int64_t start = nanoseconds(); nanoseconds() - start < POLL_NANOSECONDS; spin_once())
    if (is_set(flag)) return 0;
  word event;
  if ((status = cl.marker(run->queue, 0, NULL, &event))) return status;
  status = cl.wait(1, &event);
  cl.release_event(event);
  return status || is_set(flag) ? status : CL_OUT_OF_RESOURCES;
}

static void store(const struct store *it) { memcpy((void *)it->address, &it->value, it->size); }

static void answer(const struct answer *it, struct reply *reply) {
  reply->flags = it->flags, reply->bytes_moved = it->bytes_moved;
  if (it->result_size) memcpy(&reply->result, (const void *)it->result, it->result_size);
}

static int run_command(struct execution *run, const word *command, struct reply *reply) {
  const void *fields = command + 2;
  const word *command_end = command + command[1];
  run->at = command[0];
  const int is_on_host = run->at == COPY || run->at == STORE || run->at == REPLY;
  const int status = is_on_host || run->at == APPEND ? 0 : send_list(run->stream);
  if (status) return status;
  run->has_queued |= !is_on_host;
  switch (run->at) {
  case LAUNCH: return run_launch(run, fields, command_end);
  case APPEND: return run_append(run, fields, command_end);
  case WRITE: return run_transfer(run, fields, 0);
  case READ: return run_transfer(run, fields, 1);
  case COPY: return copy_cells(fields), 0;
  case STORE: return store(fields), 0;
  case ON_QUEUE: return run->queue = run->stream->shared->queues[command[2]], 0;
  case FOLLOW: return run_follow(run, run->stream->shared->queues[command[2]]);
  case WAIT: return run_wait(run, (const word *)command[2]);
  case REPLY: return answer(fields, reply), 0;
  }
  return CL_OUT_OF_RESOURCES;
}

/* The first queue does all of the work, so each queue's event is its last. */
static int hand_back(struct execution *run) {
  const struct queueing *queueing = run->queueing;
  int status = queueing->events || queueing->awaited_count ? mark(run) : 0;
  if (status || (status = flush(run->stream))) return status;
  for (word i = 0; queueing->events && i < queueing->queue_count; i++) cl.retain_event(queueing->events[i] = run->last);
  return 0;
}

static int keep_pace(struct execution *run) {
  struct stream *stream = run->stream;
  const word earlier = stream->milestone;
  stream->launches = stream->milestone = 0;
  int status = cl.marker(run->queue, 0, NULL, &stream->milestone);
  if (!status) status = flush(stream);
  unlock();
  if (earlier && !status) status = cl.wait(1, &earlier);
  if (earlier) cl.release_event(earlier);
  return status;
}

static int conclude(struct execution *run) {
  int status = run->queueing ? hand_back(run) : 0;
  if (status || !(run->has_queued || run->queueing)) return status;
  run->at = WAIT;
  if (run->must_finish) return (status = send_list(run->stream)) ? status : run_wait(run, NULL);
  if (run->queueing) return 0;
  if (run->stream->launches >= QUEUE_DEPTH) return keep_pace(run);
  flush_soon(run->stream);
  return 0;
}

int execute(struct execution *run, const word *commands, size_t word_count, struct reply *reply) {
  int status = take_turn(run->stream);
  struct shared *shared = run->stream->shared;
  const word turn = shared->turns;
  run->queue = shared->queues[0];
  for (const word *command = commands; command < commands + word_count && !status; command += command[1])
    status = run_command(run, command, reply);
  if (status && !run->has_waited) flush_soon(run->stream); /* earlier calls may be in the list */
  if (!status && run->has_waited) __atomic_store_n(&shared->finished, turn, __ATOMIC_RELAXED);
  if (!status && !run->has_waited) status = conclude(run);
  unlock();
  if (run->last) cl.release_event(run->last);
  return status;
}
