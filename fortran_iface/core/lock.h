/* The one lock. It covers the streams, the plans and Python's backend, and nobody waits for the device with it. */
#pragma once

/* Each says whether it changed anything, since Python is not always called with the lock. */
int lock(void);
int unlock(void);
int try_lock(void);
