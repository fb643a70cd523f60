#include "monitors/subsystem/end_of_day/steps.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/end_of_day/day_work.h"
#include "refdata/settings/admission.h"
#include "txnlib/store/archive/manifest.h"
#include "txnlib/store/ledger/business_days.h"

enum {
    SEARCH_BUDGET = 100000
};

/* The plan is fixed here, so that a reload cannot make it skip or repeat anything. */
static bool begin(struct end_of_day *routine, G_GNUC_UNUSED struct call *call,
                  json_object *progress)
{
    const struct end_of_day_settings *settings = &routine->site->refdata->end_of_day;
    member_add_count(progress, "last_id", store_totals(routine->site->store)->last_id);
    json_object *drain = member_add_array(progress, "drain");
    for (char **name = settings->drain; *name; name++) {
        json_object *item = json_object_new_object();
        member_add_text(item, "monitor", *name);
        member_add_id(item, "waiting", 0);
        json_object_array_add(drain, item);
    }
    json_object *run = member_add_array(progress, "run");
    for (char **type = settings->run; *type; type++) {
        json_object *item = json_object_new_object();
        member_add_text(item, "type", *type);
        member_add_id(item, "id", 0);
        member_add_text(item, "state", NULL);
        json_object_array_add(run, item);
    }
    for (guint i = 0; i < routine->dispatcher->queues->len; i++) {
        const struct queue *queue = routine->dispatcher->queues->pdata[i];
        if (!supervision_is_meant_to_run(&queue->monitor.supervision))
            continue;
        end_of_day_add_to_list(routine, queue, "running");
        if (!g_strv_contains((const char *const *)settings->drain, queue_source(queue)))
            end_of_day_add_to_list(routine, queue, "spared");
    }
    return true;
}

static bool drain_monitor(struct end_of_day *routine, struct call *call, json_object *progress,
                          struct queue *queue)
{
    struct runner *runner = &routine->runner;
    /* An operator may have initiated it for its work, when the end of day had stopped for that. */
    if (supervision_is_meant_to_run(&queue->monitor.supervision))
        end_of_day_add_to_list(routine, queue, "running");
    bool was_running = end_of_day_lists(routine, queue, "running");
    /* It may have been stopped since, with work left, or been given repaired work. */
    if (!runner->acted && was_running && monitor_is_gone(queue))
        monitor_initiate(queue, END_OF_DAY_ASKER);
    runner->acted = true;
    if (supervision_is_meant_to_run(&queue->monitor.supervision))
        monitor_cancel(queue, STOP_NIGHT, END_OF_DAY_ASKER);
    if (!monitor_is_gone(queue))
        return false;
    return !was_running || queue->monitor.supervision.status != STATUS_ERROR ||
           end_of_day_stop(routine, call, progress, "monitor %s is in error: %s",
                           queue_source(queue), queue->monitor.cause);
}

static bool drain(struct end_of_day *routine, struct call *call, json_object *progress)
{
    json_object *items = member_array(progress, "drain");
    if (routine->runner.finishing && !day_work_finish(routine, call, progress))
        return false;
    for (uint64_t at; (at = member_count(progress, "drained")) < member_length(items);) {
        json_object *item = json_object_array_get_idx(items, at);
        struct queue *queue = queue_find_monitor(routine->dispatcher, member_text(item, "monitor"));
        if (queue && !drain_monitor(routine, call, progress, queue)) {
            member_add_text(call->reply, "waits_for", queue_source(queue));
            member_add_count(call->reply, "left", queue_count(queue, TXNMON_STATE_WAITING));
            return false;
        }
        if (queue)
            member_add_count(item, "waiting", queue_count(queue, TXNMON_STATE_WAITING));
        member_add_count(progress, "drained", at + 1);
        routine->runner.acted = false;
    }
    return true;
}

/* The day on which it began, with a number after it if that name is taken. */
static char *new_folder(const char *parent, int64_t started_at)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(started_at / SECOND);
    g_autofree char *date = g_date_time_format(time, "%F");
    char *folder = g_strdup_printf("%s/%s", parent, date);
    for (unsigned number = 2; g_file_test(folder, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
         number++) {
        g_free(folder);
        folder = g_strdup_printf("%s/%s.%u", parent, date, number);
    }
    return folder;
}

