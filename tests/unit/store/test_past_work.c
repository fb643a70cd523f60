/* Seeded work is stored and purged, and what the journal tells is held against what the store told.
 */
#include "tests/support/unit.h"
#include "txnlib/store/archive/descendants.h"
#include "txnlib/store/archive/past_work.h"
#include "txnlib/store/engine/copy.h"
#include "txnlib/store/ledger/purge.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/wire/report.h"

enum {
    STEPS = 150,
    MOST_IDS = 4000,
    LARGEST_BATCH = 600,
};

struct world {
    GRand *random;
    char *site;
    struct store *store;
    uint64_t last_id;
    uint64_t parents[MOST_IDS];
    uint32_t events[MOST_IDS];
    struct buffer reports[MOST_IDS]; /* of those that are finished */
};

static void panic(const char *message, G_GNUC_UNUSED void *context)
{
    g_error("%s", message);
}

static unsigned below(const struct world *world, uint64_t limit)
{
    return (unsigned)g_rand_int_range(world->random, 0, (int)limit);
}

/* It lasts until the next call. Some are large enough to fill the journal's blocks and files. */
static struct transaction any_transaction(const struct world *world)
{
    static char key[8 * KIB];
    size_t size = below(world, below(world, 2) ? sizeof key : 8);
    memset(key, 'a' + (int)below(world, 26), size);
    key[size] = '\0';
    struct transaction transaction = TRANSACTION_EMPTY;
    transaction.type = below(world, 2) ? "A" : "B";
    transaction.key = key;
    transaction.accepted_at = 1 + below(world, 1000);
    return transaction;
}

static void accept_one(struct world *world, uint64_t parent)
{
    struct transaction transaction = any_transaction(world);
    transaction.parent = parent;
    world->last_id = ledger_accept(world->store, &transaction);
    world->parents[world->last_id] = parent;
}

static void accept_batch(struct world *world)
{
    struct stage *stage = batches_begin(world->store);
    for (unsigned left = 1 + below(world, LARGEST_BATCH); left > 0; left--) {
        struct transaction row = any_transaction(world);
        batches_add(world->store, stage, &row);
        if (below(world, 200) == 0)
            store_commit(world->store);
    }
    struct batch batch = {.accepted_at = 7};
    batches_publish(world->store, stage, &batch);
    world->last_id += batch.count;
}

static char *event_text(uint64_t id, uint32_t ordinal)
{
    return g_strdup_printf("{\"id\": %d, \"ordinal\": %u}", (int)id, ordinal);
}

static void attempt(struct world *world, uint64_t id)
{
    struct entry entry;
    if (world->reports[id].size > 0 || !ledger_load(world->store, id, &entry))
        return;
    struct outcome outcome = {.finished_at = (int64_t)id, .message = below(world, 2) ? "m" : ""};
    if (below(world, 4) == 0) {
        g_autofree char *event = event_text(id, world->events[id]++);
        ledger_add_event(world->store, &entry, event);
        entry.transaction.attempts += 2;
        entry.edited = below(world, 4) == 0;
        entry.transaction.key = entry.edited ? "edited" : entry.transaction.key;
        ledger_move(world->store, &entry, TXNMON_STATE_FAILED, &outcome);
        ledger_move(world->store, &entry, TXNMON_STATE_WAITING, NULL);
        return;
    }
    ledger_move(world->store, &entry, TXNMON_STATE_DONE, &outcome);
    struct report report;
    g_assert_true(ledger_load(world->store, id, &entry));
    ledger_report(world->store, &entry, &report);
    report_write(&world->reports[id], &report);
    while (below(world, 5) < 2 && world->last_id < MOST_IDS - 1)
        accept_one(world, id);
}

static void purge_all(struct store *store)
{
    struct purge purge = {.finished_before = INT64_MAX, .last_seq = UINT64_MAX};
    while (purge_step(store, &purge))
        continue;
}

static void open_store(struct world *world)
{
    g_autofree char *store = g_build_filename(world->site, "store", NULL);
    g_autofree char *journal = g_build_filename(world->site, "journal", NULL);
    world->store = store_open_site(store, journal, panic, NULL, NULL);
}

static void take_step(struct world *world)
{
    unsigned choice = below(world, 30);
    bool has_room = world->last_id < MOST_IDS / 2;
    if (world->last_id == 0 || (choice < 6 && has_room)) {
        accept_one(world, 0);
    } else if (choice < 8 && has_room) {
        accept_batch(world);
    } else if (choice < 24) {
        uint64_t id = 1 + below(world, world->last_id);
        for (unsigned left = below(world, 100); left > 0 && id <= world->last_id; left--)
            attempt(world, id++);
    } else if (choice < 27) {
        store_commit(world->store);
    } else if (choice < 29) {
        purge_all(world->store);
    } else {
        store_close(world->store);
        open_store(world);
    }
}

static struct world *new_world(int seed)
{
    struct world *world = g_new0(struct world, 1);
    world->random = g_rand_new_with_seed((guint32)seed);
    world->site = g_dir_make_tmp("txnmon-past-work-XXXXXX", NULL);
    open_store(world);
    for (int step = 0; step < STEPS; step++)
        take_step(world);
    purge_all(world->store);
    return world;
}

static void free_world(struct world *world)
{
    store_close(world->store);
    for (size_t id = 0; id < MOST_IDS; id++)
        buffer_release(&world->reports[id]);
    copy_remove(world->site);
    g_free(world->site);
    g_rand_free(world->random);
    g_free(world);
}

