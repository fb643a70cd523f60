#include "txnlib/store/tables/compaction.h"

#include "txnlib/model/limits.h"
#include "txnlib/store/tables/table.h"

enum {
    STEP_SIZE = 4 * MIB,
    /* A page that moves is logged whole, and the disk may have nothing free but the reserve. */
    LOG_PER_BYTE = 2,
    ROOM_TO_LEAVE = 3 * MIB,
    /* A step goes on to the end of a leaf page, and moves every long record that it leads to. */
    MOST_LONG_RECORDS_IN_A_PAGE = 120,
    LONGEST_LOOK_AHEAD = 32 * MIB,
    RECORD_OVERHEAD = 16,
};

struct compaction {
    enum table table;
    struct buffer from; /* a key; empty at the start of a table */
};

struct compaction *compaction_new(void)
{
    return g_new0(struct compaction, 1);
}

void compaction_free(struct compaction *compaction)
{
    if (compaction)
        buffer_release(&compaction->from);
    g_free(compaction);
}

/* Moves the store's key on, by `most` records or by `size` bytes. False at the table's end. */
static bool pass(struct store *store, enum table table, size_t most, size_t size, size_t *passed)
{
    for (size_t count = 0, end = *passed + size; count < most && *passed < end; count++) {
        if (!table_seek_after(store, table, 0, &store->value))
            return false;
        *passed += store->key.size + store->value.size + RECORD_OVERHEAD;
    }
    return true;
}

bool compaction_may_step(struct store *store)
{
    return !engine_is_keeping_logs(store->engine);
}

bool compaction_step(struct store *store, struct compaction *compaction)
{
    if (compaction->table == TABLE_COUNT || store->is_following)
        return false;
    uint64_t spare = disk_spare_bytes(engine_disk(store->engine));
    size_t room = (MAX(spare, ROOM_TO_LEAVE) - ROOM_TO_LEAVE) / LOG_PER_BYTE;
    size_t size = 0;
    struct buffer end = {0};
    table_key_of_bytes(store, buffer_bytes(&compaction->from));
    bool has_end = pass(store, compaction->table, SIZE_MAX, MIN(STEP_SIZE, room / 8 + KIB), &size);
    if (has_end) {
        buffer_append(&end, store->key.data, store->key.size);
        pass(store, compaction->table, MOST_LONG_RECORDS_IN_A_PAGE, LONGEST_LOOK_AHEAD, &size);
    }

    /* Where the log might not fit, it only cuts the free pages off the file's end. */
    engine_compact(store->engine, compaction->table, buffer_bytes(&compaction->from),
                   buffer_bytes(&end), size < room);

    buffer_release(&compaction->from);
    compaction->from = end;
    compaction->table += !has_end;
    return true;
}
