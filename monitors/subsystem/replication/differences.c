#include "monitors/subsystem/replication/differences.h"

#include <sys/stat.h>

#include "monitors/subsystem/replication/handler_files.h"
#include "refdata/categories/site.h"
#include "txnlib/system/site.h"

#define LONGEST_STEP MILLISECOND
/* This is enough for most sites, so that the first command to a new subsystem is told. */
#define LONGEST_FIRST_STEP (20 * MILLISECOND)

enum {
    /* What is done in one piece is repeated only after this many times as long as it took. */
    PAUSE_FACTOR = 100
};

struct differences {
    struct replication *replication;
    struct handler_files *files;
    json_object *digests; /* of the last whole pass, or NULL */
    json_object *next;    /* of the pass under way, or NULL */
    int64_t next_pass;    /* 0 once it is renewed */
    int64_t pause;
    bool told_started;

    /* Of a standby's refdata.cfg. */
    struct refdata *on_disk; /* or NULL */
    bool found_mistakes;
    int64_t changed_at;
    int64_t next_reading;
};

void differences_close(struct differences *differences)
{
    if (!differences)
        return;
    handler_files_free(differences->files);
    json_object_put(differences->digests);
    json_object_put(differences->next);
    refdata_free(differences->on_disk);
    g_free(differences);
}

void differences_renew(struct differences *differences)
{
    if (!differences)
        return;
    g_clear_pointer(&differences->next, json_object_put);
    differences->next_pass = differences->next_reading = 0;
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

static int64_t pause_after(int64_t began_at)
{
    return MAX(SECOND, PAUSE_FACTOR * (clock_steady() - began_at));
}

/* It is also read now and then while it seems unchanged, for the files that it includes. */
static void read_from_disk(struct differences *differences)
{
    const struct site *site = differences->replication->site;
    int64_t began_at = clock_steady();
    struct stat file = {0};
    stat(SITE_REFDATA, &file);
    int64_t changed_at = file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec / 1000;
    if (changed_at == differences->changed_at && began_at < differences->next_reading)
        return;
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Refdata) read = refdata_read(site->path, mistakes);
    differences->found_mistakes =
        !read || g_strcmp0(read->replication.name, site->refdata->replication.name) != 0;
    refdata_free(differences->on_disk);
    differences->on_disk = differences->found_mistakes ? NULL : g_steal_pointer(&read);
    differences->changed_at = changed_at;
    differences->next_reading = clock_steady() + pause_after(began_at);
}

static void begin_pass(struct differences *differences)
{
    const struct site *site = differences->replication->site;
    if (differences->replication->news.role.role == SITE_STANDBY)
        read_from_disk(differences);
    int64_t began_at = clock_steady();
    const struct refdata *refdata = differences->on_disk ? differences->on_disk : site->refdata;
    json_object_deep_copy(refdata->digests, &differences->next, NULL);
    handler_files_begin(differences->files, refdata, site->path);
    differences->pause = pause_after(began_at);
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
