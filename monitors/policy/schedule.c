#include "monitors/policy/schedule.h"

#include <glib.h>
#include <string.h>

#include "monitors/policy/heap.h"
#include "monitors/policy/key_priority.h"
#include "monitors/policy/share.h"
#include "txnlib/model/transaction.h"

/* The `due_at` of placed work that is not timed. It goes behind the timed work of its place. */
#define UNTIMED INT64_MAX

/* No key can start with this byte, which is not UTF-8. */
#define KEYLESS '\xff'

enum {
    /* Bounds the memory that work for a program that will not open can take. */
    MOST_KEY_QUEUES = 250000,
    OWN_KEY_SIZE = 2 * sizeof(uint64_t) + 2,
    /* Keys tend to come again, so a small key queue that is empty stays until the next sweep. */
    LEAST_TO_SWEEP = 8192,
    SMALL_CAPACITY = 16,
};

struct key_queue {
    struct heap work;      /* each item is an id above a program, so items sort as ids do */
    struct heap withdrawn; /* items that are dropped from `work` as they come to its front */
    GTree *barriers;       /* of ids; each tree is NULL while it is empty */
    GTree *holds;
    GTree *firm_holds; /* those of `holds` that do not yield */
    GTree *placed;
    GTree *passing;   /* placed work that only a firm hold stops */
    uint32_t untimed; /* of both */
    uint32_t occupants;
    struct key_priority priority;
    uint64_t reach;             /* see schedule_reach_key() */
    struct ready *ready;        /* where it is, or NULL */
    uint32_t place;             /* there */
    uint32_t counted;           /* what it adds to the `work` there */
    uint8_t last_hold_priority; /* no hold has a later one */
    uint8_t open_at;            /* the priority in whose `open_key_queues` it counts, or 0 */
    char key[];
};

/* Work that does not stand at its id. */
struct placed {
    struct placement at;
    bool passes;
    struct key_queue *key_queue;
};

struct slot {
    uint64_t item; /* the key queue's first, copied so that sifting stays in one array */
    struct key_queue *key_queue;
};

/* The key queues of one priority that may run now. */
struct ready {
    GArray *slots; /* a heap */
    size_t work;
};

/* The workers, or one program that is set apart. */
struct taker {
    struct ready ready[PRIORITY_LAST + 1];
    struct share share;
};

struct schedule {
    GHashTable *key_queues; /* by key */
    GHashTable *placed;     /* by id, until its claimed item is released */
    GTree *unreached;       /* the timed work among those whose place is not below `reach` */
    size_t window;
    uint64_t reach;
    uint64_t furthest_reach; /* of any key queue */
    size_t open_key_queues[PRIORITY_LAST + 1];
    bool has_apart;
    size_t sweep_at; /* a number of key queues */
    bool suspended[SCHEDULE_PROGRAMS];
    struct taker *takers[SCHEDULE_PROGRAMS]; /* as a demand names them; the others are NULL */
};

static uint64_t item_of(uint64_t id, unsigned program)
{
    return id * SCHEDULE_PROGRAMS + program;
}

static struct slot *slots(const struct ready *ready)
{
    return (struct slot *)(void *)ready->slots->data;
}

