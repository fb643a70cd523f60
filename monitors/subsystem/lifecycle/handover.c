#include "monitors/subsystem/lifecycle/handover.h"

#include <inttypes.h>

#include "monitors/common/variables.h"
#include "monitors/subsystem/dispatch/attempt_file.h"
#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/lifecycle/restart.h"

/* Each of the next three says what the handover waits for, or gives NULL. The caller frees it. */

static char *find_routine(const struct subsystem *subsystem)
{
    if (subsystem->end_of_day->runner.connection)
        return g_strdup("the end of day");
    for (guint i = 0; i < subsystem->scheduler->jobs->len; i++) {
        const struct job *job = subsystem->scheduler->jobs->pdata[i];
        if (job->command)
            return g_strconcat("the action of job ", job->settings->name, NULL);
    }
    return subsystem->next_refdata ? g_strdup("a reload") : NULL;
}

/* It takes back what has not begun, and asks what has to stop. */
static char *find_attempt(const struct dispatcher *dispatcher)
{
    char *found = NULL;
    struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(dispatcher, &at));) {
        claim_ask_stop(worker);
        if (found || !worker->claim.active)
            continue;
        const char *program = worker->route->program->name;
        uint64_t id = claim_in_hand(worker);
        found = id ? g_strdup_printf("transaction %" PRIu64 " of program %s", id, program)
                   : g_strconcat("program ", program, NULL);
    }
    return found;
}

static char *find_process(const struct subsystem *subsystem)
{
    for (guint i = 0; i < subsystem->services->all->len; i++) {
        const struct service *service = subsystem->services->all->pdata[i];
        if (service->group)
            return g_strdup_printf("%s %s to stop", service->settings->kind,
                                   service->settings->name);
    }
    struct workers_cursor first = {0};
    return workers_next(subsystem->dispatcher, &first) ? g_strdup("its programs to close") : NULL;
}

/* Sets the stage, and says what it waits for. */
static char *advance(struct subsystem *subsystem, const char *request, bool needs_work)
{
    enum handover_stage *stage = &subsystem->site->handover;
    char *waits_for = find_routine(subsystem);
    if (waits_for || needs_work) {
        *stage = HANDOVER_NO_ACTIONS;
        return waits_for ? waits_for : g_strdup(request);
    }
    *stage = MAX(*stage, HANDOVER_NO_ATTEMPTS);
    waits_for = find_attempt(subsystem->dispatcher);
    if (waits_for)
        return waits_for;
    *stage = request ? HANDOVER_IDLE : HANDOVER_CLOSING;
    return request ? g_strdup(request) : find_process(subsystem);
}

static void hand_over(struct subsystem *subsystem)
{
    struct site *site = subsystem->site;
    site->handover = HANDOVER_DONE;
    store_set_variable(site->store, RUNNING_VARIABLE, RUNNING_HANDED_OVER);
    g_clear_pointer(&subsystem->dispatcher->attempt_file, attempt_file_free);
    log_event(site->log, LOG_SUBSYSTEM, 0, "handed over");
    restart_after_leaving(subsystem);
}

static void tell_successor(struct replication *replication, const char *waits_for)
{
    g_autofree char *text = g_utf8_make_valid(waits_for, (gssize)strnlen(waits_for, 100));
    if (g_str_equal(text, replication->orders.handover))
        return;
    g_strlcpy(replication->orders.handover, text, sizeof replication->orders.handover);
    replication_order(replication);
}

void handover_step(struct subsystem *subsystem, const char *request, bool needs_work)
{
    struct site *site = subsystem->site;
    struct replication *replication = subsystem->replication;
    const char *successor = replication->news.successor;
    if (!*successor || site->mode != MODE_STARTED) {
        if (site->handover && !*successor)
            log_event(site->log, LOG_SUBSYSTEM, 0, "going on, since the standby no longer asks");
        site->handover = HANDOVER_NONE;
        tell_successor(replication, *successor ? "its stop to finish" : "");
        return;
    }
    if (!site->handover)
        log_event(site->log, LOG_SUBSYSTEM, 0, "finishing the work in hand, to hand over to %s",
                  successor);
    g_autofree char *waits_for = advance(subsystem, request, needs_work);
    if (!waits_for) {
        hand_over(subsystem);
        return;
    }
    tell_successor(replication, waits_for);
    site_turn_by(site, site->now + 10 * MILLISECOND);
}
