#include "monitors/subsystem/lifecycle/following.h"

#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/places.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/dispatch/window.h"
#include "monitors/subsystem/masterfiles/definitions.h"

static bool has_new_type(struct store *store)
{
    const GPtrArray *backlogs = backlog_all(store);
    for (guint i = 0; i < backlogs->len; i++)
        if (!((const struct backlog *)backlogs->pdata[i])->owner)
            return true;
    return false;
}

static void refresh_dispatcher(struct dispatcher *dispatcher)
{
    bool is_rerouted = has_new_type(dispatcher->site->store);
    if (is_rerouted)
        routing_apply(dispatcher);
    windows_follow(dispatcher, is_rerouted);
    queue_reread(dispatcher->flow_queue);
    for (guint i = 0; i < dispatcher->queues->len; i++) {
        queue_reread(dispatcher->queues->pdata[i]);
        monitor_follow(dispatcher->queues->pdata[i]);
    }
}

void following_refresh(struct subsystem *subsystem)
{
    struct site *site = subsystem->site;
    enum store_refresh refresh = store_refresh(site->store);
    if (refresh == STORE_UNCHANGED)
        return;
    site->commit.changed_at = site->now;
    if (refresh == STORE_REDEFINED)
        definitions_reread(site);
    refresh_dispatcher(subsystem->dispatcher);
    end_of_day_reread(subsystem->end_of_day);
    places_follow(subsystem->dispatcher);
    scheduler_reread(subsystem->scheduler);
    services_apply(subsystem->services);
}
