#include "txnlib/store/engine/engine.h"

#include "txnlib/model/limits.h"
#include "txnlib/store/engine/checkpoint.h"
#include "txnlib/store/engine/pages.h"
#include "txnlib/store/engine/status.h"

/* No stored key is longer, so a cursor can always return one in place. */
enum {
    LONGEST_KEY = 2 * LIMIT_KEY
};

/* A bulk read copies whole pages, and lists their records after them. */
enum {
    RUN_SIZE = 2 * PAGES_SIZE
};

/* The records from some key on, which are fetched a page or two at a time. A zeroed one is closed.
 */
struct run {
    DBC *cursor;
    struct buffer memory;
    DBT records;
    void *next; /* in those */
    bool has_ended;
    struct bytes key; /* of the record in hand */
    struct bytes value;
};

struct engine {
    struct environment environment;
    struct checkpoint *checkpoint;
    DB_TXN *transaction; /* the one that is open, or NULL */

    DBC *writer; /* at the last put, or NULL */
    enum table written_table;

    /* Where engine_exchange() left off, if it made the last change. */
    struct buffer exchanged_key;
    struct run ahead; /* it has the first record from that key on */
};

struct engine *engine_open(const char *folder, bool is_copy, const struct panic *panic,
                           GError **error)
{
    struct engine *engine = g_new(struct engine, 1);
    *engine = (struct engine){
        .environment = {.folder = g_strdup(folder), .panic = panic, .is_copy = is_copy}};
    if (!environment_open(&engine->environment, error)) {
        engine_close(engine);
        return NULL;
    }
    engine->checkpoint = checkpoint_start(&engine->environment);
    return engine;
}

bool engine_is_restored(const struct engine *engine)
{
    return engine->environment.restored;
}

bool engine_end_restore(struct engine *engine, GError **error)
{
    return environment_end_restore(&engine->environment, error);
}

void engine_close(struct engine *engine)
{
    checkpoint_stop(engine->checkpoint);
    environment_close(&engine->environment);
    buffer_release(&engine->exchanged_key);
    g_free(engine->environment.folder);
    g_free(engine);
}

static void check(struct engine *engine, enum table table, int status)
{
    if (status != 0)
        store_panic(engine->environment.panic, "%s", status_explain(table_file(table), status));
}

static DB *db_of(const struct engine *engine, enum table table)
{
    return engine->environment.tables[table];
}

static DBT borrow(struct bytes bytes)
{
    return (DBT){
        .data = (void *)bytes.data,
        .size = (uint32_t)bytes.size,
        .ulen = (uint32_t)bytes.size,
        .flags = DB_DBT_USERMEM,
    };
}

static DBT in_place(struct engine *engine, struct buffer *buffer, size_t room)
{
    if (!buffer_reserve(buffer, room) || buffer->failed)
        store_panic(engine->environment.panic, "the subsystem is out of memory");
    return (DBT){
        .data = buffer->data,
        .size = (uint32_t)buffer->size,
        .ulen = (uint32_t)buffer->capacity,
        .flags = DB_DBT_USERMEM,
    };
}

static DB_TXN *transaction(struct engine *engine, enum table table)
{
    DB_ENV *db = engine->environment.db;
    if (!engine->transaction)
        check(engine, table, db->txn_begin(db, NULL, &engine->transaction, 0));
    return engine->transaction;
}

/* Runs. */

static void take_record(struct run *run)
{
    void *key = NULL;
    void *value = NULL;
    uint32_t key_size = 0;
    uint32_t value_size = 0;
    DB_MULTIPLE_KEY_NEXT(run->next, &run->records, key, key_size, value, value_size);
    run->key = (struct bytes){key, key_size};
    run->value = (struct bytes){value, value_size};
}

/* From `first` on; or for NULL, after those that it had. */
static void fetch(struct engine *engine, enum table table, struct run *run,
                  const struct bytes *first)
{
    DB *db = db_of(engine, table);
    if (!run->cursor)
        check(engine, table, db->cursor(db, engine->transaction, &run->cursor, 0));
    char key[LONGEST_KEY];
    g_assert(!first || first->size <= sizeof key);
    int status = DB_BUFFER_SMALL;
    for (size_t room = RUN_SIZE; status == DB_BUFFER_SMALL;
         room += run->records.size / RUN_SIZE * (size_t)RUN_SIZE + RUN_SIZE) {
        DBT at = {.data = key, .ulen = sizeof key, .flags = DB_DBT_USERMEM};
        if (first)
            memcpy(key, first->data, at.size = (uint32_t)first->size);
        run->records = in_place(engine, &run->memory, room);
        run->records.ulen = (uint32_t)room;
        status = run->cursor->get(run->cursor, &at, &run->records,
                                  (first ? DB_SET_RANGE : DB_NEXT) | DB_MULTIPLE_KEY);
    }
    run->has_ended = status == DB_NOTFOUND;
    if (run->has_ended)
        return;
    check(engine, table, status);
    DB_MULTIPLE_INIT(run->next, &run->records);
    take_record(run);
}

