/*
 * Serves remote workers on SUBJECT.claim and its kin. One pool of threads does each request as it
 * comes. A claim that must wait goes on to a second pool and takes turns there, so it delays no
 * other request.
 *
 * The reply with a claim has a reply subject itself. If the worker has left, the server says so on
 * that subject, and the work is given back at once instead of when its lease ends.
 */
#include <stdatomic.h>

#include "tools/connectors/line/claim_request.h"
#include "tools/connectors/line/message.h"
#include "tools/connectors/line/part.h"
#include "tools/connectors/line/replies.h"
#include "tools/connectors/line/stream.h"
#include "tools/connectors/line/traffic.h"
#include "txnlib/system/clock.h"

enum {
    THREADS = 8, /* of each pool */
    TURN_MILLISECONDS = 100,
    ROUND_MILLISECONDS = 1000, /* turns are shortened, so that all have one in about this time */
    MOST_WAITING = 1000,
    MOST_REQUESTS = 20000,
    MOST_BYTES = 128 * MIB,
};

struct request {
    enum claim_verb verb;
    json_object *members;
    char *reply_to; /* NULL if the sender wants none */
    size_t size;
    int64_t deadline; /* on the steady clock */
};

struct pool {
    struct claims *claims;
    GAsyncQueue *requests; /* the pool itself stands for the order to end */
    GThread *threads[THREADS];
};

struct claims {
    const struct settings *settings;
    struct link *link;
    char *inbox; /* a claim's text follows it, in the reply subject of a reply */
    GPtrArray *subscriptions;
    GAsyncQueue *ended; /* an item for each subscription that will call back no more */
    struct pool fresh, waiting;
    atomic_size_t count, bytes; /* of the requests in hand */
};

/* If it cannot be sent the link is breaking. `claim` may be NULL. It frees the request and text. */
static void answer(struct claims *claims, struct request *request, char *text, const char *claim)
{
    natsConnection *connection = link_connection(claims->link);
    if (request->reply_to) {
        g_autofree char *returns = claim ? g_strconcat(claims->inbox, claim, NULL) : NULL;
        if (returns)
            natsConnection_PublishRequestString(connection, request->reply_to, returns, text);
        else
            natsConnection_PublishString(connection, request->reply_to, text);
        traffic_send(strlen(text));
    } else if (strstr(text, "\"error\":")) {
        g_printerr("refused a request that wants no reply: %s\n", text);
        problem_set(PROBLEM_DROPPED, "a request that wants no reply was refused; the log says why");
    }
    traffic_settle();
    claims->count--;
    claims->bytes -= request->size;
    json_object_put(request->members);
    g_free(request->reply_to);
    g_free(request);
    g_free(text);
}

static void refuse(struct claims *claims, struct request *request, const char *cause, bool retry)
{
    answer(claims, request, message_refusal(NULL, cause, retry), NULL);
}

static void answer_none(struct claims *claims, struct request *request, const char *cause)
{
    g_autoptr(json_object) reply = json_object_new_object();
    member_add_text(reply, "claim", NULL);
    member_add_text(reply, "message", cause);
    answer(claims, request, g_strdup(member_line(reply)), NULL);
}

static void try_claim(struct pool *pool, txnmon_client *client, struct request *request)
{
    struct claims *claims = pool->claims;
    int others = MAX(g_async_queue_length(claims->waiting.requests), 1);
    int64_t turn = MIN(TURN_MILLISECONDS, ROUND_MILLISECONDS * THREADS / others);
    int64_t left = MAX(request->deadline - clock_steady(), 0) / MILLISECOND;
    bool is_fresh = pool == &claims->fresh;
    txnmon_txn *txn;
    enum txnmon_status status = claim_request_take(request->members, claims->settings, client,
                                                   is_fresh ? 0 : (int)MIN(turn, left), &txn);
    if (status == TXNMON_OK) {
        size_t room = (size_t)natsConnection_GetMaxPayload(link_connection(claims->link));
        answer(claims, request, message_answer(txn, room), txnmon_txn_claim(txn));
        txnmon_txn_free(txn);
    } else if (status != TXNMON_TIMED_OUT) {
        refuse(claims, request, txnmon_client_message(client), replies_allow_retry(status));
    } else if (clock_steady() >= request->deadline) {
        answer_none(claims, request, txnmon_client_message(client));
    } else if (is_fresh && others >= MOST_WAITING) {
        refuse(claims, request, "the line has its limit of 1,000 claims that wait for work", true);
    } else {
        g_async_queue_push(claims->waiting.requests, request);
    }
}

static void *serve(void *data)
{
    struct pool *pool = data;
    struct claims *claims = pool->claims;
    txnmon_client *client = txnmon_client_new(NULL);
    if (!client)
        g_error("out of memory");
    for (void *item; (item = g_async_queue_pop(pool->requests)) != pool;) {
        struct request *request = item;
        if (request->verb != VERB_CLAIM)
            answer(claims, request,
                   claim_request_apply(request->verb, request->members, claims->settings, client),
                   NULL);
        else if (link_holds(claims->link, NULL))
            try_claim(pool, client, request);
        else
            refuse(claims, request, "the line is not connected", true);
    }
    txnmon_client_free(client);
    return NULL;
}

