#include "monitors/worker/attempt.h"

#include <sys/wait.h>

#include "monitors/worker/item_calls.h"
#include "monitors/worker/item_files.h"
#include "monitors/worker/message.h"
#include "monitors/worker/outputs.h"
#include "monitors/worker/parameters.h"
#include "monitors/worker/typed.h"
#include "txnlib/json/scanner.h"
#include "txnlib/model/key_order.h"
#include "txnlib/model/text.h"
#include "txnlib/wire/row.h"

struct attempt {
    const struct program *program;
    struct view *view;
    struct result_buffer *result_buffer;
    struct record_pool *records;
    struct typed *typed;
    struct item_calls *item_calls;
    struct item_files *item_files;
    struct txnmon_txn txn;
    struct txn_position position;
    struct result result;
    GString *message;
    GString *laid_out;
    struct outputs outputs;
    struct buffer follow_ons;
    struct row_writer follow_on_writer;
    unsigned follow_on_count;
    struct {
        size_t size;
        struct row_writer writer;
        unsigned count;
    } saved_follow_ons;
    bool has_effect; /* outside the store, and has announced it */
};

static bool is_void(const struct attempt *attempt)
{
    return attempt->txn.report.state == TXNMON_STATE_FAILED;
}

const char *attempt_void_cause(const struct attempt *attempt)
{
    return is_void(attempt) ? attempt->message->str : NULL;
}

void attempt_void(struct attempt *attempt, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    attempt_set_message(attempt, message_bytes(cause));
    attempt->txn.report.state = TXNMON_STATE_FAILED;
}

/* `subject` is the file, output or type that the call named. Returns false, for the caller to. */
static bool refuse(struct attempt *attempt, const char *call, const char *subject,
                   const char *cause)
{
    g_autofree char *excerpt = message_excerpt(message_bytes(subject ? subject : ""));
    attempt_void(attempt, "%s \"%s\": %s", call, excerpt, cause);
    return false;
}

static bool is_listed(GStrv files, const char *name)
{
    for (; *files; files++)
        if (text_same_name(*files, name))
            return true;
    return false;
}

/* NULL if the attempt is void, or now becomes so. A name is checked once, as it is cached. */
static struct cache_file *find_file(struct attempt *attempt, const char *call, const char *name)
{
    if (is_void(attempt))
        return NULL;
    struct cache *cache = view_cache(attempt->view);
    struct cache_file *file = name ? cache_find_file(cache, name) : NULL;
    if (file)
        return file;

    GStrv listed = attempt->program->master_files;
    if (!name || !text_is_name(name)) {
        refuse(attempt, call, name, "a master file's name is " TEXT_NAME_RULE);
        return NULL;
    }
    if (listed && !is_listed(listed, name)) {
        g_autofree char *names = g_strjoinv(", ", listed);
        g_autofree char *cause = g_strdup_printf(
            "no such master file; master_files in refdata.cfg has %s", *names ? names : "none");
        refuse(attempt, call, name, cause);
        return NULL;
    }
    return cache_add_file(cache, name);
}

static bool check_key(struct attempt *attempt, const char *call, const char *file, const char *key)
{
    if (!key)
        return refuse(attempt, call, file, "the key is missing");
    return text_is_valid(key, LIMIT_KEY) ||
           refuse(attempt, call, file,
                  strlen(key) > LIMIT_KEY ? "the key is longer than the limit of 1,024 bytes"
                                          : "the key is not UTF-8");
}

static bool check_value(struct attempt *attempt, const char *call, const char *subject,
                        const char *value)
{
    if (!value)
        return refuse(attempt, call, subject, "the value is missing");
    return text_is_valid(value, LIMIT_VALUE) ||
           refuse(attempt, call, subject,
                  strlen(value) > LIMIT_VALUE ? "the value is longer than the limit of 16 MiB"
                                              : "the value is not UTF-8");
}

static size_t output_size(const struct attempt *attempt)
{
    return attempt->outputs.size + attempt->follow_ons.size;
}

static void check_size(struct attempt *attempt, const char *call, const char *subject)
{
    if (output_size(attempt) > LIMIT_RESULT)
        refuse(attempt, call, subject,
               "the attempt's outputs and follow-ons are more than the limit of 64 MiB; "
               "split the work among several transactions");
}

/* A call on a master file. Make it as: while (try_call(&call)) do it. */
struct call {
    struct attempt *attempt;
    const char *name;
    const char *subject; /* the file, as it was named */
    enum {
        ON_TEXT = 1,
        ON_TYPED = 2,
    } kinds;
    bool writes;
    struct cache_file *file; /* NULL before the first try */
    GError *error;
};

