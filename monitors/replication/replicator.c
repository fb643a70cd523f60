#include "monitors/replication/replicator.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "monitors/replication/follower.h"
#include "monitors/replication/holder.h"

/* For how long the subsystem's thread waits for an append, and serves nobody. */
#define APPEND_PATIENCE SECOND
#define PAUSE_AFTER_REFUSAL SECOND
#define BETWEEN_RETRIES (10 * SECOND)

/* Lasts as long as one connection. It sets no error if it was told to give that up. */
static void converse(struct replicator *replicator, GError **error)
{
    bool goes_on = stream_prepare(replicator->database, error);
    while (goes_on)
        goes_on = follower_run(replicator, error) && holder_run(replicator, error);
    g_clear_pointer(&replicator->database, database_close);
}

/* A connection that worked and was then closed is no fault, unless the next one fails too. */
static bool deserves_retry(struct replicator *replicator, const GError *error)
{
    EXCHANGE_LOCK(replicator);
    enum link_state link = replicator->news.link;
    return replicator->role.role != SITE_DEPOSED &&
           (!error || ((link == LINK_FOLLOWING || link == LINK_HOLDING) &&
                       g_error_matches(error, REPLICATION_ERROR, REPLICATION_UNREACHABLE)));
}

static gpointer run(gpointer context)
{
    struct replicator *replicator = context;
    int64_t retried_at = 0;
    for (int64_t pause = 0;
         exchange_pause(replicator, pause) && replicator->role.role != SITE_DEPOSED;) {
        g_autoptr(GError) error = NULL;
        replicator->database =
            database_open(replicator->copy.address, replicator->interruption, &error);
        if (replicator->database)
            converse(replicator, &error);
        silence_break(&replicator->silence);
        if (deserves_retry(replicator, error) &&
            (!error || clock_steady() - retried_at > BETWEEN_RETRIES)) {
            retried_at = clock_steady();
            pause = 0;
            exchange_set_link(replicator, LINK_JOINING, NULL);
            continue;
        }
        pause = g_error_matches(error, REPLICATION_ERROR, REPLICATION_REFUSED)
                    ? PAUSE_AFTER_REFUSAL
                    : exchange_interval(replicator) / 2;
        exchange_set_link(replicator, LINK_BROKEN, g_steal_pointer(&error));
    }
    return NULL;
}

struct replicator *replicator_new(const struct replicator_start *start)
{
    struct replicator *replicator = g_new(struct replicator, 1);
    *replicator = (struct replicator){
        .self = start->self,
        .folder = g_strdup(journal_folder(start->journal)),
        .lease = start->lease,
        .may_pull = start->may_pull,
        .news_event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
        .events = epoll_create1(EPOLL_CLOEXEC),
        .interruption = eventfd(0, EFD_CLOEXEC),
        .news = {.role = start->role, .is_alone = start->role.is_alone},
        .end = *journal_end(start->journal),
        .confirmed = start->stored_block,
        .role = start->role,
    };
    replicator->stream.name = replicator->role.name;
    epoll_ctl(replicator->events, EPOLL_CTL_ADD, replicator->news_event,
              &(struct epoll_event){.events = EPOLLIN});
    pthread_getcpuclockid(pthread_self(), &replicator->subsystem_clock);
    g_mutex_init(&replicator->mutex);
    g_cond_init(&replicator->wake);
    exchange_copy_orders(&replicator->orders, &start->orders);
    replicator->thread = g_thread_new("replicator", run, replicator);
    return replicator;
}

/* The mutex is held. */
static void wake(struct replicator *replicator)
{
    replicator->is_woken = true;
    g_cond_signal(&replicator->wake);
}

void replicator_end(struct replicator *replicator)
{
    bool releases = replicator_is_in_step(replicator) && replicator->appender;
    g_mutex_lock(&replicator->mutex);
    replicator->is_ending = true;
    wake(replicator);
    g_mutex_unlock(&replicator->mutex);
    eventfd_write(replicator->interruption, 1);
    g_thread_join(replicator->thread);
    replicator->appended.is_complete = replicator->role.is_replicated;
    if (releases)
        stream_beat(replicator->appender, &replicator->appended, -1, NULL, NULL);

    database_close(replicator->appender);
    database_close(replicator->spare);
    g_clear_pointer(&replicator->frames, g_bytes_unref);
    replicator_news_clear(&replicator->news);
    exchange_copy_orders(&replicator->orders, &(struct replicator_orders){0});
    exchange_copy_orders(&replicator->copy, &(struct replicator_orders){0});
    g_cond_clear(&replicator->wake);
    g_mutex_clear(&replicator->mutex);
    close(replicator->events);
    close(replicator->news_event);
    close(replicator->interruption);
    g_free(replicator->folder);
    g_free(replicator);
}