int schedule_compare_placements(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct placement *left = a;
    const struct placement *right = b;
    if (left->place != right->place)
        return left->place < right->place ? -1 : 1;
    if (left->due_at != right->due_at)
        return left->due_at < right->due_at ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static const void *first_in(GTree *tree)
{
    return tree ? g_tree_node_key(g_tree_node_first(tree)) : NULL;
}

/* Returns whether it was there. */
static bool remove_from(GTree **tree, const void *key)
{
    bool found = *tree && g_tree_remove(*tree, key);
    if (found && g_tree_nnodes(*tree) == 0)
        g_clear_pointer(tree, g_tree_unref);
    return found;
}

/* Whether the first id in the tree, or the first hold's position, is at most `place`. */
static bool stops(GTree *tree, uint64_t place)
{
    return tree && *(const uint64_t *)first_in(tree) <= place;
}

/* The placed work that is first in the key queue, or NULL. */
static const struct placement *leading_placement(const struct key_queue *queue)
{
    if (!queue->placed && !queue->passing)
        return NULL;
    const struct placement *first = first_in(queue->placed);
    uint64_t id = queue->work.count > 0 ? queue->work.items[0] / SCHEDULE_PROGRAMS : UINT64_MAX;
    bool leads = first && first->place < id;
    uint64_t place = leads ? first->place : id;
    const struct placement *passer = first_in(queue->passing);
    if (passer && (passer->place < place || stops(queue->holds, place)))
        return passer;
    return leads ? first : NULL;
}

static uint64_t first_item(const struct key_queue *queue)
{
    const struct placement *placement = leading_placement(queue);
    return placement ? item_of(placement->place, SCHEDULE_PROGRAMS - 1) : queue->work.items[0];
}

static bool wins_tie(const struct key_queue *left, const struct key_queue *right)
{
    const struct placement *one = leading_placement(left);
    const struct placement *other = leading_placement(right);
    return other && (!one || schedule_compare_placements(one, other, NULL) < 0);
}

static inline bool precedes(const struct slot *left, const struct slot *right)
{
    return left->item != right->item ? left->item < right->item
                                     : wins_tie(left->key_queue, right->key_queue);
}

/* Puts a slot where it belongs, starting from the hole at `at`. */
static void sift(struct ready *ready, uint32_t at, struct slot slot)
{
    struct slot *heap = slots(ready);
    for (; at > 0 && precedes(&slot, &heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
        heap[at].key_queue->place = at;
    }
    const uint32_t count = ready->slots->len;
    for (uint32_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &slot))
            break;
        heap[at] = heap[child];
        heap[at].key_queue->place = at;
    }
    heap[at] = slot;
    slot.key_queue->place = at;
}

/* For a key queue that has work. */
static uint64_t first_id(const struct key_queue *queue, unsigned *program)
{
    const struct placement *placement = leading_placement(queue);
    *program =
        placement ? placement->program : (unsigned)(queue->work.items[0] % SCHEDULE_PROGRAMS);
    return placement ? placement->id : queue->work.items[0] / SCHEDULE_PROGRAMS;
}

static struct ready *ready_for(struct schedule *schedule, const struct key_queue *queue)
{
    unsigned program = TAKER_WORKERS;
    if (schedule->has_apart)
        first_id(queue, &program);
    struct taker *taker = schedule->takers[schedule->takers[program] ? program : TAKER_WORKERS];
    return &taker->ready[queue->priority.value];
}

static void set_ready(struct schedule *schedule, struct key_queue *queue, bool is_ready)
{
    struct ready *from = queue->ready;
    struct ready *to = is_ready ? ready_for(schedule, queue) : NULL;
    if (from)
        from->work -= queue->counted;
    if (from && from != to) {
        struct slot last = slots(from)[from->slots->len - 1];
        g_array_set_size(from->slots, from->slots->len - 1);
        if (last.key_queue != queue)
            sift(from, queue->place, last);
    }
    queue->ready = to;
    if (!to)
        return;
    queue->counted = queue->work.count + queue->untimed;
    to->work += queue->counted;
    if (from != to)
        queue->place = g_array_set_size(to->slots, to->slots->len + 1)->len - 1;
    sift(to, queue->place, (struct slot){first_item(queue), queue});
}

static bool begins_apart(const struct schedule *schedule, const struct key_queue *queue)
{
    unsigned program;
    first_id(queue, &program);
    return program != TAKER_WORKERS && schedule->takers[program];
}

