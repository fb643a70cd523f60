#include "monitors/policy/share.h"

static unsigned without_first(unsigned priorities)
{
    return priorities & (priorities - 1);
}

unsigned share_choose(const struct share *share, unsigned ready)
{
    unsigned others = without_first(ready);
    if (others && share->claims >= SHARE_ROUND - SHARE_OF_OTHERS) {
        unsigned later = others & ~1U << share->served;
        ready = later ? later : others;
    }
    return (unsigned)__builtin_ctz(ready);
}

void share_count(struct share *share, unsigned ready)
{
    if (!without_first(ready))
        share->claims = 0;
    else if (share->claims + 1 < SHARE_ROUND)
        share->claims++;
    else
        *share = (struct share){.served = share_choose(share, ready)};
}
