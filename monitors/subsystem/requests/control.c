/* Operations on the subsystem as a whole, and on a client's connection to it. */
#include <unistd.h>

#include "monitors/subsystem/requests/topics.h"
#include "refdata/categories/site.h"

static void add_warnings(struct call *call)
{
    const GPtrArray *warnings = call->site->refdata->warnings;
    json_object *array = member_add_array(call->reply, "warnings");
    for (guint i = 0; i < warnings->len; i++)
        json_object_array_add(array, json_object_new_string(warnings->pdata[i]));
    const GPtrArray *faults = file_changes_faults(subsystem_of(call)->file_changes);
    for (guint i = 0; i < faults->len; i++)
        json_object_array_add(
            array, json_object_new_string(((struct file_fault *)faults->pdata[i])->message));
    if (lifecycle_journal_is_to_move(subsystem_of(call)))
        json_object_array_add(
            array,
            json_object_new_string(
                "the setting \"journal\" takes effect at the next start, which moves the journal"));
}

/* It waits for an earlier one, and then for its own. If a signal replaces that, it begins again. */
bool control_reload(struct call *call)
{
    struct subsystem *subsystem = subsystem_of(call);
    g_autoptr(GError) error = NULL;
    if (!subsystem->next_refdata && (call->cursor == 0 || call->cursor != subsystem->reloads)) {
        bool has_begun = lifecycle_reload(subsystem, &error);
        if (call->site->mode == MODE_LEAVING)
            return false; /* the caller asks the next subsystem */
        if (!has_begun)
            return call_refuse(call, (enum txnmon_status)error->code, "%s", error->message);
        call->cursor = subsystem->reloads;
    }
    if (subsystem->next_refdata)
        return false;
    if (subsystem->reload_refusal)
        return call_refuse(call, TXNMON_REFUSED, "%s", subsystem->reload_refusal);
    add_warnings(call);
    if (call->site->mode != MODE_ON_DEMAND)
        log_event(call->site->log, LOG_SUBSYSTEM, 0, "reference data reloaded by %s",
                  call->connection->user);
    return true;
}

/* False until a standby has compared itself with its primary. */
static bool add_differences(struct call *call)
{
    const struct subsystem *subsystem = subsystem_of(call);
    if (!subsystem->replication || subsystem->replication->news.role.role != SITE_STANDBY)
        return true;
    if (!differences_are_fresh(subsystem->differences))
        return false;
    g_autoptr(json_object) status = json_object_new_object();
    replication_report(status, subsystem->replication, subsystem->differences);
    replication_report_warnings(member_array(call->reply, "warnings"),
                                member_object(status, "replication"));
    return true;
}

static bool finish_start(struct call *call)
{
    struct subsystem *subsystem = subsystem_of(call);
    if (call->site->mode >= MODE_STOPPING || !replication_has_verdict(subsystem->replication))
        return false;
    g_autofree char *refusal = replication_refuse_start(subsystem->replication);
    if (refusal) {
        replication_want_start(subsystem->replication, call->site->mode == MODE_STARTED);
        return call_refuse(call, TXNMON_REFUSED, "%s", refusal);
    }
    if (!add_differences(call))
        return false;
    const char *which = member_text(call->request, "monitors");
    if (call->site->mode == MODE_ON_DEMAND)
        lifecycle_start(subsystem, g_strcmp0(which, "none") == 0     ? START_NONE
                                   : g_strcmp0(which, "resume") == 0 ? START_RESUME
                                                                     : START_AUTOSTART);
    return true;
}

static bool has_new_replication(const struct site *site)
{
    if (site->refdata->replication.name)
        return false;
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read(site->path, mistakes);
    return refdata && refdata->replication.name;
}

bool control_start(struct call *call)
{
    struct subsystem *subsystem = subsystem_of(call);
    /* It ends with the connection, and the caller then starts the next subsystem. */
    if (call->site->mode >= MODE_STOPPING)
        return false;
    member_add_flag(call->reply, "already", call->site->mode == MODE_STARTED);
    call->step = finish_start;
    if (call->site->mode == MODE_STARTED) {
        if (lifecycle_refdata_changed(subsystem, 20 * MILLISECOND) &&
            has_new_replication(call->site))
            return call_refuse(call, TXNMON_REFUSED,
                               "the subsystem is already started, without the \"replication\" that "
                               "refdata.cfg now has. Run \"txnmon stop\", then \"txnmon start\"");
        member_add_array(call->reply, "warnings");
        differences_renew(subsystem->differences);
        return finish_start(call);
    }
    g_autoptr(GError) error = NULL;
    bool is_read = lifecycle_reread(subsystem, &error);
    if (call->site->mode == MODE_LEAVING)
        return false;
    if (!is_read)
        return call_refuse(call, (enum txnmon_status)error->code, "%s", error->message);
    add_warnings(call);

    /* Whoever sets a handler's environment can run anything as the owner. */
    GStrv environment = member_texts(call->request, "environment");
    if (environment && call->connection->peer.uid == geteuid()) {
        g_strfreev(call->site->children.environment);
        call->site->children.environment = g_steal_pointer(&environment);
    }
    g_strfreev(environment);
    replication_want_start(subsystem->replication, true);
    return finish_start(call);
}

bool control_stop(struct call *call)
{
    lifecycle_stop(subsystem_of(call), request_stop_way(call), call->connection->user);
    return true;
}

bool control_yield(struct call *call)
{
    if (call->site->mode != MODE_ON_DEMAND && call->site->mode != MODE_LEAVING)
        return call_refuse(call, TXNMON_REFUSED, "the subsystem is already running");
    call->site->mode = MODE_LEAVING;
    return true;
}

bool control_stream(struct call *call)
{
    call->connection->is_stream = true;
    call->connection->stream_broken = false;
    return true;
}

/* The router has refused it, if the site may not. */
bool control_may_change(struct call *call G_GNUC_UNUSED)
{
    return true;
}
