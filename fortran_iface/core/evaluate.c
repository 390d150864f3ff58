/* Finds the plan whose guards hold for a call, and works out its commands. */
#include "evaluate.h"

#include "store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static word *registers;
static word register_count;

static int has_registers(word count) {
  word *more = count > register_count ? realloc(registers, 2 * count * sizeof *more) : NULL;
  if (more) registers = more, register_count = 2 * count;
  return count <= register_count;
}

/* The last one that starts at or below `address`. */
static const struct allocation *allocation_at(const struct allocations *all, word address) {
  word low = 0, high = all->count;
  while (low < high) {
    const word middle = (low + high) / 2;
    if (all->sorted[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? all->sorted + low - 1 : NULL;
}

static const struct allocation *allocation_with(const struct allocations *all, word address, word size) {
  const struct allocation *it = allocation_at(all, address);
  return it && size > 0 && size <= it->usable - (address - it->start) ? it : NULL;
}

static int is_callers_buffer(const struct shared *shared, word buffer, word least) {
  uint32_t type;
  word context, size;
  return buffer && !cl.memory_info(buffer, CL_MEM_TYPE, sizeof type, &type, NULL) && type == CL_MEM_OBJECT_BUFFER &&
         !cl.memory_info(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL) && context == shared->context &&
         !cl.memory_info(buffer, CL_MEM_SIZE, sizeof size, &size, NULL) && size >= least;
}

static enum verdict find_block(struct shared *shared, word size, struct match *match) {
  match->block = NULL, match->pinned_size = size;
  for (struct block *block = shared->blocks; block < shared->blocks + BLOCKS; block++) {
    if (__atomic_load_n(&block->is_taken, __ATOMIC_ACQUIRE) || block->size < size) continue;
    if (block->size - block->used >= size) return match->block = block, MATCHED;
    if (!match->block) match->block = block;
  }
  return match->block ? BLOCK_FULL : FOR_PYTHON;
}

static word load(word address, word size) {
  uint64_t value = 0;
  memcpy(&value, (const void *)address, size);
  return value;
}

union number {
  word bits;
  double real;
  uint32_t half;
  float single;
};
static double real(word bits) { return (union number){.bits = bits}.real; }
static word bits_of(double value) { return (union number){.real = value}.bits; }

/* Runs instructions from *index on. NO_PLAN leaves *index at the guard that failed. */
static enum verdict run(const struct plan *plan, size_t *index, struct shared *shared, const word *request, struct match *match) {
  for (size_t i = *index; i < (size_t)plan->instruction_count; i++) {
    const struct instruction *instruction = plan->instructions + i;
    const word a = registers[instruction->a];
    const word b = instruction->operation & IMMEDIATE ? instruction->b : registers[instruction->b];
    const struct allocation *allocation;
    word *value = registers + i;
    int holds = 1, fails = 0;
    switch (instruction->operation & ~IMMEDIATE) {
    case CONSTANT: *value = b; break;
    case WORD: *value = request[b]; break;
    case ADD: fails = __builtin_add_overflow(a, b, value); break;
    case SUBTRACT: fails = __builtin_sub_overflow(a, b, value); break;
    case MULTIPLY: fails = __builtin_mul_overflow(a, b, value); break;
    case DIVIDE: if (!(fails = b <= 0)) *value = a / b - (a % b < 0); break;
    case MODULO: if (!(fails = b <= 0)) *value = a % b + (a % b < 0 ? b : 0); break;
    case LESSER: *value = a < b ? a : b; break;
    case GREATER: *value = a > b ? a : b; break;
    case AND: *value = a & b; break;
    case OR: *value = a | b; break;
    case XOR: *value = a ^ b; break;
    case LOAD: *value = load(a, b); break;
    case REAL_ADD: *value = bits_of(real(a) + real(b)); break;
    case REAL_MULTIPLY: *value = bits_of(real(a) * real(b)); break;
    case REAL_DIVIDE: *value = bits_of(real(a) / real(b)); break;
    case REAL_ROOT: *value = bits_of(sqrt(real(a))); break;
    case REAL_LESS: *value = real(a) < real(b); break;
    case TO_SINGLE: *value = (union number){.single = real(a)}.half; break;
    case TO_DOUBLE: *value = bits_of((union number){.half = a}.single); break;
    case BUFFER:
      if (!(fails = !(allocation = allocation_with(shared->allocations, a, b)))) *value = allocation->buffer;
      break;
    case OFFSET:
      if (!(fails = !(allocation = allocation_at(shared->allocations, a)))) *value = a - allocation->start;
      break;
    case CALLERS_BUFFER: fails = !is_callers_buffer(shared, *value = a, b); break;
    case WORKSPACE: fails = !(*value = shared->slots[b].buffer) || shared->slots[b].size < a; break;
    case PINNED: {
      const enum verdict verdict = find_block(shared, a, match);
      if (verdict != MATCHED) return verdict;
      *value = match->block->address + match->block->used;
      break;
    }
    case IS_PINNED: *value = allocation_with(shared->pinned, a, b) != NULL; break;
    case EQUAL: holds = a == b; break;
    case UNEQUAL: holds = a != b; break;
    case LESS: holds = a < b; break;
    case AT_LEAST: holds = a >= b; break;
    default: fails = 1;
    }
    if (fails) return FOR_PYTHON;
    if (!holds) return *index = i, NO_PLAN;
  }
  return MATCHED;
}

enum verdict match_plan(const struct stream *stream, const struct call *call, struct match *match) {
  const struct plan *plan = first_plan(owner_of_plans(stream), &call->request, call->word_count);
  for (size_t index = 0;;) {
    if (!plan) return NO_PLAN;
    if (!has_registers(plan->instruction_count + 1)) return FOR_PYTHON;
    const enum verdict verdict = run(plan, &index, stream->shared, (const word *)call->request.words, match);
    if (verdict == MATCHED) break;
    if (verdict != NO_PLAN) return verdict;
    for (plan = plan->children; plan && plan->fork != index;) plan = plan->sibling;
  }
  match->word_count = plan->word_count;
  if (!plan->word_count || !(match->commands = malloc(plan->word_count * sizeof(word)))) return FOR_PYTHON;
  memcpy(match->commands, commands_of(plan), plan->word_count * sizeof(word));
  const struct patch *patches = patches_of(plan);
  for (word i = 0; i < plan->patch_count; i++) match->commands[patches[i].at] = registers[patches[i].source];
  return MATCHED;
}
