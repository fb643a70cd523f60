#include "monitors/subsystem/services/services.h"

#include "txnlib/model/text.h"

struct services *services_open(struct site *site)
{
    struct services *services = g_new(struct services, 1);
    *services =
        (struct services){site, g_ptr_array_new_with_free_func((GDestroyNotify)service_free)};
    services_apply(services);
    return services;
}

void services_close(struct services *services)
{
    g_ptr_array_unref(services->all);
    g_free(services);
}

char *services_check_reload(const struct services *services, const struct refdata *refdata)
{
    for (guint i = 0; i < services->all->len; i++) {
        const struct service *service = services->all->pdata[i];
        const char *name = service->settings->name;
        if (supervision_is_active(&service->supervision) && !refdata_service(refdata, name))
            return g_strdup_printf("%s %s is running, and the new reference data removes or "
                                   "renames it. Run \"txnmon cancel %s\" first",
                                   service->settings->kind, name, name);
    }
    return NULL;
}

static gboolean has_name(const void *service, const void *name)
{
    return text_same_name(((const struct service *)service)->settings->name, name);
}

void services_apply(struct services *services)
{
    const GPtrArray *wanted = services->site->refdata->services;
    g_autoptr(GPtrArray) old = services->all;
    services->all = g_ptr_array_new_with_free_func((GDestroyNotify)service_free);
    for (guint i = 0; i < wanted->len; i++) {
        const struct service_settings *settings = wanted->pdata[i];
        guint at;
        bool is_known = g_ptr_array_find_with_equal_func(old, settings->name, has_name, &at);
        struct service *service =
            is_known ? g_ptr_array_steal_index(old, at) : service_new(services->site);
        service_configure(service, settings);
        g_ptr_array_add(services->all, service);
        /* An earlier service of this name may have left a status for a recovery to resume. */
        if (!is_known && services->site->mode != MODE_ON_DEMAND)
            service_cancel(service, "the reload");
    }
}

struct service *services_find(const struct services *services, const char *name)
{
    guint at;
    bool found = g_ptr_array_find_with_equal_func(services->all, name, has_name, &at);
    return found ? services->all->pdata[at] : NULL;
}

bool services_are_gone(const struct services *services)
{
    for (guint i = 0; i < services->all->len; i++)
        if (supervision_is_active(&((struct service *)services->all->pdata[i])->supervision))
            return false;
    return true;
}

const struct service *services_furthest_behind(const struct services *services)
{
    const struct service *found = NULL;
    uint64_t least = store_totals(services->site->store)->last_seq;
    for (guint i = 0; i < services->all->len; i++) {
        const struct service *service = services->all->pdata[i];
        if (service_holds_purge(service) && service->cursor < least) {
            found = service;
            least = service->cursor;
        }
    }
    return found;
}

void services_cancel(struct services *services, const char *asker)
{
    for (guint i = 0; i < services->all->len; i++)
        service_cancel(services->all->pdata[i], asker);
}

void services_note_exit(struct services *services, pid_t pid, int wait_status)
{
    for (guint i = 0; i < services->all->len; i++)
        service_note_exit(services->all->pdata[i], pid, wait_status);
}

void services_resume(struct services *services, int64_t waited)
{
    for (guint i = 0; i < services->all->len; i++) {
        struct service *service = services->all->pdata[i];
        service->heard_at = MIN(service->heard_at + waited, services->site->now);
    }
}

void services_step(struct services *services)
{
    for (guint i = 0; i < services->all->len; i++)
        service_step(services->all->pdata[i]);
}
