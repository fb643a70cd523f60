#include "tools/cli/work/outcome.h"

#include "tools/cli/common/interruption.h"
#include "tools/display/output.h"
#include "tools/display/progress.h"
#include "tools/display/transaction_report.h"
#include "tools/operations/pages.h"
#include "txnlib/system/clock.h"

enum {
    MOST_TOLD = 10, /* transactions that were not done */
    MESSAGE_CHARACTERS = 300,
};

/* The longest that one request waits, and so how soon progress or a stall is told. */
#define STEP (250 * MILLISECOND)

struct waiting {
    struct connection *connection;
    int64_t deadline; /* on clock_steady() */
    uint64_t total;
    struct waiting_counts counts;
    /* What has been said on standard error. */
    GHashTable *causes; /* of stalls */
    bool told_delay;
};

static uint64_t count_settled(const struct waiting_counts *counts)
{
    return counts->done + counts->rejected + counts->skipped + counts->failed + counts->in_doubt +
           counts->held + counts->blocked + counts->purged;
}

static void add_counts(struct waiting_counts *counts, json_object *more)
{
    counts->done += member_count(more, "done");
    counts->rejected += member_count(more, "rejected");
    counts->skipped += member_count(more, "skipped");
    counts->failed += member_count(more, "failed");
    counts->in_doubt += member_count(more, "in_doubt");
    counts->held += member_count(more, "held");
    counts->blocked += member_count(more, "blocked");
    counts->purged += member_count(more, "purged");
}

json_object *outcome_ask(struct connection *connection, json_object *request, int64_t deadline,
                         GError **error)
{
    member_add_seconds(request, "timeout", CLAMP(deadline - clock_steady(), 0, STEP));
    int64_t patience = connection->patient_until;
    connection->patient_until = deadline;
    json_object *reply = connection_ask(connection, request, error);
    connection->patient_until = patience;
    return reply;
}

static void tell_stall(struct waiting *waiting, uint64_t id, const char *cause)
{
    if (g_hash_table_add(waiting->causes, g_strdup(cause)))
        output_note("transaction %" PRIu64 " waits for %s", id, cause);
}

/* Tells a transaction's state or what it waits for, and its latest message. */
static void tell_one(json_object *transaction)
{
    g_autoptr(GString) line = g_string_new(member_text(transaction, "type"));
    const char *key = member_text(transaction, "key");
    if (key && *key)
        g_string_append_printf(line, ", key %s", key);
    if (member_count(transaction, "line"))
        g_string_append_printf(line, ", %s %" PRIu64,
                               member_flag(transaction, "counts_records") ? "record" : "line",
                               member_count(transaction, "line"));

    const char *state = member_text(transaction, "state");
    const char *waits_for = member_text(transaction, "waits_for");
    bool waits = waits_for && (g_str_equal(state, "waiting") || g_str_equal(state, "running"));
    g_autofree char *message =
        format_clipped(member_text(transaction, "message"), MESSAGE_CHARACTERS);
    const char *link = waits ? "; its last attempt said: " : ": ";
    output_note("transaction %" PRIu64 " (%s) %s %s%s%s", member_count(transaction, "id"),
                line->str, waits ? "waits for" : "is", waits ? waits_for : state,
                *g_strchomp(message) ? link : "", message);
}

/*
 * Retries and polls can take minutes. The first explains the silence; a batch may have thousands.
 * It is only an explanation, so if the subsystem cannot give it, there is none.
 */
static void tell_delay(struct waiting *waiting, uint64_t id)
{
    if (waiting->told_delay)
        return;
    g_autoptr(json_object) transaction =
        transaction_report_fetch_brief(waiting->connection, id, NULL);
    if (!member_text(transaction, "waits_for"))
        return;
    waiting->told_delay = true;
    tell_one(transaction);
}

static bool wait_for_range(struct waiting *waiting, uint64_t first, uint64_t last, GError **error)
{
    g_autoptr(json_object) request = connection_request("wait");
    member_add_count(request, "last", last);
    for (;;) {
        member_add_count(request, "first", first);
        g_autoptr(json_object) reply =
            outcome_ask(waiting->connection, request, waiting->deadline, error);
        if (!reply)
            return false;
        add_counts(&waiting->counts, member_object(reply, "counts"));
        if (waiting->total > 1)
            progress_count("waiting", count_settled(&waiting->counts), waiting->total);
        uint64_t next = member_count(reply, "next");
        if (next == 0)
            return true;
        const char *cause = member_text(reply, "waits_for");
        if (cause && member_flag(reply, "stalled"))
            tell_stall(waiting, next, cause);
        else if (member_flag(reply, "delayed"))
            tell_delay(waiting, next);
        /* A long range that has settled takes several steps to count, whatever the deadline. */
        if ((cause || next == first) && clock_steady() >= waiting->deadline)
            return failure_set(error, FAILURE_TIMED_OUT,
                               "timed out: transaction %" PRIu64 " is not finished%s%s", next,
                               cause ? ": it waits for " : "", cause ? cause : "");
        first = next;
    }
}

void outcome_tell_completion(struct connection *connection, uint64_t id)
{
    g_autoptr(json_object) transaction = transaction_report_fetch_brief(connection, id, NULL);
    const char *message = member_text(transaction, "message");
    if (message && *message)
        tell_one(transaction);
}

