#include "txnlib/store/tables/rows.h"

#include "txnlib/model/limits.h"
#include "txnlib/store/journal/packing.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"

enum {
    BLOCK_ROWS = 256,
    BLOCK_SIZE = 64 * KIB,
    /* Rows resemble each other. A few large ones promise less, and would cost as much to try. */
    LEAST_ROWS_PACKED = 32,
    MOST_PACKED = 4 * BLOCK_SIZE,
    CACHE_SIZE = 8 * MIB,
};

/* A block that was read, with true ids in its rows. */
struct block {
    uint64_t first_id;
    uint64_t last_id;
    uint64_t stage;
    uint64_t id_offset; /* from a position to an id */
    size_t size;
    char *text; /* that the rows point into */
    GList age;
    unsigned count;
    struct transaction rows[];
};

struct rows {
    struct rows_writer direct;
    GTree *cache; /* of blocks, by their last id */
    GQueue ages;  /* the one that was used longest ago comes first */
    size_t cache_size;
    struct block *recent;
    struct buffer unpacked;
};

static struct rows *rows_of(const struct store *store)
{
    return store->memory[TABLE_ROWS];
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    const uint64_t *left = a;
    const uint64_t *right = b;
    return (*left > *right) - (*left < *right);
}

void rows_open(struct store *store)
{
    store->memory[TABLE_ROWS] = g_new0(struct rows, 1);
    rows_of(store)->direct.stage = ROWS_DIRECT;
    rows_of(store)->cache = g_tree_new(compare_ids);
}

static void forget(struct rows *rows, struct block *block)
{
    if (rows->recent == block)
        rows->recent = NULL;
    g_tree_remove(rows->cache, &block->last_id);
    g_queue_unlink(&rows->ages, &block->age);
    rows->cache_size -= block->size;
    g_free(block->text);
    g_free(block);
}

void rows_close(struct store *store)
{
    struct rows *rows = rows_of(store);
    while (rows->ages.head)
        forget(rows, rows->ages.head->data);
    g_tree_unref(rows->cache);
    buffer_release(&rows->direct.block);
    buffer_release(&rows->unpacked);
    g_free(rows);
}

bool rows_unpack(struct bytes *block, struct buffer *room)
{
    if (!packing_is_packed(*block))
        return true;
    bool is_sound = packing_unpack(*block, MOST_PACKED, room);
    *block = buffer_bytes(room);
    return is_sound;
}

/* The rows of the block that a seek has just read. */
static struct bytes found_run(struct store *store)
{
    struct bytes run = buffer_bytes(&store->value);
    struct buffer *room = &rows_of(store)->unpacked;
    bool is_sound = rows_unpack(&run, room);
    if (room->failed)
        table_panic_no_memory(store);
    if (!is_sound)
        table_panic_damaged(store, TABLE_ROWS);
    store->bytes_read += run.size - MIN(store->value.size, run.size);
    return run;
}

/* `batch` is NULL for a direct block. */
static struct block *decode(struct store *store, struct bytes run, unsigned most,
                            const struct batch *batch)
{
    struct block *block = g_malloc(sizeof *block + most * sizeof *block->rows);
    *block = (struct block){
        .stage = batch ? batch->stage : ROWS_DIRECT,
        .id_offset = batch ? batch->first_id - 1 : 0,
        .text = g_memdup2(run.data, run.size),
    };
    struct reader in = reader_of((struct bytes){block->text, run.size});
    struct transaction row = TRANSACTION_EMPTY;
    for (; in.left > 0 || block->count == 0; block->count++) {
        if (!row_read(&in, &row) || block->count == most) {
            g_free(block->text);
            g_free(block);
            table_panic_damaged(store, TABLE_ROWS);
        }
        block->rows[block->count] = row;
        if (batch)
            batches_stamp_row(batch, &block->rows[block->count]);
    }
    block->first_id = block->rows[0].id;
    block->last_id = block->rows[block->count - 1].id;
    size_t size = sizeof *block + block->count * sizeof *block->rows;
    block->size = size + run.size;
    return g_realloc(block, size);
}

