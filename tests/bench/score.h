/* What the runs of one load gave each contestant, and the Markdown table of that. */
#pragma once

#include "tests/bench/load.h"

/* Each array is a sample. */
struct score {
    const struct contestant *contestant;
    unsigned count;         /* of movements in each run */
    GArray *rates;          /* movements a second */
    GArray *cpu_seconds;    /* for each movement */
    GArray *shared_seconds; /* for each movement */
    GArray *bytes;          /* for each movement */
    GArray *waits;          /* the seconds for each answer of every run */
};

struct score score_new(const struct contestant *contestant, unsigned count);
void score_clear(struct score *score);
void score_add_run(struct score *score, struct usage used);

/* Ratios are to the best peer or, where no peer took part, to the first contestant. `sync_rates` is
 * a sample of the disk in the same rounds, or is empty. */
void score_print(const struct load *load, const struct score *scores, size_t count,
                 GArray *sync_rates);
