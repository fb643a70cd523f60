#include "txnlib/store/tables/backlog.h"

#include "txnlib/model/text.h"
#include "txnlib/store/tables/table.h"
#include "txnlib/store/tables/variables.h"
#include "txnlib/wire/reader.h"
#include "txnlib/wire/writer.h"

enum {
    /* Single submissions share a span while their ids are this close, which bounds a search. */
    SPAN_WIDTH = 4096,
    /* A stored span has a count for each state up to this one. Those after it are final. */
    LAST_STORED = TXNMON_STATE_SKIPPED,
    /* Stands in a stored span where a priority could. */
    EXPIRY_FOLLOWS = PRIORITY_LAST + 1,
};

struct span {
    struct backlog *backlog;
    uint64_t first_id;
    uint64_t last_id;
    uint64_t counts[STATE_COUNT];
    struct span_tally tallies[PRIORITY_LAST + 1];
    int64_t next_expiry;  /* none of its work expires earlier; 0 if none does */
    int64_t noted_expiry; /* the same, of the work that was noted since its last sweep began */
    bool is_batch;
    bool dirty;
};

struct backlogs {
    GHashTable *by_type;
    GPtrArray *all;
    GPtrArray *dirty; /* of spans */
    struct backlog *recent;
    uint64_t total;
    int64_t next_expiry; /* no later than that of any span */
};

static struct backlogs *backlogs_of(const struct store *store)
{
    return store->memory[TABLE_BACKLOG];
}

static uint64_t sum(const uint64_t counts[STATE_COUNT], unsigned states)
{
    uint64_t total = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        total += states & BACKLOG_STATE(state) ? counts[state] : 0;
    return total;
}

static guint hash_type(gconstpointer type)
{
    return text_name_hash(type);
}

static gboolean same_type(gconstpointer a, gconstpointer b)
{
    return text_same_name(a, b);
}

static void free_backlog(gpointer data)
{
    struct backlog *backlog = data;
    g_ptr_array_unref(backlog->spans);
    g_free(backlog->type);
    g_free(backlog);
}

struct backlog *backlog_of(struct store *store, const char *type)
{
    struct backlogs *backlogs = backlogs_of(store);
    if (backlogs->recent && text_same_name(backlogs->recent->type, type))
        return backlogs->recent;
    struct backlog *backlog = g_hash_table_lookup(backlogs->by_type, type);
    if (!backlog) {
        backlog = g_new0(struct backlog, 1);
        backlog->type = g_ascii_strup(type, -1);
        backlog->priority = PRIORITY_DEFAULT;
        backlog->spans = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(backlogs->by_type, backlog->type, backlog);
        g_ptr_array_add(backlogs->all, backlog);
    }
    return backlogs->recent = backlog;
}

const GPtrArray *backlog_all(const struct store *store)
{
    return backlogs_of(store)->all;
}

uint64_t backlog_count(const struct backlog *backlog, unsigned states)
{
    return sum(backlog->counts, states);
}

uint64_t backlog_total(const struct store *store)
{
    return backlogs_of(store)->total;
}

