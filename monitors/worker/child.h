/*
 * A coprocess's or a command's process, with a pipe to its input and one from its output. It can
 * write, read, close either pipe or leave children holding them in any order without a deadlock.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    GString *input;  /* append what it is to read */
    GString *output; /* what it has written; remove what has been dealt with */
    size_t sent;     /* bytes ever put into its input pipe */
    bool exited;     /* and all that it wrote is in `output` */
    int status;      /* its wait status, once it has exited */

    pid_t pid;
    int64_t reaped_at;  /* when its orphans last were */
    bool pipes_outlast; /* its children may use them after it has exited */
    size_t input_at;
    bool input_ends; /* once `input` is sent */
    int input_pipe;  /* each is -1 once closed */
    int input_gauge; /* the pipe's other end, to see what is left in it */
    int output_pipe;
    int exit_watch;
    int also_watched; /* the caller's, or -1: input on it ends a wait too */
};

/*
 * NULL if it cannot be executed. The error has the errno as its code, and says the way out. With
 * `by_writes`, child_exchange() takes one of its writes at a time. `third` becomes its descriptor
 * 3, unless it is -1.
 */
struct child *child_start(char **arguments, char **environment, bool by_writes, int third,
                          GError **error);

/* Kills it first, unless it has exited. Accepts NULL. */
void child_free(struct child *child);

/* Sends what it can, then waits up to `timeout` milliseconds (-1: a while) for any progress. */
void child_exchange(struct child *child, int timeout);

/* Takes what is in its output pipe now, and no more: its children may write for ever. */
void child_take_output(struct child *child);

/*
 * Sends one byte, and waits until it has read all that was sent. `output` then has all that it
 * wrote before that read. False if it ended its output first, or has written more than `most`. Call
 * child_narrow_input() first.
 */
bool child_await_reading(struct child *child, char byte, size_t most);

/* Makes its input pipe one page, so that the pipe is ready for writing only when it is empty. */
void child_narrow_input(struct child *child);

/* Closes its input now, and drops what has not been sent. */
void child_end_input(struct child *child);

/* How many of the bytes that were sent it has read. */
size_t child_taken(const struct child *child);

/* Kills it and waits, unless it has exited. */
void child_kill(struct child *child);
