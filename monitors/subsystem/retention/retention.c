#include "monitors/subsystem/retention/retention.h"

#include "refdata/syntax/limits.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/store/tables/compaction.h"
#include "txnlib/store/tables/loads.h"

#define PURGE_INTERVAL SECOND

/* An answer holds a handler's outputs, so it does not stay with a token that is kept for good. */
#define ANSWER_OF_LASTING_TOKEN (30 * DAY)

struct retention {
    struct site *site;
    const struct services *services;
    bool reclaiming;
    bool purging;
    int64_t next_purge;
    struct purge purge;
    struct compaction *compaction;
};

struct retention *retention_new(struct site *site, const struct services *services)
{
    struct retention *retention = g_new(struct retention, 1);
    /* A crash abandons every stage. */
    *retention = (struct retention){site, services, .reclaiming = !store_is_following(site->store)};
    return retention;
}

void retention_free(struct retention *retention)
{
    compaction_free(retention->compaction);
    g_free(retention);
}

/* To keep nothing is to ignore the times, which a wrong clock may once have falsified. */
static int64_t ago(int64_t keep)
{
    return keep > 0 ? clock_wall() - keep : INT64_MAX;
}

struct purge retention_plan(const struct retention *retention, int64_t keep)
{
    int64_t keep_tokens = retention->site->refdata->keep_tokens;
    int64_t keep_answers = keep_tokens < LIMIT_DAYS * DAY ? keep_tokens : ANSWER_OF_LASTING_TOKEN;
    const struct service *behind = services_furthest_behind(retention->services);
    return (struct purge){
        .finished_before = ago(keep),
        .last_seq = behind ? behind->cursor : store_totals(retention->site->store)->last_seq,
        .reports_before = ago(keep_answers),
        .tokens_before = ago(keep_tokens),
    };
}

void retention_compact(struct retention *retention)
{
    compaction_free(retention->compaction);
    retention->compaction = compaction_new();
    site_turn_by(retention->site, 0);
}

bool retention_is_compacting(const struct retention *retention)
{
    return retention->compaction != NULL;
}

bool retention_needs_room(const struct retention *retention)
{
    return !site_has_room(retention->site, 0) &&
           !store_short_disk(retention->site->store).is_journals;
}

static void compact_if_short(struct retention *retention, const struct purge *purge)
{
    if (purge->transactions + purge->tokens > 0 && retention_needs_room(retention))
        retention_compact(retention);
}

static void purge_by_age(struct retention *retention)
{
    if (!retention->purging) {
        /* The turn's tick brings a turn often enough. */
        if (retention->site->mode != MODE_STARTED || retention->site->now < retention->next_purge)
            return;
        retention->purge = retention_plan(retention, retention->site->refdata->keep);
    }
    struct store *store = retention->site->store;
    retention->purging = store_may_purge(store) && purge_step(store, &retention->purge);
    if (retention->purging) {
        site_turn_by(retention->site, 0);
    } else {
        retention->next_purge = retention->site->now + PURGE_INTERVAL;
        compact_if_short(retention, &retention->purge);
    }
}

void retention_reclaim(struct retention *retention)
{
    retention->reclaiming = true;
    site_turn_by(retention->site, 0);
}

bool retention_is_reclaiming(const struct retention *retention)
{
    return retention->reclaiming && store_may_work(retention->site->store);
}

void retention_step(struct retention *retention)
{
    if (retention_is_reclaiming(retention)) {
        retention->reclaiming =
            loads_step(retention->site->store) || batches_reclaim(retention->site->store);
        site_turn_by(retention->site, 0);
    }
    if (!retention->compaction) {
        purge_by_age(retention);
    } else if (compaction_may_step(retention->site->store)) {
        site_commit(retention->site);
        store_sync_tables(retention->site->store);
        if (!store_is_stalled(retention->site->store) &&
            !compaction_step(retention->site->store, retention->compaction))
            g_clear_pointer(&retention->compaction, compaction_free);
        retention->site->now = clock_steady();
        site_turn_by(retention->site, 0);
    }
}