/* The place of the first span that ends at or after `id`. */
static guint find_span(const struct backlog *backlog, uint64_t id)
{
    guint low = 0;
    for (guint high = backlog->spans->len; low < high;) {
        guint middle = low + (high - low) / 2;
        const struct span *span = backlog->spans->pdata[middle];
        if (span->last_id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void backlog_count_batch(const struct store *store, uint64_t first_id, uint64_t counts[STATE_COUNT])
{
    const GPtrArray *all = backlogs_of(store)->all;
    for (guint i = 0; i < all->len; i++) {
        const struct backlog *backlog = all->pdata[i];
        guint at = find_span(backlog, first_id);
        const struct span *span = at < backlog->spans->len ? backlog->spans->pdata[at] : NULL;
        for (int state = 0; span && span->first_id == first_id && state < STATE_COUNT; state++)
            counts[state] += span->counts[state];
    }
}

unsigned backlog_priorities(const GPtrArray *backlogs)
{
    unsigned priorities = 0;
    for (guint i = 0; i < backlogs->len; i++) {
        const struct backlog *backlog = backlogs->pdata[i];
        if (backlog->counts[TXNMON_STATE_WAITING] == 0)
            continue;
        for (unsigned given = 0; given <= PRIORITY_LAST; given++)
            priorities |= backlog->by_priority[given] ? 1U << backlog_priority(backlog, given) : 0;
    }
    return priorities;
}

struct stretch {
    uint64_t first_id;
    uint64_t last_id; /* 0 if it is empty */
};

static struct stretch stretch_of(const struct span *span, unsigned priority)
{
    if (!priority)
        return (struct stretch){span->first_id, span->last_id};
    struct stretch stretch = {UINT64_MAX, 0};
    for (unsigned given = 0; given <= priority; given += priority) {
        const struct span_tally *tally = &span->tallies[given];
        if (tally->count > 0 && backlog_priority(span->backlog, given) == priority) {
            stretch.first_id = MIN(stretch.first_id, span->first_id + tally->first);
            stretch.last_id = MAX(stretch.last_id, span->first_id + tally->last);
        }
    }
    return stretch;
}

uint64_t backlog_next_stretch(const GPtrArray *backlogs, unsigned states, unsigned priority,
                              uint64_t *from)
{
    struct stretch first = {UINT64_MAX, 0};
    for (guint i = 0; i < backlogs->len; i++) {
        const struct backlog *backlog = backlogs->pdata[i];
        if (backlog_count(backlog, states) == 0)
            continue;
        for (guint at = find_span(backlog, *from); at < backlog->spans->len; at++) {
            const struct span *span = backlog->spans->pdata[at];
            struct stretch stretch = stretch_of(span, priority);
            if (stretch.last_id >= MAX(*from, 1) && sum(span->counts, states) > 0) {
                first = first.first_id <= stretch.first_id ? first : stretch;
                break;
            }
        }
    }
    if (first.last_id)
        *from = MAX(*from, first.first_id);
    return first.last_id;
}

static void change(struct store *store, struct span *span, enum txnmon_state state, int64_t by)
{
    span->counts[state] += (uint64_t)by;
    span->backlog->counts[state] += (uint64_t)by;
    backlogs_of(store)->total += (uint64_t)by;
}

static void touch(struct store *store, struct span *span)
{
    if (!span->dirty)
        g_ptr_array_add(backlogs_of(store)->dirty, span);
    span->dirty = store->dirty = true;
}

static struct span *add_span(struct backlog *backlog, uint64_t first_id)
{
    struct span *span = g_new0(struct span, 1);
    span->backlog = backlog;
    span->first_id = first_id;
    g_ptr_array_add(backlog->spans, span);
    return span;
}

static void count_in(struct span *span, uint64_t id, unsigned priority)
{
    span_tally_add(&span->tallies[priority], id - span->first_id);
    span->backlog->by_priority[priority]++;
}

static void count_out(struct store *store, struct span *span, unsigned priority)
{
    if (span->tallies[priority].count-- == 0)
        table_panic_damaged(store, TABLE_BACKLOG);
    span->backlog->by_priority[priority]--;
}

/* For a new span. Returns how much work they count. */
static uint64_t set_tallies(struct span *span, const struct span_tally tallies[PRIORITY_LAST + 1])
{
    uint64_t count = 0;
    for (unsigned priority = 0; priority <= PRIORITY_LAST; priority++) {
        span->tallies[priority] = tallies[priority];
        span->backlog->by_priority[priority] += tallies[priority].count;
        count += tallies[priority].count;
    }
    return count;
}

void backlog_add(struct store *store, struct backlog *backlog, uint64_t id, unsigned priority)
{
    GPtrArray *spans = backlog->spans;
    struct span *span = spans->len > 0 ? spans->pdata[spans->len - 1] : NULL;
    if (!span || span->is_batch || id - span->first_id >= SPAN_WIDTH)
        span = add_span(backlog, id);
    span->last_id = id;
    count_in(span, id, priority);
    change(store, span, TXNMON_STATE_WAITING, 1);
    touch(store, span);
}

void backlog_add_batch(struct store *store, struct backlog *backlog, uint64_t first_id,
                       uint64_t last_id, const struct span_tally tallies[PRIORITY_LAST + 1])
{
    struct span *span = add_span(backlog, first_id);
    span->last_id = last_id;
    span->is_batch = true;
    change(store, span, TXNMON_STATE_WAITING, (int64_t)set_tallies(span, tallies));
    touch(store, span);
}

static struct span *span_of(struct store *store, const struct backlog *backlog, uint64_t id)
{
    guint at = find_span(backlog, id);
    struct span *span = at < backlog->spans->len ? backlog->spans->pdata[at] : NULL;
    if (!span || span->first_id > id)
        table_panic_damaged(store, TABLE_BACKLOG);
    return span;
}

void backlog_move(struct store *store, struct backlog *backlog, uint64_t id, unsigned priority,
                  enum txnmon_state from, enum txnmon_state to)
{
    struct span *span = span_of(store, backlog, id);
    if (span->counts[from] == 0)
        table_panic_damaged(store, TABLE_BACKLOG);
    change(store, span, from, -1);
    if (state_is_final(to))
        count_out(store, span, priority);
    else
        change(store, span, to, 1);
    touch(store, span);
}

void backlog_set_priority(struct store *store, struct backlog *backlog, uint64_t id, unsigned from,
                          unsigned to)
{
    struct span *span = span_of(store, backlog, id);
    count_out(store, span, from);
    count_in(span, id, to);
    touch(store, span);
}

void backlog_note_expiry(struct store *store, struct backlog *backlog, uint64_t id, int64_t time)
{
    if (!time)
        return;
    struct span *span = span_of(store, backlog, id);
    span->next_expiry = backlog_earlier(span->next_expiry, time);
    span->noted_expiry = backlog_earlier(span->noted_expiry, time);
    backlogs_of(store)->next_expiry = backlog_earlier(backlogs_of(store)->next_expiry, time);
    touch(store, span);
}

int64_t backlog_next_expiry(const struct store *store)
{
    return backlogs_of(store)->next_expiry;
}

bool backlog_begin_sweep(struct store *store, int64_t now, struct expiring_span *found)
{
    struct backlogs *backlogs = backlogs_of(store);
    struct span *first = NULL;
    for (guint i = 0; i < backlogs->all->len; i++) {
        const GPtrArray *spans = ((const struct backlog *)backlogs->all->pdata[i])->spans;
        for (guint at = 0; at < spans->len; at++) {
            struct span *span = spans->pdata[at];
            if (span->next_expiry && (!first || span->next_expiry < first->next_expiry))
                first = span;
        }
    }
    backlogs->next_expiry = first ? first->next_expiry : 0;
    if (!first || now < first->next_expiry)
        return false;
    first->noted_expiry = 0;
    *found = (struct expiring_span){first->backlog, first->first_id, first->last_id};
    return true;
}

void backlog_end_sweep(struct store *store, const struct expiring_span *swept, int64_t next)
{
    const GPtrArray *spans = swept->backlog->spans;
    guint at = find_span(swept->backlog, swept->first_id);
    struct span *span = at < spans->len ? spans->pdata[at] : NULL;
    /* This needs no commit: after a start, an earlier time only brings one more sweep. */
    if (span && span->first_id == swept->first_id)
        span->next_expiry = backlog_earlier(span->noted_expiry, next);
    backlogs_of(store)->next_expiry = backlog_earlier(backlogs_of(store)->next_expiry, next);
}

static void save(struct store *store, struct span *span)
{
    struct backlog *backlog = span->backlog;
    span->dirty = false;
    table_key_of_texts(store, backlog->type, "");
    table_key_add_number(store, span->first_id);
    if (sum(span->counts, BACKLOG_UNFINISHED) == 0) {
        table_delete(store, TABLE_BACKLOG);
        g_ptr_array_remove_index(backlog->spans, find_span(backlog, span->first_id));
        totals_of(store)->unsaved = true; /* it may have been the only record of the last id */
        return;
    }
    struct buffer *out = table_new_value(store);
    writer_number(out, span->last_id);
    writer_number(out, span->is_batch);
    for (int state = 0; state <= LAST_STORED; state++)
        writer_number(out, span->counts[state]);
    for (unsigned priority = 0; priority <= PRIORITY_LAST; priority++) {
        const struct span_tally *tally = &span->tallies[priority];
        if (tally->count > 0) {
            writer_number(out, priority);
            writer_number(out, tally->count);
            writer_number(out, tally->first);
            writer_number(out, tally->last);
        }
    }
    if (span->next_expiry) {
        writer_number(out, EXPIRY_FOLLOWS);
        writer_time(out, span->next_expiry);
    }
    table_put(store, TABLE_BACKLOG, buffer_bytes(out));
}

void backlog_flush(struct store *store)
{
    GPtrArray *dirty = backlogs_of(store)->dirty;
    for (guint i = 0; i < dirty->len; i++)
        save(store, dirty->pdata[i]);
    g_ptr_array_set_size(dirty, 0);
}

/* Returns whether they agree with the span's counts. Format 1 has none, and no priorities. */
static bool read_tallies(struct reader *in, struct span *span)
{
    uint64_t unfinished = sum(span->counts, BACKLOG_UNFINISHED);
    uint32_t width = (uint32_t)(span->last_id - span->first_id);
    struct span_tally tallies[PRIORITY_LAST + 1] = {0};
    if (in->left == 0)
        tallies[0] = (struct span_tally){(uint32_t)unfinished, 0, width};
    while (in->left > 0) {
        unsigned priority = reader_bounded(in, EXPIRY_FOLLOWS);
        if (priority == EXPIRY_FOLLOWS) {
            span->next_expiry = reader_time(in);
            break;
        }
        struct span_tally *tally = &tallies[priority];
        tally->count = reader_bounded(in, UINT32_MAX);
        tally->first = reader_bounded(in, width);
        tally->last = reader_bounded(in, width);
    }
    return set_tallies(span, tallies) == unfinished;
}

static void load(struct store *store)
{
    struct reader key = reader_of(buffer_bytes(&store->key));
    const char *type = reader_text(&key);
    struct span *span =
        add_span(backlog_of(store, type), table_key_number(store, TABLE_BACKLOG, strlen(type) + 1));

    struct reader in = reader_of(buffer_bytes(&store->value));
    span->last_id = reader_number(&in);
    span->is_batch = reader_bounded(&in, 1);
    for (int state = 0; state <= LAST_STORED; state++)
        change(store, span, (enum txnmon_state)state, reader_bounded(&in, UINT32_MAX));
    if (key.failed || !read_tallies(&in, span) || !reader_finished(&in))
        table_panic_damaged(store, TABLE_BACKLOG);
    backlogs_of(store)->next_expiry =
        backlog_earlier(backlog_next_expiry(store), span->next_expiry);
}

void backlog_open(struct store *store)
{
    struct backlogs *backlogs = store->memory[TABLE_BACKLOG] = g_new0(struct backlogs, 1);
    backlogs->by_type = g_hash_table_new(hash_type, same_type);
    backlogs->all = g_ptr_array_new_with_free_func(free_backlog);
    backlogs->dirty = g_ptr_array_new();
    backlog_reread(store);
}

void backlog_reread(struct store *store)
{
    struct backlogs *backlogs = backlogs_of(store);
    backlogs->total = 0;
    g_ptr_array_set_size(backlogs->dirty, 0);
    for (guint i = 0; i < backlogs->all->len; i++) {
        struct backlog *backlog = backlogs->all->pdata[i];
        memset(backlog->counts, 0, sizeof backlog->counts);
        memset(backlog->by_priority, 0, sizeof backlog->by_priority);
        g_ptr_array_set_size(backlog->spans, 0);
    }
    table_key_clear(store);
    while (table_seek_after(store, TABLE_BACKLOG, 0, &store->value))
        load(store);
}

uint64_t backlog_last_id(const struct store *store)
{
    const GPtrArray *all = backlogs_of(store)->all;
    uint64_t last_id = 0;
    for (guint i = 0; i < all->len; i++) {
        const GPtrArray *spans = ((const struct backlog *)all->pdata[i])->spans;
        if (spans->len > 0)
            last_id = MAX(last_id, ((const struct span *)spans->pdata[spans->len - 1])->last_id);
    }
    return last_id;
}

void backlog_close(struct store *store)
{
    struct backlogs *backlogs = backlogs_of(store);
    g_hash_table_unref(backlogs->by_type);
    g_ptr_array_unref(backlogs->all);
    g_ptr_array_unref(backlogs->dirty);
    g_free(backlogs);
}
