#include "monitors/subsystem/dispatch/monitor.h"

#include <sys/socket.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/message_queue.h"
#include "monitors/subsystem/dispatch/processes.h"
#include "monitors/subsystem/dispatch/worker.h"
#include "txnlib/system/process.h"

/* A wake-up that has brought no worker by then was lost, and is sent on the socket instead. */
#define WAKE_PATIENCE (250 * MILLISECOND)
#define EXIT_PATIENCE (2 * SECOND)

/* Each program with a `max_rate` has workers of its own. */
static int most_workers(const struct queue *queue)
{
    const GPtrArray *programs = queue->site->refdata->programs;
    unsigned most = queue->settings.workers;
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs->pdata[i];
        if (program->max_rate > 0 && g_ascii_strcasecmp(program->queue, queue->settings.name) == 0)
            most += queue->settings.workers;
    }
    return (int)most;
}

static const char *const way_names[] = {
    [STOP_NIGHT] = "night",
    [STOP_SHUTDOWN] = "shutdown",
    [STOP_IMMEDIATE] = "immediate",
};

const char *monitor_way_name(enum stop_way way)
{
    return way_names[way];
}

enum stop_way monitor_parse_way(const char *name)
{
    for (enum stop_way way = STOP_NIGHT; way <= STOP_IMMEDIATE; way++)
        if (g_strcmp0(name, way_names[way]) == 0)
            return way;
    return STOP_NONE;
}

static void save(struct queue *queue)
{
    const struct monitor *monitor = &queue->monitor;
    g_autofree char *name = site_variable_name(MONITOR_VARIABLE_PREFIX, queue->settings.name);
    g_autoptr(json_object) stored = json_object_new_object();
    member_add_text(stored, "error", monitor->cause);
    member_add_text(stored, "stop", monitor->supervision.again ? NULL : way_names[monitor->stop]);
    member_add_count(stored, "cut", monitor->stop_after);
    store_set_variable(queue->site->store, name,
                       monitor->supervision.status == STATUS_STOPPED ? NULL : member_line(stored));
}

static void tell(const struct queue *queue, enum control_kind kind, int value)
{
    struct control message = {.kind = kind, .value = value};
    if (kind == CONTROL_QUEUE)
        message.descriptors[message.descriptor_count++] = queue->monitor.message_queue;
    if (queue->monitor.control >= 0)
        control_send(queue->monitor.control, &message);
}

static void apply(struct queue *queue, enum supervision_event event, const char *death);

static void take_message(struct queue *queue, const struct control *message)
{
    struct site *site = queue->site;
    switch (message->kind) {
    case CONTROL_READY:
        queue->monitor.ready = true;
        apply(queue, EVENT_READY, NULL);
        break;
    case CONTROL_STOP:
        monitor_cancel(queue, (enum stop_way)CLAMP(message->value, STOP_NIGHT, STOP_IMMEDIATE),
                       message->value == STOP_IMMEDIATE ? "a signal" : "a message on its queue");
        site_commit(site);
        break;
    case CONTROL_IGNORED:
        log_event(site->log, queue_source(queue), 0,
                  "ignored %d unknown message%s on its message queue", message->value,
                  message->value == 1 ? "" : "s");
        break;
    case CONTROL_WORKER_STARTED:
        queue->monitor.woken_at = 0;
        worker_adopt(queue, message);
        break;
    case CONTROL_WORKER_ENDED:
        queue->monitor.woken_at = 0; /* one that came while the monitor was full was dropped */
        workers_note_end(queue, message->pid, message->value);
        break;
    case CONTROL_WORKER_FAILED:
        log_event(site->log, queue_source(queue), 0, "cannot start a worker: %s",
                  g_strerror(message->value));
        queue->monitor.wake_after = site->now + SECOND;
        break;
    default:
        break;
    }
}

static void read_messages(void *context, uint32_t events)
{
    (void)events;
    struct queue *queue = context;
    struct control message;
    int status = 0;
    while (queue->monitor.control >= 0 &&
           (status = control_receive(queue->monitor.control, &message)) > 0)
        take_message(queue, &message);
    if (status < 0)
        loop_close(queue->site->loop, &queue->monitor.control);
}

