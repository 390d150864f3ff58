/* Carries out a call's commands. It knows no routine. */
#include "execute.h"

#include "copy.h"
#include "lock.h"
#include "stage.h"
#include "table.h"
#include "thread.h"

#include <string.h>

enum { QUEUE_DEPTH = 512 }; /* a program that runs ahead waits, with one to two times this many commands queued */
enum { POLL_NANOSECONDS = 2000000 }; /* after which the driver is asked, in case the device has failed */

struct execution {
  struct stream *stream;
  const struct queueing *queueing;
  int has_turn; /* and has not waited since */
  int has_queued; /* since its last wait for the whole queue */
  int has_drained, has_deferred;
  enum command at; /* the last that was tried */
  word queue, last; /* `last` is the event of the latest command, if it has one */
};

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
    chain->count = queueing->awaited_count, chain->awaited = (const word *)queueing->awaited;
  if (wants_event || is_unordered || chain->count || (queueing && queueing->events)) chain->event = &chain->made;
}

static int end(struct execution *run, const struct chain *chain, int status) {
  forget(&run->last);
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
  return end(run, &chain,
             launch(run->stream, run->queue, it->kernel, it->groups, it->rest, it->buffer_count, words,
                    command_end - words, CHAINED(chain)));
}

static int run_append(struct execution *run, const struct append *it, const word *command_end) {
  struct kernel *kernel = (struct kernel *)it->kernel;
  forget(&run->last);
  int status = 0;
  if (!list_add(&run->stream->list, it, command_end) && !(status = send_list(run->stream)))
    status = list_add(&run->stream->list, it, command_end) ? 0 : CL_OUT_OF_RESOURCES;
  const word class = grid_class(run->stream->shared, kernel, it->groups);
  if (status || kernel->launched & class) return status;
  kernel->launched |= class;
  return send_list(run->stream); /* a first launch is never held back */
}

/* Room is made before a call's first, since settling later would undo what the call has begun. */
static int run_defer(struct execution *run, const word *command) {
  const int status = !run->has_deferred && run->stream->deferred_words > MOST_DEFERRED_WORDS ? settle(run->stream) : 0;
  run->has_deferred = 1;
  return status ? status : defer(run->stream, command);
}

static int run_transfer(struct execution *run, struct transfer it) {
  struct transfer last;
  const int has_two = split_last_line(&it, &last);
  struct chain chain;
  begin(run, &chain, !it.is_upload);
  const int status = end(run, &chain, enqueue_transfer(run->queue, &it, CHAINED(chain)));
  return status || !has_two ? status : run_transfer(run, last);
}

static int run_record(struct execution *run, word *cell) {
  const int status = mark_end(run->stream);
  if (status) return status;
  forget(cell);
  run->stream->launches++;
  return cl.retain_event(*cell = run->stream->shared->end);
}

static int is_set(const word *flag) { return __atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0; }

static int poll_for(word queue, const word *flag) {
  for (const int64_t start = nanoseconds(); nanoseconds() - start < POLL_NANOSECONDS; spin_once())
    if (is_set(flag)) return 0;
  word event;
  int status = cl.marker(queue, 0, NULL, &event);
  if (status) return status;
  status = cl.wait(1, &event);
  cl.release_event(event);
  return status || is_set(flag) ? status : CL_OUT_OF_RESOURCES;
}

static int run_wait(struct execution *run, const word *flag) {
  struct shared *shared = run->stream->shared;
  const word turn = shared->turns;
  if (run->stream->deferred_words) forget(&run->last), flag = NULL;
  int status = settle(run->stream);
  if (!status && !flag) status = mark(run);
  if (status || (status = flush(run->stream))) return status;
  unlock();
  run->has_turn = 0;
  if ((status = flag ? poll_for(run->queue, flag) : cl.wait(1, &run->last))) return status;
  if (!run->queueing) forget(&run->last);
  run->has_queued = 0, run->has_drained = 1;
  __atomic_store_n(&shared->finished, turn, __ATOMIC_RELAXED);
  return complaint_of(shared);
}

static int run_await(struct execution *run, word event) {
  int status = cl.retain_event(event);
  if (status) return status;
  unlock();
  status = cl.wait(1, &event);
  cl.release_event(event);
  return status ? status : complaint_of(run->stream->shared);
}

static void answer(const struct answer *it, struct reply *reply) {
  reply->flags = it->flags, reply->bytes_moved = it->bytes_moved;
  if (it->result_size)
    memcpy(&reply->result, (const void *)it->result, it->result_size);
  else
    reply->result.integer = it->result;
}

static int enter_queue(struct execution *run) {
  int status = 0;
  if (!run->has_turn) status = take_turn(run->stream), run->queue = run->stream->shared->queues[0];
  run->has_turn = run->has_queued = 1;
  return status || run->at == APPEND ? status : send_list(run->stream);
}

