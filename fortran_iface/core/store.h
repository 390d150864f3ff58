#pragma once
#include "call.h"
#include "plan.h"

/* The plans for one kind of request, or for one function, form a tree. A child has its parent's instructions up to
 * `fork`, a guard. */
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

/* `owner` is a stream's leader. A function's key has nothing more. */
struct key {
  word owner, function;
  int32_t arrays, layout;
  word word_count;
  char routine[32];
};

struct key key_of(word owner, const struct request *request, size_t word_count);

/* From malloc, and in no tree. */
struct plan *new_plan(const word *words, size_t size);

/* The caller of these holds the lock. */
const struct plan *first_plan(const struct key *key);
int store_plan(const struct key *key, const word *words, size_t size); /* whether it was new */
void forget_plans(word owner);
