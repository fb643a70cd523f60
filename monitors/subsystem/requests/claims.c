/* Claiming remote work, and ending a claim. */
#include <inttypes.h>

#include "monitors/subsystem/dispatch/leases.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/explain/wait_reason.h"
#include "monitors/subsystem/requests/topics.h"
#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/wire/report.h"
#include "txnlib/wire/row.h"
#include "txnlib/wire/writer.h"

#define USUAL_LEASE (300 * SECOND)

enum {
    LARGEST_REPLY = MIB
};

/* A request for work, while it waits. */
struct asked {
    char type[LIMIT_NAME + 1];
    char key[LIMIT_KEY + 1];
    char origin[LIMIT_LABEL + 1];
    uint64_t id;
    int64_t lease;
    uint64_t most;
};

static bool may_claim(struct call *call, const char *type)
{
    return access_may_claim(&call->connection->peer, call->site->refdata, type) ||
           !call_refuse(call, TXNMON_DENIED,
                        "permission denied: work of type %s is for the site's owner, its "
                        "operator_group and the claim_group of its program",
                        type);
}

static bool check_lease(struct call *call, uint64_t milliseconds)
{
    return milliseconds <= LIMIT_LEASE_DAYS * DAY / MILLISECOND ||
           !call_refuse(call, TXNMON_INVALID, "a lease can be at most %d days; extend it meanwhile",
                        LIMIT_LEASE_DAYS);
}

/* Refuses the call unless the type is one of a remote program. */
static const struct type *find_type(struct call *call, const char *type)
{
    const struct refdata *refdata = call->site->refdata;
    const struct program *program = refdata_program_for_type(refdata, type);
    if (program && program->kind == PROGRAM_REMOTE)
        return backlog_of(call->site->store, type)->owner;
    if (program || refdata_flow(refdata, type)) {
        call_refuse(call, TXNMON_INVALID, "type %s cannot be claimed: %s", type,
                    program ? "its program does not have remote = true"
                            : "it is a flow; claim the type of one of its steps");
        return NULL;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < refdata->programs->len; i++) {
        program = refdata->programs->pdata[i];
        for (char **name = program->types; program->kind == PROGRAM_REMOTE && *name; name++)
            g_ptr_array_add(names, *name);
    }
    call_refuse_name(call, TXNMON_NOT_FOUND, "remote type", type, names);
    return NULL;
}

/* An id stands for its type and its key. */
static bool look_up_id(struct call *call, struct asked *asked)
{
    struct entry entry;
    if (!request_load(call, asked->id, &entry))
        return false;
    if (*asked->type && !text_same_name(asked->type, entry.transaction.type))
        return !call_refuse(call, TXNMON_INVALID, "transaction %" PRIu64 " is of type %s, not %s",
                            asked->id, entry.transaction.type, asked->type);
    g_strlcpy(asked->type, entry.transaction.type, sizeof asked->type);
    g_strlcpy(asked->key, entry.transaction.key, sizeof asked->key);
    return true;
}

static char *explain_one(struct call *call, uint64_t id)
{
    struct entry entry;
    work_load(call->site->store, id, &entry);
    g_autofree char *cause = wait_reason_describe(dispatcher_of(call), &entry);
    return g_strdup_printf(
        "transaction %" PRIu64 " is %s%s%s", id, state_name(entry.state),
        cause ? (entry.state == TXNMON_STATE_WAITING ? " for " : ", and waits for ") : "",
        cause ? cause : "");
}

static char *explain_none(struct call *call, const struct asked *asked, struct route *route)
{
    const struct queue *queue = route->queue;
    if (leases_count(queue->dispatcher->leases) >= LIMIT_LEASES)
        return g_strdup("the site has its limit of 100,000 open claims; finish some first");
    if (remote_waits_for_rate(route))
        return g_strdup_printf("it is too soon for program %s, whose max_rate is %g a second; "
                               "claim again later, or wait for work",
                               route->program->name, route->program->max_rate);
    if (asked->id)
        return explain_one(call, asked->id);
    g_autofree char *cause = wait_reason_of_offer(queue);
    if (cause)
        return g_strdup_printf("work of type %s waits for %s", asked->type, cause);
    return g_strdup_printf("no work of type %s%s%s is ready to be claimed", asked->type,
                           *asked->key ? " with the key " : "", asked->key);
}

