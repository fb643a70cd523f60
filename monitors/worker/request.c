#include "monitors/worker/request.h"

#include "txnlib/json/envelope.h"
#include "txnlib/model/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BIT(member) (1U << (member))

enum {
    USUAL_PAGE = 100,
    LARGEST_PAGE = 10000,
};

/* The members that name a request have the numbers of enum request_kind. */
enum {
    MEMBER_KEY = REQUEST_OUTCOME + 1,
    MEMBER_AFTER,
    MEMBER_VALUE,
    MEMBER_CONFIRM,
    MEMBER_FIELDS,
    MEMBER_IMAGE,
    MEMBER_START,
    MEMBER_LIMIT,
    MEMBER_TOTAL,
    MEMBER_ID,
    MEMBER_QUIET,
    MEMBER_MESSAGE,
    MEMBER_OUTPUTS,
    MEMBER_RETRY_AFTER,
    MEMBER_COUNT,
};

static const char *const MEMBER_NAMES[MEMBER_COUNT] = {
    [REQUEST_READ] = "read",
    [REQUEST_NEXT_KEY] = "next_key",
    [REQUEST_WRITE] = "write",
    [REQUEST_DELETE] = "delete",
    [REQUEST_SUBMIT] = "submit",
    [REQUEST_OUTCOME] = "outcome",
    [MEMBER_KEY] = "key",
    [MEMBER_AFTER] = "after",
    [MEMBER_VALUE] = "value",
    [MEMBER_MESSAGE] = "message",
    [MEMBER_OUTPUTS] = "outputs",
    [MEMBER_RETRY_AFTER] = "retry_after",
    [MEMBER_CONFIRM] = "confirm",
    [MEMBER_ID] = "id",
    [MEMBER_QUIET] = "quiet",
    [REQUEST_GET] = "get",
    [REQUEST_PUT] = "put",
    [REQUEST_INSERT] = "insert",
    [REQUEST_SCAN] = "scan",
    [REQUEST_DESCRIBE] = "describe",
    [MEMBER_FIELDS] = "fields",
    [MEMBER_IMAGE] = "image",
    [MEMBER_START] = "start",
    [MEMBER_LIMIT] = "limit",
    [REQUEST_PROGRESS] = "progress",
    [MEMBER_TOTAL] = "total",
    [REQUEST_STOPPING] = "stopping",
};

static const struct {
    unsigned members;
    const char *rule;
} FORMS[] = {
    [REQUEST_BLANK] =
        {0, "a line has one of \"outcome\", \"read\", \"next_key\", \"write\", "
            "\"delete\", \"get\", \"put\", \"insert\", \"scan\", \"describe\", \"submit\", "
            "\"progress\" and \"stopping\""},
    [REQUEST_READ] = {BIT(MEMBER_KEY) | BIT(MEMBER_CONFIRM),
                      "\"read\" goes with \"key\" and \"confirm\" alone"},
    [REQUEST_NEXT_KEY] = {BIT(MEMBER_AFTER) | BIT(MEMBER_CONFIRM),
                          "\"next_key\" goes with \"after\" and \"confirm\" alone"},
    [REQUEST_WRITE] = {BIT(MEMBER_KEY) | BIT(MEMBER_VALUE) | BIT(MEMBER_CONFIRM),
                       "\"write\" goes with \"key\", \"value\" and \"confirm\" alone"},
    [REQUEST_DELETE] = {BIT(MEMBER_KEY) | BIT(MEMBER_CONFIRM),
                        "\"delete\" goes with \"key\" and \"confirm\" alone"},
    [REQUEST_GET] = {BIT(MEMBER_KEY) | BIT(MEMBER_CONFIRM),
                     "\"get\" goes with \"key\" and \"confirm\" alone"},
    [REQUEST_PUT] = {BIT(MEMBER_FIELDS) | BIT(MEMBER_IMAGE) | BIT(MEMBER_KEY) | BIT(MEMBER_CONFIRM),
                     "\"put\" goes with \"fields\", \"image\", \"key\" and \"confirm\" alone"},
    [REQUEST_INSERT] = {BIT(MEMBER_FIELDS) | BIT(MEMBER_IMAGE) | BIT(MEMBER_CONFIRM),
                        "\"insert\" goes with \"fields\", \"image\" and \"confirm\" alone"},
    [REQUEST_SCAN] =
        {BIT(MEMBER_KEY) | BIT(MEMBER_START) | BIT(MEMBER_AFTER) | BIT(MEMBER_LIMIT) |
             BIT(MEMBER_CONFIRM),
         "\"scan\" goes with \"key\", \"start\", \"after\", \"limit\" and \"confirm\" alone"},
    [REQUEST_DESCRIBE] = {BIT(MEMBER_CONFIRM), "\"describe\" goes with \"confirm\" alone"},
    [REQUEST_SUBMIT] = {0, "\"submit\" goes alone"},
    [REQUEST_PROGRESS] = {BIT(MEMBER_TOTAL) | BIT(MEMBER_MESSAGE),
                          "\"progress\" goes with \"total\" and \"message\" alone"},
    [REQUEST_STOPPING] = {BIT(MEMBER_CONFIRM), "\"stopping\" goes with \"confirm\" alone"},
    [REQUEST_OUTCOME] = {BIT(MEMBER_ID) | BIT(MEMBER_QUIET) | BIT(MEMBER_MESSAGE) |
                             BIT(MEMBER_OUTPUTS) | BIT(MEMBER_RETRY_AFTER),
                         "\"outcome\" goes with \"id\", \"quiet\", \"message\", \"outputs\" and "
                         "\"retry_after\" alone"},
};

