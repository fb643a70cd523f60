#include "refdata/categories/site.h"

#include <errno.h>
#include <unistd.h>

#include "refdata/categories/categories.h"
#include "refdata/categories/digests.h"
#include "refdata/categories/executable.h"
#include "refdata/categories/setting.h"
#include "refdata/syntax/limits.h"
#include "refdata/syntax/syntax.h"
#include "txnlib/system/site.h"

#define SITE(member) offsetof(struct refdata, member)

/* Rows are read from the top, wherever they stand in the file. */
static const struct setting site_settings[] = {
    {"keep_days", setting_days, SITE(keep), .initial = 7, .most = LIMIT_DAYS},
    {"token_days", setting_days, SITE(keep_tokens), .initial = LIMIT_DAYS, .most = LIMIT_DAYS},
    {"journal_days", setting_days, SITE(keep_journal), .initial = 400, .most = LIMIT_DAYS},
    {"stop_grace", setting_seconds, SITE(stop_grace), .initial = 10, .most = LIMIT_SECONDS},
    {"min_free_mb", setting_megabytes, SITE(min_free), .initial = 64, .most = 1e9},
    {"submit_group", setting_group, .offset = SITE(submit_gid)},
    {"reader_group", setting_group, .offset = SITE(reader_gid)},
    {"operator_group", setting_group, .offset = SITE(operator_gid)},
    {"max_wait", setting_seconds, SITE(max_wait), .initial = 900, .most = LIMIT_SECONDS},
    {"max_lock_wait", setting_seconds, SITE(max_lock_wait), .initial = 60, .most = LIMIT_SECONDS},
    {"warn_free_mb", setting_megabytes, SITE(warn_free), .initial = 256, .most = 1e9},
    {"alert", executable_read_command, .offset = SITE(alert)},
    {"alert_timeout", setting_seconds, SITE(alert_timeout), .initial = 60, .least = 0.001,
     .most = LIMIT_SECONDS},
    {"metrics_file", setting_metrics_file, .offset = SITE(metrics_file)},
    {"metrics_interval", setting_seconds, SITE(metrics_interval), .initial = 15, .least = 0.1,
     .most = LIMIT_SECONDS},
    {"layouts", .read = category_layouts},
    {"master_files", .read = category_files_master},
    {"logical_files", .read = category_files_logical},
    {"N36", .read = category_monitors_n36},
    {"single_monitors", .read = category_monitors_single},
    {"N37", .read = category_programs_n37},
    {"flows", .read = category_flows},
    {"jobs", .read = category_jobs},
    {"end_of_day", category_end_of_day, .offset = SITE(end_of_day)},
    {"journal", category_journal, .offset = SITE(journal)},
    {"replication", category_replication, .offset = SITE(replication)},
    {"services", .read = category_services},
    {"lines", .read = category_lines},
    {"bridges", .read = category_bridges},
    {0},
};

struct refdata *refdata_read(const char *site, GPtrArray *errors)
{
    return refdata_read_other(site, NULL, SITE_REFDATA, errors);
}

struct refdata *refdata_read_other(const char *site, const char *beside, const char *name,
                                   GPtrArray *errors)
{
    g_autoptr(Refdata) refdata = refdata_new();
    g_autoptr(Findings) findings = findings_new();
    config_t config;
    config_init(&config);
    if (syntax_parse(site, beside, name, &config, refdata->text, findings)) {
        g_autoptr(GHashTable) claims = entry_new_claims();
        g_autoptr(SourceSet) sources = source_set_new(site);
        source_set_look_beside(sources, beside);
        source_set_take_copies(sources, refdata->text);
        struct reading reading = {site, refdata, findings, claims, sources};
        const struct entry top = {&reading, config_root_setting(&config), NULL};
        entry_read(&top, (const struct binding[]){{site_settings, refdata}, {0}});
        source_set_give_copies(sources, refdata->text, refdata->sources);
        if (refdata->replication.name && findings_error_count(findings) == 0)
            refdata->digests = digests_make(top.group, refdata, site);
    }
    config_destroy(&config);

    findings_list(findings, FINDING_ERROR, errors);
    findings_list(findings, FINDING_WARNING, refdata->warnings);
    return findings_error_count(findings) == 0 ? g_steal_pointer(&refdata) : NULL;
}

static void add_lines(json_object *report, const char *name, const GPtrArray *lines)
{
    json_object *array = member_add_array(report, name);
    for (unsigned i = 0; lines && i < lines->len; i++)
        json_object_array_add(array, json_object_new_string(lines->pdata[i]));
}

void refdata_check(const char *site, json_object *report)
{
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) refdata = refdata_read(site, mistakes);
    add_lines(report, "errors", mistakes);
    add_lines(report, "warnings", refdata ? refdata->warnings : NULL);
    unsigned monitors = 0;
    for (unsigned i = 0; refdata && i < refdata->queues->len; i++)
        monitors += ((struct queue_settings *)refdata->queues->pdata[i])->monitor != NULL;
    member_add_count(report, "monitors", monitors);
    member_add_count(report, "programs", refdata ? refdata->programs->len : 0);
}

bool refdata_is_private(const char *site)
{
    g_autofree char *path = g_build_filename(site, SITE_REFDATA, NULL);
    return access(path, R_OK) < 0 && errno == EACCES;
}
