/* Carries out a coprocess's request, whether that came as a line or as a call in Python. */
#pragma once

#include "monitors/worker/attempt.h"
#include "monitors/worker/request.h"

struct answer {
    /* Gets each record that is found. `place` is NULL, or where a scan would go on after it. */
    bool (*add_record)(struct answer *answer, struct record *record, const char *place,
                       GError **error);
    void *context;

    /* answer_request() sets these. They last until the next call on the attempt. */
    const struct definition *definition; /* NULL for a text file */
    const char *text;                    /* a value, a key or a record's number; or NULL */
    bool has_more;                       /* after a scan's page */
    bool is_stopping;
};

/* A fault voids the attempt. */
void answer_request(struct attempt *attempt, const struct request *request, struct answer *answer);
