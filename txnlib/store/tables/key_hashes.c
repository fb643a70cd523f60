#include "txnlib/store/tables/key_hashes.h"

#include "txnlib/store/tables/backlog.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/rows.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"

enum {
    /* No run is written for fewer unfinished rows, which are read about as quickly. */
    FEW_ROWS = 256,
    FILTER_BITS = 1 << 18,
    STAGE_PREFIX = 1 + sizeof(uint64_t),
};

struct key_hashes {
    struct key_run direct;

    /* The ids about which the last question was asked. They have no run if its count is 0. */
    uint64_t first_id;
    uint64_t last_id;
    struct key_run found;
};

struct key_filter {
    GHashTable *hashes;
    uint8_t bits[FILTER_BITS / 8]; /* rules most hashes out more quickly */
};

void key_hashes_open(struct store *store)
{
    store->key_hashes = g_new0(struct key_hashes, 1);
    store->key_hashes->direct.stage = ROWS_DIRECT;
}

void key_hashes_close(struct store *store)
{
    g_clear_pointer(&store->key_hashes, g_free);
}

/* FNV-1a, folded to 24 bits. It is part of the format. */
static uint32_t hash_of(const char *key)
{
    uint32_t hash = 2166136261U;
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 16777619U;
    return (hash ^ hash >> 24) & 0xffffff;
}

static uint32_t hash_at(const struct key_run *run, uint64_t index)
{
    const unsigned char *bytes = run->hashes[index];
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;
}

static void set_hash(struct key_run *run, uint64_t index, const char *key)
{
    uint32_t hash = hash_of(key);
    for (int i = 0; i < KEY_HASH_SIZE; i++)
        run->hashes[index][i] = (unsigned char)(hash >> 8 * i);
}

static void key_of_run(struct store *store, uint64_t stage, uint64_t last_position)
{
    table_key_of_bytes(store, (struct bytes){&(char){BATCHES_KEY_HASHES}, 1});
    table_key_add_number(store, stage);
    table_key_add_number(store, last_position);
}

static void save(struct store *store, const struct key_run *run)
{
    key_of_run(store, run->stage, run->first_position + run->count - 1);
    table_put(store, TABLE_BATCHES,
              (struct bytes){(const char *)run->hashes, (size_t)run->count * KEY_HASH_SIZE});
}

void key_hashes_write_end(struct store *store, struct key_run *run)
{
    uint64_t staged = run->stage == ROWS_DIRECT ? 0 : run->first_position + run->count;
    if (run->count > 0 && backlog_total(store) + staged > FEW_ROWS)
        save(store, run);
    run->count = 0;
    store->key_hashes->last_id = 0;
}

void key_hashes_write(struct store *store, struct key_run *run, uint64_t position, const char *key)
{
    if (run->count == KEY_HASHES_IN_A_RUN || position != run->first_position + run->count) {
        key_hashes_write_end(store, run);
        run->first_position = position;
    }
    set_hash(run, run->count++, key);
}

void key_hashes_append(struct store *store, uint64_t id, const char *key)
{
    key_hashes_write(store, &store->key_hashes->direct, id, key);
}

/* Reads the stage's first run that ends at or after `position`. */
static bool read_run(struct store *store, uint64_t stage, uint64_t position, struct key_run *run)
{
    key_of_run(store, stage, position);
    if (!table_seek(store, TABLE_BATCHES, STAGE_PREFIX, &store->value))
        return false;
    size_t size = store->value.size;
    uint64_t last = table_key_number(store, TABLE_BATCHES, STAGE_PREFIX);
    if (size == 0 || size % KEY_HASH_SIZE || size > sizeof run->hashes ||
        size / KEY_HASH_SIZE > last)
        table_panic_damaged(store, TABLE_BATCHES);
    run->stage = stage;
    run->count = (unsigned)(size / KEY_HASH_SIZE);
    run->first_position = last - run->count + 1;
    memcpy(run->hashes, store->value.data, size);
    return true;
}

