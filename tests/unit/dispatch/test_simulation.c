/* Clients, an operator and crashes, around the turns of the dispatcher. */
#include <glib/gstdio.h>
#include <inttypes.h>

#include "monitors/subsystem/dispatch/attempt.h"
#include "monitors/subsystem/dispatch/claim.h"
#include "monitors/subsystem/dispatch/dispatch.h"
#include "monitors/subsystem/dispatch/monitor.h"
#include "monitors/subsystem/dispatch/processes.h"
#include "monitors/subsystem/dispatch/rate_limits.h"
#include "monitors/subsystem/dispatch/remote.h"
#include "monitors/subsystem/dispatch/results.h"
#include "monitors/subsystem/dispatch/routing.h"
#include "monitors/subsystem/dispatch/window.h"
#include "refdata/categories/site.h"
#include "refdata/settings/admission.h"
#include "tests/support/memory_engine.h"
#include "tests/unit/dispatch/claimants.h"
#include "tests/unit/dispatch/monitors.h"
#include "tests/unit/dispatch/oracle.h"
#include "tests/unit/dispatch/serial.h"
#include "txnlib/model/state.h"

enum {
    SEEDS = 2000,
    SUBMISSIONS = 24,
    STEPS_WITH_FAULTS = 3000,
    MOST_STEPS = 200000,
};

#define PROGRAM "module = \"none.so\"; timeout = 0.5; retries = 2; retry_delay = 0.01; "
#define REMOTE "queue = \"WIDEQ\"; remote = true; retries = 2; retry_delay = 0.01; "
#define ISSUE "{ step = \"issue\"; transaction = \"STOCK\"; undo = \"PRINT\"; "
#define BILL "{ step = \"bill\"; transaction = \"BILL\"; undo = \"BILL\"; "
static const char REFERENCE_DATA[] =
    "N36 = ({ monitor = \"WIDE\"; queue = \"WIDEQ\"; workers = 3; },"
    "       { monitor = \"LONE\"; queue = \"LONEQ\"; });"
    "N37 = ({ program = \"STOCK\"; transactions = [\"STOCK\"]; queue = \"WIDEQ\"; " PROGRAM
    "         dedicated = true; },"
    "       { program = \"PAY\"; transactions = [\"PAY\"]; queue = \"WIDEQ\"; " PROGRAM
    "         dedicated = true; after_crash = \"hold\"; },"
    "       { program = \"PRINT\"; transactions = [\"PRINT\"]; queue = \"WIDEQ\"; " PROGRAM
    "lock_wait = 0.2; priority = 7; },"
    "       { program = \"SIGN\"; transactions = [\"SIGN\"]; " REMOTE "max_rate = 500; },"
    "       { program = \"WIRE\"; transactions = [\"WIRE\"]; " REMOTE "after_crash = \"hold\"; },"
    "       { program = \"CALL\"; transactions = [\"CALL\"]; queue = \"WIDEQ\"; " PROGRAM
    "         dedicated = true; max_rate = 40; },"
    "       { program = \"FAX\"; transactions = [\"FAX\"]; queue = \"LONEQ\"; " PROGRAM
    "         max_rate = 2000; expires = 0.3; },"
    "       { program = \"BILL\"; transactions = [\"BILL\"]; queue = \"LONEQ\"; " PROGRAM
    "         dedicated = true; });"
    "flows = ({ flow = \"ORDER\"; steps = (" ISSUE "}, " BILL "after = [\"issue\"]; }); },"
    "         { flow = \"PAIR\"; steps = (" ISSUE "}, " BILL "}); });";

struct simulation simulation;
static struct site *const site = &simulation.site;

int64_t clock_steady(void)
{
    return simulation.now;
}

int64_t clock_wall(void)
{
    return 20000 * DAY + simulation.now;
}

static void panic(const char *message, G_GNUC_UNUSED void *context)
{
    EXPECT(false, "%s", message);
}

static struct queue *queue_at(guint index)
{
    return simulation.dispatcher->queues->pdata[index];
}

static bool initiate_monitors(void)
{
    bool was_any_stopped = false;
    for (guint i = 0; i < simulation.dispatcher->queues->len; i++) {
        struct queue *queue = queue_at(i);
        if (queue->routes->len > 0 && !supervision_is_active(&queue->monitor.supervision)) {
            monitor_initiate(queue, "the operator");
            was_any_stopped = true;
        }
    }
    return was_any_stopped;
}

