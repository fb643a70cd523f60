/* A transaction's states: their names, and which may follow which. */
#pragma once

#include <stdbool.h>

#include "txnmon.h"

enum {
    STATE_COUNT = TXNMON_STATE_REJECTED + 1
};

const char *state_name(enum txnmon_state state);

/* Reads a name in any letter case. */
bool state_parse(const char *name, enum txnmon_state *state);

bool state_may_become(enum txnmon_state from, enum txnmon_state to);

/* Done, skipped or rejected: nothing follows. */
bool state_is_final(enum txnmon_state state);

/* Held, failed or in doubt: only an operator moves it on. */
bool state_needs_operator(enum txnmon_state state);

/* The outcome that a remote worker names, in any letter case; 0 for another name, or NULL. */
enum txnmon_outcome outcome_named(const char *name);
