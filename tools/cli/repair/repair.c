/* txnmon retry, skip, resolve, hold, release and interrupt, which differ in one word; and edit. */
#include "tools/cli/common/filter.h"
#include "tools/cli/common/interruption.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "txnlib/model/text.h"

#define REPAIR_USAGE "ID...|FILTER... [--reason TEXT]"
#define REPAIR_DETAILS                                                                             \
    "Ids are changed all or none. The filters are those of list, and pass over\n"                  \
    "transactions that the action does not apply to."

static bool change_queue(struct invocation *invocation, const char *queue, bool held,
                         const char *reason, GError **error)
{
    g_autoptr(json_object) request = connection_request("hold_queue");
    member_add_flag(request, "held", held);
    if (!argument_add_text(request, "queue", queue, error) ||
        !argument_add_text(request, "reason", reason, error) ||
        !invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) reply = connection_ask(invocation->connection, request, error);
    if (!reply)
        return false;
    g_autofree char *change = format_hold(reply, held);
    if (invocation->json)
        output_json(reply);
    else
        output_line("%s", change);
    return true;
}

static bool add_ids(json_object *request, char **words, GError **error)
{
    json_object *ids = member_add_array(request, "ids");
    for (; *words; words++) {
        uint64_t id;
        if (!argument_number("an id", *words, 1, &id, error))
            return false;
        json_object_array_add(ids, json_object_new_uint64(id));
    }
    return true;
}

/* Says how many transactions the command changed, and how many were already as it asks. */
static void print_totals(const struct invocation *invocation, uint64_t changed, uint64_t unchanged)
{
    if (invocation->json) {
        g_autoptr(json_object) report = json_object_new_object();
        member_add_count(report, "changed", changed);
        member_add_count(report, "unchanged", unchanged);
        output_json(report);
    } else {
        g_autofree char *totals =
            format_repair_totals(invocation->command->name, changed, unchanged);
        output_line("%s", totals);
    }
}

static bool change_transactions(struct invocation *invocation, json_object *request, GError **error)
{
    interruption_leaves("a repair that has begun goes on to its end");
    g_autoptr(json_object) reply = connection_change(invocation->connection, request, error);
    if (!reply)
        return false;
    uint64_t changed = member_count(reply, "changed");
    uint64_t refused = member_count(reply, "refused");
    if (changed > 0 || refused == 0)
        print_totals(invocation, changed, member_count(reply, "unchanged") + refused);
    return refused == 0 ||
           failure_set(error, changed > 0 ? FAILURE_INCOMPLETE : FAILURE_REFUSED,
                       "%" PRIu64 " step%s not skipped: %s", refused,
                       refused == 1 ? " was" : "s were", member_text(reply, "objection"));
}

/* The whole queue that was named in place of transactions, or NULL. */
static const char *named_queue(const struct invocation *invocation, const struct filter *filter,
                               int filters)
{
    if (invocation->count == 0 && filters == 1)
        return filter->queue;
    const char *word = invocation->arguments[0];
    bool name = invocation->count == 1 && filters == 0 && word[strspn(word, "0123456789")];
    return name ? word : NULL;
}

/* Runs the action that has the command's name. */
static bool repair_run(struct invocation *invocation, GError **error)
{
    const char *action = invocation->command->name;
    g_auto(Filter) filter = {0};
    g_autofree char *reason = NULL;
    gboolean go_on = false;
    const GOptionEntry go_on_option =
        OPTION_FLAG("go-on", &go_on, "Let the steps after a flow's step run without it");
    const GOptionEntry options[] = {
        OPTION_REASON(&reason),
        FILTER_OPTIONS(&filter),
        g_str_equal(action, "skip") ? go_on_option : (GOptionEntry)G_OPTION_ENTRY_NULL,
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(json_object) chosen = json_object_new_object();
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !filter_add(&filter, chosen, error))
        return false;
    int filters = json_object_object_length(chosen);
    if ((filters > 0) == (invocation->count > 0))
        return invocation_misuse(invocation, error, "give either ids or filters, such as --key");
    const char *queue = named_queue(invocation, &filter, filters);
    bool holds = g_str_equal(action, "hold");
    if (queue && (holds || g_str_equal(action, "release")))
        return change_queue(invocation, queue, holds, reason, error);

    g_autoptr(json_object) request = connection_request("repair");
    member_add_text(request, "action", action);
    member_add_flag(request, "go_on", go_on);
    if (filters > 0)
        json_object_object_add(request, "filter", json_object_get(chosen));
    else if (!add_ids(request, invocation->arguments, error))
        return false;
    return argument_add_text(request, "reason", reason, error) &&
           invocation_connection(invocation, error) &&
           change_transactions(invocation, request, error);
}

