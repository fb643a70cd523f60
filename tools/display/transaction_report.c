#include "tools/display/transaction_report.h"

#include <inttypes.h>

#include "refdata/settings/names.h"
#include "tools/display/format.h"
#include "tools/operations/packed.h"
#include "tools/operations/pages.h"
#include "tools/operations/subsystem.h"
#include "txnlib/json/flow_progress.h"
#include "txnlib/model/text.h"
#include "txnlib/model/transaction.h"
#include "txnlib/system/clock.h"

enum {
    MOST_INDENTS = 8,
    MESSAGE_CHARACTERS = 100,
    DATA_CHARACTERS = 100,
};

static const char *name_at(json_object *steps, size_t index)
{
    return member_text(json_object_array_get_idx(steps, index), "step");
}

/* One more than that of the deepest step that it is after. Those all come before it. */
static int depth_of(json_object *steps, size_t index, const int *depths)
{
    g_auto(GStrv) after = member_texts(json_object_array_get_idx(steps, index), "after");
    int depth = 0;
    for (char **name = after; *name; name++)
        for (size_t i = 0; i < index; i++)
            if (text_same_name(name_at(steps, i), *name))
                depth = MAX(depth, MIN(depths[i] + 1, MOST_INDENTS));
    return depth;
}

static void add_condition(GString *line, json_object *when)
{
    const char *before = "  when ";
    json_object_object_foreach(when, name, wanted)
    {
        g_autofree char *value = format_clipped(member_line(wanted), MESSAGE_CHARACTERS);
        g_string_append_printf(line, "%s%s = %s", before, name, value);
        before = ", ";
    }
}

static void add_standing(GString *line, json_object *step)
{
    const char *state = member_text(step, "state");
    bool is_passed_over = g_strcmp0(state, FLOW_PASSED_OVER) == 0;
    g_string_append_printf(line, "  %-11s",
                           is_passed_over ? "passed over"
                           : state        ? state
                                          : "not started");
    if (member_count(step, "id"))
        g_string_append_printf(line, "  id %" PRIu64, member_count(step, "id"));
    g_auto(GStrv) after = member_texts(step, "after");
    for (char **name = after; name && *name; name++)
        g_string_append_printf(line, "%s%s", name == after ? "  after " : ", ", *name);
    if (member_object(step, "when"))
        add_condition(line, member_object(step, "when"));
    const char *message = member_text(step, "message");
    if (message && *message && g_strcmp0(state, "done") != 0) {
        g_autofree char *start = format_clipped(message, MESSAGE_CHARACTERS);
        g_string_append_printf(line, ": %s", g_strchomp(start));
    }
}

/* A line for each of the `steps` of `show`, and each undo that has started; not yet escaped. */
static GStrv draw_steps(json_object *steps)
{
    size_t count = member_length(steps);
    g_autofree int *depths = g_new0(int, count);
    g_autofree json_object **parts = g_new0(json_object *, 2 * count);
    GStrv lines = g_new0(char *, 2 * count + 1);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        int depth = depths[i] = depth_of(steps, i, depths);
        parts[used] = json_object_array_get_idx(steps, i);
        json_object *undo = member_object(parts[used], "undo");
        lines[used++] = g_strdup_printf("%*s%s", 3 * depth, depth ? "-> " : "", name_at(steps, i));
        if (member_count(undo, "id") > 0) {
            parts[used] = undo;
            lines[used++] = g_strdup_printf("%*s(undo)", 3 * depth, "");
        }
    }
    int width = 0;
    int type_width = 0;
    for (size_t i = 0; i < used; i++) {
        width = MAX(width, (int)strlen(lines[i]));
        type_width = MAX(type_width, (int)strlen(member_text(parts[i], "transaction")));
    }
    for (size_t i = 0; i < used; i++) {
        GString *line = g_string_new(NULL);
        g_string_printf(line, "%-*s  %-*s", width, lines[i], type_width,
                        member_text(parts[i], "transaction"));
        add_standing(line, parts[i]);
        g_free(lines[i]);
        lines[i] = g_strchomp(g_string_free(line, false));
    }
    return lines;
}

json_object *transaction_report_fetch_brief(struct connection *connection, uint64_t id,
                                            GError **error)
{
    g_autoptr(json_object) request = connection_request("show");
    member_add_count(request, "id", id);
    member_add_flag(request, "brief", true);
    return connection_ask(connection, request, error);
}

