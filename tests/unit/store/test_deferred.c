#include "tests/support/unit.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/table.h"

enum {
    STEPS = 2000,
    KEYS = 8,
    LONG_VALUE = 100000,
};

static const enum table tables[] = {TABLE_DETAILS, TABLE_HISTORY};

static void panic(const char *message, G_GNUC_UNUSED void *context)
{
    g_error("%s", message);
}

/* A value is known by its size, and 0 is for none. */
static void check_size(struct store *store, enum table table, bool seeks, size_t size)
{
    bool found = seeks ? table_seek(store, table, store->key.size, &store->value)
                       : table_get(store, table, &store->value);
    ck_assert_uint_eq(found ? store->value.size : 0, size);
}

START_TEST(a_table_has_its_last_writes_whatever_was_made_in_pauses)
{
    static const char text[LONG_VALUE];
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    struct store *store = store_open("store", panic, NULL, NULL);
    size_t sizes[G_N_ELEMENTS(tables)][KEYS] = {0};
    for (int step = 0; step < STEPS; step++) {
        int which = g_rand_int_range(random, 0, G_N_ELEMENTS(tables));
        int key = g_rand_int_range(random, 0, KEYS);
        int choice = g_rand_int_range(random, 0, 40);
        size_t *size = &sizes[which][key];
        table_key_of(store, (uint64_t)key);
        if (choice < 26) {
            *size = (size_t)g_rand_int_range(random, 1, choice == 0 ? LONG_VALUE : 1000);
            table_put(store, tables[which], (struct bytes){text, *size});
        } else if (choice < 32) {
            *size = 0;
            table_delete(store, tables[which]);
        } else if (choice < 36) {
            store_use_pause(store);
        } else if (choice < 39) {
            check_size(store, tables[which], choice == 36, *size);
        } else {
            store_commit(store);
            ck_assert(!store_use_pause(store));
        }
    }
    store_close(store);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_table_has_its_last_writes_whatever_was_made_in_pauses, 0, 10);
}
