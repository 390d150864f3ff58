/* Streams hold tiny calls back and leave their queues unflushed, but for no longer than two ticks of a timer. */
#include "stream.h"

#include "lock.h"
#include "thread.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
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
  while (stream && (stream->shared->key != key || !stream->shared->is_listed)) stream = stream->next;
  return stream;
}

uint64_t *clublas_core_default_stream(void) {
  static __thread uint64_t key;
  return &key;
}

int launch(struct stream *stream, word queue, word address, word groups, const word *buffers, size_t buffer_count,
           const word *words, size_t word_count, EVENTS) {
  struct kernel *kernel = (struct kernel *)address;
  const size_t group = kernel->threads, work_items = groups * group;
  int status = cl.set_argument(kernel->handle, buffer_count, word_count * sizeof *words, words);
  for (size_t i = 0; i < buffer_count && !status; i++)
    status = cl.set_argument(kernel->handle, i, sizeof *buffers, buffers + i);
  if (status) return status;
  status = cl.launch(queue, kernel->handle, 1, NULL, &work_items, &group, awaited_count, awaited, event);
  if (!status) kernel->launched |= grid_class(stream->shared, kernel, groups);
  return status;
}

/* Calls that have returned are lost if this fails, so the fault stays until one reports it. */
int send_list(struct stream *stream) {
  struct list *list = &stream->list;
  if (!list->used) return 0;
  const int status = launch(stream, stream->shared->queues[0], list->kernel, list->groups, list->buffers, LIST_BUFFERS,
                            &list->argument.count, 1 + list->capacity, 0, NULL, NULL);
  list_clear(list);
  stream->launches++;
  if (status) stream->shared->fault = status;
  return status;
}

int defer(struct stream *stream, const word *command) {
  const word length = command[1], before = stream->deferred_words;
  for (const word *other = stream->deferred; other < stream->deferred + before; other += other[1])
    if (other[1] == length && !memcmp(other, command, length * sizeof *command)) return 0;
  word *more = realloc(stream->deferred, (before + length) * sizeof *more);
  if (!more) return CL_OUT_OF_HOST_MEMORY;
  memcpy(more + before, command, length * sizeof *command);
  stream->deferred = more, stream->deferred_words += length;
  return 0;
}

int settle(struct stream *stream) {
  int status = send_list(stream);
  const word *command = stream->deferred, *const last = command + stream->deferred_words;
  for (; command < last && !status; command += command[1], stream->launches++) {
    const struct defer *it = (const void *)(command + 2);
    const word *words = it->rest + it->buffer_count;
    status = launch(stream, stream->shared->queues[0], it->kernel, it->groups, it->rest, it->buffer_count, words,
                    command + command[1] - words, 0, NULL, NULL);
  }
  stream->deferred_words = stream->recent_count = 0;
  if (status) stream->shared->fault = status;
  return status;
}

int is_repeat(struct stream *stream, const word *command) {
  const size_t size = command[1] * sizeof *command;
  if (command[1] > RECENT_WORDS) return 0;
  word at = 0;
  while (at < stream->recent_count && memcmp(stream->recent[at], command, size)) at++;
  const int is_found = at < stream->recent_count;
  if (!is_found && at < RECENT) stream->recent_count++;
  memmove(stream->recent + 1, stream->recent, (at < RECENT ? at : RECENT - 1) * sizeof *stream->recent);
  memcpy(stream->recent, command, size);
  return is_found;
}

/* An event must have been flushed before another queue waits for it. */
static int mark_flushed(word queue, word *event) {
  const int status = cl.marker(queue, 0, NULL, event);
  return status ? status : cl.flush(queue);
}