static void write_claim(struct call *call, const struct asked *asked, uint64_t id,
                        struct buffer *out)
{
    const struct claimant claimant = {call->connection->user, asked->origin, asked->lease};
    char claim[REMOTE_CLAIM_SIZE];
    struct entry entry;
    struct report report;
    work_load(call->site->store, id, &entry);
    remote_claim(&entry, &claimant, claim);
    wait_reason_report(dispatcher_of(call), &entry, &report);
    writer_text(out, claim);
    report_write(out, &report);
}

static bool take_step(struct call *call)
{
    struct asked *asked = call->state;
    if (asked->id && !look_up_id(call, asked))
        return true;
    const struct wanted wanted = {find_type(call, asked->type), asked->id, asked->key};
    if (!wanted.type || !may_claim(call, asked->type))
        return true;
    bool is_searching = false;
    struct buffer claims = {0};
    uint64_t id;
    for (uint64_t count = 0; count < asked->most && claims.size < LARGEST_REPLY &&
                             (id = remote_next(&wanted, &is_searching));
         count++)
        write_claim(call, asked, id, &claims);
    if (claims.size == 0 && is_searching)
        site_turn_by(call->site, 0);
    if (claims.size == 0 && (is_searching || !call_is_late(call)))
        return false;

    g_autofree char *none = claims.size ? NULL : explain_none(call, asked, wanted.type->route);
    struct buffer *out = connection_output(call->connection);
    size_t start = frame_begin(out, FRAME_REPLY, call->tag);
    writer_text(out, none ? none : "");
    buffer_append(out, claims.data, claims.size);
    frame_end(out, start);
    buffer_release(&claims);
    return true;
}

static bool read_text(struct reader *body, char *text, size_t size)
{
    const char *given = reader_text(body);
    g_strlcpy(text, given, size);
    return text_is_valid(given, size - 1);
}

