#include "monitors/subsystem/base/loop.h"

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "txnlib/system/clock.h"

enum {
    EVENTS_AT_ONCE = 256
};

struct watch {
    loop_function *function;
    void *context;
    uint32_t events;
};

struct timer {
    int descriptor;
    int64_t set_for;
};

struct loop {
    int epoll;
    struct timer steady;
    struct timer wall;
    GArray *watches; /* by descriptor */
};

static void timer_fired(void *context, uint32_t events)
{
    (void)events;
    struct timer *timer = context;
    uint64_t count;
    if (read(timer->descriptor, &count, sizeof count) > 0 || errno == ECANCELED)
        timer->set_for = LOOP_NEVER;
}

/* Setting a timer is costly, so one that is set for too early a time is left to fire. */
static void fire_by(struct timer *timer, int64_t time, int flags)
{
    if (time >= timer->set_for)
        return;
    struct itimerspec when = {.it_value = {time / SECOND, time % SECOND * 1000}};
    timerfd_settime(timer->descriptor, TFD_TIMER_ABSTIME | flags, &when, NULL);
    timer->set_for = time;
}

struct loop *loop_new(void)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    int steady = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    int wall = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    if (epoll < 0 || steady < 0 || wall < 0)
        return NULL;
    struct loop *loop = g_new(struct loop, 1);
    *loop = (struct loop){
        .epoll = epoll,
        .steady = {steady, LOOP_NEVER},
        .wall = {wall, LOOP_NEVER},
        .watches = g_array_new(FALSE, TRUE, sizeof(struct watch)),
    };
    loop_watch(loop, steady, timer_fired, &loop->steady);
    loop_watch(loop, wall, timer_fired, &loop->wall);
    return loop;
}

void loop_free(struct loop *loop)
{
    close(loop->wall.descriptor);
    close(loop->steady.descriptor);
    close(loop->epoll);
    g_array_unref(loop->watches);
    g_free(loop);
}

static struct watch *watch_of(struct loop *loop, int descriptor)
{
    if ((guint)descriptor >= loop->watches->len)
        g_array_set_size(loop->watches, (guint)descriptor + 1);
    return &g_array_index(loop->watches, struct watch, descriptor);
}

static void tell_kernel(struct loop *loop, int operation, int descriptor, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.fd = descriptor};
    if (epoll_ctl(loop->epoll, operation, descriptor, &event) < 0)
        g_error("cannot watch a descriptor: %m");
}

void loop_watch(struct loop *loop, int descriptor, loop_function *function, void *context)
{
    *watch_of(loop, descriptor) = (struct watch){function, context, EPOLLIN};
    tell_kernel(loop, EPOLL_CTL_ADD, descriptor, EPOLLIN);
}

void loop_set_events(struct loop *loop, int descriptor, uint32_t events)
{
    struct watch *watch = watch_of(loop, descriptor);
    if (watch->events != events)
        tell_kernel(loop, EPOLL_CTL_MOD, descriptor, events);
    watch->events = events;
}

void loop_close(struct loop *loop, int *descriptor)
{
    if (*descriptor < 0)
        return;
    struct watch *watch = watch_of(loop, *descriptor);
    if (watch->function)
        tell_kernel(loop, EPOLL_CTL_DEL, *descriptor, 0);
    *watch = (struct watch){0};
    close(*descriptor);
    *descriptor = -1;
}

void loop_wake_by_wall(struct loop *loop, int64_t time)
{
    fire_by(&loop->wall, time, TFD_TIMER_CANCEL_ON_SET);
}

bool loop_wait(struct loop *loop, int64_t deadline, int64_t *now)
{
    bool is_due = deadline <= *now;
    if (!is_due)
        fire_by(&loop->steady, deadline, 0);
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(loop->epoll, events, EVENTS_AT_ONCE, is_due ? 0 : -1);
    *now = clock_steady();
    for (int i = 0; i < count; i++) {
        struct watch watch = *watch_of(loop, events[i].data.fd);
        if (watch.function)
            watch.function(watch.context, events[i].events);
    }
    return count > 0;
}