/*
 * A module cannot tell a refusal from an absent key, and would act on that. So it goes no further,
 * but exit() saves what it has buffered for the transactions before.
 */
static void finish_call(struct call *call)
{
    struct attempt *attempt = call->attempt;
    const char *refusal = view_refusal(attempt->view);
    const char *fault = call->error ? call->error->message : view_fault(attempt->view);
    if (refusal && attempt->program->kind == PROGRAM_MODULE) {
        attempt->txn.is_ended = true;
        exit(EXIT_FAILURE);
    }
    if (refusal)
        attempt_void(attempt, "%s", refusal);
    else if (fault)
        refuse(attempt, call->name, call->subject, fault);
    g_clear_error(&call->error);
}

/* Whether to make the call: at first, and again if its file was converted while it waited. */
static bool try_call(struct call *call)
{
    struct attempt *attempt = call->attempt;
    if (call->file && !view_is_redefined(attempt->view)) {
        finish_call(call);
        return false;
    }
    g_clear_error(&call->error);
    call->file = find_file(attempt, call->name, call->subject);
    if (!call->file)
        return false;
    const struct definition *definition = view_definition(attempt->view, call->file);
    if (!definition && !(call->kinds & ON_TEXT)) {
        /* A logical file has no definition while it is being built, but it is locked. */
        view_read(attempt->view, call->file, "");
        definition = view_definition(attempt->view, call->file);
        if (view_is_stopped(attempt->view)) {
            finish_call(call);
            return false;
        }
    }
    GStrv logical_files = attempt->program->logical_files;
    if (!definition && !(call->kinds & ON_TEXT) && logical_files &&
        is_listed(logical_files, call->file->name))
        return refuse(attempt, call->name, call->subject, "it is " DEFINITION_UNBUILT);
    if (!(call->kinds & (definition ? ON_TYPED : ON_TEXT)))
        return refuse(attempt, call->name, call->subject,
                      definition
                          ? "it is a typed file; use get, put, insert, delete or scan"
                          : "it is a text file; use read, write, delete or next_key, or give "
                            "it a layout in master_files");
    return !call->writes || !*attempt->program->reads ||
           !(is_listed(attempt->program->reads, call->file->name) ||
             (definition && is_listed(attempt->program->reads, definition->file))) ||
           refuse(attempt, call->name, call->file->name,
                  "the program may only read it; to allow a change, take it out of `reads` in "
                  "refdata.cfg and run \"txnmon reload\"");
}

bool attempt_is_ended(const struct attempt *attempt)
{
    return view_refusal(attempt->view) != NULL;
}

/* A coprocess is sent each text at once, but a module may hold on to it. */
static bool keeps_texts(const struct attempt *attempt)
{
    return attempt->program->kind == PROGRAM_MODULE;
}

static const char *call_read(void *data, const char *name, const char *key)
{
    struct attempt *attempt = data;
    const char *value = NULL;
    for (struct call call = {attempt, "read", name, ON_TEXT, .writes = false};
         try_call(&call) && check_key(attempt, "read", name, key);)
        value = (keeps_texts(attempt) ? view_read_kept : view_read)(attempt->view, call.file, key);
    return value;
}

static const char *call_next_key(void *data, const char *name, const char *after)
{
    struct attempt *attempt = data;
    const char *key = NULL;
    for (struct call call = {attempt, "next_key", name, ON_TEXT, .writes = false};
         try_call(&call) && (!after || check_key(attempt, "next_key", name, after));) {
        char first[LIMIT_KEY + sizeof KEY_NEXT] = "";
        const char *value;
        if (after)
            memcpy(stpcpy(first, after), KEY_NEXT, sizeof KEY_NEXT);
        key = view_seek(attempt->view, call.file, first, "", &value);
    }
    return keeps_texts(attempt) ? arena_copy(view_arena(attempt->view), key) : key;
}

static void call_write(void *data, const char *name, const char *key, const char *value)
{
    struct attempt *attempt = data;
    for (struct call call = {attempt, "write", name, ON_TEXT, .writes = true};
         try_call(&call) && check_key(attempt, "write", name, key) &&
         check_value(attempt, "write", name, value);)
        view_write(attempt->view, call.file, key, value);
}

static void call_delete(void *data, const char *name, const char *key)
{
    struct attempt *attempt = data;
    for (struct call call = {attempt, "delete", name, ON_TEXT | ON_TYPED, .writes = true};
         try_call(&call) && check_key(attempt, "delete", name, key);) {
        if (call.file->definition)
            typed_delete(attempt->typed, call.file, key, &call.error);
        else
            view_write(attempt->view, call.file, key, NULL);
    }
}

