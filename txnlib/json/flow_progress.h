/*
 * A flow's progress: its steps as they were defined when it began, and how far it has come.
 *
 *     {"steps": [{"step", "transaction", "after": [], "outputs": [], "id", "state",
 *                 "when": {}, "undo": {"transaction", "id", "state", "order"}}],
 *      "outputs": {}, "ending", "cause"}
 *
 * A step and its undo are each a *part*. A part's `id` is null until it starts, and its `state`
 * until it is finished or passed over. `when` and `undo` are absent from a step that has none.
 * `order` counts the steps that were done, up to this one. `outputs` has what the finished steps
 * declared. `ending` is the state that a rejected or given-up flow is to have, and `cause` its
 * message. So the progress needs neither the reference data, nor a step that has been purged.
 */
#pragma once

#include "txnlib/json/member.h"
#include "txnlib/model/records.h"

#define FLOW_PASSED_OVER "passed_over"

/* Whether one from outside has that form. Every other function here needs one that does. */
bool flow_progress_is_sound(json_object *progress);

/* Each lends a step, or gives NULL. */
json_object *flow_progress_step_at(json_object *progress, size_t index);
json_object *flow_progress_step_named(json_object *progress, const char *name);

static inline bool flow_progress_is_ending(json_object *progress)
{
    return member_text(progress, "ending") != NULL;
}

/* Whether the step is open, or may yet start. */
bool flow_progress_is_left(json_object *progress, json_object *step);

/* Lends the step's undo if that is open or may yet start; otherwise it gives NULL. */
json_object *flow_progress_undo_left(json_object *progress, json_object *step);

/* Whether the data object has the values of the step's `when`. */
bool flow_progress_wants(json_object *progress, json_object *step, const struct records *submitted);

/* Whether the step has `name` in its `after`. */
bool flow_progress_is_after(json_object *step, const char *name);

/* Lends the step or its undo, whichever has started and is not finished; or gives NULL. */
json_object *flow_progress_open_part(json_object *step);

/* The id of that part, or 0. */
uint64_t flow_progress_open_id(json_object *step);

/* How many steps have this state. */
size_t flow_progress_count(json_object *progress, const char *state);

/* Keeps those of `outputs` that the step declares. Returns the first that is missing, or NULL. */
const char *flow_progress_take_outputs(json_object *progress, json_object *step,
                                       const struct records *outputs);

/*
 * The data object: the first record of `submitted`, with the outputs over it. It lasts until
 * `builder` changes. Returns NULL, or the limit that it is past.
 */
const char *flow_progress_data(json_object *progress, const struct records *submitted,
                               struct records_builder *builder, struct records *data);
