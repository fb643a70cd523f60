#include "monitors/subsystem/flows/flows.h"

#include "monitors/subsystem/flows/plan.h"
#include "monitors/subsystem/work/follow_ons.h"
#include "monitors/subsystem/work/restored.h"
#include "refdata/settings/admission.h"
#include "txnlib/json/flow_progress.h"

#define VARIABLE_PREFIX "flow/"

/* Each comes to a few milliseconds. */
enum {
    FLOWS_IN_A_TURN = 100,
    SEARCH_BUDGET = 20000,
};

struct flows *flows_new(struct work *work)
{
    struct flows *flows = g_new(struct flows, 1);
    *flows = (struct flows){work, work->site, .backlogs = g_ptr_array_new()};
    return flows;
}

void flows_free(struct flows *flows)
{
    g_ptr_array_unref(flows->backlogs);
    g_queue_clear_full(&flows->woken, g_free);
    records_release(&flows->data);
    g_free(flows);
}

json_object *flows_progress(const struct flows *flows, const struct entry *entry)
{
    if (entry->progress)
        return json_tokener_parse(entry->progress);
    const struct flow *flow = refdata_flow(flows->site->refdata, entry->transaction.type);
    return flow ? flow_new_progress(flow) : NULL;
}

uint64_t flows_done(struct store *store, const char *type)
{
    g_autofree char *name = site_variable_name(VARIABLE_PREFIX, type);
    return (uint64_t)store_number(store, name);
}

static void count_done(struct store *store, const char *type)
{
    g_autofree char *name = site_variable_name(VARIABLE_PREFIX, type);
    store_set_number(store, name, store_number(store, name) + 1);
}

static void fail(struct flows *flows, uint64_t id, const char *cause)
{
    const struct outcome outcome = work_own_outcome(cause);
    struct entry entry;
    work_load(flows->site->store, id, &entry);
    log_event(flows->site->log, work_source(flows->work, entry.transaction.type), id,
              "it cannot start, and needs repair: %s", cause);
    work_move(flows->work, &entry, (struct move){TXNMON_STATE_FAILED, .outcome = &outcome});
}

/* One that its program could not be given is stored as failed, where an operator can repair it. */
static void start(struct flows *flows, uint64_t id, json_object *progress, json_object *step,
                  bool undoes)
{
    json_object *part = undoes ? member_object(step, "undo") : step;
    struct entry flow;
    work_load(flows->site->store, id, &flow);
    struct lineage lineage;
    follow_on_lineage(&flow.transaction, &lineage);
    bool is_suspect = restored_may_have_run(flows->work, &flow);
    g_autofree char *key = g_strdup(flow.transaction.key);
    struct transaction row = TRANSACTION_EMPTY;
    row.type = member_text(part, "transaction");
    row.key = key;
    if (undoes)
        row.expires = ADMISSION_NO_EXPIRY;
    else if (flow.transaction.expires && !flow.progress)
        row.expires =
            CLAMP(transaction_expires_at(&flow.transaction) - clock_wall(), 1, LIMIT_DELAY);
    const char *excess =
        flow_progress_data(progress, &flow.transaction.records, &flows->data, &row.records);
    if (excess)
        row.records = (struct records){.count = 1, .names = {"", 1}};
    g_autofree char *fault = follow_on_check(flows->work, &lineage, &row);
    row.expires = excess || fault ? 0 : row.expires; /* an operator's retry is not too late */
    row.step = member_text(step, "step");
    uint64_t step_id = follow_on_accept(flows->work, &row);
    member_add_id(part, "id", step_id);
    if (*key)
        flows->site->commit.is_owed = true; /* its key waits for it, and it for the commit */
    if (excess || fault)
        fail(flows, step_id, excess ? excess : fault);
    else if (is_suspect)
        restored_suspect(flows->work, step_id);
}

static void describe_steps(GString *message, json_object *progress)
{
    size_t done = flow_progress_count(progress, "done");
    size_t passed = flow_progress_count(progress, FLOW_PASSED_OVER);
    size_t skipped = flow_progress_count(progress, "skipped");
    g_string_printf(message, "%zu step%s done", done, done == 1 ? "" : "s");
    if (passed > 0)
        g_string_append_printf(message, ", %zu passed over", passed);
    if (skipped > 0)
        g_string_append_printf(message, ", %zu skipped", skipped);
}

