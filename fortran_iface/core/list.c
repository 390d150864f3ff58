/* Work-groups cannot wait for each other. So a list runs on many of them only while every element that it writes
   belongs to one work-item; otherwise it runs on one, or is cut short. */
#include "list.h"

#include <stdlib.h>
#include <string.h>

enum { WORTH_A_LAUNCH = 3 }; /* entries: more than this many lose more on one work-group than a launch costs */

static const struct vector *vectors_of(const struct append *entry) { return (const struct vector *)entry->rest; }

static struct access access_of(struct vector vector, word n) {
  const word last = vector.offset + (n - 1) * vector.step;
  return (struct access){vector, vector.step < 0 ? last : vector.offset, vector.step < 0 ? vector.offset : last};
}

static int may_race(const struct access *one, const struct access *other) {
  const struct vector *a = &one->vector, *b = &other->vector;
  if (a->buffer != b->buffer || !(a->is_written || b->is_written)) return 0;
  if (one->highest < other->lowest || other->highest < one->lowest) return 0;
  if (a->offset == b->offset && a->step == b->step && a->step) return 0;
  const int are_interleaved = a->step && llabs(a->step) == llabs(b->step) && (a->offset - b->offset) % a->step;
  return !are_interleaved;
}

static int needs_one_group(const struct list *list, const struct append *entry) {
  if (list->is_one_group || entry->one_group == ALWAYS) return 1;
  for (word v = 0; v < entry->vector_count; v++) {
    const struct access access = access_of(vectors_of(entry)[v], entry->n);
    for (size_t i = 0; i < list->access_count; i++)
      if (may_race(&access, list->accesses + i)) return 1;
  }
  return 0;
}

static size_t index_of(const struct list *list, word buffer) {
  size_t index = 0;
  while (index < list->buffer_count && list->buffers[index] != buffer) index++;
  return index;
}

int list_add(struct list *list, const struct append *entry, const word *end) {
  const word *tail = (const word *)(vectors_of(entry) + entry->vector_count);
  size_t buffers = list->buffer_count;
  for (word v = 0; v < entry->vector_count; v++)
    buffers += index_of(list, vectors_of(entry)[v].buffer) == list->buffer_count;
  const word words = list->used + 1 + 3 * entry->vector_count + (end - tail);
  if (list->used && (list->kernel != entry->kernel || words > list->capacity || buffers > LIST_BUFFERS)) return 0;
  const int is_one_group = needs_one_group(list, entry);
  const int needs_many_groups = list->needs_many_groups || entry->one_group == NEVER;
  if (is_one_group && (needs_many_groups || (list->groups > 1 && list->argument.count > WORTH_A_LAUNCH))) return 0;

  list->kernel = entry->kernel, list->capacity = entry->capacity;
  list->is_one_group = is_one_group, list->needs_many_groups = needs_many_groups;
  list->groups = is_one_group ? 1 : entry->groups > list->groups ? entry->groups : list->groups;
  word *next = list->argument.words + list->used;
  memcpy(next, tail, (end - tail) * sizeof *tail);
  next += end - tail;
  *next++ = entry->n;
  for (const struct vector *vector = vectors_of(entry); (const word *)vector < tail; vector++) {
    const size_t index = index_of(list, vector->buffer);
    if (index == list->buffer_count) list->buffers[list->buffer_count++] = vector->buffer;
    list->accesses[list->access_count++] = access_of(*vector, entry->n);
    *next++ = index, *next++ = vector->offset, *next++ = vector->step;
  }
  list->used = words, list->argument.count++;
  return 1;
}

void list_clear(struct list *list) {
  memset(list, 0, offsetof(struct list, accesses));
  list->argument.count = 0;
}
