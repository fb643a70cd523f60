/* Operations for `txnmon compare`: what handlers did, in the order of completions. */
#include <inttypes.h>

#include "monitors/subsystem/requests/filter.h"
#include "monitors/subsystem/requests/topics.h"
#include "monitors/subsystem/work/token_check.h"
#include "txnlib/store/archive/posting_order.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/ledger/business_days.h"
#include "txnlib/store/ledger/purge.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/wire/result.h"

#define STEP_TIME MILLISECOND

enum {
    PAGE_SIZE = 512 * KIB
};

struct page {
    struct posting_order *order;
    uint64_t seq; /* the last that is dealt with */
    uint64_t last_seq;
    uint64_t left_out;
    int64_t journal_start;
    int64_t kept_after; /* work that finished by then may be missing; or 0 */
    struct buffer row;
    struct buffer follow_ons;
};

static void free_page(void *state)
{
    struct page *page = state;
    posting_order_free(page->order);
    buffer_release(&page->row);
    buffer_release(&page->follow_ons);
    g_free(page);
}

static struct page *begin_page(struct call *call)
{
    struct store *store = call->site->store;
    /* The reply would wait for this commit anyway. */
    if (store_is_dirty(store))
        site_commit(call->site);
    uint64_t last_seq = member_count(call->request, "last_seq");
    struct page page = {
        .order = posting_order_new(store, member_count(call->request, "block")),
        .seq = member_count(call->request, "after_seq"),
        .last_seq = last_seq ? last_seq : store_totals(store)->last_seq,
    };
    struct journal *journal = store_journal(store);
    struct position start = {0};
    scan_find_start(journal_folder(journal), journal_end(journal), &start, NULL);
    if (scan_check_start(journal_folder(journal), journal_end(journal), NULL))
        page.journal_start = start.time;
    call->free_state = free_page;
    return g_memdup2(&page, sizeof page);
}

/* Searches for that id alone, and leaves the filter as it was. */
static bool selects(struct filter *filter, uint64_t id, struct entry *entry)
{
    const struct search whole = filter->search;
    filter->search.from = MAX(whole.from, id);
    filter->search.last = MIN(whole.last, id);
    bool is_found = filter_next(filter, entry);
    filter->search = whole;
    return is_found;
}

/* A flow stands for its steps. */
static bool is_selected(struct filter *filter, uint64_t id, struct entry *entry)
{
    struct store *store = filter->subsystem->site->store;
    if (selects(filter, id, entry))
        return true;
    uint64_t flow = ledger_load(store, id, entry) ? transaction_flow(&entry->transaction) : 0;
    return flow && selects(filter, flow, entry) && ledger_load(store, id, entry);
}

/* How the attempt ended that finished it, which the caller frees; or NULL if none here did. */
static char *handler_outcome(struct store *store, const struct entry *entry)
{
    if (entry->lease || (queue_type_of(entry) && route_is_remote(queue_type_of(entry)->route)))
        return NULL;
    if (!entry->detailed)
        return g_strdup(result_ending_name(ENDING_DONE));
    if (entry->state != TXNMON_STATE_DONE && entry->state != TXNMON_STATE_REJECTED &&
        entry->state != TXNMON_STATE_FAILED)
        return NULL;
    for (uint32_t left = entry->events; left > 0; left--) {
        g_autoptr(json_object) event = json_tokener_parse(ledger_event(store, entry, left - 1));
        if (g_strcmp0(member_text(event, "event"), "resolve") == 0)
            return NULL;
        if (g_strcmp0(member_text(event, "event"), "attempt") == 0)
            return g_strdup(member_text(event, "outcome"));
    }
    return NULL;
}

static void add_posting(struct call *call, uint64_t id, struct posting *posting)
{
    struct page *page = call->state;
    struct store *store = call->site->store;
    buffer_clear(&page->follow_ons);
    posting_order_follow_ons(page->order, id, &page->follow_ons);
    posting->follow_ons = buffer_bytes(&page->follow_ons);

    struct entry entry;
    struct report report;
    work_load(store, id, &entry);
    ledger_report(store, &entry, &report);
    buffer_clear(&page->row);
    struct row_writer writer = row_writer_begin(&page->row);
    row_write(&writer, &report.transaction);
    posting->row = buffer_bytes(&page->row);
    posting->message = report.message;
    posting->outputs = report.outputs;
    const struct transaction *flow =
        transaction_flow(&entry.transaction) ? rows_from(store, entry.transaction.parent) : NULL;
    posting->flow = flow && flow->id == entry.transaction.parent ? flow->type : "";
    posting_write(&call->attached, posting);
    call->attached.failed |= page->row.failed || page->follow_ons.failed;
}

/* A filter with no beginning of its own means the work that is kept. */
static bool has_beginning(const struct call *call, const struct filter *filter)
{
    return filter->accepted_from || filter->business_date || member_count(call->request, "batch");
}

static void refuse_as_early(struct call *call, const char *cause, int64_t until)
{
    g_autoptr(json_object) when = json_object_new_object();
    member_add_time(when, "at", until + 1);
    call_refuse(call, TXNMON_REFUSED, "%s; choose later work, such as with --from %s", cause,
                member_text(when, "at"));
}

