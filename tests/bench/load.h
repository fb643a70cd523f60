/* A load is a way of handing in the work. A run is one load on one fresh contestant. */
#pragma once

#include <glib.h>

#include "tests/bench/contestant.h"
#include "tests/bench/usage.h"

enum load_way {
    LOAD_CLIENTS, /* that each wait for every id */
    LOAD_CALLERS, /* that each wait for every outcome */
    LOAD_FILE,
    LOAD_CALLS, /* one at a time, each to an idle site */
};

struct load {
    const char *name;
    const char *description;
    enum load_way way;
    unsigned count; /* of movements */
    unsigned clients;
    const struct contestant *const *field; /* those that take part unless others are named */
};

bool load_suits(const struct load *load, const struct contestant *contestant);

/*
 * Runs `count` movements in a new folder under `parent`, and checks the balances. Returns what was
 * used from the first submission to the last completion. Adds to `waits` the seconds for which a
 * client waited for each answer: to a submission, a call or a file.
 */
struct usage load_run(const struct load *load, const struct contestant *contestant, unsigned count,
                      const char *parent, GArray *waits);
