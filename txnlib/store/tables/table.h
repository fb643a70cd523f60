/*
 * How a table's module reads and writes it. A call that fails panics.
 *
 * Each table has one module, which alone knows what it keeps in memory. The store carries that for
 * it, so that callers need only one handle.
 *
 * Every write of a module passes through here, and a store that follows its journal drops them all.
 */
#pragma once

#include "txnlib/store/engine/engine.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/tables/deferred.h"

/* What following the journal has changed in the tables since their modules last read them. */
struct store_news {
    bool is_any;
    bool has_changed_variable; /* one that store_change_variable() sets */
    GHashTable *blockers; /* from each changed key to the value before, or NULL; all are GBytes */
};

struct store {
    struct engine *engine;
    struct journal *journal;    /* NULL unless it is a site's own */
    struct recovery *recovery;  /* see txnlib/store/ledger/recovery.h */
    struct buffer *unjournaled; /* takes its writes while it is being restored; else NULL */
    struct deferred deferred;
    struct panic panic;
    struct buffer key;   /* scratch for the key in use */
    struct buffer value; /* scratch for a value that is read or written, then done with */
    uint64_t bytes_read;
    bool dirty;             /* it has changed since the last commit */
    bool is_following;      /* see store_complete_following() */
    struct store_news news; /* of a following one */
    bool journal_was_short; /* its own disk was the last to be found short of room */
    void *memory[TABLE_COUNT];
    struct key_hashes *key_hashes;       /* see key_hashes.h */
    GArray *losses;                      /* see txnlib/store/ledger/reruns.h */
    struct business_days *business_days; /* see txnlib/store/ledger/business_days.h */
};

/* For a record whose page has a good checksum, but which cannot be what was written. */
G_GNUC_NORETURN void table_panic_damaged(const struct store *store, enum table table);
G_GNUC_NORETURN void table_panic_no_memory(const struct store *store);

/*
 * Keys are built in the store's one key buffer, and the calls below use the key that is there.
 * Numbers are big-endian, so they sort.
 */
void table_key_clear(struct store *store);
void table_key_add_number(struct store *store, uint64_t number);
void table_key_add_text(struct store *store, const char *text); /* with its NUL */
void table_key_add_bytes(struct store *store, struct bytes bytes);

/* Each begins a new key. Of two texts, only the first has its NUL. */
void table_key_of(struct store *store, uint64_t number);
void table_key_of_bytes(struct store *store, struct bytes bytes);
void table_key_of_texts(struct store *store, const char *first, const char *second);

/* The number at `offset` in the key. */
uint64_t table_key_number(struct store *store, enum table table, size_t offset);

/* Empties the store's value buffer, and returns it. */
struct buffer *table_new_value(struct store *store);

/* The engine, with every write of that table made, for a call that reads it. */
struct engine *table_engine(struct store *store, enum table table);

bool table_get(struct store *store, enum table table, struct buffer *value);

/* Both go in the journal. The first may follow table_tell_subject(), by which it is found there. */
void table_put(struct store *store, enum table table, struct bytes value);
void table_delete(struct store *store, enum table table);
void table_tell_subject(struct store *store, uint64_t kind, uint64_t first, uint64_t last);

/* For a record of a master file, the journal gets a change, and the table is written apart. */
void table_add_change(struct store *store, const struct author *author, const char *file,
                      const char *key, const char *before, const char *after);

/* Neither goes in the journal. NULL deletes the key. The second is as engine_exchange(). */
void table_store_text(struct store *store, enum table table, const char *text);
bool table_exchange_text(struct store *store, enum table table, const char *text,
                         struct buffer *before);

/*
 * Moves the key to the first one at or after it that shares its first `prefix` bytes, and reads
 * the value unless `value` is NULL. False if there is none; the key is then undefined.
 */
bool table_seek(struct store *store, enum table table, size_t prefix, struct buffer *value);

/* The same, strictly after the key. */
bool table_seek_after(struct store *store, enum table table, size_t prefix, struct buffer *value);

/* The same, to the last one strictly before the key. */
bool table_seek_before(struct store *store, enum table table, size_t prefix, struct buffer *value);