static struct block *remember(struct rows *rows, struct block *block)
{
    while (rows->ages.head && rows->cache_size + block->size > CACHE_SIZE)
        forget(rows, rows->ages.head->data);

    struct block *twin = g_tree_lookup(rows->cache, &block->last_id);
    if (twin)
        forget(rows, twin);
    g_tree_insert(rows->cache, &block->last_id, block);
    block->age.data = block;
    g_queue_push_tail_link(&rows->ages, &block->age);
    rows->cache_size += block->size;
    return block;
}

static void key_of_block(struct store *store, uint64_t stage, uint64_t position)
{
    table_key_of(store, stage);
    table_key_add_number(store, position);
}

static struct bytes stored_form(struct store *store, const struct rows_writer *writer)
{
    struct bytes run = buffer_bytes(&writer->block);
    if (writer->stage == ROWS_DIRECT || writer->count < LEAST_ROWS_PACKED || run.size > MOST_PACKED)
        return run;
    packing_pack(table_new_value(store), run);
    return store->value.size < run.size ? buffer_bytes(&store->value) : run;
}

void rows_write_end(struct store *store, struct rows_writer *writer)
{
    if (writer->count == 0)
        return;
    if (writer->block.failed)
        table_panic_no_memory(store);
    table_tell_subject(store,
                       writer->stage == ROWS_DIRECT ? SUBJECT_ID : SUBJECT_STAGE + writer->stage,
                       writer->first_position, writer->last_position);
    if (writer->lowest_parent)
        table_tell_subject(store, SUBJECT_PARENT, writer->lowest_parent, writer->highest_parent);
    key_of_block(store, writer->stage, writer->last_position);
    table_put(store, TABLE_ROWS, stored_form(store, writer));
    /* A monitor that keeps up wants these rows next. */
    if (writer == &rows_of(store)->direct)
        remember(rows_of(store), decode(store, buffer_bytes(&writer->block), writer->count, NULL));
    buffer_clear(&writer->block);
    writer->count = 0;
}

void rows_write(struct store *store, struct rows_writer *writer, const struct transaction *row)
{
    if (writer->count++ == 0) {
        writer->run = row_writer_begin(&writer->block);
        writer->first_position = row->id;
        writer->lowest_parent = writer->highest_parent = 0;
    }
    if (row->parent && (!writer->lowest_parent || row->parent < writer->lowest_parent))
        writer->lowest_parent = row->parent;
    writer->highest_parent = MAX(writer->highest_parent, row->parent);
    row_write(&writer->run, row);
    writer->last_position = row->id;
    if (writer->count == BLOCK_ROWS || writer->block.size >= BLOCK_SIZE)
        rows_write_end(store, writer);
}

void rows_append(struct store *store, const struct transaction *row)
{
    store->dirty = true;
    rows_write(store, &rows_of(store)->direct, row);
}

void rows_flush(struct store *store)
{
    rows_write_end(store, &rows_of(store)->direct);
}

/* The block that a seek has just read. Its users trust its order, its last id and its records. */
static struct block *remember_checked(struct store *store, const struct batch *batch)
{
    uint64_t last_position = table_key_number(store, TABLE_ROWS, sizeof(uint64_t));
    struct block *block =
        remember(rows_of(store), decode(store, found_run(store), BLOCK_ROWS, batch));
    bool sound = block->last_id == last_position + block->id_offset;
    uint64_t last_id = block->id_offset;
    size_t value_count = 0;
    for (unsigned i = 0; sound && i < block->count; i++) {
        const struct transaction *row = &block->rows[i];
        bool same_names = i > 0 && row->records.count == row[-1].records.count &&
                          bytes_equal(row->records.names, row[-1].records.names);
        sound = row->id > last_id &&
                (same_names || !records_check_names(&row->records, &value_count)) &&
                !records_check_values(&row->records, value_count);
        last_id = row->id;
    }
    if (!sound)
        table_panic_damaged(store, TABLE_ROWS);
    return block;
}