/* Whether its first item could run, if no claim had the key. */
static bool has_turn(struct schedule *schedule, struct key_queue *queue)
{
    while (queue->withdrawn.count > 0 && queue->withdrawn.items[0] == queue->work.items[0]) {
        heap_pop(&queue->withdrawn);
        heap_pop(&queue->work);
    }
    bool is_open = queue->work.count > 0 && !queue->barriers && !queue->holds &&
                   !(schedule->has_apart && begins_apart(schedule, queue));
    uint8_t open_at = is_open ? queue->priority.value : 0;
    if (open_at != queue->open_at) {
        schedule->open_key_queues[queue->open_at] -= queue->open_at != 0;
        schedule->open_key_queues[open_at] += is_open;
        queue->open_at = open_at;
    }
    const struct placed *placed = (const struct placed *)leading_placement(queue);
    if (!placed && queue->work.count == 0)
        return false;
    if (placed && placed->at.due_at != UNTIMED &&
        placed->at.place >= MAX(schedule->reach, queue->reach))
        return false;
    uint64_t item = placed ? item_of(placed->at.place, placed->at.program) : queue->work.items[0];
    uint64_t place = item / SCHEDULE_PROGRAMS;
    return !schedule->suspended[item % SCHEDULE_PROGRAMS] && !stops(queue->barriers, place) &&
           !stops(placed && placed->passes ? queue->firm_holds : queue->holds, place);
}

static gboolean is_empty(G_GNUC_UNUSED gpointer key, gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const struct key_queue *queue = data;
    return queue->work.count == 0 && !queue->barriers && !queue->holds && !queue->placed &&
           !queue->passing && queue->occupants == 0 && queue->priority.count == 0 &&
           !queue->priority.others;
}

/* Every change to a key queue ends here, where it may be freed. */
static void refresh(struct schedule *schedule, struct key_queue *queue)
{
    set_ready(schedule, queue, has_turn(schedule, queue) && queue->occupants == 0);
    if ((*queue->key == KEYLESS || queue->work.capacity > SMALL_CAPACITY || queue->reach) &&
        is_empty(NULL, queue, NULL))
        g_hash_table_remove(schedule->key_queues, queue->key);
}

static void sweep(struct schedule *schedule)
{
    g_hash_table_foreach_remove(schedule->key_queues, is_empty, NULL);
    schedule->sweep_at = MAX(2 * (size_t)g_hash_table_size(schedule->key_queues), LEAST_TO_SWEEP);
}

static void free_key_queue(gpointer data)
{
    struct key_queue *queue = data;
    heap_release(&queue->work);
    heap_release(&queue->withdrawn);
    key_priority_release(&queue->priority);
    g_clear_pointer(&queue->barriers, g_tree_unref);
    g_clear_pointer(&queue->holds, g_tree_unref);
    g_clear_pointer(&queue->firm_holds, g_tree_unref);
    g_clear_pointer(&queue->placed, g_tree_unref);
    g_clear_pointer(&queue->passing, g_tree_unref);
    g_free(queue);
}

/* For work that has none. */
static const char *own_key(uint64_t id, char key[OWN_KEY_SIZE])
{
    char *end = key;
    for (*end++ = KEYLESS; id > 0; id /= 16)
        *end++ = (char)('a' + id % 16);
    *end = '\0';
    return key;
}

static struct key_queue *key_queue_of(struct schedule *schedule, uint64_t id, const char *key)
{
    char own[OWN_KEY_SIZE];
    key = *key ? key : own_key(id, own);
    struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    if (!queue) {
        if (g_hash_table_size(schedule->key_queues) >= schedule->sweep_at)
            sweep(schedule);
        size_t size = strlen(key) + 1;
        queue = g_malloc(sizeof *queue + size);
        *queue = (struct key_queue){0};
        memcpy(queue->key, key, size);
        g_hash_table_insert(schedule->key_queues, queue->key, queue);
    }
    return queue;
}

