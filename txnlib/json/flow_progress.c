#include "txnlib/json/flow_progress.h"

#include "txnlib/json/flow_condition.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"

json_object *flow_progress_step_at(json_object *progress, size_t index)
{
    json_object *steps = member_array(progress, "steps");
    return index < member_length(steps) ? json_object_array_get_idx(steps, index) : NULL;
}

static size_t index_of(json_object *progress, const char *name)
{
    size_t i = 0;
    json_object *step;
    while ((step = flow_progress_step_at(progress, i)) &&
           !text_same_name(member_text(step, "step"), name))
        i++;
    return i;
}

json_object *flow_progress_step_named(json_object *progress, const char *name)
{
    return flow_progress_step_at(progress, index_of(progress, name));
}

static const char *text_at(json_object *array, size_t index)
{
    json_object *item = json_object_array_get_idx(array, index);
    return json_object_is_type(item, json_type_string) ? json_object_get_string(item) : "";
}

static bool is_name(json_object *step, const char *member)
{
    return member_text(step, member) && text_is_name(member_text(step, member));
}

static bool is_part_sound(json_object *part)
{
    static const char *const states[] = {"done", "skipped", "rejected", FLOW_PASSED_OVER, NULL};
    const char *state = member_text(part, "state");
    return is_name(part, "transaction") && (!state || g_strv_contains(states, state));
}

static bool is_step_sound(json_object *progress, size_t index)
{
    json_object *step = flow_progress_step_at(progress, index);
    json_object *after = member_array(step, "after");
    json_object *outputs = member_array(step, "outputs");
    json_object *undo = json_object_object_get(step, "undo");
    json_object *when = json_object_object_get(step, "when");
    bool sound = after && outputs && is_part_sound(step) &&
                 index_of(progress, member_text(step, "step")) == index &&
                 (!undo || is_part_sound(undo)) && (!when || flow_condition_is_sound(when));
    for (size_t i = 0; sound && i < member_length(after); i++)
        sound = index_of(progress, text_at(after, i)) < index;
    for (size_t i = 0; sound && i < member_length(outputs); i++)
        sound = *text_at(outputs, i) != '\0';
    return sound;
}

bool flow_progress_is_sound(json_object *progress)
{
    size_t count = member_length(member_array(progress, "steps"));
    json_object *outputs = member_object(progress, "outputs");
    if (count == 0 || count > LIMIT_STEPS || !outputs)
        return false;
    const char *ending = member_text(progress, "ending");
    bool sound = !ending || (member_text(progress, "cause") &&
                             (g_str_equal(ending, "rejected") || g_str_equal(ending, "skipped")));
    for (size_t i = 0; sound && i < count; i++)
        sound = is_name(flow_progress_step_at(progress, i), "step");
    for (size_t i = 0; sound && i < count; i++)
        sound = is_step_sound(progress, i);
    json_object_iter output;
    json_object_object_foreachC(outputs, output)
    {
        sound = sound && *output.key && json_object_is_type(output.val, json_type_string);
    }
    return sound;
}

bool flow_progress_is_left(json_object *progress, json_object *step)
{
    return !member_text(step, "state") &&
           (member_count(step, "id") > 0 || !flow_progress_is_ending(progress));
}

json_object *flow_progress_undo_left(json_object *progress, json_object *step)
{
    json_object *undo = member_object(step, "undo");
    bool may_start = undo && !member_text(undo, "state") &&
                     (g_strcmp0(member_text(step, "state"), "done") == 0 ||
                      flow_progress_is_left(progress, step));
    return may_start ? undo : NULL;
}

bool flow_progress_is_after(json_object *step, const char *name)
{
    json_object *after = member_array(step, "after");
    for (size_t i = 0; i < member_length(after); i++)
        if (text_same_name(text_at(after, i), name))
            return true;
    return false;
}

json_object *flow_progress_open_part(json_object *step)
{
    json_object *part = member_text(step, "state") ? member_object(step, "undo") : step;
    return member_count(part, "id") > 0 && !member_text(part, "state") ? part : NULL;
}

uint64_t flow_progress_open_id(json_object *step)
{
    return member_count(flow_progress_open_part(step), "id");
}

size_t flow_progress_count(json_object *progress, const char *state)
{
    size_t count = 0;
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        count += g_strcmp0(member_text(step, "state"), state) == 0;
    return count;
}

/* How the outputs spell a name, or NULL if they lack it. */
static const char *spelling_in(json_object *outputs, const char *name)
{
    json_object_iter output;
    json_object_object_foreachC(outputs, output)
    {
        if (text_same_name(output.key, name))
            return output.key;
    }
    return NULL;
}

bool flow_progress_wants(json_object *progress, json_object *step, const struct records *submitted)
{
    json_object *when = member_object(step, "when");
    if (!when)
        return true;
    json_object *outputs = member_object(progress, "outputs");
    struct records_cursor record = records_begin(submitted);
    bool has_record = records_next_record(&record);
    json_object_iter test;
    json_object_object_foreachC(when, test)
    {
        const char *output = spelling_in(outputs, test.key);
        const char *value = has_record ? records_find(&record, test.key) : NULL;
        if (!flow_condition_matches(test.val, output ? member_text(outputs, output) : value))
            return false;
    }
    return true;
}

const char *flow_progress_take_outputs(json_object *progress, json_object *step,
                                       const struct records *outputs)
{
    json_object *kept = member_object(progress, "outputs");
    json_object *declared = member_array(step, "outputs");
    struct records_cursor given = records_begin(outputs);
    bool has_any = records_next_record(&given);
    const char *missing = NULL;
    for (size_t i = 0; i < member_length(declared); i++) {
        const char *name = text_at(declared, i);
        const char *value = has_any ? records_find(&given, name) : NULL;
        const char *earlier = spelling_in(kept, name);
        if (value)
            member_add_text(kept, earlier ? earlier : name, value);
        else if (!missing)
            missing = name;
    }
    return missing;
}

const char *flow_progress_data(json_object *progress, const struct records *submitted,
                               struct records_builder *builder, struct records *data)
{
    json_object *outputs = member_object(progress, "outputs");
    struct records_cursor cursor = records_begin(submitted);
    const char *name;
    const char *value;
    records_clear(builder);
    records_add_record(builder);
    records_next_record(&cursor);
    while (records_next_field(&cursor, &name, &value))
        if (!spelling_in(outputs, name))
            records_add_field(builder, name, value);
    json_object_iter output;
    json_object_object_foreachC(outputs, output)
    {
        records_add_field(builder, output.key, json_object_get_string(output.val));
    }
    return records_view(builder, data) ? records_check(data) : "out of memory";
}