static void start_subsystem(void)
{
    site->now = site->next_turn = simulation.now;
    site->store = store_open("store", panic, NULL, NULL);
    oracle_check_store(); /* before the recovery can issue again an id that the crash took */
    simulation.work =
        (struct work){site, admission_new(&site->refdata), .on_move = dispatch_note_move};
    simulation.dispatcher = routing_open(&simulation.work, flows_new(&simulation.work));
    simulation.work.context = simulation.dispatcher;
    if (simulation.seed % 2)
        simulation.dispatcher->window = 1 + simulation.seed % 3; /* so that priorities look ahead */
    site->commit = (struct commit){site->store, site->log, .before = dispatch_save_counters,
                                   .context = simulation.dispatcher};
    routing_apply(simulation.dispatcher);
    attempt_recover(simulation.dispatcher);
    remote_recover(simulation.dispatcher);
    initiate_monitors();
    oracle_check_store();
}

static void crash_subsystem(void)
{
    memory_engine_crash();
    oracle_note_crash();
    processes_end_all();
    for (guint i = 0; i < simulation.dispatcher->queues->len; i++) {
        struct queue *queue = queue_at(i);
        loop_close(site->loop, &queue->monitor.control);
        while (queue->workers->len > 0)
            worker_free(queue->workers->pdata[0]);
    }
    struct flows *flows = simulation.dispatcher->flows;
    routing_close(simulation.dispatcher);
    flows_free(flows);
    admission_free(simulation.work.admission);
    store_close(site->store);
}

/* The claims of CALL, which have one transaction each, begin 25 ms apart whatever happens. */
static void check_rate(void)
{
    for (guint i = 0; i < simulation.dispatcher->queues->len; i++)
        EXPECT(rate_limits_running(queue_at(i)) <= queue_at(i)->settings.workers,
               "too many run on %s", queue_at(i)->settings.name);
    const struct worker *worker;
    for (struct workers_cursor at = {0}; (worker = workers_next(simulation.dispatcher, &at));) {
        const struct claim *claim = &worker->claim;
        if (!claim->active || claim->is_pending || claim->sent_at <= simulation.last_call ||
            !g_str_equal(worker->route->program->name, "CALL"))
            continue;
        EXPECT(claim->count <= 1 && claim->sent_at - simulation.last_call >= 25 * MILLISECOND,
               "%" PRIu64 " began too early for its rate", claim->items[0].id);
        simulation.last_call = claim->sent_at;
    }
}

/* As turn.c takes it. */
static void take_turn(void)
{
    const struct store_totals *totals = store_totals(site->store);
    simulation.has_events = false;
    site->next_turn = LOOP_NEVER;
    loop_wait(site->loop, 0, &site->now);
    processes_reap();
    dispatch_step(simulation.dispatcher);
    bool has_new_work = totals->last_id > totals->durable_id;
    if (site_reached(site, commit_deadline(&site->commit, site->now)))
        site_commit(site);
    site->commit.is_owed = false;
    if (has_new_work)
        dispatch_step(simulation.dispatcher);
    site_turn_by(site, commit_deadline(&site->commit, site->now));
    processes_wake();
    check_rate();
    oracle_check_store();
}

/* Ends what a client or the operator did. */
static void answer(void)
{
    site->commit.is_owed = true;
    take_turn();
}

static uint8_t random_priority(void)
{
    return simulation.seed % 4 && random_below(3) == 0 ? (uint8_t)(1 + 4 * random_below(3)) : 0;
}

static void submit(unsigned count)
{
    static const char *const types[] = {"STOCK", "STOCK", "STOCK", "STOCK", "STOCK", "BILL",
                                        "BILL",  "BILL",  "PAY",   "PRINT", "ORDER", "PAIR",
                                        "SIGN",  "SIGN",  "WIRE",  "CALL",  "CALL",  "FAX"};
    static const char *const keys[] = {"a", "a", "b", "c", ""};
    struct transaction transaction = TRANSACTION_EMPTY;
    for (unsigned i = 0; i < count; i++) {
        uint64_t id;
        if (i == 0 || random_below(3) == 0)
            transaction.type = types[random_below(G_N_ELEMENTS(types))];
        transaction.key = keys[random_below(G_N_ELEMENTS(keys))];
        transaction.priority = random_priority();
        transaction.expires = random_below(8) == 0 ? 1 + random_below(20 * MILLISECOND) : 0;
        struct transaction row = transaction;
        char *fault = work_accept_own(&simulation.work, &row, &id);
        EXPECT(!fault, "%s", fault);
    }
    answer();
}