static struct taker *new_taker(void)
{
    struct taker *taker = g_new0(struct taker, 1);
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
        taker->ready[priority].slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    return taker;
}

static void free_taker(struct taker *taker)
{
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
        g_array_unref(taker->ready[priority].slots);
    g_free(taker);
}

struct schedule *schedule_new(size_t window)
{
    struct schedule *schedule = g_new0(struct schedule, 1);
    schedule->window = window;
    schedule->key_queues = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_key_queue);
    schedule->unreached = g_tree_new_with_data(schedule_compare_placements, NULL);
    schedule->takers[TAKER_WORKERS] = new_taker();
    schedule->placed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    g_hash_table_unref(schedule->key_queues);
    g_hash_table_unref(schedule->placed);
    g_tree_unref(schedule->unreached);
    for (unsigned i = 0; i < SCHEDULE_PROGRAMS; i++)
        g_clear_pointer(&schedule->takers[i], free_taker);
    g_free(schedule);
}

void schedule_reach(struct schedule *schedule, uint64_t end)
{
    schedule->reach = end;
    for (GTreeNode *first; (first = g_tree_node_first(schedule->unreached));) {
        const struct placed *placed = g_tree_node_key(first);
        if (placed->at.place >= end)
            break;
        g_tree_remove(schedule->unreached, placed);
        refresh(schedule, placed->key_queue);
    }
}

void schedule_reach_key(struct schedule *schedule, uint64_t id, const char *key, uint64_t end)
{
    struct key_queue *queue = key_queue_of(schedule, id, key);
    queue->reach = MAX(queue->reach, end);
    schedule->furthest_reach = MAX(schedule->furthest_reach, end);
    refresh(schedule, queue);
}

bool schedule_has_reached(const struct schedule *schedule, uint64_t id, const char *key)
{
    if (id < schedule->reach || id >= schedule->furthest_reach)
        return id < schedule->reach;
    char own[OWN_KEY_SIZE];
    const struct key_queue *queue =
        g_hash_table_lookup(schedule->key_queues, *key ? key : own_key(id, own));
    return queue && id < queue->reach;
}

void schedule_raise(struct schedule *schedule, const char *key, unsigned priority, bool raised)
{
    struct key_queue *queue = key_queue_of(schedule, 0, key);
    (raised ? key_priority_add : key_priority_remove)(&queue->priority, priority, 0);
    refresh(schedule, queue);
}

static void insert_work(struct key_queue *queue, uint64_t id, unsigned program, unsigned priority)
{
    heap_push(&queue->work, item_of(id, program));
    key_priority_add(&queue->priority, priority, id);
}

unsigned schedule_add(struct schedule *schedule, uint64_t id, const char *key, unsigned program,
                      unsigned priority)
{
    struct key_queue *queue = key_queue_of(schedule, id, key);
    insert_work(queue, id, program, priority);
    priority = queue->priority.value;
    refresh(schedule, queue);
    return priority;
}

static struct placed *find_placed(const struct schedule *schedule, uint64_t id)
{
    return g_hash_table_size(schedule->placed) > 0 ? g_hash_table_lookup(schedule->placed, &id)
                                                   : NULL;
}

static void insert_placed(struct key_queue *queue, struct placed *placed)
{
    GTree **tree = placed->passes ? &queue->passing : &queue->placed;
    if (!*tree)
        *tree = g_tree_new_with_data(schedule_compare_placements, NULL);
    g_tree_insert(*tree, placed, NULL);
    queue->untimed += placed->at.due_at == UNTIMED;
    key_priority_add(&queue->priority, placed->at.priority, 0);
}

static void remove_placed(struct key_queue *queue, const struct placement *at)
{
    queue->untimed -= at->due_at == UNTIMED;
    key_priority_remove(&queue->priority, at->priority, 0);
    remove_from(((const struct placed *)at)->passes ? &queue->passing : &queue->placed, at);
}