int replicator_descriptor(const struct replicator *replicator)
{
    return replicator->events;
}

static void drop_appender(struct replicator *replicator)
{
    g_clear_pointer(&replicator->appender, database_close);
    EXCHANGE_LOCK(replicator);
    replicator->is_direct = replicator->is_appending = false;
    /* If the thread has claimed the stream since, it may be waiting to send this commit. */
    replicator->needs_claim = !replicator->spare;
    wake(replicator);
}

void replicator_read_news(struct replicator *replicator, struct replicator_news *news,
                          int64_t patience)
{
    struct epoll_event events[2] = {0};
    epoll_wait(replicator->events, events, G_N_ELEMENTS(events),
               patience > 0 ? (int)(patience / MILLISECOND) + 1 : 0);
    /* Were it left to the next commit to find this out, that one's outcome would be unknown. */
    if ((events[0].events | events[1].events) & ~(uint32_t)EPOLLIN)
        drop_appender(replicator);
    eventfd_read(replicator->news_event, &(eventfd_t){0});
    replicator_news_clear(news);
    EXCHANGE_LOCK(replicator);
    *news = replicator->news;
    news->fault = news->fault ? g_error_copy(news->fault) : NULL;
    news->primary_about = g_strdup(news->primary_about);
    news->standbys = g_strdup(news->standbys);
    replicator->news.remark = NULL;
}

void replicator_order(struct replicator *replicator, const struct replicator_orders *orders)
{
    EXCHANGE_LOCK(replicator);
    if (orders->is_started && !replicator->orders.is_started &&
        replicator->news.link == LINK_BROKEN && replicator->news.role.role != SITE_DEPOSED)
        replicator->news.link = LINK_JOINING; /* a start is told of a new try, not of the last */
    exchange_copy_orders(&replicator->orders, orders);
    wake(replicator);
}

GBytes *replicator_take_frames(struct replicator *replicator)
{
    EXCHANGE_LOCK(replicator);
    if (replicator->frames && replicator->news.caught_up_at < clock_steady() - 200 * MILLISECOND)
        wake(replicator); /* there is more */
    if (replicator->frames)
        replicator->confirmed = replicator->end.block - replicator->end.unfinished;
    return g_steal_pointer(&replicator->frames);
}

bool replicator_is_in_step(struct replicator *replicator)
{
    EXCHANGE_LOCK(replicator);
    if (replicator->news.is_alone)
        return true;
    if (replicator->is_direct || replicator->news.link != LINK_HOLDING || replicator->needs_claim ||
        replicator->frames || replicator->stored != replicator->end.block)
        return replicator->is_direct;
    if (replicator->spare) {
        database_close(replicator->appender);
        replicator->appender = g_steal_pointer(&replicator->spare);
        replicator->appended = replicator->claimed;
        epoll_ctl(replicator->events, EPOLL_CTL_ADD, database_socket(replicator->appender),
                  &(struct epoll_event){.events = EPOLLRDHUP | EPOLLONESHOT});
    }
    replicator->confirmed = replicator->stored;
    return replicator->is_direct = true;
}

static void send_commit(void *context, struct bytes frames, const struct position *end)
{
    struct replicator *replicator = context;
    g_mutex_lock(&replicator->mutex);
    uint64_t after = replicator->end.block;
    replicator->end = *end;
    replicator->is_appending = replicator->is_direct &= frames.size > 0;
    if (!replicator->is_appending)
        wake(replicator);
    g_mutex_unlock(&replicator->mutex);
    if (replicator->is_appending &&
        !stream_append(replicator->appender, &replicator->appended, after, frames, end, NULL))
        drop_appender(replicator);
}

static bool await_commit(void *context)
{
    struct replicator *replicator = context;
    if (replicator->is_appending &&
        !stream_await_append(replicator->appender, APPEND_PATIENCE, NULL))
        drop_appender(replicator);
    EXCHANGE_LOCK(replicator);
    if (replicator->is_appending)
        replicator->confirmed = replicator->end.block;
    if (replicator->is_direct)
        replicator->stored = replicator->end.block;
    return replicator->is_appending || replicator->news.is_alone;
}

struct journal_mirror replicator_mirror(struct replicator *replicator)
{
    return (struct journal_mirror){send_commit, await_commit, replicator};
}
