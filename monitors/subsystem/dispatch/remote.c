#include "monitors/subsystem/dispatch/remote.h"

#include <inttypes.h>
#include <sys/random.h>

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/expiry.h"
#include "monitors/subsystem/dispatch/leases.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/rate_limits.h"
#include "monitors/subsystem/work/restored.h"
#include "txnlib/model/limits.h"

enum {
    SECRET_DIGITS = 32,
    DIGEST_DIGITS = 24,
    LAPSES_IN_A_TURN = 250,
    /* A repeated answer comes soon, and a history can be of any length. */
    EVENTS_SEARCHED = 200,
};

static struct dispatcher *dispatcher_of(const struct entry *entry)
{
    return queue_type_of(entry)->queue->dispatcher;
}

static struct store *store_of(const struct entry *entry)
{
    return queue_type_of(entry)->queue->site->store;
}

static json_object *lease_of(const struct entry *entry)
{
    return entry->lease && *entry->lease ? json_tokener_parse(entry->lease) : NULL;
}

static char *digest_of_claim(const struct store *store, const char *claim)
{
    g_autofree char *text = g_strdup_printf("%s %" PRId64, claim, store_totals(store)->restored_at);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(digest, DIGEST_DIGITS);
}

static char *receipt_of(const char *claim_digest, const struct result *answer)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    if (answer) {
        const struct records *outputs = &answer->outputs;
        g_autofree char *head =
            g_strdup_printf("%d %zu %s", answer->ending, outputs->names.size, answer->message);
        g_checksum_update(sum, (const guchar *)head, (gssize)strlen(head) + 1);
        g_checksum_update(sum, (const guchar *)outputs->names.data, (gssize)outputs->names.size);
        g_checksum_update(sum, (const guchar *)outputs->values.data, (gssize)outputs->values.size);
    }
    return g_strdup_printf("%s%.*s", claim_digest ? claim_digest : "", DIGEST_DIGITS,
                           g_checksum_get_string(sum));
}

bool remote_is_offered(const struct queue *queue)
{
    if (!queue->settings.monitor)
        return queue->site->mode == MODE_STARTED ||
               (store_is_following(queue->site->store) && queue->site->mode != MODE_STOPPING);
    enum status status = monitor_status(queue);
    return status != STATUS_STOPPED && status != STATUS_ERROR && queue->monitor.stop == STOP_NONE;
}

bool remote_waits_for_rate(struct route *route)
{
    return route->program->max_rate > 0 && rate_limits_allowance(route) == 0;
}

uint64_t remote_next(const struct wanted *wanted, bool *is_searching)
{
    struct queue *queue = wanted->type->queue;
    *is_searching = false;
    if (!remote_is_offered(queue) || queue->held || !store_may_work(queue->site->store) ||
        queue->site->handover >= HANDOVER_NO_ATTEMPTS ||
        leases_count(queue->dispatcher->leases) >= LIMIT_LEASES)
        return 0;
    if (queue->paused) {
        *is_searching = true;
        return 0;
    }
    if (remote_waits_for_rate(wanted->type->route))
        return 0;
    struct front front = window_next_remote(wanted, is_searching);
    bool fits = front.is_ready && front.program == wanted->type->number &&
                (!wanted->id || front.id == wanted->id);
    if (fits && expiry_take(queue->dispatcher, front.id)) {
        *is_searching = true;
        return 0;
    }
    return fits ? front.id : 0;
}

static void start_lease(const struct entry *entry, json_object *lease, int64_t length)
{
    struct dispatcher *dispatcher = dispatcher_of(entry);
    member_add_seconds(lease, "seconds", length);
    member_add_time(lease, "ends_at", clock_wall() + length);
    leases_set(dispatcher->leases, entry->transaction.id, clock_steady() + length);
    site_turn_by(dispatcher->site, clock_steady() + length);
}

