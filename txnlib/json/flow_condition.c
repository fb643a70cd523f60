#include "txnlib/json/flow_condition.h"

#include <string.h>

#include "txnlib/model/text.h"

bool flow_condition_is_sound(json_object *when)
{
    if (!json_object_is_type(when, json_type_object))
        return false;
    json_object_iter test;
    json_object_object_foreachC(when, test)
    {
        json_type type = json_object_get_type(test.val);
        if (type == json_type_null || type == json_type_object || type == json_type_array)
            return false;
    }
    return true;
}

json_object *flow_condition_new_number(double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", number);
    bool is_exact = !strpbrk(text, "en") && g_ascii_strtod(text, NULL) == number;
    return is_exact ? json_object_new_double_s(number, text) : NULL;
}

/* Without what does not change its value, so 007.50 gives 7.5. NULL if it is not a decimal. */
static char *plain_decimal(const char *text)
{
    text += strspn(text, " ");
    bool is_negative = *text == '-';
    const char *whole = text + (is_negative || *text == '+');
    size_t digits = strspn(whole, G_CSET_DIGITS);
    const char *fraction = whole + digits + (whole[digits] == '.');
    size_t places = strspn(fraction, G_CSET_DIGITS);
    if (digits + places == 0 || fraction[places + strspn(fraction + places, " ")])
        return NULL;
    for (; digits > 0 && *whole == '0'; digits--)
        whole++;
    while (places > 0 && fraction[places - 1] == '0')
        places--;
    return g_strdup_printf("%s%.*s.%.*s", is_negative && digits + places > 0 ? "-" : "",
                           (int)digits, whole, (int)places, fraction);
}

bool flow_condition_matches(json_object *wanted, const char *value)
{
    const char *text = json_object_get_string(wanted);
    value = value ? value : "";
    if (json_object_is_type(wanted, json_type_string))
        return g_str_equal(text, value);
    if (json_object_is_type(wanted, json_type_boolean))
        return text_same_name(value, text) ||
               text_same_name(value, json_object_get_boolean(wanted) ? "Y" : "N");
    g_autofree char *number = plain_decimal(text);
    g_autofree char *given = plain_decimal(value);
    return given && g_strcmp0(number, given) == 0;
}

bool flow_condition_excludes(json_object *when, json_object *other)
{
    if (!when || !other)
        return false;
    json_object_iter a;
    json_object_iter b;
    json_object_object_foreachC(when, a)
    {
        json_object_object_foreachC(other, b)
        {
            if (text_same_name(a.key, b.key) &&
                !flow_condition_matches(a.val, json_object_get_string(b.val)) &&
                !flow_condition_matches(b.val, json_object_get_string(a.val)))
                return true;
        }
    }
    return false;
}
