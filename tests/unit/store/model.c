#include "tests/unit/store/model.h"

#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/master.h"

/* One is the start of another, to show that their keys do not run together. */
const char *const MODEL_TYPES[TYPES] = {"ISS", "ISSUE", "RCV"};
const char *const MODEL_FILES[FILES] = {"STOCK", "STOCK0"};

static const char *spell(unsigned number, int width)
{
    static GStringChunk *texts;
    if (!texts)
        texts = g_string_chunk_new(0);
    g_autofree char *text = g_strdup_printf("%06u%*s", number, width, "");
    return number ? g_string_chunk_insert_const(texts, text) : "";
}

const char *model_text(unsigned number)
{
    return spell(number, number % 50 == 0 ? 9000 : (int)(number % 20));
}

const char *model_name(unsigned number)
{
    return spell(number, 0);
}

struct transaction model_transaction(const struct item *item)
{
    static struct records_builder builder;
    records_clear(&builder);
    for (unsigned record = 0; record <= item->content % 3; record++) {
        records_add_record(&builder);
        records_add_field(&builder, item->content % 5 ? "Item" : "Note", model_text(item->content));
    }
    struct transaction transaction = TRANSACTION_EMPTY;
    transaction.type = MODEL_TYPES[item->type];
    transaction.key = model_name(item->content % 7);
    transaction.token = model_name(item->token);
    transaction.uid = item->user;
    records_view(&builder, &transaction.records);
    return transaction;
}

static void check_entry(const struct model *model, struct store *store, const struct entry *entry)
{
    const struct transaction *found = &entry->transaction;
    const struct item *item = &model->items[found->id];
    struct transaction expected = model_transaction(item);
    g_assert_cmpstr(found->type, ==, expected.type);
    g_assert_cmpstr(found->key, ==, expected.key);
    g_assert_cmpstr(found->token, ==, expected.token);
    g_assert_cmpuint(found->uid, ==, expected.uid);
    g_assert_cmpuint(found->batch, ==, item->batch);
    g_assert_cmpuint(found->records.count, ==, expected.records.count);
    g_assert_true(bytes_equal(found->records.names, expected.records.names));
    g_assert_true(bytes_equal(found->records.values, expected.records.values));
    g_assert_cmpint(entry->state, ==, item->state);
    g_assert_cmpint(entry->due, ==, item->due);
    g_assert_cmpuint(entry->events, ==, item->events);
    for (uint32_t ordinal = 0; ordinal < entry->events; ordinal++)
        g_assert_cmpstr(ledger_event(store, entry, ordinal), ==,
                        model_text((unsigned)found->id + ordinal));

    struct report report;
    ledger_report(store, entry, &report);
    g_assert_cmpuint(report.seq, ==, item->seq);
    if (item->seq)
        g_assert_cmpstr(report.message, ==, model_text((unsigned)item->seq));
}

void model_check_item(const struct model *model, struct store *store, uint64_t id)
{
    const struct item *item = &model->items[id];
    bool exists = id > 0 && id <= model->last_id && !item->purged;
    struct entry entry;
    g_assert_cmpint(ledger_load(store, id, &entry), ==, exists);
    if (exists) {
        g_assert_cmpuint(entry.transaction.id, ==, id);
        check_entry(model, store, &entry);
    }
    struct report answer;
    g_assert_cmpint(ledger_purged_report(store, id, &answer), ==, item->purged && item->token);
    if (item->purged && item->token)
        g_assert_true(answer.state == item->state && answer.seq == item->seq);
}

void model_check_search(const struct model *model, struct store *store, GRand *random)
{
    unsigned type = (unsigned)g_rand_int_range(random, 0, TYPES + 1); /* or all of them */
    g_autoptr(GPtrArray) backlogs = g_ptr_array_new();
    g_ptr_array_add(backlogs, backlog_of(store, MODEL_TYPES[type % TYPES]));
    struct search search = {
        .from = (uint64_t)g_rand_int_range(random, 1, (gint32)model->last_id + 2),
        .states = g_rand_int(random) & (g_rand_boolean(random) ? BACKLOG_UNFINISHED : ~0U),
        .backlogs = type < TYPES ? backlogs : NULL,
    };
    search.last = MIN(search.from + 600, MOST_IDS - 1);
    for (uint64_t id = search.from; id <= search.last + 1; id++) {
        bool is_end = id > search.last;
        const struct item *item = &model->items[is_end ? 0 : id];
        if (!is_end &&
            (id > model->last_id || item->purged || !(search.states & BACKLOG_STATE(item->state)) ||
             (type < TYPES && item->type != type)))
            continue;
        struct entry entry;
        bool found;
        do
            search.budget = g_rand_int_range(random, 1, 50);
        while (!(found = ledger_search(store, &search, &entry)) && search.from <= search.last);
        g_assert_cmpuint(found ? entry.transaction.id : 0, ==, is_end ? 0 : id);
    }
}

