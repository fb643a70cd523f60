/* What the forms of `txnmon submit` share. */
#pragma once

#include "tools/cli/work/reading.h"

/* As typed. Text that was not given is NULL. */
struct submit_options {
    char *key;
    char *job;
    char *token;
    char *priority;
    char *expires;
    char *at;
    char *after;
    char *timeout;
    char *line;
    gboolean wait;
    gboolean stream;

    /* For --file alone. */
    struct reading_options reading;
    char *type_field;
    char *token_field;
    gboolean group;
    gboolean again;
};

struct submission {
    struct invocation *invocation;
    struct connection *connection;
    const struct submit_options *options;
    struct transaction common; /* the type, key, job and time of the command line */
    GArray *accepted;          /* of struct id_range, for --wait */
    json_object *report;       /* for --json, which prints it after any wait; or NULL */
};

/* Makes one record of the NAME=VALUE arguments that follow the type. It lies in `builder`. */
bool submission_read_fields(const struct invocation *invocation, struct records_builder *builder,
                            struct records *records, GError **error);

/* Notes ids for --wait. */
void submission_accepted(struct submission *submission, uint64_t first, uint64_t last);

/* Submits one transaction, and blocks until it is on disk. */
bool submission_send(struct submission *submission, const struct transaction *transaction,
                     uint64_t *id, bool *repeated, GError **error);

/* Begins a batch, with `flags` of enum batch_flag. `token` may be NULL. */
bool submission_begin_batch(struct connection *connection, const struct reading *reading,
                            unsigned flags, const char *token, GError **error);

/* Opens the file of --file as the options say. */
bool submission_open_file(const struct submission *submission, struct reading *reading,
                          GError **error);