static void close_run(struct engine *engine, enum table table, struct run *run)
{
    if (run->cursor)
        check(engine, table, run->cursor->close(run->cursor));
    buffer_release(&run->memory);
    *run = (struct run){0};
}

/* With a NUL after them. */
static void copy_text(struct engine *engine, struct bytes bytes, struct buffer *out)
{
    out->size = 0;
    in_place(engine, out, bytes.size + 1);
    buffer_append(out, bytes.data, bytes.size);
    out->data[out->size] = '\0';
}

static void end_writing(struct engine *engine)
{
    DBC *writer = g_steal_pointer(&engine->writer);
    if (!writer)
        return;
    check(engine, engine->written_table, writer->close(writer));
    close_run(engine, engine->written_table, &engine->ahead);
}

/* A bulk cursor looks for each key in the page of the last, before it searches from the root. */
static DBC *writer_for(struct engine *engine, enum table table)
{
    DB *db = db_of(engine, table);
    if (table != engine->written_table)
        end_writing(engine);
    engine->written_table = table;
    if (!engine->writer)
        check(engine, table,
              db->cursor(db, transaction(engine, table), &engine->writer, DB_CURSOR_BULK));
    return engine->writer;
}

/* Single records. */

bool engine_get(struct engine *engine, enum table table, struct bytes key, struct buffer *value)
{
    DB *db = db_of(engine, table);
    DBT stored_key = borrow(key);
    DBT data = {.size = 1};
    int status;
    buffer_clear(value);
    do {
        data = in_place(engine, value, data.size);
        status = db->get(db, engine->transaction, &stored_key, &data, 0);
    } while (status == DB_BUFFER_SMALL);
    if (status == DB_NOTFOUND)
        return false;
    check(engine, table, status);
    value->size = data.size;
    return true;
}

void engine_put(struct engine *engine, enum table table, struct bytes key, struct bytes value)
{
    DBC *writer = writer_for(engine, table);
    DBT stored_key = borrow(key);
    DBT data = borrow(value);
    if (engine->ahead.cursor)
        close_run(engine, table, &engine->ahead);
    check(engine, table, writer->put(writer, &stored_key, &data, DB_KEYLAST));
}

void engine_delete(struct engine *engine, enum table table, struct bytes key)
{
    DB *db = db_of(engine, table);
    DBT stored_key = borrow(key);
    end_writing(engine);
    int status = db->del(db, transaction(engine, table), &stored_key, 0);
    check(engine, table, status == DB_NOTFOUND ? 0 : status);
}

/* Moves `ahead` to the first record from the key on. It has seen no change after the last key. */
static void look_ahead(struct engine *engine, enum table table, struct bytes key)
{
    struct run *run = &engine->ahead;
    bool follows = run->cursor && bytes_compare(key, buffer_bytes(&engine->exchanged_key)) > 0;
    while (follows && !run->has_ended && run->next && bytes_compare(run->key, key) < 0)
        take_record(run);
    if (!follows || (!run->has_ended && !run->next))
        fetch(engine, table, run, &key);
    copy_text(engine, key, &engine->exchanged_key);
}

bool engine_exchange(struct engine *engine, enum table table, struct bytes key,
                     const struct bytes *value, struct buffer *before)
{
    DB *db = db_of(engine, table);
    DBC *writer = writer_for(engine, table);
    look_ahead(engine, table, key);
    bool had = !engine->ahead.has_ended && bytes_equal(engine->ahead.key, key);
    if (had)
        copy_text(engine, engine->ahead.value, before);

    DBT stored_key = borrow(key);
    if (value && !(had && bytes_equal(*value, engine->ahead.value))) {
        DBT data = borrow(*value);
        check(engine, table, writer->put(writer, &stored_key, &data, DB_KEYLAST));
    } else if (!value && had) {
        check(engine, table, db->del(db, engine->transaction, &stored_key, 0));
    }
    return had;
}