/* Holds, interrupts, releases, retries or skips it, as its state allows. */
static void repair(uint64_t id)
{
    struct entry entry;
    results_recall_all(simulation.dispatcher);
    struct worker *worker = claims_find(simulation.dispatcher, id);
    work_load(site->store, id, &entry);
    const struct outcome skipped = work_own_outcome("skipped");
    bool is_in_flow = transaction_flow(&entry.transaction) || queue_is_flow(&entry);
    if (worker) {
        claim_interrupt(worker, id);
    } else if (entry.lease && *entry.lease) {
        claimants_note_interrupt(id);
        remote_interrupt(&entry);
    } else if (entry.state == TXNMON_STATE_WAITING && !queue_is_flow(&entry)) {
        work_move(&simulation.work, &entry, work_move_to(&entry, TXNMON_STATE_HELD));
    } else if (state_needs_operator(entry.state) && !is_in_flow && random_below(4) == 0) {
        work_move(&simulation.work, &entry,
                  (struct move){TXNMON_STATE_SKIPPED, .outcome = &skipped});
    } else if (state_needs_operator(entry.state)) {
        entry.charged = 0;
        oracle_allow_rerun(id);
        work_move(&simulation.work, &entry, (struct move){TXNMON_STATE_WAITING});
    }
    answer();
}

static void change_priority(uint64_t id)
{
    struct entry entry;
    results_recall_all(simulation.dispatcher);
    work_load(site->store, id, &entry);
    struct move move = work_move_to(&entry, entry.state);
    move.priority = random_priority();
    if (!state_is_final(entry.state) && !claims_find(simulation.dispatcher, id))
        work_move(&simulation.work, &entry, move);
    answer();
}

/* Unless a priority has enough that is ready, its waiting work is all in the window. */
static void check_window(struct queue *queue)
{
    struct route *route;
    uint64_t last_id = store_totals(site->store)->durable_id;
    /* A step for one priority may make the ready work of an earlier one more urgent still. */
    for (int step = 0; step < 4; step++)
        if (!window_next(queue, last_id, &route) || queue->searching)
            return;
    g_autoptr(GPtrArray) local = g_ptr_array_new();
    for (guint i = 0; i < queue->backlogs->len; i++) {
        struct backlog *backlog = queue->backlogs->pdata[i];
        if (queue_taker(backlog->owner) == TAKER_WORKERS)
            g_ptr_array_add(local, backlog);
    }
    struct search search =
        work_search(site->store, 1, BACKLOG_STATE(TXNMON_STATE_WAITING), local, INT_MAX);
    search.last = last_id;
    unsigned priorities = backlog_priorities(local);
    for (struct entry entry; ledger_search(site->store, &search, &entry);) {
        unsigned priority = ledger_priority(&entry);
        EXPECT(priorities == 1U << priority || !queue_has_yet_to_read(queue, &entry) ||
                   schedule_is_full(queue->schedule, priority,
                                    (struct demand){TAKER_WORKERS, last_id}),
               "%" PRIu64 " has priority %u, and is not in the window", entry.transaction.id,
               priority);
    }
}

static void disturb(void)
{
    struct queue *queue = queue_find(simulation.dispatcher, random_below(2) ? "WIDEQ" : "LONEQ");
    uint64_t last_id = store_totals(site->store)->last_id;
    unsigned choice = random_below(10);
    check_window(queue);
    if (choice == 0) {
        crash_subsystem();
        start_subsystem();
    } else if (choice == 1 && queue->monitor.pid) {
        processes_kill_monitor(queue);
    } else if (choice == 2) {
        monitor_cancel(queue, STOP_NIGHT + random_below(3), "the operator");
        answer();
    } else if (choice == 3) {
        routing_apply(simulation.dispatcher); /* a reload */
        answer();
    } else if (choice == 4) {
        simulation.now += 30 * MILLISECOND;
    } else if (choice < 7 && last_id > 0) {
        change_priority(1 + random_below((unsigned)last_id));
    } else if (last_id > 0) {
        repair(1 + random_below((unsigned)last_id));
    }
}

/* False if the operator finds nothing to do. */
static bool attend(void)
{
    oracle_check_rest();
    bool has_acted = initiate_monitors();
    for (uint64_t id = 1; id <= store_totals(site->store)->last_id; id++) {
        if (state_needs_operator(ledger_state(site->store, id))) {
            repair(id);
            has_acted = true;
        }
    }
    return has_acted;
}