/* Deals with the next completion, or takes a step towards its place. */
static void take_next(struct call *call, struct filter *filter)
{
    struct page *page = call->state;
    struct store *store = call->site->store;
    const struct outcome *next = outcomes_from(store, page->seq + 1);
    uint64_t seq = next ? next->seq : UINT64_MAX;
    int64_t finished_at = next ? next->finished_at : 0;
    struct entry entry;
    if (!next || seq > page->last_seq || !is_selected(filter, next->id, &entry) ||
        entry.seq != seq) {
        page->seq = MIN(seq, page->last_seq);
        return;
    }
    if (finished_at <= page->journal_start && !has_beginning(call, filter)) {
        page->kept_after = MAX(page->kept_after, page->journal_start);
        page->seq = seq;
        return;
    }
    uint64_t id = entry.transaction.id;
    g_autofree char *outcome = handler_outcome(store, &entry);
    if (!outcome) {
        page->left_out += !entry.progress;
        page->seq = seq;
        return;
    }
    struct posting posting = {.outcome = outcome};
    g_autoptr(GError) damage = NULL;
    enum scan_step step = posting_order_find(page->order, id, seq, &posting.place, &damage);
    if (step == SCAN_FAILED) {
        request_refuse_journal(call, damage);
    } else if (step == SCAN_ENDED) {
        g_autofree char *cause =
            g_strdup_printf("transaction %" PRIu64 " finished before the journal's start, so the "
                            "files as it saw them are not known",
                            id);
        refuse_as_early(call, cause, page->journal_start);
    } else if (step == SCAN_FOUND) {
        add_posting(call, id, &posting);
        page->seq = seq;
    }
}

static bool began_before(struct store *store, const char *date, uint64_t seq)
{
    guint number = 0;
    while (!g_str_equal(business_days_date_of(store, number), date))
        number++;
    g_autoptr(json_object) day = business_days_record(store, number);
    return member_count(day, "after_seq") < seq;
}

/* When the last completion was that the purge has taken; 0 if the filter keeps clear of them. */
static int64_t purged_until(const struct call *call, const struct filter *filter)
{
    struct store *store = call->site->store;
    const struct outcome *first = outcomes_from(store, 1);
    uint64_t last_purged = first ? first->seq - 1 : store_totals(store)->last_seq;
    int64_t until = purge_finished_until(store);
    struct batch batch;
    bool is_clear =
        last_purged == 0 || filter->accepted_from > (uint64_t)until ||
        (batches_by_number(store, member_count(call->request, "batch"), &batch) &&
         batch.accepted_at > until) ||
        (filter->business_date && !began_before(store, filter->business_date, last_purged));
    return is_clear ? 0 : until;
}

bool compare_read_page(struct call *call)
{
    if (!call->state)
        call->state = begin_page(call);
    struct page *page = call->state;
    struct filter filter;
    if (!filter_begin(&filter, call, call->request))
        return true;
    int64_t purged = purged_until(call, &filter);
    if (purged && has_beginning(call, &filter))
        refuse_as_early(call, "the purge has taken work that the filter may select", purged);
    bool is_whole = call->refused;
    for (int64_t end = clock_steady() + STEP_TIME; !is_whole && clock_steady() < end;) {
        if (page->seq < page->last_seq)
            take_next(call, &filter);
        is_whole = call->refused || page->seq >= page->last_seq || call->attached.size >= PAGE_SIZE;
    }
    filter_end(&filter);
    if (!is_whole) {
        site_turn_by(call->site, 0);
        return false;
    }
    if (call->attached.size > 0)
        member_add_count(call->reply, "row", 0);
    member_add_count(call->reply, "left_out", page->left_out);
    member_add_time(call->reply, "kept_after", MAX(page->kept_after, purged));
    member_add_count(call->reply, "last_seq", page->last_seq);
    member_add_count(call->reply, "block", posting_order_block(page->order));
    member_add_id(call->reply, "next", page->seq < page->last_seq ? page->seq : 0);
    return true;
}

bool compare_check_token(struct call *call)
{
    const char *text = member_text(call->request, "row");
    gsize size;
    g_autofree guchar *row = g_base64_decode(text ? text : "", &size);
    struct reader in = reader_of((struct bytes){(const char *)row, size});
    struct transaction transaction = TRANSACTION_EMPTY;
    if (!row_read(&in, &transaction) || transaction_check_heading(&transaction) ||
        records_check(&transaction.records))
        return call_refuse(call, TXNMON_INVALID, "the row is malformed");
    struct token token;
    struct batch batch;
    enum token_finding finding =
        token_check(call->site->store, &transaction, TOKEN_ON_FOLLOW_ON, &token);
    if (finding == TOKEN_IS_NEW || token.kind == TOKEN_STAGED)
        return true;
    bool is_of_batch =
        token.kind == TOKEN_OF_BATCH && batches_by_number(call->site->store, token.number, &batch);
    member_add_count(call->reply, "id", is_of_batch ? batch.first_id : token.number);
    g_autofree char *fault =
        finding == TOKEN_CLASHES ? token_check_describe(transaction.token, &token) : NULL;
    member_add_text(call->reply, "fault", fault);
    return true;
}
