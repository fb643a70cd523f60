/*
 * A short hash of each row's key, stored in runs of up to 1,024. With them, a search for some keys
 * among a million rows reads 3 MB and a few of the rows.
 *
 * A run has a stage and positions, as a block of rows has, and is kept in the table of batches.
 * Any may be missing, and its rows are then read: none is written while little is unfinished, a
 * stop loses the last, and format 1 has none.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct store;

enum {
    KEY_HASH_SIZE = 3,
    KEY_HASHES_IN_A_RUN = 1024,
};

/* One that is being collected starts zeroed, but for its stage. */
struct key_run {
    uint64_t stage;
    uint64_t first_position;
    unsigned count;
    unsigned char hashes[KEY_HASHES_IN_A_RUN][KEY_HASH_SIZE];
};

/* Each run is written as it fills. */
void key_hashes_write(struct store *store, struct key_run *run, uint64_t position, const char *key);
void key_hashes_write_end(struct store *store, struct key_run *run);

/* The same for what is submitted singly. */
void key_hashes_append(struct store *store, uint64_t id, const char *key);

/* For a transaction that was edited. */
void key_hashes_replace(struct store *store, uint64_t id, const char *key);

/* Removes the run that has this id, whose row the purge is about to take. */
void key_hashes_drop(struct store *store, uint64_t id);

/* Removes one run of a stage that was never published. False if it has none. */
bool key_hashes_drop_staged(struct store *store, uint64_t stage);

/* False if a run gives this id another key. */
bool key_hashes_agree(struct store *store, uint64_t id, const char *key);

/* The keys that a search is for. */
struct key_filter *key_filter_new(void);
void key_filter_add(struct key_filter *filter, const char *key);
void key_filter_free(struct key_filter *filter);

/* Passes over ids whose keys are not in the filter, within one run. Returns where it stopped. */
uint64_t key_hashes_skip(struct store *store, const struct key_filter *filter, uint64_t id);

void key_hashes_open(struct store *store);
void key_hashes_close(struct store *store);
