#include "monitors/subsystem/lifecycle/restart.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitors/subsystem/server/listener.h"
#include "txnlib/model/failure.h"
#include "txnlib/system/installation.h"
#include "txnlib/system/process.h"

void restart_after_leaving(struct subsystem *subsystem)
{
    subsystem->restarts = true;
    subsystem->restarts_on_demand = subsystem->site->mode == MODE_ON_DEMAND;
    subsystem->site->mode = MODE_LEAVING;
}

void restart_now(const struct subsystem *subsystem)
{
    const struct site *site = subsystem->site;
    g_autofree char *program = installation_path(BINDIR, "txnmond");
    g_autofree char *lock = g_strdup_printf("--lock=%d", site->lock.file);
    g_autofree char *listener = g_strdup_printf("--listener=%d", subsystem->server->listener);
    int in_force =
        subsystem->restarts_on_demand || subsystem->vouching ? -1 : memfd_create("refdata", 0);
    const GString *text = site->refdata->text;
    if (write(in_force, text->str, text->len) != (ssize_t)text->len)
        process_close(&in_force);
    g_autofree char *refdata = g_strdup_printf("--refdata=%d", in_force);
    const char *words[] = {program, "--site", site->path, lock, listener,
                           refdata, NULL,     NULL,       NULL};
    const char **more = &words[6];
    if (subsystem->vouching)
        *more++ = g_strconcat("--alone=", subsystem->vouching, NULL);
    if (subsystem->restarts_on_demand)
        *more = "--on-demand";
    else if (subsystem->start_monitors == START_NONE)
        *more = "--no-autostart";

    close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC);
    fcntl(site->lock.file, F_SETFD, 0);
    fcntl(subsystem->server->listener, F_SETFD, 0);
    fcntl(in_force, F_SETFD, 0);
    setrlimit(RLIMIT_NOFILE, &site->children.files);
    execve(program, (char **)words, site->children.environment);
    _exit(FAILURE_UNREACHABLE);
}

struct refdata *restart_read_refdata(const char *site, int in_force, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", in_force);
    g_autoptr(Refdata) old = lifecycle_read_other(site, path, NULL);
    process_close(&in_force);
    g_autoptr(Refdata) new = lifecycle_read_refdata(site, old ? NULL : error);
    bool keeps = old && (!new || g_strcmp0(new->replication.name, old->replication.name) != 0);
    return keeps ? g_steal_pointer(&old) : g_steal_pointer(&new);
}

void restart_abort(struct subsystem *subsystem, const char *cause)
{
    struct site *site = subsystem->site;
    bool stops = site->mode >= MODE_STOPPING && !subsystem->restarts;
    site_lock_end_leftovers(&site->lock);
    log_at_once(site->log, "ending all its work at once: %s", cause);
    store_sync_tables(site->store);
    if (subsystem->server->site)
        connections_warn_all(subsystem->server, cause);
    if (stops) {
        listener_close(subsystem->server);
        _exit(EXIT_SUCCESS);
    }
    if (!subsystem->restarts)
        restart_after_leaving(subsystem);
    restart_now(subsystem);
}

/* One that leads cannot leave in the ordinary way, since its last commit would wait. */
void restart_alone(struct subsystem *subsystem)
{
    if (!store_is_following(subsystem->site->store))
        restart_abort(subsystem, "it restarts, to go on without its database");
    if (subsystem->site->mode <= MODE_STARTED)
        restart_after_leaving(subsystem);
}
