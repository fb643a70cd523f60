/* The operation that accounts for the rows of batches. */
#include <inttypes.h>

#include "monitors/subsystem/dispatch/worker.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/store/tables/batches.h"
#include "txnlib/store/tables/reversals.h"

enum {
    PAGE_ITEMS = 100
};

/* A claim is not stored, so the backlog has such work as waiting. */
static void count_running(struct subsystem *subsystem, const struct batch *batch,
                          uint64_t counts[STATE_COUNT])
{
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(subsystem->dispatcher, &at));) {
        uint64_t id = claim_in_hand(worker);
        if (id - batch->first_id < batch->count &&
            ledger_state(subsystem->site->store, id) == TXNMON_STATE_WAITING) {
            counts[TXNMON_STATE_WAITING]--;
            counts[TXNMON_STATE_RUNNING]++;
        }
    }
}

/* It reads no transaction: what is not unfinished, skipped or rejected is done, purged or not. */
static json_object *describe_batch(struct subsystem *subsystem, const struct batch *batch)
{
    uint64_t counts[STATE_COUNT] = {
        [TXNMON_STATE_SKIPPED] = batch->skipped, [TXNMON_STATE_REJECTED] = batch->rejected};
    backlog_count_batch(subsystem->site->store, batch->first_id, counts);
    count_running(subsystem, batch, counts);
    uint64_t done = batch->count;
    for (int state = 0; state < STATE_COUNT; state++)
        done -= counts[state];
    counts[TXNMON_STATE_DONE] = done;

    json_object *object = json_object_new_object();
    member_add_count(object, "batch", batch->number);
    member_add_text(object, "source", *batch->source ? batch->source : NULL);
    member_add_text(object, "user", batch->user);
    member_add_time(object, "accepted_at", batch->accepted_at);
    member_add_time(object, "purged_at", batch->purged_at);
    member_add_count(object, "first_id", batch->first_id);
    member_add_count(object, "last_id", batch->first_id + batch->count - 1);
    member_add_count(object, "rows", batch->count + batch->grouped + batch->left_out);
    member_add_count(object, "left_out", batch->left_out);
    member_add_count(object, "grouped", batch->grouped);
    member_add_count(object, "accepted", batch->count);
    for (enum txnmon_state state = 0; state < (int)STATE_COUNT; state++)
        member_add_count(object, state_name(state), counts[state]);
    uint64_t reversal;
    uint64_t reversed =
        reversals_count(subsystem->site->store, batch->first_id, batch->count, &reversal);
    reversals_describe(subsystem->site->store, reversal, object);
    if (reversal)
        member_add_count(member_object(object, "reversed"), "transactions", reversed);
    return object;
}

static bool may_see(const struct call *call, const struct batch *batch)
{
    return call_may_see(call, &(struct transaction){.uid = batch->uid});
}

bool accounts_list_batches(struct call *call)
{
    struct store *store = call->site->store;
    json_object *list = member_add_array(call->reply, "batches");
    uint64_t number = member_count(call->request, "batch");
    struct batch batch;
    if (number > 0) {
        if (!batches_by_number(store, number, &batch) || !may_see(call, &batch))
            return call_refuse(call, TXNMON_NOT_FOUND, "there is no batch %" PRIu64, number);
        json_object_array_add(list, describe_batch(subsystem_of(call), &batch));
        return true;
    }
    uint64_t after = member_count(call->request, "after");
    int count = 0;
    for (; count < PAGE_ITEMS && batches_from(store, after + 1, &batch); count++) {
        after = batch.first_id + batch.count - 1;
        if (may_see(call, &batch))
            json_object_array_add(list, describe_batch(subsystem_of(call), &batch));
    }
    member_add_id(call->reply, "next", count == PAGE_ITEMS ? after : 0);
    return true;
}
