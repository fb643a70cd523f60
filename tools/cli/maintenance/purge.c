/* txnmon purge: removes finished transactions, or the journal's old history, now. */
#include "refdata/syntax/limits.h"
#include "tools/cli/common/invocation.h"
#include "tools/display/argument.h"
#include "tools/display/output.h"
#include "tools/operations/maintenance.h"
#include "txnlib/system/clock.h"

/* "now" leaves the time to the subsystem, for which it comes after every commit. */
static bool add_before(json_object *request, const char *text, GError **error)
{
    if (g_str_equal(text, "now"))
        return true;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    int64_t before;
    if (!typed_time_read("--journal-before", text, TIME_FROM, zone, clock_wall(), &before, error))
        return false;
    member_add_time(request, "before", MAX(before, 1));
    return before <= clock_wall() ||
           failure_set(error, FAILURE_INVALID,
                       "--journal-before %s is in the future. Name a past time, or \"now\"", text);
}

static void print_trim(json_object *journal)
{
    g_autofree char *earliest = format_time(journal, "earliest_at");
    g_autofree char *backup = format_time(journal, "backup_at");
    g_autofree char *size = g_format_size(member_count(journal, "bytes"));
    output_line("%s. It begins at %s, and takes %s.",
                member_flag(journal, "trimmed") ? "Trimmed the journal"
                                                : "Removed nothing from the journal",
                earliest, size);
    const char *stopped_by = member_text(journal, "stopped_by");
    if (g_strcmp0(stopped_by, "backup") == 0)
        output_line("The newest backup, of %s, needs the rest. Make a new one, or add --force.",
                    backup);
    else if (stopped_by)
        output_line("A backup or a verify that is running needs the rest. Try again after it.");
    if (member_flag(journal, "passed_backup"))
        output_line("No backup can be rolled forward now. Run \"txnmon backup DIR\".");
}

static void print_purge(const struct purge_result *result, bool by_setting)
{
    output_line("Purged %" PRIu64 " finished transaction%s and %" PRIu64 " old token%s%s.",
                result->transactions, format_plural(result->transactions), result->tokens,
                format_plural(result->tokens),
                result->compacted ? ", and compacted the store" : "");
    if (*result->waits_for)
        output_line("Some are kept for %s, which has not yet dealt with them.", result->waits_for);
    else if (result->transactions == 0 && by_setting)
        output_line(
            "None finished more than keep_days ago. \"--days 0\" purges all that did finish.");
}

static bool purge_run(struct invocation *invocation, GError **error)
{
    g_autofree char *days_text = NULL;
    g_autofree char *before_text = NULL;
    gboolean compact = FALSE;
    gboolean force = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("days", &days_text, "N", "Keep N days of finished work, in place of keep_days"),
        OPTION_FLAG("compact", &compact, "Also shrink the store's files, which pauses the site"),
        OPTION_TEXT("journal-before", &before_text, "TIME",
                    "Remove the journal's history before TIME, or \"now\""),
        OPTION_FLAG("force", &force, "Even the history that the newest backup needs"),
        G_OPTION_ENTRY_NULL,
    };
    uint64_t days = 0;
    g_autoptr(json_object) trim = connection_request("trim_journal");
    if (!invocation_parse(invocation, options, 0, 0, error) ||
        !argument_number("--days", days_text, 0, &days, error) ||
        (before_text && !add_before(trim, before_text, error)))
        return false;
    if (force && !before_text)
        return invocation_misuse(invocation, error, "--force goes with --journal-before");
    member_add_flag(trim, "force", force);
    g_autoptr(json_object) trimmed = NULL;
    if (!invocation_connection(invocation, error) ||
        (before_text && !(trimmed = connection_ask(invocation->connection, trim, error))))
        return false;
    json_object *journal = member_object(trimmed, "journal");
    if (journal && !invocation->json)
        print_trim(journal);

    bool purges = !before_text || days_text || compact;
    int64_t keep = days_text ? (int64_t)MIN(days, LIMIT_DAYS) * DAY : PURGE_BY_SETTING;
    struct purge_result result = {0};
    if (purges && !maintenance_purge(invocation->connection, keep, compact, &result, error))
        return false;
    if (invocation->json) {
        g_autoptr(json_object) report = json_object_new_object();
        member_add_count(report, "transactions", result.transactions);
        member_add_count(report, "tokens", result.tokens);
        member_add_flag(report, "compacted", result.compacted);
        if (journal)
            json_object_object_add(report, "journal", json_object_get(journal));
        output_json(report);
    } else if (purges) {
        print_purge(&result, !days_text);
    }
    return true;
}

const struct command purge_command = {
    .name = "purge",
    .usage = "[OPTION...]",
    .summary = "Remove finished transactions",
    .details = "A started subsystem purges by itself after keep_days. Unfinished work is never\n"
               "purged, nor what an operator edited, skipped or resolved. New work reuses the\n"
               "room; when the disk is nearly full, it is given back as with --compact.\n"
               "--journal-before alone trims only the journal, which journal_days also does.",
    .example = "  txnmon purge --days 0 --compact\n"
               "  txnmon purge --journal-before 2026-01-01",
    .reports = true,
    .run = purge_run,
};
