/*
 * Master files. A file's name is in upper case here, and keys are in byte order.
 *
 * Writes gather in memory until the commit, so a key that many transactions post to is stored
 * once. Text that a call returns lasts until the next call here, or the next commit.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "txnlib/json/member.h"
#include "txnlib/store/journal/change.h"
#include "txnlib/store/tables/overlay.h"

/* With a file's name: a variable of the journal alone, which is "" while master_files() has it. */
#define MASTER_LISTED_PREFIX "listed/"

/* NULL if it is absent. */
const char *master_read(struct store *store, const char *file, const char *key);

/* The same, through an overlay, which may be NULL. */
const char *master_read_through(struct store *store, struct overlay *overlay, const char *file,
                                const char *key);

/* Is given one record. It may not use the store, and returns whether to go on. */
typedef bool master_visitor(void *context, const char *key, const char *value);

/* Visits the records from the key `first` on, in order, through an overlay that may be NULL. */
void master_scan(struct store *store, struct overlay *overlay, const char *file, const char *first,
                 master_visitor *visit, void *context);

/* The same, but a key that the overlay hides is visited too, with NULL, so that one can stop. */
void master_scan_with_gaps(struct store *store, struct overlay *overlay, const char *file,
                           const char *first, master_visitor *visit, void *context);

/* As master_scan_with_gaps(), but backwards from the last key before `before`. */
void master_scan_back(struct store *store, struct overlay *overlay, const char *file,
                      const char *before, master_visitor *visit, void *context);

/* An overlay through which the files stay as they are now, until it is ended and so freed. */
struct overlay *master_begin_snapshot(struct store *store);
void master_end_snapshot(struct store *store, struct overlay *snapshot);

/* The first key after `after`, or the first of all for NULL. NULL at the end. */
const char *master_next_key(struct store *store, const char *file, const char *after);

/* The last key before `before`, or the last of all for NULL. NULL at the start. */
const char *master_previous_key(struct store *store, const char *file, const char *before);

/* A NULL value deletes the key. If that is a change, the journal gets it with the value before. */
void master_write(struct store *store, const struct author *author, const char *file,
                  const char *key, const char *value);

/* The same, for one who has just read that value, and so saves reading it again. */
void master_replace(struct store *store, const struct author *author, const char *file,
                    const char *key, const char *before, const char *value);

/* As master_write(), and quicker for many keys in their order that will not be read soon. */
void master_write_through(struct store *store, const struct author *author, const char *file,
                          const char *key, const char *value);

/* Takes a file that has no records out of master_files(). */
void master_forget_file(struct store *store, const char *file);

/* How many keys the next commit has to store. */
unsigned master_unsaved_count(const struct store *store);

/* The names of all that were ever written, in order. The caller frees them. */
GStrv master_files(struct store *store);

/* Makes it one of those, although it has no records. */
void master_list_file(struct store *store, const char *file);

/* Writes straight to the table, what the journal already has as a change. */
void master_store(struct store *store, const char *file, const char *key, const char *value);

/* Comes before any change of a record that does not pass through this module. */
void master_keep_for_snapshots(struct store *store, const char *file, const char *key,
                               const char *before);

void master_open(struct store *store);
void master_reread(struct store *store); /* its snapshots stay */
void master_flush(struct store *store);
void master_close(struct store *store);
