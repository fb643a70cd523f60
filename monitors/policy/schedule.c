#include "monitors/policy/schedule.h"

#include <glib.h>
#include <string.h>

#include "monitors/policy/heap.h"

/* The `due_at` of placed work that is not timed. It goes behind the timed work of its place. */
#define UNTIMED INT64_MAX
#define OWN_KEY_SIZE (2 * sizeof(uint64_t) + 2)

/* The key queues that may run now: those for the workers, or those for one remote program. */
struct ready {
    GArray *slots; /* a heap */
    size_t work;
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
    struct ready *ready; /* where it is, or NULL */
    uint32_t place;      /* there */
    uint32_t counted;    /* what it adds to the `work` there */
    bool is_open;        /* it counts in the schedule's `open_key_queues` */
    char key[];
};

/* Work that does not stand at its id. */
struct placed {
    struct placement at;
    bool passes;
};

struct slot {
    uint64_t item; /* the key queue's first, copied so that sifting stays in one array */
    struct key_queue *key_queue;
};

struct schedule {
    GHashTable *key_queues; /* by key */
    struct ready ready;
    GHashTable *placed; /* by id, until its claimed item is released */
    size_t open_key_queues;
    bool has_remote;
    bool suspended[SCHEDULE_PROGRAMS];
    struct ready *remote[SCHEDULE_PROGRAMS]; /* NULL for a program that workers run */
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

static bool precedes(const struct slot *left, const struct slot *right)
{
    if (left->item != right->item)
        return left->item < right->item;
    const struct placement *one = leading_placement(left->key_queue);
    const struct placement *other = leading_placement(right->key_queue);
    return other && (!one || schedule_compare_placements(one, other, NULL) < 0);
}

/* Puts a slot where it belongs, starting from the hole at `at`. */
static void sift(struct ready *ready, uint32_t at, struct slot slot)
{
    struct slot *heap = slots(ready);
    for (;;) {
        uint32_t next = 2 * at + 1;
        next += next + 1 < ready->slots->len && precedes(&heap[next + 1], &heap[next]);
        if (at > 0 && precedes(&slot, &heap[(at - 1) / 2]))
            next = (at - 1) / 2;
        else if (next >= ready->slots->len || !precedes(&heap[next], &slot))
            break;
        heap[at] = heap[next];
        heap[at].key_queue->place = at;
        at = next;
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
    unsigned program;
    if (!schedule->has_remote)
        return &schedule->ready;
    first_id(queue, &program);
    return schedule->remote[program] ? schedule->remote[program] : &schedule->ready;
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

/* Whether its first item could run, if no claim had the key. */
static bool has_turn(struct schedule *schedule, struct key_queue *queue)
{
    while (queue->withdrawn.count > 0 && queue->withdrawn.items[0] == queue->work.items[0]) {
        heap_pop(&queue->withdrawn);
        heap_pop(&queue->work);
    }
    schedule->open_key_queues -= queue->is_open;
    queue->is_open = queue->work.count > 0 && !queue->barriers && !queue->holds;
    schedule->open_key_queues += queue->is_open;
    const struct placed *placed = (const struct placed *)leading_placement(queue);
    if (!placed && queue->work.count == 0)
        return false;
    uint64_t item = placed ? item_of(placed->at.place, placed->at.program) : queue->work.items[0];
    uint64_t place = item / SCHEDULE_PROGRAMS;
    return !schedule->suspended[item % SCHEDULE_PROGRAMS] && !stops(queue->barriers, place) &&
           !stops(placed && placed->passes ? queue->firm_holds : queue->holds, place);
}

/* Every change to a key queue ends here, where it may be freed. */
static void refresh(struct schedule *schedule, struct key_queue *queue)
{
    set_ready(schedule, queue, has_turn(schedule, queue) && queue->occupants == 0);
    if (queue->work.count == 0 && !queue->barriers && !queue->holds && !queue->placed &&
        !queue->passing && queue->occupants == 0)
        g_hash_table_remove(schedule->key_queues, queue->key);
}

static void free_key_queue(gpointer data)
{
    struct key_queue *queue = data;
    heap_release(&queue->work);
    heap_release(&queue->withdrawn);
    g_clear_pointer(&queue->barriers, g_tree_unref);
    g_clear_pointer(&queue->holds, g_tree_unref);
    g_clear_pointer(&queue->firm_holds, g_tree_unref);
    g_clear_pointer(&queue->placed, g_tree_unref);
    g_clear_pointer(&queue->passing, g_tree_unref);
    g_free(queue);
}

/* For work with no key. No key can start with this byte, which is not UTF-8. */
static const char *own_key(uint64_t id, char key[OWN_KEY_SIZE])
{
    size_t at = 0;
    for (key[at++] = '\xff'; id > 0; id /= 16)
        key[at++] = (char)('a' + id % 16);
    key[at] = '\0';
    return key;
}

static struct key_queue *key_queue_of(struct schedule *schedule, uint64_t id, const char *key)
{
    char own[OWN_KEY_SIZE];
    if (!*key)
        key = own_key(id, own);
    struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    if (!queue) {
        size_t size = strlen(key) + 1;
        queue = g_malloc(sizeof *queue + size);
        *queue = (struct key_queue){0};
        memcpy(queue->key, key, size);
        g_hash_table_insert(schedule->key_queues, queue->key, queue);
    }
    return queue;
}

struct schedule *schedule_new(void)
{
    struct schedule *schedule = g_new0(struct schedule, 1);
    schedule->key_queues = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_key_queue);
    schedule->ready.slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    schedule->placed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    g_hash_table_unref(schedule->key_queues);
    g_hash_table_unref(schedule->placed);
    g_array_unref(schedule->ready.slots);
    for (unsigned i = 0; i < SCHEDULE_PROGRAMS; i++) {
        if (schedule->remote[i])
            g_array_unref(schedule->remote[i]->slots);
        g_free(schedule->remote[i]);
    }
    g_free(schedule);
}

void schedule_add(struct schedule *schedule, uint64_t id, const char *key, unsigned program)
{
    struct key_queue *queue = key_queue_of(schedule, id, key);
    heap_push(&queue->work, item_of(id, program));
    refresh(schedule, queue);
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
}

static void remove_placed(struct key_queue *queue, const struct placement *at)
{
    queue->untimed -= at->due_at == UNTIMED;
    remove_from(((const struct placed *)at)->passes ? &queue->passing : &queue->placed, at);
}

static void add_placed(struct schedule *schedule, struct key_queue *queue, struct placed given)
{
    struct placed *placed = g_memdup2(&given, sizeof given);
    g_hash_table_insert(schedule->placed, &placed->at.id, placed);
    insert_placed(queue, placed);
    refresh(schedule, queue);
}

void schedule_add_placement(struct schedule *schedule, const struct placement *placement,
                            const char *key)
{
    add_placed(schedule, key_queue_of(schedule, placement->id, key),
               (struct placed){*placement, false});
}

void schedule_add_behind(struct schedule *schedule, uint64_t id, const char *key, unsigned program,
                         uint64_t place, bool passes)
{
    add_placed(schedule, key_queue_of(schedule, id, key),
               (struct placed){{place, UNTIMED, id, program}, passes});
}

void schedule_withdraw(struct schedule *schedule, uint64_t id, const char *key, unsigned program)
{
    struct key_queue *queue = key_queue_of(schedule, id, key);
    const struct placed *placed = find_placed(schedule, id);
    if (placed) {
        remove_placed(queue, &placed->at);
        g_hash_table_remove(schedule->placed, &id);
    } else {
        g_assert(queue->work.count > queue->withdrawn.count);
        heap_push(&queue->withdrawn, item_of(id, program));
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
    if (held && !hold->yields)
        add_member(&queue->firm_holds, hold, sizeof *hold);
    else
        remove_from(&queue->firm_holds, hold);
    refresh(schedule, queue);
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

uint64_t schedule_peek(const struct schedule *schedule, unsigned *program)
{
    return schedule->ready.slots->len > 0 ? first_id(slots(&schedule->ready)->key_queue, program)
                                          : 0;
}

uint64_t schedule_peek_place(const struct schedule *schedule)
{
    return schedule->ready.slots->len > 0 ? slots(&schedule->ready)->item / SCHEDULE_PROGRAMS : 0;
}

void schedule_set_remote(struct schedule *schedule, unsigned program)
{
    schedule->has_remote = true;
    schedule->remote[program] = g_new0(struct ready, 1);
    schedule->remote[program]->slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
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

struct front schedule_front_of_remote(const struct schedule *schedule, unsigned program)
{
    const struct ready *ready = schedule->remote[program];
    return front_of(ready->slots->len > 0 ? slots(ready)->key_queue : NULL);
}

struct front schedule_front_of_key(const struct schedule *schedule, uint64_t id, const char *key)
{
    char own[OWN_KEY_SIZE];
    return front_of(g_hash_table_lookup(schedule->key_queues, *key ? key : own_key(id, own)));
}

size_t schedule_claim(struct schedule *schedule, uint64_t last_id, size_t most,
                      struct claimed_item *items)
{
    size_t count = 0;
    unsigned first_program = 0;
    schedule_peek(schedule, &first_program);
    for (; count < most; count++) {
        unsigned program;
        uint64_t id = schedule_peek(schedule, &program);
        if (id == 0 || schedule_peek_place(schedule) > last_id || program != first_program)
            break;
        struct key_queue *queue = slots(&schedule->ready)->key_queue;
        items[count] = (struct claimed_item){id, queue};
        const struct placement *placement = leading_placement(queue);
        if (placement)
            remove_placed(queue, placement);
        else
            heap_pop(&queue->work);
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
    if (find_placed(schedule, claimed.id))
        g_hash_table_remove(schedule->placed, &claimed.id);
    leave_key_queue(schedule, claimed.key_queue);
}

void schedule_give_back(struct schedule *schedule, struct claimed_item claimed, unsigned program)
{
    struct placed *placed = find_placed(schedule, claimed.id);
    if (placed)
        insert_placed(claimed.key_queue, placed);
    else
        heap_push(&claimed.key_queue->work, item_of(claimed.id, program));
    leave_key_queue(schedule, claimed.key_queue);
}

size_t schedule_key_queues(const struct schedule *schedule)
{
    return schedule->open_key_queues;
}

size_t schedule_ready(const struct schedule *schedule)
{
    return schedule->ready.work;
}
