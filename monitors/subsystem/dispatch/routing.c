#include "monitors/subsystem/dispatch/routing.h"

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/leases.h"
#include "monitors/subsystem/dispatch/lookahead.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/dispatch/window.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "txnlib/model/text.h"

static struct route *find_route(const struct dispatcher *dispatcher, const char *name)
{
    for (guint i = ROUTE_NONE + 1; name && i < dispatcher->routes->len; i++) {
        struct route *route = dispatcher->routes->pdata[i];
        if (text_same_name(route->program->name, name))
            return route;
    }
    return NULL;
}

struct route *routing_find(const struct dispatcher *dispatcher, const char *name)
{
    struct route *route = find_route(dispatcher, name);
    return route && route->queue ? route : NULL;
}

char *routing_check_reload(const struct dispatcher *dispatcher, const struct refdata *refdata)
{
    for (guint i = 0; i < dispatcher->queues->len; i++) {
        const struct queue *queue = dispatcher->queues->pdata[i];
        const struct queue_settings *settings = refdata_queue(refdata, queue->settings.name);
        bool stays = settings && settings->monitor && queue->settings.monitor &&
                     settings->single == queue->settings.single &&
                     text_same_name(settings->monitor, queue->settings.monitor);
        if (!stays && !monitor_is_gone(queue))
            return g_strdup_printf("monitor %s is running, and the new reference data removes or "
                                   "renames it or its queue. Run \"txnmon cancel %s\" first",
                                   queue_source(queue), queue_source(queue));
    }
    guint numbers = dispatcher->routes->len;
    for (guint i = 0; i < refdata->programs->len; i++) {
        const struct program *program = refdata->programs->pdata[i];
        numbers += !find_route(dispatcher, program->name);
        numbers += program->kind == PROGRAM_REMOTE ? g_strv_length(program->types) - 1 : 0;
    }
    if (numbers > SCHEDULE_PROGRAMS)
        return g_strdup("too many programs have come and gone since the subsystem started. Run "
                        "\"txnmon stop\", then \"txnmon start\"");
    return NULL;
}

/* Moves the queue of this name to the end of the dispatcher's list, making it if need be. */
static struct queue *take_queue(struct dispatcher *dispatcher, GPtrArray *old,
                                const struct queue_settings *settings)
{
    struct queue *queue = NULL;
    for (guint i = 0; !queue && i < old->len; i++)
        if (text_same_name(((struct queue *)old->pdata[i])->settings.name, settings->name))
            queue = g_ptr_array_remove_index(old, i);
    if (!queue)
        queue = queue_new(dispatcher, settings->name);
    g_ptr_array_add(dispatcher->queues, queue);

    struct queue_settings before = queue->settings;
    queue->settings = *settings;
    queue->settings.name = g_strdup(settings->name);
    queue->settings.monitor = g_strdup(settings->monitor);
    queue->settings.description = g_strdup(settings->description);
    g_free(before.name);
    g_free(before.monitor);
    g_free(before.description);
    g_ptr_array_set_size(queue->routes, 0);
    g_ptr_array_set_size(queue->backlogs, 0);
    monitor_configure(queue);
    return queue;
}

static void place_type(struct backlog *backlog, const char *name, struct route *route,
                       struct queue *queue)
{
    struct type *type = backlog->owner ? backlog->owner : g_new0(struct type, 1);
    char *spelled = g_strdup(name);
    g_free(type->name);
    bool is_known = route && masterfiles_knows_type(queue->site->store, route->program, spelled);
    *type = (struct type){spelled,       route,    queue,
                          type->not_due, is_known, route ? route->number : ROUTE_NONE};
    backlog->owner = type;
    backlog->priority = route ? route->program->priority : PRIORITY_DEFAULT;
    g_ptr_array_add(queue->backlogs, backlog);
}

/* All that a worker is opened with. A changed `dedicated`, priority or expiry closes nothing. */
static char *signature_of(const struct program *program)
{
    struct program plain = *program;
    plain.dedicated = false;
    plain.priority = PRIORITY_DEFAULT;
    plain.expires = 0;
    g_autoptr(json_object) settings = program_to_json(&plain);
    return g_strdup(member_line(settings));
}

static void place_known_type(const char *name, struct route *route, struct queue *queue)
{
    struct store *store = queue->site->store;
    struct backlog *backlog = backlog_of(store, name);
    place_type(backlog, name, route, queue);
    g_autofree char *stored = g_strconcat(ROUTING_VARIABLE_PREFIX, backlog->type, NULL);
    g_autofree char *last = store_variable(store, stored);
    if (g_strcmp0(last, queue->settings.name) != 0)
        store_set_variable(store, stored, queue->settings.name);
}

static void place_program(struct dispatcher *dispatcher, const struct program *program)
{
    struct route *route = find_route(dispatcher, program->name);
    if (!route) {
        route = g_new0(struct route, 1);
        route->number = dispatcher->routes->len;
        route->uses = masterfiles_uses(dispatcher->site->store, program);
        route->dedicated = program->dedicated;
        g_ptr_array_add(dispatcher->routes, route);
    }
    char *signature = signature_of(program);
    if (g_strcmp0(signature, route->signature) != 0)
        claims_outdate(dispatcher, route);
    g_free(route->signature);
    route->signature = signature;
    g_autoptr(json_object) settings = program_to_json(program);
    program_free(route->program);
    route->program = program_from_json(settings);
    route->rate.per_second = program->max_rate;
    route->queue = queue_find(dispatcher, program->queue);
    route->suspended_until = 0;
    if (route->queue->settings.single || monitor_is_gone(route->queue) || program->main)
        route->dedicated = program->dedicated;
    g_ptr_array_add(route->queue->routes, route);

    for (char **name = program->types; *name; name++)
        place_known_type(*name, route, route->queue);
}