/* On failure, the cause, which the caller frees. */
static char *launch(struct queue *queue, bool new_run)
{
    struct monitor *monitor = &queue->monitor;
    char *failure = queue->settings.single ? NULL : message_queue_open(queue);
    if (failure)
        return failure;
    if (new_run && !queue->settings.single)
        message_queue_empty(queue);

    failure = processes_spawn_monitor(queue);
    if (failure)
        return failure;
    loop_watch(queue->site->loop, monitor->control, read_messages, queue);
    tell(queue, CONTROL_LIMIT, most_workers(queue));
    if (!queue->settings.single)
        tell(queue, CONTROL_QUEUE, 0);
    return NULL;
}

static void begin_run(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    monitor->run++;
    monitor->polled_to = store_totals(queue->site->store)->last_id;
    monitor->next_poll = 0;
    for (guint i = 0; i < queue->routes->len; i++) {
        struct route *route = queue->routes->pdata[i];
        route->dedicated = route->program->dedicated;
        route_clear_fault(route);
    }
}

static void apply(struct queue *queue, enum supervision_event event, const char *death)
{
    struct monitor *monitor = &queue->monitor;
    struct site *site = queue->site;
    enum status before = monitor->supervision.status;
    enum supervision_action action = supervision_apply(&monitor->supervision, event, site->now);
    if (action == ACTION_BEGIN)
        begin_run(queue);

    g_autofree char *failure = NULL;
    while (action != ACTION_NONE) {
        g_free(failure);
        failure = launch(queue, action == ACTION_BEGIN);
        if (!failure)
            break;
        action = supervision_apply(&monitor->supervision, EVENT_DIED, site->now);
    }

    enum status status = monitor->supervision.status;
    if (status != STATUS_STOPPING) {
        monitor->stop = STOP_NONE;
        monitor->stop_after = 0;
        monitor->drained = false;
    }
    if (status != STATUS_ERROR || failure || death) {
        g_free(monitor->cause);
        monitor->cause = status == STATUS_ERROR ? g_strdup(failure ? failure : death) : NULL;
    }
    if (status != before || failure)
        log_event(site->log, queue_source(queue), 0, "%s%s%s", supervision_status_name(status),
                  monitor->cause ? ": " : "", monitor->cause ? monitor->cause : "");
    save(queue);
    site_turn_by(site, 0);
}

void monitor_initiate(struct queue *queue, const char *asker)
{
    if (!supervision_is_initiated(&queue->monitor.supervision))
        log_event(queue->site->log, queue_source(queue), 0, "initiated by %s", asker);
    for (guint i = 0; i < queue->routes->len; i++)
        route_resume(queue->routes->pdata[i]);
    apply(queue, EVENT_INITIATE, NULL);
}

static void stop_at(struct queue *queue, enum stop_way way, uint64_t stop_after)
{
    struct monitor *monitor = &queue->monitor;
    /* A second stop can hasten the first, and never puts it off. */
    if (way > monitor->stop) {
        monitor->stop = way;
        monitor->stop_after = stop_after;
        monitor->grace_ends = queue->site->now + queue->site->refdata->stop_grace;
    }
    apply(queue, EVENT_CANCEL, NULL);
}

void monitor_cancel(struct queue *queue, enum stop_way way, const char *asker)
{
    if (supervision_is_active(&queue->monitor.supervision))
        log_event(queue->site->log, queue_source(queue), 0, "cancelled (%s) by %s", way_names[way],
                  asker);
    stop_at(queue, way, store_totals(queue->site->store)->last_id);
}

void monitor_resume(struct queue *queue, const char *asker)
{
    g_autofree char *name = site_variable_name(MONITOR_VARIABLE_PREFIX, queue->settings.name);
    g_autoptr(json_object) stored = site_json_variable(queue->site->store, name);
    enum stop_way way = monitor_parse_way(member_text(stored, "stop"));
    if (member_text(stored, "error")) {
        queue->monitor.supervision.status = STATUS_ERROR;
        queue->monitor.cause = g_strdup(member_text(stored, "error"));
    } else if (stored && way != STOP_IMMEDIATE) {
        monitor_initiate(queue, asker);
        if (way != STOP_NONE)
            stop_at(queue, way, member_count(stored, "cut"));
    } else {
        save(queue);
    }
}

