/* Whatever `status` reports is taken from it, so that the two always agree. */
#include "monitors/subsystem/status/metrics.h"

#include <inttypes.h>

/* One queue. */
struct subject {
    const struct queue *queue;
    json_object *status; /* its part of the site's */
    char *labels;
};

/* The metric that is being written. */
struct page {
    GString *text;
    const char *name;
    const char *labels; /* those of the site or the queue in hand */
};

static void begin(struct page *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    g_string_append_printf(page->text, "# HELP txnmon_%s %s.\n# TYPE txnmon_%s %s\n", name, help,
                           name, type);
}

static void add_count(const struct page *page, const char *suffix, uint64_t count)
{
    g_string_append_printf(page->text, "txnmon_%s%s{%s} %" PRIu64 "\n", page->name, suffix,
                           page->labels, count);
}

static void add_labelled(const struct page *page, const char *suffix, const char *label,
                         const char *value, uint64_t count)
{
    g_string_append_printf(page->text, "txnmon_%s%s{%s,%s=\"%s\"} %" PRIu64 "\n", page->name,
                           suffix, page->labels, label, value, count);
}

static void add_seconds(const struct page *page, const char *suffix, double microseconds)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.6f", microseconds / SECOND);
    g_string_append_printf(page->text, "txnmon_%s%s{%s} %s\n", page->name, suffix, page->labels,
                           number);
}