static txnmon_record *call_get(void *data, const char *name, const char *key)
{
    struct attempt *attempt = data;
    struct record *record = NULL;
    for (struct call call = {attempt, "get", name, ON_TYPED, .writes = false};
         try_call(&call) && check_key(attempt, "get", name, key);)
        record = typed_get(attempt->typed, call.file, key, &call.error);
    return (txnmon_record *)record;
}

static txnmon_record *call_new_record(void *data, const char *name)
{
    struct attempt *attempt = data;
    struct record *record = NULL;
    for (struct call call = {attempt, "new_record", name, ON_TYPED, .writes = false};
         try_call(&call);)
        record = record_new(attempt->records, call.file->definition, false);
    return (txnmon_record *)record;
}

static void call_put(void *data, const char *name, txnmon_record *record, bool inserts)
{
    struct attempt *attempt = data;
    struct call call = {attempt, inserts ? "insert" : "put", name, ON_TYPED, .writes = true};
    while (try_call(&call) &&
           (record || refuse(attempt, call.name, name, "the record is missing"))) {
        if (strcmp(call.file->name, call.file->definition->file) == 0) {
            typed_put(attempt->typed, call.file, (struct record *)record, inserts, &call.error);
        } else {
            call.subject = call.file->definition->file;
            call.file = NULL;
        }
    }
}

static txnmon_scan *call_scan(void *data, const char *name, const char *key, const char *start)
{
    struct attempt *attempt = data;
    struct call call = {attempt, "scan", name, ON_TYPED, .writes = false};
    if (!try_call(&call) || (key && !check_key(attempt, "scan", name, key)) ||
        (start && !check_key(attempt, "scan", name, start)))
        return NULL;
    struct arena *arena = view_arena(attempt->view);
    struct scan *scan = arena_take(arena, sizeof *scan);
    *scan = (struct scan){
        {&attempt->txn}, call.file, arena_copy(arena, key), .start = arena_copy(arena, start)};
    return &scan->handle;
}

static txnmon_record *call_scan_next(void *data, txnmon_scan *handle)
{
    struct attempt *attempt = data;
    struct scan *scan = (struct scan *)handle;
    struct record *record = NULL;
    for (struct call call = {attempt, "scan", scan->file->name, ON_TYPED, .writes = false};
         try_call(&call);)
        record = typed_scan_next(attempt->typed, scan, &call.error);
    return (txnmon_record *)record;
}

static const char *call_field(void *attempt, txnmon_record *handle, const char *name)
{
    struct record *record = (struct record *)handle;
    struct call call = {attempt, "a record of", record->definition->file, .writes = false};
    const char *value = record_field(record, name ? name : "", &call.error);
    finish_call(&call);
    return value;
}

static const char *call_field_name(txnmon_record *record, size_t index)
{
    const struct layout *layout = ((struct record *)record)->definition->layout;
    for (guint i = 0; i < layout->fields->len; i++)
        if (layout_field_at(layout, i)->name && index-- == 0)
            return layout_field_at(layout, i)->name;
    return NULL;
}

static const char *call_key(txnmon_record *record)
{
    return record_key((struct record *)record);
}

static void call_set(void *attempt, txnmon_record *handle, const char *name, const char *value)
{
    struct record *record = (struct record *)handle;
    struct call call = {attempt, "a record of", record->definition->file, .writes = false};
    if (check_value(attempt, "set", name, value))
        record_set(record, name ? name : "", value, &call.error);
    finish_call(&call);
}

static const struct definition *call_definition(void *attempt, const char *name, const char *file,
                                                bool takes_text)
{
    struct call call = {attempt, name, file, takes_text ? ON_TEXT | ON_TYPED : ON_TYPED,
                        .writes = false};
    return try_call(&call) ? call.file->definition : NULL;
}

/* The subsystem makes the checks that need the reference data or the store. */
static void call_submit(void *data, const struct transaction *follow_on, const char *fault)
{
    struct attempt *attempt = data;
    if (is_void(attempt))
        return;
    if (!fault)
        fault = *follow_on->type ? transaction_check_heading(follow_on) : "it needs a type";
    if (!fault && attempt->follow_on_count == LIMIT_FOLLOW_ONS)
        fault = "there are more than the limit of 100,000 follow-ons";
    if (fault) {
        refuse(attempt, "submit", follow_on->type, fault);
        return;
    }
    if (attempt->follow_on_count++ == 0)
        attempt->follow_on_writer = row_writer_begin(&attempt->follow_ons);
    row_write(&attempt->follow_on_writer, follow_on);
    if (attempt->follow_ons.failed)
        channel_abandon("out of memory");
    check_size(attempt, "submit", follow_on->type);
}

