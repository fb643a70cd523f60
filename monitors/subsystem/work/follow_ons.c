#include "monitors/subsystem/work/follow_ons.h"

#include "monitors/subsystem/work/restored.h"
#include "monitors/subsystem/work/token_check.h"
#include "refdata/settings/admission.h"
#include "txnlib/wire/row.h"

void follow_on_lineage(const struct transaction *parent, struct lineage *lineage)
{
    lineage->parent = parent->id;
    lineage->generation = parent->id ? parent->generation + 1 : 0;
    lineage->uid = parent->uid;
    lineage->priority = parent->priority;
    g_strlcpy(lineage->user, parent->user, sizeof lineage->user);
    g_strlcpy(lineage->job, parent->job, sizeof lineage->job);
    g_strlcpy(lineage->origin, parent->origin, sizeof lineage->origin);
}

char *follow_on_check(struct work *work, const struct lineage *lineage,
                      struct transaction *transaction)
{
    transaction->id = transaction->batch = transaction->line = 0;
    transaction->attempts = 0;
    transaction->due_at = 0;
    transaction->suspect = transaction->rerun = transaction->after_close = false;
    transaction_set_date(transaction, "");
    transaction->parent = lineage->parent;
    transaction->generation = lineage->generation;
    transaction->step = "";
    transaction->uid = lineage->uid;
    transaction->user = lineage->user;
    if (!transaction->priority)
        transaction->priority = lineage->priority;
    if (!*transaction->job)
        transaction->job = lineage->job;
    if (!*transaction->origin || transaction_runs_as_user(transaction))
        transaction->origin = lineage->origin;
    return admission_check(work->admission, transaction);
}

uint64_t follow_on_accept(struct work *work, const struct transaction *transaction)
{
    struct transaction row = *transaction;
    row.accepted_at = clock_wall();
    /* Whoever waits may be waiting for this one, which cannot run before a commit. */
    if (work->site->commit.waiters > 0)
        work->site->commit.is_owed = true;
    return ledger_accept(work->site->store, &row);
}

/* `digests` has those of the earlier follow-ons, by token. */
static char *check_token(struct store *store, const struct transaction *transaction,
                         GHashTable *digests)
{
    const char *text = transaction->token;
    uint64_t digest = tokens_digest(transaction);
    const uint64_t *earlier = g_hash_table_lookup(digests, text);
    if (earlier && *earlier != digest)
        return g_strdup_printf("token \"%s\" is on an earlier follow-on with other content", text);
    g_hash_table_insert(digests, (gpointer)text, g_memdup2(&digest, sizeof digest));

    struct token token;
    enum token_finding finding = token_check(store, transaction, TOKEN_ON_FOLLOW_ON, &token);
    if (finding != TOKEN_IS_NEW && token.kind == TOKEN_STAGED)
        return g_strdup_printf("token \"%s\" is in a batch that is still being loaded", text);
    return finding == TOKEN_CLASHES ? token_check_describe(text, &token) : NULL;
}

static char *check_one(struct work *work, const struct lineage *lineage,
                       struct transaction transaction, GHashTable *digests)
{
    const char *heading = transaction_check_heading(&transaction);
    char *fault = heading ? g_strdup(heading) : follow_on_check(work, lineage, &transaction);
    return fault || !*transaction.token ? fault
                                        : check_token(work->site->store, &transaction, digests);
}

char *follow_ons_check(struct work *work, const struct lineage *lineage, struct bytes rows)
{
    if (lineage->generation > LIMIT_GENERATIONS)
        return g_strdup("its follow-ons would pass the limit of 10,000 generations; see whether "
                        "the chain ever ends");
    g_autoptr(GHashTable) digests = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct transaction row = TRANSACTION_EMPTY;
    struct reader in = reader_of(rows);
    for (unsigned number = 1; in.left > 0; number++) {
        if (!row_read(&in, &row) || number > LIMIT_FOLLOW_ONS)
            return g_strdup("its follow-ons are malformed");
        g_autofree char *fault = check_one(work, lineage, row, digests);
        if (fault)
            return g_strdup_printf("follow-on %u: %s", number, fault);
    }
    return NULL;
}

/* They may use what min_free_mb keeps, but a chain that grows without end must not fill it. */
static bool has_room(const struct work *work, size_t size)
{
    return site_has_room(work->site, size) || store_has_last_room(work->site->store, size);
}

char *follow_ons_accept(struct work *work, const struct entry *parent, struct bytes rows)
{
    struct store *store = work->site->store;
    struct lineage lineage;
    follow_on_lineage(&parent->transaction, &lineage);
    bool are_suspect = restored_may_have_run(work, parent);
    char *fault = follow_ons_check(work, &lineage, rows);
    if (fault)
        return fault;
    if (!has_room(work, rows.size)) {
        struct short_disk disk = store_short_disk(work->site->store);
        return g_strdup_printf(
            "%s is too full for its follow-ons. Free some space or %s, and retry it", disk.name,
            disk.remedy);
    }

    struct transaction row = TRANSACTION_EMPTY;
    struct token token;
    for (struct reader in = reader_of(rows); in.left > 0 && row_read(&in, &row);) {
        /* The check is made again for its respelling, which lasts for one row. */
        struct transaction transaction = row;
        fault = follow_on_check(work, &lineage, &transaction);
        g_assert(!fault);
        if (*row.token &&
            tokens_find_taken(store, lineage.uid, row.token, TOKEN_ON_FOLLOW_ON, &token))
            continue;
        uint64_t id = follow_on_accept(work, &transaction);
        if (are_suspect)
            restored_suspect(work, id);
    }
    return NULL;
}
