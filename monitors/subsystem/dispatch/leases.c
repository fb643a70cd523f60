#include "monitors/subsystem/dispatch/leases.h"

#include <glib.h>

struct lease_end {
    uint64_t id;
    int64_t time;
};

struct leases {
    GHashTable *by_id; /* which owns them */
    GTree *by_time;
};

static int compare_ends(gconstpointer a, gconstpointer b)
{
    const struct lease_end *left = a;
    const struct lease_end *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

struct leases *leases_new(void)
{
    struct leases *leases = g_new(struct leases, 1);
    leases->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    leases->by_time = g_tree_new(compare_ends);
    return leases;
}

void leases_free(struct leases *leases)
{
    g_tree_unref(leases->by_time);
    g_hash_table_unref(leases->by_id);
    g_free(leases);
}

void leases_set(struct leases *leases, uint64_t id, int64_t ends)
{
    leases_remove(leases, id);
    struct lease_end *end = g_memdup2(&(struct lease_end){id, ends}, sizeof *end);
    g_hash_table_add(leases->by_id, end);
    g_tree_insert(leases->by_time, end, NULL);
}

void leases_remove(struct leases *leases, uint64_t id)
{
    const struct lease_end *end = g_hash_table_lookup(leases->by_id, &id);
    if (end) {
        g_tree_remove(leases->by_time, end);
        g_hash_table_remove(leases->by_id, &id);
    }
}

int64_t leases_end(const struct leases *leases, uint64_t id)
{
    const struct lease_end *end = g_hash_table_lookup(leases->by_id, &id);
    return end ? end->time : 0;
}

uint64_t leases_first(const struct leases *leases)
{
    GTreeNode *first = g_tree_node_first(leases->by_time);
    return first ? ((const struct lease_end *)g_tree_node_key(first))->id : 0;
}

unsigned leases_count(const struct leases *leases)
{
    return g_hash_table_size(leases->by_id);
}
