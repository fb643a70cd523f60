/* What must hold of the store and of the attempts, by a plain search of all the work. */
#pragma once

#include "tests/unit/dispatch/simulation.h"

/* Each simulated handler also writes its id as a key of POSTED. */
static inline bool has_follow_on(const struct transaction *transaction)
{
    return transaction->id % 5 == 0 && transaction->generation == 0;
}

void oracle_reset(void);

/* After each turn and each start: order, once-only posting, and that no commit is lost. */
void oracle_check_store(void);

/* `claim` is a number that no other claim has. */
void oracle_begin_attempt(const struct transaction *row, unsigned claim);

/* A crash of the subsystem is a power cut, which may take the record of any attempt. */
void oracle_note_crash(void);

/* `will_post` unless the attempt failed, or has a follow-on that must be refused. */
void oracle_end_attempt(uint64_t id, bool will_post);

bool oracle_is_running(uint64_t id);

/* Its handler or an operator has asked for another attempt. */
void oracle_allow_rerun(uint64_t id);

/* When nothing more will happen by itself: whatever is unfinished must need an operator. */
void oracle_check_rest(void);

/* For a claim that is given back. */
void oracle_forget_attempt(uint64_t id);
