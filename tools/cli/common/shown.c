#include "tools/cli/common/shown.h"

#include "tools/display/output.h"
#include "tools/display/transaction_changes.h"
#include "tools/display/transaction_report.h"

enum {
    LABEL_WIDTH = 13
};

static void print_heading(G_GNUC_UNUSED void *context, const char *heading)
{
    output_heading(heading);
}

static void print_event(G_GNUC_UNUSED void *context, const char *event)
{
    output_line("  %s", event);
}

static void print_field(G_GNUC_UNUSED void *context, int indent, const char *label,
                        const char *value)
{
    output_line("%*s%-*s %s", indent, "", LABEL_WIDTH, label, value);
}

static void print_record(G_GNUC_UNUSED void *context, json_object *record)
{
    size_t width = LABEL_WIDTH - 2;
    FOR_EACH_FIELD (field, record) {
        g_autofree char *name = format_escaped(field.key);
        width = MAX(width, format_width(name));
    }
    FOR_EACH_FIELD (field, record) {
        g_autofree char *name = format_escaped(field.key);
        output_line("  %s%*s %s", name, (int)(width - format_width(name)), "",
                    json_object_get_string(field.val));
    }
}

static const struct report_writer printed = {print_heading, print_event, print_field, print_record,
                                             NULL};

void shown_print(const struct invocation *invocation, json_object *transaction)
{
    transaction_changes_add(invocation->connection, transaction, !invocation->json);
    if (invocation->json) {
        transaction_report_restore_records(transaction);
        json_object_object_del(transaction, "record_count");
        output_json(transaction);
    } else {
        transaction_report_write(&printed, transaction);
    }
}
