/* The format of plans, and of the state that a stream shares with Python. A version is frozen: a later one only adds.
   Python's side is plans/encoding.py, core/commands.py and core/library.py.

   A plan is words: three counts, then its instructions, its commands, and the patches that fill the commands in. */
#pragma once
#include "opencl.h"

enum { PLAN_VERSION = 2 };

/* Instruction i sets register i. `a` is a register; so is `b`, unless the operation has IMMEDIATE added. */
struct instruction {
  word operation, a, b;
};

enum operation {
  CONSTANT,      /* b */
  WORD,          /* word b of the request */
  ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO, /* division rounds down; an overflow leaves the call to Python */
  LESSER, GREATER, AND, OR, XOR,
  LOAD,          /* the b bytes, 4 or 8, at host address a */
  REAL_ADD, REAL_MULTIPLY, REAL_DIVIDE, REAL_ROOT, REAL_LESS, /* on the bits of doubles; the last gives 1 or 0 */
  TO_SINGLE, TO_DOUBLE,
  /* Each of these leaves the call to Python if there is no such thing. */
  BUFFER,        /* the buffer of the live allocation that has b bytes at device address a */
  OFFSET,        /* of device address a in its allocation */
  CALLERS_BUFFER,/* a, if it is a buffer of the stream's context with at least b bytes */
  WORKSPACE,     /* the buffer in slot b, with at least a bytes */
  PINNED,        /* the address of a bytes of pinned memory, whose first word is 0; at most one in a plan */
  /* Guards. If one fails, the plans that differ from this one first at that guard are tried. */
  EQUAL, UNEQUAL, LESS, AT_LEAST,
  IS_PINNED,     /* version 2: 1 if the program's own pinned memory has b bytes at host address a, else 0 */
  IMMEDIATE = 64,
};

struct patch {
  word at, source; /* the command word at `at` is register `source` */
};

/* Each is its kind, its length in words, and then its fields. A plan with no commands leaves the call to Python. */
enum command { LAUNCH, APPEND, WRITE, READ, COPY, ON_QUEUE, FOLLOW, WAIT, REPLY, STORE };

/* `rest` is the buffers, then the words of one struct argument. */
struct launch {
  word kernel, work_items, group, buffer_count, rest[];
};

/* An entry for a list kernel, which takes LIST_BUFFERS buffers and a struct of a count and `capacity` words of entries.
   It sees the words that follow the vectors, then n, then each vector's buffer index, offset and step.
   A work-item does the same indices of every entry, and a work-group finishes one entry before the next. */
struct append {
  word kernel, group, capacity, groups, one_group, n, vector_count;
  struct vector {
    word buffer, offset, step, is_written;
  } vectors[];
};
enum { LIST_BUFFERS = 8, LIST_WORDS = 512 };
enum one_group { NEVER, IF_NEEDED, ALWAYS }; /* whether a list with this entry runs as a single work-group */

/* WRITE and READ: between a buffer and lines in pinned memory, which version 1 takes to be packed. */
struct transfer {
  word buffer, offset, pitch, width, height, host, host_pitch;
};

/* Between host arrays of `size`-byte elements: the cells (i, j) with -ku <= i - j <= kl. Pitches count bytes. */
struct copy {
  word to, to_pitch, from, from_pitch, size, rows, cols, kl, ku;
};

struct store { /* the low `size` bytes of `value`, to the host */
  word address, size, value;
};

/* ON_QUEUE has a queue's index, for the commands that follow. A plan starts and ends on 0.
   FOLLOW has one too: later commands wait for what that queue holds now.
   WAIT has 0, or the address of a word that the last kernel sets. Only COPY, STORE and REPLY may come after it. */

struct answer { /* REPLY */
  word flags, bytes_moved, result, result_size;
};

enum { QUEUES = 2, SLOTS = 16, BLOCKS = 16 };

struct allocations {
  word count;
  const struct allocation {
    word start, usable, buffer;
  } *sorted;
};

/* Python owns this. Either side changes it only with the lock, but for the holder of a block, who gives it back without. */
struct shared {
  word queues[QUEUES], context, is_borrowed, is_unordered;
  word fault; /* the OpenCL status of a failure that no call has reported */
  const struct allocations *allocations;
  struct slot {
    word buffer, size;
  } slots[SLOTS];
  struct block { /* of pinned memory; queued commands may still read the first `used` bytes */
    word address, size, used, is_taken;
  } blocks[BLOCKS];
  /* Version 2. A stream that a program has made shares the plans of its leader, the default stream of its device. */
  const struct shared *leader;
  word takes_turns; /* with the leader: each one's commands wait for the other's earlier ones */
  word turns;       /* that it has taken: if this is unchanged, nothing has been queued */
  word finished;    /* the turn of a replayed call that has waited for the stream; set without the lock */
  word followed;    /* the leader's turn that follows all of this stream's, or 0 */
  const struct allocations *pinned;
};