static void describe_undos(GString *message, json_object *progress)
{
    g_string_assign(message, member_text(progress, "cause"));
    size_t undone = 0;
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
        const char *state = member_text(member_object(step, "undo"), "state");
        if (g_strcmp0(state, "done") == 0)
            undone++;
        else if (state)
            g_string_append_printf(message, "; the undo of %s was %s", member_text(step, "step"),
                                   state);
    }
    if (undone > 0)
        g_string_append_printf(message, "; %zu step%s undone", undone, undone == 1 ? "" : "s");
}

static void finish(struct flows *flows, struct entry *flow, json_object *progress)
{
    enum txnmon_state to = TXNMON_STATE_DONE;
    g_autoptr(GString) message = g_string_new(NULL);
    if (flow_progress_is_ending(progress)) {
        state_parse(member_text(progress, "ending"), &to);
        describe_undos(message, progress);
    } else {
        describe_steps(message, progress);
        count_done(flows->site->store, flow->backlog->type);
    }
    struct outcome outcome = work_own_outcome(message->str);
    if (flow_progress_data(progress, &flow->transaction.records, &flows->data, &outcome.outputs))
        outcome.outputs = (struct records){0};
    work_move(flows->work, flow, (struct move){to, .outcome = &outcome});
}

/* Does all that can be done now. Returns whether the flow is at its end. */
static bool follow_plan(struct flows *flows, uint64_t id, json_object *progress)
{
    struct entry flow;
    work_load(flows->site->store, id, &flow);
    struct flow_plan plan = plan_of(progress, &flow.transaction.records);
    enum flow_action action;
    unsigned index;
    while ((action = flow_plan_next(&plan, &index)) != FLOW_WAIT && action != FLOW_END) {
        json_object *step = flow_progress_step_at(progress, index);
        if (action == FLOW_PASS_OVER)
            member_add_text(step, "state", FLOW_PASSED_OVER);
        else
            start(flows, id, progress, step, action == FLOW_UNDO);
    }
    g_free(plan.steps);
    return action == FLOW_END;
}

/* Stores the progress. Unless the flow is held or finished, it first starts what comes next. */
static void advance(struct flows *flows, uint64_t id, json_object *progress)
{
    bool ends = ledger_state(flows->site->store, id) == TXNMON_STATE_WAITING &&
                follow_plan(flows, id, progress);
    struct entry flow;
    work_load(flows->site->store, id, &flow);
    flow.detailed = true;
    flow.progress = member_line(progress);
    if (ends)
        finish(flows, &flow, progress);
    else if (state_is_final(flow.state))
        ledger_save(flows->site->store, &flow);
    else
        work_move(flows->work, &flow, work_move_to(&flow, flow.state));
}

static void begin(struct flows *flows, uint64_t id)
{
    struct entry entry;
    work_load(flows->site->store, id, &entry);
    /* The reference data may have changed since it was accepted. */
    const struct flow *flow = refdata_flow(flows->site->refdata, entry.transaction.type);
    g_autofree char *fault =
        !flow ? g_strdup_printf("the reference data no longer has flow %s", entry.transaction.type)
        : transaction_flow(&entry.transaction)
            ? g_strdup_printf("type %s has become a flow", flow->name)
            : admission_check(flows->work->admission, &entry.transaction);
    if (fault) {
        fail(flows, id, fault);
        return;
    }
    g_autoptr(json_object) progress = flow_new_progress(flow);
    advance(flows, id, progress);
}

/* NULL if the flow was skipped and then purged. */
static json_object *load_progress(struct flows *flows, uint64_t id, struct entry *flow)
{
    return id && ledger_load(flows->site->store, id, flow) && flow->progress
               ? json_tokener_parse(flow->progress)
               : NULL;
}

char *flows_check_outputs(struct flows *flows, const struct entry *step,
                          const struct records *outputs)
{
    struct entry entry;
    g_autofree char *name = g_strdup(step->transaction.step);
    g_autoptr(json_object) progress =
        load_progress(flows, transaction_flow(&step->transaction), &entry);
    json_object *declared = flow_progress_step_named(progress, name);
    if (!progress || !declared || state_is_final(entry.state) ||
        flow_progress_open_part(declared) != declared)
        return NULL;
    const char *missing = flow_progress_take_outputs(progress, declared, outputs);
    if (missing)
        return g_strdup_printf("step %s declares the output %s, which its handler did not give",
                               name, missing);
    struct records data;
    const char *excess =
        flow_progress_data(progress, &entry.transaction.records, &flows->data, &data);
    return excess ? g_strdup_printf("its outputs do not fit in the flow's data object: %s", excess)
                  : NULL;
}