static void check_found(const struct world *world, const struct past_transaction *found,
                        uint64_t id)
{
    struct buffer report = {0};
    report_write(&report, &found->report);
    g_assert_true(bytes_equal(buffer_bytes(&report), buffer_bytes(&world->reports[id])));
    buffer_release(&report);
    g_assert_cmpuint(found->events ? found->events->len : 0, ==, world->events[id]);
    for (uint32_t i = 0; i < world->events[id]; i++) {
        g_autofree char *event = event_text(id, i);
        g_assert_cmpstr(found->events->pdata[i], ==, event);
    }
}

static void check_range(const struct world *world, uint64_t first, uint64_t last)
{
    g_autoptr(PastWork) work = past_work_new(world->store, first, last);
    enum scan_step step;
    while ((step = past_work_step(work, NULL)) == SCAN_PAUSED)
        continue;
    g_assert_cmpint(step, ==, SCAN_ENDED);
    for (uint64_t id = first - 1; id <= last + 1; id++) {
        const struct past_transaction *found = past_work_get(work, id);
        g_assert_cmpint(found != NULL, ==,
                        id >= first && id <= last && world->reports[id].size > 0);
        if (found)
            check_found(world, found, id);
    }
}

START_TEST(finished_work_reads_from_the_journal_as_it_did_from_the_store)
{
    struct world *world = new_world(_i);
    store_commit(world->store);
    check_range(world, 1, world->last_id);
    for (int round = 0; round < 10; round++) {
        uint64_t first = 1 + below(world, world->last_id);
        check_range(world, first,
                    first + (round % 2 ? 0 : below(world, world->last_id - first + 1)));
    }
    free_world(world);
}
END_TEST

static void check_descendants(struct world *world)
{
    bool is_among[MOST_IDS] = {false};
    g_autoptr(Descendants) found = descendants_new(world->store);
    for (int count = 0; count < 3; count++) {
        uint64_t first = 1 + below(world, world->last_id);
        uint64_t last = first + below(world, MIN(world->last_id - first + 1, 100));
        descendants_add(found, first, last);
        for (uint64_t id = first; id <= last; id++)
            is_among[id] = true;
        attempt(world, first); /* whose follow-ons are not committed yet */
    }
    enum scan_step step;
    for (int count = 1; (step = descendants_step(found, NULL)) == SCAN_PAUSED; count++)
        if (count % 500 == 0)
            store_commit(world->store);
    g_assert_cmpint(step, ==, SCAN_ENDED);

    uint64_t total = 0;
    guint unfinished = 0;
    for (uint64_t id = 1; id <= world->last_id; id++) {
        is_among[id] |= is_among[world->parents[id]];
        g_assert_cmpint(descendants_has(found, id), ==, is_among[id]);
        total += is_among[id];
        if (is_among[id] && world->reports[id].size == 0)
            g_assert_cmpuint(g_array_index(descendants_unfinished(found), uint64_t, unfinished++),
                             ==, id);
    }
    g_assert_cmpuint(descendants_unfinished(found)->len, ==, unfinished);
    const GArray *ranges = descendants_ranges(found);
    for (guint i = 0; i < ranges->len; i++)
        total -= g_array_index(ranges, struct id_range, i).last -
                 g_array_index(ranges, struct id_range, i).first + 1;
    g_assert_cmpuint(total, ==, 0);
}

START_TEST(every_generation_of_descendants_is_found_with_those_that_are_unfinished)
{
    struct world *world = new_world(_i);
    for (int round = 0; round < 5; round++)
        check_descendants(world);
    free_world(world);
}
END_TEST

START_TEST(a_batch_of_like_rows_is_packed_and_reads_back_from_the_store_and_the_journal)
{
    struct world *world = new_world(0);
    struct stage *stage = batches_begin(world->store);
    uint64_t number = batches_stage_number(stage);
    struct transaction row = TRANSACTION_EMPTY;
    row.type = "A";
    row.key = "a key that every row of the batch has";
    for (int i = 0; i < LARGEST_BATCH; i++)
        batches_add(world->store, stage, &row);
    struct batch batch = {.accepted_at = 7};
    batches_publish(world->store, stage, &batch);
    world->last_id += batch.count;

    struct buffer stored = {0};
    struct buffer room = {0};
    table_key_of(world->store, number);
    ck_assert(table_seek(world->store, TABLE_ROWS, sizeof number, &stored));
    ck_assert_uint_lt(stored.size, KIB);
    ck_assert(!rows_unpack(&(struct bytes){stored.data, stored.size - 1}, &room));
    buffer_release(&stored);
    buffer_release(&room);

    for (uint64_t id = batch.first_id; id < batch.first_id + batch.count; id += 7) {
        ck_assert_str_eq(rows_from(world->store, id)->key, row.key);
        attempt(world, id);
    }
    purge_all(world->store);
    store_commit(world->store);
    check_range(world, batch.first_id, world->last_id);
    free_world(world);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_test(tests,
                   a_batch_of_like_rows_is_packed_and_reads_back_from_the_store_and_the_journal);
    tcase_add_loop_test(tests, finished_work_reads_from_the_journal_as_it_did_from_the_store, 0, 4);
    tcase_add_loop_test(
        tests, every_generation_of_descendants_is_found_with_those_that_are_unfinished, 0, 4);
}
