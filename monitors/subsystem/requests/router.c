#include "monitors/subsystem/requests/router.h"

#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/lifecycle/following.h"
#include "monitors/subsystem/requests/batch.h"
#include "monitors/subsystem/requests/history.h"
#include "monitors/subsystem/requests/inquiry.h"
#include "monitors/subsystem/requests/load.h"
#include "monitors/subsystem/requests/load_history.h"
#include "monitors/subsystem/requests/repair.h"
#include "monitors/subsystem/requests/snapshot.h"
#include "monitors/subsystem/requests/takeover.h"
#include "monitors/subsystem/requests/topics.h"

enum {
    /* What a submitter or a reader may ask for can wait, and is kept meanwhile. */
    LARGEST_INQUIRY = 16 * KIB,
    MOST_INQUIRY_MEMBERS = 20,
};

/* What a request needs of a site with replication. */
enum need {
    CHANGES,
    COPIES, /* it looks, and a store that leads keeps a note of that */
    LOOKS,
    NOTHING,
};

static const struct operation {
    const char *name;
    call_step *step;
    enum role role; /* the least that may ask for it */
    enum need need;
} operations[] = {
    {"backup", maintenance_backup, ROLE_OPERATOR, COPIES},
    {"batches", accounts_list_batches, ROLE_SUBMITTER, LOOKS},
    {"business_close", business_date_close, ROLE_READER, LOOKS},
    {"business_days", business_date_list, ROLE_READER, LOOKS},
    {"cancel", monitors_cancel, ROLE_OPERATOR, CHANGES},
    {"check", reference_check, ROLE_OPERATOR, LOOKS},
    {"compact", purge_compact, ROLE_OPERATOR, CHANGES},
    {"compare", compare_read_page, ROLE_OWNER, LOOKS},
    {"compare_token", compare_check_token, ROLE_OWNER, LOOKS},
    {"edit", edit_transaction, ROLE_OPERATOR, CHANGES},
    {"end_of_day_advance", end_of_day_advance, ROLE_OPERATOR, CHANGES},
    {"end_of_day_attend", end_of_day_acquire, ROLE_OPERATOR, CHANGES},
    {"end_of_day_end", end_of_day_end, ROLE_OPERATOR, CHANGES},
    {"files", files_list, ROLE_READER, LOOKS},
    {"get", lookup_get, ROLE_READER, LOOKS},
    {"health", health_report, ROLE_SUBMITTER, NOTHING},
    {"hold_job", jobs_hold, ROLE_OPERATOR, CHANGES},
    {"hold_queue", repair_hold_queue, ROLE_OPERATOR, CHANGES},
    {"idle", waiting_for_idle, ROLE_SUBMITTER, LOOKS},
    {"initiate", monitors_initiate, ROLE_OPERATOR, CHANGES},
    {"jobs", jobs_list, ROLE_SUBMITTER, LOOKS},
    {"journal", history_read_page, ROLE_READER, LOOKS},
    {"keep_journal", maintenance_keep_journal, ROLE_OWNER, COPIES},
    {"keep_logs", maintenance_keep_logs, ROLE_OWNER, COPIES},
    {"layout", reference_layout, ROLE_SUBMITTER, LOOKS},
    {"list", listing_list, ROLE_SUBMITTER, LOOKS},
    {"load", load_history_read, ROLE_READER, LOOKS},
    {"load_abandon", master_load_give_up, ROLE_OPERATOR, CHANGES},
    {"load_begin", master_load_begin, ROLE_OPERATOR, CHANGES},
    {"load_changes", master_load_read_changes, ROLE_OPERATOR, CHANGES},
    {"load_lock", master_load_lock, ROLE_OPERATOR, CHANGES},
    {"load_publish", master_load_publish, ROLE_OPERATOR, CHANGES},
    {"loads", load_history_list, ROLE_READER, LOOKS},
    {"locks", files_list_locks, ROLE_READER, LOOKS},
    {"master_back", files_step_back, ROLE_READER, LOOKS},
    {"may_change", control_may_change, ROLE_SUBMITTER, CHANGES},
    {"messages", listing_messages, ROLE_SUBMITTER, LOOKS},
    {"metrics", metrics_report, ROLE_SUBMITTER, NOTHING},
    {"names", reference_names, ROLE_READER, LOOKS},
    {"note_backup", maintenance_note_backup, ROLE_OWNER, COPIES},
    {"purge", purge_finished, ROLE_OPERATOR, CHANGES},
    {"read", lookup_read, ROLE_READER, LOOKS},
    {"reference", reference_report, ROLE_READER, LOOKS},
    {"reload", control_reload, ROLE_OPERATOR, NOTHING},
    {"reopen", monitors_reopen, ROLE_OPERATOR, CHANGES},
    {"repair", repair_transactions, ROLE_OPERATOR, CHANGES},
    {"reports", maintenance_read_reports, ROLE_OPERATOR, LOOKS},
    {"run_job", jobs_run, ROLE_OPERATOR, CHANGES},
    {"send", monitors_send_message, ROLE_OPERATOR, CHANGES},
    {"set_business_date", business_date_correct, ROLE_OPERATOR, CHANGES},
    {"show", listing_show, ROLE_SUBMITTER, LOOKS},
    {"snapshot", snapshots_begin, ROLE_READER, LOOKS},
    {"start", control_start, ROLE_OPERATOR, NOTHING},
    {"status", status_report, ROLE_SUBMITTER, NOTHING},
    {"stop", control_stop, ROLE_OPERATOR, NOTHING},
    {"stream", control_stream, ROLE_SUBMITTER, NOTHING},
    {"takeover", takeover_ask, ROLE_OPERATOR, NOTHING},
    {"trial", trial_prepare, ROLE_OWNER, LOOKS},
    {"trial_follow_ons", trial_check_follow_ons, ROLE_OWNER, LOOKS},
    {"trim_journal", purge_journal, ROLE_OPERATOR, CHANGES},
    {"verify", maintenance_verify, ROLE_OPERATOR, COPIES},
    {"wait", waiting_for_range, ROLE_SUBMITTER, LOOKS},
    {"yield", control_yield, ROLE_OPERATOR, NOTHING},
};

