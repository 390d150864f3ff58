/* Copies between the host and a buffer. Pageable memory passes through a ring of pinned chunks, so that the host's
   threads fill or empty one while the link carries another. */
#include "stage.h"

#include "copy.h"

static word lesser(word a, word b) { return a < b ? a : b; }
static word greater(word a, word b) { return a > b ? a : b; }

int split_last_line(struct transfer *it, struct transfer *last) {
  word size;
  if (it->height == 1 || it->pitch <= it->width || cl.memory_info(it->buffer, CL_MEM_SIZE, sizeof size, &size, NULL) ||
      it->pitch * it->height <= size)
    return 0;
  *last = *it;
  it->height--, last->height = 1;
  last->offset += it->height * it->pitch, last->host += it->height * it->host_pitch;
  return 1;
}

int enqueue_transfer(word queue, const struct transfer *it, EVENTS) {
  if (it->height == 1 || (it->pitch == it->width && it->host_pitch == it->width))
    return (it->is_upload ? cl.write : cl.read)(queue, it->buffer, 0, it->offset, it->width * it->height, it->host,
                                                awaited_count, awaited, event);
  const size_t origin[3] = {it->offset}, start[3] = {0}, region[3] = {it->width, it->height, 1};
  return (it->is_upload ? cl.write_rectangle : cl.read_rectangle)(queue, it->buffer, 0, origin, start, region,
                                                                  it->pitch, 0, it->host_pitch, 0, it->host,
                                                                  awaited_count, awaited, event);
}

/* A chunk on the link, and for a download the copy that then empties it. */
struct flight {
  word events[2];
  struct copy cells;
};

static int take_off(word queue, struct transfer lines, struct flight *flight) {
  struct transfer last;
  const int has_two = split_last_line(&lines, &last);
  int status = enqueue_transfer(queue, &lines, 0, NULL, flight->events);
  if (!status && has_two) status = enqueue_transfer(queue, &last, 0, NULL, flight->events + 1);
  return status ? status : cl.flush(queue);
}

/* It waits even after a failure, whose `status` it passes on, since the driver may still be using the memory. */
static int land(struct flight *flight, int status) {
  for (word *event = flight->events; event < flight->events + 2 && *event; event++) {
    const int outcome = cl.wait(1, event);
    cl.release_event(*event);
    if (!status) status = outcome;
  }
  if (!status && flight->cells.rows) copy_cells(&flight->cells);
  *flight = (struct flight){0};
  return status;
}

static int send_chunk(word queue, const struct stage *it, word chunk, word top, word left, word rows, word cols,
                      struct flight *flight) {
  const word host = it->host + top * it->host_step + left * it->host_pitch, width = rows * it->size;
  const word kl = it->kl - top + left, ku = it->ku + top - left;
  if (it->is_upload)
    copy_cells(
        &(struct copy){chunk, it->size, width, host, it->host_step, it->host_pitch, it->size, rows, cols, kl, ku});
  else
    flight->cells =
        (struct copy){host, it->host_step, it->host_pitch, chunk, it->size, width, it->size, rows, cols, kl, ku};
  const word offset = it->offset + top * it->size + left * it->pitch;
  return take_off(queue, (struct transfer){it->is_upload, it->buffer, offset, it->pitch, width, cols, chunk, width},
                  flight);
}

int staged(word queue, const struct stage *it) {
  struct flight flights[RING] = {0};
  if (!it->ring) {
    const struct transfer lines = {it->is_upload,       it->buffer, it->offset, it->pitch,
                                   it->rows * it->size, it->cols,   it->host,   it->host_pitch};
    return land(flights, take_off(queue, lines, flights));
  }
  const word height = lesser(it->rows, it->chunk / it->size), width = it->chunk / (height * it->size);
  word next = 0;
  int status = 0;
  for (word left = 0; left < it->cols && !status; left += width) {
    const word cols = lesser(width, it->cols - left), end = lesser(it->rows, left + cols + it->kl);
    for (word top = greater(0, left - it->ku); top < end && !status; top += height, next = (next + 1) % RING)
      if (!(status = land(flights + next, 0)))
        status = send_chunk(queue, it, it->ring + next * it->chunk, top, left, lesser(height, end - top), cols,
                            flights + next);
  }
  for (word i = 0; i < RING; i++) status = land(flights + (next + i) % RING, status);
  return status;
}
