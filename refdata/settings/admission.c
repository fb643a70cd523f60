#include "refdata/settings/admission.h"

#include <inttypes.h>

#include "refdata/settings/field_names.h"
#include "refdata/syntax/suggest.h"
#include "txnlib/model/text.h"

/* Rows mostly repeat the type and the field names of the row before, which are checked once. */
struct admission {
    struct refdata *const *refdata;
    const char *type; /* NULL if none is remembered */
    char *const *fields;
    const struct layout *layout;
    int64_t expires;
    bool is_flow;
    bool has_names;
    uint32_t record_count;
    size_t value_count;
    struct buffer given_names;
    struct buffer names;

    GString *fixed; /* scratch for a record in its layout */
};

struct admission *admission_new(struct refdata *const *refdata)
{
    struct admission *admission = g_new0(struct admission, 1);
    admission->refdata = refdata;
    admission->fixed = g_string_new(NULL);
    return admission;
}

void admission_free(struct admission *admission)
{
    buffer_release(&admission->given_names);
    buffer_release(&admission->names);
    g_string_free(admission->fixed, TRUE);
    g_free(admission);
}

void admission_forget(struct admission *admission)
{
    admission->type = NULL;
}

static char *refuse_type(const struct refdata *refdata, const char *type)
{
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    for (guint i = 0; i < refdata->programs->len; i++)
        for (char **name = ((struct program *)refdata->programs->pdata[i])->types; *name; name++)
            g_ptr_array_add(types, *name);
    for (guint i = 0; i < refdata->flows->len; i++)
        g_ptr_array_add(types, ((struct flow *)refdata->flows->pdata[i])->name);
    g_ptr_array_add(types, NULL);
    return suggest_unknown_name("transaction type", type, (const char *const *)types->pdata);
}

static bool find_type(struct admission *admission, const struct refdata *refdata, const char *type)
{
    if (admission->type && text_same_name(admission->type, type))
        return true;
    admission->has_names = false;
    const struct program *program = refdata_program_for_type(refdata, type);
    const struct flow *flow = program ? NULL : refdata_flow(refdata, type);
    admission->is_flow = flow != NULL;
    admission->type = flow ? flow->name : NULL;
    admission->fields = flow ? flow->fields : NULL;
    admission->layout = NULL;
    admission->expires = program ? program->expires : 0;
    if (!program)
        return admission->is_flow;
    admission->fields = program->fields;
    admission->layout = program->layout;
    for (char **name = program->types; *name; name++)
        if (text_same_name(*name, type))
            admission->type = *name;
    return true;
}

/* Names that match are equally long, so they can be respelled where they lie. */
static char *respell_list(const struct admission *admission, char *list, uint32_t record)
{
    for (char *const *field = admission->fields; *field; field++) {
        char *name = list;
        while (*name && !text_same_name(name, *field))
            name += strlen(name) + 1;
        if (*name)
            memcpy(name, *field, strlen(name));
        else if (admission->record_count == 1)
            return g_strdup_printf("type %s needs the field %s", admission->type, *field);
        else
            return g_strdup_printf("type %s needs the field %s, which record %u lacks",
                                   admission->type, *field, record + 1);
    }
    return NULL;
}

static char *check_spelling(const struct admission *admission, const struct refdata *refdata,
                            const char *list, uint32_t record)
{
    g_autofree char *fault = field_names_check(refdata, admission->type, list);
    return fault && admission->record_count > 1
               ? g_strdup_printf("record %u: %s", record + 1, fault)
               : g_steal_pointer(&fault);
}

static char *check_names(struct admission *admission, const struct refdata *refdata,
                         const struct records *records)
{
    if (admission->has_names && records->count == admission->record_count &&
        bytes_equal(records->names, buffer_bytes(&admission->given_names)))
        return NULL;
    if (admission->is_flow && records->count > 1)
        return g_strdup_printf("flow %s takes one record, as its data object, and this has %u",
                               admission->type, records->count);
    admission->has_names = false;
    const char *fault = records_check_names(records, &admission->value_count);
    if (fault)
        return g_strdup(fault);

    admission->record_count = records->count;
    buffer_clear(&admission->given_names);
    buffer_clear(&admission->names);
    buffer_append(&admission->given_names, records->names.data, records->names.size);
    buffer_append(&admission->names, records->names.data, records->names.size);
    char *entry = admission->names.data;
    for (uint32_t record = 0; record < records->count; record++, entry++) {
        if (*entry == RECORDS_SAME_NAMES)
            continue;
        char *lack = check_spelling(admission, refdata, entry, record);
        lack = lack ? lack : respell_list(admission, entry, record);
        if (lack)
            return lack;
        while (*entry)
            entry += strlen(entry) + 1;
    }
    admission->has_names = true;
    return NULL;
}

static char *check_layout(struct admission *admission, const struct records *records)
{
    struct records_cursor cursor = records_begin(records);
    while (admission->layout && records_next_record(&cursor)) {
        g_autoptr(GError) error = NULL;
        g_string_truncate(admission->fixed, 0);
        if (!layout_write_record(admission->layout, &cursor, admission->fixed, &error))
            return g_strdup(error->message);
    }
    return NULL;
}

char *admission_check(struct admission *admission, struct transaction *transaction)
{
    struct records *records = &transaction->records;
    if (!find_type(admission, *admission->refdata, transaction->type))
        return refuse_type(*admission->refdata, transaction->type);
    transaction->type = admission->type;
    if (transaction->expires <= 0)
        transaction->expires = transaction->expires == 0 ? admission->expires : 0;
    if (records->count == 0)
        *records = (struct records){.count = 1, .names = {"", 1}};

    const char *fault = transaction_check_heading(transaction);
    char *lack = fault ? NULL : check_names(admission, *admission->refdata, records);
    if (lack)
        return lack;
    fault = fault ? fault : records_check_values(records, admission->value_count);
    if (fault)
        return g_strdup(fault);
    records->names = buffer_bytes(&admission->names);
    return check_layout(admission, records);
}
