#include "tests/bench/standby.h"

#include <signal.h>
#include <stdatomic.h>

#include "tests/bench/bench.h"
#include "tests/bench/cluster.h"
#include "tests/bench/sample.h"
#include "tests/bench/txnmon.h"

enum {
    TAKEOVER_AFTER = 2,
    NEVER = 0,
    LAG_INTERVAL_US = 100 * 1000,
};

static const struct movement nothing = {"I0000", "0", "A submission that is timed"};

/* It lasts for all the runs, as a database in use does. Each run has its own `name` there. */
static struct {
    char *folder;
    struct cluster cluster;
    unsigned names;
} database;

static struct site *start_primary(const char *folder, unsigned takeover_after)
{
    if (!database.folder) {
        g_autofree char *parent = g_path_get_dirname(folder);
        database.folder = bench_make_folder(parent);
        database.cluster = cluster_start(database.folder);
    }
    struct site_program program = site_dedicated_module;
    g_autofree char *setting = g_strdup_printf(
        "replication = { database = \"%s\"; name = \"run%u\"; takeover_after = %u; };",
        database.cluster.address, ++database.names, takeover_after);
    program.categories = setting;
    return site_start(&program, folder);
}

void standby_finish(void)
{
    if (!database.folder)
        return;
    cluster_stop(&database.cluster);
    bench_remove_folder(g_steal_pointer(&database.folder));
}

static void *start_replicated(const void *variant, const char *folder)
{
    (void)variant;
    return start_primary(folder, NEVER);
}

static void *start_followed(const void *variant, const char *folder)
{
    struct site *primary = start_replicated(variant, folder);
    site_add_standby(primary);
    return primary;
}

static pid_t shared_process(void *site)
{
    (void)site;
    return database.cluster.server;
}

static void read_balances(void *site, int64_t *balances)
{
    site_read_balances(site, balances);
}

/* The seconds from a submission's acknowledgement until the standby has it. */
static double lag_of(const struct site *primary)
{
    struct till *till = site_connect(primary);
    struct till *reader = site_connect(primary->standby);
    uint64_t id = site_submit(till, &nothing);
    double since = bench_now();
    while (!site_has(reader, id))
        bench_await("the standby to catch up", since);
    double lag = bench_now() - since;
    site_disconnect(reader);
    site_disconnect(till);
    return lag;
}

static void read_standby_balances(void *site, int64_t *balances)
{
    const struct site *primary = site;
    lag_of(primary);
    site_read_balances(primary->standby, balances);
}

const struct contestant txnmon_replicated = {
    .name = "replicated",
    .description = "txnmon, replicated",
    CLUSTER_PACKAGE,
    .start = start_replicated,
    .shared_process = shared_process,
    .read_balances = read_balances,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_followed = {
    .name = "followed",
    .description = "txnmon, replicated, with a standby",
    CLUSTER_PACKAGE,
    .start = start_followed,
    .shared_process = shared_process,
    .read_balances = read_standby_balances,
    TXNMON_FUNCTIONS,
};

struct figures {
    GArray *batch;
    GArray *lag_during;
    GArray *lag_after;
    GArray *planned;
    GArray *after_kill;
};

struct batch {
    struct site *site;
    double seconds;
    atomic_bool is_posted;
};

static void *post(void *data)
{
    struct batch *batch = data;
    double since = bench_now();
    as_site_submit_file(batch->site, "movements.csv");
    as_site_drain(batch->site);
    batch->seconds = bench_now() - since;
    batch->is_posted = true;
    return NULL;
}

static void time_lag(struct site *primary, unsigned count, const struct figures *figures)
{
    g_autofree char *path = g_build_filename(primary->folder, "movements.csv", NULL);
    work_write_csv(path, 0, count, NULL);
    bench_settle(primary->folder);
    struct batch batch = {.site = primary};
    GThread *thread = g_thread_new("batch", post, &batch);
    double most = 0;
    while (!batch.is_posted) {
        double lag = lag_of(primary);
        most = MAX(most, lag);
        for (int waited = 0; waited < LAG_INTERVAL_US && !batch.is_posted; waited += 1000)
            g_usleep(1000);
    }
    g_thread_join(thread);
    sample_add(figures->lag_after, lag_of(primary));
    sample_add(figures->lag_during, most);
    sample_add(figures->batch, batch.seconds);
}

/* The seconds from then until it accepts a submission. */
static double await_work(const struct site *site, double since)
{
    while (!site_accepts(site, &nothing))
        bench_await("the standby to take over", since);
    return bench_now() - since;
}

/* The sites change places twice, so the balances that are checked have been through both. */
static void run(const char *parent, unsigned count, const struct figures *figures)
{
    g_autofree char *folder = bench_make_folder(parent);
    struct site *first = start_primary(folder, TAKEOVER_AFTER);
    struct site *second = site_add_standby(first);
    time_lag(first, count, figures);

    double since = bench_now();
    SITE_RUN(second, "takeover");
    sample_add(figures->planned, await_work(second, since));

    site_await_role(first, "standby");
    since = bench_now();
    kill(second->subsystem, SIGKILL);
    sample_add(figures->after_kill, await_work(first, since) - TAKEOVER_AFTER);

    g_autofree int64_t *balances = g_new0(int64_t, WORK_ITEMS);
    site_read_balances(first, balances);
    work_check(balances, count);
    site_remove(first);
}

static void print_row(const char *name, GArray *sample, const char *target)
{
    printf("| %s | %.2f | %.2f | %.2f | %s |\n", name, sample_median(sample),
           sample_percentile(sample, 0), sample_percentile(sample, 100), target);
    g_array_unref(sample);
}

void standby_measure(const char *parent, unsigned count, unsigned runs)
{
    const struct figures figures = {sample_new(), sample_new(), sample_new(), sample_new(),
                                    sample_new()};
    for (unsigned i = 0; i < runs; i++)
        run(parent, count, &figures);
    printf("\n### A standby, through a batch of %u and two takeovers\n\n"
           "| Figure | Median, s | Lowest | Highest | Target |\n"
           "| --- | ---: | ---: | ---: | --- |\n",
           count);
    print_row("The batch", figures.batch, "");
    print_row("The standby's longest lag during it", figures.lag_during, "");
    print_row("Its lag at the end", figures.lag_after, "it keeps up");
    print_row("From `takeover` to accepted work", figures.planned, "");
    print_row("From SIGKILL to accepted work, less `takeover_after`", figures.after_kill,
              "within 2");
}
