#include "monitors/worker/hand_over.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "txnlib/system/process.h"
#include "txnlib/wire/control.h"

/* The offer's descriptors. Its value is the size of the opening. */
enum {
    OFFERED_CHANNEL,
    OFFERED_RESULT_BUFFER,
    OFFERED_SITE,
    OFFERED_FRAMES, /* a file with the opening, and then the claim */
    OFFERED_COUNT,
};

static int open_socket(int input, int output, bool listens)
{
    struct stat in;
    struct stat out;
    if (fstat(input, &in) < 0 || fstat(output, &out) < 0)
        return -1;
    struct sockaddr_un name = {.sun_family = AF_UNIX}; /* abstract, so that it leaves nothing */
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "txnmon-worker-%ju-%ju-%ju",
             (uintmax_t)in.st_dev, (uintmax_t)in.st_ino, (uintmax_t)out.st_ino);
    const struct sockaddr *address = (struct sockaddr *)&name;
    int end = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (end >= 0 && (listens ? bind(end, address, sizeof name) < 0 || listen(end, 8) < 0
                             : connect(end, address, sizeof name) < 0))
        process_close(&end);
    return end;
}

static bool is_own_user(int link)
{
    struct ucred peer;
    return getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

static bool await_message(int link, enum control_kind kind, struct control *message)
{
    int count;
    while ((count = control_receive(link, message)) == 0)
        poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, -1);
    return count > 0 && message->kind == kind;
}

int hand_over_listen(const struct child *child)
{
    return open_socket(child->input_gauge, child->output_pipe, true);
}

int hand_over_give(int listener, const struct worker *worker)
{
    int link;
    while ((link = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 && !is_own_user(link))
        close(link);
    if (link < 0)
        return -1;
    int site = open(".", O_PATH | O_CLOEXEC);
    int file = memfd_create("txnmon-frames", MFD_CLOEXEC);
    const struct iovec frames[] = {{worker->opening.data, worker->opening.size},
                                   {worker->received.data, worker->received.size}};
    struct control message = {CONTROL_OFFER, .value = (int)worker->opening.size,
                              .descriptor_count = OFFERED_COUNT,
                              .descriptors = {WORKER_CHANNEL, WORKER_RESULT_BUFFER, site, file}};
    bool is_taken = writev(file, frames, 2) == (ssize_t)(frames[0].iov_len + frames[1].iov_len) &&
                    control_send(link, &message) && await_message(link, CONTROL_TAKEN, &message);
    process_close(&site);
    process_close(&file);
    if (!is_taken)
        process_close(&link);
    return link;
}

bool hand_over_await_end(int link, struct child *child, int interval)
{
    struct control message;
    int count;
    while ((count = control_receive(link, &message)) == 0 && !child->exited) {
        struct pollfd sources[] = {{.fd = link, .events = POLLIN},
                                   {.fd = child->exit_watch, .events = POLLIN},
                                   {.fd = child->output_pipe, .events = POLLIN}};
        poll(sources, G_N_ELEMENTS(sources), interval);
        child_exchange(child, 0);
        /* Only a wrapper can have written it. */
        fwrite(child->output->str, 1, child->output->len, stderr);
        g_string_truncate(child->output, 0);
    }
    return count > 0 && message.kind == CONTROL_CLOSED;
}

int hand_over_connect(int input, int output, char *first)
{
    int link = open_socket(input, output, false);
    if (link >= 0 && (!is_own_user(link) || read(input, first, 1) != 1))
        process_close(&link);
    return link;
}

static bool read_frames(int file, size_t opening, struct worker *worker)
{
    struct stat status;
    if (fstat(file, &status) < 0 || (size_t)status.st_size < opening)
        return false;
    size_t claim = (size_t)status.st_size - opening;
    if (!buffer_reserve(&worker->opening, opening) || !buffer_reserve(&worker->received, claim))
        return false;
    worker->opening.size = opening;
    worker->received.size = claim;
    const struct iovec frames[] = {{worker->opening.data, opening}, {worker->received.data, claim}};
    return preadv(file, frames, 2, 0) == status.st_size;
}

bool hand_over_take(int link, struct worker *worker, channel_wait_function *wait)
{
    struct control offer = {0};
    int *offered = offer.descriptors;
    bool is_taken = await_message(link, CONTROL_OFFER, &offer) &&
                    offer.descriptor_count == OFFERED_COUNT &&
                    read_frames(offered[OFFERED_FRAMES], (size_t)offer.value, worker) &&
                    (worker->result_buffer = result_buffer_map(offered[OFFERED_RESULT_BUFFER]));
    if (is_taken) {
        result_buffer_withhold(worker->result_buffer);
        worker->channel = channel_open(offered[OFFERED_CHANNEL], wait);
        offered[OFFERED_CHANNEL] = -1;
        worker->is_in_hand = true;
        is_taken = !worker_open(worker, offered[OFFERED_SITE]) &&
                   control_send(link, &(struct control){.kind = CONTROL_TAKEN});
    }
    for (int i = 0; i < offer.descriptor_count; i++)
        process_close(&offered[i]);
    if (!is_taken)
        worker_release(worker);
    return is_taken;
}

void hand_over_tell_closed(int link)
{
    control_send(link, &(struct control){.kind = CONTROL_CLOSED});
}
