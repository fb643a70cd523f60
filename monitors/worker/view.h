/*
 * The master files as one attempt sees them: its own writes, over the cache, over the store.
 *
 * Arguments must have been checked, and may not be texts that the view has returned. A read, scan
 * or write blocks until the worker has its lock. What it returns lasts until the next call.
 */
#pragma once

#include "monitors/worker/arena.h"
#include "monitors/worker/cache.h"
#include "monitors/worker/channel.h"
#include "monitors/worker/claim.h"
#include "refdata/files/definition.h"
#include "txnlib/wire/result.h"
#include "txnlib/wire/result_buffer.h"

struct view;

struct view *view_new(struct channel *channel, struct result_buffer *result_buffer);
void view_free(struct view *view);

/* Its files last until view_end(), as does all that is taken from the arena. */
struct cache *view_cache(struct view *view);
struct arena *view_arena(struct view *view);

/* The claim is borrowed until view_end(). */
void view_begin(struct view *view, const struct claim *claim);

/*
 * That of a typed file, or of the file under a logical one; or NULL. It lasts as long as the view.
 * It can change only until the attempt has a lock in the file: see view_is_redefined().
 */
const struct definition *view_definition(struct view *view, struct cache_file *file);

const char *view_read(struct view *view, struct cache_file *file, const char *key);

/* The same, for a record that a scan of that logical file has led to. */
const char *view_read_indexed(struct view *view, struct cache_file *file, const char *key,
                              const struct cache_file *logical);

/* The same, but the value lasts until view_end(). */
const char *view_read_kept(struct view *view, struct cache_file *file, const char *key);

/* The first key from `first` on, if it has the prefix. `first` is not before the prefix. */
const char *view_seek(struct view *view, struct cache_file *file, const char *first,
                      const char *prefix, const char **value);

/* The last key before `before`, if it has the prefix. `before` has it too, or is NULL for the end.
 */
const char *view_seek_before(struct view *view, struct cache_file *file, const char *before,
                             const char *prefix, const char **value);

/* For the key that view_seek() has just given: a later read of it then needs no request. */
void view_remember(struct view *view, struct cache_file *file, const char *key);

/* A NULL value deletes. */
void view_write(struct view *view, struct cache_file *file, const char *key, const char *value);

/* The same, for a key that is known to be absent. */
void view_insert(struct view *view, struct cache_file *file, const char *key, const char *value);

/* Deletes every record of the file. */
void view_clear(struct view *view, struct cache_file *file);

/*
 * The last key, or "", though the attempt may have deleted it. With it the attempt may append a
 * later one, which is then the last.
 */
const char *view_last_key(struct view *view, struct cache_file *file);
void view_append(struct view *view, struct cache_file *file, const char *key, const char *value);

/* The attempt begins with one. Only one that follows a write makes it keep what it overwrites. */
void view_savepoint(struct view *view);

/* Undoes the writes since the last savepoint, and keeps the locks. False if there were none. */
bool view_roll_back(struct view *view);

/* Hands the writes to the subsystem now, unless the result has `room` for them. */
void view_spill(struct view *view, size_t room);

/* Whether the attempt has written more than a worker keeps. */
bool view_has_spilled(const struct view *view);

/* Blocks until the attempt is on disk as one with an effect outside, as is all that it has read. */
void view_announce_effect(struct view *view);

/* After each of these, the last call did nothing and so do later ones. */

/* Why the subsystem has ended the attempt, or NULL. */
const char *view_refusal(const struct view *view);

/* The limit that the attempt has passed, or NULL. */
const char *view_fault(const struct view *view);

/* The file's definition changed while the call waited. Ask for it, and make the call again. */
bool view_is_redefined(const struct view *view);

/* The wait for a lock was given up. Only the attempt's end may follow, and then the worker's. */
bool view_is_interrupted(const struct view *view);

bool view_is_stopped(const struct view *view);

/* Gives the result its notes and, if it is done, its writes. Those last until view_begin(). */
void view_end(struct view *view, struct result *result);