static unsigned add_placed(struct schedule *schedule, const char *key, struct placed given)
{
    struct placed *placed = g_memdup2(&given, sizeof given);
    struct key_queue *queue = placed->key_queue = key_queue_of(schedule, given.at.id, key);
    g_hash_table_insert(schedule->placed, &placed->at.id, placed);
    if (given.at.due_at != UNTIMED && given.at.place >= schedule->reach)
        g_tree_insert(schedule->unreached, placed, NULL);
    insert_placed(queue, placed);
    unsigned priority = queue->priority.value;
    refresh(schedule, queue);
    return priority;
}

static void forget_placed(struct schedule *schedule, const struct placed *placed)
{
    g_tree_remove(schedule->unreached, placed);
    g_hash_table_remove(schedule->placed, &placed->at.id);
}

void schedule_add_placement(struct schedule *schedule, const struct placement *placement,
                            const char *key)
{
    add_placed(schedule, key, (struct placed){.at = *placement});
}

unsigned schedule_add_behind(struct schedule *schedule, uint64_t id, const char *key,
                             unsigned program, unsigned priority, uint64_t place, bool passes)
{
    return add_placed(schedule, key,
                      (struct placed){{place, UNTIMED, id, program, priority}, .passes = passes});
}

void schedule_withdraw(struct schedule *schedule, uint64_t id, const char *key, unsigned program,
                       unsigned priority)
{
    struct key_queue *queue = key_queue_of(schedule, id, key);
    const struct placed *placed = find_placed(schedule, id);
    if (placed) {
        remove_placed(queue, &placed->at);
        forget_placed(schedule, placed);
    } else {
        g_assert(queue->work.count > queue->withdrawn.count);
        heap_push(&queue->withdrawn, item_of(id, program));
        key_priority_remove(&queue->priority, priority, id);
    }
    refresh(schedule, queue);
}

static int compare_ids(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    const uint64_t *left = a;
    const uint64_t *right = b;
    return (*left > *right) - (*left < *right);
}

/* `member` begins with the id that it sorts by. */
static void add_member(GTree **tree, const void *member, size_t size)
{
    if (!*tree)
        *tree = g_tree_new_full(compare_ids, NULL, g_free, NULL);
    g_tree_replace(*tree, g_memdup2(member, size), NULL);
}

void schedule_bar(struct schedule *schedule, uint64_t id, const char *key)
{
    if (!*key)
        return;
    struct key_queue *queue = key_queue_of(schedule, id, key);
    add_member(&queue->barriers, &id, sizeof id);
    refresh(schedule, queue);
}

void schedule_unbar(struct schedule *schedule, uint64_t id, const char *key)
{
    if (!*key)
        return;
    struct key_queue *queue = key_queue_of(schedule, id, key);
    bool was_barred = remove_from(&queue->barriers, &id);
    g_assert(was_barred);
    refresh(schedule, queue);
}

uint64_t schedule_next_barrier(const struct schedule *schedule, const char *key, uint64_t after)
{
    const struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    GTreeNode *node = queue && queue->barriers ? g_tree_upper_bound(queue->barriers, &after) : NULL;
    return node ? *(const uint64_t *)g_tree_node_key(node) : 0;
}

void schedule_hold(struct schedule *schedule, const struct hold *hold, const char *key, bool held)
{
    if (!*key)
        return;
    struct key_queue *queue = key_queue_of(schedule, 0, key);
    if (held)
        add_member(&queue->holds, hold, sizeof *hold);
    else
        remove_from(&queue->holds, hold);
    queue->last_hold_priority = (uint8_t)MAX(queue->last_hold_priority, held ? hold->priority : 0);
    if (held && !hold->yields)
        add_member(&queue->firm_holds, hold, sizeof *hold);
    else
        remove_from(&queue->firm_holds, hold);
    refresh(schedule, queue);
}

