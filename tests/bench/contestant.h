/* A way to get the work done. Each kind has a file, and each contestant a line in main.c. */
#pragma once

#include <sys/types.h>

#include "tests/bench/work.h"

/*
 * Every function blocks, and ends the benchmark through bench_fail() if it cannot do its part.
 * Of `submit`, `call` and `submit_file`, a contestant has those that suit it.
 */
struct contestant {
    const char *name;
    const char *description;
    unsigned most;       /* movements in a run, for one that is slow; 0 for no bound */
    const void *variant; /* given to `start` */
    bool is_peer;        /* a server, to the best of which the ratios are */
    const char *lacks;   /* for one that was not built, and has only a name: the package it needs */

    /* Of a server that is not txnmon's: the command that prints its version, and its package. */
    const char *const *version;
    const char *package;

    /* Starts afresh in an empty folder, and returns the server when it is ready for work. */
    void *(*start)(const void *variant, const char *folder);
    void (*stop)(void *server);

    /* For a connector or replication: the server that several sites would share. */
    pid_t (*shared_process)(void *server);

    /* Each client has a thread. `submit` returns when the movement is on disk. */
    void *(*connect)(void *server);
    void (*submit)(void *client, const struct movement *movement);
    void (*disconnect)(void *client);

    /* Returns when the movement is durably finished. */
    void (*call)(void *client, const struct movement *movement);

    /* Takes the file that work_write_csv() wrote, and returns when that is on disk. */
    void (*submit_file)(void *server, const char *path);

    /*
     * One that posts as it accepts has neither of these two, and any other has one. A peer's worker
     * is `post`, which has a thread from the start and returns when it has durably finished `count`
     * movements. txnmon has its own workers, and `drain` returns when they have durably finished
     * all that was submitted.
     */
    void (*post)(void *server, unsigned count);
    void (*drain)(void *server);

    /* Adds each item's balance to its place among WORK_ITEMS. */
    void (*read_balances)(void *server, int64_t *balances);
};

extern const struct contestant txnmon_dedicated;
extern const struct contestant txnmon_normal;
extern const struct contestant txnmon_python;
extern const struct contestant txnmon_coprocess;
extern const struct contestant txnmon_command;
extern const struct contestant txnmon_one_worker;
extern const struct contestant txnmon_eight_workers;
extern const struct contestant txnmon_replicated;
extern const struct contestant txnmon_followed;
extern const struct contestant redis_peer;
extern const struct contestant postgresql_peer;
extern const struct contestant beanstalkd_peer;
extern const struct contestant sqlite_in_process;
extern const struct contestant line_connector;
extern const struct contestant stream_connector;
extern const struct contestant stream_alone;
extern const struct contestant bridge_connector;
