#include "monitors/subsystem/dispatch/lookahead.h"

#include "monitors/policy/heap.h"
#include "monitors/subsystem/dispatch/places.h"
#include "txnlib/store/tables/key_hashes.h"

enum {
    /* About two thousand rows, or the hashes of 400,000. */
    STEP_BUDGET = 20000,
    COST_OF_LOAD = 20,
    /* A round costs the same for few keys as for many, so each collects twice as long as the last.
     */
    MOST_STEPS = 16,
};

/* A key, and the id before which the window is to have all its work. */
struct wanted_key {
    uint64_t end;
    char key[];
};

struct lookahead {
    struct queue *queue;
    unsigned priority;
    uint64_t cursor;    /* the keys of the work below this id have been collected, */
    struct heap missed; /* but for these */
    unsigned steps;     /* for which this round has collected */
    unsigned most_steps;

    GHashTable *wanted;        /* by key */
    struct key_filter *filter; /* NULL while it collects */
    uint64_t from;             /* the next id to read */
    uint64_t end;              /* the greatest of those that are wanted */
};

static struct lookahead *lookahead_of(struct queue *queue, unsigned priority)
{
    if (!queue->lookaheads[priority]) {
        const struct lookahead fresh = {
            queue,
            priority,
            .most_steps = 1,
            .wanted = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        };
        queue->lookaheads[priority] = g_memdup2(&fresh, sizeof fresh);
    }
    return queue->lookaheads[priority];
}

static void end_round(struct lookahead *ahead, bool is_complete)
{
    struct schedule *schedule = ahead->queue->schedule;
    GHashTableIter each;
    g_hash_table_iter_init(&each, ahead->wanted);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct wanted_key *wanted = value;
        if (is_complete)
            schedule_reach_key(schedule, 0, wanted->key, wanted->end);
        schedule_raise(schedule, wanted->key, ahead->priority, false);
    }
    g_hash_table_remove_all(ahead->wanted);
    g_clear_pointer(&ahead->filter, key_filter_free);
    ahead->from = ahead->end = 0;
}

static void end_lookahead(struct queue *queue, unsigned priority)
{
    struct lookahead *ahead = g_steal_pointer(&queue->lookaheads[priority]);
    if (!ahead)
        return;
    end_round(ahead, false);
    g_hash_table_unref(ahead->wanted);
    heap_release(&ahead->missed);
    g_free(ahead);
}

void lookahead_clear(struct queue *queue)
{
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
        end_lookahead(queue, priority);
}

void lookahead_note_waiting(const struct entry *entry)
{
    struct queue *queue = queue_type_of(entry)->queue;
    uint64_t id = entry->transaction.id;
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++) {
        struct lookahead *ahead = queue->lookaheads[priority];
        if (ahead && g_hash_table_contains(ahead->wanted, entry->transaction.key))
            ahead->from = MIN(ahead->from, id);
        if (ahead && priority == ledger_priority(entry) && id < ahead->cursor)
            heap_push(&ahead->missed, id);
    }
}

void lookahead_note_placed(struct queue *queue, uint64_t id, unsigned priority)
{
    heap_push(&lookahead_of(queue, priority)->missed, id);
}

static void add_to_window(const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    places_add_waiting(entry);
    schedule_reach_key(queue_type_of(entry)->queue->schedule, work->id, work->key, work->id + 1);
}

static void want_key(struct lookahead *ahead, const char *key, uint64_t end)
{
    struct wanted_key *wanted = g_hash_table_lookup(ahead->wanted, key);
    if (!wanted) {
        size_t size = strlen(key) + 1;
        wanted = g_malloc0(sizeof *wanted + size);
        g_hash_table_insert(ahead->wanted, memcpy(wanted->key, key, size), wanted);
        schedule_raise(ahead->queue->schedule, key, ahead->priority, true);
    }
    wanted->end = MAX(wanted->end, end);
    ahead->end = MAX(ahead->end, end);
}