int turn(struct stream *stream, enum way way, word *queue) {
  const struct shared *shared = stream->shared;
  word start = 0;
  int status = 0;
  *queue = shared->queues[0];
  if (way == BACK) return mark_flushed(stream->aside, &stream->aside_end);
  if (stream->aside_end) status = cl.barrier(*queue, 1, &stream->aside_end, NULL), forget(&stream->aside_end);
  if (way == JOIN || status) return status;
  if (!stream->aside) stream->aside = cl.create_queue(shared->context, shared->device, 0, &status);
  if (!status) status = mark_flushed(*queue, &start);
  if (!status) status = cl.barrier(*queue = stream->aside, 1, &start, NULL);
  forget(&start);
  return status;
}

void abandon(struct stream *stream) {
  word queue;
  stream->recent_count = 0;
  forget(&stream->aside_end);
  if (stream->aside) turn(stream, BACK, &queue), turn(stream, JOIN, &queue);
}

/* All who follow share one marker. On NVIDIA's driver a second would also wait for the first follower's work.
 */
int mark_end(struct stream *stream) {
  struct shared *shared = stream->shared;
  if (shared->end) return 0;
  int status = settle(stream);
  if (!status) status = cl.marker(shared->queues[0], 0, NULL, &shared->end);
  return status ? status : flush(stream);
}

static word finished(const struct shared *shared) { return __atomic_load_n(&shared->finished, __ATOMIC_RELAXED); }

int is_known_idle(const struct shared *shared) {
  return finished(shared) == shared->turns ||
         (shared->followed && finished((const struct shared *)shared->leader) >= shared->followed);
}

static int takes_turns_with(const struct stream *stream, const struct stream *leader) {
  return stream->shared->takes_turns && stream->shared->leader == (word)leader->shared;
}

static int reaches(const struct stream *stream, enum reach reach, const struct stream *other) {
  if (reach == WHOLE_DEVICE) return other->shared->leader == stream->shared->leader;
  return other == stream || takes_turns_with(other, stream);
}

int finish_streams(struct stream *stream, enum reach reach) {
  size_t most = 0, count = 0;
  for (const struct stream *other = streams; other; other = other->next) most++;
  word ends[most];
  int status = 0;
  for (struct stream *other = streams; other && !status; other = other->next)
    if (reaches(stream, reach, other) && !is_known_idle(other->shared) && !(status = mark_end(other)))
      cl.retain_event(ends[count++] = other->shared->end);
  if (count) unlock();
  for (size_t i = 0; i < count && !status; i++) status = cl.wait(1, ends + i);
  lock();
  for (size_t i = 0; i < count; i++) { /* streams may have gone, or gone on */
    for (struct stream *other = streams; other && !status; other = other->next)
      if (other->shared->end == ends[i])
        __atomic_store_n(&other->shared->finished, other->shared->turns, __ATOMIC_RELAXED);
    cl.release_event(ends[i]);
  }
  return status ? status : complaint_of(stream->shared);
}

static int catch_up(struct stream *stream, struct stream *other) {
  if (finished(other->shared) == other->shared->turns) return 0;
  const int status = mark_end(other);
  return status ? status : cl.barrier(stream->shared->queues[0], 1, &other->shared->end, NULL);
}

int take_turn(struct stream *stream) {
  int status = 0;
  stream->shared->turns++;
  forget(&stream->shared->end);
  for (struct stream *other = streams; other && !status; other = other->next)
    if (takes_turns_with(other, stream)) {
      if (!other->shared->followed && !(status = catch_up(stream, other)))
        other->shared->followed = stream->shared->turns;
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

struct stream *open_stream(struct shared *shared) {
  if (!has_timer && !shared->is_borrowed) has_timer = !sem_init(&wake, 0, 0) && !start_thread(NULL, keep_time, NULL);
  struct stream *stream = malloc(sizeof *stream);
  if (stream) *stream = (struct stream){shared, streams, .is_behind = 1}, streams = stream;
  return stream;
}

void close_stream(struct stream *stream) {
  flush_all();
  forget(&stream->milestone), forget(&stream->shared->end);
  forget(&stream->aside_end);
  if (stream->aside) cl.release_queue(stream->aside);
  free(stream->deferred), free((void *)stream->shared->mirrors.entries);
  struct stream **link = &streams;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  free(stream);
}
