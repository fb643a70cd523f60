#include "monitors/policy/key_priority.h"

#include <glib.h>

#include "monitors/policy/heap.h"
#include "txnlib/model/transaction.h"

struct other_priorities {
    uint32_t total;
    uint32_t counts[PRIORITY_LAST + 1];
    struct heap ids[PRIORITY_LAST + 1];
};

void key_priority_release(struct key_priority *key)
{
    for (unsigned priority = 0; key->others && priority <= PRIORITY_LAST; priority++)
        heap_release(&key->others->ids[priority]);
    g_clear_pointer(&key->others, g_free);
}

static void find_value(struct key_priority *key)
{
    if (key->others->total == 0)
        key_priority_release(key);
    key->value = key->count > 0 || !key->others ? key->usual : PRIORITY_LAST;
    for (uint8_t priority = PRIORITY_FIRST; key->others && priority < key->value; priority++)
        if (key->others->counts[priority] > 0)
            key->value = priority;
}

void key_priority_add(struct key_priority *key, unsigned priority, uint64_t id)
{
    if (key->count == 0 && !key->others)
        key->value = key->usual = (uint8_t)priority;
    if (priority == key->usual) {
        key->count++;
    } else {
        key->others = key->others ? key->others : g_new0(struct other_priorities, 1);
        key->others->total++;
        key->others->counts[priority]++;
        if (id)
            heap_push(&key->others->ids[priority], id);
    }
    key->value = (uint8_t)MIN(key->value, priority);
}

void key_priority_remove(struct key_priority *key, unsigned priority, uint64_t id)
{
    if (priority == key->usual) {
        key->count--;
    } else {
        key->others->total--;
        key->others->counts[priority]--;
        if (id)
            heap_remove(&key->others->ids[priority], id);
    }
    if (key->others)
        find_value(key);
}

unsigned key_priority_take(struct key_priority *key, uint64_t id)
{
    unsigned found = key->usual;
    for (unsigned priority = PRIORITY_FIRST; key->others && priority <= PRIORITY_LAST; priority++) {
        const struct heap *ids = &key->others->ids[priority];
        found = ids->count > 0 && ids->items[0] == id ? priority : found;
    }
    key_priority_remove(key, found, id);
    return found;
}
