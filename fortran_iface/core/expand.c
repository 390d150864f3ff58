/* Finds the plan whose guards hold, fills in its commands, and does the same for each plan that it invokes. */
#include "expand.h"

#include "evaluate.h"

#include <stdlib.h>
#include <string.h>

enum { STACK_WORDS = 1 << 19, DEEPEST = 256, FIRST_CAPACITY = 120 };

static word stack[STACK_WORDS]; /* each invocation's words, and then its registers */

struct walk {
  struct shared *shared;
  struct expansion *out;
  int depth;
};

static enum verdict expand_plan(struct walk *walk, const struct plan *plan, const word *words, word *registers);

/* For `count` more words. */
static word *room(struct expansion *out, word count) {
  if (out->length + count > out->capacity) {
    const word capacity = 2 * out->length + (count > FIRST_CAPACITY ? count : FIRST_CAPACITY);
    void *more = realloc((void *)out->commands, capacity * sizeof(word));
    if (!more) return NULL;
    out->commands = (word)more, out->capacity = capacity;
  }
  return (word *)out->commands + out->length;
}

static enum verdict invoke(struct walk *walk, const word *command, word *words) {
  const struct invoke *it = (const void *)(command + 2);
  const word function = it->function, count = it->count, word_count = command + command[1] - it->words;
  if (walk->depth == DEEPEST || word_count > stack + STACK_WORDS - words) return FOR_PYTHON;
  memcpy(words, it->words, word_count * sizeof *words);
  const struct plan *root = first_plan(&(struct key){walk->shared->leader, function});
  enum verdict verdict = MATCHED;
  walk->depth++;
  for (word round = 0; round < count && verdict == MATCHED; round++)
    words[0] = round, verdict = expand_plan(walk, root, words, words + word_count);
  walk->depth--;
  struct expansion *out = walk->out;
  if (verdict != MATCHED && !out->function)
    out->function = function, out->words = (word)words, out->word_count = word_count;
  return verdict;
}

static enum verdict need(struct walk *walk, const struct need *it) {
  if (it->slot >= SLOTS) return FOR_PYTHON;
  const word size = it->size > 1 ? it->size : 1;
  if (size > walk->out->needs[it->slot]) walk->out->needs[it->slot] = size;
  walk->out->is_short |= size > walk->shared->slots[it->slot].size;
  return MATCHED;
}

static void resolve(const struct walk *walk, word *buffer) {
  if ((uint64_t)*buffer < SLOTS) *buffer = walk->shared->slots[*buffer].buffer;
}

/* A first launch is left to Python, which guards the program against a compiler. It cannot guard a deferred one. */
static void check_kernel(const struct walk *walk, word address, word groups, int is_deferred) {
  const struct kernel *kernel = (const struct kernel *)address;
  struct expansion *out = walk->out;
  out->has_first_launch |= !is_deferred && !(kernel->launched & grid_class(walk->shared, kernel, groups));
  if (kernel->handle) return;
  for (word i = 0; i < out->unbuilt_count; i++)
    if (out->unbuilt[i] == address) return;
  if (out->unbuilt_count < MOST_UNBUILT) out->unbuilt[out->unbuilt_count++] = address;
}

static void keep(const struct walk *walk, word *command) {
  void *fields = command + 2;
  if (command[0] == LAUNCH || command[0] == DEFER || command[0] == ONCE) {
    struct launch *it = fields;
    check_kernel(walk, it->kernel, it->groups, command[0] == DEFER);
    for (word i = 0; i < it->buffer_count; i++) resolve(walk, it->rest + i);
  } else if (command[0] == APPEND) {
    struct append *it = fields;
    check_kernel(walk, it->kernel, it->groups, 0);
    for (word i = 0; i < it->vector_count; i++) resolve(walk, &((struct vector *)it->rest)[i].buffer);
  } else if (command[0] == TRANSFER) {
    resolve(walk, &((struct transfer *)fields)->buffer);
  }
  walk->out->length += command[1];
}

static enum verdict fill_in(struct walk *walk, const struct plan *plan, word *registers) {
  const word *commands = commands_of(plan);
  const struct patch *patch = patches_of(plan), *const last = patch + plan->patch_count;
  enum verdict verdict = plan->word_count ? MATCHED : FOR_PYTHON;
  for (word at = 0, end; at < plan->word_count && verdict == MATCHED; at = end) {
    end = at + commands[at + 1];
    word *command = room(walk->out, end - at);
    if (!command) return FOR_PYTHON;
    memcpy(command, commands + at, (end - at) * sizeof *command);
    for (; patch < last && patch->at < end; patch++) command[patch->at - at] = registers[patch->source];
    if (command[0] == INVOKE)
      verdict = invoke(walk, command, registers + plan->instruction_count);
    else if (command[0] == NEED)
      verdict = need(walk, (const struct need *)(command + 2));
    else
      keep(walk, command);
  }
  return verdict;
}

static enum verdict expand_plan(struct walk *walk, const struct plan *plan, const word *words, word *registers) {
  for (size_t index = 0; plan;) {
    if (plan->instruction_count >= stack + STACK_WORDS - registers) return FOR_PYTHON;
    const enum verdict verdict = evaluate(plan, &index, words, registers, walk->shared, walk->out);
    if (verdict == MATCHED) return fill_in(walk, plan, registers);
    if (verdict != NO_PLAN) return verdict;
    for (plan = plan->children; plan && plan->fork != index;) plan = plan->sibling;
  }
  return NO_PLAN;
}

enum verdict expand(const struct stream *stream, const struct plan *root, const word *words, struct expansion *out) {
  memset(&out->block, 0, offsetof(struct expansion, unbuilt) - offsetof(struct expansion, block));
  out->length = 0;
  const enum verdict verdict = expand_plan(&(struct walk){stream->shared, out}, root, words, stack);
  return verdict == MATCHED && (out->is_short || out->unbuilt_count) ? LACKING : verdict;
}
