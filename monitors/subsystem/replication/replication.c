#include "monitors/subsystem/replication/replication.h"

#include <fcntl.h>

#include "monitors/subsystem/dispatch/attempt_file.h"
#include "refdata/settings/secrets.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/system/site.h"

/* A database that restarts within this refuses no client. */
#define PATIENCE (3 * SECOND)
#define LAST_MOMENT (100 * MILLISECOND)
#define LONGEST_CATCH_UP (250 * MILLISECOND)
#define CATCH_UP_REST (5 * SECOND)

static struct participant describe_self(const struct site *site, const struct role_file *role)
{
    struct participant self;
    g_autofree char *place = attempt_file_place(site);
    g_autofree char *name = g_strdup_printf("%.64s:%.200s", g_get_host_name(), site->path);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    role_identify(role, self.id);
    g_strlcpy(self.place, place ? place : valid, sizeof self.place);
    g_strlcpy(self.name, valid, sizeof self.name);
    return self;
}

static char *hide_secrets(GStrv secrets, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    GString *text = g_string_new(valid);
    secrets_hide(secrets, text);
    return g_string_free(text, FALSE);
}

static void read_news(struct replication *replication, int64_t patience)
{
    struct log *log = replication->site->log;
    struct replicator_news *news = &replication->news;
    const struct role_file before = news->role;
    replicator_read_news(replication->replicator, news, patience);

    char *cause = news->fault ? hide_secrets(replication->secrets, news->fault->message) : NULL;
    if (cause && g_strcmp0(cause, replication->cause) != 0)
        log_at_once(log, "%s", cause);
    if (!cause && replication->cause && news->link != LINK_BROKEN)
        log_at_once(log, "the database answers again");
    g_free(replication->cause);
    replication->cause = cause;
    if (news->link == LINK_BROKEN || news->link == LINK_JOINING)
        replication->linked_at = 0;
    else if (!replication->linked_at)
        replication->linked_at = clock_steady();
    if (news->remark)
        log_at_once(log, "%s", news->remark);
    if (news->role.role == SITE_DEPOSED && before.role != SITE_DEPOSED)
        log_at_once(log, "deposed: %s has taken over", news->role.holder.name);
    if (news->role.role == SITE_PRIMARY && before.role == SITE_STANDBY)
        log_at_once(log, "took over from %s", before.holder.name);
    if (before.is_alone && !news->role.is_alone)
        log_at_once(log,
                    news->role.role == SITE_DEPOSED
                        ? "the work that this site took while it was alone is only in its own store"
                        : "the database has all the work again, so the site is no longer alone");
}

static void note_news(void *context, uint32_t events)
{
    (void)events;
    read_news(context, 0);
}

static void take_settings(struct replication *replication)
{
    const struct replication_settings *settings = &replication->site->refdata->replication;
    if (replication->orders.address != settings->database)
        secrets_find(&replication->secrets, settings->database);
    replication->orders.address = settings->database;
    replication->orders.takeover_after = settings->takeover_after;
}

void replication_order(struct replication *replication)
{
    if (!replication)
        return;
    take_settings(replication);
    replicator_order(replication->replicator, &replication->orders);
}

void replication_want_start(struct replication *replication, bool wants)
{
    if (!replication)
        return;
    replication->orders.is_started = wants;
    replication_order(replication);
    read_news(replication, 0);
}

static bool is_in_step(const struct replication *replication)
{
    return replicator_is_in_step(replication->replicator);
}

bool replication_await_lead(struct replication *replication)
{
    const struct replicator_news *news = &replication->news;
    if (news->role.role != SITE_PRIMARY)
        return false;
    while (news->link == LINK_JOINING)
        read_news(replication, SECOND);
    return is_in_step(replication);
}

struct replication *replication_new(struct site *site, const struct role_file *role,
                                    bool is_started, bool may_pull)
{
    struct replication *replication = g_new(struct replication, 1);
    *replication = (struct replication){
        site,
        .orders = {.about = g_strdup(""), .is_started = is_started},
        .news = {.role = *role, .is_alone = role->is_alone},
        .opened_at = clock_steady(),
    };
    take_settings(replication);
    replication->replicator = replicator_new(&(struct replicator_start){
        *role, describe_self(site, role), replication->orders, store_journal(site->store),
        site->lease, recovery_position(site->store)->block, may_pull});
    replication->news_event =
        fcntl(replicator_descriptor(replication->replicator), F_DUPFD_CLOEXEC, 0);
    loop_watch(site->loop, replication->news_event, note_news, replication);
    return replication;
}