/* Tells of those in the range with `state`, or with NULL the unfinished, while there is `room`. */
static void tell_some(struct connection *connection, struct id_range range, const char *state,
                      uint64_t *room)
{
    g_autoptr(json_object) request = connection_request("list");
    member_add_count(request, "after", range.first - 1);
    member_add_flag(request, "brief", true);
    if (state)
        member_add_text(request, "state", state);
    else
        member_add_flag(request, "unfinished", true);
    g_auto(Pages) pages = pages_begin(connection, request, "transactions", *room);
    json_object *item;
    while (pages_next(&pages, &item, NULL) && item && member_count(item, "id") <= range.last) {
        g_autoptr(json_object) shown =
            transaction_report_fetch_brief(connection, member_count(item, "id"), NULL);
        tell_one(shown ? shown : item);
        --*room;
    }
}

static uint64_t count_unfinished(const struct waiting_counts *counts)
{
    return counts->failed + counts->in_doubt + counts->held + counts->blocked;
}

static bool tell_not_done(struct connection *connection, const struct id_range *ranges,
                          size_t range_count, const struct waiting_counts *counts, GError **error)
{
    uint64_t not_done = count_unfinished(counts) + counts->rejected + counts->skipped;
    if (not_done == 0)
        return true;
    uint64_t room = MIN(not_done, MOST_TOLD);
    for (size_t i = 0; i < range_count && count_unfinished(counts) > 0; i++)
        tell_some(connection, ranges[i], NULL, &room);
    for (size_t i = 0; i < range_count && counts->rejected > 0; i++)
        tell_some(connection, ranges[i], "rejected", &room);
    for (size_t i = 0; i < range_count && counts->skipped > 0; i++)
        tell_some(connection, ranges[i], "skipped", &room);
    g_autofree char *summary = outcome_describe(counts);
    return failure_set(error, FAILURE_INCOMPLETE, "not all done: %s; see \"txnmon %s\"", summary,
                       not_done > MOST_TOLD ? "list --state STATE" : "show ID");
}

static void prepare_for_interruption(const struct id_range *ranges, size_t range_count)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t i = 0; i < MIN(range_count, MOST_TOLD); i++) {
        g_string_append_printf(ids, " %" PRIu64, ranges[i].first);
        if (ranges[i].last > ranges[i].first)
            g_string_append_printf(ids, "-%" PRIu64, ranges[i].last);
    }
    interruption_leaves("the work stays accepted; \"txnmon wait%s%s\" waits for it again", ids->str,
                        range_count > MOST_TOLD ? " ..." : "");
}

bool outcome_wait(struct connection *connection, const struct id_range *ranges, size_t range_count,
                  int64_t timeout, struct waiting_counts *counts, GError **error)
{
    prepare_for_interruption(ranges, range_count);
    int64_t now = clock_steady();
    g_autoptr(GHashTable) causes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct waiting waiting = {connection, timeout == INT64_MAX ? INT64_MAX : now + timeout,
                              .causes = causes};
    for (size_t i = 0; i < range_count; i++)
        waiting.total += ranges[i].last - ranges[i].first + 1;
    bool settled = true;
    for (size_t i = 0; i < range_count && settled; i++)
        settled = wait_for_range(&waiting, ranges[i].first, ranges[i].last, error);
    progress_erase();
    *counts = waiting.counts;
    return settled && tell_not_done(connection, ranges, range_count, counts, error);
}

void outcome_add_counts(json_object *object, const struct waiting_counts *counts)
{
    member_add_count(object, "done", counts->done);
    member_add_count(object, "rejected", counts->rejected);
    member_add_count(object, "skipped", counts->skipped);
    member_add_count(object, "failed", counts->failed);
    member_add_count(object, "in_doubt", counts->in_doubt);
    member_add_count(object, "held", counts->held);
    member_add_count(object, "blocked", counts->blocked);
    member_add_count(object, "purged", counts->purged);
}

bool outcome_add_result(json_object *object, struct connection *connection, uint64_t id,
                        GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_object) transaction = transaction_report_fetch_brief(connection, id, &failure);
    if (!transaction) {
        bool purged = failure_code(failure) == FAILURE_REFUSED;
        if (!purged)
            g_propagate_error(error, g_steal_pointer(&failure));
        return purged;
    }
    const char *state = member_text(transaction, "state");
    const char *cause =
        g_str_equal(state, "waiting") ? member_text(transaction, "waits_for") : NULL;
    g_autofree char *waiting = cause ? g_strconcat("it waits for ", cause, NULL) : NULL;
    member_add_text(object, "state", state);
    member_add_text(object, "message", waiting ? waiting : member_text(transaction, "message"));
    json_object_object_add(object, "outputs",
                           json_object_get(member_object(transaction, "outputs")));
    return true;
}

char *outcome_describe(const struct waiting_counts *counts)
{
    static const char *const names[] = {"done", "rejected", "skipped", "failed", "in_doubt",
                                        "held", "blocked",  "purged",  NULL};
    g_autoptr(json_object) object = json_object_new_object();
    outcome_add_counts(object, counts);
    return format_counts(object, names, "0 done");
}
