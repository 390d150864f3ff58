#pragma once
#include "plan.h"

/* The last entry whose key is at most `key`, or the one before all. */
const struct entry *table_find(const struct table *table, word key);

/* After any of the same key. Returns an OpenCL status. */
int table_insert(struct table *table, const struct entry *entry);
void table_remove(struct table *table, struct entry *entry);
