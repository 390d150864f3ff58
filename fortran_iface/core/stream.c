/* Streams hold tiny calls back and leave their queues unflushed, but for no longer than two ticks of a timer. */
#include "stream.h"

#include "lock.h"
#include "thread.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { TICK_NANOSECONDS = 70000, IDLE_TICKS = 30 }; /* waking the timer costs as much as a launch, so it lingers */

struct opencl cl;
static struct stream *streams;

static int has_timer;
static sem_t wake;
static _Atomic int timer_sleeps, is_overdue;
static _Atomic unsigned period; /* odd while something waits to be flushed */

struct stream *find_stream(word key) {
  struct stream *stream = streams;
  while (stream && stream->key != key) stream = stream->next;
  return stream;
}

uint64_t *clublas_core_default_stream(void) {
  static __thread uint64_t key;
  return &key;
}

int launch(word queue, word kernel, size_t work_items, size_t group, const word *buffers, size_t buffer_count,
           const word *words, size_t word_count, EVENTS) {
  int status = cl.set_argument(kernel, buffer_count, word_count * sizeof *words, words);
  for (size_t i = 0; i < buffer_count && !status; i++) status = cl.set_argument(kernel, i, sizeof *buffers, buffers + i);
  return status ? status : cl.launch(queue, kernel, 1, NULL, &work_items, &group, awaited_count, awaited, event);
}

/* Calls that have returned are lost if this fails, so the fault stays until one reports it. */
int send_list(struct stream *stream) {
  struct list *list = &stream->list;
  if (!list->used) return 0;
  const int status = launch(stream->shared->queues[0], list->kernel, list->groups * list->group, list->group,
                            list->buffers, LIST_BUFFERS, &list->argument.count, 1 + list->capacity, 0, NULL, NULL);
  list_clear(list);
  stream->launches++;
  if (status) stream->shared->fault = status;
  return status;
}

/* `end` is a marker in `other`, which is made if there is none. */
static int follow_end(word queue, word other, word *end) {
  int status = *end ? 0 : cl.marker(other, 0, NULL, end);
  if (!status) status = cl.flush(other);
  return status ? status : cl.barrier(queue, 1, end, NULL);
}

static void forget(word *event) {
  if (*event) cl.release_event(*event);
  *event = 0;
}

int follow(word queue, word other) {
  word end = 0;
  const int status = follow_end(queue, other, &end);
  forget(&end);
  return status;
}

/* Followers share one marker. On NVIDIA's driver a second would also wait for what the first follower has queued. */
static int catch_up(struct stream *stream, struct stream *other) {
  if (__atomic_load_n(&other->shared->finished, __ATOMIC_RELAXED) == other->shared->turns) return 0;
  const int status = send_list(other);
  return status ? status : follow_end(stream->shared->queues[0], other->shared->queues[0], &other->end);
}

static int takes_turns_with(const struct stream *stream, const struct stream *leader) {
  return stream->shared->takes_turns && stream->shared->leader == leader->shared;
}

int take_turn(struct stream *stream) {
  int status = 0;
  stream->shared->turns++;
  forget(&stream->end);
  for (struct stream *other = streams; other && !status; other = other->next)
    if (takes_turns_with(other, stream)) {
      if (!other->shared->followed && !(status = catch_up(stream, other))) other->shared->followed = stream->shared->turns;
      other->is_behind = 1;
    } else if (takes_turns_with(stream, other)) {
      if (stream->is_behind) status = catch_up(stream, other);
      stream->shared->followed = stream->is_behind = 0;
    }
  return status;
}

static void end_period(void) {
  if (period % 2) period++;
  is_overdue = 0;
}

int flush(struct stream *stream) {
  int status = send_list(stream);
  if (!status) status = cl.flush(stream->shared->queues[0]);
  stream->is_unflushed = 0;
  for (stream = streams; stream && !stream->is_unflushed;) stream = stream->next;
  if (!stream) end_period();
  return status;
}

/* A flush that fails loses nothing, since a wait flushes too. */
void flush_all(void) {
  for (struct stream *stream = streams; stream; stream = stream->next)
    if (stream->is_unflushed) flush(stream);
}

void flush_soon(struct stream *stream) {
  stream->is_unflushed = 1;
  if (period % 2 == 0) period++;
  if (is_overdue || !has_timer)
    flush_all();
  else if (timer_sleeps && __atomic_exchange_n(&timer_sleeps, 0, __ATOMIC_SEQ_CST))
    sem_post(&wake);
}

/* It never waits for the lock, which would cost the holder a system call. The holder flushes instead. */
static void *keep_time(void *unused) {
  prctl(PR_SET_TIMERSLACK, 1000);
  for (int idle = IDLE_TICKS;; idle++) {
    if (idle >= IDLE_TICKS) {
      timer_sleeps = 1;
      if (period % 2 == 0) sem_wait(&wake);
      timer_sleeps = 0;
    }
    const unsigned before = period;
    nap(TICK_NANOSECONDS);
    if (period % 2 || period != before) idle = 0;
    if (before % 2 == 0 || period != before) continue;
    is_overdue = 1;
    if (try_lock()) flush_all(), unlock();
  }
  return unused;
}

struct stream *open_stream(word key, struct shared *shared) {
  if (!has_timer && !shared->is_borrowed) has_timer = !sem_init(&wake, 0, 0) && !start_thread(NULL, keep_time, NULL);
  struct stream *stream = malloc(sizeof *stream);
  if (stream) *stream = (struct stream){key, shared, streams, .is_behind = 1}, streams = stream;
  return stream;
}

void close_stream(struct stream *stream) {
  flush_all();
  forget(&stream->milestone), forget(&stream->end);
  struct stream **link = &streams;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  free(stream);
}
