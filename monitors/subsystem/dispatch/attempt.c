#include "monitors/subsystem/dispatch/attempt.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/attempt_file.h"
#include "txnlib/store/ledger/business_days.h"

enum {
    RECOVERED_IN_A_COMMIT = 4096
};

json_object *attempt_to_json(const struct result *result, const char *error_output)
{
    json_object *event = json_object_new_object();
    member_add_text(event, "event", "attempt");
    member_add_time(event, "started_at", result->started_at);
    member_add_seconds(event, "duration", result->duration);
    member_add_text(event, "outcome", result_ending_name(result->ending));
    json_object_object_add(event, "exit_status",
                           result->exit_status < 0 ? NULL
                                                   : json_object_new_int(result->exit_status));
    member_add_id(event, "signal", (uint64_t)result->signal);
    member_add_text(event, "message", result->message);
    member_add_text(event, "error_output", error_output);
    if (result->retry_after)
        member_add_seconds(event, "retry_after", result->retry_after);
    return event;
}

struct verdict attempt_judge(const struct program *program, const struct entry *entry,
                             const struct result *result)
{
    struct verdict verdict = retry_judge(program, result->ending, entry->charged);
    verdict.delay =
        retry_choose_delay(program, verdict, entry->transaction.id, result->retry_after);
    return verdict;
}

int64_t attempt_named_delay(struct store *store, const struct entry *entry)
{
    for (uint32_t ordinal = entry->events; ordinal > 0; ordinal--) {
        g_autoptr(json_object) event = json_tokener_parse(ledger_event(store, entry, ordinal - 1));
        if (g_strcmp0(member_text(event, "event"), "attempt") == 0)
            return member_seconds(event, "retry_after");
    }
    return 0;
}

/* The message for an ending that the subsystem decided. The caller frees it. */
static char *explain(const struct result *result, const struct program *program)
{
    switch (result->ending) {
    case ENDING_TIMED_OUT:
        return g_strdup_printf("it ran past its timeout of %g s",
                               (double)program->timeout / SECOND);
    case ENDING_INTERRUPTED:
        return g_strdup("an operator interrupted it");
    case ENDING_CUT_SHORT:
        return g_strdup("it was cut short, because its monitor stopped or died");
    default:
        return NULL;
    }
}

static void add_output(json_object *event, struct worker *worker)
{
    const struct program *program = worker->route->program;
    const GString *output = worker->error_output;
    g_autofree char *text = program->main ? display_text(&worker->display, program->record_encoding)
                                          : g_utf8_make_valid(output->str, (gssize)output->len);
    member_add_text(event, program->main ? "display" : "error_output", text);
}

/* `worker` is NULL for an attempt under an earlier subsystem, or if its output is another's. */
static void record(struct store *store, struct entry *entry, const struct result *result,
                   struct worker *worker)
{
    g_autoptr(json_object) event = attempt_to_json(result, "");
    const struct refusal *refusal = worker ? &worker->claim.refusal : NULL;
    if (worker)
        add_output(event, worker);
    if (result->started_at == 0) {
        member_add_text(event, "duration", NULL);
        member_add_time(event, "found_at", clock_wall());
    }
    if (refusal && refusal->ending) {
        member_add_text(event, "message", refusal->message_with_keys);
        json_object_object_add(event, "waits", json_object_get(refusal->waits));
    }
    ledger_add_event(store, entry, member_line(event));
    entry->message = result->message;
}

static struct outcome outcome_of(const struct result *result)
{
    return (struct outcome){
        .finished_at = (int64_t)((uint64_t)result->started_at + (uint64_t)result->duration),
        .duration = result->duration,
        .exit_status = result->exit_status,
        .message = result->message,
        .outputs = result->outputs,
    };
}

static const char *ending_words(enum ending ending)
{
    if (ending == ENDING_DEADLOCK)
        return "ended in a deadlock";
    if (ending == ENDING_STOPPED)
        return "stopped as it was asked to";
    return ending == ENDING_RETRY ? "asked for a retry" : result_ending_name(ending);
}

static void log_failure(const struct queue *queue, const struct entry *entry,
                        const struct result *result, struct verdict verdict, const char *message)
{
    char next[64];
    if (verdict.state == TXNMON_STATE_WAITING && verdict.delay == 0)
        g_strlcpy(next, "trying again at once", sizeof next);
    else if (verdict.state == TXNMON_STATE_WAITING)
        g_snprintf(next, sizeof next, "trying again in %g s", (double)verdict.delay / SECOND);
    else if (verdict.state == TXNMON_STATE_FAILED)
        g_strlcpy(next, "it needs repair", sizeof next);
    else
        g_snprintf(next, sizeof next, "it is %s", state_name(verdict.state));
    log_event(queue->site->log, queue_source(queue), entry->transaction.id, "attempt %u %s; %s: %s",
              entry->transaction.attempts, ending_words(result->ending), next, message);
}

static void measure(struct queue *queue, const struct entry *entry, const struct result *result)
{
    queue->counters.attempts[result->ending]++;
    histogram_add(&queue->counters.running_times, 0, result->duration);
    if (entry->transaction.attempts == 0)
        histogram_add(&queue->counters.waiting_times, transaction_ready_at(&entry->transaction),
                      result->started_at);
}

static void move(struct work *work, struct entry *entry, const struct result *result,
                 struct verdict verdict, bool was_claimed)
{
    const struct outcome outcome = outcome_of(result);
    entry->transaction.attempts++;
    entry->charged = verdict.charged;
    work_move(work, entry,
              (struct move){
                  .to = verdict.state,
                  .due = verdict.delay > 0 ? clock_wall() + verdict.delay : 0,
                  .outcome = verdict.completes ? &outcome : NULL,
                  .was_claimed = was_claimed,
              });
}

