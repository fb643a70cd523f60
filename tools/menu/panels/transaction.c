/* One transaction in full, as `show` gives it. */
#include "tools/display/transaction_changes.h"
#include "tools/display/transaction_report.h"
#include "tools/menu/panels/panels.h"
#include "tools/menu/panels/remote.h"
#include "tools/menu/panels/repair.h"

static void add_heading(void *sheet, const char *heading)
{
    sheet_gap(sheet);
    sheet_line(sheet, TONE_STRONG, "%s", heading);
}

static void add_event(void *sheet, const char *event)
{
    sheet_line(sheet, TONE_PLAIN, "  %s", event);
}

static void add_field(void *sheet, int indent, const char *label, const char *value)
{
    g_autofree char *indented = g_strdup_printf("%*s%s", *label ? indent : 0, "", label);
    sheet_field(sheet, indented, *value ? value : " ");
}

static void add_record(void *sheet, json_object *record)
{
    FOR_EACH_FIELD (field, record)
        add_field(sheet, 2, field.key, json_object_get_string(field.val));
}

static bool add_transaction(const struct inquiry *inquiry, uint64_t id, struct sheet *sheet,
                            GError **error)
{
    if (id == 0)
        return failure_set(error, FAILURE_REFUSED,
                           member_text(inquiry->subject, "file")
                               ? "that is a load, not a transaction"
                               : "that worker had no transaction in hand");
    g_autoptr(json_object) transaction =
        transaction_report_fetch(inquiry->connection, id, TRANSACTION_REPORT_MENU_RECORDS, error);
    if (!transaction)
        return false;
    transaction_changes_add(inquiry->connection, transaction, true);
    const struct report_writer writer = {add_heading, add_event, add_field, add_record, sheet};
    transaction_report_write(&writer, transaction);
    return true;
}

static bool fetch(const struct inquiry *inquiry, struct sheet *sheet, GError **error)
{
    return add_transaction(inquiry, member_count(inquiry->subject, "id"), sheet, error);
}

const struct panel transaction_panel = {
    .title = "DISPLAY TRANSACTION",
    .keys =
        (const struct panel_option[]){
            {'e', 6, "Edit", EDIT_OPTION},
            {'t', 7, "Retry", REPAIR_OPTION("retry")},
            {'s', 8, "Skip", REPAIR_OPTION("skip")},
            {'v', 9, "Resolve", REPAIR_OPTION("resolve")},
            {'h', 10, "Hold", REPAIR_OPTION("hold")},
            {'u', 11, "Release", REPAIR_OPTION("release")},
            {'f', 4, "Finish", FINISH_OPTION},
            {0},
        },
    .help =
        "Below the transaction come its outputs, its records, what it changed, and its history: "
        "every attempt and repair, oldest first.\n"
        "Edit corrects its key or fields, Retry runs it again, and Skip gives it up for good.\n"
        "Resolve marks an in-doubt one as done. Hold keeps it from running, until Release.\n"
        "Finish does a remote program's transaction: you give its outcome and outputs.",
    .fetch = fetch,
};

static bool fetch_holder(const struct inquiry *inquiry, struct sheet *sheet, GError **error)
{
    return add_transaction(inquiry, member_count(inquiry->subject, "holder"), sheet, error);
}

const struct panel holder_panel = {
    .title = "DISPLAY HOLDER",
    .help = "This transaction held the record. It keeps all its records until its attempt ends.",
    .fetch = fetch_holder,
};