const struct command retry_command = {
    .name = "retry",
    .usage = REPAIR_USAGE,
    .summary = "Run failed or in-doubt transactions again",
    .details = "Each keeps its place before the later ones with its key.\n" REPAIR_DETAILS,
    .example = "  txnmon retry 7 --reason 'the item exists now'\n"
               "  txnmon retry --state failed --type ISS",
    .reports = true,
    .run = repair_run,
};

const struct command skip_command = {
    .name = "skip",
    .usage = REPAIR_USAGE,
    .summary = "Give transactions up, and let the rest of their keys pass",
    .details = FORMAT_SKIP_WARNING "\n" REPAIR_DETAILS,
    .example = "  txnmon skip 7 --reason 'entered twice'",
    .reports = true,
    .run = repair_run,
};

const struct command resolve_command = {
    .name = "resolve",
    .usage = REPAIR_USAGE,
    .summary = "Mark in-doubt transactions as done",
    .details =
        "Use it when you have found that the work did happen. It runs nothing.\n" REPAIR_DETAILS,
    .example = "  txnmon resolve 7 --reason 'the label was printed'",
    .reports = true,
    .run = repair_run,
};

const struct command hold_command = {
    .name = "hold",
    .usage = "QUEUE|" REPAIR_USAGE,
    .summary = "Keep transactions, or a whole queue, from running",
    .details = "A held transaction holds back the later ones with its key. A held queue still\n"
               "accepts work. Name a queue by itself or its monitor, or with --queue "
               "alone.\n" REPAIR_DETAILS,
    .example = "  txnmon hold 7 --reason 'check the price'\n"
               "  txnmon hold MPASY2MSGQ --reason stocktaking",
    .reports = true,
    .run = repair_run,
};

const struct command release_command = {
    .name = "release",
    .usage = "QUEUE|" REPAIR_USAGE,
    .summary = "Let held transactions, or a held queue, run",
    .details = "Name a queue by itself or its monitor, or with --queue alone. Transactions that\n"
               "were held one by one stay held when their queue is released.\n" REPAIR_DETAILS,
    .example = "  txnmon release --state held\n"
               "  txnmon release MPASY2MSGQ",
    .reports = true,
    .run = repair_run,
};

const struct command interrupt_command = {
    .name = "interrupt",
    .usage = REPAIR_USAGE,
    .summary = "End running transactions, as failed or in doubt",
    .details =
        "The handler is ended with its children, and its master-file writes are "
        "dropped.\nUnder after_crash = \"hold\" the transaction is then in doubt.\n" REPAIR_DETAILS,
    .example = "  txnmon interrupt 7 --reason 'it hangs on the printer'",
    .reports = true,
    .run = repair_run,
};

/* A NULL value removes the field. */
static bool add_field(json_object *fields, const char *name, const char *value, GError **error)
{
    FOR_EACH_FIELD (field, fields)
        if (text_same_name(field.key, name))
            return failure_set(error, FAILURE_INVALID, "the field \"%s\" is given twice", name);
    member_add_text(fields, name, value);
    return argument_check_text("the field name", name, error) &&
           (!value || argument_check_text(name, value, error));
}

static bool add_fields(const struct invocation *invocation, char **removed, json_object *fields,
                       GError **error)
{
    for (char **word = invocation->arguments + 1; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (!equals || equals == *word)
            return invocation_misuse(invocation, error, "\"%s\" is not NAME=VALUE", *word);
        g_autofree char *name = g_strndup(*word, (size_t)(equals - *word));
        if (!add_field(fields, name, equals + 1, error))
            return false;
    }
    for (; removed && *removed; removed++)
        if (!add_field(fields, *removed, NULL, error))
            return false;
    return true;
}