/* Nothing happens until the next turn. So a wait that lasts until then needs a handler that hangs.
 */
static void let_time_pass(void)
{
    g_autoptr(GArray) waits = lock_waits(simulation.dispatcher);
    if (site->next_turn - simulation.now > 2 * MILLISECOND) {
        EXPECT(simulation.hanging > 0 || lock_table_waiters(simulation.dispatcher->locks)->len == 0,
               "%s", "one waits for a record, and no handler is running");
        for (guint i = 0; i < waits->len; i++) {
            const struct lock_wait *wait = &g_array_index(waits, struct lock_wait, i);
            EXPECT(oracle_is_running(wait->holder), "%" PRIu64 " is over, and still holds a record",
                   wait->holder);
            serial_check_wait(wait);
        }
    }
    simulation.now = site->next_turn;
}

/* The subsystem has a turn only when its loop would wake, so a lost wake-up is a stall. */
static void run_to_the_end(void)
{
    unsigned left = SUBMISSIONS;
    for (unsigned step = 0;; step++) {
        EXPECT(step < MOST_STEPS, "the work is not finished after %u steps", step);
        simulation.has_faults = step < STEPS_WITH_FAULTS;
        simulation.now += random_below(40);
        bool is_due = simulation.has_events || site->next_turn <= simulation.now;
        if (left > 0 && (step == 0 || random_below(40) == 0)) {
            unsigned count = 1 + random_below(left);
            submit(count);
            left -= count;
        } else if (is_fault(150)) {
            disturb();
        } else if (random_below(50) == 0) {
            claimants_step(answer);
        } else if ((is_due && random_below(4) == 0) ||
                   !(processes_step() || (!is_due && claimants_step(answer)))) {
            if (!is_due && site->next_turn != LOOP_NEVER)
                let_time_pass();
            if (is_due || site->next_turn != LOOP_NEVER)
                take_turn();
            else if (!attend() && left == 0)
                break;
        }
    }
    for (uint64_t id = 1; id <= store_totals(site->store)->last_id; id++)
        EXPECT(state_is_final(ledger_state(site->store, id)), "%" PRIu64 " is unfinished", id);
}

/* A seed that fails leaves its log, under its number. */
static void run_seed(guint32 seed, const char *folder)
{
    g_autofree char *log = g_strdup_printf("%s/%u.log", folder, seed);
    simulation.seed = seed;
    simulation.now = DAY;
    simulation.last_call = 0;
    g_rand_set_seed(simulation.random, seed);
    site->log = log_open(log);
    oracle_reset();
    claimants_reset();
    start_subsystem();
    run_to_the_end();
    crash_subsystem();
    memory_engine_forget();
    log_close(site->log);
    g_remove(log);
}

START_TEST(work_is_posted_once_and_in_order_and_always_goes_on)
{
    g_autofree char *folder = g_dir_make_tmp("txnmon-simulation-XXXXXX", NULL);
    g_autofree char *file = g_build_filename(folder, "refdata.cfg", NULL);
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new();
    ck_assert(g_file_set_contents(file, REFERENCE_DATA, -1, NULL));
    static char identity[] = "simulation";
    *site = (struct site){.lock.identity = identity, .mode = MODE_STARTED, .loop = loop_new()};
    site->refdata = refdata_read(folder, mistakes);
    ck_assert_ptr_nonnull(site->refdata);
    g_remove(file);
    simulation.random = g_rand_new();

    const char *seeds = g_getenv("TXNMON_SEEDS");
    char *end = NULL;
    unsigned long first = seeds ? strtoul(seeds, &end, 10) : 1;
    unsigned long last = !seeds ? SEEDS : *end ? strtoul(end + 1, NULL, 10) : first;
    ck_assert_msg(first > 0 && first <= last, "TXNMON_SEEDS must be as 1234 or as 2001-50000");
    for (unsigned long seed = first; seed <= last; seed++)
        run_seed((guint32)seed, folder);

    ck_assert(seeds || simulation.deadlocks > SEEDS / 10);

    g_rand_free(simulation.random);
    refdata_free(site->refdata);
    loop_free(site->loop);
    g_rmdir(folder);
}
END_TEST

void unit_suite(TCase *tests)
{
    tcase_add_test(tests, work_is_posted_once_and_in_order_and_always_goes_on);
}
