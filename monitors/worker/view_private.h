/* What the files of the view share. */
#pragma once

#include "monitors/worker/arena.h"
#include "monitors/worker/cache.h"
#include "monitors/worker/channel.h"
#include "monitors/worker/claim.h"
#include "monitors/worker/page.h"
#include "monitors/worker/prefetch.h"
#include "monitors/worker/undo_log.h"
#include "txnlib/wire/result_buffer.h"

enum {
    MOST_UNSPILLED = 16 * MIB
};

struct view {
    struct channel *channel;
    struct result_buffer *result_buffer;
    struct cache cache;
    GHashTable *definitions; /* all that it has been told, by their JSON */
    struct buffer answer;
    struct buffer side_answer; /* to a request that is not for a lock */
    struct buffer spill_answer;
    struct buffer page_answer;
    GPtrArray *asked;       /* the entries that the answer is for */
    struct buffer encoded;  /* the last note; after the attempt, its writes */
    GPtrArray *prefetching; /* the files that have a prefetch */
    GString *position;      /* a key that is being worked out */

    uint64_t attempt; /* counts from 1 */
    uint64_t stretch; /* a new one begins with each attempt, and after each spill */
    const struct claim *claim;
    const char *refusal;
    const char *fault;
    bool is_redefined;
    bool is_interrupted;
    bool has_written;
    size_t most_unspilled;
    bool has_spilled; /* because it had reached that */
    bool is_in_order; /* each file's written entries are */
    /* Requests whose answers have not been read, in the order in which they were sent: */
    bool awaits_spill;
    struct cache_file *awaits_page; /* for its prefetch; or NULL */
    bool awaits_grant;              /* which it no longer wants */
    size_t notes_size;
    GPtrArray *written; /* entries, which are pinned, in the order of their first writes */
    GTree *own_keys;    /* the written entries that have a value; made by the first scan */
    GPtrArray *scanned; /* the files that have a page */
    struct arena arena;
    bool has_savepoint; /* that is after a write */
    uint64_t savepoint; /* counts them */
    struct undo_log undo;
};

/* view_requests.c */

void view_require(bool is_well_formed);

const char *view_take_text(struct reader *answer);

/* Reads the answers that it has not waited for. */
void view_catch_up(struct view *view);

struct reader view_exchange(struct view *view, struct buffer *answer);

/* Says that the attempt uses it. False if the worker has been called back since it last heard. */
bool view_note(struct view *view, const struct access *access);

/* The same, for one of what may be very many uses of the file. */
bool view_note_in(struct view *view, struct cache_file *file, const struct access *access);

struct buffer *view_begin_request(struct view *view, const struct access *access);

/* Sends the request, and waits. Returns the mode of its keys, or LOCK_NONE if the view stops. */
enum lock_mode view_ask(struct view *view, struct cache_file *file, struct reader *answer);

/* NULL if it has none, or has not been held whole ever since that was begun. */
struct prefetch *view_prefetch_of(const struct view *view, const struct cache_file *file);

/* After a request that a prefetch could have saved. */
void view_count_miss(struct view *view, struct cache_file *file, const char *key);

void view_take_from_prefetch(struct view *view, struct cache_entry *entry);

/* view_spill.c */

void view_encode_write(struct buffer *out, const struct cache_entry *entry);

void view_unpin_written(struct view *view);

gint view_compare_entries(gconstpointer left, gconstpointer right);

/* An attempt that writes a file in order is not likely to read those records again. */
void view_spill_if_full(struct view *view, struct cache_file *file);

/* view.c */

bool view_has_page(const struct view *view, const struct page *page);

struct cache_entry *view_find_entry(struct view *view, struct cache_file *file, const char *key);

void view_index_own_key(gpointer data, gpointer own_keys);

/* For an entry that the attempt has locked. */
void view_change(struct view *view, struct cache_entry *entry, const char *value);

/* With a `period` of 0, the next attempt asks for it again. */
void view_move_tail(struct view *view, struct cache_file *file, const char *key, uint64_t period);
