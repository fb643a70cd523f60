/* Urgent transactions, one after another, while a site works through a long backlog. */
#include "tests/bench/bench.h"
#include "tests/bench/sample.h"
#include "tests/bench/scale.h"
#include "tests/bench/site.h"

enum {
    CALLS = 10
};

static const struct urgent_case {
    const char *label;
    bool shares_keys;
    bool restarts;
} cases[] = {
    {"A key of its own", false, false},
    {"A key of the backlog", true, false},
    {"A key of the backlog, after a kill", true, true},
};

/* Its quantity is 0, so it leaves the balances as they are. */
static double time_call(struct till *till, const struct urgent_case *urgent, unsigned number)
{
    struct movement movement = work_movement(number);
    g_strlcpy(movement.quantity, "0", sizeof movement.quantity);
    if (!urgent->shares_keys)
        g_snprintf(movement.item, sizeof movement.item, "NEW%u", number);
    double start = bench_now();
    site_call(till, &movement);
    return (bench_now() - start) * 1e3;
}

static void measure(const char *parent, unsigned size, const struct urgent_case *urgent)
{
    struct site *site = site_start_under(&site_dedicated_module, parent);
    g_autofree char *path = g_build_filename(site->folder, "movements.csv", NULL);
    work_write_csv(path, 0, size, NULL);
    SITE_RUN(site, "cancel", "--all");
    SITE_RUN(site, "submit", "RCV", "--file", path, "--key-field", "Item");
    bench_settle(site->folder);
    if (urgent->restarts)
        site_kill_and_restart(site);
    struct till *till = site_connect(site);
    till->priority = 1;
    SITE_RUN(site, "initiate", "--all");

    g_autoptr(GArray) times = sample_new();
    for (unsigned call = 0; call < CALLS; call++)
        sample_add(times, time_call(till, urgent, call));
    printf("| %s | %.1f | %.1f | %u |\n", urgent->label, sample_median(times),
           sample_percentile(times, 100), (unsigned)site_waiting(site));
    site_disconnect(till);
    site_remove(site);
}

void priority_measure(const struct scale_options *options)
{
    unsigned size = options->size / 5;
    printf("\n| From submitting with priority 1 until it is done, behind %u | Median, ms "
           "| Slowest, ms (target 100) | Still waiting |\n| --- | ---: | ---: | ---: |\n",
           size);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        measure(options->folder, size, &cases[i]);
}
