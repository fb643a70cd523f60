#include "monitors/subsystem/services/service.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "monitors/common/variables.h"
#include "refdata/settings/secrets.h"
#include "txnlib/store/tables/outcomes.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"

/* No command says when it is ready. With this, `initiate` can report one that fails at once. */
#define SETTLING (200 * MILLISECOND)

/* Unlike the variable of its status, this one is exported. */
#define CURSOR_VARIABLE_PREFIX "cursor/"

enum {
    LONGEST_FAULT = 1000 /* characters */
};

static const char *const link_state_names[] = {
    [TXNMON_LINK_NOT_CONNECTED] = "not connected",  [TXNMON_LINK_CONNECTING] = "connecting",
    [TXNMON_LINK_WAITING] = "waiting for requests", [TXNMON_LINK_PROCESSING] = "processing",
    [TXNMON_LINK_TIMED_OUT] = "timed out",          [TXNMON_LINK_ERROR] = "connection error",
    [TXNMON_LINK_GIVEN_UP] = "connection error",
};

struct service *service_new(struct site *site)
{
    struct service *service = g_new0(struct service, 1);
    service->site = site;
    return service;
}

void service_configure(struct service *service, const struct service_settings *settings)
{
    service_settings_free(service->settings);
    service->settings = service_settings_copy(settings);
    g_autofree char *name = site_variable_name(CURSOR_VARIABLE_PREFIX, service->settings->name);
    g_autofree char *cursor = store_variable(service->site->store, name);
    service->has_cursor = cursor != NULL;
    service->cursor = cursor ? g_ascii_strtoull(cursor, NULL, 10) : 0;
}

void service_free(struct service *service)
{
    process_group_free(service->group);
    g_clear_pointer(&service->log, log_close);
    service_settings_free(service->settings);
    service_settings_free(service->started_with);
    g_free(service->link.fault);
    g_free(service->cause);
    g_free(service);
}

static struct log *own_log(struct service *service)
{
    if (!service->log)
        service->log = log_open(site_service_log(service->settings->name).text);
    return service->log;
}

/* Its events are in the site's log too, but what it prints is not. */
G_GNUC_PRINTF(2, 3) static void tell(struct service *service, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_event(own_log(service), service->settings->name, 0, "%s", text);
    log_event(service->site->log, service->settings->name, 0, "%s", text);
}

/* The variable is empty for one that is meant to run, and the cause for one in error. */
static void save(const struct service *service)
{
    bool is_meant_to_run = supervision_is_meant_to_run(&service->supervision);
    g_autofree char *name = site_variable_name(SERVICE_VARIABLE_PREFIX, service->settings->name);
    store_set_variable(service->site->store, name, is_meant_to_run ? "" : service->cause);
}

/* On failure, the cause, which the caller frees. */
static char *launch(struct service *service)
{
    if (service->site->handover >= HANDOVER_CLOSING)
        return NULL;
    char *failure = NULL;
    service->group =
        process_group_start(service->site, service->settings, own_log(service), &failure);
    service->heard_at = clock_steady();
    service->ready_at = service->heard_at + SETTLING;
    service->link.state = TXNMON_LINK_NOT_CONNECTED;
    service_settings_free(service->started_with);
    service->started_with = service_settings_copy(service->settings);
    return failure;
}

static void apply(struct service *service, enum supervision_event event, const char *death)
{
    struct supervision *supervision = &service->supervision;
    struct site *site = service->site;
    enum status before = supervision->status;
    enum supervision_action action = supervision_apply(supervision, event, site->now);
    service->run += action == ACTION_BEGIN;

    g_autofree char *failure = NULL;
    while (action != ACTION_NONE) {
        g_free(failure);
        failure = launch(service);
        action = failure ? supervision_apply(supervision, EVENT_DIED, site->now) : ACTION_NONE;
    }

    g_free(service->cause);
    service->cause =
        supervision->status == STATUS_ERROR ? g_strdup(failure ? failure : death) : NULL;
    if (supervision->status == STATUS_STOPPED) {
        service->link.state = TXNMON_LINK_NOT_CONNECTED;
        g_clear_pointer(&service->link.fault, g_free);
    }
    bool is_put_off = supervision->status == STATUS_STARTING && !service->group;
    if ((supervision->status != before && !is_put_off) || failure)
        tell(service, "%s%s%s", supervision_status_name(supervision->status),
             service->cause ? ": " : "", service->cause ? service->cause : "");
    save(service);
    site_turn_by(site, 0);
}

void service_initiate(struct service *service, const char *asker)
{
    if (!supervision_is_initiated(&service->supervision))
        tell(service, "initiated by %s", asker);
    apply(service, EVENT_INITIATE, NULL);
}

