/*
 * For how long a standby has heard nothing of the primary, on its own clock. Only unbroken contact
 * with the database counts, since the primary could not beat while that was away.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeros to begin with. */
struct silence {
    uint64_t beat;
    int64_t since; /* the first answer that had this beat */
    int64_t asked_at;
    int64_t answered_at;
    bool was_broken; /* and no beat has been seen since */
};

/* The database has said that this is the last beat. `lease` is the primary's. */
void silence_note(struct silence *silence, uint64_t beat, int64_t lease, int64_t asked_at,
                  int64_t answered_at);

/* The database has failed to answer. */
void silence_break(struct silence *silence);

/* Whether the lease that the last beat gave has surely run out. */
bool silence_outlasts(const struct silence *silence, int64_t lease);

/* Whether a standby is to take over by itself. */
bool silence_is_too_long(const struct silence *silence, int64_t lease, int64_t takeover_after);
