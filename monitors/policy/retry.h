/*
 * What follows an attempt, whoever has decided how it ended: the handler, the subsystem or a
 * recovery. Times are microseconds.
 */
#pragma once

#include "refdata/settings/program.h"
#include "txnlib/wire/result.h"
#include "txnmon.h"

struct verdict {
    enum txnmon_state state;
    uint32_t charged; /* attempts that now count against its retries */
    int64_t delay;    /* before it may run again */
    bool posts;       /* its writes are made */
    bool completes;   /* it gets a completion message */
};

struct verdict retry_judge(const struct program *program, enum ending ending, uint32_t charged);

/*
 * The ending of a handler that was asked to stop, and asked for a retry. It is charged only after
 * very many attempts, so that work which never fits its timeout comes to fail.
 */
enum ending retry_after_stop(uint32_t earlier_attempts);

/* How long before its timeout an attempt is asked to stop. */
int64_t retry_time_to_stop(int64_t timeout, int64_t grace);

/*
 * The wait before the next attempt of the transaction `id`: the one that its handler `named`, or
 * else the verdict's with jitter. That adds up to a quarter, within the program's longest delay.
 */
int64_t retry_choose_delay(const struct program *program, struct verdict verdict, uint64_t id,
                           int64_t named);

/*
 * What is left of a delay that was stored as a time of day. A clock that has since stepped back
 * cannot make it longer than `longest`.
 */
int64_t retry_remaining(int64_t due, int64_t now, int64_t longest);

/* The wait before a program that has failed to open `failures` times is tried again. */
int64_t retry_open_delay(unsigned failures);
