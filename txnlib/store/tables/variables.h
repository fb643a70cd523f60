/* The store's variables: the totals from which it issues numbers, and its users' named texts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct store;

struct store_totals {
    uint64_t last_id;
    uint64_t durable_id; /* the last one that is on disk */
    uint64_t last_seq;
    uint64_t durable_seq;
    uint64_t accepted;    /* ever; a restore makes it differ from last_id */
    uint64_t restored_id; /* the last one in the latest backup or export that it was made from */
    int64_t restored_at;  /* when that was, or 0 */
    uint64_t bytes_read;  /* from the tables since it was opened, by which steps are bounded */
    uint64_t last_batch;
    uint64_t last_stage;
    bool unsaved; /* the next commit is to save them */
};

/* `bytes_read` is as of this call. */
const struct store_totals *store_totals(const struct store *store);

/* Small named texts, such as the state of a monitor. A NULL text removes one. */
void store_set_variable(struct store *store, const char *name, const char *text);

/* The same, and the journal keeps the texts before and after, as it does a record's. False if it
 * had that text already. */
bool store_change_variable(struct store *store, const char *name, const char *text);

/* The caller frees it. NULL if there is none. */
char *store_variable(struct store *store, const char *name);

/* What follows the prefix in each name that begins with it. The caller frees them. */
GStrv store_variable_names(struct store *store, const char *prefix);

/* A variable that is a number, such as a time. 0 stands for none. */
void store_set_number(struct store *store, const char *name, int64_t number);
int64_t store_number(struct store *store, const char *name);

/* The rest is for the store's own files. */

struct store_totals *totals_of(const struct store *store);

/*
 * More ids, seqs or entries than a store can have issued since that time, with an hour more for
 * clocks that disagree. It is not rounded, or two restores of one backup could come to the same
 * number.
 */
uint64_t store_numbers_since(int64_t time);

/* NULL ends the prefixes. */
bool store_name_begins_with(const char *name, const char *const *prefixes);

/* Returns when the totals were saved. A second call reads them again, to the same address. */
int64_t variables_open(struct store *store);
void variables_flush(struct store *store);
void variables_close(struct store *store);
