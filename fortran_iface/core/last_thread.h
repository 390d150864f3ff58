#pragma once

/* From now on, the process ends with the program's last thread, although ours and the drivers' never end. */
void end_with_last_thread(void);