static const struct operation *find_operation(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (g_strcmp0(name, operations[i].name) == 0)
            return &operations[i];
    return NULL;
}

static json_object *parse(const char *text)
{
    json_tokener *tokener = json_tokener_new_ex(LIMIT_JSON_DEPTH);
    json_object *request = json_tokener_parse_ex(tokener, text, -1);
    json_tokener_free(tokener);
    return request;
}

static bool is_plain(json_object *request, size_t size)
{
    json_object_iter member;
    json_object_object_foreachC(request, member)
    {
        if (json_object_is_type(member.val, json_type_array) ||
            json_object_is_type(member.val, json_type_object))
            return false;
    }
    return size <= LARGEST_INQUIRY && json_object_object_length(request) <= MOST_INQUIRY_MEMBERS;
}

/* A command that looks may follow one that changed something, and so is not "refused". */
static enum txnmon_status status_for(const struct replication *replication, enum need need)
{
    if (replication->news.role.role != SITE_PRIMARY)
        return TXNMON_REFUSED;
    return need == LOOKS ? TXNMON_UNREACHABLE : TXNMON_UNAVAILABLE;
}

/* One that has had no commit would be given an id that is not its primary's. */
static bool may_copy_unnoted(struct store *store)
{
    g_autofree char *id = store_id(store);
    return id && store_is_following(store);
}

/* False if the request is to wait, or is refused. */
static bool admit(struct call *call, enum need need)
{
    const struct replication *replication = subsystem_of(call)->replication;
    g_autofree char *obstacle = replication_obstacle(replication);
    bool looks = need == LOOKS || (need == COPIES && may_copy_unnoted(call->site->store));
    if (!obstacle || (looks && replication_may_look(replication)))
        return true;
    call->is_unsynced = true;
    if (need != NOTHING && replication_is_overdue(replication) &&
        (store_is_following(call->site->store) || !connection_is_own(call->connection))) {
        batch_abandon(call->connection);
        call->connection->stream_broken = call->connection->is_stream;
        call_refuse(call, status_for(replication, need), "%s", obstacle);
    }
    return need == NOTHING;
}

/* So that a connection that stays open sees on a standby what the primary has acknowledged. */
static void catch_up(struct call *call)
{
    replication_keep_up(subsystem_of(call)->replication);
    following_refresh(subsystem_of(call));
}

