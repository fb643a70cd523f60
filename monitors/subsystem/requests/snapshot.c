#include "monitors/subsystem/requests/snapshot.h"

#include "monitors/subsystem/masterfiles/definitions.h"
#include "monitors/subsystem/masterfiles/masterfiles.h"
#include "monitors/subsystem/masterfiles/past.h"
#include "refdata/files/stamp.h"
#include "txnlib/model/limits.h"
#include "txnlib/store/journal/journal.h"
#include "txnlib/store/tables/loads.h"
#include "txnlib/store/tables/master.h"
#include "txnlib/wire/writer.h"

/* Every other client waits while a page is made. It may take longer on a site that is quiet. */
#define PAGE_TIME INT64_C(120)
#define QUIET_PAGE_TIME MILLISECOND
#define QUIET_AFTER SECOND
/* How long one may go unread; and the same while another reader waits for its place. */
#define LONGEST_UNREAD (3600 * SECOND)
#define LONGEST_UNREAD_IN_THE_WAY (5 * SECOND)
/* Of the records as they were before they changed. */
#define MOST_KEPT (UINT64_C(4096) * MIB)

enum {
    PAGE_SIZE = 128 * KIB, /* which a socket takes at once */
    RECORDS_BETWEEN_CLOCKS = 16,
    ENTRIES_AT_ONCE = 32,
    GROWTH_BETWEEN_CHECKS = 2 * MIB,
    ROOM_FOR_WORK = 8 * MIB, /* a snapshot ends before it would have new work refused */
};

struct open_snapshot {
    struct connection *connection;
    struct overlay *overlay;
    struct past *past; /* NULL for one of the present */
    int64_t read_at;
    uint64_t checked_size; /* of the overlay, when the disk was last looked at */
    GList link;            /* the one that was read longest ago comes first */
};

static void end(struct requests *requests, struct open_snapshot *snapshot)
{
    past_free(snapshot->past);
    master_end_snapshot(requests->subsystem->site->store, snapshot->overlay);
    g_queue_unlink(&requests->snapshots, &snapshot->link);
    g_free(snapshot);
}

static struct open_snapshot *snapshot_of(const struct connection *connection)
{
    const struct requests *requests = connection->server->context;
    for (GList *link = requests->snapshots.head; link; link = link->next)
        if (((struct open_snapshot *)link->data)->connection == connection)
            return link->data;
    return NULL;
}

void snapshots_leave(struct connection *connection)
{
    struct open_snapshot *snapshot = snapshot_of(connection);
    if (snapshot)
        end(connection->server->context, snapshot);
}

static void cut_short(struct requests *requests, struct open_snapshot *snapshot, const char *cause)
{
    struct connection *connection = snapshot->connection;
    log_event(requests->subsystem->site->log, LOG_SUBSYSTEM, 0,
              "ended a reading of the master files by %s: %s", connection->user, cause);
    g_autofree char *message = g_strdup_printf(
        "the master files can no longer be read as they were when this began: %s. Run it again",
        cause);
    end(requests, snapshot);
    connection_turn_away(connection, TXNMON_REFUSED, message);
}

static bool cut_short_if_failed(struct requests *requests, struct open_snapshot *snapshot)
{
    uint64_t size = overlay_size(snapshot->overlay);
    bool has_grown = size >= snapshot->checked_size + GROWTH_BETWEEN_CHECKS;
    if (has_grown)
        snapshot->checked_size = size;
    if (size > MOST_KEPT)
        cut_short(requests, snapshot, "more than the limit of 4 GiB has changed since");
    else if (overlay_has_failed(snapshot->overlay) ||
             (has_grown && !site_has_room(requests->subsystem->site, ROOM_FOR_WORK)))
        cut_short(requests, snapshot, "the disk has no room to keep all that has changed since");
    else
        return false;
    return true;
}

void snapshots_step(struct requests *requests)
{
    for (GList *link = requests->snapshots.head, *next; link; link = next) {
        struct open_snapshot *snapshot = link->data;
        next = link->next;
        if (!cut_short_if_failed(requests, snapshot) &&
            site_reached(requests->subsystem->site, snapshot->read_at + LONGEST_UNREAD))
            cut_short(requests, snapshot, "nothing was read for an hour");
    }
}

/* Each one that is open costs every write some time. */
static bool make_place(struct requests *requests)
{
    if (requests->snapshots.length < LIMIT_SNAPSHOTS)
        return true;
    struct open_snapshot *oldest = g_queue_peek_head(&requests->snapshots);
    if (!site_reached(requests->subsystem->site, oldest->read_at + LONGEST_UNREAD_IN_THE_WAY))
        return false;
    cut_short(requests, oldest, "it had paused, and another reader needed its place");
    return true;
}