json_object *transaction_report_fetch(struct connection *connection, uint64_t id, uint64_t records,
                                      GError **error)
{
    g_autoptr(json_object) request = connection_request("show");
    member_add_count(request, "id", id);
    member_add_count(request, "records", records);
    g_autoptr(json_object) transaction = connection_ask(connection, request, error);
    if (!transaction)
        return NULL;

    /* Events that come meanwhile are left out, as they would not agree with the rest. */
    json_object *history = member_array(transaction, "history");
    size_t events = member_count(transaction, "events");
    member_add_count(request, "records", 0);
    if (pages_advance(request, transaction)) {
        g_auto(Pages) pages =
            pages_begin(connection, request, "history", events - member_length(history));
        for (json_object *event = history; event;) {
            if (!pages_next(&pages, &event, error))
                return NULL;
            if (event)
                json_object_array_add(history, json_object_get(event));
        }
    }
    json_object_object_del(transaction, "events");
    json_object_object_del(transaction, "next");
    return g_steal_pointer(&transaction);
}

void transaction_report_restore_records(json_object *transaction)
{
    json_object *history = member_array(transaction, "history");
    json_object *records = member_array(transaction, "records");
    for (size_t i = member_length(history); i > 0; i--) {
        json_object *before = member_object(json_object_array_get_idx(history, i - 1), "before");
        if (!member_object(before, "changed"))
            continue;
        records = packed_change(records, member_object(before, "changed"));
        json_object_object_add(before, "records", records);
        json_object_object_del(before, "changed");
    }
}

/* Further lines of the text stand under its first, so none can pass for a label. */
static void give_text(const struct report_writer *writer, int indent, const char *label,
                      const char *text)
{
    for (const char *rest = text; rest && *rest; label = "") {
        size_t size = strcspn(rest, "\n");
        g_autofree char *line = g_strndup(rest, size);
        writer->field(writer->context, indent, label, line);
        rest += size + (rest[size] == '\n');
    }
}

/* Nothing where it is null or empty. */
static void give_member(const struct report_writer *writer, int indent, const char *label,
                        json_object *object, const char *name)
{
    const char *value = json_object_get_string(json_object_object_get(object, name));
    if (value && *value)
        writer->field(writer->context, indent, label, value);
}

static void give_time(const struct report_writer *writer, const char *label, json_object *object,
                      const char *name)
{
    g_autofree char *time = format_time(object, name);
    give_text(writer, 0, label, time);
}

