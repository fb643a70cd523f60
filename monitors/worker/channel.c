#include "monitors/worker/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

struct channel {
    bool *is_original; /* in a page that the kernel wipes in a forked child */
    channel_wait_function *wait;
    struct buffer out;
};

static int stream = -1; /* a fork's handler takes no argument */

void channel_abandon(const char *cause)
{
    fprintf(stderr, "txnmon-worker: %s\n", cause);
    _exit(EXIT_FAILURE);
}

/* This runs in a child's children too, where the number may mean another file: hence the owner. */
static void withhold_from_child(void)
{
    if (fcntl(stream, F_GETOWN) == getppid())
        close(stream);
}

struct channel *channel_open(int descriptor, channel_wait_function *wait)
{
    stream = descriptor;
    bool *flag =
        mmap(NULL, sizeof *flag, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (flag == MAP_FAILED || madvise(flag, sizeof *flag, MADV_WIPEONFORK) < 0 ||
        fcntl(stream, F_SETFD, FD_CLOEXEC) < 0 || fcntl(stream, F_SETOWN, getpid()) < 0)
        channel_abandon(g_strerror(errno));
    pthread_atfork(NULL, NULL, withhold_from_child);
    *flag = true;
    struct channel *channel = g_new0(struct channel, 1);
    channel->is_original = flag;
    channel->wait = wait;
    return channel;
}

void channel_free(struct channel *channel)
{
    close(stream);
    stream = -1;
    buffer_release(&channel->out);
    munmap(channel->is_original, sizeof *channel->is_original);
    g_free(channel);
}

void channel_hang_up(struct channel *channel)
{
    channel_dismiss_copy(channel);
    shutdown(stream, SHUT_WR);
}

bool channel_is_copy(const struct channel *channel)
{
    return !*channel->is_original;
}

void channel_dismiss_copy(const struct channel *channel)
{
    if (channel_is_copy(channel))
        channel_abandon("a module's child process may not use master files or return to the "
                        "worker; end it with _exit()");
}

struct buffer *channel_begin(struct channel *channel, enum frame_kind kind)
{
    channel_dismiss_copy(channel);
    buffer_clear(&channel->out);
    frame_begin(&channel->out, kind, 0);
    return &channel->out;
}

static int flags_of(const struct channel *channel)
{
    return channel->wait ? MSG_DONTWAIT : 0;
}

/* After a call that has failed. */
static bool may_try_again(const struct channel *channel, short events)
{
    return errno == EINTR ||
           (errno == EAGAIN && channel->wait && channel->wait(stream, events, false));
}

void channel_send(struct channel *channel)
{
    struct buffer *out = &channel->out;
    frame_end(out, 0);
    if (out->failed)
        channel_abandon("out of memory");
    for (size_t sent = 0; sent < out->size;) {
        ssize_t size =
            send(stream, out->data + sent, out->size - sent, MSG_NOSIGNAL | flags_of(channel));
        if (size < 0 && !may_try_again(channel, POLLOUT))
            channel_abandon("the subsystem has gone");
        sent += (size_t)MAX(size, 0);
    }
}

static bool receive_exactly(const struct channel *channel, char *data, size_t wanted)
{
    for (size_t held = 0; held < wanted;) {
        ssize_t size = recv(stream, data + held, wanted - held, flags_of(channel));
        if (size == 0 || (size < 0 && !may_try_again(channel, POLLIN)))
            return false;
        held += (size_t)MAX(size, 0);
    }
    return true;
}

bool channel_await(struct channel *channel)
{
    return !channel->wait || channel->wait(stream, POLLIN, true);
}

bool channel_receive(struct channel *channel, enum frame_kind kind, struct buffer *body)
{
    channel_dismiss_copy(channel);
    buffer_clear(body);
    char header[FRAME_HEADER_SIZE];
    if (!receive_exactly(channel, header, sizeof header))
        return false;
    struct frame frame;
    enum frame_parse parsed = frame_parse((struct bytes){header, sizeof header}, &frame);
    if (parsed == FRAME_OTHER_VERSION)
        channel_abandon("the subsystem is of another version; stop it and start it again");
    if (parsed == FRAME_TOO_LARGE || frame.kind != kind)
        channel_abandon("the subsystem sent a frame out of turn");
    if (!buffer_reserve(body, frame.size - sizeof header))
        channel_abandon("out of memory");
    body->size = frame.size - sizeof header;
    return receive_exactly(channel, body->data, body->size);
}
