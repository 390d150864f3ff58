#pragma once
#include "call.h"
#include "plan.h"

/* The plans for one kind of request form a tree. A child has its parent's instructions up to `fork`, a guard. */
struct plan {
  struct plan *parent, *children, *sibling;
  struct kind *kind;
  size_t place, fork;
  word instruction_count, word_count, patch_count;
  struct instruction instructions[];
};

static inline const word *commands_of(const struct plan *plan) {
  return (const word *)(plan->instructions + plan->instruction_count);
}

static inline const struct patch *patches_of(const struct plan *plan) {
  return (const struct patch *)(commands_of(plan) + plan->word_count);
}

/* `owner` is a stream's owner_of_plans. The caller holds the lock. */
const struct plan *first_plan(const void *owner, const struct request *request, size_t word_count);
void store_plan(const void *owner, const struct request *request, size_t word_count, const word *words, size_t size);
void forget_plans(const void *owner);
