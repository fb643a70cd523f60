#include "monitors/policy/flow_plan.h"

static bool is_ready(const struct flow_plan *plan, unsigned index)
{
    const struct planned_step *step = &plan->steps[index];
    if (step->stage != FLOW_NOT_STARTED)
        return false;
    for (unsigned i = index; i-- > 0;)
        if (step->after[i / 64] >> i % 64 & 1 && plan->steps[i].stage < FLOW_DONE)
            return false;
    return true;
}

static enum flow_action go_forward(struct flow_plan *plan, unsigned *index)
{
    enum flow_action otherwise = FLOW_END;
    for (unsigned i = 0; i < plan->count; i++) {
        struct planned_step *step = &plan->steps[i];
        if (is_ready(plan, i)) {
            *index = i;
            step->stage = step->is_wanted ? FLOW_OPEN : FLOW_NOT_DONE;
            return step->is_wanted ? FLOW_START : FLOW_PASS_OVER;
        }
        if (step->stage < FLOW_DONE)
            otherwise = FLOW_WAIT;
    }
    return otherwise;
}

static enum flow_action go_back(struct flow_plan *plan, unsigned *index)
{
    struct planned_step *last = NULL;
    for (struct planned_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        if (step->stage == FLOW_OPEN || step->undo == FLOW_OPEN)
            return FLOW_WAIT;
        if (step->stage == FLOW_DONE && step->has_undo && step->undo == FLOW_NOT_STARTED &&
            (!last || step->order > last->order))
            last = step;
    }
    if (!last)
        return FLOW_END;
    *index = (unsigned)(last - plan->steps);
    last->undo = FLOW_OPEN;
    return FLOW_UNDO;
}

enum flow_action flow_plan_next(struct flow_plan *plan, unsigned *index)
{
    return plan->is_ending ? go_back(plan, index) : go_forward(plan, index);
}
