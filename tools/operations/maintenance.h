/* Maintenance of the store, as docs/store.md has it. Each function blocks; each result is new. */
#pragma once

#include "tools/operations/connection.h"
#include "txnlib/model/limits.h"

/*
 * Either function may be NULL. `tell` is called up to ten times a second. Each step has its own
 * unit; a `total` of 0 is not known. Once `is_unwanted` says so, the task is stopped and has tidied
 * up when it fails with what it left; or it was too near its end, and succeeds.
 */
struct maintenance_progress {
    void (*tell)(const char *step, uint64_t done, uint64_t total);
    bool (*is_unwanted)(void);
};

/* `progress` may be NULL in each. These two are for operators too, and use their own connection. */
json_object *maintenance_backup(const struct connection *connection, const char *folder,
                                const struct maintenance_progress *progress, GError **error);
json_object *maintenance_verify(const struct connection *connection,
                                const struct maintenance_progress *progress, GError **error);

/* `file` is made for the owner alone, and must be new. NULL is the standard output. */
json_object *maintenance_export(struct connection *connection, const char *file,
                                const struct maintenance_progress *progress, GError **error);

/* `file` is NULL for the standard input. */
json_object *maintenance_import(const struct connection *connection, const char *file,
                                const struct maintenance_progress *progress, GError **error);

/* Either folder may be NULL, but not both. */
struct restore_source {
    const char *backup;
    const char *journal;
    int64_t until; /* 0 for the journal's end */
};

/* `site` is as for connection_new(), but its folder is made if there is none. */
json_object *maintenance_restore(const char *site, const struct restore_source *source,
                                 const struct maintenance_progress *progress, GError **error);

/* Makes the site a standby, unless it is one and `backup` is NULL. It does not start it. */
json_object *maintenance_seed(const char *site, const char *backup,
                              const struct maintenance_progress *progress, GError **error);

/* In place of a time to keep finished work for: the site's keep_days. */
#define PURGE_BY_SETTING INT64_C(-1)

struct purge_result {
    uint64_t transactions;
    uint64_t tokens;
    bool compacted;
    char waits_for[LIMIT_NAME + 1]; /* the service whose cursor stopped it, or empty */
};

/*
 * Blocks until what finished more than `keep` ago is gone. The files are compacted if `compact`
 * is set, or the disk is too full for new work. One that is interrupted can be run again.
 */
bool maintenance_purge(struct connection *connection, int64_t keep, bool compact,
                       struct purge_result *result, GError **error);
