/* `make bench`: txnmon and its peers side by side, with every sync on. It prints Markdown. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/bench/machine.h"
#include "tests/bench/opening.h"
#include "tests/bench/sample.h"
#include "tests/bench/score.h"
#include "tests/bench/standby.h"

static const struct contestant *const contestants[] = {
    &txnmon_dedicated, &txnmon_normal,     &txnmon_python,        &txnmon_coprocess,
    &txnmon_command,   &txnmon_one_worker, &txnmon_eight_workers, &redis_peer,
    &postgresql_peer,  &beanstalkd_peer,   &sqlite_in_process,    &line_connector,
    &stream_connector, &bridge_connector,  &stream_alone,         &txnmon_replicated,
    &txnmon_followed,
};

static const struct contestant *const peers[] = {
    &txnmon_dedicated, &redis_peer, &postgresql_peer, &beanstalkd_peer, &sqlite_in_process, NULL};
static const struct contestant *const batched[] = {
    &txnmon_dedicated, &txnmon_python,     &redis_peer, &postgresql_peer,
    &beanstalkd_peer,  &sqlite_in_process, NULL};
static const struct contestant *const handlers[] = {
    &txnmon_dedicated, &txnmon_normal, &txnmon_python, &txnmon_coprocess, &txnmon_command, NULL};
static const struct contestant *const workers[] = {&txnmon_one_worker, &txnmon_eight_workers, NULL};
static const struct contestant *const called[] = {&txnmon_dedicated, &line_connector, NULL};
static const struct contestant *const fed[] = {&txnmon_dedicated, &stream_connector,
                                               &bridge_connector, &stream_alone, NULL};
static const struct contestant *const replicated[] = {&txnmon_dedicated, &txnmon_replicated,
                                                      &txnmon_followed, NULL};

/* Neighbours may share a name, and are then chosen together. */
static const struct load loads[] = {
    {"one", "One client that waits for each id", LOAD_CLIENTS, 6000, 1, peers},
    {"sixteen", "16 clients that wait for each id", LOAD_CLIENTS, 40000, 16, peers},
    {"batch", "A batch, from a CSV file", LOAD_FILE, 200000, 0, batched},
    {"handlers", "Kinds of handler, on a batch", LOAD_FILE, 200000, 0, handlers},
    {"workers", "More workers, with a handler that waits 10 ms", LOAD_FILE, 1600, 0, workers},
    {"call", "A call, to submit and wait, on an idle site", LOAD_CALLS, 300, 1, handlers},
    {"connectors", "Connectors: 16 callers that wait for each outcome", LOAD_CALLERS, 10000, 16,
     called},
    {"connectors", "Connectors: a batch", LOAD_FILE, 200000, 0, fed},
    {"standby", "Replication: one client that waits for each id", LOAD_CLIENTS, 3000, 1,
     replicated},
    {"standby", "Replication: 16 such clients", LOAD_CLIENTS, 20000, 16, replicated},
    {"standby", "Replication: a batch", LOAD_FILE, 200000, 0, replicated},
};

enum {
    CONTESTANT_COUNT = G_N_ELEMENTS(contestants),
    LOAD_COUNT = G_N_ELEMENTS(loads),
    MOST_RUNS = 100,
    FOLLOWED_BATCH = 500000,
    MOST_TAKEOVER_RUNS = 3,
};

struct options {
    GStrv loads; /* NULL for all */
    GStrv contestants;
    int runs;
    int count; /* 0 for each load's own */
    char *folder;
};

static struct options parse_options(int argc, char **argv)
{
    const char *load_names[LOAD_COUNT + 1] = {NULL};
    const char *contestant_names[CONTESTANT_COUNT + 1] = {NULL};
    for (size_t i = 0, named = 0; i < LOAD_COUNT; i++)
        if (!g_strv_contains(load_names, loads[i].name))
            load_names[named++] = loads[i].name;
    for (size_t i = 0; i < CONTESTANT_COUNT; i++)
        contestant_names[i] = contestants[i]->name;
    g_autofree char *load_list = g_strjoinv(", ", (GStrv)load_names);
    g_autofree char *contestant_list = g_strjoinv(", ", (GStrv)contestant_names);

