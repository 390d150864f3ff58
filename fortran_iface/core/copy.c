/* Copies between host arrays. One core cannot keep up with the link to a GPU, so threads share a large copy. */
#include "copy.h"

#include "thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10, FEWEST_PIECES = 4, TRANSPOSED_ROWS = 16 };
enum { LINGER_NANOSECONDS = 300000 }; /* copies come in bursts, and waking a thread takes as long as several pieces */

/* `job` and `piece_count` hold still while any piece is unfinished. */
static const struct copy *job;
static word piece_count;
static _Atomic word unclaimed, unfinished;
static _Atomic int copiers = 1, sleepers, jobs;
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

static void *cell(word start, word step, word pitch, word i, word j) { return (void *)(start + i * step + j * pitch); }

static void copy_columns(const struct copy *it, word top, word bottom, word left, word right) {
  const word run = it->to_step == it->size && it->source_step == it->size ? bottom - top : 1;
  for (word j = left; j < right; j++) {
    const word first = j - it->ku > top ? j - it->ku : top, end = it->kl < bottom - j ? j + it->kl + 1 : bottom;
    for (word i = first; i < end; i += run)
      memcpy(cell(it->to, it->to_step, it->to_pitch, i, j), cell(it->source, it->source_step, it->source_pitch, i, j),
             (run > 1 ? end - i : 1) * it->size);
  }
}

/* A copy that transposes goes by a few rows at a time, whose lines stay in the cache. */
static void copy_part(const struct copy *it, word top, word bottom, word left, word right) {
  const word height = it->to_step == it->source_step ? bottom - top : TRANSPOSED_ROWS;
  for (; top < bottom; top += height) copy_columns(it, top, top + height < bottom ? top + height : bottom, left, right);
}

static void copy_pieces(void) {
  for (word left = unclaimed; left > 0; left = unclaimed) {
    if (!__atomic_compare_exchange_n(&unclaimed, &left, left - 1, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) continue;
    const word piece = piece_count - left, rows = job->rows, cols = job->cols;
    if (cols >= piece_count)
      copy_part(job, 0, rows, cols * piece / piece_count, cols * (piece + 1) / piece_count);
    else
      copy_part(job, rows * piece / piece_count, rows * (piece + 1) / piece_count, 0, cols);
    unfinished--;
  }
}

static void *help(void *unused) {
  for (;;) {
    const int seen = jobs;
    copy_pieces();
    for (const int64_t start = nanoseconds(); jobs == seen && nanoseconds() - start < LINGER_NANOSECONDS;) spin_once();
    if (jobs != seen) continue;
    sleepers++;
    syscall(SYS_futex, &jobs, FUTEX_WAIT_PRIVATE, seen, NULL);
    sleepers--;
  }
  return unused;
}

void start_copiers(word count) {
  while (copiers < count && !start_thread(NULL, help, NULL)) copiers++;
}

void copy_cells(const struct copy *copy) {
  if (copy->unless && *(const int32_t *)copy->unless) return;
  const word pieces = copy->rows * copy->cols * copy->size / PIECE_BYTES;
  if (pieces < FEWEST_PIECES || copiers == 1 || pthread_mutex_trylock(&busy)) {
    copy_part(copy, 0, copy->rows, 0, copy->cols);
    return;
  }
  job = copy, piece_count = pieces;
  unfinished = pieces;
  unclaimed = pieces;
  jobs++;
  if (sleepers) syscall(SYS_futex, &jobs, FUTEX_WAKE_PRIVATE, pieces < INT_MAX ? (int)pieces : INT_MAX);
  copy_pieces();
  while (unfinished) spin_once();
  pthread_mutex_unlock(&busy);
}