/* The command has it made. The folder is stored first, so that a whole one is known again. */
static bool back_up(struct end_of_day *routine, struct call *call, json_object *progress)
{
    struct runner *runner = &routine->runner;
    const char *planned = member_text(progress, "folder");
    g_autofree char *manifest = planned ? g_build_filename(planned, MANIFEST_FILE, NULL) : NULL;
    if (manifest && g_file_test(manifest, G_FILE_TEST_EXISTS)) {
        member_add_text(progress, "backup", planned);
        g_clear_pointer(&runner->folder, g_free);
        return true;
    }
    const char *setting = routine->site->refdata->end_of_day.backup;
    g_mkdir_with_parents(setting, 0700); /* the backup reports what is wrong with it */
    g_autofree char *real = realpath(setting, NULL);
    g_autofree char *parent = g_canonicalize_filename(real ? real : setting, routine->site->path);
    g_free(runner->folder);
    runner->folder = new_folder(parent, member_time(progress, "started_at"));
    member_add_text(progress, "folder", runner->folder);
    member_add_text(call->reply, "back_up", runner->folder);
    return false;
}

/* Returns NULL, or the fault, which the caller frees. */
static char *submit(struct end_of_day *routine, struct call *call, json_object *item)
{
    struct transaction transaction = TRANSACTION_EMPTY;
    transaction.type = member_text(item, "type") ? member_text(item, "type") : "";
    transaction.job = routine->reservation.job;
    transaction.expires = ADMISSION_NO_EXPIRY;
    connection_stamp(call->connection, &transaction);
    uint64_t id = 0;
    char *fault = work_accept_own(routine->dispatcher->work, &transaction, &id);
    member_add_id(item, "id", id);
    return fault;
}

/* Only once for each runner, so that an operator can still cancel it. */
static void borrow_monitor(struct end_of_day *routine, struct queue *queue)
{
    struct runner *runner = &routine->runner;
    if (!queue->settings.monitor ||
        !g_hash_table_add(runner->woken, g_strdup(queue->settings.name)) ||
        supervision_is_initiated(&queue->monitor.supervision))
        return;
    end_of_day_add_to_list(routine, queue, "borrowed");
    monitor_initiate(queue, END_OF_DAY_ASKER);
}

/* Brings the runner's list up to date. Returns whether it has seen every id. */
static bool find_unfinished(struct end_of_day *routine, uint64_t first)
{
    struct runner *runner = &routine->runner;
    GArray *ids = runner->unfinished;
    guint kept = 0;
    for (guint i = 0; i < ids->len; i++) {
        uint64_t id = g_array_index(ids, uint64_t, i);
        if (!state_is_final(ledger_state(routine->site->store, id)))
            g_array_index(ids, uint64_t, kept++) = id;
    }
    g_array_set_size(ids, kept);

    struct search search = work_search(routine->site->store, MAX(runner->searched_to, first),
                                       BACKLOG_UNFINISHED, NULL, SEARCH_BUDGET);
    for (struct entry entry; ledger_search(routine->site->store, &search, &entry);) {
        if (!reservation_covers(&routine->reservation, &entry.transaction))
            continue;
        g_array_append_val(ids, entry.transaction.id);
        borrow_monitor(routine, queue_type_of(&entry)->queue);
    }
    runner->searched_to = MIN(search.from, search.last + 1);
    return search.from > search.last;
}

/* Returns whether to go on to the next item. */
static bool follow(struct end_of_day *routine, struct call *call, json_object *progress,
                   json_object *item)
{
    const GArray *ids = routine->runner.unfinished;
    uint64_t first = member_count(item, "id");
    bool has_seen_all = find_unfinished(routine, first);
    member_add_text(call->reply, "waits_for", member_text(item, "type"));
    member_add_count(call->reply, "left", ids->len);
    if (!has_seen_all)
        return false;

    struct entry entry;
    uint64_t stuck = 0;
    for (guint i = 0; i < ids->len; i++) {
        if (!ledger_load(routine->site->store, g_array_index(ids, uint64_t, i), &entry))
            continue; /* finished, and purged already */
        if (!end_of_day_is_stuck(routine, &entry))
            return false;
        stuck++;
    }
    bool has_room = true;
    for (guint i = 0; has_room && i < ids->len; i++)
        if (ledger_load(routine->site->store, g_array_index(ids, uint64_t, i), &entry))
            has_room = end_of_day_list_obstacle(routine, call, &entry);
    bool was_rejected = ledger_state(routine->site->store, first) == TXNMON_STATE_REJECTED;
    member_add_text(item, "state",
                    stuck > 0      ? "unfinished"
                    : was_rejected ? "rejected"
                                   : "finished");
    return stuck == 0 || end_of_day_stop(routine, call, progress,
                                         "%s has left %" PRIu64 " transaction%s that cannot finish",
                                         member_text(item, "type"), stuck, stuck == 1 ? "" : "s");
}

