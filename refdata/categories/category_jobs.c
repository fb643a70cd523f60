/* The category `jobs`. */
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "refdata/categories/categories.h"
#include "refdata/categories/setting.h"
#include "refdata/settings/field_names.h"
#include "refdata/settings/job.h"
#include "refdata/settings/typed_time.h"
#include "refdata/syntax/limits.h"
#include "refdata/syntax/source.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/site.h"

#define JOB(member) offsetof(struct job_settings, member)

/* Its field is the whole job. */
static void read_schedule(const struct entry *entry, const struct setting *setting,
                          const config_setting_t *value, void *field)
{
    struct job_settings *job = field;
    g_autoptr(GError) error = NULL;
    const char *text = value ? config_setting_get_string(value) : NULL;
    if (text && cron_parse(text, &job->cron, &error))
        job->schedule = g_strdup(text);
    else if (value)
        entry_error(entry, value, "\"%s\": %s", setting->name,
                    error ? error->message : "it must be text, as in \"30 2 * * 1-5\"");
}

static void read_zone(const struct entry *entry, const struct setting *setting,
                      const config_setting_t *value, void *field)
{
    g_autoptr(GError) error = NULL;
    const char *name = value ? config_setting_get_string(value) : NULL;
    GTimeZone *zone = name ? cron_zone(name, &error) : NULL;
    if (value && !zone)
        entry_error(entry, value, "\"%s\": %s", setting->name,
                    error ? error->message : "it must be text, as in \"Europe/London\"");
    *(GTimeZone **)field = zone ? zone : g_time_zone_new_local();
}

/* Its field is the whole job, whose zone has been read. */
static void read_at(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                    const config_setting_t *value, void *field)
{
    struct job_settings *job = field;
    if (!value)
        return;
    g_autoptr(GError) error = NULL;
    const char *text = config_setting_get_string(value);
    int64_t now = clock_wall();
    int64_t later = 0; /* what it would mean at a reload on another day */
    if (text && !typed_time_read("\"at\"", text, TIME_NEXT, job->zone, now, &job->at, &error))
        entry_error(entry, value, "%s", error->message);
    else if (!text ||
             !typed_time_read("", text, TIME_NEXT, job->zone, now + 2 * DAY, &later, NULL) ||
             later != job->at)
        entry_error(entry, value, "\"at\" must give a date, as in \"2027-03-01 22:00\"");
    else if (!job->schedule)
        job->schedule = g_strdup(text);
}

/* An operator may check a site that is another's. */
static uid_t subsystem_user(const char *site)
{
    g_autofree char *path = source_path(site, SITE_STORE);
    struct stat store;
    return stat(path, &store) == 0 ? store.st_uid : geteuid();
}

/* Its field is the whole job. */
static void read_user(const struct entry *entry, const struct setting *setting,
                      const config_setting_t *value, void *field)
{
    struct job_settings *job = field;
    g_autofree char *name = NULL;
    setting_field_name(entry, setting, value, &name);
    uid_t own = subsystem_user(entry->reading->site);
    const struct passwd *user = name ? getpwnam(name) : getpwuid(geteuid());
    job->uid = user ? user->pw_uid : geteuid();
    job->user = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", job->uid);
    if (name && !user)
        entry_error(entry, value, "cannot find the user \"%s\": \"getent passwd\" lists them",
                    name);
    else if (name && own != 0 && own != job->uid)
        entry_error(entry, value,
                    "only a subsystem that root runs can run a job as the user \"%s\"; "
                    "remove \"user\"",
                    name);
}

static void read_fields(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, void *field)
{
    bool is_empty = value && config_setting_is_list(value) && config_setting_length(value) == 0;
    setting_arguments(entry, setting, is_empty ? NULL : value, field);
    for (char **pair = *(GStrv *)field; pair && *pair; pair++) {
        if (!strchr(*pair, '=')) {
            entry_error(entry, value, "each item of \"fields\" must be NAME=value, not \"%.80s\"",
                        *pair);
            g_clear_pointer((GStrv *)field, g_strfreev);
            return;
        }
    }
}

/* Those that end by themselves, and make sense on a started site with nobody watching. */
static const char *const commands[] = {
    "backup", "cancel", "check",   "end-of-day", "health", "hold",    "initiate", "jobs",
    "load",   "purge",  "release", "reload",     "reopen", "resolve", "retry",    "send",
    "skip",   "status", "stop",    "submit",     "verify", "wait",    NULL,
};

static void read_action(const struct entry *entry, const struct setting *setting,
                        const config_setting_t *value, void *field)
{
    setting_arguments(entry, setting, value, field);
    GStrv action = *(GStrv *)field;
    if (!action || g_strv_contains(commands, *action))
        return;
    g_autofree char *hint = suggest_phrase(*action, commands);
    g_autofree char *all = g_strjoinv(", ", (char **)commands);
    entry_error(entry, value,
                "\"%.80s\" is not a command that a job can run%s. Write each word as an item, as "
                "in [\"cancel\", \"--all\"], and begin with one of %s",
                *action, hint, all);
}

static const char *const missed[] = {"once", "skip", NULL};

