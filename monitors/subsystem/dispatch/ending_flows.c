#include "monitors/subsystem/dispatch/ending_flows.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/claim.h"
#include "txnlib/json/flow_progress.h"

/* Whether a handler may have begun it, and gave no answer. A later retry does not settle that. */
static bool was_cut_off(struct store *store, const struct entry *step)
{
    for (uint32_t left = step->events; left > 0; left--) {
        g_autoptr(json_object) event = json_tokener_parse(ledger_event(store, step, left - 1));
        const char *outcome = member_text(event, "outcome");
        if (outcome && !g_str_equal(outcome, result_ending_name(ENDING_RETRY)) &&
            !g_str_equal(outcome, result_ending_name(ENDING_STOPPED)))
            return !g_str_equal(outcome, result_ending_name(ENDING_FAILED));
    }
    return step->transaction.attempts == 0 && step->transaction.rerun;
}

/* Takes it out of any claim that has yet to begin it. False if one has. */
static bool take_back(struct dispatcher *dispatcher, uint64_t id)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));)
        for (uint32_t i = worker->claim.settled; worker->claim.active && i < worker->claim.count;
             i++)
            if (worker->claim.items[i].id == id)
                claim_recall(worker);
    return !claims_find(dispatcher, id);
}

static void skip_step(struct dispatcher *dispatcher, json_object *progress, json_object *planned,
                      bool has_just_returned)
{
    struct store *store = dispatcher->site->store;
    uint64_t id = member_count(planned, "id");
    enum txnmon_state state = ledger_state(store, id);
    if (state_is_final(state) || state == TXNMON_STATE_RUNNING || state == TXNMON_STATE_IN_DOUBT ||
        !take_back(dispatcher, id))
        return;
    struct entry step;
    work_load(store, id, &step);
    bool is_rejected = g_strcmp0(member_text(progress, "ending"), "rejected") == 0;
    /* An operator who gives a flow up has seen its failed steps. */
    bool is_decided = state == TXNMON_STATE_FAILED && !is_rejected && !has_just_returned;
    if (!is_decided && member_object(planned, "undo") && was_cut_off(store, &step))
        return;
    g_autofree char *cause = work_quote_cause(step.message);
    g_autofree char *message =
        g_strdup_printf("flow %" PRIu64 " was %s%s%s", step.transaction.parent,
                        is_rejected ? "rejected" : "given up", *cause ? " after: " : "", cause);
    const struct outcome outcome = work_own_outcome(message);
    work_move(dispatcher->work, &step, (struct move){TXNMON_STATE_SKIPPED, .outcome = &outcome});
}

void ending_flows_skip_steps(struct dispatcher *dispatcher, uint64_t id, uint64_t only)
{
    struct entry flow;
    if (!ledger_load(dispatcher->site->store, id, &flow) || !flow.progress)
        return;
    g_autoptr(json_object) progress = json_tokener_parse(flow.progress);
    /* One with nothing to undo is skipped at once, and nobody is to claim its step again. */
    struct entry returned;
    bool is_over = state_is_final(flow.state) && only &&
                   ledger_load(dispatcher->site->store, only, &returned) && returned.lease;
    if (!flow_progress_is_ending(progress) && !is_over)
        return;
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        if (flow_progress_open_part(step) == step && (!only || only == member_count(step, "id")))
            skip_step(dispatcher, progress, step, only != 0);
}

void ending_flows_note_move(struct dispatcher *dispatcher, uint64_t flow,
                            const struct entry *before, const struct entry *after,
                            const struct move *move)
{
    bool was_claimed = move->was_claimed || (before->state == TXNMON_STATE_RUNNING && after->lease);
    if (after->state == TXNMON_STATE_REJECTED)
        ending_flows_skip_steps(dispatcher, flow, 0);
    else if (after->state == TXNMON_STATE_FAILED ||
             (after->state == TXNMON_STATE_WAITING && (was_claimed || move->due)))
        ending_flows_skip_steps(dispatcher, flow, after->transaction.id);
}
