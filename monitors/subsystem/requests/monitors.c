/* Operations that initiate and cancel monitors and services, and that reopen a program. */
#include "monitors/subsystem/base/child.h"
#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/process.h"

#define END_OF_FILE_MESSAGE "**EOF$"

static struct queue *find_monitor(struct call *call, const char *name)
{
    struct queue *found = queue_find_monitor(dispatcher_of(call), name);
    if (found)
        return found;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < dispatcher_of(call)->queues->len; i++) {
        const struct queue *queue = dispatcher_of(call)->queues->pdata[i];
        if (queue->settings.monitor)
            g_ptr_array_add(names, queue->settings.monitor);
    }
    const GPtrArray *services = call->site->refdata->services;
    for (guint i = 0; i < services->len; i++)
        g_ptr_array_add(names, ((struct service_settings *)services->pdata[i])->name);
    const struct queue *queue = queue_find(dispatcher_of(call), name);
    if (queue && !queue->settings.monitor)
        call_refuse(call, TXNMON_NOT_FOUND,
                    "queue %s has no monitor; add one to N36, then run \"txnmon reload\"", name);
    else if (queue)
        call_refuse(call, TXNMON_NOT_FOUND, "%s is not a monitor; its monitor is %s", name,
                    queue->settings.monitor);
    else
        call_refuse_name(call, TXNMON_NOT_FOUND,
                         services->len > 0 ? "monitor or service" : "monitor", name, names);
    return NULL;
}

/* NULL, with the call refused, if any name is unknown. */
static GPtrArray *chosen_monitors(struct call *call)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_auto(GStrv) names = member_texts(call->request, "monitors");
    for (char **name = names; name && *name; name++) {
        if (services_find(subsystem_of(call)->services, *name))
            continue;
        struct queue *queue = find_monitor(call, *name);
        if (!queue)
            return NULL;
        if (!g_ptr_array_find(chosen, queue, NULL))
            g_ptr_array_add(chosen, queue);
    }
    for (guint i = 0; member_flag(call->request, "all") && i < dispatcher_of(call)->queues->len;
         i++) {
        struct queue *queue = dispatcher_of(call)->queues->pdata[i];
        if (queue->settings.monitor && !g_ptr_array_find(chosen, queue, NULL))
            g_ptr_array_add(chosen, queue);
    }
    return g_steal_pointer(&chosen);
}

static GPtrArray *chosen_services(const struct call *call)
{
    GPtrArray *chosen = g_ptr_array_new();
    if (member_flag(call->request, "all"))
        g_ptr_array_extend(chosen, subsystem_of(call)->services->all, NULL, NULL);
    g_auto(GStrv) names = member_texts(call->request, "monitors");
    for (char **name = names; name && *name; name++) {
        struct service *service = services_find(subsystem_of(call)->services, *name);
        if (service && !g_ptr_array_find(chosen, service, NULL))
            g_ptr_array_add(chosen, service);
    }
    return chosen;
}

bool monitors_initiate(struct call *call)
{
    g_autoptr(GPtrArray) chosen = chosen_monitors(call);
    if (!chosen)
        return true;
    if (call->site->mode != MODE_STARTED)
        return call_refuse(
            call, TXNMON_REFUSED,
            "the subsystem was stopped meanwhile, so nothing was initiated; try again");
    json_object *names = member_add_array(call->reply, "monitors");
    for (guint i = 0; i < chosen->len; i++) {
        monitor_initiate(chosen->pdata[i], call->connection->user);
        json_object_array_add(names, json_object_new_string(queue_source(chosen->pdata[i])));
    }
    g_autoptr(GPtrArray) services = chosen_services(call);
    for (guint i = 0; i < services->len; i++) {
        struct service *service = services->pdata[i];
        service_initiate(service, call->connection->user);
        json_object_array_add(names, json_object_new_string(service->settings->name));
    }
    return true;
}

