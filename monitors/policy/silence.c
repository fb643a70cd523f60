#include "monitors/policy/silence.h"

#include <glib.h>

#define LONGEST_GAP G_TIME_SPAN_SECOND
/* The primary may have begun to connect just before the database came back, and must time out. */
#define TIME_TO_RECONNECT (3 * G_TIME_SPAN_SECOND)

void silence_note(struct silence *silence, uint64_t beat, int64_t lease, int64_t asked_at,
                  int64_t answered_at)
{
    int64_t gap = answered_at - silence->answered_at;
    if (silence->since && (gap > LONGEST_GAP || (lease > 0 && gap > lease / 2)))
        silence_break(silence);
    if (silence->since && beat != silence->beat)
        silence->was_broken = false;
    if (!silence->since || beat != silence->beat)
        silence->since = answered_at;
    silence->beat = beat;
    silence->asked_at = asked_at;
    silence->answered_at = answered_at;
}

void silence_break(struct silence *silence)
{
    *silence = (struct silence){.was_broken = true};
}

bool silence_outlasts(const struct silence *silence, int64_t lease)
{
    return silence->since && (lease == 0 || silence->asked_at - silence->since >= lease);
}

bool silence_is_too_long(const struct silence *silence, int64_t lease, int64_t takeover_after)
{
    int64_t limit = lease > takeover_after ? lease : takeover_after;
    return takeover_after > 0 && silence->beat > 0 &&
           silence_outlasts(silence, limit + (silence->was_broken ? TIME_TO_RECONNECT : 0));
}
