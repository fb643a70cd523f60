/*
 * Seeded changes to a real store, and the same to a model. Each life of the store is a process,
 * which closes it or just dies. The next one must find exactly what was last committed.
 */
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/unit.h"
#include "tests/unit/store/model.h"
#include "txnlib/store/ledger/purge.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/store/tables/master.h"

enum {
    SEEDS = 4,
    LIVES = 8,
    STEPS = 250,
    LOADS = 2,
    LONGEST_RUN = 300, /* more than a block holds */
    MOST_STAGED = 2 * LONGEST_RUN,
};

static GRand *dice;
static struct store *store;
static struct model model;
static struct model *committed; /* shared by all the lives */

static struct load {
    struct stage *stage;
    unsigned count;
    struct item items[MOST_STAGED];
} loads[LOADS];

static unsigned below(uint64_t limit)
{
    return (unsigned)g_rand_int_range(dice, 0, (gint32)limit);
}

static unsigned run_length(void)
{
    return 1 + below(below(8) == 0 ? LONGEST_RUN : 4);
}

static unsigned free_token(unsigned user)
{
    unsigned token = below(TOKENS);
    return model.tokens[user][token].number ? 0 : token;
}

/* Makes up an item, and gives its token, if it has one, the meaning `token`. */
static struct transaction make_up(struct item *item, struct token token)
{
    *item = (struct item){.type = below(TYPES), .user = below(USERS), .content = below(1000)};
    item->token = below(10) == 0 ? free_token(item->user) : 0;
    struct transaction transaction = model_transaction(item);
    token.digest = tokens_digest(&transaction);
    if (item->token)
        model.tokens[item->user][item->token] = token;
    return transaction;
}

static void accept_some(void)
{
    for (unsigned left = run_length(); left > 0 && model.last_id + 2 < MOST_IDS; left--) {
        uint64_t id = ++model.last_id;
        struct transaction transaction =
            make_up(&model.items[id], (struct token){.kind = TOKEN_OF_TRANSACTION, .number = id});
        g_assert_cmpuint(ledger_accept(store, &transaction), ==, id);
    }
}

static void stage_some(void)
{
    struct load *load = &loads[below(LOADS)];
    if (!load->stage)
        *load = (struct load){.stage = batches_begin(store)};
    for (unsigned left = run_length(); left > 0 && load->count < MOST_STAGED; left--) {
        struct token token = {TOKEN_STAGED, batches_stage_number(load->stage),
                              .number = load->count + 1};
        struct transaction row = make_up(&load->items[load->count++], token);
        batches_add(store, load->stage, &row);
    }
}

/* Gives a stage's tokens their ids, or frees them if `first_id` is 0. Stage 0 is every stage. */
static void end_tokens(uint64_t stage, uint64_t first_id)
{
    for (unsigned i = 0; i < USERS * TOKENS; i++) {
        struct token *token = &model.tokens[i % USERS][i / USERS];
        if (token->kind == TOKEN_STAGED && (!stage || token->stage == stage))
            *token =
                (struct token){TOKEN_OF_TRANSACTION, 0, first_id ? first_id + token->number - 1 : 0,
                               .digest = token->digest};
    }
}

static void publish(const struct load *load)
{
    uint64_t number = ++model.last_batch;
    struct batch batch = {.fingerprint = {(char)below(FINGERPRINTS)}, .fingerprint_size = 1};
    model.batches[number].first_id = model.last_id + 1;
    model.batches[number].count = load->count;
    model.batches[number].fingerprint = *batch.fingerprint;
    end_tokens(batches_stage_number(load->stage), model.last_id + 1);
    for (unsigned i = 0; i < load->count; i++) {
        model.items[++model.last_id] = load->items[i];
        model.items[model.last_id].batch = number;
    }
    unsigned token = free_token(batch.uid);
    g_strlcpy(batch.token, model_name(token), sizeof batch.token);
    if (token)
        model.tokens[batch.uid][token] =
            (struct token){TOKEN_OF_BATCH, 0, number,
                           .digest = tokens_digest_bytes((struct bytes){batch.fingerprint, 1})};
    batches_publish(store, load->stage, &batch);
    g_assert_cmpuint(batch.number, ==, number);
}

static void abandon(struct load *load)
{
    end_tokens(batches_stage_number(load->stage), 0);
    batches_abandon(store, load->stage);
}

static void end_load(void)
{
    struct load *load = &loads[below(LOADS)];
    if (!load->stage)
        return;
    if (below(3) > 0 && model.last_id + load->count + 2 < MOST_IDS &&
        model.last_batch + 1 < MOST_BATCHES)
        publish(load);
    else
        abandon(load);
    load->stage = NULL;
}

static void add_details(struct item *item, struct entry *entry, enum txnmon_state to)
{
    ledger_add_event(store, entry, model_text((unsigned)entry->transaction.id + item->events++));
    entry->due = item->due = to == TXNMON_STATE_WAITING ? below(3) : 0;
    if (below(4) == 0) {
        item->content = below(1000);
        struct transaction edited = model_transaction(item);
        entry->edited = item->edited = true;
        entry->transaction.key = edited.key;
        entry->transaction.records = edited.records;
    }
}