static void wind_down(struct service *service)
{
    apply(service, EVENT_CANCEL, NULL);
    if (service->group)
        process_group_end(service->group, service->site->refdata->stop_grace);
}

void service_cancel(struct service *service, const char *asker)
{
    if (supervision_is_active(&service->supervision))
        tell(service, "cancelled by %s", asker);
    wind_down(service);
}

void service_resume(struct service *service, const char *asker)
{
    g_autofree char *name = site_variable_name(SERVICE_VARIABLE_PREFIX, service->settings->name);
    g_autofree char *stored = store_variable(service->site->store, name);
    if (stored && *stored) {
        service->supervision.status = STATUS_ERROR;
        service->cause = g_steal_pointer(&stored);
    } else if (stored) {
        service_initiate(service, asker);
    }
}

void service_note_exit(struct service *service, pid_t pid, int wait_status)
{
    if (!service->group || !process_group_note_exit(service->group, pid, wait_status))
        return;
    if (service->supervision.status == STATUS_STOPPING)
        process_group_end(service->group, service->site->refdata->stop_grace);
    else if (wait_status == 0 && service->link.state != TXNMON_LINK_GIVEN_UP)
        wind_down(service);
    else
        process_group_end(service->group, 0);
}

/* Without secrets, and on one line, since libraries' messages have several. */
static char *one_line(const char *fault, GStrv secrets)
{
    g_autoptr(GString) hidden = g_string_new(fault);
    secrets_hide(secrets, hidden);
    char *text = g_utf8_make_valid(hidden->str, -1);
    if (g_utf8_strlen(text, -1) > LONGEST_FAULT)
        *g_utf8_offset_to_pointer(text, LONGEST_FAULT) = '\0';
    char *end = text;
    for (const char *at = text; *at; at++)
        if (!g_ascii_isspace(*at))
            *end++ = *at;
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    *end = '\0';
    return g_strchomp(text);
}

static char *fault_after(const struct link *link, const char *reported, GStrv secrets)
{
    if (*reported)
        return one_line(reported, secrets);
    if (link->state == TXNMON_LINK_WAITING || link->state == TXNMON_LINK_PROCESSING)
        return NULL;
    bool has_failed = link->state >= TXNMON_LINK_TIMED_OUT;
    return g_strdup(has_failed && !link->fault ? link_state_names[link->state] : link->fault);
}

/* Returns whether the link's fault changed. */
static bool link_take(struct link *link, enum txnmon_link state, const uint64_t *counters,
                      const char *fault, GStrv secrets)
{
    link->is_reported = true;
    link->state = state;
    for (size_t i = 0; i < FRAME_SERVICE_COUNTERS; i++) {
        if (counters[i] != link->counters[i] && counters[i] > 0)
            link->traffic_at = clock_wall();
        link->counters[i] = counters[i];
    }
    g_autofree char *before = link->fault;
    link->fault = fault_after(link, fault, secrets);
    return g_strcmp0(before, link->fault) != 0;
}

/* Its process is gone. The fault stands, since nothing has recovered. */
static void link_drop(struct link *link)
{
    link->counters[TXNMON_COUNTER_OUTSTANDING] = 0;
    if (link->state != TXNMON_LINK_GIVEN_UP)
        link->state = TXNMON_LINK_NOT_CONNECTED;
}

static void link_describe(const struct link *link, json_object *service)
{
    json_object *object = member_add_object(service, "link");
    member_add_text(object, "state", link_state_names[link->state]);
    member_add_count(object, "requests", link->counters[TXNMON_COUNTER_REQUESTS]);
    member_add_count(object, "outstanding", link->counters[TXNMON_COUNTER_OUTSTANDING]);
    member_add_count(object, "bytes_in", link->counters[TXNMON_COUNTER_BYTES_IN]);
    member_add_count(object, "bytes_out", link->counters[TXNMON_COUNTER_BYTES_OUT]);
    member_add_time(object, "last_traffic_at", link->traffic_at);
    member_add_text(object, "fault", link->fault);
}