static void call_set_message(void *attempt, const char *text)
{
    attempt_set_message(attempt, message_bytes(text ? text : ""));
}

static void call_set_progress(void *data, uint64_t done, uint64_t total, const char *text)
{
    const struct attempt *attempt = data;
    result_buffer_set_report(attempt->result_buffer, done, total, text ? text : "");
}

static bool call_is_stopping(void *data)
{
    const struct attempt *attempt = data;
    return result_buffer_is_stopping(attempt->result_buffer);
}

static void call_set_retry_after(void *data, const char *seconds)
{
    struct attempt *attempt = data;
    int64_t delay = scanner_seconds(seconds);
    if (delay < 0)
        refuse(attempt, "retry_after", seconds,
               "give a number of seconds from 0 to the limit of 366 days");
    attempt->result.retry_after = MAX(delay, 1);
}

static void call_set_output(void *data, const char *name, const char *value)
{
    struct attempt *attempt = data;
    if (is_void(attempt) || !check_value(attempt, "output", name, value))
        return;
    const char *fault = outputs_set(&attempt->outputs, name, value);
    if (fault)
        refuse(attempt, "output", name, fault);
    check_size(attempt, "output", name);
}

static const char *call_lay_out(void *data, size_t record, struct bytes *bytes)
{
    struct attempt *attempt = data;
    if (!attempt->program->layout)
        return "the program has no layout in the reference data";
    const char *doubt = layout_doubt(attempt->program->layout, false);
    if (doubt)
        return doubt;
    /* A PICTURE counts bytes, so a wide character must not move the fields after it. */
    struct layout layout = *attempt->program->layout;
    layout.counts_bytes = true;
    struct records_cursor cursor = txn_seek(&attempt->txn, record);
    GString *out = g_string_truncate(attempt->laid_out, 0);
    g_autoptr(GError) error = NULL;
    if (!layout_write_record(&layout, &cursor, out, &error))
        return g_string_assign(out, error->message)->str;
    *bytes = (struct bytes){out->str, out->len};
    return NULL;
}

static bool call_use_item(void *data, struct item_call *call)
{
    struct attempt *attempt = data;
    g_autoptr(GError) error = NULL;
    bool is_found = item_calls_make(attempt->item_calls, call, &error);
    return error ? refuse(attempt, call->name, call->file, error->message) : is_found;
}

static bool call_use_file(void *data, struct file_call *use)
{
    struct attempt *attempt = data;
    for (struct call call = {attempt, use->statement, use->file->master_file, ON_TYPED,
                             .writes = use->kind >= FILE_EMPTY};
         try_call(&call);)
        item_files_call(attempt->item_files, call.file, use, &call.error);
    return !is_void(attempt);
}

static void call_fail(void *attempt, const char *cause)
{
    attempt_void(attempt, "%s", cause);
}

static void call_extend_message(void *data, const char *text)
{
    GString *message = ((struct attempt *)data)->message;
    g_autofree char *whole = g_strconcat(message->str, message->len > 0 ? "; " : "", text, NULL);
    message_set(message, message_bytes(whole));
}

static void call_savepoint(void *data)
{
    struct attempt *attempt = data;
    attempt->saved_follow_ons.size = attempt->follow_ons.size;
    attempt->saved_follow_ons.count = attempt->follow_on_count;
    if (attempt->follow_on_count > 0)
        attempt->saved_follow_ons.writer = attempt->follow_on_writer;
    view_savepoint(attempt->view);
}

static void call_roll_back(void *data)
{
    struct attempt *attempt = data;
    if (is_void(attempt))
        return;
    attempt->follow_ons.size = attempt->saved_follow_ons.size;
    attempt->follow_on_count = attempt->saved_follow_ons.count;
    attempt->follow_on_writer = attempt->saved_follow_ons.writer;
    if (view_roll_back(attempt->view))
        typed_forget(attempt->typed);
    finish_call(&(struct call){attempt, "ROLLBACK", attempt->program->name, .writes = true});
}

static bool call_fill_parameters(void *data, bool ebcdic_signs, char *items, size_t size)
{
    struct attempt *attempt = data;
    g_autoptr(GError) error = NULL;
    if (parameters_fill(attempt->program, &attempt->txn.report.transaction.records, ebcdic_signs,
                        items, size, &error))
        return true;
    attempt_void(attempt, "the program was not run: %s", error->message);
    return false;
}