/* The first cause stands. */
static void set_ending(json_object *progress, enum txnmon_state state, const char *cause)
{
    if (flow_progress_is_ending(progress))
        return;
    g_autofree char *text = work_quote_cause(cause);
    member_add_text(progress, "ending", state_name(state));
    member_add_text(progress, "cause", text);
}

/* Only the outputs of a done step have been checked, and the undos need a data object that fits. */
static void take_outputs_that_fit(struct flows *flows, const struct entry *flow,
                                  json_object *progress, json_object *step,
                                  const struct records *outputs)
{
    json_object *before = NULL;
    json_object_deep_copy(member_object(progress, "outputs"), &before, NULL);
    flow_progress_take_outputs(progress, step, outputs);
    struct records data;
    if (flow_progress_data(progress, &flow->transaction.records, &flows->data, &data))
        json_object_object_add(progress, "outputs", before);
    else
        json_object_put(before);
}

static void take_outcome(struct flows *flows, const struct entry *flow, json_object *progress,
                         json_object *step, enum txnmon_state state, const struct outcome *outcome)
{
    if (state == TXNMON_STATE_DONE) {
        flow_progress_take_outputs(progress, step, &outcome->outputs);
        json_object *undo = member_object(step, "undo");
        if (undo)
            member_add_count(undo, "order", flow_progress_count(progress, "done"));
    } else if (state == TXNMON_STATE_REJECTED) {
        take_outputs_that_fit(flows, flow, progress, step, &outcome->outputs);
        g_autofree char *cause =
            g_strdup_printf("step %s was rejected%s%s", member_text(step, "step"),
                            *outcome->message ? ": " : "", outcome->message);
        set_ending(progress, state, cause);
    }
}

static void finish_part(struct flows *flows, const struct entry *part,
                        const struct outcome *outcome)
{
    g_autofree char *name = g_strdup(part->transaction.step);
    uint64_t id = transaction_flow(&part->transaction);
    struct entry flow;
    g_autoptr(json_object) progress = load_progress(flows, id, &flow);
    json_object *step = progress ? flow_progress_step_named(progress, name) : NULL;
    json_object *finished = flow_progress_open_part(step);
    if (!finished)
        return;
    member_add_text(finished, "state", state_name(part->state));
    if (finished == step && !state_is_final(flow.state))
        take_outcome(flows, &flow, progress, step, part->state, outcome);
    advance(flows, id, progress);
}

bool flows_is_ending(const struct entry *flow)
{
    g_autoptr(json_object) progress = flow->progress ? json_tokener_parse(flow->progress) : NULL;
    return flow_progress_is_ending(progress);
}

bool flows_may_owe_undo(const struct entry *flow)
{
    g_autoptr(json_object) progress = flow->progress ? json_tokener_parse(flow->progress) : NULL;
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        if (member_count(step, "id") > 0 && flow_progress_undo_left(progress, step))
            return true;
    return false;
}

void flows_give_up(struct flows *flows, struct entry *flow, const char *cause)
{
    uint64_t id = flow->transaction.id;
    g_autoptr(json_object) progress = json_tokener_parse(flow->progress);
    set_ending(progress, TXNMON_STATE_SKIPPED, cause);
    flow->progress = member_line(progress);
    bool was_held = flow->state == TXNMON_STATE_HELD;
    work_move(flows->work, flow, (struct move){TXNMON_STATE_WAITING});
    if (!was_held) /* a release has resumed it already */
        advance(flows, id, progress);
}

static void resume(struct flows *flows, uint64_t id)
{
    struct entry flow;
    g_autoptr(json_object) progress = load_progress(flows, id, &flow);
    if (progress)
        advance(flows, id, progress);
}

