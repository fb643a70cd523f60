#include "monitors/subsystem/explain/unfinished_writers.h"

#include <inttypes.h>

#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "txnlib/json/flow_progress.h"

static bool is_write_to_come(struct store *store, json_object *part, const GPtrArray *writers)
{
    return part && member_count(part, "id") == 0 &&
           g_ptr_array_find((GPtrArray *)writers,
                            backlog_of(store, member_text(part, "transaction")), NULL);
}

static bool has_step_to_come(struct store *store, json_object *progress, const GPtrArray *writers)
{
    json_object *step;
    for (size_t i = 0; (step = flow_progress_step_at(progress, i)); i++)
        if ((flow_progress_is_left(progress, step) && is_write_to_come(store, step, writers)) ||
            is_write_to_come(store, flow_progress_undo_left(progress, step), writers))
            return true;
    return false;
}

static char *describe_flow(struct dispatcher *dispatcher, const GPtrArray *writers)
{
    struct store *store = dispatcher->site->store;
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    const GPtrArray *all = dispatcher->flow_queue->backlogs;
    for (guint i = 0; i < all->len; i++) {
        const struct flow *flow =
            refdata_flow(dispatcher->site->refdata, ((struct backlog *)all->pdata[i])->type);
        g_autoptr(json_object) progress = flow ? flow_new_progress(flow) : NULL;
        if (!flow || has_step_to_come(store, progress, writers))
            g_ptr_array_add(types, all->pdata[i]);
    }
    struct search search = work_search(store, 1, BACKLOG_UNFINISHED, types, INT64_MAX);
    for (struct entry entry; ledger_search(store, &search, &entry);) {
        g_autoptr(json_object) progress = flows_progress(dispatcher->flows, &entry);
        if (has_step_to_come(store, progress, writers))
            return g_strdup_printf("flow %" PRIu64
                                   " (%s) has a step to come whose program writes it",
                                   entry.transaction.id, entry.transaction.type);
    }
    return NULL;
}

char *unfinished_writers_describe(struct dispatcher *dispatcher, const char *file)
{
    struct store *store = dispatcher->site->store;
    if (!masterfiles_exists(store, file))
        return NULL;
    g_autoptr(GPtrArray) writers = g_ptr_array_new();
    uint64_t count = 0;
    const GPtrArray *all = backlog_all(store);
    for (guint i = 0; i < all->len; i++) {
        const struct type *type = ((struct backlog *)all->pdata[i])->owner;
        if (type && type->route &&
            masterfiles_has_writer(store, type->route->program, type->route->uses, file)) {
            g_ptr_array_add(writers, all->pdata[i]);
            count += backlog_count(all->pdata[i], BACKLOG_UNFINISHED);
        }
    }
    struct search search = work_search(store, 1, BACKLOG_UNFINISHED, writers, INT64_MAX);
    struct entry entry;
    if (!ledger_search(store, &search, &entry))
        return writers->len > 0 ? describe_flow(dispatcher, writers) : NULL;
    bool is_running = claims_find(dispatcher, entry.transaction.id);
    return g_strdup_printf("%" PRIu64 " transaction%s of programs that write it %s unfinished, the "
                           "first being %" PRIu64 " (%s, program %s, %s)",
                           count, count == 1 ? "" : "s", count == 1 ? "is" : "are",
                           entry.transaction.id, entry.transaction.type,
                           queue_type_of(&entry)->route->program->name,
                           state_name(is_running ? TXNMON_STATE_RUNNING : entry.state));
}
