#include "tests/bench/site.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/bench/bench.h"
#include "tests/bench/usage.h"
#include "txnlib/json/member.h"

const struct site_program site_dedicated_module = {
    BENCH_BUILT "/post.so",
    "module = \"post.so\"; dedicated = \"Y\";",
    .workers = 1,
};

const struct site_program site_dedicated_python = {
    BENCH_SOURCE "/post.py",
    "coprocess = [\"python3\", \"post.py\"]; dedicated = \"Y\";",
    .workers = 1,
    .categories = "layouts = ( { layout = \"ITEM\"; fields = ( { name = \"Item\"; width = 12; },\n"
                  "  { name = \"Balance\"; type = \"packed\"; digits = 9; } ); } );\n"
                  "master_files = ( { file = \"STOCK\"; layout = \"ITEM\"; key = [\"Item\"]; } );",
};

/* `option` may be NULL. */
static void start_subsystem(struct site *site, const char *option)
{
    site->subsystem =
        bench_start_server(site->folder, COMMAND("txnmon", "start", "--foreground", option));
    txnmon_client *client = txnmon_client_new(site->folder);
    while (txnmon_client_connect(client) != TXNMON_OK)
        bench_await_server(site->subsystem);
    txnmon_client_free(client);
}

static struct site *make(const struct site_program *program, const char *connector,
                         const char *folder)
{
    bench_run(folder, COMMAND("cp", program->file, "."), NULL);
    g_autofree char *path = g_build_filename(folder, "refdata.cfg", NULL);
    g_autofree char *refdata = g_strdup_printf(
        "N36 = ( { monitor = \"MPASYNCMON\"; queue = \"MPASYNCMSGQ\"; workers = %u; } );\n"
        "N37 = ( { program = \"POST\"; transactions = [\"RCV\"]; %s } );\n%s\n",
        program->workers, program->settings, connector);
    bench_write_file(path, refdata);

    struct site *site = g_new0(struct site, 1);
    site->folder = g_strdup(folder);
    g_unsetenv("TXNMON_SITE"); /* so that each command takes its working directory */
    start_subsystem(site, NULL);
    SITE_RUN(site, "initiate", "--all");
    return site;
}

struct site *site_start(const struct site_program *program, const char *folder)
{
    return make(program, program->categories ? program->categories : "", folder);
}

struct site *site_start_under(const struct site_program *program, const char *parent)
{
    g_autofree char *folder = bench_make_folder(parent);
    return site_start(program, folder);
}

/* The caller frees it. */
static char *read_status(const struct site *site, const char *pointer)
{
    g_autofree char *output = NULL;
    bench_run(site->folder, COMMAND("txnmon", "status", "--json"), &output);
    g_autoptr(json_object) status = json_tokener_parse(output);
    json_object *value;
    if (json_pointer_get(status, pointer, &value) != 0)
        bench_fail("txnmon status has no %s: %s", pointer, output);
    return g_strdup(json_object_get_string(value));
}

struct site *site_start_connected(const char *connector, const char *parent)
{
    g_autofree char *folder = bench_make_folder(parent);
    struct site *site = make(&site_dedicated_module, connector, folder);
    double since = bench_now();
    for (;;) {
        g_autofree char *state = read_status(site, "/services/0/link/state");
        if (g_strcmp0(state, "waiting for requests") == 0)
            return site;
        bench_await("the connector to connect", since);
    }
}

void site_await_role(const struct site *site, const char *role)
{
    for (double since = bench_now();; bench_await("a site to change its role", since)) {
        g_autofree char *found = read_status(site, "/role");
        if (g_strcmp0(found, role) == 0)
            return;
    }
}

struct site *site_add_standby(struct site *primary)
{
    g_autofree char *parent = g_path_get_dirname(primary->folder);
    struct site *site = primary->standby = g_new0(struct site, 1);
    site->folder = bench_make_folder(parent);
    bench_run(primary->folder, COMMAND("cp", "refdata.cfg", "post.so", site->folder), NULL);
    start_subsystem(site, "--standby");
    site_await_role(site, "standby");
    return site;
}