static bool edit_priority(struct invocation *invocation, json_object *chosen, uint8_t priority,
                          const char *reason, GError **error)
{
    char **ids = invocation->arguments;
    g_autoptr(json_object) request = connection_request("repair");
    member_add_text(request, "action", "edit");
    member_add_count(request, "priority", priority);
    if (!*ids)
        json_object_object_add(request, "filter", json_object_get(chosen));
    return (!*ids || add_ids(request, ids, error)) &&
           argument_add_text(request, "reason", reason, error) &&
           invocation_connection(invocation, error) &&
           change_transactions(invocation, request, error);
}

static bool has_only_ids(char **words)
{
    for (; *words; words++)
        if (strchr(*words, '='))
            return false;
    return true;
}

static bool edit_run(struct invocation *invocation, GError **error)
{
    g_autofree char *record = NULL;
    g_autofree char *given_priority = NULL;
    g_auto(Filter) filter = {0};
    g_autofree char *reason = NULL;
    g_auto(GStrv) removed = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("record", &record, "N", "Which record, from 1; needed if there are several"),
        OPTION_TEXTS("remove", &removed, "NAME", "Remove this field"),
        OPTION_TEXT("priority", &given_priority, "N", "The new priority, from 1 to 9"),
        OPTION_REASON(&reason),
        OPTION_TEXT("key", &filter.key, "KEY", "The new key; with no id, only those with this key"),
        FILTER_OPTIONS_BUT_KEY(&filter),
        G_OPTION_ENTRY_NULL,
    };
    uint8_t priority;
    g_autoptr(json_object) chosen = json_object_new_object();
    if (!invocation_parse(invocation, options, 0, INVOCATION_ANY, error) ||
        !argument_priority(given_priority, &priority, error))
        return false;
    g_autofree char *key = invocation->count > 0 ? g_steal_pointer(&filter.key) : NULL;
    if (!filter_add(&filter, chosen, error))
        return false;
    bool has_filters = json_object_object_length(chosen) > 0;
    if (has_filters == (invocation->count > 0) || (has_filters && !priority))
        return invocation_misuse(invocation, error, "give an id, or else --priority and filters");
    if (priority && (key || record || removed || !has_only_ids(invocation->arguments)))
        return invocation_misuse(invocation, error, "change the priority in an edit of its own");
    if (priority)
        return edit_priority(invocation, chosen, priority, reason, error);

    g_autoptr(json_object) request = connection_request("edit");
    uint64_t id;
    uint64_t number = 0;
    if (!argument_number("the id", invocation->arguments[0], 1, &id, error) ||
        !argument_number("--record", record, 1, &number, error) ||
        !argument_add_text(request, "key", key, error) ||
        !argument_add_text(request, "reason", reason, error))
        return false;
    bool has_fields = invocation->count > 1 || removed;
    if (!has_fields && !key)
        return invocation_misuse(invocation, error,
                                 "give NAME=VALUE, --remove, --key or --priority");
    if (has_fields || number > 0) {
        json_object *change = json_object_new_object();
        json_object_array_add(member_add_array(request, "changes"), change);
        member_add_id(change, "record", number);
        if (!add_fields(invocation, removed, member_add_object(change, "fields"), error))
            return false;
    }
    member_add_count(request, "id", id);
    if (!invocation_connection(invocation, error))
        return false;
    g_autoptr(json_object) reply = connection_change(invocation->connection, request, error);
    if (!reply)
        return false;
    if (invocation->json)
        print_totals(invocation, 1, 0);
    else
        output_line("Edited transaction %" PRIu64 ".", id);
    return true;
}

const struct command edit_command = {
    .name = "edit",
    .usage = "ID [--record N] [--key KEY] [--remove NAME] [NAME=VALUE...]",
    .summary = "Correct a transaction's key, fields or priority",
    .details = "Its state stays as it is, so a failed one needs retry afterwards. The values\n"
               "before the edit are kept in its history. --priority stands alone, and takes\n"
               "several ids, or the filters of list.",
    .example = "  txnmon edit 7 Quantity=6 --reason 'typed as 6O' && txnmon retry 7\n"
               "  txnmon edit --batch 3 --priority 9 --reason 'it can wait'",
    .reports = true,
    .run = edit_run,
};
