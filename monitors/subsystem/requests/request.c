#include "monitors/subsystem/requests/request.h"

#include "txnlib/store/journal/segment.h"
#include "txnlib/store/ledger/business_days.h"
#include <inttypes.h>

#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/reversals.h"

#include "monitors/subsystem/dispatch/monitor.h"

/* A load is applied in many commits each second. */
#define LONGEST_PAUSE_OF_LOAD (5 * SECOND)

bool request_await_load(struct call *call)
{
    struct site *site = call->site;
    return store_is_following(site->store) &&
           site_reached(site, site->commit.changed_at + LONGEST_PAUSE_OF_LOAD) &&
           call_refuse(call, TXNMON_REFUSED,
                       "this site has only a part of load %" PRIu64 ", and the rest is not coming. "
                       "Its master files can be read once a primary has finished that load; see "
                       "\"txnmon status\"",
                       loads_last(site->store));
}

void request_read_timeout(struct call *call, struct reader *body)
{
    uint64_t timeout = reader_number(body);
    if (timeout > 0 && timeout <= UINT32_MAX)
        call->deadline = call->site->now + (int64_t)(timeout - 1) * MILLISECOND;
}

struct queue *request_find_queue(struct call *call, const char *name)
{
    struct queue *queue = queue_find(dispatcher_of(call), name);
    if (queue)
        return queue;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < dispatcher_of(call)->queues->len; i++)
        g_ptr_array_add(names,
                        ((struct queue *)dispatcher_of(call)->queues->pdata[i])->settings.name);
    call_refuse_name(call, TXNMON_NOT_FOUND, "queue or transaction file", name, names);
    return NULL;
}

enum stop_way request_stop_way(const struct call *call)
{
    enum stop_way way = monitor_parse_way(member_text(call->request, "way"));
    return way == STOP_NONE ? STOP_SHUTDOWN : way;
}

bool request_may_see(struct call *call, const struct transaction *transaction)
{
    return call_may_see(call, transaction) ||
           !call_refuse(call, TXNMON_DENIED,
                        "permission denied: transaction %" PRIu64 " is another user's",
                        transaction->id);
}

/* It is no longer known whose it was, so only a reader is told of its reversal. */
static void refuse_purged(struct call *call, uint64_t id)
{
    struct store *store = call->site->store;
    g_autoptr(json_object) load = loads_record(store, reversals_find(store, REVERSED_IDS, id));
    g_autofree char *reversal =
        load && connection_role(call->connection) >= ROLE_READER
            ? g_strdup_printf(", and was reversed by %s as load %" PRIu64 ": %s",
                              member_text(load, "user"), member_count(load, "load"),
                              member_text(load, "reason"))
            : NULL;
    call_refuse(call, TXNMON_NOT_FOUND,
                "there is no transaction %" PRIu64 " any more: it was finished and purged%s", id,
                reversal ? reversal : "");
}

bool request_load(struct call *call, uint64_t id, struct entry *entry)
{
    if (ledger_load(call->site->store, id, entry))
        return request_may_see(call, &entry->transaction);
    if (store_first_lost(call->site->store, id, id))
        call_refuse(
            call, TXNMON_NOT_FOUND,
            "there is no transaction %" PRIu64 ": the site was restored from a backup that "
            "is older than that id. If it was accepted, it may have had effects outside the store. "
            "Check those before you submit it again",
            id);
    else if (id > 0 && id <= store_totals(call->site->store)->last_id)
        refuse_purged(call, id);
    else
        call_refuse(call, TXNMON_NOT_FOUND, "there is no transaction %" PRIu64, id);
    return false;
}

bool request_answer(struct call *call, uint64_t id, struct report *report)
{
    return ledger_purged_report(call->site->store, id, report) &&
           call_may_see(call, &report->transaction);
}

bool request_completion(struct call *call, const struct outcome *outcome, struct report *report)
{
    struct entry entry;
    if (!ledger_load(call->site->store, outcome->id, &entry) ||
        !call_may_see(call, &entry.transaction))
        return false;
    *report = (struct report){
        .transaction = entry.transaction,
        .state = outcome->state,
        .seq = outcome->seq,
        .finished_at = outcome->finished_at,
        .message = outcome->message,
        .outputs = outcome->outputs,
    };
    /* An earlier failure belongs to its own day. */
    business_days_stamp(call->site->store, outcome->seq, &report->transaction);
    return true;
}

bool request_refuse_journal(struct call *call, const GError *error)
{
    if (g_error_matches(error, JOURNAL_ERROR, JOURNAL_DAMAGED))
        return call_refuse(call, TXNMON_UNREACHABLE, "%s; see \"txnmon verify\"", error->message);
    return call_refuse(call, TXNMON_REFUSED, "%s", error->message);
}
