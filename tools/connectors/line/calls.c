/*
 * Takes the requests on SUBJECT.call. One thread stores them, so they keep the order in which they
 * came, and those that came together share a sync.
 */
#include "tools/connectors/line/message.h"
#include "tools/connectors/line/part.h"
#include "tools/connectors/line/pipeline.h"
#include "tools/connectors/line/replies.h"
#include "tools/connectors/line/stream.h"
#include "tools/connectors/line/traffic.h"
#include "txnlib/system/clock.h"

/*
 * The requests that were told to come again, by key and in their first order. Each keeps its turn,
 * so that a later one with its key, which may be on its way already, does not overtake it.
 */

enum {
    MOST_TOKENS = 65536
};

#define LONGEST_ABSENCE (60 * SECOND)

struct retry_order {
    GHashTable *key_queues; /* by key; none is empty */
    GHashTable *tokens;     /* owns those of all the queues */
    int64_t swept_at;
};

struct key_queue {
    struct retry_order *order;
    GQueue tokens;
    int64_t lapses_at;
};

static void key_queue_free(void *item)
{
    struct key_queue *key_queue = item;
    for (char *token; (token = g_queue_pop_head(&key_queue->tokens));)
        g_hash_table_remove(key_queue->order->tokens, token);
    g_free(key_queue);
}

static struct retry_order *retry_order_new(void)
{
    struct retry_order *order = g_new0(struct retry_order, 1);
    order->key_queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, key_queue_free);
    order->tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return order;
}

static void retry_order_free(struct retry_order *order)
{
    g_hash_table_unref(order->key_queues);
    g_hash_table_unref(order->tokens);
    g_free(order);
}

static gboolean has_lapsed(void *key G_GNUC_UNUSED, void *key_queue, void *order)
{
    return ((struct key_queue *)key_queue)->lapses_at <= ((struct retry_order *)order)->swept_at;
}

/* The token whose turn it is, or NULL. A key's turns lapse if that one stays away for a minute. */
static const char *retry_order_next(struct retry_order *order, const char *key)
{
    if (g_hash_table_size(order->key_queues) > 0 && clock_steady() - order->swept_at > SECOND) {
        order->swept_at = clock_steady();
        g_hash_table_foreach_remove(order->key_queues, has_lapsed, order);
    }
    struct key_queue *key_queue = g_hash_table_lookup(order->key_queues, key);
    return key_queue ? g_queue_peek_head(&key_queue->tokens) : NULL;
}

/* A request was told to come again. One with no key or no token gets no turn. */
static void retry_order_keep(struct retry_order *order, const char *key, const char *token)
{
    if (!*key || !token)
        return;
    struct key_queue *key_queue = g_hash_table_lookup(order->key_queues, key);
    if (!g_hash_table_contains(order->tokens, token) &&
        g_hash_table_size(order->tokens) < MOST_TOKENS) {
        if (!key_queue) {
            key_queue = g_new(struct key_queue, 1);
            *key_queue = (struct key_queue){.order = order};
            g_hash_table_insert(order->key_queues, g_strdup(key), key_queue);
        }
        g_queue_push_tail(&key_queue->tokens, g_strdup(token));
        g_hash_table_add(order->tokens, g_queue_peek_tail(&key_queue->tokens));
    }
    if (key_queue && g_str_equal(g_queue_peek_head(&key_queue->tokens), token))
        key_queue->lapses_at = clock_steady() + LONGEST_ABSENCE;
}

/* A request is stored, or refused for good. */
static void retry_order_end(struct retry_order *order, const char *key, const char *token)
{
    struct key_queue *key_queue = g_hash_table_lookup(order->key_queues, key);
    if (!key_queue || g_strcmp0(g_queue_peek_head(&key_queue->tokens), token) != 0)
        return;
    g_hash_table_remove(order->tokens, g_queue_pop_head(&key_queue->tokens));
    key_queue->lapses_at = clock_steady() + LONGEST_ABSENCE;
    if (g_queue_is_empty(&key_queue->tokens))
        g_hash_table_remove(order->key_queues, key);
}

/*
 * Keeps two lines from taking one subject. A server remembers nothing of that, so the lines tell
 * each other, on SUBJECT.call itself. A line asks before it subscribes. It then announces itself
 * now and again, in case two began together or a cluster was split; the later one gives way.
 */

struct subject_lock {
    const struct settings *settings;
    struct link *link;
    int64_t since;
    int64_t announced_at;
    bool is_denied; /* the server does not let the line publish on its own subject */
};

#define FIRST_MEMBER "txnmon_line"

enum {
    ANSWER_MILLISECONDS = 1000
};

/* If it cannot be sent the link is breaking. `reply_to` may be NULL. */
static void send_claim(const struct subject_lock *lock, const char *subject, const char *reply_to)
{
    g_autoptr(json_object) text = json_object_new_object();
    member_add_text(text, FIRST_MEMBER, lock->settings->name);
    member_add_text(text, "store", lock->settings->store);
    member_add_count(text, "since", (uint64_t)lock->since);
    natsConnection *connection = link_connection(lock->link);
    if (reply_to)
        natsConnection_PublishRequestString(connection, subject, reply_to, member_line(text));
    else
        natsConnection_PublishString(connection, subject, member_line(text));
}