static void move(uint64_t id, enum txnmon_state to)
{
    struct item *item = &model.items[id];
    if (!state_may_become(item->state, to) || model.last_seq + 1 == MOST_SEQS)
        return;
    struct entry entry;
    g_assert_true(ledger_load(store, id, &entry));
    item->due = 0;
    if (to != TXNMON_STATE_DONE || below(8) == 0)
        add_details(item, &entry, to);

    bool completes = state_is_final(to) || to == TXNMON_STATE_FAILED;
    item->state = to;
    item->seq = completes ? ++model.last_seq : 0;
    model.completions[item->seq] = id;
    model.batches[item->batch].skipped += to == TXNMON_STATE_SKIPPED;
    model.batches[item->batch].rejected += to == TXNMON_STATE_REJECTED;
    const struct outcome outcome = {.exit_status = -1, .message = model_text((unsigned)item->seq)};
    ledger_move(store, &entry, to, completes ? &outcome : NULL);
}

/* Often among the newest, whose rows may not have been written yet. */
static uint64_t some_id(void)
{
    return model.last_id + 1 - below(below(2) ? MIN(model.last_id + 1, 8) : model.last_id + 1);
}

static void move_some(void)
{
    for (uint64_t id = some_id(), left = run_length(); left > 0 && id <= model.last_id; left--)
        move(id++, below(3) ? TXNMON_STATE_DONE : (enum txnmon_state)below(STATE_COUNT));
}

static void write_master(void)
{
    unsigned file = below(FILES);
    unsigned key = below(KEYS);
    unsigned value = model.master[file][key] = below(3) == 0 ? 0 : 1 + below(60);
    master_write(store, AUTHOR_SUBSYSTEM(CHANGE_RECORD), MODEL_FILES[file], model_name(key),
                 value ? model_text(value - 1) : NULL);
}

static void purge_finished(void)
{
    struct purge purge = {.finished_before = INT64_MAX, .last_seq = model.last_seq};
    while (purge_step(store, &purge))
        continue;
    uint64_t count = 0;
    for (struct item *item = model.items; item <= model.items + model.last_id; item++) {
        bool goes =
            state_is_final(item->state) && item->state != TXNMON_STATE_SKIPPED && !item->edited;
        count += goes && !item->purged;
        item->purged = goes;
    }
    g_assert_cmpuint(purge.transactions, ==, count);
    model.purged_seq = model.last_seq;
}

static void commit(void)
{
    store_commit(store);
    g_assert_false(store_is_dirty(store));
    g_assert_cmpuint(store_totals(store)->durable_id, ==, model.last_id);
    *committed = model;
}

static void reclaim(void)
{
    batches_reclaim(store);
}

static void check_some(void)
{
    model_check_item(&model, store, some_id());
    if (below(4) == 0)
        model_check_search(&model, store, dice);
    if (below(4) == 0)
        model_check_master(&model, store, below(FILES));
}

static void take_a_step(void)
{
    static const struct {
        void (*take)(void);
        unsigned percent;
    } steps[] = {
        {accept_some, 16}, {stage_some, 10},    {end_load, 5}, {move_some, 30},  {write_master, 12},
        {reclaim, 5},      {purge_finished, 1}, {commit, 4},   {check_some, 17},
    };
    size_t step = 0;
    for (unsigned left = below(100); left >= steps[step].percent; step++)
        left -= steps[step].percent;
    steps[step].take();
}

static void panic(const char *message, void *context)
{
    (void)context;
    g_error("%s", message);
}

static void live(const char *folder, guint32 seed)
{
    g_autoptr(GError) error = NULL;
    dice = g_rand_new_with_seed(seed);
    store = store_open(folder, panic, NULL, &error);
    g_assert_no_error(error);
    model = *committed;
    end_tokens(0, 0);
    model_check_all(&model, store);
    for (int step = 0; step < STEPS; step++)
        take_a_step();
    model_check_all(&model, store);
    if (below(3) > 0) {
        /* A commit of submissions alone takes a shorter way than others. */
        commit();
        accept_some();
        if (below(2))
            commit();
        for (unsigned step = below(20); step > 0; step--)
            take_a_step();
        _exit(EXIT_SUCCESS);
    }
    for (struct load *load = loads; load < loads + LOADS; load++)
        if (load->stage)
            abandon(load);
    store_close(store);
    *committed = model;
    exit(EXIT_SUCCESS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

START_TEST(a_store_holds_what_was_committed_and_nothing_else)
{
    g_autofree char *folder = g_dir_make_tmp("txnmon-store-XXXXXX", NULL);
    committed =
        mmap(NULL, sizeof *committed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(folder && committed != MAP_FAILED);
    int status = 0;
    int life = 0;
    for (; life < LIVES && status == 0; life++) {
        pid_t child = fork();
        if (child == 0)
            live(folder, (guint32)(_i * LIVES + life));
        ck_assert_int_eq(waitpid(child, &status, 0), child);
    }
    ck_assert_int_eq(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    ck_assert_msg(status == 0, "life %d ended with the wait status %d", life, status);
    ck_assert(committed->last_id > 1000 && committed->last_batch > 10 && committed->purged_seq > 0);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_store_holds_what_was_committed_and_nothing_else, 0, SEEDS);
}