#define FIELDS(kind) ((const struct kind *)(command + 2))

static int run_command(struct execution *run, const word *command, struct reply *reply) {
  run->at = command[0];
  if (run->at < COPY) lock();
  const int status = run->at <= WAIT ? enter_queue(run) : 0;
  if (status) return status;
  if (STAGE <= run->at && run->at <= AWAIT) run->has_turn = 0;
  switch (run->at) {
    case LAUNCH: return run_launch(run, FIELDS(launch), command + command[1]);
    case APPEND: return run_append(run, FIELDS(append), command + command[1]);
    case DEFER: return run_defer(run, command);
    case ONCE: return is_repeat(run->stream, command) ? 0 : run_launch(run, FIELDS(launch), command + command[1]);
    case TURN: return turn(run->stream, FIELDS(turn)->way, &run->queue);
    case SETTLE: return settle(run->stream);
    case TRANSFER: return run_transfer(run, *FIELDS(transfer));
    case RECORD: return run_record(run, (word *)FIELDS(record)->cell);
    case FOLLOW: return run->stream->launches++, cl.barrier(run->queue, 1, &FIELDS(follow)->event, NULL);
    case WAIT: return run_wait(run, (const word *)FIELDS(wait)->flag);
    case STAGE: return unlock(), staged(run->stream->shared->queues[1], FIELDS(stage));
    case FINISH: return finish_streams(run->stream, FIELDS(finish)->reach);
    case AWAIT: return run_await(run, FIELDS(await)->event);
    case INSERT: return table_insert((struct table *)FIELDS(insert)->table, (const struct entry *)&FIELDS(insert)->key);
    case REMOVE: return table_remove((struct table *)FIELDS(remove)->table, (struct entry *)FIELDS(remove)->entry), 0;
    case INCREASE: return *(word *)FIELDS(increase)->address += FIELDS(increase)->amount, 0;
    case RELEASE: return forget(&(word){FIELDS(release)->event}), 0;
    case COPY: return copy_cells(FIELDS(copy)), 0;
    case STORE: return memcpy((void *)FIELDS(store)->address, &FIELDS(store)->value, FIELDS(store)->size), 0;
    case REPLY: return answer(FIELDS(answer), reply), 0;
    default: return CL_OUT_OF_RESOURCES;
  }
}

/* The first queue does all of the work, so each queue's event is its last. */
static int hand_back(struct execution *run) {
  const struct queueing *queueing = run->queueing;
  int status = queueing->events || queueing->awaited_count ? mark(run) : 0;
  if (status || (status = flush(run->stream))) return status;
  for (word i = 0; queueing->events && i < queueing->queue_count; i++)
    cl.retain_event(((word *)queueing->events)[i] = run->last);
  return 0;
}

static int keep_pace(struct execution *run) {
  struct stream *stream = run->stream;
  word earlier = stream->milestone;
  stream->launches = stream->milestone = 0;
  int status = cl.marker(run->queue, 0, NULL, &stream->milestone);
  if (!status) status = flush(stream);
  unlock();
  if (earlier && !status) status = cl.wait(1, &earlier);
  forget(&earlier);
  return status;
}

static int conclude(struct execution *run, int must_finish) {
  if (!run->has_queued && !run->queueing) return 0;
  lock();
  int status = run->queueing ? hand_back(run) : 0;
  if (status) return status;
  run->at = WAIT;
  if (must_finish) return (status = send_list(run->stream)) ? status : run_wait(run, NULL);
  if (run->queueing) return 0;
  if (run->stream->launches >= QUEUE_DEPTH) return keep_pace(run);
  flush_soon(run->stream);
  return 0;
}

void execute(struct stream *stream, const struct expansion *expansion, const struct queueing *queueing, int must_finish,
             struct reply *reply) {
  struct execution run = {stream, queueing, .queue = stream->shared->queues[0]};
  struct block *block = (struct block *)expansion->block;
  if (block) {
    if (expansion->pinned_size) *(word *)(block->address + block->used) = 0;
    block->is_taken = 1, block->used += expansion->pinned_size;
  }
  const word *command = (const word *)expansion->commands, *const last = command + expansion->length;
  int status = 0;
  for (; command < last && !status; command += command[1]) status = run_command(&run, command, reply);
  if (status && run.has_turn) abandon(stream), flush_soon(stream); /* earlier calls may be in the list */
  if (!status) status = conclude(&run, must_finish);
  unlock();
  forget(&run.last);
  reply->opencl_status = status;
  if (status) reply->argument = run.at;
  if (!block) return;
  if (!run.has_queued) block->used = run.has_drained ? 0 : block->used - expansion->pinned_size;
  __atomic_store_n(&block->is_taken, 0, __ATOMIC_RELEASE);
}
