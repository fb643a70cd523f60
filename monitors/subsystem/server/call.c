#include "monitors/subsystem/server/call.h"

#include "refdata/syntax/suggest.h"
#include "txnlib/model/limits.h"
#include "txnlib/wire/writer.h"

enum {
    PAGE_SIZE = 256 * KIB,
    READ_IN_A_STEP = MIB,
    READ_FOR_A_MICROSECOND_OF_REST = 32,
};

struct call call_of(struct connection *connection, const struct frame *frame)
{
    return (struct call){
        .site = connection->server->site,
        .connection = connection,
        .tag = frame->tag,
        .deadline = LOOP_NEVER,
    };
}

static void release(struct call *call)
{
    if (call->state)
        call->free_state(call->state);
    json_object_put(call->request);
    json_object_put(call->reply);
    buffer_release(&call->attached);
}

static struct buffer *output_of(const struct call *call)
{
    return call->is_unsynced ? connection_output_unsynced(call->connection)
                             : connection_output(call->connection);
}

void call_send_reply(struct call *call)
{
    struct buffer *out = output_of(call);
    size_t start = frame_begin(out, FRAME_REPLY, call->tag);
    writer_text(out, member_line(call->reply));
    frame_end(out, start);
}

/* The reply before it has already waited for the commit. */
static bool send_page(struct call *call)
{
    struct buffer *out = connection_output_unsynced(call->connection);
    size_t size = MIN(call->attached.size - call->cursor, PAGE_SIZE);
    size_t start = frame_begin(out, FRAME_REPLY, call->tag);
    buffer_append(out, call->attached.data + call->cursor, size);
    frame_end(out, start);
    call->cursor += size;
    if (call->cursor < call->attached.size)
        site_turn_by(call->site, 0);
    return call->cursor == call->attached.size;
}

static bool take_step(struct call *call)
{
    call->read_before = store_totals(call->site->store)->bytes_read;
    if (!call->step(call))
        return false;
    if (!call->reply || call->refused)
        return true;
    if (call->attached.failed)
        return call_refuse(call, TXNMON_NO_MEMORY, "the subsystem has no memory for the reply");
    if (call->attached.size == 0) {
        call_send_reply(call);
        return true;
    }
    member_add_count(call->reply, "attached", call->attached.size);
    call_send_reply(call);
    g_clear_pointer(&call->reply, json_object_put);
    call->cursor = 0;
    call->step = send_page;
    return send_page(call);
}

void call_run(struct call *call)
{
    if (take_step(call)) {
        release(call);
        return;
    }
    struct call *kept = g_memdup2(call, sizeof *call);
    kept->link = (GList){.data = kept};
    g_queue_push_tail_link(&call->connection->server->calls, &kept->link);
    connection_count_call(call->connection, 1);
}

static void discard(struct call *call)
{
    g_queue_unlink(&call->connection->server->calls, &call->link);
    connection_count_call(call->connection, -1);
    release(call);
    g_free(call);
}

void calls_resume(struct server *server)
{
    for (GList *link = server->calls.head, *next; link; link = next) {
        struct call *call = link->data;
        next = link->next;
        if (!connection_is_behind(call->connection) &&
            site_reached(call->site, call->rests_until) && take_step(call))
            discard(call);
    }
}

void calls_cancel(struct connection *connection)
{
    for (GList *link = connection->server->calls.head, *next; connection->waiting_calls > 0;
         link = next) {
        next = link->next;
        if (((struct call *)link->data)->connection == connection)
            discard(link->data);
    }
}

bool call_is_late(struct call *call)
{
    return site_reached(call->site, call->deadline);
}

static uint64_t read_in_step(const struct call *call)
{
    return store_totals(call->site->store)->bytes_read - call->read_before;
}

bool call_has_read_enough(const struct call *call)
{
    return read_in_step(call) >= READ_IN_A_STEP;
}

void call_rest(struct call *call)
{
    if (!call_has_read_enough(call))
        return;
    call->rests_until =
        call->site->now + (int64_t)(read_in_step(call) / READ_FOR_A_MICROSECOND_OF_REST);
    site_turn_by(call->site, call->rests_until);
}

bool call_refuse(struct call *call, enum txnmon_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(message, -1);

    struct buffer *out = output_of(call);
    size_t start = frame_begin(out, FRAME_REFUSAL, call->tag);
    writer_number(out, status);
    writer_text(out, valid);
    frame_end(out, start);
    return call->refused = true;
}

bool call_refuse_name(struct call *call, enum txnmon_status status, const char *what,
                      const char *name, GPtrArray *names)
{
    g_ptr_array_add(names, NULL);
    g_autofree char *message =
        suggest_unknown_name(what, name ? name : "", (const char *const *)names->pdata);
    return call_refuse(call, status, "%s", message);
}

void call_reply_numbers(struct call *call, const uint64_t *numbers, size_t count)
{
    struct buffer *out = connection_output(call->connection);
    size_t start = frame_begin(out, FRAME_REPLY, call->tag);
    for (size_t i = 0; i < count; i++)
        writer_number(out, numbers[i]);
    frame_end(out, start);
}

bool call_may_see(const struct call *call, const struct transaction *transaction)
{
    return transaction->uid == call->connection->peer.uid ||
           connection_role(call->connection) >= ROLE_READER ||
           (transaction->type &&
            access_may_claim(&call->connection->peer, call->site->refdata, transaction->type));
}

bool call_has_room(struct call *call, size_t size)
{
    struct site *site = call->site;
    bool has_room = site_has_room(site, size);
    if (has_room == call->connection->server->was_full)
        log_event(site->log, LOG_SUBSYSTEM, 0, "%s %s", store_short_disk(site->store).name,
                  has_room ? "has room again; accepting work"
                           : "is nearly full; refusing new work");
    call->connection->server->was_full = !has_room;
    if (has_room)
        return true;
    struct short_disk disk = store_short_disk(site->store);
    call_refuse(call, TXNMON_NO_SPACE,
                "%s is nearly full (%" PRIu64 " MiB free; see min_free_mb), and "
                "the rest is kept for accepted work. Free some space or %s",
                disk.name, disk.free_bytes / MIB, disk.remedy);
    return false;
}
