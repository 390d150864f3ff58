/* Copies between host arrays. One core cannot keep up with the link to a GPU, so threads share a large copy. */
#include "copy.h"

#include "thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10, FEWEST_PIECES = 4, TRANSPOSED_ROWS = 16, MOST_COPIERS = 32 };
enum { LINGER_NANOSECONDS = 300000 }; /* copies come in bursts, and waking a thread takes as long as several pieces */

/* `job` and the two counts hold still while any piece is unfinished. A thread takes the pieces of its own share first,
   so that like copies find their pages in its caches. */
static const struct copy *job;
static word piece_count;
static _Atomic word share_count = 1;
static struct {
  _Alignas(64) _Atomic word unclaimed;
} shares[MOST_COPIERS];
static _Atomic word unfinished;
static _Atomic int copiers = 1, sleepers, jobs;
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

static void *cell(word start, word step, word pitch, word i, word j) { return (void *)(start + i * step + j * pitch); }

static inline void copy_spaced(const struct copy *it, char *to, const char *source, word count, size_t size) {
  const word to_step = it->to_step, source_step = it->source_step;
  for (word i = 0; i < count; i++) memcpy(to + i * to_step, source + i * source_step, size);
}

static void copy_columns(const struct copy *it, word top, word bottom, word left, word right) {
  for (word j = left; j < right; j++) {
    const word first = j - it->ku > top ? j - it->ku : top, end = it->kl < bottom - j ? j + it->kl + 1 : bottom;
    if (first >= end) continue;
    char *to = cell(it->to, it->to_step, it->to_pitch, first, j);
    const char *source = cell(it->source, it->source_step, it->source_pitch, first, j);
    if (it->to_step == it->size && it->source_step == it->size)
      memcpy(to, source, (end - first) * it->size);
    else if (it->size == 8) /* a constant size makes it one instruction */
      copy_spaced(it, to, source, end - first, 8);
    else
      copy_spaced(it, to, source, end - first, it->size);
  }
}

/* A copy that transposes goes by a few rows at a time, whose lines stay in the cache. */
static void copy_part(const struct copy *it, word top, word bottom, word left, word right) {
  const word height = it->to_step == it->source_step ? bottom - top : TRANSPOSED_ROWS;
  for (; top < bottom; top += height) copy_columns(it, top, top + height < bottom ? top + height : bottom, left, right);
}

static word end_of_share(word share) { return piece_count * (share + 1) / share_count; }

static void copy_share(word share) {
  _Atomic word *unclaimed = &shares[share].unclaimed;
  for (word left = *unclaimed; left > 0; left = *unclaimed) {
    if (!__atomic_compare_exchange_n(unclaimed, &left, left - 1, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) continue;
    const word piece = end_of_share(share) - left, rows = job->rows, cols = job->cols;
    if (cols >= piece_count)
      copy_part(job, 0, rows, cols * piece / piece_count, cols * (piece + 1) / piece_count);
    else
      copy_part(job, rows * piece / piece_count, rows * (piece + 1) / piece_count, 0, cols);
    unfinished--;
  }
}

static void copy_pieces(word own_share) {
  for (word turn = 0, count = share_count; turn < count; turn++) copy_share((own_share + turn) % count);
}

static void *help(void *own_share) {
  for (;;) {
    const int seen = jobs;
    copy_pieces((word)own_share);
    for (const int64_t start = nanoseconds(); jobs == seen && nanoseconds() - start < LINGER_NANOSECONDS;) spin_once();
    if (jobs != seen) continue;
    sleepers++;
    syscall(SYS_futex, &jobs, FUTEX_WAIT_PRIVATE, seen, NULL);
    sleepers--;
  }
  return NULL;
}

void start_copiers(word count) {
  while (copiers < count && copiers < MOST_COPIERS && !start_thread(NULL, help, (void *)(word)copiers)) copiers++;
}

/* Returns 0, with nothing done, if there are no threads to spare. */
static int copy_together(const struct copy *copy, word pieces, word share_total) {
  if (copiers == 1 || pthread_mutex_trylock(&busy)) return 0;
  job = copy, piece_count = pieces, share_count = share_total;
  unfinished = pieces;
  for (word share = 0; share < share_count; share++)
    shares[share].unclaimed = end_of_share(share) - end_of_share(share - 1);
  jobs++;
  if (sleepers) syscall(SYS_futex, &jobs, FUTEX_WAKE_PRIVATE, pieces < INT_MAX ? (int)pieces : INT_MAX);
  copy_pieces(0);
  while (unfinished) spin_once();
  pthread_mutex_unlock(&busy);
  return 1;
}

void copy_cells(const struct copy *copy) {
  if (copy->unless && *(const int32_t *)copy->unless) return;
  const word pieces = copy->rows * copy->cols * copy->size / PIECE_BYTES;
  if (pieces < FEWEST_PIECES || !copy_together(copy, pieces, 1)) copy_part(copy, 0, copy->rows, 0, copy->cols);
}

int clublas_core_copy_together(void *to, int64_t to_step, const void *source, int64_t source_step, int64_t size,
                               int64_t count) {
  const struct copy copy = {(word)to, to_step, 0, (word)source, source_step, 0, size, count, 1, count, 1};
  const word threads = copiers;
  return copy_together(&copy, threads, threads);
}