static void add_histogram(const struct page *page, const struct histogram *histogram)
{
    uint64_t count = 0;
    for (unsigned i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (i < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", (double)histogram_bounds[i] / SECOND);
        count += histogram->counts[i];
        add_labelled(page, "_bucket", "le", bound, count);
    }
    add_seconds(page, "_sum", histogram->sum);
    add_count(page, "_count", count);
}

static void add_statuses(const struct page *page, const struct supervision *supervision)
{
    for (enum status each = 0; each < STATUS_COUNT; each++)
        add_labelled(page, "", "status", supervision_status_name(each),
                     each == supervision->status);
}

static void add_status(const struct page *page, const struct subject *subject)
{
    if (subject->queue->settings.monitor)
        add_statuses(page, &subject->queue->monitor.supervision);
}

static void add_workers(const struct page *page, const struct subject *subject)
{
    if (subject->queue->settings.monitor)
        add_count(page, "", subject->queue->workers->len);
}

static void add_unfinished(const struct page *page, const struct subject *subject)
{
    for (int i = 0; i < STATE_COUNT; i++) {
        const char *state = state_name((enum txnmon_state)i);
        if (!state_is_final((enum txnmon_state)i))
            add_labelled(page, "", "state", state, member_count(subject->status, state));
    }
}

static void add_oldest(const struct page *page, const struct subject *subject)
{
    int64_t accepted_at = member_time(subject->status, "oldest_waiting_at");
    int64_t age = accepted_at ? clock_wall() - accepted_at : 0;
    add_seconds(page, "", (double)MAX(age, 0));
}

static void add_held(const struct page *page, const struct subject *subject)
{
    add_count(page, "", subject->queue->held);
}

static void add_lock_waits(const struct page *page, const struct subject *subject)
{
    add_count(page, "", member_count(subject->status, "lock_waits"));
}

static void add_done(const struct page *page, const struct subject *subject)
{
    add_count(page, "", subject->queue->counters.done);
}

static void add_rejected(const struct page *page, const struct subject *subject)
{
    add_count(page, "", subject->queue->counters.rejected);
}

static void add_attempts(const struct page *page, const struct subject *subject)
{
    for (enum ending each = ENDING_DONE; each <= ENDING_LAST; each++)
        add_labelled(page, "", "outcome", result_ending_name(each),
                     subject->queue->counters.attempts[each]);
}

static void add_waiting_times(const struct page *page, const struct subject *subject)
{
    add_histogram(page, &subject->queue->counters.waiting_times);
}

static void add_running_times(const struct page *page, const struct subject *subject)
{
    add_histogram(page, &subject->queue->counters.running_times);
}

static const struct {
    const char *name;
    const char *type;
    const char *help;
    void (*add)(const struct page *page, const struct subject *subject);
} queue_metrics[] = {
    {"monitor_status", "gauge", "1 for the status that the monitor has", add_status},
    {"monitor_workers", "gauge", "Workers that the monitor has now", add_workers},
    {"queue_transactions", "gauge", "Unfinished transactions, by state", add_unfinished},
    {"queue_oldest_waiting_seconds", "gauge", "Age of the oldest waiting transaction", add_oldest},
    {"queue_held", "gauge", "1 while the whole queue is held", add_held},
    {"queue_lock_waits", "gauge", "Attempts that wait for a locked record", add_lock_waits},
    {"queue_done_total", "counter", "Transactions done", add_done},
    {"queue_rejected_total", "counter", "Transactions rejected", add_rejected},
    {"queue_attempts_total", "counter", "Attempts, by outcome", add_attempts},
    {"queue_waiting_seconds", "histogram", "Time from acceptance to the first attempt",
     add_waiting_times},
    {"queue_running_seconds", "histogram", "Time that an attempt took", add_running_times},
};

static void add_site(struct page *page, json_object *status)
{
    begin(page, "up", "gauge", "1 unless the subsystem is stopped");
    add_count(page, "", member_count(status, "pid") != 0);
    begin(page, "accepting", "gauge", "1 while the disk has room for new work");
    add_count(page, "", member_flag(status, "accepting"));
    begin(page, "disk_free_bytes", "gauge", "Room on the disk of the store");
    add_count(page, "", member_count(status, "disk_free_bytes"));
    begin(page, "accepted_total", "counter", "Transactions accepted");
    add_count(page, "", member_count(status, "accepted"));
    begin(page, "finished_total", "counter", "Transactions done, rejected or skipped");
    add_count(page, "", member_count(status, "finished"));
}

static void add_replication(struct page *page, json_object *status)
{
    static const char *const roles[] = {"primary", "standby", "deposed"};
    json_object *report = member_object(status, "replication");
    if (!report)
        return;
    begin(page, "role", "gauge", "1 for the role that the site has");
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        add_labelled(page, "", "role", roles[i],
                     g_str_equal(roles[i], member_text(status, "role")));
    begin(page, "lag_seconds", "gauge",
          "How far this standby, or this primary's slowest, is behind");
    add_seconds(page, "", (double)member_seconds(status, "lag_seconds"));
    begin(page, "database_up", "gauge", "1 while replication can use its database");
    add_count(page, "", !member_text(report, "fault"));
    begin(page, "alone", "gauge", "1 while the site goes on without that database");
    add_count(page, "", member_flag(report, "alone"));
    begin(page, "standbys", "gauge", "Standbys that follow this primary");
    add_count(page, "", replication_report_following(report));
}

static void add_services(GString *text, const GPtrArray *services, const char *site)
{
    struct page page = {.text = text};
    if (services->len > 0)
        begin(&page, "service_status", "gauge", "1 for the status that the service has");
    for (guint i = 0; i < services->len; i++) {
        const struct service *service = services->pdata[i];
        g_autofree char *labels =
            g_strdup_printf("%s,service=\"%s\"", site, service->settings->name);
        page.labels = labels;
        add_statuses(&page, &service->supervision);
    }
}

/* Only a path needs escapes: no name can hold these characters. */
static char *path_label(const char *name, const char *text)
{
    g_autoptr(GString) path = g_string_new(text);
    g_string_replace(path, "\\", "\\\\", 0);
    g_string_replace(path, "\"", "\\\"", 0);
    g_string_replace(path, "\n", "\\n", 0);
    return g_strdup_printf("%s=\"%s\"", name, path->str);
}

static void add_journal(GString *text, json_object *journal, const char *site)
{
    g_autofree char *folder = path_label("folder", member_text(journal, "folder"));
    g_autofree char *labels = g_strconcat(site, ",", folder, NULL);
    struct page page = {.text = text, .labels = labels};
    begin(&page, "journal_bytes", "gauge", "Size of the journal");
    add_count(&page, "", member_count(journal, "bytes"));
    begin(&page, "journal_disk_free_bytes", "gauge", "Room on the disk of the journal");
    add_count(&page, "", member_count(journal, "disk_free_bytes"));
    begin(&page, "journal_on_another_disk", "gauge", "1 if that is not the disk of the store");
    add_count(&page, "", member_flag(journal, "another_disk"));
    begin(&page, "journal_earliest_timestamp_seconds", "gauge", "The earliest time that it has");
    add_seconds(&page, "", (double)member_time(journal, "earliest_at"));
    begin(&page, "journal_full_timestamp_seconds", "gauge", "When its disk will be full, or 0");
    add_seconds(&page, "", (double)member_time(journal, "full_at"));
}

/* `status` has the queues in their order, but in two lists. */
static struct subject *list_subjects(const GPtrArray *queues, json_object *status, const char *site)
{
    struct subject *subjects = g_new(struct subject, queues->len);
    size_t with_monitor = 0;
    for (guint i = 0; i < queues->len; i++) {
        const struct queue *queue = queues->pdata[i];
        const char *monitor = queue->settings.monitor;
        json_object *list = member_array(status, monitor ? "monitors" : "unattended");
        subjects[i] = (struct subject){
            .queue = queue,
            .status = json_object_array_get_idx(list, monitor ? with_monitor++ : i - with_monitor),
            .labels = g_strdup_printf("%s,queue=\"%s\",monitor=\"%s\"", site, queue->settings.name,
                                      monitor ? monitor : ""),
        };
    }
    return subjects;
}

char *metrics_text(const struct status_sources *sources)
{
    g_autoptr(json_object) status = json_object_new_object();
    status_describe(status, sources, false);
    g_autofree char *site = path_label("site", member_text(status, "site"));
    struct page page = {.text = g_string_new(NULL), .labels = site};
    add_site(&page, status);
    add_replication(&page, status);
    add_journal(page.text, member_object(status, "journal"), site);
    add_services(page.text, sources->services->all, site);

    g_autofree struct subject *subjects = list_subjects(sources->dispatcher->queues, status, site);
    for (size_t i = 0; i < G_N_ELEMENTS(queue_metrics); i++) {
        begin(&page, queue_metrics[i].name, queue_metrics[i].type, queue_metrics[i].help);
        for (guint j = 0; j < sources->dispatcher->queues->len; j++) {
            page.labels = subjects[j].labels;
            queue_metrics[i].add(&page, &subjects[j]);
        }
    }
    for (guint i = 0; i < sources->dispatcher->queues->len; i++)
        g_free(subjects[i].labels);
    return g_string_free(page.text, false);
}
