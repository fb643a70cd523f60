/*
 * What passes between the subsystem and a monitor: small packets on a SOCK_SEQPACKET pair, and
 * short texts on the monitor's message queue.
 *
 * The subsystem runs `txnmon-monitor NAME` in the site with its end of the pair as descriptor
 * CONTROL_DESCRIPTOR. When the other end closes, the monitor kills its workers, reaps them, and
 * exits. It runs `txnmon-worker NAME` with the descriptors of enum worker_descriptor.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    CONTROL_DESCRIPTOR = 3,
    CONTROL_QUEUE_DEPTH = 10,
    CONTROL_QUEUE_MESSAGE_SIZE = 256,
};

/* On the message queue, beside the stop messages. It means the same as CONTROL_WAKE. */
#define CONTROL_WAKE_TEXT "WAKE"

/* Spells a process's mark (txnlib/system/mark.h). A monitor learns the site's identity from it. */
#define CONTROL_MARK_VARIABLE "TXNMON_PROCESS"

enum control_kind {
    /* To a monitor. */
    CONTROL_QUEUE = 1, /* one descriptor: the message queue to sleep on, in place of any other */
    CONTROL_WAKE = 2,  /* start one worker, unless `value` of CONTROL_LIMIT are alive */
    CONTROL_LIMIT = 3, /* value: the most workers; 0 until it is sent */

    /* From a monitor. */
    CONTROL_READY = 10,
    CONTROL_STOP = 11,           /* value: enum stop_way */
    CONTROL_IGNORED = 12,        /* value: messages ignored; sent at most once a second */
    CONTROL_WORKER_STARTED = 13, /* pid; the descriptors of enum control_passed */
    CONTROL_WORKER_ENDED = 14,   /* pid; value: its wait status. Its group has been killed. */
    CONTROL_WORKER_FAILED = 15,  /* value: the errno that kept one from starting */

    /* Between a worker and its coprocess: see monitors/worker/hand_over.h. */
    CONTROL_OFFER = 20,
    CONTROL_TAKEN = 21,
    CONTROL_CLOSED = 22,
};

/* Each way leaves more undone than the one before it. */
enum stop_way {
    STOP_NONE = 0,
    STOP_NIGHT = 1,     /* SHUTDOWNNIGHT */
    STOP_SHUTDOWN = 2,  /* SHUTDOWN */
    STOP_IMMEDIATE = 3, /* SIGTERM or SIGINT to the monitor */
};

/* The subsystem's ends of what a worker has. */
enum control_passed {
    PASSED_CHANNEL,
    PASSED_RESULT_BUFFER,
    PASSED_OUTPUT, /* reads the worker's standard output and error */
    /*
     * Both ends of a pipe. The reading end has O_ASYNC, the worker's process group as its owner
     * and SIGKILL as its signal, and the worker and its children hold it too. So when the writing
     * end closes, by the subsystem's choice or by its death, the kernel ends the whole group.
     */
    PASSED_LIFELINE_READ,
    PASSED_LIFELINE_WRITE,
    PASSED_COUNT,
};

enum worker_descriptor {
    WORKER_CHANNEL = 3, /* a stream socket: see frame.h */
    WORKER_RESULT_BUFFER = 4,
    WORKER_LIFELINE = 5,
    WORKER_TRIAL_OUTPUT = 6, /* only under a tool of `try`, which keeps descriptors 1 and 2 */
};

struct control {
    enum control_kind kind;
    int pid;
    int value;
    int descriptor_count;
    int descriptors[PASSED_COUNT];
};

/* Blocks if the socket does. The sender keeps its descriptors. False and errno on failure. */
bool control_send(int socket, const struct control *message);

/*
 * Never blocks. Returns 1 with a message, whose descriptors are the caller's and close-on-exec; 0
 * when there is none yet; -1 when the other end has gone. A receiver that has run out of
 * descriptors gets fewer than were sent.
 */
int control_receive(int socket, struct control *message);

/* The way that a stop message asks for, or STOP_NONE. Trailing blanks, newlines and NULs pass. */
enum stop_way control_parse_stop(const char *text, size_t size);