static void describe_files(struct call *call)
{
    g_autoptr(GPtrArray) names = masterfiles_names(call->site);
    json_object *files = member_add_array(call->reply, "files");
    json_object *definitions = member_add_array(call->reply, "definitions");
    for (guint i = 0; i < names->len; i++) {
        const struct definition *definition = definitions_find(call->site, names->pdata[i]);
        if (!definition)
            json_object_array_add(files, json_object_new_string(names->pdata[i]));
        else if (strcmp(definition->file, names->pdata[i]) == 0)
            json_object_array_add(definitions, definition_to_json(definition));
    }
    json_object *unbuilt = member_add_array(call->reply, "unbuilt");
    g_auto(GStrv) logical_files = refdata_logical_files(call->site->refdata);
    for (char **name = logical_files; name && *name; name++)
        if (!definitions_find(call->site, *name))
            json_object_array_add(unbuilt, json_object_new_string(*name));
}

static int64_t step_deadline(const struct site *site)
{
    bool is_quiet = site->now - site->commit.changed_at > QUIET_AFTER;
    return clock_steady() + (is_quiet ? QUIET_PAGE_TIME : PAGE_TIME);
}

static void note_reading(struct requests *requests, struct open_snapshot *snapshot)
{
    snapshot->read_at = requests->subsystem->site->now;
    g_queue_unlink(&requests->snapshots, &snapshot->link);
    g_queue_push_tail_link(&requests->snapshots, &snapshot->link);
}

static bool refuse_past(struct call *call, const GError *error)
{
    snapshots_leave(call->connection);
    return request_refuse_journal(call, error);
}

/* A step of its search in the journal. False unless that is done; the call may then be refused. */
static bool search(struct call *call, struct open_snapshot *snapshot, int64_t deadline)
{
    g_autoptr(GError) error = NULL;
    if (past_search(snapshot->past, deadline, &error))
        return true;
    if (error)
        refuse_past(call, error);
    site_turn_by(call->site, 0);
    return false;
}

static bool describe_past(struct call *call)
{
    struct open_snapshot *snapshot = snapshot_of(call->connection);
    if (!snapshot || !snapshot->past)
        return call_refuse(call, TXNMON_REFUSED, "the reading was ended before it began");
    note_reading(requests_of(call), snapshot);
    if (!search(call, snapshot, step_deadline(call->site)))
        return call->refused;
    past_describe(snapshot->past, call->reply);
    return true;
}

static bool begin_past(struct call *call, struct open_snapshot *snapshot)
{
    site_commit(call->site); /* the journal must have all that the snapshot does */
    g_autoptr(GError) error = NULL;
    uint64_t before = member_count(call->request, "before_entry");
    uint64_t last_entry = before - 1;
    if (!before &&
        !past_find_entry(call->site, member_time(call->request, "as_of"), &last_entry, &error))
        return refuse_past(call, error);
    snapshot->past = past_new(call->site, snapshot->overlay, last_entry);
    call->step = describe_past;
    return describe_past(call);
}

bool snapshots_begin(struct call *call)
{
    struct requests *requests = requests_of(call);
    snapshots_leave(call->connection);
    /*
     * One that was started for this command may have a logical file to build first. But a build
     * waits for a load, which reads snapshots.
     */
    bool is_early = call->site->mode == MODE_ON_DEMAND && !requests->master_load &&
                    store_may_work(call->site->store) &&
                    file_changes_are_busy(subsystem_of(call)->file_changes);
    if (loads_are_applying(call->site->store))
        return request_await_load(call);
    if (is_early || !make_place(requests))
        return false;
    struct open_snapshot *snapshot = g_new0(struct open_snapshot, 1);
    snapshot->connection = call->connection;
    snapshot->overlay = master_begin_snapshot(call->site->store);
    snapshot->read_at = call->site->now;
    snapshot->link.data = snapshot;
    g_queue_push_tail_link(&requests->snapshots, &snapshot->link);
    if (member_text(call->request, "as_of") || member_count(call->request, "before_entry"))
        return begin_past(call, snapshot);
    describe_files(call);
    member_add_count(call->reply, "last_entry",
                     journal_last_entry(store_journal(call->site->store)));
    member_add_count(call->reply, "last_id", store_totals(call->site->store)->last_id);
    member_add_count(call->reply, "last_seq", store_totals(call->site->store)->last_seq);
    return true;
}

