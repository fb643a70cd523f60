#include "refdata/settings/secrets.h"

#include <string.h>

enum {
    SHORTEST_PART = 3
};

/* The first group of each is a secret. */
static const char *const patterns[] = {
    "://[^:/@]*:(.+)@",
    "^\\s*(?:nats|tls)://([^:]+)@", /* a token */
    "^[^:/=\\s]+:(?!//)(.+)@",      /* NATS needs no scheme */
    "^([^:/=\\s]+)@",
    "[?&]\\w*password=([^&]+)",
    "password\\s*=\\s*'((?:\\\\.|[^'\\\\])+)",
    "password\\s*=\\s*([^'\\s].*?)(?=\\s+\\w+\\s*=|$)",
};

#define SUGGESTIVE "(?:pass|pwd?\\b|secret|token|key\\b|credential|auth)[\\w-]*"
#define SUGGESTIVE_OPTION "(?:^|\\s)(?:-[pua]|--user|--?[\\w-]*" SUGGESTIVE ")"

static void add(GStrv *secrets, const char *secret)
{
    guint count = *secrets ? g_strv_length(*secrets) : 0;
    if (!secret || !*secret || (count > 0 && g_strv_contains((const char **)*secrets, secret)))
        return;
    *secrets = g_renew(char *, *secrets, count + 2);
    (*secrets)[count] = g_strdup(secret);
    (*secrets)[count + 1] = NULL;
}

static void add_spellings(GStrv *secrets, const char *secret)
{
    g_autofree char *decoded = g_uri_unescape_string(secret, NULL);
    g_auto(GStrv) parts = g_strsplit_set(secret, "@/:?,\\ \t\r\n", -1);
    add(secrets, secret);
    add(secrets, decoded);
    for (char **part = parts; *part; part++)
        if (strlen(*part) >= SHORTEST_PART)
            add(secrets, *part);
}

void secrets_find(GStrv *secrets, const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_autoptr(GRegex) regex =
            g_regex_new(patterns[i], G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *secret = g_match_info_fetch(match, 1);
            add_spellings(secrets, secret);
        }
    }
}

static GRegex *compile_once(GRegex **regex, const char *pattern)
{
    if (!*regex)
        *regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
    return *regex;
}

static void remove_matches(GString *text, const GRegex *regex)
{
    g_autofree char *before = g_strdup(text->str);
    g_autoptr(GMatchInfo) match = NULL;
    int removed = 0;
    for (g_regex_match(regex, before, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start;
        int end;
        g_match_info_fetch_pos(match, 1, &start, &end);
        g_string_erase(text, start - removed, end - start);
        removed += end - start;
    }
}

char *secrets_remove(const char *text)
{
    static GRegex *regexes[G_N_ELEMENTS(patterns)];
    static GRegex *suggested;
    GString *rest = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        remove_matches(rest, compile_once(&regexes[i], patterns[i]));
    remove_matches(rest, compile_once(&suggested, "(?:" SUGGESTIVE "\\s*[=:]|" SUGGESTIVE_OPTION
                                                  "[\\s=]|(?:^|\\s)-p)(.*?)(?=\\s+\\w+=|$)"));
    return g_string_free(rest, FALSE);
}

bool secrets_follow(const char *argument)
{
    static GRegex *regex;
    return g_regex_match(compile_once(&regex, SUGGESTIVE_OPTION "$"), argument, 0, NULL);
}

static size_t longest_at(GStrv secrets, const char *text)
{
    size_t longest = 0;
    for (char **secret = secrets; *secret; secret++)
        if (strncmp(text, *secret, strlen(*secret)) == 0)
            longest = MAX(longest, strlen(*secret));
    return longest;
}

void secrets_hide(GStrv secrets, GString *text)
{
    if (!secrets)
        return;
    g_autofree char *plain = g_strdup(text->str);
    g_string_truncate(text, 0);
    for (const char *at = plain; *at;) {
        size_t size = longest_at(secrets, at);
        g_string_append_len(text, size ? "***" : at, size ? 3 : 1);
        at += MAX(size, 1);
    }
}

bool secrets_straddle(GStrv secrets, const GString *text)
{
    for (char **secret = secrets; secret && *secret; secret++)
        for (size_t size = MIN(strlen(*secret) - 1, text->len); size > 0; size--)
            if (memcmp(text->str + text->len - size, *secret, size) == 0)
                return true;
    return false;
}
