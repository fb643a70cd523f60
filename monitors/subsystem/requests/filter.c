#include "monitors/subsystem/requests/filter.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/leases.h"
#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/requests/business_date.h"
#include "monitors/subsystem/requests/request.h"
#include "txnlib/model/text.h"
#include "txnlib/store/tables/batches.h"

/* A few milliseconds. */
enum {
    STEP_BUDGET = 100000
};

static bool choose_types(struct filter *filter, json_object *members)
{
    struct call *call = filter->call;
    const char *type = member_text(members, "type");
    const char *queue_name = member_text(members, "queue");
    const struct queue *queue = queue_name ? request_find_queue(call, queue_name) : NULL;
    if (call->refused)
        return false;
    if (!type && !queue)
        return true;

    /* Finished work may be of a type that the reference data has forgotten. */
    const GPtrArray *all = backlog_all(call->site->store);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool is_known = !type;
    filter->search.backlogs = filter->backlogs = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        struct backlog *backlog = all->pdata[i];
        const struct type *owner = backlog->owner;
        bool matches = !type || text_same_name(backlog->type, type);
        if (matches && (!queue || (owner && owner->queue == queue)))
            g_ptr_array_add(filter->backlogs, backlog);
        is_known = is_known || matches;
        g_ptr_array_add(names, backlog->type);
    }
    return is_known || !call_refuse_name(call, TXNMON_INVALID, "transaction type", type, names);
}

static bool choose_states(struct filter *filter, json_object *members)
{
    const char *name = member_text(members, "state");
    filter->search.states = member_flag(members, "unfinished") ? BACKLOG_UNFINISHED : ~0U;
    if (member_flag(members, "needs_operator"))
        filter->search.states &= ledger_operator_states();
    if (!name)
        return true;
    if (!state_parse(name, &filter->state))
        return !call_refuse(filter->call, TXNMON_INVALID,
                            "unknown state \"%.100s\"; the states are waiting, running, held, "
                            "done, rejected, failed, in_doubt and skipped",
                            name);
    filter->has_state = true;
    filter->search.states &= BACKLOG_STATE(filter->state);
    return true;
}

static bool choose_batch(struct filter *filter, json_object *members)
{
    uint64_t number = member_count(members, "batch");
    struct batch batch;
    if (number == 0)
        return true;
    if (!batches_by_number(filter->call->site->store, number, &batch))
        return !call_refuse(filter->call, TXNMON_NOT_FOUND, "there is no batch %" PRIu64, number);
    filter->search.from = MAX(filter->search.from, batch.first_id);
    filter->search.last = MIN(filter->search.last, batch.first_id + batch.count - 1);
    return true;
}

/* Those that a request and a suspended filter spell alike. */
static void read_plain_members(struct filter *filter, json_object *members)
{
    filter->key = member_text(members, "key");
    filter->job = member_text(members, "job");
    filter->origin = member_text(members, "origin");
    filter->accepted_from = member_count(members, "accepted_from");
    filter->accepted_to = member_count(members, "accepted_to");
}

bool filter_begin(struct filter *filter, struct call *call, json_object *members)
{
    uint64_t last_id = store_totals(call->site->store)->last_id;
    uint64_t last = member_count(call->request, "last");
    *filter = (struct filter){
        .subsystem = subsystem_of(call),
        .call = call,
        .search.from = MIN(member_count(call->request, "after"), last_id) + 1,
        .search.last = last > 0 ? MIN(last, last_id) : last_id,
        .search.budget = STEP_BUDGET,
        .business_date = business_date_named(call, members),
    };
    read_plain_members(filter, members);
    if (!call->refused && choose_states(filter, members) && choose_batch(filter, members) &&
        choose_types(filter, members))
        return true;
    g_clear_pointer(&filter->backlogs, g_ptr_array_unref);
    return false;
}

/* The workers know what they run, which spares a search of all that waits. Remote work is stored.
 */
static bool next_running(struct filter *filter, struct entry *entry)
{
    struct subsystem *subsystem = filter->subsystem;
    struct search *search = &filter->search;
    while (search->from <= search->last) {
        uint64_t first = search->last + 1;
        struct worker *worker;
        for (struct workers_cursor at = {0}; (worker = workers_next(subsystem->dispatcher, &at));) {
            uint64_t id = claim_in_hand(worker);
            first = id >= search->from ? MIN(first, id) : first;
        }
        if (leases_count(subsystem->dispatcher->leases) > 0) {
            uint64_t last = search->last;
            search->last = first - 1;
            bool is_found = ledger_search(subsystem->site->store, search, entry);
            search->last = last;
            if (is_found || search->from < first)
                return is_found;
        }
        search->from = first + 1;
        if (first <= search->last && ledger_load(subsystem->site->store, first, entry) &&
            (!filter->backlogs || g_ptr_array_find(filter->backlogs, entry->backlog, NULL)))
            return true;
    }
    return false;
}

