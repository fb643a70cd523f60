#include "txnlib/json/envelope.h"

#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"

/* Those that are text come first. */
static const char *const MEMBERS[] = {"type",     "key",     "job",    "token",
                                      "priority", "expires", "records"};

static bool read_records(struct scanner *scanner, envelope_record_function *read_record,
                         void *context)
{
    scanner_enter(scanner, "[", "the list of records");
    for (unsigned count = 0; scanner_next_element(scanner); count++) {
        if (count == LIMIT_RECORDS)
            scanner_refuse(scanner, "it has more than the limit of 1,000,000 records");
        if (!read_record(context))
            return false;
    }
    return true;
}

static void read_priority(struct scanner *scanner, struct transaction *transaction)
{
    const char *text = scanner_value(scanner);
    if (text && !(transaction->priority = priority_from_text(text)))
        scanner_refuse(scanner, "\"priority\" must be " PRIORITY_RULE);
}

static void read_expires(struct scanner *scanner, struct transaction *transaction)
{
    const char *text = scanner_value(scanner);
    if (text && (transaction->expires = scanner_seconds(text)) <= 0)
        scanner_refuse(scanner, "\"expires\" must be " EXPIRES_RULE);
}

bool envelope_read(struct scanner *scanner, const char *what, struct transaction *transaction,
                   envelope_record_function *read_record, void *context)
{
    const char **texts[] = {&transaction->type, &transaction->key, &transaction->job,
                            &transaction->token};
    bool seen[G_N_ELEMENTS(MEMBERS)] = {false};
    scanner_enter(scanner, "{", what);
    for (const char *name; (name = scanner_next_member(scanner));) {
        size_t member = 0;
        while (member < G_N_ELEMENTS(MEMBERS) && !text_same_name(name, MEMBERS[member]))
            member++;
        if (member == G_N_ELEMENTS(MEMBERS)) {
            scanner_refuse(
                scanner,
                "\"%.64s\" is not known; %s has \"type\", \"key\", \"job\", "
                "\"token\", \"priority\", \"expires\" and \"records\", which holds the fields",
                name, what);
            break;
        }
        if (seen[member])
            scanner_refuse(scanner, "\"%s\" is there twice", MEMBERS[member]);
        seen[member] = true;
        if (member < G_N_ELEMENTS(texts)) {
            const char *text = scanner_value(scanner);
            if (text)
                *texts[member] = text;
        } else if (g_str_equal(MEMBERS[member], "priority")) {
            read_priority(scanner, transaction);
        } else if (g_str_equal(MEMBERS[member], "expires")) {
            read_expires(scanner, transaction);
        } else if (!scanner_take(scanner, "null") && !read_records(scanner, read_record, context)) {
            return false;
        }
    }
    return true;
}
