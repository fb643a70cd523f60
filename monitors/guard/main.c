/*
 * txnmon-guard LEASE: kills every process that has the site's mark when the site's lease runs out.
 * The subsystem does that too, but it may be paused, or blocked on its disk.
 */
#include <stdlib.h>
#include <time.h>

#include "txnlib/system/about.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/lease.h"
#include "txnlib/system/mark.h"
#include "txnlib/wire/control.h"

/* A renewal may shorten the lease, though not to less than this. */
#define LONGEST_SLEEP (250 * MILLISECOND)

static void sleep_until(int64_t time)
{
    const struct timespec until = {time / SECOND, time % SECOND * 1000};
    clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, NULL);
}

int main(int argc, char **argv)
{
    if (about_answer(argc, argv, "txnmon-guard", "Ends a site's handlers when its lease runs out."))
        return EXIT_SUCCESS;
    const char *identity = getenv(CONTROL_MARK_VARIABLE);
    struct lease *lease = identity && argc == 2 ? lease_open((int)strtol(argv[1], NULL, 10)) : NULL;
    if (!lease) {
        fputs("txnmon-guard: there is no such lease; only the subsystem runs this program\n",
              stderr);
        return 2;
    }
    for (int64_t end; (end = lease_end(lease)) != LEASE_LOST;) {
        int64_t latest = lease_clock() + LONGEST_SLEEP;
        sleep_until(end > 0 && end < latest ? end : latest);
    }
    while (mark_kill(mark_of(identity, 0)))
        sleep_until(lease_clock() + 2 * MILLISECOND);
    lease_close(lease);
    return EXIT_SUCCESS;
}