static json_object *new_event(const char *name, const char *user)
{
    json_object *event = json_object_new_object();
    member_add_text(event, "event", name);
    member_add_time(event, "at", clock_wall());
    member_add_text(event, "user", user);
    return event;
}

void remote_claim(struct entry *entry, const struct claimant *claimant,
                  char claim[REMOTE_CLAIM_SIZE])
{
    struct work *work = dispatcher_of(entry)->work;
    struct store *store = store_of(entry);
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        g_error("the kernel gives no random bytes");
    g_snprintf(claim, REMOTE_CLAIM_SIZE, "%" PRIu64 "-%016" PRIx64 "%016" PRIx64,
               entry->transaction.id, secret[0], secret[1]);

    const char *origin = *claimant->origin ? claimant->origin : NULL;
    g_autoptr(json_object) event = new_event("claim", claimant->user);
    member_add_text(event, "origin", origin);
    ledger_add_event(store, entry, member_line(event));

    g_autofree char *digest = digest_of_claim(store, claim);
    g_autoptr(json_object) lease = json_object_new_object();
    member_add_text(lease, "user", claimant->user);
    member_add_text(lease, "origin", origin);
    member_add_time(lease, "claimed_at", clock_wall());
    member_add_text(lease, "digest", digest);
    member_add_count(lease, "restored_at", (uint64_t)store_totals(store)->restored_at);
    start_lease(entry, lease, claimant->lease);
    entry->lease = member_line(lease);
    struct route *route = queue_type_of(entry)->route;
    entry->doubtful = route->program->hold_after_crash;
    entry->suspect = restored_may_have_run(work, entry);
    work_move(work, entry, (struct move){.to = TXNMON_STATE_RUNNING});
    if (route->program->max_rate > 0)
        rate_limits_charge(route, 1);
    work_load(store, entry->transaction.id, entry);
}

uint64_t remote_claimed_id(const char *claim)
{
    char *rest;
    uint64_t id = g_ascii_strtoull(claim, &rest, 10);
    bool is_whole = g_ascii_isdigit(*claim) && *rest++ == '-' && strlen(rest) == SECRET_DIGITS &&
                    strspn(rest, "0123456789abcdef") == SECRET_DIGITS;
    return is_whole ? id : 0;
}

/* Gives the lease to the caller. */
static json_object *end_lease(struct entry *entry)
{
    json_object *lease = lease_of(entry);
    leases_remove(dispatcher_of(entry)->leases, entry->transaction.id);
    entry->lease = "";
    return lease;
}

/* `user` is NULL if nobody answered. */
static void end_attempt(struct entry *entry, const char *user, const struct result *answer)
{
    g_autoptr(json_object) lease = end_lease(entry);
    int64_t now = clock_wall();
    struct result result = *answer;
    result.started_at = MIN(member_time(lease, "claimed_at"), now);
    result.duration = now - result.started_at;
    result.exit_status = -1;
    g_autofree char *receipt = receipt_of(member_text(lease, "digest"), answer);
    g_autoptr(json_object) event = attempt_to_json(&result, "");
    member_add_text(event, "user", user);
    member_add_text(event, "receipt", receipt);
    attempt_settle_remote(entry, &result, event);
}

static void lapse(struct entry *entry)
{
    end_attempt(entry, NULL,
                &(struct result){.ending = ENDING_CRASHED, .message = "its claim lapsed"});
}

static enum claim_standing find_receipt(const struct entry *entry, const char *digest,
                                        const struct result *answer)
{
    for (uint32_t at = entry->events; at > 0 && entry->events - at < EVENTS_SEARCHED; at--) {
        const char *text = ledger_event(store_of(entry), entry, at - 1);
        g_autoptr(json_object) event = strstr(text, digest) ? json_tokener_parse(text) : NULL;
        const char *stored = member_text(event, "receipt");
        if (!stored || !g_str_has_prefix(stored, digest))
            continue;
        if (g_strcmp0(member_text(event, "outcome"), result_ending_name(ENDING_INTERRUPTED)) == 0)
            return CLAIM_INTERRUPTED;
        if (!member_text(event, "user"))
            return CLAIM_LAPSED;
        g_autofree char *receipt = receipt_of(digest, answer);
        return g_str_equal(receipt, stored) ? CLAIM_ANSWERED : CLAIM_ANSWERED_OTHERWISE;
    }
    return CLAIM_UNKNOWN;
}