/*
 * Under a new id it no longer passes for the holder. If this fails, the successor takes over all
 * the same, and the site is deposed.
 */
static void give_up_role(struct replication *replication)
{
    const struct role_file *old = &replication->news.role;
    struct role_file role = role_new(SITE_STANDBY, old->name);
    role.holder = old->holder;
    role.has_handed_over = true;
    g_autoptr(GError) error = NULL;
    if (!role_write(&role, &error))
        log_at_once(replication->site->log, "cannot become a standby: %s", error->message);
}

void replication_close(struct replication *replication)
{
    if (!replication)
        return;
    struct site *site = replication->site;
    loop_close(site->loop, &replication->news_event);
    guard_close(&replication->guard);
    if (site->handover == HANDOVER_DONE)
        give_up_role(replication);
    replicator_end(replication->replicator);
    g_clear_pointer(&site->lease, lease_close);
    replicator_news_clear(&replication->news);
    g_free((char *)replication->orders.about);
    g_free(replication->cause);
    g_strfreev(replication->secrets);
    g_free(replication);
}

bool replication_may_run(const struct replication *replication)
{
    return !replication || (!store_is_following(replication->site->store) &&
                            lease_end(replication->site->lease) > 0);
}

bool replication_has_verdict(const struct replication *replication)
{
    if (replication_may_run(replication) || replication->news.role.role == SITE_DEPOSED)
        return true;
    /* A start may replace an unused stream, which was refused to a subsystem on demand. */
    const struct replicator_news *news = &replication->news;
    if (news->link == LINK_BROKEN)
        return news->was_started || news->role.is_replicated ||
               !g_error_matches(news->fault, REPLICATION_ERROR, REPLICATION_REFUSED);
    return news->link == LINK_FOLLOWING && news->role.role == SITE_STANDBY;
}

static bool is_refused(const struct replication *replication)
{
    const struct replicator_news *news = &replication->news;
    return news->role.role == SITE_DEPOSED ||
           (!news->is_alone &&
            g_error_matches(news->fault, REPLICATION_ERROR, REPLICATION_REFUSED));
}

char *replication_refuse_start(const struct replication *replication)
{
    if (!replication || !is_refused(replication))
        return NULL;
    return replication->news.role.role == SITE_DEPOSED ? replication_obstacle(replication)
                                                       : g_strdup(replication->cause);
}

char *replication_obstacle(const struct replication *replication)
{
    if (!replication)
        return NULL;
    const struct role_file *role = &replication->news.role;
    if (role->role == SITE_STANDBY)
        return g_strdup_printf("this site is a standby, so changes and their dry runs need the "
                               "primary of \"%s\", which is %s",
                               role->name, role->holder.name);
    if (role->role == SITE_DEPOSED && !role->is_replicated && !role->is_alone)
        return g_strdup_printf("the primary of \"%s\" is %s. If this copy is a trial, remove "
                               "\"replication\" from its " SITE_REFDATA
                               ". To follow that site, or to replace it with all its work, run "
                               "\"txnmon start --standby\"",
                               role->name, role->holder.name);
    if (role->role == SITE_DEPOSED)
        return g_strdup_printf("this site is deposed: %s has taken over \"%s\". \"txnmon start "
                               "--standby\" makes this one its standby",
                               role->holder.name, role->name);
    if (!store_is_following(replication->site->store) && is_in_step(replication))
        return NULL;
    if (replication->cause)
        return g_strdup(replication->cause);
    return g_strdup(replication->news.link == LINK_FOLLOWING
                        ? "the site is catching up with its database, or waits for its last lease "
                          "there to run out"
                        : "the database has not confirmed the last commit");
}

bool replication_knows_others(const struct replication *replication)
{
    return !replication ||
           (replication->linked_at && clock_steady() > replication->linked_at + PATIENCE);
}

bool replication_may_look(const struct replication *replication)
{
    return !replication || replication->news.role.role == SITE_STANDBY ||
           (replication->news.role.role == SITE_PRIMARY &&
            store_is_current(replication->site->store));
}

static int64_t overdue_at(const struct replication *replication)
{
    bool is_hopeless = is_refused(replication) || replication->news.role.role != SITE_PRIMARY ||
                       (replication->cause && store_is_following(replication->site->store));
    if (is_hopeless)
        return 0;
    /* Whoever waits is refused before the lease runs out, which would leave them in doubt. */
    int64_t end = lease_end(replication->site->lease);
    int64_t latest = end > 0 && end != LEASE_ENDLESS
                         ? clock_steady() + end - lease_clock() - LAST_MOMENT
                         : INT64_MAX;
    return MIN(MAX(replication->lost_step_at, replication->news.advanced_at) + PATIENCE, latest);
}