enum request_progress claims_take(struct call *call, struct reader *body)
{
    struct asked asked;
    bool is_text = read_text(body, asked.type, sizeof asked.type);
    asked.id = reader_number(body);
    is_text &= read_text(body, asked.key, sizeof asked.key);
    is_text &= read_text(body, asked.origin, sizeof asked.origin);
    uint64_t lease = reader_number(body);
    asked.most = reader_number(body);
    request_read_timeout(call, body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    if (!is_text) {
        call_refuse(
            call, TXNMON_INVALID,
            "a type, key or origin must be UTF-8, and within its limit of %d, %d or %d bytes",
            LIMIT_NAME, LIMIT_KEY, LIMIT_LABEL);
    } else if (check_lease(call, lease)) {
        asked.lease = lease ? (int64_t)lease * MILLISECOND : USUAL_LEASE;
        asked.most = CLAMP(asked.most, 1, LIMIT_CLAIM);
        call->state = g_memdup2(&asked, sizeof asked);
        call->free_state = g_free;
        call->step = take_step;
        call_run(call);
    }
    return REQUEST_DONE_YIELD;
}

/* It refuses the call unless the claim is open, or has had this answer. */
static enum claim_standing load_claim(struct call *call, const char *claim,
                                      const struct result *answer, struct entry *entry)
{
    static const char *const causes[] = {
        [CLAIM_ANSWERED_OTHERWISE] = "has already ended, with another answer",
        [CLAIM_LAPSED] = "has lapsed",
        [CLAIM_INTERRUPTED] = "was interrupted by an operator",
        [CLAIM_UNKNOWN] = "is not one that this site knows",
    };
    uint64_t id = remote_claimed_id(claim);
    if (!id) {
        call_refuse(call, TXNMON_INVALID,
                    "\"%.80s\" is not a claim; give the whole text that \"txnmon claim\" gave",
                    claim);
        return CLAIM_UNKNOWN;
    }
    if (!ledger_load(call->site->store, id, entry)) {
        call_refuse(call, TXNMON_REFUSED,
                    "that claim is not open: there is no transaction %" PRIu64 ", or it was purged",
                    id);
        return CLAIM_UNKNOWN;
    }
    if (!may_claim(call, entry->transaction.type))
        return CLAIM_UNKNOWN;
    enum claim_standing standing =
        entry->lease ? remote_check(entry, claim, answer) : CLAIM_UNKNOWN;
    if (causes[standing])
        call_refuse(call, TXNMON_REFUSED,
                    "that claim %s, so nothing was changed; transaction %" PRIu64 " is now %s",
                    causes[standing], id, state_name(entry->state));
    return standing;
}

enum request_progress claims_extend(struct call *call, struct reader *body)
{
    const char *claim = reader_text(body);
    uint64_t lease = reader_number(body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    struct entry entry;
    /* No claim has had this answer. */
    const struct result none = {.message = ""};
    if (check_lease(call, lease) && load_claim(call, claim, &none, &entry) == CLAIM_OPEN) {
        remote_extend(&entry, (int64_t)lease * MILLISECOND);
        call_reply_numbers(call, NULL, 0);
    }
    return REQUEST_DONE;
}

enum request_progress claims_give_back(struct call *call, struct reader *body)
{
    const char *claim = reader_text(body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    struct entry entry;
    if (load_claim(call, claim, NULL, &entry) == CLAIM_OPEN)
        remote_give_back(&entry, call->connection->user);
    if (!call->refused)
        call_reply_numbers(call, NULL, 0);
    return REQUEST_DONE;
}

static const char *check_answer(const struct result *answer)
{
    if (!answer->ending)
        return "its outcome is unknown";
    if (!text_is_valid(answer->message, LIMIT_MESSAGE))
        return "its message must be UTF-8 within the limit of 64 KiB";
    if (answer->outputs.count > 1)
        return "its outputs must be one record";
    return records_check(&answer->outputs);
}

static enum ending ending_of(uint64_t outcome)
{
    static const enum ending endings[] = {
        [TXNMON_DONE] = ENDING_DONE,
        [TXNMON_RETRY] = ENDING_RETRY,
        [TXNMON_FAILED] = ENDING_FAILED,
        [TXNMON_REJECTED] = ENDING_REJECTED,
    };
    return outcome < G_N_ELEMENTS(endings) ? endings[outcome] : 0;
}

/* Outputs that its flow cannot take leave the claim open, so that they can be put right. */
static void finish(struct call *call, struct entry *entry, const struct result *answer)
{
    uint64_t id = entry->transaction.id;
    if (answer->ending == ENDING_DONE && transaction_flow(&entry->transaction)) {
        g_autofree char *fault =
            flows_check_outputs(subsystem_of(call)->flows, entry, &answer->outputs);
        if (fault) {
            call_refuse(call, TXNMON_INVALID, "%s. Correct that and answer again", fault);
            return;
        }
        work_load(call->site->store, id, entry);
    }
    remote_finish(entry, call->connection->user, answer);
}

enum request_progress claims_finish(struct call *call, struct reader *body)
{
    const char *claim = reader_text(body);
    struct result answer = {.ending = ending_of(reader_number(body))};
    uint64_t delay = reader_number(body); /* one more than its milliseconds, or 0 */
    answer.message = reader_text(body);
    answer.outputs = row_read_records(body);
    if (!reader_finished(body))
        return REQUEST_MALFORMED;
    const char *fault = check_answer(&answer);
    if (delay > LIMIT_DELAY / MILLISECOND + 1)
        fault = "its delay is longer than the limit of 366 days";
    else if (delay > 0 && answer.ending == ENDING_RETRY)
        answer.retry_after = MAX((int64_t)(delay - 1) * MILLISECOND, 1);
    struct entry entry;
    if (fault)
        call_refuse(call, TXNMON_INVALID, "the answer is refused: %s", fault);
    else if (load_claim(call, claim, &answer, &entry) == CLAIM_OPEN)
        finish(call, &entry, &answer);
    if (!call->refused) {
        uint64_t state = ledger_state(call->site->store, remote_claimed_id(claim));
        call_reply_numbers(call, &state, 1);
    }
    return REQUEST_DONE;
}