static void collect_one(struct lookahead *ahead, const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    if (entry->place ? entry->place == PLACE_NOT_DUE : !queue_has_yet_to_read(ahead->queue, entry))
        return;
    if (*work->key)
        want_key(ahead, work->key, MAX(entry->place, work->id) + 1);
    else if (entry->place)
        schedule_reach_key(ahead->queue->schedule, work->id, "", entry->place + 1);
    else
        add_to_window(entry);
}

static bool is_full(const struct lookahead *ahead, struct demand demand)
{
    return schedule_is_full(ahead->queue->schedule, ahead->priority, demand);
}

static struct search search_from(const struct lookahead *ahead, uint64_t from, int64_t budget)
{
    const struct queue *queue = ahead->queue;
    return work_search(queue->site->store, MAX(from, queue->cursor),
                       BACKLOG_STATE(TXNMON_STATE_WAITING), queue->backlogs, budget);
}

/* Returns whether there may be more. */
static bool collect(struct lookahead *ahead, struct demand demand, int64_t *budget)
{
    struct store *store = ahead->queue->site->store;
    struct entry entry;
    for (; ahead->missed.count > 0 && *budget > 0; *budget -= COST_OF_LOAD) {
        if (ledger_load(store, ahead->missed.items[0], &entry) &&
            entry.state == TXNMON_STATE_WAITING && ledger_priority(&entry) == ahead->priority)
            collect_one(ahead, &entry);
        heap_pop(&ahead->missed);
    }
    struct search search = search_from(ahead, ahead->cursor, *budget);
    search.last = demand.last_id;
    search.priority = ahead->priority;
    while (!is_full(ahead, demand) && ledger_search(store, &search, &entry))
        if (!entry.place)
            collect_one(ahead, &entry);
    ahead->cursor = search.from;
    *budget = search.budget;
    return ahead->missed.count > 0 || search.from <= demand.last_id;
}

static void begin_reading(struct lookahead *ahead)
{
    ahead->filter = key_filter_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, ahead->wanted);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);)
        key_filter_add(ahead->filter, key);
}

/* Returns whether the round has ended. */
static bool read_keys(struct lookahead *ahead, struct demand demand, int64_t *budget)
{
    struct store *store = ahead->queue->site->store;
    struct search search = search_from(ahead, ahead->from, *budget);
    search.last = MIN(ahead->end - 1, store_totals(store)->durable_id);
    search.keys = ahead->filter;
    for (struct entry entry; !is_full(ahead, demand) && ledger_search(store, &search, &entry);) {
        const struct wanted_key *wanted = g_hash_table_lookup(ahead->wanted, entry.transaction.key);
        if (wanted && entry.transaction.id < wanted->end &&
            queue_has_yet_to_read(ahead->queue, &entry))
            add_to_window(&entry);
    }
    ahead->from = search.from;
    *budget = search.budget;
    if (search.from < ahead->end)
        return false;
    end_round(ahead, true);
    return true;
}

/* Returns whether it ran out of its budget. */
static bool take_step(struct lookahead *ahead, struct demand demand)
{
    int64_t budget = STEP_BUDGET;
    while (budget > 0 && !is_full(ahead, demand)) {
        if (ahead->filter) {
            if (!read_keys(ahead, demand, &budget))
                break;
            continue;
        }
        bool has_more = collect(ahead, demand, &budget);
        if (g_hash_table_size(ahead->wanted) == 0 ||
            (has_more && ++ahead->steps < ahead->most_steps))
            break;
        ahead->most_steps = has_more ? MIN(2 * ahead->most_steps, MOST_STEPS) : 1;
        ahead->steps = 0;
        begin_reading(ahead);
    }
    return budget <= 0;
}

unsigned lookahead_step(struct queue *queue, struct demand demand)
{
    unsigned priorities = backlog_priorities(queue->backlogs);
    bool are_several = priorities & (priorities - 1);
    unsigned searching = 0;
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++) {
        if (!are_several || !(priorities & 1U << priority))
            end_lookahead(queue, priority);
        else if (take_step(lookahead_of(queue, priority), demand))
            searching |= 1U << priority;
    }
    return searching;
}