enum claim_standing remote_check(struct entry *entry, const char *claim,
                                 const struct result *answer)
{
    int64_t ends = leases_end(dispatcher_of(entry)->leases, entry->transaction.id);
    if (ends && ends <= clock_steady()) {
        lapse(entry);
        work_load(store_of(entry), entry->transaction.id, entry);
    }
    g_autofree char *digest = digest_of_claim(store_of(entry), claim);
    g_autoptr(json_object) lease = lease_of(entry);
    if (g_strcmp0(member_text(lease, "digest"), digest) == 0)
        return CLAIM_OPEN;
    return find_receipt(entry, digest, answer);
}

void remote_extend(struct entry *entry, int64_t lease)
{
    g_autoptr(json_object) stored = lease_of(entry);
    start_lease(entry, stored, lease ? lease : member_seconds(stored, "seconds"));
    struct entry extended = *entry;
    extended.lease = member_line(stored);
    ledger_save(store_of(entry), &extended);
}

void remote_finish(struct entry *entry, const char *user, const struct result *answer)
{
    end_attempt(entry, user, answer);
}

void remote_give_back(struct entry *entry, const char *user)
{
    g_autoptr(json_object) lease = end_lease(entry);
    g_autofree char *receipt = receipt_of(member_text(lease, "digest"), NULL);
    g_autoptr(json_object) event = new_event("give_back", user);
    member_add_text(event, "receipt", receipt);
    ledger_add_event(store_of(entry), entry, member_line(event));
    work_move(dispatcher_of(entry)->work, entry, (struct move){TXNMON_STATE_WAITING});
}

void remote_interrupt(struct entry *entry)
{
    end_attempt(
        entry, NULL,
        &(struct result){.ending = ENDING_INTERRUPTED, .message = "an operator interrupted it"});
}

json_object *remote_describe(const struct entry *entry)
{
    json_object *lease = lease_of(entry);
    if (lease) {
        json_object_object_del(lease, "digest");
        json_object_object_del(lease, "restored_at");
    }
    return lease;
}

void remote_recover(struct dispatcher *dispatcher)
{
    struct store *store = dispatcher->site->store;
    for (struct blocker work = {0}; ledger_next_blocker(store, &work);) {
        if (work.state != TXNMON_STATE_RUNNING)
            continue;
        struct entry entry;
        work_load(store, work.id, &entry);
        g_autoptr(json_object) lease = lease_of(&entry);
        if (member_count(lease, "restored_at") != (uint64_t)store_totals(store)->restored_at) {
            end_attempt(&entry, NULL,
                        &(struct result){.ending = ENDING_CUT_SHORT,
                                         .message = "a restore of the site ended its claim"});
            continue;
        }
        int64_t left = retry_remaining(member_time(lease, "ends_at"), clock_wall(),
                                       member_seconds(lease, "seconds"));
        leases_set(dispatcher->leases, work.id, clock_steady() + left);
    }
}

void remote_step(struct dispatcher *dispatcher)
{
    struct site *site = dispatcher->site;
    uint64_t id;
    for (int count = 0; (id = leases_first(dispatcher->leases)); count++) {
        int64_t ends = leases_end(dispatcher->leases, id);
        if (site->now < ends || count == LAPSES_IN_A_TURN) {
            site_turn_by(site, ends);
            return;
        }
        struct entry entry;
        work_load(site->store, id, &entry);
        lapse(&entry);
    }
}
