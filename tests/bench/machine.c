#include "tests/bench/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/bench/sample.h"

enum {
    DISK_RUNS = 5,
    SYNCS = 1000,
    RECORD_SIZE = 100,
};

static double time_syncs(int file)
{
    const char record[RECORD_SIZE] = "a movement";
    double start = bench_now();
    for (off_t i = 0; i < SYNCS; i++)
        if (pwrite(file, record, sizeof record, i * RECORD_SIZE) != RECORD_SIZE ||
            fdatasync(file) != 0)
            bench_fail("cannot write to the disk: %s", g_strerror(errno));
    return SYNCS / (bench_now() - start);
}

/* An overwrite changes no metadata, so nothing durable is cheaper. */
double machine_sync_rate(const char *parent)
{
    char *folder = bench_make_folder(parent);
    g_autofree char *path = g_build_filename(folder, "log", NULL);
    g_autofree char *blanks = g_strnfill(SYNCS * RECORD_SIZE, ' ');
    bench_write_file(path, blanks);
    bench_settle(folder);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        bench_fail("%s: %s", path, g_strerror(errno));
    double rate = time_syncs(file);
    close(file);
    bench_remove_folder(folder);
    return rate;
}

static void describe_disk_limit(const char *parent)
{
    g_autoptr(GArray) rates = sample_new();
    for (int run = 0; run < DISK_RUNS; run++)
        sample_add(rates, machine_sync_rate(parent));
    printf("- The disk's limit, an overwrite and `fdatasync`: %.0f/s (%.0f to %.0f)\n",
           sample_median(rates), sample_percentile(rates, 0), sample_percentile(rates, 100));
}

void machine_describe(const char *folder)
{
    g_autofree char *processor = NULL;
    g_autofree char *file_system = NULL;
    struct utsname system;
    uname(&system);
    bench_run(folder, COMMAND("sed", "-n", "/^model name/{s/.*: //p;q}", "/proc/cpuinfo"),
              &processor);
    bench_run(folder, COMMAND("findmnt", "--noheadings", "--output=FSTYPE", "--target=."),
              &file_system);
    printf("- %u cores, %s; Linux %s; %s\n", g_get_num_processors(),
           *processor ? g_strchomp(processor) : system.machine, system.release,
           g_strchomp(file_system));
    describe_disk_limit(folder);
}
