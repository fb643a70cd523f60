#include "txnlib/store/tables/tokens.h"

#include "txnlib/model/text.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/states.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/system/clock.h"
#include "txnlib/wire/reader.h"
#include "txnlib/wire/writer.h"

/* No token has an earlier `purged_day`. Without this variable none has one at all. */
#define FIRST_DAY_VARIABLE "first_purged_day"

enum {
    TOKENS_IN_A_STEP = 256
};

/* How far tokens_expire() has come. It begins again when the store is opened. */
struct expiry {
    struct buffer key;
    int64_t first_day; /* of the tokens that it has passed */
};

struct memory {
    struct expiry expiry;

    /* The last answer of is_reversed(). */
    uint64_t batch;
    uint64_t last_load;
    bool is_reversed;
};

static struct expiry *expiry_of(struct store *store)
{
    return &((struct memory *)store->memory[TABLE_TOKENS])->expiry;
}

void tokens_open(struct store *store)
{
    store->memory[TABLE_TOKENS] = g_new0(struct memory, 1);
}

void tokens_close(struct store *store)
{
    buffer_release(&expiry_of(store)->key);
    g_free(store->memory[TABLE_TOKENS]);
}

static void key_of(struct store *store, uint32_t uid, const char *text)
{
    table_key_of(store, uid);
    table_key_add_text(store, text);
}

/* The one that a get or a seek has just read. */
static void decode(struct store *store, struct token *token)
{
    struct reader in = reader_of(buffer_bytes(&store->value));
    *token = (struct token){.kind = (enum token_kind)reader_bounded(&in, TOKEN_STAGED)};
    token->stage = reader_number(&in);
    token->number = reader_number(&in);
    token->digest = reader_number(&in);
    token->purged_day = in.left > 0 ? reader_bounded(&in, INT32_MAX) : 0;
    token->was_rejected = in.left > 0 && reader_bounded(&in, 1);
    if (in.left > 0) {
        token->former.id = reader_number(&in);
        token->former.digest = reader_number(&in);
        token->former.purged_day = reader_bounded(&in, INT32_MAX);
    }
    if (!reader_finished(&in))
        table_panic_damaged(store, TABLE_TOKENS);
}

bool tokens_find(struct store *store, uint32_t uid, const char *text, struct token *token)
{
    key_of(store, uid, text);
    if (!table_get(store, TABLE_TOKENS, &store->value))
        return false;
    decode(store, token);
    if (token->kind != TOKEN_STAGED || batches_is_loading(store, token->stage))
        return true;

    /* Publishing a batch rewrites no token, and abandoning one leaves its tokens for later. */
    struct batch batch;
    if (!batches_of_stage(store, token->stage, &batch)) {
        *token = (struct token){.number = token->former.id,
                                .digest = token->former.digest,
                                .purged_day = token->former.purged_day,
                                .was_rejected = true};
        return token->number != 0;
    }
    token->former.id = 0;
    token->kind = TOKEN_OF_TRANSACTION;
    token->number += batch.first_id - 1;
    token->stage = 0;
    return true;
}

/* Each row of a file asks, and its batch may have been reversed in many pieces. */
static bool is_reversed(struct store *store, const struct batch *batch)
{
    struct memory *memory = store->memory[TABLE_TOKENS];
    if (memory->batch != batch->number || memory->last_load != loads_last(store)) {
        memory->batch = batch->number;
        memory->last_load = loads_last(store);
        memory->is_reversed = reversals_cover(store, batch->first_id, batch->count);
    }
    return memory->is_reversed;
}

static bool is_free(struct store *store, const struct token *token, enum token_use use)
{
    struct batch batch;
    if (use == TOKEN_ALONE || token->kind == TOKEN_STAGED)
        return false;
    if (token->kind == TOKEN_OF_BATCH)
        return batches_by_number(store, token->number, &batch) && is_reversed(store, &batch);
    return reversals_find(store, REVERSED_IDS, token->number) &&
           (use == TOKEN_ON_FOLLOW_ON ||
            (batches_from(store, token->number, &batch) && batch.first_id <= token->number &&
             is_reversed(store, &batch)));
}

bool tokens_find_taken(struct store *store, uint32_t uid, const char *text, enum token_use use,
                       struct token *token)
{
    return tokens_find(store, uid, text, token) && !is_free(store, token, use);
}

bool tokens_lead_to(struct store *store, uint32_t uid, const char *text, enum token_kind kind,
                    uint64_t number)
{
    struct token token;
    return tokens_find(store, uid, text, &token) && token.kind == kind && token.number == number;
}

