#include "monitors/subsystem/end_of_day/end_of_day.h"

#include <stdarg.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "txnlib/model/text.h"

#define NIGHT_JOB "END-OF-DAY"

bool end_of_day_lists(const struct end_of_day *routine, const struct queue *queue, const char *list)
{
    json_object *names = member_array(routine->progress, list);
    for (size_t i = 0; i < member_length(names); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));
        if (name && text_same_name(name, queue_source(queue)))
            return true;
    }
    return false;
}

void end_of_day_add_to_list(struct end_of_day *routine, const struct queue *queue, const char *list)
{
    json_object *progress = routine->progress;
    if (!member_array(progress, list))
        member_add_array(progress, list);
    if (!end_of_day_lists(routine, queue, list))
        json_object_array_add(member_array(progress, list),
                              json_object_new_string(queue_source(queue)));
}

bool end_of_day_will_initiate(const struct end_of_day *routine, const struct queue *queue)
{
    return routine->runner.connection && end_of_day_lists(routine, queue, "running");
}

static void reserve_queues(struct end_of_day *routine)
{
    uint64_t from = member_count(routine->progress, "reserved_from");
    routine->reservation = (struct reservation){NIGHT_JOB, from};
    routine->dispatcher->night = from > 0 ? &routine->reservation : NULL;
    bool changed = false;
    for (guint i = 0; i < routine->dispatcher->queues->len; i++) {
        struct queue *queue = routine->dispatcher->queues->pdata[i];
        bool is_reserved = from > 0 && (!end_of_day_lists(routine, queue, "spared") ||
                                        end_of_day_lists(routine, queue, "borrowed"));
        changed |= is_reserved != (queue->reservation != NULL);
        queue->reservation = is_reserved ? &routine->reservation : NULL;
    }
    /* The windows hold what was let in before. */
    if (changed) {
        routing_apply(routine->dispatcher);
        site_turn_by(routine->site, 0);
    }
}

void end_of_day_save(struct end_of_day *routine)
{
    json_object *progress = routine->progress;
    const char *text = progress ? member_line(progress) : NULL;
    g_autofree char *stored = store_variable(routine->site->store, END_OF_DAY_VARIABLE);
    if (g_strcmp0(text, stored) != 0)
        store_set_variable(routine->site->store, END_OF_DAY_VARIABLE, text);
    reserve_queues(routine);
}

void end_of_day_reread(struct end_of_day *routine)
{
    g_autoptr(json_object) stored = site_json_variable(routine->site->store, END_OF_DAY_VARIABLE);
    json_object_put(routine->progress);
    routine->progress = member_text(stored, "step") ? json_object_get(stored) : NULL;
    business_date_open(&routine->date, routine->dispatcher,
                       member_time(routine->progress, "started_at"));
    reserve_queues(routine);
}

struct end_of_day *end_of_day_open(struct dispatcher *dispatcher)
{
    struct end_of_day *routine = g_new(struct end_of_day, 1);
    *routine = (struct end_of_day){dispatcher->site, .dispatcher = dispatcher};
    end_of_day_reread(routine);
    return routine;
}

void end_of_day_leave(struct end_of_day *routine, const struct connection *connection)
{
    struct runner *runner = &routine->runner;
    if (runner->connection != connection)
        return;
    g_free(runner->folder);
    g_array_unref(runner->unfinished);
    g_hash_table_unref(runner->woken);
    *runner = (struct runner){0};
}

void end_of_day_close(struct end_of_day *routine)
{
    json_object_put(routine->progress);
    g_free(routine);
}

json_object *end_of_day_status(const struct end_of_day *routine)
{
    json_object *progress = routine->progress;
    if (!progress)
        return NULL;
    const char *step = member_text(progress, "step");
    const char *cause = member_text(progress, "cause");
    /* The store does not say whether the primary's was interrupted. */
    bool is_running =
        store_is_following(routine->site->store) ? !cause : routine->runner.connection != NULL;
    g_autofree char *message =
        is_running ? g_strdup_printf("the end of day is at its %s step", step)
                   : g_strdup_printf("the end of day %s at its %s step%s%s. \"txnmon end-of-day\" "
                                     "continues it, and \"--abandon\" gives it up",
                                     cause ? "stopped" : "was interrupted", step, cause ? ": " : "",
                                     cause ? cause : "");
    json_object *status = json_object_new_object();
    member_add_time(status, "started_at", member_time(progress, "started_at"));
    member_add_text(status, "step", step);
    member_add_flag(status, "running", is_running);
    member_add_text(status, "message", message);
    return status;
}

bool end_of_day_stop(struct end_of_day *routine, struct call *call, json_object *progress,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool is_forced = member_flag(call->request, "force");
    log_event(routine->site->log, LOG_SUBSYSTEM, 0, "end of day %s: %s",
              is_forced ? "forced on" : "stopped", cause);
    if (is_forced && member_array(progress, "forced"))
        json_object_array_add(member_array(progress, "forced"), json_object_new_string(cause));
    member_add_text(progress, "cause", is_forced ? NULL : cause);
    return is_forced;
}

bool end_of_day_is_stuck(struct end_of_day *routine, struct entry *entry)
{
    return state_needs_operator(entry->state) ||
           wait_reason_is_blocked(routine->dispatcher, entry) ||
           (entry->state == TXNMON_STATE_WAITING && wait_reason_is_stalled(entry));
}

bool end_of_day_list_obstacle(struct end_of_day *routine, struct call *call, struct entry *entry)
{
    json_object *obstacles = member_array(call->reply, "obstacles");
    json_object *obstacle = json_object_new_object();
    member_add_count(obstacle, "id", entry->transaction.id);
    member_add_text(obstacle, "type", entry->transaction.type);
    member_add_text(obstacle, "key", entry->transaction.key);
    member_add_text(obstacle, "state", state_name(entry->state));
    member_add_text(obstacle, "message", entry->message);
    g_autofree char *waits_for = wait_reason_describe(routine->dispatcher, entry);
    member_add_text(obstacle, "waits_for", waits_for);
    json_object_array_add(obstacles, obstacle);
    return member_length(obstacles) < END_OF_DAY_MOST_OBSTACLES;
}

void end_of_day_drain_again(json_object *progress)
{
    member_add_text(progress, "step", "drain");
    member_add_count(progress, "drained", 0);
}
