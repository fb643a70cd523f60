#include "refdata/settings/flow.h"

void flow_free(struct flow *flow)
{
    g_free(flow->name);
    g_free(flow->description);
    g_ptr_array_unref(flow->steps);
    g_strfreev(flow->fields);
    g_free(flow);
}

void flow_free_step(struct flow_step *step)
{
    g_free(step->name);
    g_free(step->type);
    g_strfreev(step->after);
    g_strfreev(step->outputs);
    json_object_put(step->when);
    g_free(step->undo);
    g_free(step);
}

json_object *flow_new_progress(const struct flow *flow)
{
    json_object *progress = json_object_new_object();
    json_object *steps = member_add_array(progress, "steps");
    for (guint i = 0; i < flow->steps->len; i++) {
        const struct flow_step *step = flow->steps->pdata[i];
        json_object *object = json_object_new_object();
        member_add_text(object, "step", step->name);
        member_add_text(object, "transaction", step->type);
        member_add_texts(object, "after", (const char *const *)step->after);
        member_add_texts(object, "outputs", (const char *const *)step->outputs);
        member_add_id(object, "id", 0);
        member_add_text(object, "state", NULL);
        if (step->when)
            json_object_object_add(object, "when", json_object_get(step->when));
        if (step->undo)
            member_add_text(member_add_object(object, "undo"), "transaction", step->undo);
        json_object_array_add(steps, object);
    }
    member_add_object(progress, "outputs");
    return progress;
}