void site_stop(struct site *site)
{
    if (site->standby)
        site_remove(site->standby);
    bench_stop_server(site->subsystem);
    g_free(site->folder);
    g_free(site);
}

void site_remove(struct site *site)
{
    char *folder = g_strdup(site->folder);
    site_stop(site);
    bench_remove_folder(folder);
}

void site_kill_and_restart(struct site *site)
{
    kill(site->subsystem, SIGKILL);
    waitpid(site->subsystem, NULL, 0);
    start_subsystem(site, NULL);
}

uint64_t site_waiting(const struct site *site)
{
    g_autofree char *waiting = read_status(site, "/monitors/0/waiting");
    return g_ascii_strtoull(waiting, NULL, 10);
}

double site_attempts(const struct site *site, const char *outcome)
{
    g_autofree char *metrics = NULL;
    bench_run(site->folder, COMMAND("txnmon", "metrics"), &metrics);
    g_autofree char *label = g_strdup_printf("outcome=\"%s\"}", outcome);
    const char *found = strstr(metrics, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

pid_t site_worker(const struct site *site)
{
    g_autofree char *monitor = read_status(site, "/monitors/0/pid");
    return usage_child_of((pid_t)strtol(monitor, NULL, 10));
}

void site_add_printed(const struct site *site, const char *const *command, int64_t *balances)
{
    g_autofree char *output = NULL;
    bench_run(site->folder, command, &output);
    char *rest = NULL;
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        g_autoptr(json_object) record = json_tokener_parse(line);
        work_add(balances, member_text(record, "key"), member_text(record, "value"));
    }
}

void site_read_balances(const struct site *site, int64_t *balances)
{
    site_add_printed(site, COMMAND("txnmon", "dsppfm", "STOCK", "--json"), balances);
}

static void check(const struct till *till, enum txnmon_status status)
{
    if (status != TXNMON_OK)
        bench_fail("%s", txnmon_client_message(till->client));
}

static struct till *new_till(const struct site *site)
{
    struct till *till = g_new(struct till, 1);
    *till = (struct till){txnmon_client_new(site->folder), txnmon_request_new("RCV"), 0};
    return till;
}

struct till *site_connect(const struct site *site)
{
    struct till *till = new_till(site);
    check(till, txnmon_client_connect(till->client));
    return till;
}

void site_disconnect(struct till *till)
{
    txnmon_request_free(till->request);
    txnmon_client_free(till->client);
    g_free(till);
}

static const txnmon_request *request_for(struct till *till, const struct movement *movement)
{
    txnmon_request_reset(till->request, "RCV");
    txnmon_request_set_key(till->request, movement->item);
    txnmon_request_add_field(till->request, "Quantity", movement->quantity);
    txnmon_request_add_field(till->request, "Note", movement->note);
    txnmon_request_set_priority(till->request, till->priority);
    return till->request;
}

uint64_t site_submit(struct till *till, const struct movement *movement)
{
    uint64_t id = 0;
    check(till, txnmon_client_submit(till->client, request_for(till, movement), &id));
    return id;
}

void site_call(struct till *till, const struct movement *movement)
{
    check(till, txnmon_client_call(till->client, request_for(till, movement), -1, NULL, NULL));
}

bool site_accepts(const struct site *site, const struct movement *movement)
{
    struct till *till = new_till(site);
    bool accepts =
        txnmon_client_submit(till->client, request_for(till, movement), NULL) == TXNMON_OK;
    site_disconnect(till);
    return accepts;
}

bool site_has(struct till *till, uint64_t id)
{
    enum txnmon_status status = txnmon_client_wait(till->client, id, 0, NULL);
    if (status != TXNMON_NOT_FOUND && status != TXNMON_TIMED_OUT)
        check(till, status);
    return status != TXNMON_NOT_FOUND;
}
