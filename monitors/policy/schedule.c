#include "monitors/policy/schedule.h"

#include <glib.h>
#include <string.h>

#include "monitors/policy/heap.h"

#define NOT_READY UINT32_MAX
/* The `due_at` of placed work that is not timed. It goes behind the timed work of its place. */
#define UNTIMED INT64_MAX

/* No key can start with this byte, which is not UTF-8. */
#define KEYLESS '\xff'

/* Keys tend to come again, so a small key queue that is empty stays until the next sweep. */
enum {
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
    uint32_t place;   /* in the schedule's `ready`, or NOT_READY */
    uint32_t counted; /* what it adds to the schedule's `ready_work` */
    bool is_open;     /* it counts in the schedule's `open_key_queues` */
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
    GArray *ready;          /* a heap of the slots of the key queues that may run now */
    GHashTable *placed;     /* by id, until its claimed item is released */
    size_t ready_work;
    size_t open_key_queues;
    size_t sweep_at; /* a number of key queues */
    bool suspended[SCHEDULE_PROGRAMS];
};

static uint64_t item_of(uint64_t id, unsigned program)
{
    return id * SCHEDULE_PROGRAMS + program;
}

static struct slot *slots(const struct schedule *schedule)
{
    return (struct slot *)(void *)schedule->ready->data;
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
static void sift(struct schedule *schedule, uint32_t at, struct slot slot)
{
    struct slot *heap = slots(schedule);
    for (; at > 0 && precedes(&slot, &heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
        heap[at].key_queue->place = at;
    }
    const uint32_t count = schedule->ready->len;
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

static void set_ready(struct schedule *schedule, struct key_queue *queue, bool ready)
{
    GArray *heap = schedule->ready;
    schedule->ready_work -= queue->counted;
    queue->counted = ready ? queue->work.count + queue->untimed : 0;
    schedule->ready_work += queue->counted;
    if (ready) {
        if (queue->place == NOT_READY)
            queue->place = g_array_set_size(heap, heap->len + 1)->len - 1;
        sift(schedule, queue->place, (struct slot){first_item(queue), queue});
    } else if (queue->place != NOT_READY) {
        struct slot last = slots(schedule)[heap->len - 1];
        g_array_set_size(heap, heap->len - 1);
        if (last.key_queue != queue)
            sift(schedule, queue->place, last);
        queue->place = NOT_READY;
    }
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

static gboolean is_empty(G_GNUC_UNUSED gpointer key, gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const struct key_queue *queue = data;
    return queue->work.count == 0 && !queue->barriers && !queue->holds && !queue->placed &&
           !queue->passing && queue->occupants == 0;
}

/* Every change to a key queue ends here, where it may be freed. */
static void refresh(struct schedule *schedule, struct key_queue *queue)
{
    set_ready(schedule, queue, has_turn(schedule, queue) && queue->occupants == 0);
    if ((*queue->key == KEYLESS || queue->work.capacity > SMALL_CAPACITY) &&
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
    g_clear_pointer(&queue->barriers, g_tree_unref);
    g_clear_pointer(&queue->holds, g_tree_unref);
    g_clear_pointer(&queue->firm_holds, g_tree_unref);
    g_clear_pointer(&queue->placed, g_tree_unref);
    g_clear_pointer(&queue->passing, g_tree_unref);
    g_free(queue);
}

static struct key_queue *key_queue_of(struct schedule *schedule, uint64_t id, const char *key)
{
    char own[2 * sizeof id + 2] = {KEYLESS};
    if (!*key) {
        for (size_t at = 1; id > 0; id /= 16)
            own[at++] = (char)('a' + id % 16);
        key = own;
    }
    struct key_queue *queue = g_hash_table_lookup(schedule->key_queues, key);
    if (!queue) {
        if (g_hash_table_size(schedule->key_queues) >= schedule->sweep_at)
            sweep(schedule);
        size_t size = strlen(key) + 1;
        queue = g_malloc(sizeof *queue + size);
        *queue = (struct key_queue){.place = NOT_READY};
        memcpy(queue->key, key, size);
        g_hash_table_insert(schedule->key_queues, queue->key, queue);
    }
    return queue;
}

struct schedule *schedule_new(void)
{
    struct schedule *schedule = g_new0(struct schedule, 1);
    schedule->key_queues = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_key_queue);
    schedule->ready = g_array_new(FALSE, FALSE, sizeof(struct slot));
    schedule->placed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    g_hash_table_unref(schedule->key_queues);
    g_hash_table_unref(schedule->placed);
    g_array_unref(schedule->ready);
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
    if (schedule->ready->len == 0)
        return 0;
    const struct placement *placement = leading_placement(slots(schedule)->key_queue);
    *program =
        placement ? placement->program : (unsigned)(slots(schedule)->item % SCHEDULE_PROGRAMS);
    return placement ? placement->id : slots(schedule)->item / SCHEDULE_PROGRAMS;
}

uint64_t schedule_peek_place(const struct schedule *schedule)
{
    return schedule->ready->len > 0 ? slots(schedule)->item / SCHEDULE_PROGRAMS : 0;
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
        struct key_queue *queue = slots(schedule)->key_queue;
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
    return schedule->ready_work;
}
