#include "refdata/settings/refdata.h"

#include "refdata/settings/job.h"
#include "refdata/settings/names.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/model/text.h"

void refdata_free_queue(void *queue)
{
    struct queue_settings *settings = queue;
    g_free(settings->name);
    g_free(settings->monitor);
    g_free(settings->description);
    g_free(settings);
}

struct refdata *refdata_new(void)
{
    struct refdata *refdata = g_new0(struct refdata, 1);
    refdata->queues = g_ptr_array_new_with_free_func(refdata_free_queue);
    refdata->programs = g_ptr_array_new_with_free_func((GDestroyNotify)program_free);
    refdata->layouts = g_ptr_array_new_with_free_func((GDestroyNotify)layout_free);
    refdata->files = g_ptr_array_new_with_free_func((GDestroyNotify)definition_free);
    refdata->flows = g_ptr_array_new_with_free_func((GDestroyNotify)flow_free);
    refdata->services = g_ptr_array_new_with_free_func((GDestroyNotify)service_settings_free);
    refdata->jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_settings_free);
    refdata->warnings = g_ptr_array_new_with_free_func(g_free);
    refdata->sources = g_ptr_array_new_with_free_func(g_free);
    refdata->text = g_string_new(NULL);
    refdata->claim_gids = g_array_new(false, false, sizeof(int64_t));
    refdata->by_type = names_table_new(NULL);
    return refdata;
}

void refdata_free(struct refdata *refdata)
{
    if (!refdata)
        return;
    g_hash_table_unref(refdata->by_type);
    g_array_unref(refdata->claim_gids);
    g_ptr_array_unref(refdata->queues);
    g_ptr_array_unref(refdata->programs);
    g_ptr_array_unref(refdata->layouts);
    g_ptr_array_unref(refdata->files);
    g_ptr_array_unref(refdata->flows);
    g_ptr_array_unref(refdata->services);
    g_ptr_array_unref(refdata->jobs);
    g_ptr_array_unref(refdata->warnings);
    g_ptr_array_unref(refdata->sources);
    g_string_free(refdata->text, TRUE);
    g_strfreev(refdata->master_files);
    g_strfreev(refdata->alert);
    g_free(refdata->journal);
    g_free(refdata->metrics_file);
    g_strfreev(refdata->end_of_day.drain);
    g_free(refdata->end_of_day.backup);
    g_strfreev(refdata->end_of_day.run);
    g_strfreev(refdata->end_of_day.closed_on);
    g_free(refdata->replication.name);
    g_free(refdata->replication.database);
    json_object_put(refdata->digests);
    g_free(refdata);
}

const struct program *refdata_program_for_type(const struct refdata *refdata, const char *type)
{
    return g_hash_table_lookup(refdata->by_type, type);
}

static const void *find(const GPtrArray *items, size_t name_offset, const char *name)
{
    for (guint i = 0; i < items->len; i++)
        if (text_same_name(G_STRUCT_MEMBER(char *, items->pdata[i], name_offset), name))
            return items->pdata[i];
    return NULL;
}

const struct queue_settings *refdata_queue(const struct refdata *refdata, const char *name)
{
    return find(refdata->queues, offsetof(struct queue_settings, name), name);
}

const struct flow *refdata_flow(const struct refdata *refdata, const char *type)
{
    return find(refdata->flows, offsetof(struct flow, name), type);
}

const struct service_settings *refdata_service(const struct refdata *refdata, const char *name)
{
    return find(refdata->services, offsetof(struct service_settings, name), name);
}

const struct layout *refdata_layout(const struct refdata *refdata, const char *name)
{
    return find(refdata->layouts, offsetof(struct layout, name), name);
}

GStrv refdata_logical_files(const struct refdata *refdata)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < refdata->files->len; i++) {
        const GPtrArray *all = ((const struct definition *)refdata->files->pdata[i])->logical_files;
        for (guint j = 0; j < all->len; j++)
            g_strv_builder_add(names, ((const struct logical_file *)all->pdata[j])->name);
    }
    return g_strv_builder_end(names);
}

const struct definition *refdata_file(const struct refdata *refdata, const char *name)
{
    for (guint i = 0; i < refdata->files->len; i++) {
        const struct definition *definition = refdata->files->pdata[i];
        if (text_same_name(definition->file, name) ||
            find(definition->logical_files, offsetof(struct logical_file, name), name))
            return definition;
    }
    return NULL;
}

const struct job_settings *refdata_job(const struct refdata *refdata, const char *name)
{
    return find(refdata->jobs, offsetof(struct job_settings, name), name);
}

char *refdata_suggest_layout(const struct refdata *refdata, const char *name)
{
    g_autofree const char **names = g_new0(const char *, refdata->layouts->len + 1);
    for (guint i = 0; i < refdata->layouts->len; i++)
        names[i] = ((const struct layout *)refdata->layouts->pdata[i])->name;
    return suggest_phrase(name, names);
}
