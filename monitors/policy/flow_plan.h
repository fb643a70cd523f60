/*
 * What a flow does next, from how its steps stand.
 *
 * It goes forward until it is ending, which is after a rejected step or when it is given up. Then
 * it starts no step, waits for those that are open, and undoes the done ones singly, the last
 * first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "txnlib/model/limits.h"

/* Of a step, or of its undo. */
enum flow_stage {
    FLOW_NOT_STARTED,
    FLOW_OPEN,
    FLOW_DONE,
    FLOW_NOT_DONE, /* it is finished, and has had no effect */
};

struct planned_step {
    uint64_t after[(LIMIT_STEPS + 63) / 64]; /* a bit for each; they all come before it */
    enum flow_stage stage;
    bool is_wanted; /* its `when` holds */
    bool has_undo;
    enum flow_stage undo;
    uint64_t order; /* higher for a step that was done later */
};

struct flow_plan {
    bool is_ending;
    unsigned count;
    struct planned_step *steps;
};

enum flow_action {
    FLOW_WAIT,
    FLOW_START,
    FLOW_PASS_OVER,
    FLOW_UNDO,
    FLOW_END,
};

static inline void flow_plan_link(struct planned_step *step, unsigned earlier)
{
    step->after[earlier / 64] |= UINT64_C(1) << earlier % 64;
}

/* The next action, which the plan then has as taken. If it is about a step, `*index` is set. */
enum flow_action flow_plan_next(struct flow_plan *plan, unsigned *index);