void tokens_put(struct store *store, uint32_t uid, const char *text, const struct token *token)
{
    struct buffer *out = table_new_value(store);
    writer_number(out, token->kind);
    writer_number(out, token->stage);
    writer_number(out, token->number);
    writer_number(out, token->digest);
    if (token->purged_day || token->was_rejected || token->former.id) {
        writer_number(out, token->purged_day);
        writer_number(out, token->was_rejected);
    }
    if (token->former.id) {
        writer_number(out, token->former.id);
        writer_number(out, token->former.digest);
        writer_number(out, token->former.purged_day);
    }
    key_of(store, uid, text);
    table_put(store, TABLE_TOKENS, buffer_bytes(out));
}

bool tokens_is_of_rejected(struct store *store, const struct token *token)
{
    return token->kind == TOKEN_OF_TRANSACTION &&
           (token->was_rejected || states_get(store, token->number).state == TXNMON_STATE_REJECTED);
}

static struct token find_surely(struct store *store, uint32_t uid, const char *text)
{
    struct token token;
    if (!tokens_find(store, uid, text, &token))
        table_panic_damaged(store, TABLE_TOKENS);
    return token;
}

void tokens_keep_former(struct store *store, uint32_t uid, const char *text,
                        const struct token *former)
{
    struct token token = find_surely(store, uid, text);
    token.former.id = former->number;
    token.former.digest = former->digest;
    token.former.purged_day = former->purged_day;
    tokens_put(store, uid, text, &token);
}

void tokens_note_rejected(struct store *store, uint32_t uid, const char *text)
{
    struct token token = find_surely(store, uid, text);
    token.was_rejected = true;
    tokens_put(store, uid, text, &token);
}

void tokens_delete(struct store *store, uint32_t uid, const char *text)
{
    key_of(store, uid, text);
    table_delete(store, TABLE_TOKENS);
}

void tokens_outlive(struct store *store, uint32_t uid, const char *text, int64_t purged_at)
{
    struct token token = find_surely(store, uid, text);
    token.purged_day = (uint32_t)(MAX(purged_at, 0) / DAY + 1);
    tokens_put(store, uid, text, &token);
    int64_t first = store_number(store, FIRST_DAY_VARIABLE);
    if (first == 0 || token.purged_day < first)
        store_set_number(store, FIRST_DAY_VARIABLE, token.purged_day);
    expiry_of(store)->key.size = 0; /* a search that was under way may have passed it */
}

/* Nothing orders them by age, which keeps them small. So this reads all, at most once a day. */
bool tokens_expire(struct store *store, int64_t time, uint64_t *count, int64_t *latest)
{
    struct expiry *expiry = expiry_of(store);
    int64_t first = store_number(store, FIRST_DAY_VARIABLE);
    if (first == 0 || first > time / DAY)
        return false;
    if (expiry->key.size == 0)
        expiry->first_day = 0;
    table_key_of_bytes(store, buffer_bytes(&expiry->key));
    buffer_clear(&expiry->key);
    for (int i = 0; i < TOKENS_IN_A_STEP; i++) {
        if (!table_seek_after(store, TABLE_TOKENS, 0, &store->value)) {
            store_set_number(store, FIRST_DAY_VARIABLE, expiry->first_day);
            return true;
        }
        struct token token;
        decode(store, &token);
        int64_t day = token.purged_day;
        if (day > 0 && day <= time / DAY) {
            table_delete(store, TABLE_TOKENS);
            ++*count;
            *latest = MAX(*latest, day * DAY);
        } else if (day > 0 && (expiry->first_day == 0 || day < expiry->first_day)) {
            expiry->first_day = day;
        }
    }
    buffer_append(&expiry->key, store->key.data, store->key.size);
    return true;
}

/* 64-bit FNV-1a. It tells a mistake from a repeat, and a user can only deceive themselves. */
#define DIGEST_START UINT64_C(14695981039346656037)

static uint64_t mix(uint64_t digest, const char *data, size_t size, bool fold_case)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ (unsigned char)(fold_case ? text_upper(data[i]) : data[i])) *
                 UINT64_C(1099511628211);
    return digest;
}

static uint64_t mix_text(uint64_t digest, const char *text, bool fold_case)
{
    return mix(digest, text, strlen(text) + 1, fold_case);
}

uint64_t tokens_digest(const struct transaction *transaction)
{
    uint64_t digest = mix_text(DIGEST_START, transaction->type, true);
    digest = mix_text(digest, transaction->key, false);
    struct records_cursor cursor = records_begin(&transaction->records);
    while (records_next_record(&cursor)) {
        /* Fields are summed, because a client that tries again may send them in another order. */
        uint64_t fields = 0;
        const char *name;
        const char *value;
        while (records_next_field(&cursor, &name, &value)) {
            uint64_t field = mix_text(mix_text(DIGEST_START, name, true), value, false);
            fields += (field ^ field >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        }
        fields = GUINT64_TO_LE(fields);
        digest = mix(digest, (const char *)&fields, sizeof fields, false);
    }
    return digest;
}

uint64_t tokens_digest_bytes(struct bytes bytes)
{
    return mix(DIGEST_START, bytes.data, bytes.size, false);
}