/* All that the night's work leads to bears its job name, and so is found. */
static bool run_night(struct end_of_day *routine, struct call *call, json_object *progress)
{
    json_object *items = member_array(progress, "run");
    for (uint64_t at; (at = member_count(progress, "ran")) < member_length(items);) {
        json_object *item = json_object_array_get_idx(items, at);
        g_autofree char *fault = member_count(item, "id") == 0 ? submit(routine, call, item) : NULL;
        if (fault ? !end_of_day_stop(routine, call, progress, "%s cannot be submitted: %s",
                                     member_text(item, "type"), fault)
                  : !follow(routine, call, progress, item))
            return false;
        member_add_count(progress, "ran", at + 1);
        member_add_array(call->reply, "obstacles");
        g_array_set_size(routine->runner.unfinished, 0);
    }
    return true;
}

/* The command does it, and says how much went. */
static bool purge(G_GNUC_UNUSED struct end_of_day *routine, struct call *call,
                  json_object *progress)
{
    json_object *purged = member_object(call->request, "purged");
    member_add_flag(call->reply, "purge", !purged);
    if (purged)
        member_add_count(progress, "purged", member_count(purged, "transactions"));
    return purged != NULL;
}

static bool close_day(struct end_of_day *routine, struct call *call, json_object *progress)
{
    if (business_date_keep_open(&routine->date, member_time(progress, "started_at")))
        return true;
    json_object *day =
        business_date_advance(&routine->date, member_time(progress, "started_at"),
                              member_flag(progress, "another_is_due"), call->connection->user);
    json_object_object_add(progress, "opened", day);
    member_add_count(progress, "rejected", business_days_rejected(routine->site->store, day));
    return day != NULL;
}

/* It is never over: the command ends the end of day, once it has printed the report. */
static bool initiate(struct end_of_day *routine, struct call *call, json_object *progress)
{
    struct runner *runner = &routine->runner;
    json_object *monitors = member_add_array(call->reply, "monitors");
    bool is_settled = true;
    for (guint i = 0; i < routine->dispatcher->queues->len; i++) {
        struct queue *queue = routine->dispatcher->queues->pdata[i];
        bool is_borrowed = end_of_day_lists(routine, queue, "borrowed");
        bool was_running = queue->settings.monitor && end_of_day_lists(routine, queue, "running");
        if (!runner->acted && was_running)
            monitor_initiate(queue, END_OF_DAY_ASKER);
        else if (!runner->acted && is_borrowed)
            monitor_cancel(queue, STOP_IMMEDIATE, END_OF_DAY_ASKER);

        const struct supervision *supervision = &queue->monitor.supervision;
        if (supervision->status == STATUS_STARTING || supervision->again ||
            (is_borrowed && supervision->status == STATUS_STOPPING))
            is_settled = false;
        if (was_running) {
            json_object *monitor = json_object_new_object();
            member_add_text(monitor, "name", queue->settings.monitor);
            member_add_text(monitor, "status", supervision_status_name(supervision->status));
            member_add_text(monitor, "cause", queue->monitor.cause);
            json_object_array_add(monitors, monitor);
        }
    }
    runner->acted = true;
    member_add_count(progress, "reserved_from", 0);
    member_add_flag(call->reply, "finished", is_settled);
    return false;
}

static const struct {
    const char *name;
    end_of_day_step *take;
} steps[] = {
    {"begin", begin},   {"drain", drain}, {"check", day_work_check}, {"backup", back_up},
    {"run", run_night}, {"purge", purge}, {"close", close_day},      {"initiate", initiate},
};

void steps_advance(struct end_of_day *routine, struct call *call, json_object *progress)
{
    size_t at = 0;
    while (at + 1 < G_N_ELEMENTS(steps) &&
           strcmp(steps[at].name, member_text(progress, "step")) != 0)
        at++;
    member_add_array(call->reply, "obstacles");
    while (steps[at].take(routine, call, progress)) {
        member_add_text(progress, "step", steps[++at].name);
        member_add_array(call->reply, "obstacles");
        log_event(routine->site->log, LOG_SUBSYSTEM, 0, "end of day: %s", steps[at].name);
    }
    if (!member_object(progress, "opened"))
        member_add_count(progress, "rejected", business_days_rejected(routine->site->store, false));
}

void steps_resume(json_object *progress, bool abandon)
{
    member_add_text(progress, "cause", NULL);
    if (abandon) {
        member_add_flag(progress, "abandoned", true);
        member_add_text(progress, "step", "initiate");
    } else if (strcmp(member_text(progress, "step"), "check") == 0) {
        /* What has been retried since belongs to the day, and so comes before the backup. */
        end_of_day_drain_again(progress);
    }
}
