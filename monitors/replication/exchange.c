#include "monitors/replication/exchange.h"

#include <sys/eventfd.h>

#define LEASE_WITHOUT_TAKEOVER (10 * SECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)

void replicator_news_clear(struct replicator_news *news)
{
    g_clear_error(&news->fault);
    g_clear_pointer(&news->primary_about, g_free);
    g_clear_pointer(&news->standbys, g_free);
    g_clear_pointer(&news->remark, g_free);
}

void exchange_copy_orders(struct replicator_orders *to, const struct replicator_orders *from)
{
    g_free((char *)to->address);
    g_free((char *)to->about);
    *to = *from;
    to->address = g_strdup(from->address);
    to->about = g_strdup(from->about);
}

void exchange_announce(struct replicator *replicator)
{
    eventfd_write(replicator->news_event, 1);
}

bool exchange_pause(struct replicator *replicator, int64_t time)
{
    EXCHANGE_LOCK(replicator);
    int64_t until = g_get_monotonic_time() + time;
    while (time > 0 && !replicator->is_woken && !replicator->is_ending &&
           g_cond_wait_until(&replicator->wake, &replicator->mutex, until))
        continue;
    replicator->is_woken = false;
    bool has_moved = replicator->database &&
                     g_strcmp0(replicator->copy.address, replicator->orders.address) != 0;
    exchange_copy_orders(&replicator->copy, &replicator->orders);
    return !replicator->is_ending && !has_moved;
}

void exchange_set_link(struct replicator *replicator, enum link_state link, GError *fault)
{
    EXCHANGE_LOCK(replicator);
    if (link != replicator->news.link || fault)
        exchange_announce(replicator);
    replicator->news.link = link;
    g_clear_error(&replicator->news.fault);
    replicator->news.fault = fault;
    replicator->news.was_started = replicator->copy.is_started;
    replicator->is_direct &= link == LINK_HOLDING;
    if (link == LINK_BROKEN || link == LINK_JOINING)
        replicator->news.is_alone =
            replicator->role.is_alone && replicator->role.role == SITE_PRIMARY;
}

void exchange_tell_role(struct replicator *replicator)
{
    EXCHANGE_LOCK(replicator);
    replicator->news.role = replicator->role;
    exchange_announce(replicator);
}

bool exchange_save_role(struct replicator *replicator, GError **error)
{
    bool is_saved = role_write(&replicator->role, error);
    exchange_tell_role(replicator);
    return is_saved;
}

/* While the last frames wait to be taken it pulls no more, which bounds the memory. */
bool exchange_pull(struct replicator *replicator, bool *is_all, GError **error)
{
    g_mutex_lock(&replicator->mutex);
    struct position end = replicator->end;
    bool has_room = !replicator->frames;
    g_mutex_unlock(&replicator->mutex);
    struct buffer frames = {0};
    if (has_room && !stream_pull(replicator->database, &replicator->stream, &end, &frames, error)) {
        buffer_release(&frames);
        return false;
    }
    *is_all = position_equal(&end, &replicator->stream.last);
    EXCHANGE_LOCK(replicator);
    replicator->news.is_behind = !*is_all;
    if (frames.size > 0) {
        replicator->frames =
            g_bytes_new_with_free_func(frames.data, frames.size, free, frames.data);
        replicator->end = end;
        exchange_announce(replicator);
    }
    return true;
}

int64_t exchange_lease(const struct replicator *replicator)
{
    int64_t takeover_after = replicator->copy.takeover_after;
    return takeover_after ? takeover_after : LEASE_WITHOUT_TAKEOVER;
}

int64_t exchange_interval(const struct replicator *replicator)
{
    return MIN(exchange_lease(replicator) / 8, LONGEST_INTERVAL);
}
