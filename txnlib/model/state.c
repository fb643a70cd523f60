#include "txnlib/model/state.h"

#include "txnlib/model/text.h"

#define TO(state) (1U << TXNMON_STATE_##state)

/* A claim is not stored as a rule, so the store sees waiting work reach its outcome directly. */
static const struct {
    const char *name;
    unsigned successors;
} states[STATE_COUNT] = {
    [TXNMON_STATE_WAITING] = {"waiting", TO(WAITING) | TO(RUNNING) | TO(HELD) | TO(DONE) |
                                             TO(FAILED) | TO(IN_DOUBT) | TO(SKIPPED) |
                                             TO(REJECTED)},
    [TXNMON_STATE_RUNNING] = {"running",
                              TO(WAITING) | TO(DONE) | TO(FAILED) | TO(IN_DOUBT) | TO(REJECTED)},
    [TXNMON_STATE_HELD] = {"held", TO(WAITING) | TO(SKIPPED)},
    [TXNMON_STATE_DONE] = {"done", 0},
    [TXNMON_STATE_FAILED] = {"failed", TO(WAITING) | TO(DONE) | TO(SKIPPED)},
    [TXNMON_STATE_IN_DOUBT] = {"in_doubt", TO(WAITING) | TO(DONE) | TO(SKIPPED)},
    [TXNMON_STATE_SKIPPED] = {"skipped", 0},
    [TXNMON_STATE_REJECTED] = {"rejected", 0},
};

const char *state_name(enum txnmon_state state)
{
    return states[state].name;
}

bool state_parse(const char *name, enum txnmon_state *state)
{
    for (int i = 0; i < STATE_COUNT; i++) {
        if (text_same_name(name, states[i].name)) {
            *state = (enum txnmon_state)i;
            return true;
        }
    }
    return false;
}

bool state_may_become(enum txnmon_state from, enum txnmon_state to)
{
    return states[from].successors & 1U << to;
}

bool state_is_final(enum txnmon_state state)
{
    return states[state].successors == 0;
}

bool state_needs_operator(enum txnmon_state state)
{
    return (TO(HELD) | TO(FAILED) | TO(IN_DOUBT)) & 1U << state;
}

enum txnmon_outcome outcome_named(const char *name)
{
    static const char *const names[] = {
        [TXNMON_DONE] = "done",
        [TXNMON_RETRY] = "retry",
        [TXNMON_FAILED] = "failed",
        [TXNMON_REJECTED] = "rejected",
    };
    for (unsigned i = TXNMON_DONE; name && i < sizeof names / sizeof *names; i++)
        if (text_same_name(name, names[i]))
            return (enum txnmon_outcome)i;
    return 0;
}
