/* The instructions of plans. */
#include "evaluate.h"

#include "table.h"

#include <math.h>
#include <string.h>

static int is_callers_buffer(const struct shared *shared, word buffer, word least) {
  uint32_t type;
  word context, size;
  return buffer && !cl.memory_info(buffer, CL_MEM_TYPE, sizeof type, &type, NULL) && type == CL_MEM_OBJECT_BUFFER &&
         !cl.memory_info(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL) && context == shared->context &&
         !cl.memory_info(buffer, CL_MEM_SIZE, sizeof size, &size, NULL) && size >= least;
}

word event_status(word event) {
  int32_t progress;
  const int status = cl.event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
  return status ? status : progress;
}

word event_time(word event) {
  word time;
  const int status = cl.event_profile(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  return status ? status : time;
}

static enum verdict find_block(struct shared *shared, word size, struct expansion *expansion) {
  expansion->block = 0, expansion->pinned_size = size;
  for (struct block *block = shared->blocks; block < shared->blocks + BLOCKS; block++) {
    if (__atomic_load_n(&block->is_taken, __ATOMIC_ACQUIRE) || block->size < size) continue;
    if (block->size - block->used >= size) return expansion->block = (word)block, MATCHED;
    if (!expansion->block) expansion->block = (word)block;
  }
  return expansion->block ? BLOCK_FULL : NO_BLOCK;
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

/* Rounded down. Most divisors are powers of two. */
static word quotient(word a, word b) { return b & (b - 1) ? a / b - (a % b < 0) : a >> __builtin_ctzll(b); }

enum verdict evaluate(const struct plan *plan, size_t *index, const word *words, word *registers, struct shared *shared,
                      struct expansion *expansion) {
  for (size_t i = *index, count = plan->instruction_count; i < count; i++) {
    const struct instruction *instruction = plan->instructions + i;
    const word a = registers[instruction->a];
    const word b = instruction->operation & IMMEDIATE ? instruction->b : registers[instruction->b];
    word *value = registers + i;
    int holds = 1, fails = 0;
    switch (instruction->operation & ~IMMEDIATE) {
      case CONSTANT: *value = b; break;
      case WORD: *value = words[b]; break;
      case ADD: fails = __builtin_add_overflow(a, b, value); break;
      case SUBTRACT: fails = __builtin_sub_overflow(a, b, value); break;
      case MULTIPLY: fails = __builtin_mul_overflow(a, b, value); break;
      case DIVIDE:
        if (!(fails = b <= 0)) *value = quotient(a, b);
        break;
      case MODULO:
        if (!(fails = b <= 0)) *value = a - (uint64_t)quotient(a, b) * b;
        break;
      case LESSER: *value = a < b ? a : b; break;
      case GREATER: *value = a > b ? a : b; break;
      case AND: *value = a & b; break;
      case OR: *value = a | b; break;
      case XOR: *value = a ^ b; break;
      case BIT_LENGTH:
        if (!(fails = a < 0)) *value = a ? 64 - __builtin_clzll(a) : 0;
        break;
      case POWER_OF_TWO:
        if (!(fails = a < 0 || a > 62)) *value = INT64_C(1) << a;
        break;
      case REAL_ADD: *value = bits_of(real(a) + real(b)); break;
      case REAL_MULTIPLY: *value = bits_of(real(a) * real(b)); break;
      case REAL_DIVIDE: *value = bits_of(real(a) / real(b)); break;
      case REAL_ROOT: *value = bits_of(sqrt(real(a))); break;
      case REAL_LESS: *value = real(a) < real(b); break;
      case TO_SINGLE: *value = (union number){.single = real(a)}.half; break;
      case TO_DOUBLE: *value = bits_of((union number){.half = a}.single); break;
      case FROM_INTEGER: *value = bits_of(a); break;
      case LOAD: *value = load(a, b); break;
      case FIELD: *value = ((const word *)a)[b]; break;
      case FIND: *value = (word)table_find((const struct table *)b, a); break;
      case STREAM: *value = (word)shared; break;
      case CALLERS_BUFFER: fails = !is_callers_buffer(shared, *value = a, b); break;
      case PINNED: {
        const enum verdict verdict = find_block(shared, a, expansion);
        if (verdict != MATCHED) return verdict;
        const struct block *block = (const struct block *)expansion->block;
        *value = block->address + block->used;
        break;
      }
      case EVENT_STATUS: *value = event_status(a); break;
      case EVENT_TIME: *value = event_time(a); break;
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
