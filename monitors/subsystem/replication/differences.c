#include "monitors/subsystem/replication/differences.h"

#include "monitors/subsystem/replication/handler_files.h"
#include "refdata/categories/site.h"

#define LONGEST_STEP MILLISECOND
/* This is enough for most sites, so that the first command to a new subsystem is told. */
#define LONGEST_FIRST_STEP (20 * MILLISECOND)

enum {
    /* A pass is followed by a pause of at least this many times what its first step took. */
    PAUSE_FACTOR = 100
};

struct differences {
    struct replication *replication;
    struct handler_files *files;
    json_object *digests; /* of the last whole pass, or NULL */
    json_object *next;    /* of the pass under way, or NULL */
    int64_t next_pass;    /* 0 once it is renewed */
    int64_t pause;
    bool found_mistakes;
    bool told_started;
};

void differences_close(struct differences *differences)
{
    if (!differences)
        return;
    handler_files_free(differences->files);
    json_object_put(differences->digests);
    json_object_put(differences->next);
    g_free(differences);
}

void differences_renew(struct differences *differences)
{
    if (!differences)
        return;
    g_clear_pointer(&differences->next, json_object_put);
    differences->next_pass = 0;
    site_turn_by(differences->replication->site, 0);
}

bool differences_are_fresh(const struct differences *differences)
{
    return !differences || differences->next_pass != 0;
}

bool differences_found_mistakes(const struct differences *differences)
{
    return differences->found_mistakes;
}

static void begin_pass(struct differences *differences)
{
    const struct site *site = differences->replication->site;
    int64_t began_at = clock_steady();
    bool is_standby = differences->replication->news.role.role == SITE_STANDBY;
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) on_disk = is_standby ? refdata_read(site->path, mistakes) : NULL;
    bool is_usable =
        on_disk && g_strcmp0(on_disk->replication.name, site->refdata->replication.name) == 0;
    differences->found_mistakes = is_standby && !is_usable;

    const struct refdata *refdata = is_usable ? on_disk : site->refdata;
    json_object_deep_copy(refdata->digests, &differences->next, NULL);
    handler_files_begin(differences->files, refdata, site->path);
    differences->pause = MAX(SECOND, PAUSE_FACTOR * (clock_steady() - began_at));
}

static void publish(struct differences *differences)
{
    struct replication *replication = differences->replication;
    g_autoptr(json_object) about = json_object_new_object();
    differences->told_started = replication->orders.is_started;
    member_add_flag(about, "started", differences->told_started);
    json_object_object_add(about, "digests", json_object_get(differences->digests));
    g_free((char *)replication->orders.about);
    replication->orders.about = g_strdup(member_line(about));
    replication_order(replication);
}

static void end_pass(struct differences *differences)
{
    g_autoptr(json_object) before = differences->digests;
    differences->digests = g_steal_pointer(&differences->next);
    differences->next_pass = clock_steady() + differences->pause;
    if (!json_object_equal(before, differences->digests))
        publish(differences);
}

static void step_for(struct differences *differences, int64_t time)
{
    struct site *site = differences->replication->site;
    if (!differences->next && site_reached(site, differences->next_pass))
        begin_pass(differences);
    if (differences->next &&
        handler_files_step(differences->files, differences->next, clock_steady() + time))
        end_pass(differences);
    if (differences->next)
        site_turn_by(site, 0);
    if (differences->digests &&
        differences->told_started != differences->replication->orders.is_started)
        publish(differences);
}

void differences_step(struct differences *differences)
{
    if (differences)
        step_for(differences, LONGEST_STEP);
}

struct differences *differences_open(struct replication *replication)
{
    if (!replication)
        return NULL;
    struct differences *differences = g_new(struct differences, 1);
    *differences = (struct differences){replication, .files = handler_files_new()};
    step_for(differences, LONGEST_FIRST_STEP);
    return differences;
}

json_object *differences_from(const struct differences *differences, json_object *about)
{
    json_object *names = json_object_new_array();
    json_object *theirs = member_object(about, "digests");
    if (!theirs || !differences->digests)
        return names;
    json_object_iter thing;
    json_object_object_foreachC(differences->digests, thing)
    {
        if (!json_object_equal(thing.val, json_object_object_get(theirs, thing.key)))
            json_object_array_add(names, json_object_new_string(thing.key));
    }
    json_object_object_foreachC(theirs, thing)
    {
        if (!json_object_object_get(differences->digests, thing.key))
            json_object_array_add(names, json_object_new_string(thing.key));
    }
    return names;
}
