/*
 * Which priority gets a queue's next claim. It is the most urgent that has work ready, except that
 * 4 claims in 40 go to the others, which take those in rotation. The four come together so that a
 * worker seldom changes programs for them.
 *
 * `ready` has a bit for each priority, and is not 0. A share starts zeroed.
 */
#pragma once

enum {
    SHARE_ROUND = 40,
    SHARE_OF_OTHERS = 4,
};

struct share {
    unsigned claims; /* of this round, in each of which several priorities were ready */
    unsigned served; /* the priority that ended the last round */
};

unsigned share_choose(const struct share *share, unsigned ready);

/* Counts the claim that share_choose() has decided. */
void share_count(struct share *share, unsigned ready);