static void look_up(struct store *store, uint64_t id)
{
    struct key_hashes *memory = store->key_hashes;
    struct batch batch;
    uint64_t stage = ROWS_DIRECT;
    uint64_t offset = 0;
    memory->first_id = id;
    memory->last_id = totals_of(store)->last_id;
    if (batches_with_rows_from(store, id, &batch)) {
        bool is_in_batch = batch.first_id <= id;
        stage = is_in_batch ? batch.stage : stage;
        offset = is_in_batch ? batch.first_id - 1 : 0;
        memory->last_id = batch.first_id - 1 + (is_in_batch ? batch.count : 0);
    }
    if (!read_run(store, stage, id - offset, &memory->found)) {
        memory->found.count = 0;
    } else if (memory->found.first_position + offset > id) {
        memory->last_id = MIN(memory->last_id, memory->found.first_position + offset - 1);
        memory->found.count = 0;
    } else {
        memory->first_id = memory->found.first_position + offset;
        memory->last_id = memory->first_id + memory->found.count - 1;
    }
}

/* The run that has this id, with its index there; or NULL. */
static struct key_run *find_run(struct store *store, uint64_t id, uint64_t *index)
{
    struct key_hashes *memory = store->key_hashes;
    *index = id - memory->direct.first_position;
    if (*index < memory->direct.count)
        return &memory->direct;
    if (id < memory->first_id || id > memory->last_id)
        look_up(store, id);
    *index = id - memory->first_id;
    return memory->found.count > 0 ? &memory->found : NULL;
}

bool key_hashes_agree(struct store *store, uint64_t id, const char *key)
{
    uint64_t index;
    const struct key_run *run = find_run(store, id, &index);
    return !run || hash_at(run, index) == hash_of(key);
}

void key_hashes_replace(struct store *store, uint64_t id, const char *key)
{
    if (key_hashes_agree(store, id, key))
        return;
    uint64_t index;
    struct key_run *run = find_run(store, id, &index);
    set_hash(run, index, key);
    if (run != &store->key_hashes->direct)
        save(store, run);
}

void key_hashes_drop(struct store *store, uint64_t id)
{
    uint64_t index;
    struct key_run *run = find_run(store, id, &index);
    if (!run)
        return;
    if (run != &store->key_hashes->direct) {
        key_of_run(store, run->stage, run->first_position + run->count - 1);
        table_delete(store, TABLE_BATCHES);
    }
    run->count = 0;
}

bool key_hashes_drop_staged(struct store *store, uint64_t stage)
{
    key_of_run(store, stage, 0);
    bool found = table_seek(store, TABLE_BATCHES, STAGE_PREFIX, NULL);
    if (found)
        table_delete(store, TABLE_BATCHES);
    return found;
}

struct key_filter *key_filter_new(void)
{
    struct key_filter *filter = g_new0(struct key_filter, 1);
    filter->hashes = g_hash_table_new(NULL, NULL);
    return filter;
}

void key_filter_add(struct key_filter *filter, const char *key)
{
    uint32_t hash = hash_of(key);
    filter->bits[hash % FILTER_BITS / 8] |= (uint8_t)(1U << hash % 8);
    g_hash_table_add(filter->hashes, GUINT_TO_POINTER(hash));
}

void key_filter_free(struct key_filter *filter)
{
    if (filter)
        g_hash_table_unref(filter->hashes);
    g_free(filter);
}

uint64_t key_hashes_skip(struct store *store, const struct key_filter *filter, uint64_t id)
{
    uint64_t index;
    const struct key_run *run = find_run(store, id, &index);
    for (; run && index < run->count; index++, id++) {
        uint32_t hash = hash_at(run, index);
        if (filter->bits[hash % FILTER_BITS / 8] >> hash % 8 & 1 &&
            g_hash_table_contains(filter->hashes, GUINT_TO_POINTER(hash)))
            break;
    }
    return id;
}
