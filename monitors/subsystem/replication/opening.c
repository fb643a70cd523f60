#include "monitors/subsystem/replication/opening.h"

#include <errno.h>
#include <unistd.h>

#include "txnlib/store/ledger/recovery.h"
#include "txnlib/system/site.h"

bool opening_check(const struct site *site, const char *vouching, GError **error)
{
    const char *name = site->refdata->replication.name;
    struct role_file role;
    if (!role_read(&role, error))
        return false;
    if (*role.seeding) {
        g_set_error_literal(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                            "\"txnmon start --standby\" was interrupted as it gave this site a "
                            "store. Run that command again");
        return false;
    }
    if (name && (!role.exists || !g_str_equal(role.name, name)) && (role.is_alone || vouching)) {
        struct role_file renamed = role_new(role.role, name);
        renamed.follows_loss = role.follows_loss;
        role_vouch(&renamed, vouching ? vouching : role.vouching);
        return role_write(&renamed, error);
    }
    if (vouching && role.exists) {
        role_vouch(&role, vouching);
        return role_write(&role, error);
    }
    if (!role.exists || role.is_alone || g_strcmp0(role.name, name) == 0)
        return true;
    /* No standby can have this store's work, as that of a trial restore. */
    if (!role.is_replicated && unlink(SITE_ROLE) == 0)
        return disk_sync_folder(".", error);
    g_set_error(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                "this site is a %s of \"%s\", and \"replication\" in " SITE_REFDATA
                " no longer says so. Put that back or, if no other site can take over, vouch for "
                "that with \"txnmon takeover --alone --reason TEXT\"",
                role.role == SITE_STANDBY ? "standby" : "primary", role.name);
    return false;
}

void opening_advise_seeding(GError *error)
{
    g_autofree char *cause = error->message;
    error->message = g_strconcat(
        cause,
        "\nIf the store or the journal is lost, the database still has the work. \"txnmon start "
        "--standby\" gets it back, and \"txnmon takeover\" then makes this site the primary",
        NULL);
}

static bool follow(struct replication *replication, bool follows_loss, GError **error)
{
    struct site *site = replication->site;
    if (follows_loss) {
        g_autofree char *obstacle = replication_obstacle(replication);
        g_set_error(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                    "this store was restored, or may lack work, and cannot go on yet: %s",
                    obstacle);
        return false;
    }
    /* A standby's journal has only what it pulled. */
    if (replication->news.role.role == SITE_STANDBY)
        recovery_follow(site->store);
    site->store = store_complete_following(site->store);
    return true;
}

static bool lead(struct replication *replication, bool follows_loss, GError **error)
{
    struct site *site = replication->site;
    const struct journal_mirror mirror = replicator_mirror(replication->replicator);
    recovery_follow(site->store);
    journal_set_mirror(store_journal(site->store), &mirror);
    site->store = store_complete(site->store, follows_loss, error);
    return site->store != NULL;
}

/* The vouching is stored before any work is, and so is what a standby may have missed. */
static bool open_alone(struct site *site, struct role_file *role, bool follows_loss, GError **error)
{
    recovery_follow(site->store);
    site->store = store_complete(site->store, follows_loss || role->follows_loss, error);
    if (!site->store)
        return false;
    if (*role->vouching) {
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        g_autofree char *name = g_date_time_format(now, VOUCHING_PREFIX "%FT%T.%fZ");
        store_change_variable(site->store, name, role->vouching);
        store_commit(site->store);
        log_at_once(site->log, "going on alone, without the database: %s", role->vouching);
    }
    role->follows_loss = false;
    *role->vouching = '\0';
    return role_write(role, error);
}

bool opening_complete(struct site *site, bool follows_loss, bool is_started,
                      struct replication **replication, GError **error)
{
    const char *name = site->refdata->replication.name;
    struct role_file role;
    if (!role_read(&role, error) ||
        (role.is_alone && !open_alone(site, &role, follows_loss, error)))
        return false;
    if (!name)
        return unlink(SITE_ROLE) == 0 && disk_sync_folder(".", error);
    if (!role.exists)
        role = role_new(SITE_PRIMARY, name);
    site->lease = lease_create();
    if (!site->lease) {
        g_set_error(error, REPLICATION_ERROR, REPLICATION_UNREACHABLE,
                    "cannot make shared memory for its lease: %s", g_strerror(errno));
        return false;
    }
    if (role.is_alone)
        lease_renew(site->lease, LEASE_ENDLESS);
    bool leaves_history = follows_loss || journal_has_uncommitted(store_journal(site->store));
    *replication = replication_new(site, &role, is_started, !leaves_history && !role.is_alone);
    if (role.is_alone) {
        const struct journal_mirror mirror = replicator_mirror((*replication)->replicator);
        journal_set_mirror(store_journal(site->store), &mirror);
        return true;
    }
    return replication_await_lead(*replication) ? lead(*replication, follows_loss, error)
                                                : follow(*replication, leaves_history, error);
}
