#include "tests/bench/load.h"

#include "tests/bench/bench.h"
#include "tests/bench/sample.h"

enum {
    IDLE_US = 1000 /* before a call, so that every process has gone back to sleep */
};

struct run {
    const struct load *load;
    const struct contestant *contestant;
    unsigned count;
    void *server;
};

struct submitter {
    const struct run *run;
    void *client;
    unsigned first;
    GThread *thread;
    GArray *waits;
};

static void *post_all(void *data)
{
    const struct run *run = data;
    run->contestant->post(run->server, run->count);
    return NULL;
}

static void *submit_share(void *data)
{
    const struct submitter *submitter = data;
    const struct run *run = submitter->run;
    for (unsigned number = submitter->first; number < run->count; number += run->load->clients) {
        struct movement movement = work_movement(number);
        if (run->load->way == LOAD_CALLS)
            g_usleep(IDLE_US);
        double start = bench_now();
        if (run->load->way == LOAD_CLIENTS)
            run->contestant->submit(submitter->client, &movement);
        else
            run->contestant->call(submitter->client, &movement);
        sample_add(submitter->waits, bench_now() - start);
    }
    return NULL;
}

static void submit_together(const struct run *run, struct submitter *submitters)
{
    for (unsigned i = 0; i < run->load->clients; i++)
        submitters[i].thread = g_thread_new("client", submit_share, &submitters[i]);
    for (unsigned i = 0; i < run->load->clients; i++)
        g_thread_join(submitters[i].thread);
}

static void submit_file(const struct run *run, const char *path, GArray *waits)
{
    double start = bench_now();
    run->contestant->submit_file(run->server, path);
    sample_add(waits, bench_now() - start);
}

static struct usage time_run(struct run *run, const char *folder, GArray *waits)
{
    const struct load *load = run->load;
    const struct contestant *contestant = run->contestant;
    g_autofree struct submitter *submitters = g_new(struct submitter, load->clients);
    for (unsigned i = 0; i < load->clients; i++)
        submitters[i] =
            (struct submitter){run, contestant->connect(run->server), i, NULL, sample_new()};
    g_autofree char *path = g_build_filename(folder, "movements.csv", NULL);
    if (load->way == LOAD_FILE)
        work_write_csv(path, 0, run->count, NULL);

    pid_t shared = contestant->shared_process ? contestant->shared_process(run->server) : 0;
    struct usage begun = usage_begin(folder, shared);
    GThread *worker = contestant->post ? g_thread_new("worker", post_all, run) : NULL;
    if (load->way == LOAD_FILE)
        submit_file(run, path, waits);
    else
        submit_together(run, submitters);
    if (worker)
        g_thread_join(worker);
    else if (contestant->drain)
        contestant->drain(run->server);
    struct usage used = usage_since(begun, folder);

    for (unsigned i = 0; i < load->clients; i++) {
        contestant->disconnect(submitters[i].client);
        g_array_append_vals(waits, submitters[i].waits->data, submitters[i].waits->len);
        g_array_unref(submitters[i].waits);
    }
    return used;
}

bool load_suits(const struct load *load, const struct contestant *contestant)
{
    if (load->way == LOAD_CLIENTS)
        return contestant->submit != NULL;
    if (load->way == LOAD_FILE)
        return contestant->submit_file != NULL;
    return contestant->call != NULL;
}

struct usage load_run(const struct load *load, const struct contestant *contestant, unsigned count,
                      const char *parent, GArray *waits)
{
    char *folder = bench_make_folder(parent);
    struct run run = {load, contestant, count, contestant->start(contestant->variant, folder)};
    struct usage used = time_run(&run, folder, waits);

    g_autofree int64_t *balances = g_new0(int64_t, WORK_ITEMS);
    contestant->read_balances(run.server, balances);
    contestant->stop(run.server);
    work_check(balances, count);
    bench_remove_folder(folder);
    return used;
}