int64_t replication_waited(const struct replication *replication)
{
    return replication && replication->lost_step_at ? clock_steady() - replication->lost_step_at
                                                    : 0;
}

bool replication_is_overdue(const struct replication *replication)
{
    return replication && replication->lost_step_at && clock_steady() >= overdue_at(replication);
}

static bool check_room(struct replication *replication)
{
    struct site *site = replication->site;
    bool has_room = store_may_work(site->store);
    if (has_room == replication->lacks_room)
        log_at_once(site->log, "%s %s", store_short_disk(site->store).name,
                    has_room ? "has room again; following the journal"
                             : "is full; following no further until it has room");
    replication->lacks_room = !has_room;
    return has_room;
}

static void apply_frames(struct replication *replication)
{
    struct store *store = replication->site->store;
    if (!check_room(replication))
        return;
    g_autoptr(GBytes) frames = replicator_take_frames(replication->replicator);
    replication->applied_at = replication->news.caught_up_at;
    if (!frames)
        return;
    struct bytes bytes;
    bytes.data = g_bytes_get_data(frames, &bytes.size);
    journal_append(store_journal(store), bytes);
    recovery_follow(store);
    replication->site->now = clock_steady();
}

void replication_catch_up(struct replication *replication)
{
    if (!replication || replication->news.role.role != SITE_STANDBY)
        return;
    const struct replicator_news *news = &replication->news;
    int64_t asked_at = clock_steady();
    replication_order(replication);
    for (int64_t left = LONGEST_CATCH_UP;
         left > 0 && news->caught_up_at < asked_at && news->link != LINK_BROKEN &&
         news->link != LINK_HOLDING && !replication->lacks_room;
         left = asked_at + LONGEST_CATCH_UP - clock_steady()) {
        read_news(replication, left);
        apply_frames(replication);
    }
    replication->behind_at = news->caught_up_at < asked_at ? clock_steady() : 0;
}

void replication_keep_up(struct replication *replication)
{
    if (replication && clock_steady() >= replication->behind_at + CATCH_UP_REST)
        replication_catch_up(replication);
}

static bool confirm(struct replication *replication)
{
    bool may_commit = is_in_step(replication);
    if (may_commit)
        journal_confirm(store_journal(replication->site->store));
    if (!may_commit && !replication->lost_step_at)
        replication->lost_step_at = clock_steady();
    return may_commit;
}

bool replication_settle(struct replication *replication)
{
    while (replication && store_is_stalled(replication->site->store) && !confirm(replication)) {
        if (replication_is_overdue(replication))
            return false;
        read_news(replication, overdue_at(replication) - clock_steady());
    }
    return true;
}

static enum replication_step step_following(struct replication *replication)
{
    replication->lost_step_at = replication->opened_at;
    apply_frames(replication);
    return replication->site->mode <= MODE_STARTED && is_in_step(replication) ? REPLICATION_RESTARTS
                                                                              : REPLICATION_RESTS;
}

static enum replication_step step_leading(struct replication *replication)
{
    struct site *site = replication->site;
    int64_t end = lease_end(site->lease);
    if (end == LEASE_LOST || replication->news.role.role == SITE_DEPOSED ||
        (end == LEASE_NOT_BEGUN && site->mode == MODE_STARTED))
        return REPLICATION_ABORTS;
    if (end != LEASE_NOT_BEGUN && end != LEASE_ENDLESS)
        site_turn_by(site, site->now + end - lease_clock());
    if (site->mode != MODE_ON_DEMAND && end != LEASE_NOT_BEGUN)
        guard_step(&replication->guard, site);
    bool was_held = replication->lost_step_at || store_is_stalled(site->store);
    if (!confirm(replication))
        return REPLICATION_RESTS;
    replication->lost_step_at = 0;
    return was_held ? REPLICATION_RESUMES : REPLICATION_WORKS;
}

enum replication_step replication_step(struct replication *replication)
{
    if (!replication)
        return REPLICATION_WORKS;
    enum replication_step step = store_is_following(replication->site->store)
                                     ? step_following(replication)
                                     : step_leading(replication);
    if (step == REPLICATION_RESTS)
        site_reached(replication->site, overdue_at(replication));
    return step;
}
