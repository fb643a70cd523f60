#include "txnlib/store/tables/states.h"

#include "txnlib/model/state.h"
#include "txnlib/store/tables/table.h"

/* Each is a little-endian word: the seq above eight bits of state and flags. */
enum {
    STATE_MASK = 7,
    DETAILED = 8,
    SEQ_SHIFT = 8,

    PAGE_STATES = 64,
    CACHED_PAGES = 1024,
};

G_STATIC_ASSERT(STATE_COUNT == STATE_MASK + 1);

struct page {
    uint64_t number;
    bool loaded;
    bool dirty;
    uint64_t words[PAGE_STATES];
};

struct states {
    struct page pages[CACHED_PAGES]; /* a page's number picks its place */
    GPtrArray *dirty;
};

static struct states *states_of(const struct store *store)
{
    return store->memory[TABLE_STATES];
}

void states_open(struct store *store)
{
    store->memory[TABLE_STATES] = g_new0(struct states, 1);
    states_of(store)->dirty = g_ptr_array_new();
}

void states_close(struct store *store)
{
    g_ptr_array_unref(states_of(store)->dirty);
    g_free(states_of(store));
}

static void save(struct store *store, struct page *page)
{
    static const uint64_t blank[PAGE_STATES];
    if (!page->dirty)
        return;
    page->dirty = false;
    table_key_of(store, page->number);
    if (memcmp(page->words, blank, sizeof blank) == 0)
        table_delete(store, TABLE_STATES);
    else
        table_put(store, TABLE_STATES, (struct bytes){(char *)page->words, sizeof page->words});
}

static struct page *page_of(struct store *store, uint64_t id)
{
    uint64_t number = id / PAGE_STATES;
    struct page *page = &states_of(store)->pages[number % CACHED_PAGES];
    if (page->loaded && page->number == number)
        return page;

    save(store, page);
    *page = (struct page){.number = number, .loaded = true};
    table_key_of(store, number);
    if (table_get(store, TABLE_STATES, &store->value)) {
        if (store->value.size != sizeof page->words)
            table_panic_damaged(store, TABLE_STATES);
        memcpy(page->words, store->value.data, sizeof page->words);
    }
    return page;
}

struct stored_state states_get(struct store *store, uint64_t id)
{
    uint64_t word = GUINT64_FROM_LE(page_of(store, id)->words[id % PAGE_STATES]);
    return (struct stored_state){
        .state = (enum txnmon_state)(word & STATE_MASK),
        .detailed = word & DETAILED,
        .seq = word >> SEQ_SHIFT,
    };
}

void states_set(struct store *store, uint64_t id, struct stored_state stored)
{
    struct page *page = page_of(store, id);
    uint64_t word = stored.seq << SEQ_SHIFT | stored.state | (stored.detailed ? DETAILED : 0U);
    page->words[id % PAGE_STATES] = GUINT64_TO_LE(word);
    if (!page->dirty)
        g_ptr_array_add(states_of(store)->dirty, page);
    page->dirty = store->dirty = true;
}

void states_flush(struct store *store)
{
    GPtrArray *dirty = states_of(store)->dirty;
    for (guint i = 0; i < dirty->len; i++)
        save(store, dirty->pdata[i]);
    g_ptr_array_set_size(dirty, 0);
}