void schedule_raise_holds(struct schedule *schedule, const char *key, uint64_t place,
                          unsigned priority, hold_function *report, void *context)
{
    struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    if (!queue || !queue->holds || queue->last_hold_priority <= priority)
        return;
    GTreeNode *node = g_tree_node_first(queue->holds);
    for (; node; node = g_tree_node_next(node)) {
        struct hold *hold = g_tree_node_key(node);
        if (hold->position > place)
            return;
        if (hold->priority > priority) {
            hold->priority = priority;
            report(hold, context);
        }
    }
    queue->last_hold_priority = (uint8_t)priority;
}

void schedule_drop_holds(struct schedule *schedule)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, schedule->key_queues);
    for (gpointer queue; g_hash_table_iter_next(&each, NULL, &queue);)
        if (((struct key_queue *)queue)->holds)
            g_ptr_array_add(held, queue);
    for (guint i = 0; i < held->len; i++) {
        struct key_queue *queue = held->pdata[i];
        g_clear_pointer(&queue->holds, g_tree_unref);
        g_clear_pointer(&queue->firm_holds, g_tree_unref);
        refresh(schedule, queue);
    }
}

uint64_t schedule_holder(const struct schedule *schedule, const char *key, uint64_t place,
                         bool passes)
{
    const struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    const struct hold *hold = queue ? first_in(passes ? queue->firm_holds : queue->holds) : NULL;
    return hold && hold->position <= place ? hold->flow : 0;
}

void schedule_occupy(struct schedule *schedule, const char *key)
{
    if (!*key)
        return;
    struct key_queue *queue = key_queue_of(schedule, 0, key);
    queue->occupants++;
    refresh(schedule, queue);
}

void schedule_vacate(struct schedule *schedule, const char *key)
{
    if (*key)
        schedule_release(schedule,
                         (struct claimed_item){.key_queue = key_queue_of(schedule, 0, key)});
}

void schedule_suspend(struct schedule *schedule, unsigned program, bool suspended)
{
    if (schedule->suspended[program] == suspended)
        return;
    schedule->suspended[program] = suspended;
    GHashTableIter iterator;
    gpointer data;
    for (g_hash_table_iter_init(&iterator, schedule->key_queues);
         g_hash_table_iter_next(&iterator, NULL, &data);) {
        struct key_queue *queue = data;
        set_ready(schedule, queue, has_turn(schedule, queue) && queue->occupants == 0);
    }
}

static bool has_work(const struct ready *ready, uint64_t last_id)
{
    return ready->slots->len > 0 && slots(ready)->item / SCHEDULE_PROGRAMS <= last_id;
}

unsigned schedule_priorities(const struct schedule *schedule, struct demand demand)
{
    const struct taker *taker = schedule->takers[demand.taker];
    unsigned priorities = 0;
    for (unsigned priority = PRIORITY_FIRST; taker && priority <= PRIORITY_LAST; priority++)
        priorities |= has_work(&taker->ready[priority], demand.last_id) ? 1U << priority : 0;
    return priorities;
}

uint64_t schedule_peek(const struct schedule *schedule, struct demand demand, unsigned *program)
{
    const struct taker *taker = schedule->takers[demand.taker];
    unsigned priorities = schedule_priorities(schedule, demand);
    if (!priorities)
        return 0;
    const struct ready *ready = &taker->ready[share_choose(&taker->share, priorities)];
    return first_id(slots(ready)->key_queue, program);
}

/* Where the next claim comes from, or NULL. */
static const struct ready *begin_claim(struct schedule *schedule, struct demand demand)
{
    struct taker *taker = schedule->takers[demand.taker];
    unsigned priorities = schedule_priorities(schedule, demand);
    if (!priorities)
        return NULL;
    const struct ready *ready = &taker->ready[share_choose(&taker->share, priorities)];
    share_count(&taker->share, priorities);
    return ready;
}