static void clean_up(struct service *service)
{
    int status = service->group->wait_status;
    g_autofree char *death = supervision_describe_deaths(process_fate(status).text);
    g_clear_pointer(&service->group, process_group_free);
    bool was_asked = service->supervision.status == STATUS_STOPPING ||
                     service->link.state == TXNMON_LINK_GIVEN_UP;
    if (!was_asked || !WIFSIGNALED(status) || WTERMSIG(status) != SIGTERM)
        tell(service, "its process %s", process_fate(status).text);
    link_drop(&service->link);
    if (service->supervision.status == STATUS_STOPPING) {
        apply(service, EVENT_ENDED, NULL);
    } else if (service->link.state == TXNMON_LINK_GIVEN_UP) {
        g_autofree char *cause =
            g_strdup_printf("it gave up connecting, and waits for \"txnmon initiate %s\": %s",
                            service->settings->name, service->link.fault);
        apply(service, EVENT_GAVE_UP, cause);
    } else {
        apply(service, EVENT_DIED, death);
    }
}

bool service_take_report(struct service *service, enum txnmon_link state, const uint64_t *counters,
                         const char *fault)
{
    struct link *link = &service->link;
    if (link->state == TXNMON_LINK_GIVEN_UP)
        return false;
    service->heard_at = service->site->now;
    bool changed = link_take(link, state, counters, fault, service->started_with->secrets);
    if (changed)
        tell(service, "%s%s", link->fault ? "fault: " : "recovered",
             link->fault ? link->fault : "");
    if (state == TXNMON_LINK_GIVEN_UP)
        process_group_end(service->group, service->site->refdata->stop_grace);
    return changed;
}

void service_store_cursor(struct service *service, uint64_t seq)
{
    g_autofree char *name = site_variable_name(CURSOR_VARIABLE_PREFIX, service->settings->name);
    g_autofree char *text = g_strdup_printf("%" PRIu64, seq);
    store_set_variable(service->site->store, name, text);
    service->has_cursor = true;
    service->cursor = seq;
}

bool service_holds_purge(const struct service *service)
{
    return service->has_cursor || service->settings->holds_purge;
}

bool service_stalls_purge(const struct service *service)
{
    const struct site *site = service->site;
    if (!service_holds_purge(service) || service->supervision.status != STATUS_STOPPED ||
        site->mode != MODE_STARTED)
        return false;
    const struct outcome *oldest = outcomes_from(site->store, service->cursor + 1);
    return oldest && oldest->finished_at < clock_wall() - site->refdata->keep;
}

static void watch(struct service *service)
{
    int64_t patience = service->started_with->watchdog;
    if (!patience || service->group->kill_at ||
        !site_reached(service->site, service->heard_at + patience))
        return;
    tell(service, "it has not responded for %.15g s, and is killed", (double)patience / SECOND);
    process_group_end(service->group, 0);
}

/* It ends in the ordinary way, but is still meant to run: here again, or on the successor. */
static void follow_handover(struct service *service)
{
    bool is_closing = service->site->handover >= HANDOVER_CLOSING;
    const struct supervision *supervision = &service->supervision;
    if (service->group && is_closing && supervision_is_initiated(supervision) &&
        !service->group->kill_at) {
        service_cancel(service, "the handover");
        apply(service, EVENT_INITIATE, NULL);
    } else if (!service->group && supervision->status == STATUS_STOPPING) {
        apply(service, EVENT_ENDED, NULL);
    } else if (!service->group && !is_closing && supervision_is_initiated(supervision)) {
        apply(service, EVENT_ENDED, NULL);
        apply(service, EVENT_INITIATE, NULL);
    }
}

void service_step(struct service *service)
{
    follow_handover(service);
    if (!service->group)
        return;
    watch(service);
    if (process_group_step(service->group))
        clean_up(service);
    else if (service->supervision.status == STATUS_STARTING && service->group->pid &&
             site_reached(service->site, service->ready_at))
        apply(service, EVENT_READY, NULL);
}

json_object *service_describe(const struct service *service)
{
    const struct service_settings *settings = service->settings;
    json_object *object = json_object_new_object();
    member_add_text(object, "name", settings->name);
    member_add_text(object, "kind", settings->kind);
    member_add_text(object, "description", settings->description);
    member_add_text(object, "status", supervision_status_name(service->supervision.status));
    member_add_id(object, "pid", service->group ? (uint64_t)service->group->pid : 0);
    member_add_count(object, "run", service->run);
    member_add_flag(object, "restart", service->supervision.again);
    member_add_text(object, "cause", service->cause);
    if (settings->values || service->link.is_reported)
        link_describe(&service->link, object);
    if (service_holds_purge(service))
        member_add_count(object, "cursor", service->cursor);
    json_object *notes = member_add_array(object, "notes");
    if (service->group && service_settings_differ(settings, service->started_with))
        json_object_array_add(
            notes, json_object_new_string("its changed settings are pending until it next starts"));
    if (service_stalls_purge(service))
        json_object_array_add(notes, json_object_new_string("the purge waits for it"));
    return object;
}
