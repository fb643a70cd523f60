/* Operations that show what files there are, where their keys are, and who waits for them. */
#include "monitors/subsystem/explain/lock_reason.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"

enum {
    MOST_STEPS = 1000
};

bool files_list(struct call *call)
{
    g_autoptr(GPtrArray) names = masterfiles_names(call->site);
    json_object *master = member_add_array(call->reply, "master");
    json_object *transaction = member_add_array(call->reply, "transaction");
    json_object *queues = member_add_array(call->reply, "queues");
    for (guint i = 0; i < names->len; i++)
        json_object_array_add(master, json_object_new_string(names->pdata[i]));
    for (guint i = 0; i < dispatcher_of(call)->queues->len; i++) {
        const struct queue *queue = dispatcher_of(call)->queues->pdata[i];
        json_object_array_add(queue->settings.single ? transaction : queues,
                              json_object_new_string(queue->settings.name));
    }
    return true;
}

/* A snapshot is read forwards only, so this finds where the menu's page before a key begins. */
bool files_step_back(struct call *call)
{
    const char *file = member_text(call->request, "file");
    const char *start = member_text(call->request, "key");
    if (!file || !text_is_name(file) || !start || !text_is_valid(start, LIMIT_KEY))
        return call_refuse(call, TXNMON_INVALID, "the file's name or the key is malformed");
    if (loads_are_applying(call->site->store))
        return request_await_load(call);
    g_autofree char *found = NULL;
    for (uint64_t left = MIN(member_count(call->request, "count"), MOST_STEPS); left > 0; left--) {
        const char *key = master_previous_key(call->site->store, file, found ? found : start);
        if (!key)
            break;
        g_free(found);
        found = g_strdup(key);
    }
    member_add_text(call->reply, "key", found);
    return true;
}

bool files_list_locks(struct call *call)
{
    lock_reason_list(member_add_array(call->reply, "waits"), dispatcher_of(call), 0);
    return true;
}