static const struct setting job_settings[] = {
    {"job", setting_name, JOB(name), .required = true},
    {"description", setting_label, .offset = JOB(description)},
    {"schedule", read_schedule, .offset = 0},
    {"timezone", read_zone, .offset = JOB(zone)},
    {"at", read_at, .offset = 0},
    {"missed", setting_either, JOB(skips_missed), .choices = missed},
    {"user", read_user, .offset = 0},
    {"transaction", setting_name, .offset = JOB(type)},
    {"key", setting_label, .offset = JOB(key)},
    {"fields", read_fields, .offset = JOB(fields)},
    {"action", read_action, .offset = JOB(action)},
    {"timeout", setting_seconds, JOB(timeout), .initial = 86400, .least = 0.001,
     .most = LIMIT_SECONDS},
    {0},
};

/* What the subsystem would refuse at the due time is better found now. */
static void check_record(const struct entry *entry, const struct job_settings *job, GStrv needed,
                         const struct layout *layout, const struct records *records)
{
    const config_setting_t *value = entry_value(entry, "fields");
    const char *fault = records_check(records);
    if (fault) {
        entry_error(entry, value, "\"fields\", to which each run adds \"due\": %s", fault);
        return;
    }
    struct records_cursor cursor = records_begin(records);
    records_next_record(&cursor);
    for (char **field = needed; field && *field; field++)
        if (!records_find(&cursor, *field))
            entry_error(entry, value, "type %s needs the field %s; add \"%s=...\" to \"fields\"",
                        job->type, *field, *field);
    g_autofree char *misspelt =
        field_names_check(entry->reading->refdata, job->type, records->names.data);
    if (misspelt)
        entry_error(entry, value, "\"fields\": %s", misspelt);
    g_autoptr(GString) fixed = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (layout && !layout_write_record(layout, &cursor, fixed, &error))
        entry_error(entry, value, "\"fields\": %s", error->message);
}

static void check_user(const struct entry *entry, const struct job_settings *job, const char *type)
{
    const config_setting_t *value = entry_value(entry, "user");
    const struct program *program =
        value && type ? refdata_program_for_type(entry->reading->refdata, type) : NULL;
    if (program && program->kind != PROGRAM_COMMAND &&
        job->uid != subsystem_user(entry->reading->site))
        entry_error(entry, value, "only a command can run as another user, and type %s has a %s",
                    type, program_kind_names[program->kind]);
}

static void check_transaction(const struct entry *entry, const struct job_settings *job)
{
    const struct refdata *refdata = entry->reading->refdata;
    const struct program *program = refdata_program_for_type(refdata, job->type);
    const struct flow *flow = refdata_flow(refdata, job->type);
    if (!program && !flow) {
        g_autofree void **types = g_hash_table_get_keys_as_array(refdata->by_type, NULL);
        g_autofree char *hint = suggest_phrase(job->type, (const char *const *)types);
        entry_error(entry, entry_value(entry, "transaction"), "no program handles type \"%s\"%s",
                    job->type, hint);
        return;
    }
    for (guint i = 0; flow && i < flow->steps->len; i++) {
        const struct flow_step *step = flow->steps->pdata[i];
        check_user(entry, job, step->type);
        check_user(entry, job, step->undo);
    }
    check_user(entry, job, job->type);
    struct records_builder builder = {0};
    struct records records;
    job_settings_add_record(job, clock_wall(), &builder);
    if (records_view(&builder, &records))
        check_record(entry, job, program ? program->fields : flow->fields,
                     program ? program->layout : NULL, &records);
    records_release(&builder);
}

static void refuse_beside(const struct entry *entry, const char *setting, const char *kind)
{
    if (entry_value(entry, setting) && entry_value(entry, kind))
        entry_error(entry, entry_value(entry, setting), "a job with \"%s\" cannot have \"%s\"",
                    kind, setting);
}

static void read_job(const struct entry *entry, void *context G_GNUC_UNUSED)
{
    struct job_settings *job = g_new0(struct job_settings, 1);
    g_ptr_array_add(entry->reading->refdata->jobs, job);
    entry_read(entry, (const struct binding[]){{job_settings, job}, {0}});
    entry_claim(entry, entry_value(entry, "job"), "job", job->name);
    if (!entry_value(entry, "transaction") && !entry_value(entry, "action"))
        entry_error(entry, NULL, "it needs \"transaction\" or \"action\"");
    if (!entry_value(entry, "schedule") && !entry_value(entry, "at"))
        entry_error(entry, NULL, "it needs \"schedule\", or \"at\" to run once");
    refuse_beside(entry, "at", "schedule");
    refuse_beside(entry, "action", "transaction");
    refuse_beside(entry, "timeout", "transaction");
    refuse_beside(entry, "fields", "action");
    refuse_beside(entry, "key", "action");
    if (job->type)
        check_transaction(entry, job);
}

void category_jobs(const struct entry *entry, const struct setting *setting G_GNUC_UNUSED,
                   const config_setting_t *value, void *field G_GNUC_UNUSED)
{
    static const struct category jobs = {"job", "job", LIMIT_ENTRIES, read_job};
    entry_read_list(entry, value, &jobs, NULL);
}
