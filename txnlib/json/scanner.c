#include "txnlib/json/scanner.h"

#include "txnlib/model/limits.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
};

bool scanner_begin(struct scanner *scanner, struct bytes line)
{
    g_clear_pointer(&scanner->fault, g_free);
    scanner->start = scanner->at = line.data;
    scanner->end = line.data + line.size;
    scanner->name = "";
    /* No text is longer than its spelling, and a quote or a colon pays for its NUL. */
    buffer_clear(&scanner->text);
    if (!buffer_reserve(&scanner->text, line.size + 1))
        scanner_refuse(scanner, "there is not enough memory to read it");
    return !scanner->fault;
}

void scanner_release(struct scanner *scanner)
{
    g_clear_pointer(&scanner->fault, g_free);
    buffer_release(&scanner->text);
}

void scanner_refuse(struct scanner *scanner, const char *format, ...)
{
    if (scanner->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    scanner->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    scanner->before_fault = (struct bytes){scanner->start, (size_t)(scanner->at - scanner->start)};
    scanner->at = scanner->end;
}

static void expected(struct scanner *scanner, const char *what)
{
    if (scanner->at == scanner->end)
        scanner_refuse(
            scanner,
            "the line ends where JSON needs %s; put each object on one line, as jq -c does", what);
    else
        scanner_refuse(scanner, "JSON needs %s here", what);
}

/* Past the end it gives a NUL, which ends every loop in this file. */
static char peek(const struct scanner *scanner, size_t ahead)
{
    return ahead < (size_t)(scanner->end - scanner->at) ? scanner->at[ahead] : '\0';
}

bool scanner_at_end(struct scanner *scanner)
{
    for (char c; (c = peek(scanner, 0)) == ' ' || c == '\t' || c == '\r' || c == '\n';)
        scanner->at++;
    return scanner->at == scanner->end;
}

bool scanner_take(struct scanner *scanner, const char *word)
{
    scanner_at_end(scanner);
    size_t size = 0;
    for (; word[size]; size++)
        if (peek(scanner, size) != word[size])
            return false;
    scanner->at += size;
    return true;
}

/* Reads a \uXXXX that comes next, without passing it. */
static bool peek_code_unit(const struct scanner *scanner, gunichar *unit)
{
    if (peek(scanner, 0) != '\\' || peek(scanner, 1) != 'u')
        return false;
    *unit = 0;
    for (size_t i = 2; i < strlen("\\uXXXX"); i++) {
        if (!g_ascii_isxdigit(peek(scanner, i)))
            return false;
        *unit = *unit << 4 | (gunichar)g_ascii_xdigit_value(scanner->at[i]);
    }
    return true;
}

static bool is_surrogate(gunichar unit, gunichar half)
{
    return unit >> SURROGATE_BITS == half >> SURROGATE_BITS;
}

static void read_escape(struct scanner *scanner)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, peek(scanner, 1), sizeof letters - 1);
    if (letter) {
        buffer_append(&scanner->text, &meanings[letter - letters], 1);
        scanner->at += 2;
        return;
    }
    gunichar point;
    gunichar low;
    if (!peek_code_unit(scanner, &point)) {
        scanner_refuse(scanner, "this is no JSON escape; write a backslash as \\\\");
        return;
    }
    scanner->at += strlen("\\uXXXX");
    if (is_surrogate(point, HIGH_SURROGATE) && peek_code_unit(scanner, &low) &&
        is_surrogate(low, LOW_SURROGATE)) {
        point = 0x10000 + ((point - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
        scanner->at += strlen("\\uXXXX");
    }
    if (point == 0 || (!g_unichar_validate(point) && !scanner->passes_half_pairs))
        scanner_refuse(scanner, "\\u%04x is %s, which text cannot hold", point,
                       point ? "half of a surrogate pair" : "a NUL");
    char bytes[6];
    buffer_append(&scanner->text, bytes, (size_t)g_unichar_to_utf8(point, bytes));
}

/* Ends the text that began at `start`, and gives it. */
static char *end_text(struct scanner *scanner, size_t start)
{
    if (scanner->fault)
        return NULL;
    buffer_append(&scanner->text, "", 1);
    return scanner->text.data + start;
}

/* Reads on from an opening quote. */
static char *read_string(struct scanner *scanner)
{
    size_t start = scanner->text.size;
    while (!scanner->fault) {
        size_t size = 0;
        char c;
        while ((unsigned char)(c = peek(scanner, size)) >= ' ' && c != '"' && c != '\\')
            size++;
        buffer_append(&scanner->text, scanner->at, size);
        scanner->at += size;
        if (c == '"') {
            scanner->at++;
            break;
        }
        if (c == '\\')
            read_escape(scanner);
        else
            expected(scanner,
                     scanner->at == scanner->end ? "a closing quote" : "an escape such as \\t");
    }
    return end_text(scanner, start);
}

/* Moves `*size` past digits, and says how many. */
static size_t pass_digits(const struct scanner *scanner, size_t *size)
{
    size_t start = *size;
    while (g_ascii_isdigit(peek(scanner, *size)))
        ++*size;
    return *size - start;
}

static bool take_number(struct scanner *scanner)
{
    size_t size = peek(scanner, 0) == '-';
    bool starts_with_zero = peek(scanner, size) == '0';
    size_t digits = pass_digits(scanner, &size);
    if (digits == 0 || (digits > 1 && starts_with_zero))
        return false;
    if (peek(scanner, size) == '.') {
        size++;
        digits = pass_digits(scanner, &size);
    }
    if (digits > 0 && (peek(scanner, size) == 'e' || peek(scanner, size) == 'E')) {
        size += peek(scanner, size + 1) == '+' || peek(scanner, size + 1) == '-' ? 2 : 1;
        digits = pass_digits(scanner, &size);
    }
    scanner->at += digits > 0 ? size : 0;
    return digits > 0;
}

char *scanner_value(struct scanner *scanner)
{
    if (scanner_take(scanner, "\""))
        return read_string(scanner);
    if (scanner_take(scanner, "null"))
        return NULL;
    const char *spelling = scanner->at;
    size_t start = scanner->text.size;
    if (peek(scanner, 0) == '{' || peek(scanner, 0) == '[')
        scanner_refuse(scanner,
                       "\"%.64s\" has a nested value; give a string, a number, true, false or null",
                       scanner->name);
    else if (take_number(scanner) || scanner_take(scanner, "true") ||
             scanner_take(scanner, "false"))
        buffer_append(&scanner->text, spelling, (size_t)(scanner->at - spelling));
    else
        expected(scanner, "a string in double quotes, a number, true, false or null");
    return end_text(scanner, start);
}

void scanner_enter(struct scanner *scanner, const char *bracket, const char *what)
{
    scanner->at_first = true;
    if (!scanner_take(scanner, bracket))
        scanner_refuse(scanner, "%s must start with \"%s\"", what, bracket);
}

static bool next_item(struct scanner *scanner, const char *bracket)
{
    bool first = scanner->at_first;
    scanner->at_first = false;
    if (scanner_take(scanner, bracket))
        return false;
    if (!first && !scanner_take(scanner, ","))
        expected(scanner, *bracket == '}' ? "\",\" or \"}\"" : "\",\" or \"]\"");
    return !scanner->fault;
}

bool scanner_next_element(struct scanner *scanner)
{
    return next_item(scanner, "]");
}

const char *scanner_next_member(struct scanner *scanner)
{
    if (!next_item(scanner, "}"))
        return NULL;
    if (!scanner_take(scanner, "\""))
        expected(scanner, "a name in double quotes");
    const char *name = read_string(scanner);
    if (!scanner_take(scanner, ":"))
        expected(scanner, "\":\"");
    if (scanner->fault)
        return NULL;
    return scanner->name = name;
}

void scanner_finish(struct scanner *scanner)
{
    if (!scanner_at_end(scanner))
        scanner_refuse(scanner, "more follows the object; put each on a line of its own");
}

int64_t scanner_seconds(const char *value)
{
    char *rest;
    double span = g_ascii_strtod(value, &rest) * G_USEC_PER_SEC;
    bool is_valid = rest != value && !*rest && span >= 0 && span <= LIMIT_DELAY;
    return is_valid ? (int64_t)span + ((double)(int64_t)span + 0.001 < span) : -1;
}
