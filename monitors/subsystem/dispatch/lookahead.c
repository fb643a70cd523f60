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
    MOST_KNOWN_KEYS = 10000,
    /* The workers read in order past as many windows of work that is not theirs. */
    WINDOWS_FOR_OTHERS = 2,
};

/* A key, and the id before which the window is to have all its work. */
struct wanted_key {
    uint64_t end;
    char key[];
};

struct lookahead {
    struct queue *queue;
    const struct taker *taker;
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

/* The lookaheads of the workers, or of one program that is set apart. */
struct taker {
    unsigned number;
    GPtrArray *backlogs; /* of its types */
    struct lookahead *by_priority[PRIORITY_LAST + 1];
    struct lookahead *by_key; /* for a claim that names its key */
    GHashTable *known;        /* of struct wanted_key: how far that has read each */
};

static GHashTable *new_key_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

static struct wanted_key *find_or_add(GHashTable *keys, const char *key)
{
    struct wanted_key *found = g_hash_table_lookup(keys, key);
    if (!found) {
        size_t size = strlen(key) + 1;
        found = g_malloc0(sizeof *found + size);
        g_hash_table_insert(keys, memcpy(found->key, key, size), found);
    }
    return found;
}

static struct taker *taker_of(struct queue *queue, unsigned number)
{
    if (!queue->takers)
        queue->takers = g_ptr_array_new();
    for (guint i = 0; i < queue->takers->len; i++)
        if (((struct taker *)queue->takers->pdata[i])->number == number)
            return queue->takers->pdata[i];
    struct taker *taker = g_new(struct taker, 1);
    *taker = (struct taker){number, g_ptr_array_new(), .known = new_key_table()};
    for (guint i = 0; i < queue->backlogs->len; i++) {
        struct backlog *backlog = queue->backlogs->pdata[i];
        if (queue_taker(backlog->owner) == number)
            g_ptr_array_add(taker->backlogs, backlog);
    }
    g_ptr_array_add(queue->takers, taker);
    return taker;
}

static struct lookahead *begin_if_none(struct lookahead **ahead, struct queue *queue,
                                       const struct taker *taker, unsigned priority)
{
    if (!*ahead) {
        const struct lookahead fresh = {queue, taker, priority, .most_steps = 1,
                                        .wanted = new_key_table()};
        *ahead = g_memdup2(&fresh, sizeof fresh);
    }
    return *ahead;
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

static void end_lookahead(struct lookahead **ended)
{
    struct lookahead *ahead = g_steal_pointer(ended);
    if (!ahead)
        return;
    end_round(ahead, false);
    g_hash_table_unref(ahead->wanted);
    heap_release(&ahead->missed);
    g_free(ahead);
}

void lookahead_clear(struct queue *queue)
{
    for (guint i = 0; queue->takers && i < queue->takers->len; i++) {
        struct taker *taker = queue->takers->pdata[i];
        for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
            end_lookahead(&taker->by_priority[priority]);
        end_lookahead(&taker->by_key);
        g_hash_table_unref(taker->known);
        g_ptr_array_unref(taker->backlogs);
        g_free(taker);
    }
    g_clear_pointer(&queue->takers, g_ptr_array_unref);
}

static void read_again(struct lookahead *ahead, const struct transaction *work)
{
    if (ahead && g_hash_table_contains(ahead->wanted, work->key))
        ahead->from = MIN(ahead->from, work->id);
}

void lookahead_note_waiting(const struct entry *entry)
{
    const struct type *type = queue_type_of(entry);
    const struct transaction *work = &entry->transaction;
    for (guint i = 0; type->queue->takers && i < type->queue->takers->len; i++) {
        struct taker *taker = type->queue->takers->pdata[i];
        for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
            read_again(taker->by_priority[priority], work);
        read_again(taker->by_key, work);
        g_hash_table_remove(taker->known, work->key);
        struct lookahead *own = taker->by_priority[ledger_priority(entry)];
        if (own && taker->number == queue_taker(type) && work->id < own->cursor)
            heap_push(&own->missed, work->id);
    }
}

void lookahead_note_placed(const struct type *type, uint64_t id, unsigned priority)
{
    struct taker *taker = taker_of(type->queue, queue_taker(type));
    heap_push(&begin_if_none(&taker->by_priority[priority], type->queue, taker, priority)->missed,
              id);
}

static void add_to_window(const struct entry *entry)
{
    const struct transaction *work = &entry->transaction;
    places_add_waiting(entry);
    schedule_reach_key(queue_type_of(entry)->queue->schedule, work->id, work->key, work->id + 1);
}

static void want_key(struct lookahead *ahead, const char *key, uint64_t end)
{
    if (!g_hash_table_contains(ahead->wanted, key))
        schedule_raise(ahead->queue->schedule, key, ahead->priority, true);
    struct wanted_key *wanted = find_or_add(ahead->wanted, key);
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
    if (demand.taker != TAKER_WORKERS)
        demand.last_id = MIN(demand.last_id, MAX(ahead->cursor, ahead->queue->cursor));
    return ahead != ahead->taker->by_key &&
           schedule_is_full(ahead->queue->schedule, ahead->priority, demand);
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
    search.backlogs = ahead->taker->backlogs;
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

bool lookahead_is_needed(const struct queue *queue, unsigned taker)
{
    uint64_t others = 0;
    for (guint i = 0; i < queue->backlogs->len; i++) {
        const struct backlog *backlog = queue->backlogs->pdata[i];
        if (queue_taker(backlog->owner) != TAKER_WORKERS)
            others += queue_count_due(backlog);
    }
    return taker != TAKER_WORKERS || others > WINDOWS_FOR_OTHERS * queue->dispatcher->window;
}

/* The cursor may yet have to stop short of its timed work, and nothing else would find that. */
static bool has_work_in_hand(const struct lookahead *ahead)
{
    return ahead && (ahead->missed.count > 0 || g_hash_table_size(ahead->wanted) > 0);
}

unsigned lookahead_step(struct queue *queue, struct demand demand)
{
    struct taker *taker = taker_of(queue, demand.taker);
    unsigned priorities = backlog_priorities(taker->backlogs);
    bool is_needed = priorities & (priorities - 1) || lookahead_is_needed(queue, demand.taker);
    bool is_shared = taker->backlogs->len < queue->backlogs->len;
    unsigned searching = 0;
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++) {
        struct lookahead **ahead = &taker->by_priority[priority];
        if (!(priorities & 1U << priority) ||
            !(is_needed || (is_shared && has_work_in_hand(*ahead))))
            end_lookahead(ahead);
        else if (take_step(begin_if_none(ahead, queue, taker, priority), demand))
            searching |= 1U << priority;
    }
    return searching;
}

/* Goes on with the round for a key, whoever began it. Returns whether that has ended. */
static bool read_named_key(struct taker *taker, struct demand demand, int64_t *budget)
{
    GHashTableIter each;
    gpointer value;
    g_hash_table_iter_init(&each, taker->by_key->wanted);
    if (!g_hash_table_iter_next(&each, NULL, &value))
        return true;
    g_autofree char *key = g_strdup(((const struct wanted_key *)value)->key);
    uint64_t end = taker->by_key->end;
    if (!read_keys(taker->by_key, demand, budget))
        return false;
    if (g_hash_table_size(taker->known) >= MOST_KNOWN_KEYS)
        g_hash_table_remove_all(taker->known);
    find_or_add(taker->known, key)->end = end;
    return true;
}

bool lookahead_find(struct queue *queue, struct demand demand, uint64_t id, const char *key)
{
    struct taker *taker = taker_of(queue, demand.taker);
    struct lookahead *ahead = begin_if_none(&taker->by_key, queue, taker, PRIORITY_LAST);
    struct entry entry;
    if (!*key) {
        if (id <= demand.last_id && ledger_load(queue->site->store, id, &entry) &&
            entry.state == TXNMON_STATE_WAITING)
            collect_one(ahead, &entry);
        return true;
    }
    for (int64_t budget = STEP_BUDGET; read_named_key(taker, demand, &budget);) {
        const struct wanted_key *known = g_hash_table_lookup(taker->known, key);
        if (known && known->end > demand.last_id)
            return true;
        want_key(ahead, key, demand.last_id + 1);
        ahead->from = known ? known->end : 0;
        begin_reading(ahead);
    }
    return false;
}