static void read_outputs(struct scanner *scanner, GPtrArray *outputs)
{
    if (scanner_take(scanner, "null"))
        return;
    scanner_enter(scanner, "{", "\"outputs\"");
    for (const char *name; (name = scanner_next_member(scanner));) {
        const char *value = scanner_value(scanner);
        if (!value)
            continue;
        if (outputs->len == 2 * LIMIT_FIELDS)
            scanner_refuse(scanner, "there are more than the limit of 8,000 outputs");
        g_ptr_array_add(outputs, (gpointer)name);
        g_ptr_array_add(outputs, (gpointer)value);
    }
}

static GPtrArray *read_fields(struct scanner *scanner)
{
    GPtrArray *fields = g_ptr_array_new();
    scanner_enter(scanner, "{", "\"fields\"");
    for (const char *name; (name = scanner_next_member(scanner));) {
        const char *value = scanner_value(scanner);
        g_ptr_array_add(fields, (gpointer)name);
        g_ptr_array_add(fields, (gpointer)(value ? value : ""));
    }
    return fields;
}

static void read_key(struct scanner *scanner, struct request_key *key)
{
    if (!scanner_take(scanner, "[")) {
        key->text = scanner_value(scanner);
        return;
    }
    key->values = g_ptr_array_new();
    for (scanner->at_first = true; scanner_next_element(scanner);) {
        const char *value = scanner_value(scanner);
        g_ptr_array_add(key->values, (gpointer)(value ? value : ""));
    }
}

static bool read_record(void *context)
{
    struct request *request = context;
    struct scanner *scanner = &request->scanner;
    scanner_enter(scanner, "{", "a record");
    records_add_record(&request->records);
    for (const char *name; (name = scanner_next_member(scanner));) {
        const char *value = scanner_value(scanner);
        if (!*name || *name == RECORDS_SAME_NAMES)
            scanner_refuse(scanner, "a field's name is empty, or holds a control character");
        else if (value)
            records_add_field(&request->records, name, value);
    }
    return true;
}

static void read_follow_on(struct scanner *scanner, struct request *request)
{
    request->follow_on = TRANSACTION_EMPTY;
    envelope_read(scanner, "\"submit\"", &request->follow_on, read_record, request);
    if (!records_view(&request->records, &request->follow_on.records))
        scanner_refuse(scanner, "out of memory");
}

static unsigned find_member(const char *name)
{
    unsigned member = REQUEST_READ;
    while (member < MEMBER_COUNT && strcmp(name, MEMBER_NAMES[member]) != 0)
        member++;
    return member;
}

/* Returns a bit for each member that is present. */
static unsigned read_members(struct scanner *scanner, struct request *request,
                             const char *values[MEMBER_COUNT])
{
    unsigned present = 0;
    scanner_enter(scanner, "{", "a line");
    for (const char *name; (name = scanner_next_member(scanner));) {
        unsigned member = find_member(name);
        if (member == MEMBER_COUNT)
            scanner_refuse(scanner, "%s", FORMS[request->kind].rule);
        else if (present & BIT(member))
            scanner_refuse(scanner, "it has the same member twice");
        else if (member == MEMBER_OUTPUTS)
            read_outputs(scanner, request->outputs);
        else if (member == MEMBER_FIELDS)
            request->fields = read_fields(scanner);
        else if (member == MEMBER_KEY || member == MEMBER_START)
            read_key(scanner, member == MEMBER_KEY ? &request->key : &request->start);
        else if (member == REQUEST_SUBMIT)
            read_follow_on(scanner, request);
        else
            values[member] = scanner_value(scanner);
        present |= BIT(member);
        if (member <= REQUEST_OUTCOME)
            request->kind = (enum request_kind)member;
    }
    scanner_finish(scanner);
    return present;
}

