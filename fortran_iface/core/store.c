/* The store of plans. When it is full, random leaves go, so a program that outgrows it slows down by degrees. */
#include "store.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20, MOST_PLANS = 16384, BUCKETS = 1024 };

struct kind {
  struct key key;
  struct plan *root;
  struct kind *next;
};

static struct kind *buckets[BUCKETS];
static struct plan *all[MOST_PLANS];
static size_t plan_count, bytes;

struct key key_of(word owner, const struct request *request, size_t word_count) {
  struct key key = {owner, 0, request->arrays, request->layout, word_count};
  memcpy(key.routine, request->routine, sizeof key.routine);
  return key;
}

/* Where the kind is linked, or would be. */
static struct kind **find(const struct key *key) {
  uint64_t hash;
  memcpy(&hash, key->routine, sizeof hash);
  hash = (hash + key->owner + key->function + key->arrays) * UINT64_C(0x9E3779B97F4A7C15);
  struct kind **link = &buckets[(hash >> 40) % BUCKETS];
  while (*link && memcmp(&(*link)->key, key, sizeof *key)) link = &(*link)->next;
  return link;
}

const struct plan *first_plan(const struct key *key) {
  const struct kind *kind = *find(key);
  return kind ? kind->root : NULL;
}

static size_t size_of(const struct plan *plan) {
  return (const char *)(patches_of(plan) + plan->patch_count) - (const char *)plan;
}

static void remove_a_leaf_below(struct plan *plan) {
  while (plan->children) plan = plan->children;
  if (plan->parent) {
    struct plan **link = &plan->parent->children;
    while (*link != plan) link = &(*link)->sibling;
    *link = plan->sibling;
  } else {
    *find(&plan->kind->key) = plan->kind->next;
    free(plan->kind);
  }
  (all[plan->place] = all[--plan_count])->place = plan->place;
  bytes -= size_of(plan);
  free(plan);
}

void forget_plans(word owner) {
  for (size_t i = plan_count; i--;)
    while (i < plan_count && all[i]->kind->key.owner == owner) remove_a_leaf_below(all[i]);
}

static void make_room(size_t size) {
  static uint64_t state;
  while (plan_count && (plan_count == MOST_PLANS || bytes + size > MOST_BYTES)) {
    state = state * UINT64_C(6364136223846793005) + 1; /* the program's rand() is not ours to advance */
    remove_a_leaf_below(all[(state >> 33) % plan_count]);
  }
}

static int has_guard_at(const struct plan *plan, size_t index) {
  const word operation =
      index < (size_t)plan->instruction_count ? plan->instructions[index].operation % IMMEDIATE : CONSTANT;
  return EQUAL <= operation && operation <= AT_LEAST;
}

/* Fails if the tree has this plan already. */
static int graft(struct plan *plan, struct plan *parent) {
  const size_t count = plan->instruction_count;
  for (size_t i = 0;;) {
    while (i < count && i < (size_t)parent->instruction_count &&
           !memcmp(plan->instructions + i, parent->instructions + i, sizeof(struct instruction)))
      i++;
    if (!has_guard_at(plan, i) || !has_guard_at(parent, i)) return 0;
    struct plan *child = parent->children;
    while (child && child->fork != i) child = child->sibling;
    if (!child) {
      plan->fork = i, plan->parent = parent, plan->sibling = parent->children, parent->children = plan;
      return 1;
    }
    parent = child;
  }
}

static int plant(struct plan *plan, const struct key *key) {
  struct kind **link = find(key);
  if (*link) return plan->kind = *link, graft(plan, plan->kind->root);
  if ((plan->kind = *link = malloc(sizeof **link))) **link = (struct kind){*key, plan};
  return plan->kind != NULL;
}

struct plan *new_plan(const word *words, size_t size) {
  const size_t start = offsetof(struct plan, instruction_count);
  struct plan *plan = calloc(1, start + size);
  if (plan) memcpy((char *)plan + start, words, size);
  return plan;
}

int store_plan(const struct key *key, const word *words, size_t size) {
  struct plan *plan = new_plan(words, size);
  if (!plan) return 0;
  make_room(size_of(plan));
  if (!plant(plan, key)) return free(plan), 0;
  all[plan->place = plan_count++] = plan;
  bytes += size_of(plan);
  return 1;
}