/* Records of a range of keys, as they are gathered in a buffer. */
struct page {
    const char *last; /* NULL for the file's end */
    uint64_t left;    /* how many more it may take */
    int64_t deadline;
    struct buffer *out;
    size_t full_at; /* the size of `out` */
    char *next;     /* the first key that it had no room for */
};

static bool is_full(const struct page *page)
{
    return page->left == 0 || page->out->size >= page->full_at;
}

/* A key that is newer than the snapshot has no value, but takes its time like any other. */
static void add_record(struct page *page, const char *key, const char *value)
{
    if (value) {
        writer_optional_text(page->out, key);
        writer_text(page->out, value);
    }
    if (--page->left % RECORDS_BETWEEN_CLOCKS == 0 && clock_steady() >= page->deadline)
        page->left = 0;
}

static bool visit(void *context, const char *key, const char *value)
{
    struct page *page = context;
    int order = page->last ? strcmp(key, page->last) : -1;
    if (order > 0)
        return false;
    if (is_full(page)) {
        page->next = g_strdup(key);
        return false;
    }
    add_record(page, key, value);
    return order < 0;
}

/* It scans, since a read would push the keys that are being posted to out of the cache. */
static void add_record_at(struct store *store, struct overlay *overlay, const char *file,
                          const char *key, struct page *page)
{
    const char *last = page->last;
    page->last = key;
    if (strlen(key) <= LIMIT_KEY)
        master_scan_with_gaps(store, overlay, file, key, visit, page);
    page->last = last;
}

/* A visitor may not use the store, so a few entries are gathered, and then their records read. */
static void follow_entries(struct store *store, struct open_snapshot *snapshot, const char *logical,
                           const char *under, const char *first, struct page *page)
{
    struct overlay *overlay = snapshot->overlay;
    struct buffer gathered = {0};
    page->next = g_strdup(first);
    while (page->next && !is_full(page)) {
        struct page entries = {page->last, MIN(page->left, ENTRIES_AT_ONCE), INT64_MAX, &gathered,
                               .full_at = SIZE_MAX};
        buffer_clear(&gathered);
        master_scan_with_gaps(store, overlay, logical, page->next, visit, &entries);
        struct reader in = reader_of(buffer_bytes(&gathered));
        const char *entry;
        while ((entry = reader_optional_text(&in)) && !is_full(page)) {
            const char *key = stamp_own_key(reader_text(&in));
            if (snapshot->past && !past_prepare(snapshot->past, under, key, key)) {
                page->left = 0; /* the next page waits for the search */
                break;
            }
            add_record_at(store, overlay, under, key, page);
        }
        if (clock_steady() >= page->deadline)
            page->left = 0;
        g_free(page->next);
        page->next = g_strdup(entry ? entry : entries.next);
        g_free(entries.next);
    }
    page->out->failed |= gathered.failed;
    buffer_release(&gathered);
}

static bool is_file_name(const char *name)
{
    return *name && strlen(name) <= LIMIT_NAME;
}

enum request_progress snapshots_read_page(struct call *call, struct reader *body)
{
    struct requests *requests = requests_of(call);
    struct open_snapshot *snapshot = snapshot_of(call->connection);
    const char *file = reader_text(body);
    const char *under = reader_optional_text(body);
    const char *first = reader_text(body);
    struct page page = {.last = reader_optional_text(body)};
    page.left = reader_number(body);
    if (!snapshot || !reader_finished(body) || !is_file_name(file) ||
        (under && !is_file_name(under)) || strlen(first) > LIMIT_KEY)
        return REQUEST_MALFORMED;
    if (connection_role(call->connection) < ROLE_READER) {
        cut_short(requests, snapshot, "this user may no longer read them");
        return REQUEST_DONE;
    }
    note_reading(requests, snapshot);
    page.deadline = step_deadline(call->site);
    while (snapshot->past) {
        if (!search(call, snapshot, page.deadline))
            return call->refused ? REQUEST_DONE : REQUEST_NOT_YET;
        if (past_prepare(snapshot->past, file, first, page.last))
            break;
    }
    if (cut_short_if_failed(requests, snapshot))
        return REQUEST_DONE;

    page.out = connection_output_unsynced(call->connection);
    size_t start = frame_begin(page.out, FRAME_REPLY, call->tag);
    page.full_at = start + PAGE_SIZE;
    if (under)
        follow_entries(call->site->store, snapshot, file, under, first, &page);
    else
        master_scan_with_gaps(call->site->store, snapshot->overlay, file, first, visit, &page);
    writer_optional_text(page.out, NULL);
    writer_optional_text(page.out, page.next);
    frame_end(page.out, start);
    g_free(page.next);
    return REQUEST_DONE_YIELD;
}
