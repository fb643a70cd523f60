/* The options that choose transactions, which `list` and the repairs share. */
#pragma once

#include "tools/cli/common/invocation.h"

/* As typed; NULL where not given. */
struct filter {
    char *state;
    char *type;
    char *key;
    char *job;
    char *batch;
    char *queue;
    char *origin;
    char *from;
    char *to;
    char *business_date;
};

#define FILTER_OPTIONS(filter)                                                                     \
    OPTION_TEXT("key", &(filter)->key, "KEY", "Only those with this key"),                         \
        FILTER_OPTIONS_BUT_KEY(filter)

#define FILTER_OPTIONS_BUT_KEY(filter)                                                             \
    OPTION_TEXT("state", &(filter)->state, "STATE", "Only those in this state"),                   \
        OPTION_TEXT("type", &(filter)->type, "TYPE", "Only those of this type"),                   \
        OPTION_TEXT("job", &(filter)->job, "JOB", "Only those with this job name"),                \
        OPTION_TEXT("batch", &(filter)->batch, "N", "Only those of this batch"),                   \
        OPTION_TEXT("origin", &(filter)->origin, "ORIGIN",                                         \
                    "Only those with this origin, or first words of it"),                          \
        OPTION_TEXT("from", &(filter)->from, "TIME", "Only those accepted then or later"),         \
        OPTION_TEXT("to", &(filter)->to, "TIME", "Only those accepted then or earlier"),           \
        OPTION_TEXT("business-date", &(filter)->business_date, "DATE",                             \
                    "Only those of this business day"),                                            \
        OPTION_TEXT("queue", &(filter)->queue, "QUEUE",                                            \
                    "Only those of this queue, file or monitor")

/* Checks each that was given, and adds it to `object` under its name in the `list` operation. */
bool filter_add(const struct filter *filter, json_object *object, GError **error);

void filter_release(struct filter *filter);

typedef struct filter Filter;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_release)
