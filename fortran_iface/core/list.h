#pragma once
#include "plan.h"

/* Tiny calls that wait to go in one launch. */
struct list {
  word kernel, capacity, groups;
  int is_one_group, needs_many_groups;
  size_t used, buffer_count, access_count;
  word buffers[LIST_BUFFERS];
  struct access {
    struct vector vector;
    word lowest, highest;
  } accesses[LIST_WORDS / 3];
  struct {
    word count, words[LIST_WORDS];
  } argument;
};

/* Fails if the list must be sent first. An empty one takes any entry. `end` is where the command ends. */
int list_add(struct list *list, const struct append *entry, const word *end);
void list_clear(struct list *list);
