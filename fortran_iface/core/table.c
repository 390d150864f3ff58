/* Sorted tables that plans look into and change. What an entry means is Python's business. */
#include "table.h"

#include <stdlib.h>
#include <string.h>

static const struct entry ENDS[] = {{.size = INT64_MIN}, {.key = INT64_MAX}};

const struct entry *table_find(const struct table *table, word key) {
  if (!table->count) return ENDS;
  const struct entry *entries = (const struct entry *)table->entries;
  word low = 0, high = table->count;
  while (low < high) {
    const word middle = (low + high + 1) / 2;
    if (entries[middle].key <= key)
      low = middle;
    else
      high = middle - 1;
  }
  return entries + low;
}

int table_insert(struct table *table, const struct entry *entry) {
  if (table->count == table->capacity) {
    const word capacity = 2 * table->capacity + 16;
    struct entry *more = realloc((void *)table->entries, (capacity + 2) * sizeof *more);
    if (!more) return CL_OUT_OF_HOST_MEMORY;
    if (!table->capacity) memcpy(more, ENDS, sizeof ENDS);
    table->entries = (word)more, table->capacity = capacity;
  }
  struct entry *entries = (struct entry *)table->entries;
  const word at = 1 + (table->count ? table_find(table, entry->key) - entries : 0);
  memmove(entries + at + 1, entries + at, (table->count + 2 - at) * sizeof *entries);
  entries[at] = *entry, table->count++;
  return 0;
}

void table_remove(struct table *table, struct entry *entry) {
  const struct entry *last = (const struct entry *)table->entries + table->count + 1;
  memmove(entry, entry + 1, (last - entry) * sizeof *entry);
  table->count--;
}