/* Something else may listen there too. A line of 1.0 answers with a refusal. */
static bool is_answered(natsSubscription *answers)
{
    for (;;) {
        g_autoptr(natsMsg) message = NULL;
        if (natsSubscription_NextMsg(&message, answers, ANSWER_MILLISECONDS) != NATS_OK)
            return false;
        g_autoptr(json_object) answer = stream_read_json(message);
        if (member_text(answer, FIRST_MEMBER) || json_object_object_get_ex(answer, "retry", NULL))
            return true;
    }
}

/* Fails with LINK_TAKEN if another line answers. It borrows the settings and the link. */
static bool subject_lock_ask(struct subject_lock *lock, const struct settings *settings,
                             struct link *link, GError **error)
{
    *lock = (struct subject_lock){.settings = settings, .link = link, .since = g_get_real_time()};
    natsConnection *connection = link_connection(link);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *inbox = g_strconcat(LINK_CLAIM_INBOX, unique, NULL);
    g_autoptr(natsSubscription) answers = NULL;
    if (!link_check(natsConnection_SubscribeSync(&answers, connection, inbox), "subscribe", error))
        return false;
    send_claim(lock, settings->call_subject, inbox);
    if (!link_check(natsConnection_FlushTimeout(connection, STREAM_ANSWER_MS),
                    "ask who takes the subject", error))
        return false;
    const char *denial;
    lock->is_denied = natsConnection_GetLastError(connection, &denial) == NATS_NOT_PERMITTED;
    if (lock->is_denied) {
        g_printerr("cannot ask whether another site takes the subject: %s\n", denial);
    } else if (is_answered(answers)) {
        g_set_error(error, LINK_ERROR, LINK_TAKEN,
                    "another site's line takes the subject \"%s\"; give this line its own, or "
                    "cancel that one and run \"txnmon initiate %s\" here",
                    settings->subject, settings->name);
        return false;
    }
    return true;
}

/* Call it once subscribed, and then at least once in each `keepalive`. */
static void subject_lock_announce(struct subject_lock *lock)
{
    int64_t now = g_get_monotonic_time();
    if (lock->is_denied ||
        (lock->announced_at && now - lock->announced_at < lock->settings->keep_alive))
        return;
    lock->announced_at = now;
    send_claim(lock, lock->settings->call_subject, NULL);
}

/* Deals with a message that is a line's, and not a request. False for any other. */
static bool subject_lock_receive(const struct subject_lock *lock, const natsMsg *message)
{
    static const char start[] = "{\"" FIRST_MEMBER "\"";
    if ((size_t)natsMsg_GetDataLength(message) < strlen(start) ||
        memcmp(natsMsg_GetData(message), start, strlen(start)) != 0)
        return false;
    g_autoptr(json_object) other = stream_read_json(message);
    int64_t since = (int64_t)member_count(other, "since");
    const char *reply_to = natsMsg_GetReply(message);
    if (reply_to && *reply_to)
        send_claim(lock, reply_to, NULL);
    else if (since > lock->since && !lock->is_denied)
        send_claim(lock, lock->settings->call_subject, NULL);
    else if (since < lock->since)
        link_break(lock->link, g_error_new(LINK_ERROR, LINK_FAILED,
                                           "another site's line had the subject \"%s\" first",
                                           lock->settings->subject));
    return true;
}

enum {
    MOST_BYTES_GATHERED = 8 * MIB,
    MOST_UNREAD = 65536,
    MOST_BYTES_UNREAD = 128 * MIB,
};

#define LONGEST_WAIT (300 * SECOND)

struct arrival {
    struct message message;
    struct call *call;
};

struct calls {
    const struct settings *settings;
    struct link *link;
    natsSubscription *subscription;
    struct replies *replies;
    GThread *thread;
    atomic_bool stopping;

    struct subject_lock lock;
    struct pipeline pipeline;
    struct retry_order *order;
    struct arrival gathered[PIPELINE_MOST];
    unsigned count;
    size_t bytes;
};

static void gather(struct calls *calls, const natsMsg *request)
{
    struct bytes text = {natsMsg_GetData(request), (size_t)natsMsg_GetDataLength(request)};
    traffic_receive(text.size);
    struct arrival *arrival = &calls->gathered[calls->count];
    g_autoptr(GError) fault = NULL;
    bool is_sound = message_read(&arrival->message, calls->settings, text, &fault);
    const char *reply_to = natsMsg_GetReply(request);
    arrival->call = g_new(struct call, 1);
    *arrival->call = (struct call){
        .reply_to = reply_to && *reply_to ? g_strdup(reply_to) : NULL,
        .token = g_strdup(arrival->message.token),
        .deadline = clock_steady() + LONGEST_WAIT,
    };
    if (!is_sound) {
        replies_refuse(calls->replies, arrival->call, fault->message, false);
        message_release(&arrival->message);
        return;
    }
    calls->count++;
    calls->bytes += text.size;
}

