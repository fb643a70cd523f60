/*
 * A small store in memory has one record replaced: the input's first byte picks it, and the rest is
 * its value. Then everything is read. The store may report damage, and may do nothing worse.
 */
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/memory_engine.h"
#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/store/tables/purged.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/tokens.h"
#include "txnlib/wire/writer.h"

enum {
    PURGED_ID = 99,
    AMPLE_BUDGET = 1000,
};

static jmp_buf on_damage;

static struct record_place {
    enum table table;
    struct buffer key;
} places[UINT8_MAX];
static unsigned place_count;

static void panic(const char *message, void *context)
{
    (void)context;
    if (!strstr(message, "a record is malformed"))
        g_error("%s", message);
    longjmp(on_damage, 1);
}

static void read_entry(struct store *store, const struct entry *entry)
{
    struct report report;
    ledger_report(store, entry, &report);
    fuzz_use_report(&report);
    for (uint32_t ordinal = 0; ordinal < entry->events; ordinal++)
        fuzz_use_text(ledger_event(store, entry, ordinal));
}

static void read_ledger(struct store *store)
{
    struct entry entry;
    for (uint64_t id = 1; id <= store_totals(store)->last_id; id++)
        if (ledger_load(store, id, &entry))
            read_entry(store, &entry);

    const unsigned wanted[] = {~0U, BACKLOG_UNFINISHED, BACKLOG_STATE(TXNMON_STATE_FAILED)};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        struct search search = {1, store_totals(store)->last_id, wanted[i], .budget = AMPLE_BUDGET};
        while (ledger_search(store, &search, &entry))
            read_entry(store, &entry);
        g_assert_cmpuint(search.from, >, search.last); /* it did not go round in a circle */
    }
    for (struct blocker blocker = {0}; ledger_next_blocker(store, &blocker);)
        fuzz_use_text(blocker.key);
    struct report report;
    if (ledger_purged_report(store, PURGED_ID, &report))
        fuzz_use_report(&report);
}

static void read_the_rest(struct store *store)
{
    const struct outcome *outcome;
    for (uint64_t seq = 1; (outcome = outcomes_from(store, seq)); seq = outcome->seq + 1) {
        fuzz_use_text(outcome->message);
        fuzz_use_records(&outcome->outputs);
    }
    struct token token;
    for (char text[] = "A"; *text <= 'D'; ++*text)
        tokens_find(store, fuzz_sample().uid, text, &token);
    struct batch batch;
    if (batches_by_number(store, 1, &batch) &&
        batches_by_fingerprint(store, (struct bytes){"F", 1}, false, &batch))
        fuzz_use_text(batch.source);
    fuzz_use_text(master_read(store, "STOCK", "BOLT"));
}

void fuzz_one(struct bytes input)
{
    if (input.size == 0 || (unsigned char)*input.data >= place_count)
        return;
    const struct record_place *place = &places[(unsigned char)*input.data];
    struct store *store = store_open("", panic, NULL, NULL);
    table_key_of_bytes(store, buffer_bytes(&place->key));
    table_put(store, place->table, (struct bytes){input.data + 1, input.size - 1});

    if (!setjmp(on_damage)) {
        backlog_close(store); /* which the open has read already */
        backlog_open(store);
        read_ledger(store);
        read_the_rest(store);
        /* A real panic ends the process, so it is no leak to hold a block at that moment. */
        __lsan_disable();
        if (!setjmp(on_damage))
            while (batches_reclaim(store))
                continue;
        __lsan_enable();
    }
    memory_engine_crash();
    store_close(store);
}

/* Three submissions, a batch of two, one more submission, and an abandoned stage. */
static void accept_work(struct store *store)
{
    struct transaction plain = fuzz_sample();
    struct transaction named = plain;
    named.token = "A";
    ledger_accept(store, &named);
    ledger_accept(store, &plain);
    ledger_accept(store, &plain);

    struct stage *stage = batches_begin(store);
    named.token = "B";
    batches_add(store, stage, &named);
    batches_add(store, stage, &plain);
    struct batch batch = {
        .uid = plain.uid, .token = "C", .fingerprint = "F", .fingerprint_size = 1};
    batches_publish(store, stage, &batch);
    ledger_accept(store, &plain);

    stage = batches_begin(store);
    named.token = "D";
    batches_add(store, stage, &named);
    batches_abandon(store, stage);
}

static void move_work(struct store *store)
{
    const struct outcome outcome = {.message = "posted", .outputs = fuzz_sample().records};
    struct entry entry;
    g_assert_true(ledger_load(store, 2, &entry));
    entry.edited = true;
    ledger_add_event(store, &entry, "{}");
    ledger_move(store, &entry, TXNMON_STATE_FAILED, &outcome);
    g_assert_true(ledger_load(store, 4, &entry));
    ledger_move(store, &entry, TXNMON_STATE_DONE, &outcome);
    master_write(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), "STOCK", "BOLT", "7");

    struct purged purged = {.purged_at = 1};
    ledger_report(store, &entry, &purged.report);
    purged.report.transaction.id = PURGED_ID;
    purged_put(store, &purged);
}

static void seed_with_records(struct store *store, enum table table)
{
    for (table_key_clear(store); table_seek_after(store, table, 0, &store->value); place_count++) {
        places[place_count].table = table;
        buffer_append(&places[place_count].key, store->key.data, store->key.size);
        g_autoptr(GString) input = g_string_new(NULL);
        g_string_append_c(input, (char)place_count);
        g_string_append_len(input, store->value.data, (gssize)store->value.size);
        fuzz_seed((struct bytes){input->str, input->len});
        /* The same with its last text left open, so that even a brief run tries that. */
        input->str[input->len - 1] ^= 'x';
        fuzz_seed((struct bytes){input->str, input->len});
    }
}

void fuzz_prepare(void)
{
    struct store *store = store_open("", panic, NULL, NULL);
    if (setjmp(on_damage))
        g_error("the sound store was taken for a damaged one");
    accept_work(store);
    move_work(store);
    store_commit(store);
    read_ledger(store);
    read_the_rest(store);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table != TABLE_VARIABLES) /* which only the open reads */
            seed_with_records(store, table);
    store_close(store);
}
