/* txnmon as a contestant, once for each way to run a program. */
#include "tests/bench/txnmon.h"

#include "tests/bench/bench.h"

static void *start(const void *program, const char *folder)
{
    return site_start(program, folder);
}

void as_site_stop(void *site)
{
    site_stop(site);
}

void *as_site_connect(void *site)
{
    return site_connect(site);
}

void as_site_submit(void *till, const struct movement *movement)
{
    site_submit(till, movement);
}

void as_site_call(void *till, const struct movement *movement)
{
    site_call(till, movement);
}

void as_site_disconnect(void *till)
{
    site_disconnect(till);
}

void as_site_submit_file(void *server, const char *path)
{
    const struct site *site = server;
    SITE_RUN(site, "submit", "RCV", "--file", path, "--key-field", "Item");
}

void as_site_drain(void *server)
{
    const struct site *site = server;
    SITE_RUN(site, "wait", "--idle");
}

static void read_master_file(void *site, int64_t *balances)
{
    site_read_balances(site, balances);
}

static void read_typed_file(void *site, int64_t *balances)
{
    site_add_printed(site,
                     COMMAND("txnmon", "sql", "--json",
                             "SELECT Item AS \"key\", Balance AS \"value\" FROM STOCK"),
                     balances);
}

static void read_postings(void *site, int64_t *balances)
{
    site_add_printed(site, COMMAND("cat", "postings"), balances);
}

#define PROGRAM(...) (&(const struct site_program){__VA_ARGS__})
#define PAUSING_MODULE                                                                             \
    "module = \"post.so\"; dedicated = \"Y\"; environment = [\"POST_PAUSE_US=10000\"];"

const struct contestant txnmon_dedicated = {
    .name = "txnmon",
    .description = "txnmon, dedicated module",
    .variant = &site_dedicated_module,
    .start = start,
    .read_balances = read_master_file,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_normal = {
    .name = "normal",
    .description = "txnmon, module in normal mode",
    .most = 500,
    .variant = PROGRAM(BENCH_BUILT "/post.so", "module = \"post.so\";", .workers = 1),
    .start = start,
    .read_balances = read_master_file,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_python = {
    .name = "python",
    .description = "txnmon, dedicated Python handler",
    .variant = &site_dedicated_python,
    .start = start,
    .read_balances = read_typed_file,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_coprocess = {
    .name = "coprocess",
    .description = "txnmon, dedicated coprocess, in lines of JSON",
    .most = 20000,
    .variant =
        PROGRAM(BENCH_SOURCE "/post_lines.py",
                "coprocess = [\"python3\", \"post_lines.py\"]; dedicated = \"Y\";", .workers = 1),
    .start = start,
    .read_balances = read_master_file,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_command = {
    .name = "command",
    .description = "txnmon, shell command",
    .most = 500,
    .variant = PROGRAM(BENCH_SOURCE "/post.sh", "command = [\"sh\", \"post.sh\"];", .workers = 1),
    .start = start,
    .read_balances = read_postings,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_one_worker = {
    .name = "1-worker",
    .description = "txnmon, 1 worker",
    .most = 200,
    .variant = PROGRAM(BENCH_BUILT "/post.so", PAUSING_MODULE, .workers = 1),
    .start = start,
    .read_balances = read_master_file,
    TXNMON_FUNCTIONS,
};

const struct contestant txnmon_eight_workers = {
    .name = "8-workers",
    .description = "txnmon, 8 workers",
    .most = 1600,
    .variant = PROGRAM(BENCH_BUILT "/post.so", PAUSING_MODULE, .workers = 8),
    .start = start,
    .read_balances = read_master_file,
    TXNMON_FUNCTIONS,
};
