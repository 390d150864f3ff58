#pragma once

/* `finish` waits for queued work. It runs once, before any driver is torn down. */
void exit_after(void (*finish)(void));

/* Around each call. Once the process is exiting, begin_call holds other threads back, and returns 1. */
int begin_call(void);
void end_call(void);
int is_in_any_call(void);

/* After a call that used a driver. */
void watch_exit(void);

/* Around whatever may register exit handlers: loading a driver, compiling a kernel. The caller holds the lock. */
void begin_compiling(void);
void end_compiling(void);
int compiler_is_gone(void);
int exit_has_begun(void);

void prepare_to_exit(void);
int was_forked(void);
