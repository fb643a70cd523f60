/* Keeps txnmon-guard running. It is a side command, and so ends with the subsystem. */
#pragma once

#include "monitors/subsystem/base/child.h"

/* Zeros to begin with. */
struct guard {
    struct side_command *command;
    int64_t not_before; /* its next start, by clock_steady() */
};

/* In every turn of a started site that has a lease. */
void guard_step(struct guard *guard, struct site *site);

void guard_close(struct guard *guard);