static void give_heading(const struct report_writer *writer, json_object *transaction)
{
    const struct {
        const char *label;
        const char *name;
    } members[] = {
        {"Transaction", "id"},
        {"Type", "type"},
        {"Key", "key"},
        {"State", "state"},
        {"Claim", "claim"},
        {"Waits for", "waits_for"},
        {"Queue", "queue"},
        {"Job", "job"},
        {"User", "user"},
        {"Origin", "origin"},
        {"Token", "token"},
        {"Batch", "batch"},
        {member_flag(transaction, "counts_records") ? "Record" : "Line", "line"},
        {"Parent", "parent"},
        {"Flow", "flow"},
        {"Step", "step"},
        {"Attempts", "attempts"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        give_member(writer, 0, members[i].label, transaction, members[i].name);
    if (member_count(transaction, "priority") != PRIORITY_DEFAULT)
        give_member(writer, 0, "Priority", transaction, "priority");
    if (member_flag(transaction, "rerun"))
        give_text(writer, 0, "Rerun", "yes, its handler may have begun it before");
    g_autofree char *progress = format_progress(transaction);
    give_text(writer, 0, "Progress", progress);
    give_member(writer, 0, "Seq", transaction, "seq");
    give_time(writer, "Accepted", transaction, "accepted_at");
    give_time(writer, "Due", transaction, "due_at");
    give_time(writer, "Expires", transaction, "expires_at");
    give_time(writer, "Finished", transaction, "finished_at");
    g_autofree char *day = g_strconcat(
        member_text(transaction, "business_date"),
        member_flag(transaction, "after_close") ? ", but it posted after that day's close" : "",
        NULL);
    give_text(writer, 0, "Bus. date", day);
    give_text(writer, 0, "Message", member_text(transaction, "message"));
    g_autofree char *reversal = format_reversal(transaction);
    give_text(writer, 0, "Reversed", reversal);
    if (member_flag(transaction, "from_journal"))
        give_text(writer, 0, "Purged", "all this comes from the journal");
    else if (member_flag(transaction, "purged"))
        give_text(writer, 0, "Purged",
                  member_text(transaction, "journal_error")
                      ? "its records and its history cannot be read from the journal"
                      : "its records and its history are no longer kept");
}

static void give_deadlock(const struct report_writer *writer, json_object *waits)
{
    const char *label = "Deadlock";
    FOR_EACH_ITEM (wait, waits) {
        give_member(writer, 4, label, wait, "message");
        label = "";
    }
}

/* Of one that a kill cut short, at most the time at which that was found is known. */
static char *describe_attempt(json_object *attempt)
{
    const char *outcome = member_text(attempt, "outcome");
    g_autofree char *started = format_time(attempt, "started_at");
    g_autofree char *found = format_time(attempt, "found_at");
    if (*started)
        return g_strdup_printf("%s  attempt: %s after %.3f s", started, outcome,
                               (double)member_seconds(attempt, "duration") / SECOND);
    return *found ? g_strdup_printf("%s  attempt: %s before this time", found, outcome)
                  : g_strdup_printf("attempt: %s", outcome);
}

static void give_attempt(const struct report_writer *writer, json_object *attempt)
{
    g_autofree char *event = describe_attempt(attempt);
    writer->event(writer->context, event);
    give_member(writer, 4, "Finished by", attempt, "user");
    give_member(writer, 4, "Exit status", attempt, "exit_status");
    int number = (int)member_count(attempt, "signal");
    if (number > 0) {
        g_autofree char *signal = g_strdup_printf("%d (%s)", number, g_strsignal(number));
        give_text(writer, 4, "Signal", signal);
    }
    if (member_array(attempt, "waits") &&
        g_strcmp0(member_text(attempt, "outcome"), "deadlock") == 0)
        give_deadlock(writer, member_array(attempt, "waits"));
    else
        give_text(writer, 4, "Message", member_text(attempt, "message"));
    give_text(writer, 4, "Error output", member_text(attempt, "error_output"));
    give_text(writer, 4, "Display", member_text(attempt, "display"));
}

static void give_changed(const struct report_writer *writer, json_object *changed, bool numbered)
{
    const char *label = "Data before";
    FOR_EACH_FIELD (record, changed) {
        g_autofree char *fields = format_record(record.val);
        g_autofree char *line = g_strdup_printf("record %s: %s", record.key, fields);
        writer->field(writer->context, 4, label, numbered ? line : fields);
        label = "";
    }
}

static void give_repair(const struct report_writer *writer, json_object *repair,
                        uint64_t record_count)
{
    g_autofree char *time = format_time(repair, "at");
    g_autofree char *event = g_strdup_printf("%s  %s by %s", time, member_text(repair, "event"),
                                             member_text(repair, "user"));
    writer->event(writer->context, event);
    give_member(writer, 4, "Origin", repair, "origin");
    give_text(writer, 4, "Reason", member_text(repair, "reason"));
    json_object *before = member_object(repair, "before");
    give_member(writer, 4, "State before", before, "state");
    give_member(writer, 4, "Key before", before, "key");
    give_member(writer, 4, "Priority was", before, "priority");
    if (member_object(before, "changed"))
        give_changed(writer, member_object(before, "changed"), record_count > 1);
    json_object *records = member_array(before, "records"); /* of an edit in store format 1 */
    for (size_t i = 0; i < member_length(records); i++) {
        g_autofree char *fields = format_record(json_object_array_get_idx(records, i));
        writer->field(writer->context, 4, i == 0 ? "Data before" : "", fields);
    }
}

static void give_waiters(const struct report_writer *writer, json_object *waits)
{
    if (member_length(waits) > 0)
        writer->heading(writer->context, "Keeps waiting");
    FOR_EACH_ITEM (wait, waits)
        writer->event(writer->context, member_text(wait, "message"));
}

static void give_steps(const struct report_writer *writer, json_object *steps)
{
    g_auto(GStrv) lines = draw_steps(steps);
    writer->heading(writer->context, "Steps");
    for (char **line = lines; *line; line++)
        writer->event(writer->context, *line);
}

static void give_changes(const struct report_writer *writer, json_object *transaction)
{
    json_object *changes = member_array(transaction, "changes");
    uint64_t count = member_count(transaction, "change_count");
    const char *error = member_text(transaction, "journal_error");
    if (count > 0 || error)
        writer->heading(writer->context, "Changes");
    FOR_EACH_ITEM (change, changes)
        writer->event(writer->context, json_object_get_string(change));
    if (count > member_length(changes)) {
        g_autofree char *rest =
            g_strdup_printf("... \"txnmon journal --id %" PRIu64 "\" gives all %" PRIu64 " changes",
                            member_count(transaction, "id"), count);
        writer->event(writer->context, rest);
    }
    if (error) {
        g_autofree char *line = g_strdup_printf(
            "%s: %s", count > 0 ? "There may be more" : "They cannot be read", error);
        writer->event(writer->context, line);
    }
}

static void give_history(const struct report_writer *writer, json_object *history,
                         uint64_t record_count)
{
    if (member_length(history) > 0)
        writer->heading(writer->context, "History");
    for (size_t i = 0; i < member_length(history); i++) {
        json_object *entry = json_object_array_get_idx(history, i);
        json_object *next = json_object_array_get_idx(history, i + 1);
        /* An attempt is stored at its end, and so after the interrupt, but is dated by its start.
         */
        if (subsystem_says(entry, "event", "interrupt") &&
            subsystem_says(next, "event", "attempt")) {
            give_attempt(writer, next);
            i++;
        }
        if (subsystem_says(entry, "event", "attempt"))
            give_attempt(writer, entry);
        else
            give_repair(writer, entry, record_count);
    }
}

void transaction_report_write(const struct report_writer *writer, json_object *transaction)
{
    give_heading(writer, transaction);
    give_waiters(writer, member_array(transaction, "keeps_waiting"));
    if (member_array(transaction, "steps"))
        give_steps(writer, member_array(transaction, "steps"));
    json_object *outputs = member_object(transaction, "outputs");
    if (outputs && json_object_object_length(outputs) > 0) {
        writer->heading(writer->context, "Outputs");
        writer->record(writer->context, outputs);
    }
    json_object *records = member_array(transaction, "records");
    for (size_t i = 0; i < packed_length(records); i++) {
        g_autofree char *heading = g_strdup_printf("Record %zu", i + 1);
        writer->heading(writer->context, heading);
        writer->record(writer->context, packed_item(records, i));
    }
    uint64_t record_count = member_count(transaction, "record_count");
    if (record_count > packed_length(records)) {
        g_autofree char *heading =
            g_strdup_printf("\"txnmon show\" gives all %" PRIu64 " records", record_count);
        writer->heading(writer->context, heading);
    }
    give_history(writer, member_array(transaction, "history"), record_count);
    give_changes(writer, transaction);
}

char *transaction_report_identifying_data(json_object *transaction)
{
    json_object *records = member_array(transaction, "records");
    g_autofree char *first =
        format_record(member_length(records) ? json_object_array_get_idx(records, 0) : NULL);
    g_autofree char *start = format_clipped(first, DATA_CHARACTERS);
    uint64_t count = member_count(transaction, "record_count");
    return count > 1 ? g_strdup_printf("%s (%" PRIu64 " records)", start, count)
                     : g_steal_pointer(&start);
}

GStrv transaction_report_headings(const struct layout *layout, const char *heading)
{
    GPtrArray *headings = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; layout && i < layout->fields->len; i++) {
        const struct layout_field *field = layout_field_at(layout, i);
        if (field->name)
            g_ptr_array_add(
                headings, g_strconcat(layout_field_is_number(field) ? ">" : "", field->name, NULL));
    }
    g_ptr_array_add(headings, g_strdup(layout ? "" : heading));
    return (GStrv)g_ptr_array_free(headings, false);
}

GStrv transaction_report_cells(json_object *record, const struct layout *layout)
{
    g_autoptr(GHashTable) left = names_table_new(NULL);
    FOR_EACH_FIELD (field, record)
        g_hash_table_insert(left, field.key, field.val);
    GPtrArray *cells = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; layout && i < layout->fields->len; i++) {
        const char *name = layout_field_at(layout, i)->name;
        if (!name)
            continue;
        const char *value = json_object_get_string(g_hash_table_lookup(left, name));
        g_ptr_array_add(cells, g_strdup(value ? value : ""));
        g_hash_table_remove(left, name);
    }
    g_autoptr(json_object) others = json_object_new_object();
    FOR_EACH_FIELD (field, record)
        if (g_hash_table_contains(left, field.key))
            json_object_object_add(others, field.key, json_object_get(field.val));
    g_ptr_array_add(cells, format_record(others));
    return (GStrv)g_ptr_array_free(cells, false);
}
