/*
 * A mark says which site and which worker, service or side command a process came from. It is kept
 * in the soft limit on file locks, which Linux does not enforce. Every descendant inherits it,
 * whatever becomes of its parent, session, environment or descriptors. So it finds what left its
 * process group and what outlived a crash, with no remembered process id.
 *
 * A hard limit may leave no room for it, and a program may reset its limits. A process with no mark
 * in its limit has the one that CONTROL_MARK_VARIABLE spells, as IDENTITY or IDENTITY:OWNER.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Owners from this one on are not process ids. */
#define MARK_FIRST_NAMED_OWNER (1 << 22)

/* With `owner` 0, it also stands for every other mark of that site. No process has the mark 0. */
uint64_t mark_of(const char *identity, pid_t owner);

/* Sets the calling process's limit, and is safe between a fork and an exec. 0 is no mark. */
void mark_set(uint64_t mark);

/* The mark whose owner is the calling process; 0 if it has only inherited one. */
uint64_t mark_own(void);

bool mark_is_on(pid_t pid, uint64_t mark);

/*
 * Sends a signal, which may be 0, to each other living process that has the mark and that `chooses`
 * accepts. NULL accepts all. Returns how many there were.
 */
unsigned mark_signal(uint64_t mark, int number, bool (*chooses)(pid_t pid, void *context),
                     void *context);

/* Kills them, and says if there were any. Only when there are none has each one stopped running. */
bool mark_kill(uint64_t mark);

/* Kills them, and blocks until they are gone or a second has passed. */
void mark_kill_and_wait(uint64_t mark);
