#include "txnlib/store/tables/batches.h"

#include "txnlib/store/tables/reversals.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/wire/reader.h"
#include "txnlib/wire/writer.h"

/* The first byte of a key. Every index leads to a last id. */
enum section {
    BY_LAST_ID = 'b',
    BY_FINGERPRINT = 'f',
    BY_NUMBER = 'n',
    PURGED = 'p',  /* as BY_LAST_ID. They are kept for good, so no search for rows may meet them */
    REPEATS = 'r', /* a fingerprint that BY_FINGERPRINT had already, and the batch's number */
    BY_STAGE = 's',
    UNPUBLISHED = 'u', /* stage -> nothing */
};

/* In memory there is only the set of the stages that are being loaded. */
void batches_open(struct store *store)
{
    store->memory[TABLE_BATCHES] = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void batches_close(struct store *store)
{
    g_hash_table_unref(store->memory[TABLE_BATCHES]);
}

static void key_in(struct store *store, enum section section, struct bytes rest)
{
    const char first = (char)section;
    table_key_of_bytes(store, (struct bytes){&first, 1});
    table_key_add_bytes(store, rest);
}

static void key_of(struct store *store, enum section section, uint64_t number)
{
    key_in(store, section, (struct bytes){0});
    table_key_add_number(store, number);
}

static uint64_t last_id(const struct batch *batch)
{
    return batch->first_id + batch->count - 1;
}

static struct bytes fingerprint_of(const struct batch *batch)
{
    return (struct bytes){batch->fingerprint, batch->fingerprint_size};
}

void batches_save(struct store *store, const struct batch *batch)
{
    struct buffer *out = table_new_value(store);
    writer_number(out, batch->number);
    writer_number(out, batch->stage);
    writer_number(out, batch->first_id);
    writer_number(out, batch->count);
    writer_number(out, batch->left_out);
    writer_number(out, batch->grouped);
    writer_number(out, batch->skipped);
    writer_time(out, batch->accepted_at);
    writer_time(out, batch->purged_at);
    writer_number(out, batch->uid);
    writer_text(out, batch->user);
    writer_text(out, batch->source);
    writer_text(out, batch->token);
    writer_bytes(out, fingerprint_of(batch));
    writer_number(out, batch->counts_records);
    writer_number(out, batch->rejected);
    key_of(store, BY_LAST_ID, last_id(batch));
    if (batch->purged_at) {
        table_delete(store, TABLE_BATCHES);
        key_of(store, PURGED, last_id(batch));
    }
    table_put(store, TABLE_BATCHES, buffer_bytes(out));
}

static bool decode(struct bytes value, struct batch *batch)
{
    struct reader in = reader_of(value);
    batch->number = reader_number(&in);
    batch->stage = reader_number(&in);
    batch->first_id = reader_number(&in);
    batch->count = reader_number(&in);
    batch->left_out = reader_number(&in);
    batch->grouped = reader_number(&in);
    batch->skipped = reader_number(&in);
    batch->accepted_at = reader_time(&in);
    batch->purged_at = reader_time(&in);
    batch->uid = reader_bounded(&in, UINT32_MAX);
    g_strlcpy(batch->user, reader_text(&in), sizeof batch->user);
    g_strlcpy(batch->source, reader_text(&in), sizeof batch->source);
    g_strlcpy(batch->token, reader_text(&in), sizeof batch->token);
    batch->fingerprint_size = reader_bounded(&in, sizeof batch->fingerprint);
    struct bytes fingerprint = reader_take(&in, batch->fingerprint_size);
    memcpy(batch->fingerprint, fingerprint.data, fingerprint.size);
    batch->counts_records = in.left > 0 && reader_bounded(&in, 1);
    batch->rejected = in.left > 0 ? reader_number(&in) : 0;
    return reader_finished(&in);
}

bool batches_read(struct bytes key, struct bytes value, struct batch *batch)
{
    return key.size > 0 && key.data[0] == BY_LAST_ID && decode(value, batch);
}

static bool find_from(struct store *store, enum section section, uint64_t id, struct batch *batch)
{
    key_of(store, section, id);
    if (!table_seek(store, TABLE_BATCHES, 1, &store->value))
        return false;
    if (!decode(buffer_bytes(&store->value), batch) ||
        last_id(batch) != table_key_number(store, TABLE_BATCHES, 1))
        table_panic_damaged(store, TABLE_BATCHES);
    return true;
}

bool batches_with_rows_from(struct store *store, uint64_t id, struct batch *batch)
{
    return find_from(store, BY_LAST_ID, id, batch);
}

bool batches_from(struct store *store, uint64_t id, struct batch *batch)
{
    struct batch purged;
    bool found = batches_with_rows_from(store, id, batch);
    if ((found && batch->first_id <= id) || !find_from(store, PURGED, id, &purged))
        return found;
    if (!found || purged.first_id < batch->first_id)
        *batch = purged;
    return true;
}

/* Follows the index entry under the present key. */
static bool follow(struct store *store, struct batch *batch)
{
    if (!table_get(store, TABLE_BATCHES, &store->value))
        return false;
    struct reader in = reader_of(buffer_bytes(&store->value));
    uint64_t id = reader_number(&in);
    if (!batches_from(store, id, batch) || last_id(batch) != id)
        table_panic_damaged(store, TABLE_BATCHES);
    return true;
}

/* Makes the present key lead to the batch. */
static void lead_to(struct store *store, const struct batch *batch)
{
    writer_number(table_new_value(store), last_id(batch));
    table_put(store, TABLE_BATCHES, buffer_bytes(&store->value));
}

bool batches_by_number(struct store *store, uint64_t number, struct batch *batch)
{
    key_of(store, BY_NUMBER, number);
    return follow(store, batch);
}

bool batches_of_stage(struct store *store, uint64_t stage, struct batch *batch)
{
    key_of(store, BY_STAGE, stage);
    return follow(store, batch);
}

static bool first_with(struct store *store, struct bytes fingerprint, struct batch *batch)
{
    key_in(store, BY_FINGERPRINT, fingerprint);
    return fingerprint.size > 0 && follow(store, batch);
}

static void key_of_repeat(struct store *store, struct bytes fingerprint, uint64_t number)
{
    key_of(store, REPEATS, fingerprint.size);
    table_key_add_bytes(store, fingerprint);
    table_key_add_number(store, number);
}

static bool stands(struct store *store, const struct batch *batch, bool passes_rejected)
{
    return !(passes_rejected && batch->rejected == batch->count) &&
           !reversals_cover(store, batch->first_id, batch->count);
}

bool batches_by_fingerprint(struct store *store, struct bytes fingerprint, bool passes_rejected,
                            struct batch *batch)
{
    if (first_with(store, fingerprint, batch) && stands(store, batch, passes_rejected))
        return true;
    for (uint64_t number = 0;; number = batch->number + 1) {
        key_of_repeat(store, fingerprint, number);
        if (!table_seek(store, TABLE_BATCHES, store->key.size - sizeof number, NULL) ||
            !follow(store, batch))
            return false;
        if (stands(store, batch, passes_rejected))
            return true;
    }
}

uint64_t batches_begin_stage(struct store *store)
{
    uint64_t stage = ++totals_of(store)->last_stage;
    totals_of(store)->unsaved = true;
    g_hash_table_add(store->memory[TABLE_BATCHES], g_memdup2(&stage, sizeof stage));
    key_of(store, UNPUBLISHED, stage);
    table_put(store, TABLE_BATCHES, (struct bytes){"", 0});
    return stage;
}

void batches_end_stage(struct store *store, uint64_t stage)
{
    g_hash_table_remove(store->memory[TABLE_BATCHES], &stage);
}

bool batches_is_loading(const struct store *store, uint64_t stage)
{
    return g_hash_table_contains(store->memory[TABLE_BATCHES], &stage);
}

uint64_t batches_abandoned_stage(struct store *store)
{
    for (key_of(store, UNPUBLISHED, 0); table_seek_after(store, TABLE_BATCHES, 1, NULL);) {
        uint64_t stage = table_key_number(store, TABLE_BATCHES, 1);
        if (!batches_is_loading(store, stage))
            return stage;
    }
    return 0;
}

void batches_forget_stage(struct store *store, uint64_t stage)
{
    key_of(store, UNPUBLISHED, stage);
    table_delete(store, TABLE_BATCHES);
}

void batches_insert(struct store *store, const struct batch *batch)
{
    batches_save(store, batch);
    key_of(store, BY_NUMBER, batch->number);
    lead_to(store, batch);
    key_of(store, BY_STAGE, batch->stage);
    lead_to(store, batch);
    batches_forget_stage(store, batch->stage);
    if (batch->fingerprint_size == 0)
        return;
    key_in(store, BY_FINGERPRINT, fingerprint_of(batch));
    if (table_get(store, TABLE_BATCHES, &store->value))
        key_of_repeat(store, fingerprint_of(batch), batch->number);
    lead_to(store, batch);
}

void batches_forget(struct store *store, const struct batch *batch)
{
    struct batch first;
    if (first_with(store, fingerprint_of(batch), &first) && first.number == batch->number) {
        key_in(store, BY_FINGERPRINT, fingerprint_of(batch));
        table_delete(store, TABLE_BATCHES);
    }
    key_of_repeat(store, fingerprint_of(batch), batch->number);
    table_delete(store, TABLE_BATCHES);
    key_of(store, BY_NUMBER, batch->number);
    table_delete(store, TABLE_BATCHES);
    key_of(store, BY_STAGE, batch->stage);
    table_delete(store, TABLE_BATCHES);
    key_of(store, BY_LAST_ID, last_id(batch)); /* format 1 left a purged one there */
    table_delete(store, TABLE_BATCHES);
    key_of(store, PURGED, last_id(batch));
    table_delete(store, TABLE_BATCHES);
}
