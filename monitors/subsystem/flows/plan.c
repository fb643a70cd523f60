#include "monitors/subsystem/flows/plan.h"

#include "refdata/settings/names.h"

static enum flow_stage stage_of(json_object *part)
{
    const char *state = member_text(part, "state");
    if (state)
        return g_str_equal(state, "done") ? FLOW_DONE : FLOW_NOT_DONE;
    return member_count(part, "id") > 0 ? FLOW_OPEN : FLOW_NOT_STARTED;
}

struct flow_plan plan_of(json_object *progress, const struct records *submitted)
{
    unsigned count = (unsigned)member_length(member_array(progress, "steps"));
    struct planned_step *steps = g_new(struct planned_step, count);
    g_autoptr(GHashTable) indexes = names_table_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        json_object *step = flow_progress_step_at(progress, i);
        json_object *undo = member_object(step, "undo");
        g_hash_table_insert(indexes, (char *)member_text(step, "step"), GUINT_TO_POINTER(i));
        steps[i] = (struct planned_step){
            .stage = stage_of(step),
            .has_undo = undo != NULL,
            .undo = stage_of(undo),
            .order = member_count(undo, "order"),
        };
        if (steps[i].stage != FLOW_NOT_STARTED)
            continue;
        steps[i].is_wanted = flow_progress_wants(progress, step, submitted);
        json_object *after = member_array(step, "after");
        for (size_t j = 0; j < member_length(after); j++) {
            const char *name = json_object_get_string(json_object_array_get_idx(after, j));
            flow_plan_link(&steps[i], GPOINTER_TO_UINT(g_hash_table_lookup(indexes, name)));
        }
    }
    return (struct flow_plan){flow_progress_is_ending(progress), count, steps};
}
