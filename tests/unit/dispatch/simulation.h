/*
 * The real dispatcher, on a virtual clock and a store in memory. A seed decides every choice, so a
 * run can be repeated: see docs/contributing.md.
 */
#pragma once

#include "monitors/subsystem/dispatch/queue.h"
#include "tests/support/unit.h"

enum {
    MOST_WORK = 256
};

struct simulation {
    guint32 seed;
    GRand *random;
    int64_t now;
    int64_t last_call;  /* when the program CALL was last let begin */
    bool has_faults;    /* they end some time, so that all work can finish */
    bool has_events;    /* the subsystem's loop would wake */
    unsigned hanging;   /* handlers that will never return */
    unsigned deadlocks; /* of all seeds */
    struct site site;
    struct work work;
    struct dispatcher *dispatcher;
};

extern struct simulation simulation;

/* Check's own assertions make a system call even when they hold. */
#define EXPECT(condition, format, ...)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("seed %u: " format, simulation.seed, __VA_ARGS__);                        \
    } while (0)

static inline unsigned random_below(unsigned limit)
{
    return (unsigned)g_rand_int_range(simulation.random, 0, (gint32)limit);
}

static inline bool is_fault(unsigned one_in)
{
    return simulation.has_faults && random_below(one_in) == 0;
}