static int read_current(struct engine *engine, DBC *cursor, struct buffer *value)
{
    DBT key = {.flags = DB_DBT_USERMEM | DB_DBT_PARTIAL};
    DBT data = {.size = 1};
    int status;
    buffer_clear(value);
    do {
        data = in_place(engine, value, data.size);
        status = cursor->get(cursor, &key, &data, DB_CURRENT);
    } while (status == DB_BUFFER_SMALL);
    value->size = data.size;
    return status;
}

bool engine_seek(struct engine *engine, enum table table, struct buffer *key, size_t prefix,
                 bool before, struct buffer *value)
{
    char wanted[LONGEST_KEY];
    DBT at = in_place(engine, key, LONGEST_KEY);
    DBT nothing = {.flags = DB_DBT_USERMEM | DB_DBT_PARTIAL};
    g_assert(prefix <= key->size && prefix <= sizeof wanted);
    memcpy(wanted, at.data, prefix);

    DB *db = db_of(engine, table);
    DBC *cursor;
    check(engine, table, db->cursor(db, engine->transaction, &cursor, 0));
    int status = cursor->get(cursor, &at, &nothing, DB_SET_RANGE);
    if (before && (status == 0 || status == DB_NOTFOUND))
        status = cursor->get(cursor, &at, &nothing, status == 0 ? DB_PREV : DB_LAST);
    bool found = status == 0 && at.size >= prefix && !memcmp(wanted, at.data, prefix);
    if (found && value)
        status = read_current(engine, cursor, value);
    check(engine, table, status == DB_NOTFOUND ? 0 : status);
    check(engine, table, cursor->close(cursor));
    key->size = at.size;
    return found;
}

void engine_scan(struct engine *engine, enum table table, struct bytes first, size_t prefix,
                 engine_visitor *visit, void *context)
{
    g_assert(prefix <= first.size);
    g_autofree char *shared = g_memdup2(first.data, prefix);
    struct run run = {0};
    struct buffer key = {0};
    struct buffer value = {0};
    fetch(engine, table, &run, &first);
    while (!run.has_ended && run.key.size >= prefix &&
           bytes_equal((struct bytes){run.key.data, prefix}, (struct bytes){shared, prefix})) {
        copy_text(engine, run.key, &key);
        copy_text(engine, run.value, &value);
        if (!visit(context, buffer_bytes(&key), buffer_bytes(&value)))
            break;
        take_record(&run);
        if (!run.next)
            fetch(engine, table, &run, NULL);
    }
    close_run(engine, table, &run);
    buffer_release(&key);
    buffer_release(&value);
}

static void check_log(struct engine *engine, int status)
{
    if (status != 0)
        store_panic(engine->environment.panic, "%s", status_explain("the log", status));
    log_position synced = environment_synced_position(&engine->environment);
    watermark_raise(engine->environment.watermark, synced);
    checkpoint_advance(engine->checkpoint, synced);
}

void engine_commit(struct engine *engine)
{
    end_writing(engine);
    DB_TXN *open = g_steal_pointer(&engine->transaction);
    if (open)
        check_log(engine, open->commit(open, DB_TXN_NOSYNC));
}

void engine_sync(struct engine *engine)
{
    check_log(engine, engine->environment.db->log_flush(engine->environment.db, NULL));
}

void engine_keep_logs(struct engine *engine, bool keep)
{
    checkpoint_keep_logs(engine->checkpoint, keep);
}

bool engine_is_keeping_logs(struct engine *engine)
{
    return checkpoint_is_keeping_logs(engine->checkpoint);
}

struct disk *engine_disk(struct engine *engine)
{
    return engine->environment.disk;
}

void engine_compact(struct engine *engine, enum table table, struct bytes from, struct bytes to,
                    bool may_move)
{
    g_assert(!engine->transaction);
    DBT start = {.data = (void *)from.data, .size = (uint32_t)from.size};
    DBT stop = {.data = (void *)to.data, .size = (uint32_t)to.size};
    DB *db = db_of(engine, table);
    check(engine, table,
          db->compact(db, NULL, from.size > 0 ? &start : NULL, to.size > 0 ? &stop : NULL, NULL,
                      may_move ? DB_FREE_SPACE : DB_FREELIST_ONLY, NULL));
    checkpoint_take(engine->checkpoint);
}
