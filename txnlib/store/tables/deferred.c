#include "txnlib/store/tables/deferred.h"

#include "txnlib/model/limits.h"

enum {
    MOST_DEFERRED = 64 * KIB, /* for each table */
    LARGEST_HEADER = 32,      /* of a write: its table and two sizes */
    WRITES_IN_STEP = 4,
};

static void make(struct engine *engine, const struct table_write *write)
{
    if (write->deletes)
        engine_delete(engine, write->table, write->key);
    else
        engine_put(engine, write->table, write->key, write->value);
}

/* Returns how many it made. */
static unsigned make_up_to(struct deferred_table *table, struct engine *engine, unsigned most)
{
    if (table->writes.size == 0)
        return 0;
    struct reader in = reader_of(buffer_bytes(&table->writes));
    reader_take(&in, table->made);
    unsigned count = 0;
    for (struct table_write write; count < most && table_write_read(&in, &write); count++)
        make(engine, &write);
    if (in.left == 0)
        buffer_clear(&table->writes);
    table->made = table->writes.size - in.left;
    return count;
}

void deferred_add(struct deferred *deferred, struct engine *engine, const struct table_write *write)
{
    struct buffer *writes = &deferred->tables[write->table].writes;
    size_t size = LARGEST_HEADER + write->key.size + write->value.size;
    if (writes->size + size <= MOST_DEFERRED && buffer_reserve(writes, size)) {
        table_write_write(writes, write);
    } else {
        deferred_flush_table(deferred, engine, write->table);
        make(engine, write);
    }
}

bool deferred_step(struct deferred *deferred, struct engine *engine)
{
    unsigned count = 0;
    for (enum table table = 0; table < TABLE_COUNT && count < WRITES_IN_STEP; table++)
        count += make_up_to(&deferred->tables[table], engine, WRITES_IN_STEP - count);
    return count > 0;
}

void deferred_flush_table(struct deferred *deferred, struct engine *engine, enum table table)
{
    make_up_to(&deferred->tables[table], engine, UINT_MAX);
}

void deferred_flush(struct deferred *deferred, struct engine *engine)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        deferred_flush_table(deferred, engine, table);
}

void deferred_release(struct deferred *deferred)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        buffer_release(&deferred->tables[table].writes);
}