char *flows_followers(struct flows *flows, const struct entry *step)
{
    g_autofree char *name = g_strdup(step->transaction.step);
    struct entry flow;
    g_autoptr(json_object) progress =
        load_progress(flows, transaction_flow(&step->transaction), &flow);
    if (!progress || state_is_final(flow.state) || flow_progress_is_ending(progress))
        return NULL;
    GString *names = g_string_new(NULL);
    json_object *other;
    for (size_t i = 0; (other = flow_progress_step_at(progress, i)); i++)
        if (flow_progress_is_after(other, name))
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                                   member_text(other, "step"));
    return g_string_free(names, names->len == 0);
}

bool flows_is_undo(struct flows *flows, const struct entry *part)
{
    uint64_t id = part->transaction.id;
    g_autofree char *name = g_strdup(part->transaction.step);
    struct entry flow;
    g_autoptr(json_object) progress =
        load_progress(flows, transaction_flow(&part->transaction), &flow);
    json_object *undo = member_object(flow_progress_step_named(progress, name), "undo");
    return member_count(undo, "id") == id;
}

GArray *flows_open_steps(const struct entry *flow)
{
    GArray *ids = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(json_object) progress = flow->progress ? json_tokener_parse(flow->progress) : NULL;
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++) {
        uint64_t id = flow_progress_open_id(step);
        if (id)
            g_array_append_val(ids, id);
    }
    return ids;
}

static void begin_if_waiting(struct flows *flows, struct entry *entry)
{
    if (entry->state != TXNMON_STATE_WAITING || entry->due || entry->place == PLACE_NOT_DUE ||
        entry->progress || !g_ptr_array_find(flows->backlogs, entry->backlog, NULL))
        return;
    uint64_t id = entry->transaction.id;
    /* It came due before its type became a flow, and a flow has no place on a queue. */
    if (entry->place)
        work_move(flows->work, entry, (struct move){TXNMON_STATE_WAITING});
    begin(flows, id);
}

/* Returns whether any may be left. */
static bool begin_some(struct flows *flows, unsigned priority)
{
    struct search search =
        work_search(flows->site->store, flows->cursors[priority] + 1,
                    BACKLOG_STATE(TXNMON_STATE_WAITING), flows->backlogs, SEARCH_BUDGET);
    search.priority = priority;
    struct entry entry;
    for (int left = FLOWS_IN_A_TURN;
         left > 0 && ledger_search(flows->site->store, &search, &entry);) {
        left -= !entry.progress;
        begin_if_waiting(flows, &entry);
    }
    flows->cursors[priority] = search.from - 1;
    return search.from <= search.last;
}

void flows_step(struct flows *flows)
{
    struct entry entry;
    for (int left = FLOWS_IN_A_TURN; left > 0 && flows->woken.length > 0; left--) {
        g_autofree uint64_t *id = g_queue_pop_head(&flows->woken);
        if (ledger_load(flows->site->store, *id, &entry))
            begin_if_waiting(flows, &entry);
    }
    flows->behind = false;
    unsigned priorities = backlog_priorities(flows->backlogs);
    for (unsigned priority = PRIORITY_FIRST; priorities >> priority; priority++)
        if (priorities & 1U << priority && begin_some(flows, priority))
            flows->behind = true;
    flows->behind |= flows->woken.length > 0;
    if (flows->behind)
        site_turn_by(flows->site, 0);
}

void flows_note_move(struct flows *flows, const struct entry *before, const struct entry *after,
                     const struct move *move)
{
    uint64_t id = after->transaction.id;
    uint64_t flow = transaction_flow(&after->transaction);
    if (after->state == before->state && after->progress)
        return;
    if (flow && state_is_final(after->state)) {
        finish_part(flows, after, move->outcome);
    } else if (after->progress && after->state == TXNMON_STATE_WAITING) {
        resume(flows, id);
    } else if (after->state == TXNMON_STATE_WAITING &&
               g_ptr_array_find(flows->backlogs, after->backlog, NULL)) {
        if (id <= flows->cursors[ledger_priority(after)])
            g_queue_push_tail(&flows->woken, g_memdup2(&id, sizeof id));
        site_turn_by(flows->site, 0);
    }
}

struct records flows_data(struct flows *flows, const struct entry *flow)
{
    g_autoptr(json_object) progress = json_tokener_parse(flow->progress);
    struct records data;
    return flow_progress_data(progress, &flow->transaction.records, &flows->data, &data)
               ? (struct records){0}
               : data;
}
