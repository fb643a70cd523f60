#include "monitors/subsystem/requests/batch.h"

#include <inttypes.h>

#include "monitors/subsystem/retention/retention.h"
#include "monitors/subsystem/work/token_check.h"
#include "refdata/settings/admission.h"
#include "txnlib/model/text.h"
#include "txnlib/store/ledger/staging.h"
#include "txnlib/wire/row.h"

/* A batch is published only if there is room to finish it. */
enum {
    SIZE_OF_COMPLETION = 32
};

struct incoming {
    const struct connection *connection;
    int64_t began_at;
    unsigned flags;
    struct stage *stage;
    struct batch batch;
    uint64_t rows;   /* with those that were left out */
    uint64_t digest; /* of all of them, where the batch has a token */
};

static GPtrArray *batches_of(const struct connection *connection)
{
    return ((struct requests *)connection->server->context)->batches;
}

/* The one that it is sending, or NULL. */
static struct incoming *incoming_of(const struct connection *connection)
{
    const GPtrArray *all = batches_of(connection);
    for (guint i = 0; connection->is_loading && i < all->len; i++)
        if (((struct incoming *)all->pdata[i])->connection == connection)
            return all->pdata[i];
    return NULL;
}

bool batch_owns_stage(const struct connection *connection, uint64_t stage)
{
    return incoming_of(connection) && batches_stage_number(incoming_of(connection)->stage) == stage;
}

bool batch_began_by(const struct requests *requests, int64_t time)
{
    for (guint i = 0; i < requests->batches->len; i++)
        if (((struct incoming *)requests->batches->pdata[i])->began_at <= time)
            return true;
    return false;
}

static void end(struct connection *connection)
{
    struct incoming *incoming = incoming_of(connection);
    g_ptr_array_remove_fast(batches_of(connection), incoming);
    g_free(incoming);
    connection->is_loading = false;
    site_turn_by(connection->server->site, 0); /* others may have waited for its tokens */
}

void batch_abandon(struct connection *connection)
{
    const struct requests *requests = connection->server->context;
    if (!incoming_of(connection))
        return;
    batches_abandon(connection->server->site->store, incoming_of(connection)->stage);
    retention_reclaim(requests->subsystem->retention);
    end(connection);
}

static void acknowledge(struct call *call)
{
    struct buffer *out = connection_output_unsynced(call->connection);
    frame_end(out, frame_begin(out, FRAME_REPLY, call->tag));
}

/* Two batches that staged each other's tokens could each wait for the other, so they take turns. */
static bool has_other_with_tokens(const struct connection *connection)
{
    const GPtrArray *all = batches_of(connection);
    for (guint i = 0; i < all->len; i++) {
        const struct incoming *incoming = all->pdata[i];
        if (incoming->flags & BATCH_ROW_TOKENS && incoming->batch.uid == connection->peer.uid)
            return true;
    }
    return false;
}