const char *request_read_outcome(const char *word, struct request *request)
{
    for (request->ending = ENDING_DONE; request->ending <= ENDING_REJECTED; request->ending++)
        if (!g_strcmp0(word, result_ending_name(request->ending)))
            return NULL;
    return "an outcome is \"done\", \"retry\", \"failed\" or \"rejected\"";
}

static const char *read_limit(const char *text, struct request *request)
{
    guint64 limit = USUAL_PAGE;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, LARGEST_PAGE, &limit, NULL))
        return "\"limit\" is a whole number from 1 to 10000";
    request->limit = (unsigned)limit;
    return NULL;
}

static const char *read_progress(const char *values[MEMBER_COUNT], struct request *request)
{
    const char *texts[] = {values[REQUEST_PROGRESS], values[MEMBER_TOTAL]};
    guint64 numbers[2] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i] && !g_ascii_string_to_unsigned(texts[i], 10, 0, INT64_MAX, &numbers[i], NULL))
            return "\"progress\" and \"total\" are whole numbers from 0";
    request->done = numbers[0];
    request->total = numbers[1];
    request->message = values[MEMBER_MESSAGE];
    return NULL;
}

const char *request_parse(struct bytes line, struct request *request)
{
    /* Python spells a stray byte as half a pair, and one in a message must not void the work. */
    *request = (struct request){.outputs = g_ptr_array_new(), .scanner.passes_half_pairs = true};
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (line.size >= mark && !memcmp(line.data, BYTE_ORDER_MARK, mark))
        line = (struct bytes){line.data + mark, line.size - mark};
    struct scanner *scanner = &request->scanner;
    if (scanner_begin(scanner, line) && scanner_at_end(scanner))
        return NULL;

    const char *values[MEMBER_COUNT] = {0};
    unsigned present = read_members(scanner, request, values);
    enum request_kind kind = request->kind;
    if (scanner->fault)
        return scanner->fault;
    if (kind == REQUEST_BLANK || present & ~(BIT(kind) | FORMS[kind].members))
        return FORMS[kind].rule;
    if (kind == REQUEST_OUTCOME) {
        request->id = values[MEMBER_ID];
        request->quiet = g_strcmp0(values[MEMBER_QUIET], "true") == 0;
        request->message = values[MEMBER_MESSAGE];
        request->retry_after = values[MEMBER_RETRY_AFTER];
        return request_read_outcome(values[kind], request);
    }
    if (kind == REQUEST_PROGRESS)
        return read_progress(values, request);
    request->file = values[kind];
    request->after = values[MEMBER_AFTER];
    request->image = values[MEMBER_IMAGE];
    request->value = values[MEMBER_VALUE];
    request->confirm = g_strcmp0(values[MEMBER_CONFIRM], "true") == 0;
    if (request->key.values && (kind == REQUEST_READ || kind == REQUEST_WRITE))
        return "a text file's \"key\" is not an array";
    if ((kind == REQUEST_PUT || kind == REQUEST_INSERT) && !request->fields && !request->image)
        return "\"put\" and \"insert\" need \"fields\"";
    return read_limit(values[MEMBER_LIMIT], request);
}

const char *request_name(const struct request *request)
{
    return MEMBER_NAMES[request->kind];
}

bool request_is_answered(const struct request *request)
{
    const unsigned questions = BIT(REQUEST_READ) | BIT(REQUEST_NEXT_KEY) | BIT(REQUEST_GET) |
                               BIT(REQUEST_SCAN) | BIT(REQUEST_DESCRIBE) | BIT(REQUEST_STOPPING);
    return request->confirm || questions & BIT(request->kind);
}

void request_release(struct request *request)
{
    g_ptr_array_unref(request->outputs);
    g_clear_pointer(&request->fields, g_ptr_array_unref);
    g_clear_pointer(&request->key.values, g_ptr_array_unref);
    g_clear_pointer(&request->start.values, g_ptr_array_unref);
    records_release(&request->records);
    scanner_release(&request->scanner);
}