void schedule_set_apart(struct schedule *schedule, unsigned program)
{
    schedule->has_apart = true;
    if (!schedule->takers[program])
        schedule->takers[program] = new_taker();
}

static struct front front_of(const struct key_queue *queue)
{
    struct front front = {0};
    if (queue && (queue->work.count > 0 || leading_placement(queue))) {
        front.id = first_id(queue, &front.program);
        front.place = first_item(queue) / SCHEDULE_PROGRAMS;
        front.is_ready = queue->ready != NULL;
    }
    return front;
}

struct front schedule_offer(struct schedule *schedule, struct demand demand)
{
    const struct ready *ready = begin_claim(schedule, demand);
    return front_of(ready ? slots(ready)->key_queue : NULL);
}

struct front schedule_front_of_key(const struct schedule *schedule, uint64_t id, const char *key)
{
    char own[OWN_KEY_SIZE];
    return front_of(g_hash_table_lookup(schedule->key_queues, *key ? key : own_key(id, own)));
}

/* Returns the priority of its own that the work `id` has. */
static unsigned take_first(struct key_queue *queue, uint64_t id)
{
    const struct placement *placement = leading_placement(queue);
    if (placement) {
        remove_placed(queue, placement);
        return placement->priority;
    }
    heap_pop(&queue->work);
    return key_priority_take(&queue->priority, id);
}

size_t schedule_claim(struct schedule *schedule, struct demand demand, size_t most,
                      struct claimed_item *items)
{
    const struct ready *ready = begin_claim(schedule, demand);
    if (!ready)
        return 0;
    size_t count = 0;
    unsigned first_program;
    first_id(slots(ready)->key_queue, &first_program);
    for (; count < most && has_work(ready, demand.last_id); count++) {
        unsigned program;
        struct key_queue *queue = slots(ready)->key_queue;
        uint64_t id = first_id(queue, &program);
        if (program != first_program)
            break;
        items[count] = (struct claimed_item){id, queue, take_first(queue, id)};
        queue->occupants++;
        /* One worker runs a claim in order, so the key queue stays open to this claim alone. */
        set_ready(schedule, queue, has_turn(schedule, queue));
    }
    for (size_t i = 0; i < count; i++)
        set_ready(schedule, items[i].key_queue, false);
    return count;
}

static void leave_key_queue(struct schedule *schedule, struct key_queue *queue)
{
    g_assert(queue->occupants > 0);
    if (--queue->occupants == 0)
        refresh(schedule, queue);
}

void schedule_release(struct schedule *schedule, struct claimed_item claimed)
{
    const struct placed *placed = find_placed(schedule, claimed.id);
    if (placed)
        forget_placed(schedule, placed);
    leave_key_queue(schedule, claimed.key_queue);
}

void schedule_give_back(struct schedule *schedule, struct claimed_item claimed, unsigned program)
{
    struct placed *placed = find_placed(schedule, claimed.id);
    if (placed)
        insert_placed(claimed.key_queue, placed);
    else
        insert_work(claimed.key_queue, claimed.id, program, claimed.priority);
    leave_key_queue(schedule, claimed.key_queue);
}

size_t schedule_key_queues(const struct schedule *schedule, unsigned priority)
{
    return schedule->open_key_queues[priority];
}

bool schedule_is_full(const struct schedule *schedule, unsigned priority, struct demand demand)
{
    const struct taker *taker = schedule->takers[demand.taker];
    return (taker && taker->ready[priority].work >= schedule->window &&
            has_work(&taker->ready[priority], demand.last_id)) ||
           schedule->open_key_queues[priority] >= MOST_KEY_QUEUES;
}

size_t schedule_ready(const struct schedule *schedule)
{
    size_t work = 0;
    for (unsigned priority = PRIORITY_FIRST; priority <= PRIORITY_LAST; priority++)
        work += schedule->takers[TAKER_WORKERS]->ready[priority].work;
    return work;
}
