/* Remote workers: they claim, extend, answer late or twice, give back, and vanish. */
#pragma once

#include "tests/unit/dispatch/simulation.h"

void claimants_reset(void);

/* One of them makes a request, and `answer` ends the turn. False if none has anything to do. */
bool claimants_step(void (*answer)(void));

/* The operator is about to interrupt it. */
void claimants_note_interrupt(uint64_t id);