static void refuse(struct calls *calls, struct arrival *arrival, const char *cause, bool retry)
{
    if (!retry)
        retry_order_end(calls->order, arrival->message.key, arrival->message.token);
    else if (arrival->call->reply_to)
        retry_order_keep(calls->order, arrival->message.key, arrival->message.token);
    replies_refuse(calls->replies, arrival->call, cause, retry);
}

/* Why it must come again, or NULL. One that wants no reply would never know. */
static const char *find_obstacle(struct calls *calls, const struct arrival *arrival)
{
    if (!arrival->call->reply_to)
        return NULL;
    const char *next = retry_order_next(calls->order, arrival->message.key);
    if (next && g_strcmp0(next, arrival->message.token) != 0)
        return "an earlier request with this key was refused, and must be sent again first";
    return replies_room(calls->replies) ? NULL : "too many requests are outstanding on the line";
}

/* Deals with the first, and with as many more as can go with it. Returns how many in all. */
static unsigned store_some(struct calls *calls, struct arrival *arrivals, unsigned count)
{
    const char *obstacle = find_obstacle(calls, arrivals);
    if (obstacle) {
        refuse(calls, arrivals, obstacle, true);
        return 1;
    }
    txnmon_request *requests[PIPELINE_MOST] = {arrivals->message.request};
    unsigned most = MIN(MIN(count, calls->pipeline.window), replies_room(calls->replies));
    unsigned ready = 1;
    for (; ready < most && !retry_order_next(calls->order, arrivals[ready].message.key); ready++)
        requests[ready] = arrivals[ready].message.request;

    struct pipeline *pipeline = &calls->pipeline;
    unsigned stored = pipeline_submit(pipeline, requests, ready);
    for (unsigned i = 0; i < stored; i++) {
        retry_order_end(calls->order, arrivals[i].message.key, arrivals[i].message.token);
        arrivals[i].call->id = pipeline->ids[i];
        replies_await(calls->replies, arrivals[i].call);
    }
    if (pipeline->status == TXNMON_OK)
        return stored;
    refuse(calls, &arrivals[stored], pipeline->cause, replies_allow_retry(pipeline->status));
    return stored + 1;
}

static void store(struct calls *calls)
{
    for (unsigned done = 0; done < calls->count;)
        done += store_some(calls, calls->gathered + done, calls->count - done);
    for (unsigned i = 0; i < calls->count; i++)
        message_release(&calls->gathered[i].message);
    calls->count = 0;
    calls->bytes = 0;
}

static void *take_requests(void *data)
{
    struct calls *calls = data;
    natsStatus status = NATS_OK;
    int64_t idle = MAX(1, calls->settings->keep_alive / MILLISECOND);
    /* A slow consumer has lost requests, which the link reports, and carries on. */
    while (status == NATS_OK || status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER) {
        subject_lock_announce(&calls->lock);
        g_autoptr(natsMsg) request = NULL;
        status = natsSubscription_NextMsg(&request, calls->subscription, calls->count ? 0 : idle);
        if (status == NATS_OK && !subject_lock_receive(&calls->lock, request))
            gather(calls, request);
        if (status != NATS_OK || calls->count == PIPELINE_MOST ||
            calls->bytes > MOST_BYTES_GATHERED)
            store(calls);
    }
    /* The link knows better why it closed. */
    GError *error = NULL;
    if (!calls->stopping && !natsConnection_IsClosed(link_connection(calls->link)) &&
        !link_check(status, "take a request", &error))
        link_break(calls->link, error);
    return NULL;
}

static bool subscribe(struct calls *calls, GError **error)
{
    natsConnection *connection = link_connection(calls->link);
    const char *subject = calls->settings->call_subject;
    natsStatus status = natsConnection_SubscribeSync(&calls->subscription, connection, subject);
    if (status == NATS_OK)
        status =
            natsSubscription_SetPendingLimits(calls->subscription, MOST_UNREAD, MOST_BYTES_UNREAD);
    return link_confirm_subscription(calls->link, subject, status, error);
}

static void release(struct calls *calls)
{
    natsSubscription_Destroy(calls->subscription);
    retry_order_free(calls->order);
    pipeline_close(&calls->pipeline);
    g_free(calls);
}

static void *calls_start(const struct settings *settings, struct link *link, GError **error)
{
    struct calls *calls = g_new0(struct calls, 1);
    calls->settings = settings;
    calls->link = link;
    calls->order = retry_order_new();
    pipeline_open(&calls->pipeline);
    if (!subject_lock_ask(&calls->lock, settings, link, error) || !subscribe(calls, error)) {
        release(calls);
        return NULL;
    }
    calls->replies = replies_new(link);
    calls->thread = g_thread_new("calls", take_requests, calls);
    return calls;
}

static void calls_stop(void *state)
{
    struct calls *calls = state;
    calls->stopping = true;
    /* Only a closed connection refuses this, and that has woken the thread too. */
    natsSubscription_Unsubscribe(calls->subscription);
    g_thread_join(calls->thread);
    replies_free(calls->replies);
    release(calls);
}

const struct part calls_part = {calls_start, calls_stop};