/* A remote worker asks for one type. A program's further types get the numbers after the routes. */
static void number_remote_types(struct dispatcher *dispatcher)
{
    const GPtrArray *programs = dispatcher->site->refdata->programs;
    unsigned number = dispatcher->routes->len;
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs->pdata[i];
        for (char **name = program->types + 1; program->kind == PROGRAM_REMOTE && *name; name++)
            ((struct type *)backlog_of(dispatcher->site->store, *name)->owner)->number = number++;
    }
}

static void place_orphan(struct dispatcher *dispatcher, GPtrArray *old, struct backlog *backlog)
{
    g_autofree char *stored = g_strconcat(ROUTING_VARIABLE_PREFIX, backlog->type, NULL);
    g_autofree char *last = store_variable(dispatcher->site->store, stored);
    struct queue *queue = last ? queue_find(dispatcher, last) : dispatcher->queues->pdata[0];
    if (g_strcmp0(last, FLOWS_QUEUE) == 0)
        queue = dispatcher->flow_queue;
    if (!queue)
        queue = take_queue(dispatcher, old, &(struct queue_settings){.name = last});
    place_type(backlog, backlog->type, NULL, queue);
}

void routing_adopt(struct dispatcher *dispatcher, struct backlog *backlog)
{
    place_type(backlog, backlog->type, NULL, dispatcher->queues->pdata[0]);
}

static void drop_queues(GPtrArray *queues)
{
    for (guint i = 0; i < queues->len; i++) {
        queue_save_counters(queues->pdata[i]);
        monitor_release(queues->pdata[i]);
        lookahead_clear(queues->pdata[i]);
        queue_free(queues->pdata[i]);
    }
    g_ptr_array_unref(queues);
}

void routing_apply(struct dispatcher *dispatcher)
{
    const struct refdata *refdata = dispatcher->site->refdata;
    results_recall_all(dispatcher);
    claims_detach(dispatcher);

    GPtrArray *old = dispatcher->queues;
    dispatcher->queues = g_ptr_array_new();
    for (guint i = 0; i < refdata->queues->len; i++)
        take_queue(dispatcher, old, refdata->queues->pdata[i]);

    for (guint i = ROUTE_NONE + 1; i < dispatcher->routes->len; i++)
        ((struct route *)dispatcher->routes->pdata[i])->queue = NULL;
    for (guint i = 0; i < refdata->programs->len; i++)
        place_program(dispatcher, refdata->programs->pdata[i]);
    number_remote_types(dispatcher);
    g_ptr_array_set_size(dispatcher->flow_queue->backlogs, 0);
    memset(dispatcher->flows->cursors, 0, sizeof dispatcher->flows->cursors);
    for (guint i = 0; i < refdata->flows->len; i++)
        place_known_type(((struct flow *)refdata->flows->pdata[i])->name, NULL,
                         dispatcher->flow_queue);

    const GPtrArray *backlogs = backlog_all(dispatcher->site->store);
    for (guint i = 0; i < backlogs->len; i++) {
        struct backlog *backlog = backlogs->pdata[i];
        if (!refdata_program_for_type(refdata, backlog->type) &&
            !refdata_flow(refdata, backlog->type))
            place_orphan(dispatcher, old, backlog);
    }
    drop_queues(old);
    windows_rebuild(dispatcher);
}

static void free_route(gpointer data)
{
    struct route *route = data;
    if (!route)
        return;
    program_free(route->program);
    g_hash_table_unref(route->uses);
    g_free(route->signature);
    g_free(route->cause);
    g_free(route);
}

struct dispatcher *routing_open(struct work *work, struct flows *flows)
{
    struct dispatcher *dispatcher = g_new(struct dispatcher, 1);
    *dispatcher = (struct dispatcher){
        .site = work->site,
        .work = work,
        .flows = flows,
        .window = LIMIT_CLAIM,
        .queues = g_ptr_array_new(),
        .routes = g_ptr_array_new_with_free_func(free_route),
        .moved = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .leases = leases_new(),
        .locks = lock_table_new(),
        .victims = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
    g_ptr_array_add(dispatcher->routes, NULL); /* ROUTE_NONE */
    dispatcher->flow_queue = queue_new(dispatcher, FLOWS_QUEUE);
    g_ptr_array_unref(dispatcher->flow_queue->backlogs);
    dispatcher->flow_queue->backlogs = g_ptr_array_ref(flows->backlogs);
    return dispatcher;
}

void routing_close(struct dispatcher *dispatcher)
{
    const GPtrArray *backlogs = backlog_all(dispatcher->site->store);
    for (guint i = 0; i < backlogs->len; i++) {
        struct type *type = ((struct backlog *)backlogs->pdata[i])->owner;
        if (type)
            g_free(type->name);
        g_free(type);
    }
    drop_queues(dispatcher->queues);
    lookahead_clear(dispatcher->flow_queue);
    queue_free(dispatcher->flow_queue);
    g_ptr_array_unref(dispatcher->routes);
    g_tree_unref(dispatcher->delays);
    g_tree_unref(dispatcher->not_due);
    g_queue_clear_full(&dispatcher->outranked, g_free);
    g_hash_table_unref(dispatcher->moved);
    leases_free(dispatcher->leases);
    lock_table_free(dispatcher->locks);
    g_hash_table_unref(dispatcher->victims);
    g_free(dispatcher);
}
