/* The format of plans, and of all that the core shares with Python. clublas/core/format.py reads this file, so it has
   only enumerations, and structs of words and of other structs.

   A plan is words: three counts, then its instructions, its commands, and the patches that fill the commands in. */
#pragma once
#include "opencl.h"

/* Instruction i sets register i. `a` is a register; so is `b`, unless the operation has IMMEDIATE added. */
struct instruction {
  word operation, a, b;
};

enum operation {
  CONSTANT, /* b */
  WORD, /* word b of the request, or of the invocation */
  /* Division rounds down. An overflow leaves the call to Python. */
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  MODULO,
  LESSER,
  GREATER,
  AND,
  OR,
  XOR,
  BIT_LENGTH,
  POWER_OF_TWO,
  /* On the bits of doubles. */
  REAL_ADD,
  REAL_MULTIPLY,
  REAL_DIVIDE,
  REAL_ROOT,
  REAL_LESS, /* 1 or 0 */
  TO_SINGLE,
  TO_DOUBLE,
  FROM_INTEGER,
  /* These look at the world as it is before any command has run. */
  LOAD, /* the b bytes, 4 or 8, at host address a */
  FIELD, /* word b from host address a */
  FIND, /* the address of the last entry of table b whose key is at most a */
  STREAM, /* the address of the stream's `shared` */
  CALLERS_BUFFER, /* a, if it is a buffer of the stream's context with at least b bytes */
  PINNED, /* the address of a bytes of pinned memory, whose first word is 0; at most one in a call */
  EVENT_STATUS, /* OpenCL's, of event a */
  EVENT_TIME, /* at which event a passed, in nanoseconds */
  /* Guards. If one fails, the plans that differ from this one first at that guard are tried. */
  EQUAL,
  UNEQUAL,
  LESS,
  AT_LEAST,
  IMMEDIATE = 64,
};

struct patch {
  word at, source; /* the command word at `at` is register `source`; in ascending order */
};

/* Each is its kind, its length in words, and then the struct of its name. A plan with none leaves the call to Python.
   A buffer is an OpenCL buffer, a slot of the workspace, or 0: then a kernel's offset can be an address. */
enum command {
  /* These two are gone once a call is expanded. */
  INVOKE,
  NEED,
  /* These go to the stream's queue, in its turn. */
  LAUNCH,
  APPEND,
  DEFER,
  ONCE,
  SETTLE,
  TURN,
  TRANSFER,
  RECORD,
  FOLLOW,
  WAIT,
  /* These wait, and take no turn. */
  STAGE,
  FINISH,
  AWAIT,
  /* These keep the books. */
  INSERT,
  REMOVE,
  INCREASE,
  RELEASE,
  /* These touch only the caller's memory, or what the lock has covered since the call was expanded. */
  COPY,
  STORE,
  REPLY,
};

/* Stands for the commands of a function's plan, `count` times over. Word 0 becomes the number of each round. */
struct invoke {
  word function, count, words[];
};

struct need {
  word slot, size;
};

/* `kernel` is the address of one, so a choice among variants is arithmetic. `rest` is the buffers, and then the words
   of one struct argument. */
struct launch {
  word kernel, groups, buffer_count, rest[];
};

struct kernel {
  word handle, threads; /* 0 until it is built */
  word launched; /* bit 0 once it has run on a small grid, and bit 1 on a large one */
  word family, member;
};

/* An entry for a list kernel, which takes LIST_BUFFERS buffers and a struct of a count and `capacity` words of entries.
   `rest` is the vectors, and then further words. The kernel sees those, then n, then each vector's buffer index, offset
   and step. A work-item does the same indices of every entry, and a work-group finishes one entry before the next. */
struct append {
  word kernel, groups, capacity, one_group, n, vector_count, rest[];
};
struct vector {
  word buffer, offset, step, is_written;
};
enum { LIST_BUFFERS = 8, LIST_WORDS = 512 };
enum one_group { NEVER, IF_NEEDED, ALWAYS }; /* whether a list with this entry runs as a single work-group */

/* A launch that is put off until anything outside the stream could learn that its work is done, or until a SETTLE.
   Equal ones are made once. */
struct defer {
  word kernel, groups, buffer_count, rest[];
};

/* A launch that is left out if an equal one has been made lately, and nothing has been settled since. */
struct once {
  word kernel, groups, buffer_count, rest[];
};

/* Launches between ASIDE and BACK go to a queue of their own, where they follow all that came before. They run beside
   those between BACK and JOIN. */
struct turn {
  word way;
};
enum way { ASIDE, BACK, JOIN };

