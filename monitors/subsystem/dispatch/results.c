#include "monitors/subsystem/dispatch/results.h"

#include <signal.h>
#include <sys/wait.h>

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/locks.h"
#include "monitors/subsystem/work/follow_ons.h"
#include "txnlib/system/process.h"

/*
 * Accepts the follow-ons of a result that is done. If they are refused, or a step's outputs are,
 * it becomes a failure, whose message is returned to be freed.
 */
static char *accept_or_refuse(struct worker *worker, uint32_t index, struct result *result)
{
    const struct dispatcher *dispatcher = worker->queue->dispatcher;
    char *refusal = NULL;
    if (worker->claim.has_steps && transaction_flow(&claim_entry(worker, index)->transaction))
        refusal =
            flows_check_outputs(dispatcher->flows, claim_entry(worker, index), &result->outputs);
    if (!refusal && result->follow_ons.size > 0) {
        refusal =
            follow_ons_accept(dispatcher->work, claim_entry(worker, index), result->follow_ons);
        result->outputs = refusal ? (struct records){0} : result->outputs;
    }
    if (refusal) {
        result->ending = ENDING_FAILED;
        result->message = refusal;
        worker->locks.are_stale = true; /* it has cached writes that are not made */
    }
    return refusal;
}

/* A main program that dies of its own fault would only do so again. */
static bool is_abend(const struct program *program, const struct result *result)
{
    return program->main && result->ending == ENDING_CRASHED &&
           (result->exit_status >= 0 || result->signal == SIGSEGV || result->signal == SIGBUS ||
            result->signal == SIGFPE || result->signal == SIGILL || result->signal == SIGABRT);
}

static struct verdict judge(const struct worker *worker, const struct result *result,
                            const struct entry *entry)
{
    const struct program *program = worker->route->program;
    if (result->ending == ENDING_DONE)
        return retry_judge(program, result->ending, entry->charged);
    struct program as_it_ran = *program;
    as_it_ran.hold_after_crash = worker_runs_once(worker);
    as_it_ran.retries = is_abend(program, result) ? 0 : program->retries;
    return attempt_judge(&as_it_ran, entry, result);
}

static void conclude(struct worker *worker, uint32_t index, struct result *result)
{
    struct claim *claim = &worker->claim;
    worker->site->commit.is_posting = true;
    g_autofree char *refusal =
        result->ending == ENDING_DONE ? accept_or_refuse(worker, index, result) : NULL;
    if (result->ending == ENDING_RETRY && result_buffer_saw_stop(worker->result_buffer, index))
        result->ending = retry_after_stop(claim_entry(worker, index)->transaction.attempts);
    struct verdict verdict = judge(worker, result, claim_entry(worker, index));
    if (verdict.posts) {
        locks_post(worker, &claim_entry(worker, index)->transaction, result->writes);
        if (worker->locks.has_new_type)
            locks_learn_type(worker, queue_type_of(&claim->entries[index]));
        claim->last_claim.done++;
        claim->last_claim.busy += MIN(result->duration, DAY);
    } else if (result->ending == ENDING_REJECTED) {
        locks_learn_dropped_writes(worker, result);
        /* Its key goes on, and so does the claim. */
        claim->last_claim.done++;
        claim->last_claim.busy += MIN(result->duration, DAY);
    } else {
        locks_learn_dropped_writes(worker, result);
        claim->last_claim.was_cut_short = true;
        claim_recall(worker);
    }
    attempt_settle(worker, claim->items[index], claim_entry(worker, index), result, verdict);
    worker->site->commit.is_posting = false;
}

static void settle(struct worker *worker, struct result *result)
{
    struct claim *claim = &worker->claim;
    if (claim->refusal.ending && result->ending == ENDING_INTERRUPTED)
        refusal_clear(&claim->refusal);
    if (claim->refusal.ending) {
        result->ending = claim->refusal.ending;
        result->retry_after = 0;
        result->message = claim->refusal.message;
        result->outputs = (struct records){0};
        result->exit_status = -1;
        result->signal = 0;
    }
    worker->used = true;
    worker->last_used_at = (int64_t)((uint64_t)result->started_at + (uint64_t)result->duration);
    conclude(worker, claim->settled++, result);
    locks_end_attempt(worker, result);
    if (claim->refusal.ending)
        refusal_clear(&claim->refusal);
}

void results_distrust(struct worker *worker)
{
    worker->claim.garbled = true;
    worker_kill(worker, 0);
}

/* False if it is not settled. */
static bool take_result(struct worker *worker, struct reader *in)
{
    struct claim *claim = &worker->claim;
    struct result result;
    if (claim->settled == claim->count || !result_read(in, &result) ||
        result.ending > ENDING_CRASHED || !access_are_writes(result.writes)) {
        results_distrust(worker);
        return false;
    }
    if (claim->items[claim->settled].id == claim->interrupted) {
        result.ending = ENDING_CRASHED;
        result.retry_after = 0;
        result.outputs = (struct records){0};
    }
    /* What a dead command or coprocess left running must end before there is a retry. */
    if (result.ending == ENDING_CRASHED && worker->state != WORKER_CLEARED) {
        worker_kill(worker, 0);
        return false;
    }
    if (result.ending == ENDING_CRASHED && worker->kill_reason) {
        result.ending = worker->kill_reason;
        result.message = "";
    }
    settle(worker, &result);
    return true;
}

void results_collect(struct worker *worker)
{
    struct claim *claim = &worker->claim;
    struct bytes results =
        claim->active ? result_buffer_results(worker->result_buffer) : (struct bytes){0};
    if (results.size <= claim->read || claim->garbled)
        return;

    buffer_append(&worker->results, results.data + claim->read, results.size - claim->read);
    for (struct reader in = reader_of(buffer_bytes(&worker->results));
         in.left > 0 && take_result(worker, &in);)
        claim->read = results.size - in.left;
    buffer_clear(&worker->results);
}

static void settle_death(struct worker *worker)
{
    int status = worker->wait_status;
    int64_t now = worker->site->now;
    int64_t duration =
        now - CLAMP(result_buffer_begun_at(worker->result_buffer), worker->claim.sent_at, now);
    bool is_own = !worker->kill_reason && status >= 0;
    g_autofree char *message =
        is_own ? g_strconcat("the handler ", process_fate(status).text, NULL) : g_strdup("");
    struct result result = {
        .ending = worker->kill_reason ? worker->kill_reason : ENDING_CRASHED,
        .started_at = clock_wall() - duration,
        .duration = duration,
        .exit_status = is_own && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
        .signal = status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .message = message,
    };
    settle(worker, &result);
}

void results_step(struct worker *worker)
{
    struct claim *claim = &worker->claim;
    if (!claim->active)
        return;
    results_collect(worker);
    if (worker->state == WORKER_CLEARED) {
        bool had_one = claim->settled < claim->count &&
                       (claim_begun(worker) > claim->settled || claim->garbled ||
                        claim->items[claim->settled].id == claim->interrupted);
        if (had_one && !worker->unavailable)
            settle_death(worker);
        claim_end(worker);
    } else if (claim->ended && !claim->garbled &&
               claim->read == result_buffer_results(worker->result_buffer).size) {
        claim_end(worker);
    } else {
        claim_watch_time(worker);
    }
}

void results_collect_all(struct dispatcher *dispatcher)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));)
        results_collect(worker);
}

void results_recall_all(struct dispatcher *dispatcher)
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        claim_recall(worker);
        results_collect(worker);
    }
}
