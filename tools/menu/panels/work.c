#include "tools/menu/panels/work.h"

#include "tools/display/argument.h"
#include "tools/display/format.h"
#include "tools/display/transaction_report.h"
#include "tools/menu/panels/panels.h"
#include "tools/menu/panels/remote.h"
#include "tools/menu/panels/repair.h"
#include "tools/operations/subsystem.h"
#include "tools/operations/window.h"
#include "txnlib/model/text.h"
#include "txnlib/system/clock.h"

enum {
    MESSAGE_CHARACTERS = 200
};

json_object *work_find_queue(const struct inquiry *inquiry, GError **error)
{
    static const char *const lists[] = {"monitors", "unattended"};
    if (subsystem_is_service(inquiry->subject)) {
        failure_set(error, FAILURE_REFUSED, "%s has no workers or queue; option 7 shows its log",
                    member_text(inquiry->subject, "name"));
        return NULL;
    }
    const char *name = format_queue_name(inquiry->subject);
    g_autoptr(json_object) status = connection_ask_for(inquiry->connection, "status", error);
    if (!status)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        FOR_EACH_ITEM (queue, member_array(status, lists[i]))
            if (text_same_name(name, format_queue_name(queue)))
                return json_object_get(queue);
    }
    failure_set(error, FAILURE_REFUSED, "%s is no longer in the reference data", name);
    return NULL;
}

void work_add_warnings(struct sheet *sheet, json_object *queue)
{
    g_auto(GStrv) warnings = format_queue_warnings(queue);
    for (char **warning = warnings; *warning; warning++)
        sheet_heading(sheet, TONE_WARNING, "%s", *warning);
}

char *work_time(json_object *object, const char *name)
{
    g_autoptr(json_object) now = json_object_new_object();
    member_add_time(now, name, clock_wall());
    g_autofree char *today = format_time(now, name);
    g_autofree char *time = format_time(object, name);
    size_t date = strcspn(today, " ") + 1;
    return g_strdup(strncmp(time, today, date) == 0 ? time + date : time);
}

const struct panel_option work_options[] = {
    {'1', .label = "Retry", REPAIR_OPTION("retry")},
    {'2', .label = "Edit", EDIT_OPTION},
    {'3', .label = "Hold", REPAIR_OPTION("hold")},
    {'4', .label = "Skip", REPAIR_OPTION("skip")},
    {'5', .label = "Display", .opens = &transaction_panel},
    {'6', .label = "Release", REPAIR_OPTION("release")},
    {'7', .label = "Resolve", REPAIR_OPTION("resolve")},
    {'8', .label = "Finish", FINISH_OPTION},
    {0},
};

bool work_position(const struct inquiry *inquiry, const char *what, uint64_t *number,
                   GError **error)
{
    return !inquiry->from || !*inquiry->from ||
           argument_number(what, inquiry->from, 0, number, error);
}

static const char *number_text(json_object *item, const char *number)
{
    return json_object_get_string(json_object_object_get(item, number));
}

void work_row(struct sheet *sheet, json_object *item, const char *number)
{
    sheet_row(sheet, number_text(item, number), item);
    sheet_add_count(sheet, member_count(item, number));
}

static void add_state(struct sheet *sheet, json_object *transaction)
{
    static const struct {
        const char *state;
        enum tone tone;
    } tones[] = {
        {"running", TONE_GOOD}, {"held", TONE_WARNING}, {"rejected", TONE_WARNING},
        {"failed", TONE_BAD},   {"in_doubt", TONE_BAD},
    };
    sheet_add(sheet, member_text(transaction, "state"));
    for (size_t i = 0; i < G_N_ELEMENTS(tones); i++)
        if (subsystem_says(transaction, "state", tones[i].state))
            sheet_tone(sheet, tones[i].tone);
}

/* Only its first line. */
static void add_message(struct sheet *sheet, json_object *transaction)
{
    char *start = format_clipped(member_text(transaction, "message"), MESSAGE_CHARACTERS);
    g_strchug(start);
    start[strcspn(start, "\n")] = '\0';
    sheet_take(sheet, start);
}

void work_add_cells(struct sheet *sheet, json_object *transaction, const char *const *members)
{
    for (const char *name; (name = *members); members++) {
        if (g_str_equal(name, "state"))
            add_state(sheet, transaction);
        else if (g_str_equal(name, "message"))
            add_message(sheet, transaction);
        else if (g_str_equal(name, "records"))
            sheet_take(sheet, transaction_report_identifying_data(transaction));
        else if (g_str_has_suffix(name, "_at"))
            sheet_take(sheet, work_time(transaction, name));
        else
            sheet_add(sheet, json_object_get_string(json_object_object_get(transaction, name)));
    }
}

void work_set_page(struct sheet *sheet, void (*set)(struct sheet *sheet, const char *from),
                   json_object *item, const char *number)
{
    if (item)
        set(sheet, number_text(item, number));
}

static void add_fields(struct sheet *sheet, json_object *transaction, const struct layout *layout)
{
    json_object *records = member_array(transaction, "records");
    g_auto(GStrv) cells = transaction_report_cells(json_object_array_get_idx(records, 0), layout);
    char **cell = cells;
    for (; cell[1]; cell++)
        sheet_add(sheet, *cell);
    uint64_t count = member_count(transaction, "record_count");
    sheet_take(sheet, count > 1 ? g_strdup_printf("(%" PRIu64 " records) %s", count, *cell)
                                : g_strdup(*cell));
}

bool work_list(const struct inquiry *inquiry, json_object *request, struct sheet *sheet,
               const char *const *members, const struct layout *layout, GError **error)
{
    const struct window window = {inquiry->connection, request, "transactions", "id"};
    uint64_t from = 0;
    member_add_flag(request, "brief", true);
    if (!work_position(inquiry, "the id", &from, error))
        return false;
    g_autoptr(json_object) page = window_from(&window, from, inquiry->rows + 1, error);
    if (!page)
        return false;
    for (size_t i = 0; i < MIN(member_length(page), inquiry->rows); i++) {
        work_row(sheet, json_object_array_get_idx(page, i), "id");
        work_add_cells(sheet, json_object_array_get_idx(page, i), members);
        if (layout)
            add_fields(sheet, json_object_array_get_idx(page, i), layout);
    }
    work_set_page(sheet, sheet_set_next, json_object_array_get_idx(page, inquiry->rows), "id");
    if (from == 0)
        return true;
    if (member_length(page) == 0)
        sheet_line(sheet, TONE_PLAIN, "None from %s on. Page up for any earlier ones.",
                   inquiry->from);
    g_autoptr(json_object) earlier = window_before(&window, from, inquiry->rows, error);
    if (earlier)
        work_set_page(sheet, sheet_set_previous, json_object_array_get_idx(earlier, 0), "id");
    return earlier != NULL;
}