/* Reads the first block that ends at or after `id`. Direct blocks and batches interleave. */
static struct block *read_block(struct store *store, uint64_t id)
{
    for (;;) {
        struct batch batch;
        bool has_batch = batches_with_rows_from(store, id, &batch);
        if (!has_batch || id < batch.first_id) {
            key_of_block(store, ROWS_DIRECT, id);
            if (table_seek(store, TABLE_ROWS, sizeof(uint64_t), &store->value) &&
                (!has_batch ||
                 table_key_number(store, TABLE_ROWS, sizeof(uint64_t)) < batch.first_id))
                return remember_checked(store, NULL);
            if (!has_batch)
                return NULL;
            id = batch.first_id;
        }
        key_of_block(store, batch.stage, id - batch.first_id + 1);
        if (table_seek(store, TABLE_ROWS, sizeof(uint64_t), &store->value))
            return remember_checked(store, &batch);
        id = batch.first_id + batch.count;
    }
}

static struct block *find_block(struct store *store, uint64_t id)
{
    struct rows *rows = rows_of(store);
    struct block *block = rows->recent;
    if (block && block->first_id <= id && id <= block->last_id)
        return block;
    if (id > totals_of(store)->last_id)
        return NULL;
    /* Only what is looked for ends a block early. */
    const struct rows_writer *direct = &rows->direct;
    if (direct->count > 0 && id + direct->count > direct->last_position)
        rows_flush(store);

    GTreeNode *node = g_tree_lower_bound(rows->cache, &id);
    block = node ? g_tree_node_value(node) : NULL;
    if (block && block->first_id <= id) {
        g_queue_unlink(&rows->ages, &block->age);
        g_queue_push_tail_link(&rows->ages, &block->age);
    } else {
        rows_flush(store);
        block = read_block(store, id);
    }
    return rows->recent = block;
}

const struct transaction *rows_from(struct store *store, uint64_t id)
{
    const struct block *block = find_block(store, id);
    if (!block)
        return NULL;
    /* The guess is right unless the purge has left gaps, which put the row earlier. */
    unsigned at = id < block->first_id ? 0 : (unsigned)MIN(id - block->first_id, block->count - 1);
    while (at > 0 && block->rows[at - 1].id >= id)
        at--;
    return &block->rows[at];
}

uint64_t rows_drop(struct store *store, uint64_t id, rows_drop_function *drop, void *context)
{
    struct block *block = find_block(store, id);
    if (!block)
        return id;
    uint64_t last_id = block->last_id;
    key_of_block(store, block->stage, last_id - block->id_offset);
    table_delete(store, TABLE_ROWS);

    struct rows_writer writer = {.stage = block->stage};
    for (unsigned i = 0; i < block->count; i++) {
        struct transaction row = block->rows[i];
        if (!drop(&row, context)) {
            row.id -= block->id_offset;
            rows_write(store, &writer, &row);
        }
    }
    rows_write_end(store, &writer);
    buffer_release(&writer.block);
    forget(rows_of(store), block);
    return last_id;
}

bool rows_take_block(struct store *store, uint64_t stage, struct buffer *run)
{
    table_key_of(store, stage);
    if (!table_seek(store, TABLE_ROWS, sizeof stage, &store->value))
        return false;
    struct bytes found = found_run(store);
    buffer_append(run, found.data, found.size);
    table_delete(store, TABLE_ROWS);
    return true;
}

uint64_t rows_estimate_count(struct store *store)
{
    const struct transaction *first = rows_from(store, 1);
    return first ? MIN(totals_of(store)->last_id - first->id + 1, totals_of(store)->accepted) : 0;
}
