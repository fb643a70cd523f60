/* What the programs share in starting a process, and in telling how one ended. */
#pragma once

#include <stdbool.h>

#include "txnlib/system/clock.h"

/* Opening a program may take its timeout, and at least this. */
#define SHORTEST_OPEN_TIMEOUT (10 * SECOND)

struct process_fate {
    char text[96];
};

/* Keeps any file from taking the place of a standard descriptor that was closed. Using a closed
 * input or output still fails; error output is dropped. */
bool process_reserve_standard_descriptors(void);

/* Closes a descriptor, unless it is -1, and sets it to that. */
void process_close(int *descriptor);

/* For the leader of a group, which then ends when this pipe's writing end closes: see control.h. */
bool process_arm_lifeline(int reading_end);

/* Between a fork and an exec: no signal is ignored or blocked, as a program expects. */
bool process_restore_signals(void);

/* Ends this process with that wait status, but dumps no core. */
_Noreturn void process_end_as(int status);

/* Such as "exited with status 2" or "was killed by SIGKILL (signal 9)", from what wait() gave. */
struct process_fate process_fate(int status);
