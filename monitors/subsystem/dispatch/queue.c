#include "monitors/subsystem/dispatch/queue.h"

#include <inttypes.h>

#include "monitors/policy/retry.h"
#include "txnlib/model/text.h"

enum {
    LONGEST_HISTORY = 20
};

static char *read_variable(const struct queue *queue, const char *prefix)
{
    g_autofree char *name = site_variable_name(prefix, queue->settings.name);
    return store_variable(queue->site->store, name);
}

static void write_variable(const struct queue *queue, const char *prefix, const char *text)
{
    g_autofree char *name = site_variable_name(prefix, queue->settings.name);
    store_set_variable(queue->site->store, name, text);
}

struct queue *queue_new(struct dispatcher *dispatcher, const char *name)
{
    struct queue *queue = g_new(struct queue, 1);
    *queue = (struct queue){
        .dispatcher = dispatcher,
        .site = dispatcher->site,
        .settings.name = g_strdup(name),
        .monitor = {.control = -1, .message_queue = -1},
        .workers = g_ptr_array_new(),
        .routes = g_ptr_array_new(),
        .backlogs = g_ptr_array_new(),
    };
    queue_reread(queue);
    return queue;
}

void queue_reread(struct queue *queue)
{
    g_autofree char *held = read_variable(queue, "held/");
    g_autofree char *counters = read_variable(queue, "counters/");
    queue->held = held != NULL;
    if (counters) {
        char *rest;
        queue->counters.done = g_ascii_strtoull(counters, &rest, 10);
        queue->counters.last_finished_at = g_ascii_strtoll(rest, &rest, 10);
        queue->counters.rejected = g_ascii_strtoull(rest, NULL, 10);
    }
}

void queue_free(struct queue *queue)
{
    schedule_free(queue->schedule);
    g_ptr_array_unref(queue->backlogs);
    g_ptr_array_unref(queue->routes);
    g_ptr_array_unref(queue->workers);
    g_free(queue->settings.name);
    g_free(queue->settings.monitor);
    g_free(queue->settings.description);
    g_free(queue);
}

struct queue *queue_find_monitor(const struct dispatcher *dispatcher, const char *name)
{
    for (guint i = 0; name && i < dispatcher->queues->len; i++) {
        struct queue *queue = dispatcher->queues->pdata[i];
        if (queue->settings.monitor && text_same_name(queue->settings.monitor, name))
            return queue;
    }
    return NULL;
}

struct queue *queue_find(const struct dispatcher *dispatcher, const char *name)
{
    for (guint i = 0; name && i < dispatcher->queues->len; i++) {
        struct queue *queue = dispatcher->queues->pdata[i];
        if (text_same_name(queue->settings.name, name))
            return queue;
    }
    return queue_find_monitor(dispatcher, name);
}

const char *queue_source(const struct queue *queue)
{
    return queue->settings.monitor ? queue->settings.monitor : queue->settings.name;
}

uint64_t queue_count(const struct queue *queue, enum txnmon_state state)
{
    uint64_t count = 0;
    for (guint i = 0; i < queue->backlogs->len; i++)
        count += ((const struct backlog *)queue->backlogs->pdata[i])->counts[state];
    return count;
}

void queue_count_completion(struct queue *queue, const struct entry *entry)
{
    queue->counters.done += entry->state == TXNMON_STATE_DONE;
    queue->counters.rejected += entry->state == TXNMON_STATE_REJECTED;
    queue->counters.last_finished_at = entry->finished_at;
    queue->counters.dirty = true;
}

void queue_save_counters(struct queue *queue)
{
    if (!queue->counters.dirty)
        return;
    char text[64];
    g_snprintf(text, sizeof text, "%" PRIu64 " %" PRId64 " %" PRIu64, queue->counters.done,
               queue->counters.last_finished_at, queue->counters.rejected);
    write_variable(queue, "counters/", text);
    queue->counters.dirty = false;
}

json_object *queue_history(const struct queue *queue)
{
    g_autofree char *name = site_variable_name("history/", queue->settings.name);
    g_autoptr(json_object) history = site_json_variable(queue->site->store, name);
    return json_object_is_type(history, json_type_array) ? g_steal_pointer(&history)
                                                         : json_object_new_array();
}

void queue_set_held(struct queue *queue, bool held, json_object *event)
{
    g_autoptr(json_object) history = queue_history(queue);
    json_object_array_add(history, event);
    if (member_length(history) > LONGEST_HISTORY)
        json_object_array_del_idx(history, 0, 1);
    write_variable(queue, "history/", member_line(history));

    write_variable(queue, "held/", held ? "" : NULL);
    queue->held = held;
}

void route_suspend(struct route *route, const char *cause)
{
    struct queue *queue = route->queue;
    if (!queue)
        return;
    if (g_strcmp0(cause, route->cause) != 0)
        log_event(queue->site->log, queue_source(queue), 0,
                  "program %s cannot be opened, so its work waits: %s", route->program->name,
                  cause);
    g_free(route->cause);
    route->cause = g_utf8_make_valid(cause, -1);
    route->suspended_until = queue->site->now + retry_open_delay(++route->failures);
    schedule_suspend(queue->schedule, route->number, true);
    site_turn_by(queue->site, route->suspended_until);
}

void route_resume(struct route *route)
{
    route->suspended_until = 0;
    if (route->queue)
        schedule_suspend(route->queue->schedule, route->number, false);
}

void route_clear_fault(struct route *route)
{
    g_clear_pointer(&route->cause, g_free);
    route->failures = 0;
    route_resume(route);
}