    struct options options = {.runs = 5};
    const GOptionEntry entries[] = {
        {"load", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.loads, "Run this load; repeatable",
         "NAME"},
        {"contestant", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.contestants,
         "Run this contestant; repeatable", "NAME"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &options.runs, "Runs of each (5)", "N"},
        {"count", 0, 0, G_OPTION_ARG_INT, &options.count, "Movements in every run", "N"},
        BENCH_FOLDER_OPTION(&options.folder),
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *summary = g_strdup_printf(
        "Loads: %s\nContestants: %s\nExample: make bench BENCH_FLAGS='--load batch --runs 3'",
        load_list, contestant_list);
    bench_parse_options(argc, argv, entries, summary);
    if (options.runs < 1 || options.runs > MOST_RUNS || options.count < 0)
        bench_fail("--runs takes 1 to %d, and --count a positive number", MOST_RUNS);

    bench_check_names(options.loads, load_names);
    bench_check_names(options.contestants, contestant_names);

    g_autofree char *folder = options.folder;
    options.folder = bench_resolve_folder(folder);
    return options;
}

static bool takes_part(const struct contestant *contestant, const struct load *load,
                       const struct options *options)
{
    if (!bench_is_chosen(options->loads, load->name) ||
        !bench_is_chosen(options->contestants, contestant->name))
        return false;
    if (options->loads && options->contestants)
        return contestant->lacks || load_suits(load, contestant);
    for (const struct contestant *const *member = load->field; *member; member++)
        if (*member == contestant)
            return true;
    return false;
}

static bool is_needed(const struct contestant *contestant, const struct options *options)
{
    for (size_t i = 0; i < LOAD_COUNT; i++)
        if (takes_part(contestant, &loads[i], options))
            return true;
    return false;
}

static void describe_unbuilt(const struct options *options)
{
    for (size_t i = 0; i < CONTESTANT_COUNT; i++)
        if (contestants[i]->lacks && is_needed(contestants[i], options))
            printf("- Left out: `%s`, whose connector was not built. Configure with %s installed\n",
                   contestants[i]->name, contestants[i]->lacks);
}

/* Prints the version of each server that will run, and fails unless all of them are installed. */
static void describe_servers(const struct options *options)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < CONTESTANT_COUNT; i++) {
        const struct contestant *contestant = contestants[i];
        if (!contestant->package || !is_needed(contestant, options) ||
            !g_hash_table_add(seen, (char *)contestant->package))
            continue;
        g_autofree char *program = g_find_program_in_path(contestant->version[0]);
        g_autofree char *version = NULL;
        if (!program) {
            g_string_append_printf(missing, " %s", contestant->package);
            continue;
        }
        bench_run(NULL, contestant->version, &version);
        printf("- `%s`\n", g_strchomp(version));
    }
    if (is_needed(&sqlite_in_process, options))
        printf("- SQLite %s\n", sqlite3_libversion());
    if (missing->len > 0)
        bench_fail("these packages are missing:%s. Install them, or name those to run with "
                   "--contestant",
                   missing->str);
}

static unsigned count_for(const struct contestant *contestant, const struct load *load,
                          const struct options *options)
{
    if (options->count > 0)
        return (unsigned)options->count;
    return contestant->most > 0 ? MIN(contestant->most, load->count) : load->count;
}

/* Returns false if none takes part. */
static bool measure(const struct load *load, const struct options *options)
{
    struct score scores[CONTESTANT_COUNT];
    size_t size = 0;
    for (size_t i = 0; i < CONTESTANT_COUNT; i++)
        if (!contestants[i]->lacks && takes_part(contestants[i], load, options))
            scores[size++] = score_new(contestants[i], count_for(contestants[i], load, options));
    if (size == 0)
        return false;

    /* They take turns, and each round starts with another, so that a slow spell hits all alike. */
    g_autoptr(GArray) sync_rates = sample_new();
    for (size_t run = 0; run < (size_t)options->runs; run++) {
        if (load->way == LOAD_CLIENTS && load->clients == 1)
            sample_add(sync_rates, machine_sync_rate(options->folder));
        for (size_t turn = run; turn < run + size; turn++) {
            struct score *score = &scores[turn % size];
            score_add_run(score, load_run(load, score->contestant, score->count, options->folder,
                                          score->waits));
        }
    }
    score_print(load, scores, size, sync_rates);
    for (size_t i = 0; i < size; i++)
        score_clear(&scores[i]);
    return true;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    struct options options = parse_options(argc, argv);
    describe_servers(&options);
    describe_unbuilt(&options);
    machine_describe(options.folder);
    printf("- Interleaved runs of each: %d\n", options.runs);
    bool measured = false;
    for (size_t i = 0; i < LOAD_COUNT; i++)
        measured |= measure(&loads[i], &options);
    if (bench_is_chosen(options.loads, "handlers") &&
        bench_is_chosen(options.contestants, txnmon_python.name))
        opening_measure(options.folder, (unsigned)options.runs);
    if (bench_is_chosen(options.loads, "standby") &&
        bench_is_chosen(options.contestants, txnmon_followed.name))
        standby_measure(options.folder, options.count ? (unsigned)options.count : FOLLOWED_BATCH,
                        (unsigned)MIN(options.runs, MOST_TAKEOVER_RUNS));
    standby_finish();
    if (!measured)
        bench_fail("none of those contestants can take those loads; name others");
    g_strfreev(options.loads);
    g_strfreev(options.contestants);
    g_free(options.folder);
    return EXIT_SUCCESS;
}
