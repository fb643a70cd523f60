#include "tools/display/terminal.h"

#include <glib.h>
#include <unistd.h>

#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"

bool terminal_takes_controls(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool terminal_takes_colour(FILE *stream)
{
    const char *refusal = g_getenv("NO_COLOR");
    return (!refusal || !*refusal) && terminal_takes_controls(stream);
}

/* The usual states of a transaction have none, so that the others stand out. */
const char *terminal_colour_of(const char *status)
{
    static const struct {
        const char *status;
        const char *colour;
    } colours[] = {
        {"started", GREEN}, {"starting", YELLOW}, {"stopping", YELLOW}, {"held", YELLOW},
        {"error", RED},     {"failed", RED},      {"in_doubt", RED},    {"rejected", YELLOW},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
        if (g_str_equal(status, colours[i].status))
            return colours[i].colour;
    return NULL;
}