static void call_announce_effect(void *data)
{
    struct attempt *attempt = data;
    if (attempt->program->hold_after_effect && !attempt->has_effect)
        view_announce_effect(attempt->view);
    attempt->has_effect = true;
}

static const struct txn_operations OPERATIONS = {
    .read = call_read,
    .next_key = call_next_key,
    .write = call_write,
    .remove = call_delete,
    .get = call_get,
    .new_record = call_new_record,
    .put = call_put,
    .scan = call_scan,
    .scan_next = call_scan_next,
    .field = call_field,
    .field_name = call_field_name,
    .key = call_key,
    .set = call_set,
    .definition = call_definition,
    .submit = call_submit,
    .set_message = call_set_message,
    .set_output = call_set_output,
    .set_progress = call_set_progress,
    .is_stopping = call_is_stopping,
    .set_retry_after = call_set_retry_after,
    .lay_out = call_lay_out,
    .use_item = call_use_item,
    .use_file = call_use_file,
    .fail = call_fail,
    .extend_message = call_extend_message,
    .savepoint = call_savepoint,
    .roll_back = call_roll_back,
    .fill_parameters = call_fill_parameters,
    .announce_effect = call_announce_effect,
};

struct attempt *attempt_new(const struct program *program, struct view *view,
                            struct result_buffer *result_buffer)
{
    struct attempt *attempt = g_new0(struct attempt, 1);
    attempt->program = program;
    attempt->view = view;
    attempt->result_buffer = result_buffer;
    attempt->txn = (struct txnmon_txn){
        .report = {.message = ""},
        .position = &attempt->position,
        .operations = &OPERATIONS,
        .attempt = attempt,
    };
    attempt->records = record_pool_new(&attempt->txn, view_arena(view));
    attempt->typed = typed_new(view, attempt->records);
    attempt->item_calls = item_calls_new(program, &attempt->txn, attempt->records);
    attempt->item_files = item_files_new(program, view, attempt->typed, attempt->records);
    attempt->message = g_string_new("");
    attempt->laid_out = g_string_new("");
    outputs_init(&attempt->outputs);
    return attempt;
}

void attempt_free(struct attempt *attempt)
{
    item_calls_free(attempt->item_calls);
    item_files_free(attempt->item_files);
    typed_free(attempt->typed);
    record_pool_free(attempt->records);
    g_string_free(attempt->message, TRUE);
    g_string_free(attempt->laid_out, TRUE);
    outputs_release(&attempt->outputs);
    buffer_release(&attempt->follow_ons);
    g_free(attempt);
}

void attempt_begin(struct attempt *attempt, const struct claim *claim)
{
    attempt->txn.report.transaction = claim->row;
    attempt->position.passed = 0;
    attempt->has_effect = false;
    attempt->result = (struct result){.ending = ENDING_FAILED, .exit_status = -1};
    attempt->txn.report.state = TXNMON_STATE_RUNNING;
    g_string_truncate(attempt->message, 0);
    outputs_clear(&attempt->outputs);
    attempt->follow_ons.size = attempt->follow_on_count = 0;
    view_begin(attempt->view, claim);
    record_pool_begin(attempt->records);
    typed_begin(attempt->typed);
    item_calls_begin(attempt->item_calls);
}

txnmon_txn *attempt_txn(struct attempt *attempt)
{
    return &attempt->txn;
}

struct record_pool *attempt_records(struct attempt *attempt)
{
    return attempt->records;
}

void attempt_set_message(struct attempt *attempt, struct bytes text)
{
    if (!is_void(attempt))
        message_set(attempt->message, text);
}

void attempt_set_ending(struct attempt *attempt, enum ending ending)
{
    attempt->result.ending = ending;
}

void attempt_set_status(struct attempt *attempt, int status)
{
    attempt->result.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    attempt->result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

struct result attempt_end(struct attempt *attempt)
{
    if (!is_void(attempt) && attempt->result.ending == ENDING_DONE) {
        view_spill(attempt->view,
                   view_has_spilled(attempt->view) ? 0 : LIMIT_RESULT - output_size(attempt));
        if (view_fault(attempt->view))
            attempt_void(attempt, "%s", view_fault(attempt->view));
    }
    struct result result = attempt->result;
    result.message = attempt->message->str;
    if (is_void(attempt))
        result.ending = ENDING_FAILED;
    else if (!outputs_view(&attempt->outputs, &result.outputs))
        channel_abandon("out of memory");
    view_end(attempt->view, &result);
    if (result.ending == ENDING_DONE)
        result.follow_ons = buffer_bytes(&attempt->follow_ons);
    return result;
}
