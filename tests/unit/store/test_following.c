/* A store that is given another's journal in runs of any length. The loop index is the seed. */
#include <glib/gstdio.h>

#include "tests/support/unit.h"
#include "txnlib/model/limits.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/store/journal/scan.h"
#include "txnlib/store/ledger/journal_start.h"
#include "txnlib/store/ledger/recovery.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/master.h"

enum {
    COMMITS = 30,
    KEYS = 50,
    /* Of a commit that has several blocks. All of those together fill more than one file. */
    LARGE_VALUE = 60 * KIB,
};

static void panic(const char *message, G_GNUC_UNUSED void *context)
{
    ck_abort_msg("%s", message);
}

static void work(struct store *store, GRand *chance)
{
    for (int commit = 0; commit < COMMITS; commit++) {
        int longest = commit % 3 ? 20 : LARGE_VALUE;
        for (int left = g_rand_int_range(chance, 1, KEYS); left > 0; left--) {
            g_autofree char *key = g_strdup_printf("%d", g_rand_int_range(chance, 0, KEYS));
            g_autofree char *value = g_strnfill((gsize)g_rand_int_range(chance, 0, longest), *key);
            master_write(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), "F", key, left % 7 ? value : NULL);
            store_set_variable(store, key, left % 5 ? key : NULL);
        }
        store_commit(store);
    }
}

/* A frame for each block, so that of block N is at N - 1. */
static GPtrArray *frames_of(const struct store *store)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(Scan) scan = scan_new(journal_folder(store->journal), journal_end(store->journal),
                                    &(struct block_filter){0}, NULL);
    struct journal_block block;
    for (enum scan_step step; (step = scan_next(scan, &block, NULL)) != SCAN_ENDED;) {
        ck_assert(step != SCAN_FAILED);
        if (step == SCAN_PAUSED)
            continue;
        struct buffer out = {0};
        size_t frame = journal_frame_begin(&out);
        buffer_append(&out, block.whole.data, block.whole.size);
        journal_frame_end(&out, frame, block.start.chain);
        g_ptr_array_add(frames, g_bytes_new(out.data, out.size));
        buffer_release(&out);
    }
    return frames;
}

static struct store *open_following(void)
{
    struct journal_start start = {.store = "store", .journal = "journal"};
    struct store *store = store_start_behind(&start, panic, NULL, NULL);
    recovery_follow(store);
    return store_complete_following(store);
}

/* The store is to drop all of it, and to forget it too. */
static void try_to_write(struct store *store)
{
    store_refresh(store);
    master_write(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), "STRAY", "A", "1");
    master_write_through(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), "STRAY", "B", "1");
    master_write(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), "STRAY", "C", "1");
    store_change_variable(store, "stray", "1");
    store_commit(store);
    store_refresh(store);
    ck_assert_ptr_null(master_read(store, "STRAY", "C"));
}

/* A restart in the middle of a commit drops its first blocks, which then come again. */
static struct store *follow(const GPtrArray *frames, GRand *chance)
{
    struct store *store = open_following();
    for (uint64_t next = journal_end(store->journal)->block; next < frames->len;) {
        struct buffer run = {0};
        for (int left = g_rand_int_range(chance, 1, 12); left > 0 && next < frames->len; left--) {
            GBytes *frame = frames->pdata[next++];
            buffer_append(&run, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
        }
        journal_append(store->journal, buffer_bytes(&run));
        buffer_release(&run);
        recovery_follow(store);
        try_to_write(store);
        if (g_rand_int_range(chance, 0, 5) == 0) {
            store_close(store);
            store = open_following();
            next = journal_end(store->journal)->block;
        }
    }
    return store;
}

/* The store's own position and folder are under keys that begin with a NUL. */
static char *digest_of_tables(struct store *store)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        table_key_clear(store);
        while (table_seek_after(store, table, 0, &store->value)) {
            if (table == TABLE_VARIABLES && store->key.size > 1 && !*store->key.data)
                continue;
            g_checksum_update(digest, (guchar *)store->key.data, (gssize)store->key.size);
            g_checksum_update(digest, (guchar *)store->value.data, (gssize)store->value.size);
        }
    }
    return g_strdup(g_checksum_get_string(digest));
}

START_TEST(any_split_gives_the_same_journal_and_tables)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed((guint32)_i);
    g_autofree char *folder = g_dir_make_tmp("txnmon-following-XXXXXX", NULL);
    ck_assert(g_chdir(folder) == 0 && g_mkdir("primary", 0700) == 0 && g_chdir("primary") == 0);
    store_close(store_open_site("store", "journal", panic, NULL, NULL));
    ck_assert(g_spawn_command_line_sync("cp -a . ../standby", NULL, NULL, NULL, NULL));
    struct store *store = store_open_site("store", "journal", panic, NULL, NULL);
    work(store, chance);
    g_autoptr(GPtrArray) frames = frames_of(store);
    g_autofree char *tables = digest_of_tables(store);
    store_close(store);

    ck_assert(g_chdir("../standby") == 0);
    store = follow(frames, chance);
    g_autoptr(GPtrArray) copies = frames_of(store);
    g_autofree char *copied_tables = digest_of_tables(store);
    store_close(store);
    ck_assert_str_eq(copied_tables, tables);
    ck_assert_uint_eq(copies->len, frames->len);
    for (guint i = 0; i < frames->len; i++)
        ck_assert(g_bytes_equal(copies->pdata[i], frames->pdata[i]));
    g_autofree char *removal = g_strconcat("rm -r ", folder, NULL);
    ck_assert(g_spawn_command_line_sync(removal, NULL, NULL, NULL, NULL));
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, any_split_gives_the_same_journal_and_tables, 0, 3);
}