void monitor_follow(struct queue *queue)
{
    g_autofree char *name = site_variable_name(MONITOR_VARIABLE_PREFIX, queue->settings.name);
    g_autoptr(json_object) stored = site_json_variable(queue->site->store, name);
    queue->monitor.on_primary = !stored                        ? STATUS_STOPPED
                                : member_text(stored, "error") ? STATUS_ERROR
                                                               : STATUS_STARTED;
}

enum status monitor_status(const struct queue *queue)
{
    return store_is_following(queue->site->store) ? queue->monitor.on_primary
                                                  : queue->monitor.supervision.status;
}

void monitor_exited(struct queue *queue, int wait_status)
{
    struct monitor *monitor = &queue->monitor;
    read_messages(queue, 0); /* the last that it sent may be a stop message */
    loop_close(queue->site->loop, &monitor->control);
    bool asked = monitor->dismissed_at != 0 || monitor->stop == STOP_IMMEDIATE;
    monitor->pid = 0;
    monitor->ready = false;
    monitor->woken_at = monitor->dismissed_at = 0;
    workers_orphan(queue);

    struct process_fate fate = process_fate(wait_status);
    g_autofree char *death = supervision_describe_deaths(fate.text);
    if (!asked)
        log_event(queue->site->log, queue_source(queue), 0, "its process %s", fate.text);
    apply(queue, asked ? EVENT_ENDED : EVENT_DIED, death);
}

bool monitor_is_gone(const struct queue *queue)
{
    return !supervision_is_active(&queue->monitor.supervision) && queue->workers->len == 0;
}

void monitor_wake(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    struct site *site = queue->site;
    bool is_pending = monitor->woken_at != 0;
    if (!site_reached(site, monitor->wake_after) ||
        (is_pending && !site_reached(site, monitor->woken_at + WAKE_PATIENCE)))
        return;
    if (is_pending || queue->settings.single || !message_queue_wake(queue))
        tell(queue, CONTROL_WAKE, 0);
    monitor->woken_at = site->now;
    site_turn_by(site, monitor->woken_at + WAKE_PATIENCE);
}

void monitor_dismiss(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    if (monitor->dismissed_at == 0) {
        monitor->dismissed_at = queue->site->now;
        shutdown(monitor->control, SHUT_WR);
    }
    if (site_reached(queue->site, monitor->dismissed_at + EXIT_PATIENCE) && monitor->pid)
        processes_kill_monitor(queue);
}

void monitor_check_message_queue(struct queue *queue)
{
    if (queue->monitor.control < 0 || queue->settings.single ||
        (queue->monitor.message_queue >= 0 && !message_queue_is_unlinked(queue)))
        return;
    g_autofree char *failure = message_queue_open(queue);
    log_event(queue->site->log, queue_source(queue), 0, "its message queue was unlinked; %s",
              failure ? failure : "made it anew");
    if (!failure)
        tell(queue, CONTROL_QUEUE, 0);
}

void monitor_configure(struct queue *queue)
{
    struct monitor *monitor = &queue->monitor;
    if (!monitor->queue_name) {
        g_autofree char *name = g_ascii_strup(queue->settings.name, -1);
        monitor->queue_name = g_strdup_printf("/txnmon.%s.%s", queue->site->lock.identity, name);
    }
    monitor->next_poll = MIN(monitor->next_poll, queue->site->now + queue->settings.poll);
    monitor_follow(queue);
    message_queue_permit(queue);
    tell(queue, CONTROL_LIMIT, most_workers(queue));
}

void monitor_release(struct queue *queue)
{
    message_queue_remove(queue);
    g_free(queue->monitor.queue_name);
    g_free(queue->monitor.cause);
}