/* Work that posts after its day has closed keeps the date that its handler was given. */
static void note_if_after_close(const struct worker *worker, const struct entry *entry)
{
    const char *date = worker->claim.business_date;
    if (memcmp(date, business_days_date(worker->site->store), DATE_SIZE) == 0)
        return;
    business_days_note_late(worker->site->store, entry->transaction.id, date);
    log_event(worker->site->log, queue_source(worker->queue), entry->transaction.id,
              "it has the business date %s, and posted after that day's close", date);
}

void attempt_settle(struct worker *worker, struct claimed_item claimed, struct entry *entry,
                    const struct result *given, struct verdict verdict)
{
    const struct program *program = worker->route->program;
    struct result result = *given;
    g_autofree char *explanation = *result.message ? NULL : explain(&result, program);
    if (explanation)
        result.message = explanation;
    if (!verdict.posts || program->kind == PROGRAM_COMMAND || program->main)
        error_output_read(worker, entry->transaction.id);
    if (claimed.key_queue)
        schedule_release(worker->queue->schedule, claimed);
    measure(worker->queue, entry, &result);
    if (verdict.posts)
        note_if_after_close(worker, entry);

    /* The usual attempt is the first, and done, and silent. Its completion says all there is. */
    if (verdict.posts && worker->claim.settled < worker->claim.output_at) {
        if (entry->detailed)
            record(worker->site->store, entry, &result, NULL);
    } else if (entry->detailed || !verdict.posts || worker->error_output->len > 0) {
        record(worker->site->store, entry, &result, worker);
        error_output_forget(worker);
    }
    move(worker->queue->dispatcher->work, entry, &result, verdict, claimed.key_queue != NULL);
    if (verdict.posts)
        worker->done++;
    else if (verdict.state != TXNMON_STATE_REJECTED)
        log_failure(worker->queue, entry, &result, verdict,
                    worker->claim.refusal.ending ? worker->claim.refusal.message_with_keys
                                                 : result.message);
    if (worker->route->cause && !worker->unavailable)
        route_clear_fault(worker->route);
}

void attempt_settle_remote(struct entry *entry, const struct result *result, json_object *event)
{
    const struct type *type = queue_type_of(entry);
    struct queue *queue = type->queue;
    /* A reload may have removed its program, and with that its retries. */
    struct program as_claimed = type->route ? *type->route->program : (struct program){0};
    as_claimed.hold_after_crash = entry->doubtful;
    struct verdict verdict = attempt_judge(&as_claimed, entry, result);
    measure(queue, entry, result);
    ledger_add_event(queue->site->store, entry, member_line(event));
    entry->message = result->message;
    move(queue->dispatcher->work, entry, result, verdict, false);
    if (!verdict.posts && verdict.state != TXNMON_STATE_REJECTED)
        log_failure(queue, entry, result, verdict, result->message);
}

static const struct result KILLED = {
    .ending = ENDING_CUT_SHORT,
    .exit_status = -1,
    .message = "it was cut short, because the subsystem died",
};

static void recover_running(struct dispatcher *dispatcher, struct entry *entry)
{
    uint64_t id = entry->transaction.id;
    struct result result = KILLED;
    record(dispatcher->site->store, entry, &result, NULL);
    result.started_at = clock_wall(); /* which dates its completion */
    const struct program as_it_ran = {.hold_after_crash = entry->doubtful};
    move(dispatcher->work, entry, &result, retry_judge(&as_it_ran, result.ending, entry->charged),
         false);
    log_event(dispatcher->site->log, LOG_SUBSYSTEM, id, "%s; it is %s", result.message,
              state_name(entry->state));
}

/* Counts the attempts that the store lacks. Their transactions keep their states and places. */
static void recover_begun(struct site *site, const GArray *begun)
{
    uint64_t count = 0;
    for (guint i = 0; i < begun->len; i++) {
        const struct begun_attempt *each = &g_array_index(begun, struct begun_attempt, i);
        struct entry entry;
        if (each->id > store_totals(site->store)->last_id ||
            !ledger_load(site->store, each->id, &entry) || state_is_final(entry.state) ||
            each->attempt != entry.transaction.attempts + UINT64_C(1))
            continue;
        record(site->store, &entry, &KILLED, NULL);
        entry.transaction.attempts++;
        ledger_save(site->store, &entry);
        if (++count % RECOVERED_IN_A_COMMIT == 0)
            site_commit(site);
    }
    if (count > 0)
        log_event(site->log, LOG_SUBSYSTEM, 0,
                  "attempts that were cut short, because the subsystem died: %" PRIu64, count);
}

void attempt_recover(struct dispatcher *dispatcher)
{
    struct site *site = dispatcher->site;
    g_autoptr(GArray) begun = attempt_file_read(site);
    for (struct blocker work = {0}; ledger_next_blocker(site->store, &work);) {
        if (work.state != TXNMON_STATE_RUNNING)
            continue;
        struct entry entry;
        work_load(site->store, work.id, &entry);
        if (entry.lease && *entry.lease)
            continue;
        /* A reload stores a whole claim as running. Only the file tells how much of it began. */
        if (begun && !entry.doubtful)
            work_move(dispatcher->work, &entry, (struct move){TXNMON_STATE_WAITING});
        else
            recover_running(dispatcher, &entry);
    }
    if (!begun)
        return;
    recover_begun(site, begun);
    attempt_file_remove(site);
}