/* Between lines in a buffer and in pinned memory. All but `height` count bytes. */
struct transfer {
  word is_upload, buffer, offset, pitch, width, height, host, host_pitch;
};

/* Puts an event for all that is queued at the address `cell`, in place of the one there. */
struct record {
  word cell;
};

struct follow { /* later commands wait for it */
  word event;
};

/* For all that is queued. `flag` is 0, or the address of a word that the last kernel sets. */
struct wait {
  word flag;
};

/* Between a buffer, whose columns are `pitch` bytes apart, and pageable cells, on the second queue: the stream's
   kernels go on meanwhile. It passes through RING pieces of `chunk` bytes at `ring`, or with no ring goes directly. */
struct stage {
  word is_upload, buffer, offset, pitch, ring, chunk, host, host_step, host_pitch, size, rows, cols, kl, ku;
};
enum { RING = 4 };

/* For what streams hold now. It asks the driver nothing about those that are known to be idle. */
struct finish {
  word reach;
};
enum reach { WITH_FOLLOWERS, WHOLE_DEVICE }; /* followers take turns with it */

struct await {
  word event;
};

/* Sorted by key, between a first entry whose `size` is the least word and a last whose key is the greatest.
   The core owns the entries, which move at every change. */
struct table {
  word count, capacity, entries;
};
struct entry {
  word key, size, handle, tag, place;
};
struct insert {
  word table, key, size, handle, tag, place;
};
struct remove {
  word table, entry;
};

struct increase {
  word address, amount;
};

struct release {
  word event;
};

/* Between host arrays of `size`-byte elements: the cells (i, j) with -ku <= i - j <= kl. Steps, from row to row, and
   pitches count bytes. `unless` is 0, or the address of a 32-bit integer that must be 0 for the copy to be made. */
struct copy {
  word to, to_step, to_pitch, source, source_step, source_pitch, size, rows, cols, kl, ku, unless;
};

struct store { /* the low `size` bytes of `value`, to the host */
  word address, size, value;
};

/* REPLY. `result` is the address of a function's value or, if it has no size, an integer. */
struct answer {
  word flags, bytes_moved, result, result_size;
};

enum { QUEUES = 2, SLOTS = 40, BLOCKS = 32, MOST_UNBUILT = 64 };

struct slot {
  word buffer, size;
  word version; /* of what it holds, if that outlasts a call; 0 when it is new */
};

struct block { /* of pinned memory; queued commands may still read the first `used` bytes */
  word address, size, used, is_taken;
};

/* Python owns this. Either side changes it only with the lock, but for the holder of a block, who gives it back
 * without. */
struct shared {
  word key; /* what a request names the stream by: a handle, or a caller's queue */
  word is_listed; /* whether requests find it */
  word queues[QUEUES], context, device, is_borrowed, is_unordered, is_timed;
  word large_grid; /* in work-items */
  word fault; /* the OpenCL status of a failure that no call has reported */
  /* 0, or the address of two words: what kernels have left for the next wait, and the last such word that a wait has
     reported. Its low half is a status, and its high half tells calls apart. */
  word complaint;
  /* The default stream of its device, whose plans it shares. That one's is its own address. */
  word leader;
  word takes_turns; /* with the leader: each one's commands wait for the other's earlier ones */
  word turns; /* that it has taken: if this is unchanged, nothing has been queued */
  word finished; /* the latest turn that is known to be done; set without the lock */
  word followed; /* the leader's turn that follows all of this stream's, or 0 */
  word end; /* an event for the end of its latest turn, once one has been needed */
  word owed; /* the turn at which a call returned without CUDA's wait, since only a query could tell */
  struct table mirrors;
  struct slot slots[SLOTS]; /* the first stays empty */
  struct block blocks[BLOCKS];
};

enum verdict {
  MATCHED,
  NO_PLAN, /* for this path of `function`, or of the request if that is 0 */
  FOR_PYTHON, /* which will refuse the call, or plan it on plain integers */
  NO_BLOCK, /* of `pinned_size` bytes is free */
  BLOCK_FULL, /* `block` will do once the queue has drained */
  LACKING, /* kernels, or workspace */
};

/* One call's commands, with every invocation replaced. They owe nothing to the plans, which may be dropped while the
   call waits. */
struct expansion {
  word commands, length, capacity;
  word block, pinned_size;
  word function, words, word_count; /* the invocation at which it stopped */
  word has_first_launch, is_short, unbuilt_count;
  word needs[SLOTS]; /* bytes, and at least 1 for a slot that is used */
  word unbuilt[MOST_UNBUILT];
};

/* What follows the arguments of a call on a caller's queue. */
struct queueing {
  word queue_count, queues, awaited_count, awaited, events;
};
