/* txnmon-line: keeps one line's link to its NATS server open, and runs the parts over it. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tools/connectors/line/part.h"
#include "tools/connectors/line/task.h"
#include "tools/connectors/line/traffic.h"
#include "txnlib/system/about.h"

enum {
    TALLY_MILLISECONDS = 50,     /* between two looks at the counters, while they change */
    PROBLEM_MILLISECONDS = 1000, /* between two looks at whether a problem has lapsed */
};

/* A site that is refused its partitions takes no request, nor any claim without its subject. */
static const struct part *const PARTS[] = {&intake_part, &calls_part, &claims_part, &results_part};

struct dispatcher {
    struct connector connector;
    struct settings settings;
    struct traffic counted;
};

static volatile sig_atomic_t cancelled;
static int cancel_descriptor;

static void on_cancel(int number)
{
    (void)number;
    cancelled = true;
    (void)!write(cancel_descriptor, &(uint64_t){1}, sizeof(uint64_t));
}

/* Passes the news on to the service's counters. False if there was none. */
static bool tally(struct dispatcher *dispatcher)
{
    txnmon_service *service = dispatcher->connector.service;
    struct traffic old = dispatcher->counted;
    struct traffic now = dispatcher->counted = traffic_take();
    txnmon_service_count(service, TXNMON_COUNTER_REQUESTS, (int64_t)(now.requests - old.requests));
    txnmon_service_count(service, TXNMON_COUNTER_OUTSTANDING,
                         (int64_t)now.outstanding - (int64_t)old.outstanding);
    txnmon_service_count(service, TXNMON_COUNTER_BYTES_IN, (int64_t)(now.bytes_in - old.bytes_in));
    txnmon_service_count(service, TXNMON_COUNTER_BYTES_OUT,
                         (int64_t)(now.bytes_out - old.bytes_out));
    return now.requests != old.requests || now.outstanding != old.outstanding ||
           now.bytes_out != old.bytes_out;
}

/* Reports until the link breaks or the line is cancelled. */
static void attend(struct dispatcher *dispatcher, struct link *link, GError **error)
{
    while (!cancelled && link_holds(link, error)) {
        bool is_busy = tally(dispatcher);
        g_autofree char *problem = problem_text();
        int longest = connector_report(&dispatcher->connector,
                                       dispatcher->counted.outstanding ? TXNMON_LINK_PROCESSING
                                                                       : TXNMON_LINK_WAITING,
                                       problem);
        if (problem)
            longest = MIN(longest, PROBLEM_MILLISECONDS);
        struct pollfd events[] = {
            {.fd = cancel_descriptor, .events = POLLIN},
            {.fd = link_descriptor(link), .events = POLLIN},
            {.fd = is_busy ? -1 : traffic_descriptor(), .events = POLLIN},
        };
        poll(events, G_N_ELEMENTS(events), is_busy ? TALLY_MILLISECONDS : longest);
    }
}

/* One link, from its opening to its end. Without an error, the line was cancelled. */
static void serve(struct dispatcher *dispatcher, GError **error)
{
    problem_set(PROBLEM_DENIED, NULL);
    g_autoptr(Link) link = link_open(&dispatcher->settings, error);
    if (!link)
        return;
    /* Only the parts have anything to finish, so at other times a cancel ends the program. */
    signal(SIGTERM, on_cancel);
    void *states[G_N_ELEMENTS(PARTS)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS) && !*error; i++)
        states[i] = PARTS[i]->start(&dispatcher->settings, link, error);
    if (!*error)
        attend(dispatcher, link, error);
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
        if (states[i])
            PARTS[i]->stop(states[i]);
    signal(SIGTERM, SIG_DFL);
    tally(dispatcher);
}

/* A line that was refused its subject must not get it by being first after the server's restart. */
static void back_off(struct connector *connector, const GError *error)
{
    if (error->code == LINK_TAKEN)
        connector_give_up(connector, error->message);
    g_autofree char *fault = problem_explain(error->message);
    connector_back_off(connector,
                       error->code == LINK_TIMED_OUT ? TXNMON_LINK_TIMED_OUT : TXNMON_LINK_ERROR,
                       fault);
}

/* The subsystem gives the line's name, for the process list. A command gives a task. */
int main(int count, char **words)
{
    if (about_answer(count, words, "txnmon-line", "Joins a site to a NATS server."))
        return EXIT_SUCCESS;
    if (count > 2)
        return task_run(words + 1);
    signal(SIGPIPE, SIG_IGN);
    cancel_descriptor = eventfd(0, EFD_CLOEXEC);
    if (cancel_descriptor < 0 || traffic_descriptor() < 0) {
        perror("txnmon-line");
        return EXIT_FAILURE;
    }
    struct dispatcher dispatcher = {0};
    connector_open(&dispatcher.connector);
    settings_read(&dispatcher.settings, &dispatcher.connector);
    while (!cancelled) {
        connector_report(&dispatcher.connector, TXNMON_LINK_CONNECTING, NULL);
        g_autoptr(GError) error = NULL;
        serve(&dispatcher, &error);
        if (error && !cancelled)
            back_off(&dispatcher.connector, error);
    }
    settings_release(&dispatcher.settings);
    connector_close(&dispatcher.connector);
    return EXIT_SUCCESS;
}