static enum request_progress serve_operation(struct call *call, struct reader *body)
{
    static const char *const others[] = {
        [ROLE_READER] = ", its operator_group and its reader_group",
        [ROLE_OPERATOR] = " and its operator_group",
        [ROLE_OWNER] = "",
    };
    /* Parsed JSON takes many times the room of its text, and only an edit needs much. */
    size_t largest = connection_role(call->connection) >= ROLE_OPERATOR ? LIMIT_VALUE : 64 * KIB;
    size_t size = body->left;
    const char *text = reader_text(body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    g_autoptr(json_object) request = size <= largest ? parse(text) : NULL;
    const struct operation *operation = find_operation(member_text(request, "op"));

    if (!operation || (operation->role < ROLE_OPERATOR && !is_plain(request, size))) {
        call_refuse(call, TXNMON_INVALID, "the operation is unknown, malformed or too large");
    } else if (connection_role(call->connection) < operation->role) {
        call_refuse(call, TXNMON_DENIED, "permission denied: that is for the site's owner%s",
                    others[operation->role]);
    } else if (!admit(call, operation->need)) {
        return call->refused ? REQUEST_DONE_YIELD : REQUEST_NOT_YET;
    } else {
        /* The operation must see all that is finished. */
        if (operation->need == LOOKS && !member_count(request, "after"))
            catch_up(call);
        results_collect_all(dispatcher_of(call));
        call->deadline = call->site->now + member_seconds(request, "timeout");
        call->request = g_steal_pointer(&request);
        call->reply = json_object_new_object();
        call->step = operation->step;
        call_run(call);
    }
    return REQUEST_DONE_YIELD;
}

static bool submits(enum frame_kind kind)
{
    return kind == FRAME_SUBMIT || kind == FRAME_CALL || kind == FRAME_BATCH_BEGIN ||
           kind == FRAME_BATCH_ROWS || kind == FRAME_BATCH_PUBLISH;
}

enum request_progress router_serve(struct connection *connection, const struct frame *frame)
{
    static request_function *const functions[] = {
        [FRAME_SUBMIT] = submit_one,
        [FRAME_CALL] = submit_and_wait,
        [FRAME_WAIT] = inquiry_wait,
        [FRAME_FOLLOW] = inquiry_follow,
        [FRAME_FIND_TOKEN] = inquiry_find_token,
        [FRAME_BATCH_BEGIN] = batch_begin,
        [FRAME_BATCH_ROWS] = batch_add_rows,
        [FRAME_BATCH_PUBLISH] = batch_publish,
        [FRAME_LOAD_PAGE] = master_load_add_page,
        [FRAME_OPERATE] = serve_operation,
        [FRAME_SERVICE_OPEN] = requests_open_service,
        [FRAME_SERVICE_REPORT] = requests_take_report,
        [FRAME_SERVICE_CURSOR] = requests_store_cursor,
        [FRAME_SNAPSHOT_PAGE] = snapshots_read_page,
        [FRAME_CLAIM_WORK] = claims_take,
        [FRAME_EXTEND] = claims_extend,
        [FRAME_FINISH] = claims_finish,
        [FRAME_GIVE_BACK] = claims_give_back,
    };
    if (frame->kind >= G_N_ELEMENTS(functions) || !functions[frame->kind])
        return REQUEST_MALFORMED;

    struct call call = call_of(connection, frame);
    struct reader body = reader_of(frame->body);
    following_refresh(subsystem_of(&call));
    if (connection_role(connection) == ROLE_NONE) {
        call_refuse(&call, TXNMON_DENIED,
                    "permission denied: this user may no longer use the site");
        return REQUEST_DONE;
    }
    if (submits(frame->kind) && !access_may_submit(&connection->peer, call.site->refdata)) {
        batch_abandon(connection);
        call_refuse(&call, TXNMON_DENIED,
                    "permission denied: %sto submit, a user must be in the site's submit_group",
                    connection_role(connection) == ROLE_READER ? "the reader_group only looks; "
                                                               : "");
        return REQUEST_DONE;
    }
    bool looks = frame->kind == FRAME_WAIT || frame->kind == FRAME_FOLLOW ||
                 frame->kind == FRAME_FIND_TOKEN || frame->kind == FRAME_SNAPSHOT_PAGE ||
                 frame->kind == FRAME_SERVICE_OPEN;
    if (frame->kind != FRAME_OPERATE && !admit(&call, looks ? LOOKS : CHANGES))
        return call.refused ? REQUEST_DONE : REQUEST_NOT_YET;
    if (frame->kind == FRAME_WAIT || frame->kind == FRAME_FIND_TOKEN)
        catch_up(&call);
    return functions[frame->kind](&call, &body);
}
