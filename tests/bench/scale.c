/* `make bench-scale`: txnmon alone, as its backlog, its workers or its files grow. */
#include "tests/bench/scale.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/bench/machine.h"

enum {
    LEAST_SIZE = 10000,
    LEAST_ENTRIES = 500000,
    MOST_SIZE = 1000000000,
};

static const struct {
    const char *name;
    void (*measure)(const struct scale_options *options);
} loads[] = {
    {"backlog", backlog_measure},
    {"priority", priority_measure},
    {"counter", contention_measure_counter},
    {"transfers", contention_measure_transfers},
    {"cache", cache_measure},
    {"records", records_measure},
    {"typed", records_measure_posting},
    {"journal", journal_measure},
    {"cobol", cobol_measure},
};

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    const char *names[G_N_ELEMENTS(loads) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++)
        names[i] = loads[i].name;
    g_autofree char *list = g_strjoinv(", ", (GStrv)names);
    g_autofree char *summary = g_strdup_printf(
        "Loads: %s\nExample: make bench-scale BENCH_FLAGS='--load backlog --size 500000'", list);

    g_auto(GStrv) chosen = NULL;
    int size = 5000000;
    int count = 200000;
    int records = 2000000;
    int entries_kept = 10000000;
    int runs = 5;
    g_autofree char *folder = NULL;
    const GOptionEntry entries[] = {
        {"load", 0, 0, G_OPTION_ARG_STRING_ARRAY, &chosen, "Run this load; repeatable", "NAME"},
        {"size", 0, 0, G_OPTION_ARG_INT, &size, "The larger backlog (5000000)", "N"},
        {"count", 0, 0, G_OPTION_ARG_INT, &count,
         "Transactions in a run of counter, transfers or typed (200000)", "N"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &runs, "Runs of each of those, and of cobol (5)", "N"},
        {"records", 0, 0, G_OPTION_ARG_INT, &records, "The larger typed file (2000000)", "N"},
        {"entries", 0, 0, G_OPTION_ARG_INT, &entries_kept, "The larger journal (10000000)", "N"},
        BENCH_FOLDER_OPTION(&folder),
        G_OPTION_ENTRY_NULL,
    };
    bench_parse_options(argc, argv, entries, summary);
    bench_check_names(chosen, names);
    if (size < LEAST_SIZE || size > MOST_SIZE || records < LEAST_SIZE || records >= MOST_SIZE)
        bench_fail("--size and --records take %d to %d", LEAST_SIZE, MOST_SIZE);
    if (entries_kept < LEAST_ENTRIES || entries_kept > MOST_SIZE)
        bench_fail("--entries takes %d to %d", LEAST_ENTRIES, MOST_SIZE);
    if (count < 1 || runs < 1)
        bench_fail("--count and --runs take a positive number");
    g_autofree char *parent = bench_resolve_folder(folder);

    machine_describe(parent);
    struct scale_options options = {
        parent,        (unsigned)size, (unsigned)count, (unsigned)records, (unsigned)entries_kept,
        (unsigned)runs};
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++)
        if (bench_is_chosen(chosen, loads[i].name))
            loads[i].measure(&options);
    return EXIT_SUCCESS;
}