static void pool_start(struct pool *pool, struct claims *claims)
{
    *pool = (struct pool){.claims = claims, .requests = g_async_queue_new()};
    for (size_t i = 0; i < THREADS; i++)
        pool->threads[i] = g_thread_new("claims", serve, pool);
}

static void pool_stop(struct pool *pool)
{
    for (size_t i = 0; i < THREADS; i++)
        g_async_queue_push_front(pool->requests, pool);
    for (size_t i = 0; i < THREADS; i++)
        g_thread_join(pool->threads[i]);
    for (struct request *request; (request = g_async_queue_try_pop(pool->requests));)
        refuse(pool->claims, request, "the line is stopping", true);
    g_async_queue_unref(pool->requests);
}

/* It takes `members`. */
static void receive(struct claims *claims, enum claim_verb verb, json_object *members,
                    const natsMsg *message)
{
    const char *reply_to = natsMsg_GetReply(message);
    struct request *request = g_new(struct request, 1);
    *request = (struct request){
        .verb = verb,
        .members = members,
        .reply_to = reply_to && *reply_to ? g_strdup(reply_to) : NULL,
        .size = (size_t)natsMsg_GetDataLength(message),
    };
    traffic_receive(request->size);
    claims->count++;
    claims->bytes += request->size;
    g_autofree char *fault = claim_request_check(verb, members, claims->settings);
    if (fault) {
        refuse(claims, request, fault, false);
    } else if (verb == VERB_CLAIM && !request->reply_to) {
        refuse(claims, request, "a claim needs a reply subject", false);
    } else if (claims->count > MOST_REQUESTS || claims->bytes > MOST_BYTES) {
        refuse(claims, request, "too many requests are outstanding on the line", true);
    } else {
        request->deadline = clock_steady() + member_seconds(members, "timeout");
        g_async_queue_push(claims->fresh.requests, request);
    }
}

static void on_message(natsConnection *connection G_GNUC_UNUSED,
                       natsSubscription *subscription G_GNUC_UNUSED, natsMsg *message, void *data)
{
    struct claims *claims = data;
    const char *word = strrchr(natsMsg_GetSubject(message), '.') + 1;
    if (!g_str_has_prefix(natsMsg_GetSubject(message), claims->inbox)) {
        for (enum claim_verb verb = 0; verb < VERB_COUNT; verb++)
            if (g_str_equal(word, claim_verb_name(verb)))
                receive(claims, verb, stream_read_json(message), message);
    } else if (natsMsg_IsNoResponders(message)) {
        json_object *members = json_object_new_object();
        member_add_text(members, "claim", word);
        receive(claims, VERB_GIVE_BACK, members, message);
    }
    natsMsg_Destroy(message);
}

static void on_end(void *claims)
{
    g_async_queue_push(((struct claims *)claims)->ended, claims);
}

static bool subscribe(struct claims *claims, const char *start, const char *word, GError **error)
{
    g_autofree char *subject = g_strconcat(start, word, NULL);
    natsSubscription *subscription = NULL;
    natsStatus status = natsConnection_Subscribe(&subscription, link_connection(claims->link),
                                                 subject, on_message, claims);
    if (status == NATS_OK)
        status = natsSubscription_SetOnCompleteCB(subscription, on_end, claims);
    if (status == NATS_OK)
        g_ptr_array_add(claims->subscriptions, subscription);
    else
        natsSubscription_Destroy(subscription);
    return link_confirm_subscription(claims->link, subject, status, error);
}

static void claims_stop(void *state)
{
    struct claims *claims = state;
    for (guint i = 0; i < claims->subscriptions->len; i++)
        natsSubscription_Destroy(claims->subscriptions->pdata[i]);
    for (guint i = 0; i < claims->subscriptions->len; i++)
        g_async_queue_pop(claims->ended);
    pool_stop(&claims->fresh);
    pool_stop(&claims->waiting);
    g_ptr_array_unref(claims->subscriptions);
    g_async_queue_unref(claims->ended);
    g_free(claims->inbox);
    g_free(claims);
}

static void *claims_start(const struct settings *settings, struct link *link, GError **error)
{
    if (!*settings->claims)
        return NULL;
    g_autofree char *unique = g_uuid_string_random();
    struct claims *claims = g_new0(struct claims, 1);
    claims->settings = settings;
    claims->link = link;
    claims->inbox = g_strconcat("_INBOX.", unique, ".", NULL);
    claims->subscriptions = g_ptr_array_new();
    claims->ended = g_async_queue_new();
    pool_start(&claims->waiting, claims);
    pool_start(&claims->fresh, claims);
    g_autofree char *start = g_strconcat(settings->subject, ".", NULL);
    bool is_subscribed = subscribe(claims, claims->inbox, "*", error);
    for (enum claim_verb verb = 0; is_subscribed && verb < VERB_COUNT; verb++)
        is_subscribed = subscribe(claims, start, claim_verb_name(verb), error);
    if (is_subscribed)
        return claims;
    claims_stop(claims);
    return NULL;
}

const struct part claims_part = {claims_start, claims_stop};