bool monitors_cancel(struct call *call)
{
    g_autoptr(GPtrArray) chosen = chosen_monitors(call);
    if (!chosen)
        return true;
    json_object *monitors = member_add_array(call->reply, "monitors");
    for (guint i = 0; i < chosen->len; i++) {
        struct queue *queue = chosen->pdata[i];
        json_object *monitor = json_object_new_object();
        member_add_text(monitor, "name", queue->settings.monitor);
        member_add_count(monitor, "run", queue->monitor.run);
        json_object_array_add(monitors, monitor);
        monitor_cancel(queue, request_stop_way(call), call->connection->user);
    }
    g_autoptr(GPtrArray) services = chosen_services(call);
    for (guint i = 0; i < services->len; i++) {
        json_object_array_add(monitors, service_describe(services->pdata[i]));
        service_cancel(services->pdata[i], call->connection->user);
    }
    return true;
}

bool monitors_send_message(struct call *call)
{
    struct queue *queue = request_find_queue(call, member_text(call->request, "target"));
    if (!queue)
        return true;
    const char *given = member_text(call->request, "message");
    g_autofree char *message = g_strchomp(g_ascii_strup(given ? given : "", -1));
    enum stop_way way = queue->settings.single && strcmp(message, END_OF_FILE_MESSAGE) == 0
                            ? STOP_SHUTDOWN
                            : control_parse_stop(message, strlen(message));
    if (way == STOP_NONE)
        return call_refuse(call, TXNMON_INVALID, "\"%.100s\" is not a stop message; %s takes %s",
                           given ? given : "", queue->settings.name,
                           queue->settings.single ? "'" END_OF_FILE_MESSAGE
                                                    "', SHUTDOWN or SHUTDOWNNIGHT"
                                                  : "SHUTDOWN or SHUTDOWNNIGHT");
    if (!queue->settings.monitor)
        return call_refuse(call, TXNMON_REFUSED, "queue %s has no monitor", queue->settings.name);
    if (!supervision_is_active(&queue->monitor.supervision))
        return call_refuse(call, TXNMON_REFUSED, "monitor %s is stopped, so nothing was sent",
                           queue->settings.monitor);
    monitor_cancel(queue, way, call->connection->user);
    member_add_text(call->reply, "monitor", queue->settings.monitor);
    return true;
}

static void begin_check(struct call *call, const struct program *program)
{
    g_autofree char *worker = installation_path(PKGLIBEXECDIR, "txnmon-worker");
    g_autoptr(json_object) settings = program_to_json(program);
    const struct side_command_request request = {
        .arguments = (char *[]){worker, (char *)"--check", NULL},
        .input = member_line(settings),
        .timeout = MAX(program->timeout, SHORTEST_OPEN_TIMEOUT),
    };
    call->state = side_command_start(call->site, &request);
    call->free_state = (GDestroyNotify)side_command_free;
}

/* The last line of its output is the worker's, and the one before it the program's own. */
static bool refuse_reopen(struct call *call, const char *name, const struct side_command *check)
{
    g_autofree char *output = g_strstrip(g_strdup(side_command_output(check)));
    char *last = strrchr(output, '\n');
    if (last)
        *last = '\0';
    const char *said = strrchr(output, '\n');
    return call_refuse(
        call, TXNMON_REFUSED,
        "program %s cannot be opened, so it was not reopened: %s%s%s%s(its worker %s)", name,
        said ? said + 1 : output, last ? "; " : "", last ? last + 1 : "", *output ? " " : "",
        side_command_failure(check));
}

/* The new version is first opened on the side, so the old one goes on if that fails. */
bool monitors_reopen(struct call *call)
{
    const char *name = member_text(call->request, "program");
    struct route *route = routing_find(dispatcher_of(call), name);
    if (!route) {
        const GPtrArray *programs = call->site->refdata->programs;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < programs->len; i++)
            g_ptr_array_add(names, ((struct program *)programs->pdata[i])->name);
        return call_refuse_name(call, TXNMON_NOT_FOUND, "program", name, names);
    }
    if (route_is_remote(route))
        return call_refuse(call, TXNMON_REFUSED, "program %s is remote, and has no handler to open",
                           route->program->name);
    if (!call->state)
        begin_check(call, route->program);
    if (!side_command_step(call->state))
        return false;
    if (side_command_failure(call->state))
        return refuse_reopen(call, route->program->name, call->state);
    claims_outdate(dispatcher_of(call), route);
    route_clear_fault(route);
    log_event(call->site->log, queue_source(route->queue), 0, "program %s reopened by %s",
              route->program->name, call->connection->user);
    return true;
}