/* A connector's origins begin with its name, and go on with a session or a message. */
static bool begins_with_words(const char *text, const char *words)
{
    size_t size = strlen(words);
    return strncmp(text, words, size) == 0 && (!text[size] || (size > 0 && text[size] == ' '));
}

bool filter_next(struct filter *filter, struct entry *entry)
{
    struct subsystem *subsystem = filter->subsystem;
    bool wants_running = filter->has_state && filter->state == TXNMON_STATE_RUNNING;
    bool wants_waiting = filter->has_state && filter->state == TXNMON_STATE_WAITING;
    bool asks_workers = wants_running && !store_is_following(subsystem->site->store);
    while (asks_workers ? next_running(filter, entry)
                        : ledger_search(subsystem->site->store, &filter->search, entry)) {
        const struct transaction *found = &entry->transaction;
        if ((!filter->key || strcmp(filter->key, found->key) == 0) &&
            (!filter->job || text_same_name(filter->job, found->job)) &&
            (!filter->origin || begins_with_words(found->origin, filter->origin)) &&
            (uint64_t)found->accepted_at >= filter->accepted_from &&
            (!filter->accepted_to || (uint64_t)found->accepted_at <= filter->accepted_to) &&
            (!filter->business_date || g_str_equal(filter->business_date, found->business_date)) &&
            (!filter->call || call_may_see(filter->call, found)) &&
            !(wants_waiting && claims_find(subsystem->dispatcher, found->id)))
            return true;
    }
    return false;
}

void filter_end(struct filter *filter)
{
    const struct search *search = &filter->search;
    json_object_object_add(filter->call->reply, "next",
                           search->from > search->last ? NULL
                                                       : json_object_new_uint64(search->from - 1));
    g_clear_pointer(&filter->backlogs, g_ptr_array_unref);
}

json_object *filter_suspend(struct filter *filter)
{
    json_object *saved = json_object_new_object();
    member_add_count(saved, "from", filter->search.from);
    member_add_count(saved, "last", filter->search.last);
    member_add_text(saved, "state", filter->has_state ? state_name(filter->state) : NULL);
    member_add_count(saved, "states", filter->search.states);
    member_add_text(saved, "key", filter->key);
    member_add_text(saved, "job", filter->job);
    member_add_text(saved, "origin", filter->origin);
    member_add_count(saved, "accepted_from", filter->accepted_from);
    member_add_count(saved, "accepted_to", filter->accepted_to);
    member_add_text(saved, "business_date", filter->business_date);
    json_object *types = filter->backlogs ? member_add_array(saved, "types") : NULL;
    for (guint i = 0; types && i < filter->backlogs->len; i++) {
        const struct backlog *backlog = filter->backlogs->pdata[i];
        json_object_array_add(types, json_object_new_string(backlog->type));
    }
    g_clear_pointer(&filter->backlogs, g_ptr_array_unref);
    return saved;
}

void filter_resume(struct filter *filter, struct subsystem *subsystem, json_object *saved)
{
    const char *state = member_text(saved, "state");
    *filter = (struct filter){
        .subsystem = subsystem,
        .search.from = member_count(saved, "from"),
        .search.last = member_count(saved, "last"),
        .search.states = (unsigned)member_count(saved, "states"),
        .search.budget = STEP_BUDGET,
        .business_date = member_text(saved, "business_date"),
    };
    read_plain_members(filter, saved);
    filter->has_state = state && state_parse(state, &filter->state);
    g_auto(GStrv) types = member_texts(saved, "types");
    if (!types)
        return;
    filter->search.backlogs = filter->backlogs = g_ptr_array_new();
    const GPtrArray *all = backlog_all(subsystem->site->store);
    for (guint i = 0; i < all->len; i++)
        if (g_strv_contains((const char *const *)types, ((struct backlog *)all->pdata[i])->type))
            g_ptr_array_add(filter->backlogs, all->pdata[i]);
}