void model_check_master(const struct model *model, struct store *store, unsigned file)
{
    const char *name = MODEL_FILES[file];
    const char *after = NULL;
    for (unsigned key = 0; key < KEYS; key++) {
        unsigned value = model->master[file][key];
        g_assert_cmpstr(master_read(store, name, model_name(key)), ==,
                        value ? model_text(value - 1) : NULL);
        if (value) {
            g_assert_cmpstr(master_next_key(store, name, after), ==, model_name(key));
            after = model_name(key);
        }
    }
    g_assert_null(master_next_key(store, name, after));
}

static void check_unfinished(const struct model *model, struct store *store)
{
    uint64_t counts[TYPES][STATE_COUNT] = {0};
    uint64_t total = 0;
    struct blocker blocker = {0};
    for (uint64_t id = 1; id <= model->last_id; id++) {
        const struct item *item = &model->items[id];
        if (state_is_final(item->state))
            continue;
        counts[item->type][item->state]++;
        total++;
        if (item->state != TXNMON_STATE_WAITING || item->due) {
            g_assert_true(ledger_next_blocker(store, &blocker));
            g_assert_cmpuint(blocker.id, ==, id);
            g_assert_true(blocker.state == item->state && blocker.due == item->due);
            g_assert_cmpstr(blocker.key, ==, model_transaction(item).key);
        }
    }
    g_assert_false(ledger_next_blocker(store, &blocker));
    g_assert_cmpuint(backlog_total(store), ==, total);
    for (unsigned type = 0; type < TYPES; type++)
        g_assert_true(!memcmp(backlog_of(store, MODEL_TYPES[type])->counts, counts[type],
                              sizeof counts[type]));
}

static void check_batches(const struct model *model, struct store *store)
{
    struct batch batch;
    uint64_t first_with[FINGERPRINTS] = {0};
    for (uint64_t number = model->last_batch; number > 0; number--) {
        g_assert_true(batches_by_number(store, number, &batch));
        g_assert_cmpuint(batch.first_id, ==, model->batches[number].first_id);
        g_assert_cmpuint(batch.count, ==, model->batches[number].count);
        g_assert_cmpuint(batch.skipped, ==, model->batches[number].skipped);
        g_assert_cmpuint(batch.rejected, ==, model->batches[number].rejected);
        first_with[(int)model->batches[number].fingerprint] = number;

        uint64_t counts[STATE_COUNT] = {0};
        uint64_t expected[STATE_COUNT] = {0};
        backlog_count_batch(store, batch.first_id, counts);
        for (uint64_t id = batch.first_id; id < batch.first_id + batch.count; id++)
            expected[model->items[id].state] += !state_is_final(model->items[id].state);
        g_assert_true(!memcmp(counts, expected, sizeof counts));
    }
    g_assert_false(batches_by_number(store, model->last_batch + 1, &batch));
    for (int i = 0; i < FINGERPRINTS; i++) {
        bool found =
            batches_by_fingerprint(store, (struct bytes){&(char){(char)i}, 1}, false, &batch);
        g_assert_cmpuint(found ? batch.number : 0, ==, first_with[i]);
    }
}

static void check_tokens(const struct model *model, struct store *store, unsigned user)
{
    for (unsigned name = 1; name < TOKENS; name++) {
        const struct token *expected = &model->tokens[user][name];
        struct token token;
        g_assert_cmpint(tokens_find(store, user, model_name(name), &token), ==,
                        expected->number != 0);
        if (expected->number)
            g_assert_true(token.kind == expected->kind && token.stage == expected->stage &&
                          token.number == expected->number && token.digest == expected->digest);
    }
}

void model_check_all(const struct model *model, struct store *store)
{
    g_assert_cmpuint(store_totals(store)->last_id, ==, model->last_id);
    g_assert_cmpuint(store_totals(store)->accepted, ==, model->last_id);
    g_assert_cmpuint(store_totals(store)->last_seq, ==, model->last_seq);
    for (uint64_t id = 0; id <= model->last_id + 1; id++)
        model_check_item(model, store, id);
    const struct outcome *outcome = outcomes_from(store, 1);
    for (uint64_t seq = model->purged_seq + 1; seq <= model->last_seq; seq++) {
        g_assert_true(outcome && outcome->seq == seq && outcome->id == model->completions[seq]);
        outcome = outcomes_from(store, seq + 1);
    }
    g_assert_null(outcome);
    check_unfinished(model, store);
    check_batches(model, store);
    for (unsigned user = 0; user < USERS; user++)
        check_tokens(model, store, user);
    for (unsigned file = 0; file < FILES; file++)
        model_check_master(model, store, file);
}