enum request_progress batch_begin(struct call *call, struct reader *body)
{
    struct connection *connection = call->connection;
    unsigned flags = reader_bounded(body, BATCH_AGAIN | BATCH_DRY_RUN | BATCH_ROW_TOKENS |
                                              BATCH_COUNTS_RECORDS | BATCH_OF_REJECTED);
    const char *source = reader_text(body);
    const char *token = reader_text(body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    batch_abandon(connection);
    if (flags & BATCH_ROW_TOKENS && has_other_with_tokens(connection))
        return REQUEST_NOT_YET;
    if (!text_is_valid(token, LIMIT_LABEL)) {
        call_refuse(call, TXNMON_INVALID, "the token must be UTF-8 within the limit of 512 bytes");
        return REQUEST_DONE;
    }
    if (!call_has_room(call, 0))
        return REQUEST_DONE;

    struct incoming *incoming = g_new0(struct incoming, 1);
    incoming->connection = connection;
    connection->is_loading = true;
    incoming->began_at = call->site->now;
    incoming->flags = flags;
    incoming->stage = batches_begin(call->site->store);
    incoming->batch.uid = connection->peer.uid;
    incoming->batch.counts_records = flags & BATCH_COUNTS_RECORDS;
    g_autofree char *name = g_utf8_make_valid(source, (gssize)strnlen(source, LIMIT_KEY / 3));
    g_strlcpy(incoming->batch.source, name, sizeof incoming->batch.source);
    g_strlcpy(incoming->batch.user, connection->user, sizeof incoming->batch.user);
    g_strlcpy(incoming->batch.token, token, sizeof incoming->batch.token);
    g_ptr_array_add(batches_of(connection), incoming);
    acknowledge(call);
    return REQUEST_DONE;
}

static void refuse_row(struct call *call, enum txnmon_status status, const struct transaction *row,
                       const char *fault)
{
    call_refuse(call, status, "%s %" PRIu64 ": %s", row->line ? "line" : "transaction",
                row->line ? row->line : incoming_of(call->connection)->rows, fault);
}

static void add_row(struct call *call, struct transaction row)
{
    struct incoming *incoming = incoming_of(call->connection);
    struct store *store = call->site->store;
    connection_stamp(call->connection, &row);
    g_autofree char *fault = admission_check(subsystem_of(call)->work->admission, &row);
    if (++incoming->rows > LIMIT_BATCH && !fault)
        fault = g_strdup("the batch has more than the limit of 100,000,000 transactions");
    if (*row.token && !(incoming->flags & BATCH_ROW_TOKENS) && !fault)
        fault = g_strdup("it has a token, but the batch was not begun as one whose rows do");
    if (fault) {
        refuse_row(call, TXNMON_INVALID, &row, fault);
        return;
    }
    incoming->batch.grouped += MAX(row.records.count, 1) - 1;
    if (*incoming->batch.token)
        incoming->digest = incoming->digest * 31 + tokens_digest(&row);

    struct token token;
    enum token_finding finding = token_check(store, &row, TOKEN_WITH_BATCH, &token);
    /* A file that is merely sent again must not run its rejected rows again. */
    bool is_meant = finding == TOKEN_CLASHES ||
                    (finding == TOKEN_IS_REPEAT && incoming->flags & BATCH_OF_REJECTED);
    if (finding == TOKEN_IS_NEW) {
        batches_add(store, incoming->stage, &row);
    } else if (is_meant && tokens_is_of_rejected(store, &token)) {
        batches_add(store, incoming->stage, &row);
        tokens_keep_former(store, row.uid, row.token, &token);
    } else if (finding == TOKEN_IS_REPEAT) {
        incoming->batch.left_out++;
    } else {
        g_autofree char *clash = token_check_describe(row.token, &token);
        refuse_row(call, token.kind == TOKEN_STAGED ? TXNMON_INVALID : TXNMON_REFUSED, &row, clash);
    }
}

static bool has_batch(struct call *call)
{
    return incoming_of(call->connection) ||
           !call_refuse(call, TXNMON_REFUSED, "no batch is being loaded");
}

enum request_progress batch_add_rows(struct call *call, struct reader *body)
{
    struct transaction row = TRANSACTION_EMPTY;
    if (has_batch(call) && call_has_room(call, body->left))
        while (body->left > 0 && !call->refused && row_read(body, &row))
            add_row(call, row);
    if (body->failed)
        return REQUEST_MALFORMED;
    if (call->refused)
        batch_abandon(call->connection);
    else
        acknowledge(call);
    return REQUEST_DONE_YIELD;
}

static void reply(struct call *call, const struct batch *batch, bool repeated)
{
    const uint64_t numbers[] = {batch->number, batch->first_id, batch->count, batch->left_out,
                                repeated};
    call_reply_numbers(call, numbers, G_N_ELEMENTS(numbers));
}

static void answer_known_token(struct call *call, const struct batch *batch,
                               const struct token *token)
{
    struct batch first;
    uint64_t digest =
        tokens_digest_bytes((struct bytes){batch->fingerprint, batch->fingerprint_size});
    if (token->kind == TOKEN_OF_BATCH && token->digest == digest &&
        batches_by_number(call->site->store, token->number, &first)) {
        reply(call, &first, true);
    } else {
        g_autofree char *clash = token_check_describe(batch->token, token);
        call_refuse(call, TXNMON_REFUSED, "%s", clash);
    }
}

static void refuse_repeat(struct call *call, const struct batch *first)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(first->accepted_at / SECOND);
    g_autofree char *when = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");
    call_refuse(call, TXNMON_REFUSED,
                "this was already loaded as batch %" PRIu64 " (%s, ids %" PRIu64 " to %" PRIu64
                ", by %s at %s). Nothing was accepted; give --again to post it a second time",
                first->number, first->source, first->first_id, first->first_id + first->count - 1,
                first->user, when);
}

enum request_progress batch_publish(struct call *call, struct reader *body)
{
    struct store *store = call->site->store;
    struct bytes given = reader_bytes(body);
    if (!reader_finished(body) || given.size > BATCH_FINGERPRINT_SIZE)
        return REQUEST_MALFORMED;
    if (!has_batch(call))
        return REQUEST_DONE;

    /* A token needs some account of the content, even from a client that gives none. */
    struct incoming *incoming = incoming_of(call->connection);
    struct batch *batch = &incoming->batch;
    uint64_t digest = GUINT64_TO_LE(incoming->digest);
    struct bytes fingerprint =
        given.size == 0 && *batch->token ? (struct bytes){(char *)&digest, sizeof digest} : given;
    memcpy(batch->fingerprint, fingerprint.data, fingerprint.size);
    batch->fingerprint_size = fingerprint.size;
    batch->count = batches_stage_count(incoming->stage);

    struct token token;
    struct batch first;
    if (*batch->token &&
        tokens_find_taken(store, batch->uid, batch->token, TOKEN_WITH_BATCH, &token)) {
        if (token.kind == TOKEN_STAGED && !batch_owns_stage(call->connection, token.stage))
            return REQUEST_NOT_YET;
        answer_known_token(call, batch, &token);
    } else if (!(incoming->flags & (BATCH_AGAIN | BATCH_ROW_TOKENS)) &&
               batches_by_fingerprint(store, given, incoming->flags & BATCH_OF_REJECTED, &first)) {
        refuse_repeat(call, &first);
    } else if (incoming->flags & BATCH_DRY_RUN || batch->count == 0) {
        reply(call, batch, false);
    } else if (call_has_room(call, batch->count * SIZE_OF_COMPLETION)) {
        batch->accepted_at = clock_wall();
        batches_publish(store, incoming->stage, batch);
        log_event(call->site->log, LOG_SUBSYSTEM, batch->first_id,
                  "batch %" PRIu64 " of %" PRIu64 " transactions accepted from %s: %s",
                  batch->number, batch->count, batch->user, batch->source);
        reply(call, batch, false);
        end(call->connection);
    }
    batch_abandon(call->connection);
    return REQUEST_DONE;
}
