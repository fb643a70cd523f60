/* A line's entry in the reference data, as the subsystem gives it. Times are in microseconds. */
#pragma once

#include "tools/connectors/connector.h"

/* Text that is not set is NULL. It does not change once it is read, so any thread may use it. */
struct settings {
    const char *name;
    GStrv urls;
    const char *subject;
    char *call_subject;
    GStrv transactions;
    GStrv claims;
    const char *credentials;
    bool tls;
    const char *tls_ca;
    const char *tls_certificate;
    const char *tls_key;
    int64_t keep_alive;
    const char *stream;
    unsigned partitions;
    unsigned replicas;
    unsigned *take; /* the site's partitions */
    unsigned take_count;
    char *store;                   /* its name: see store_name.h */
    const txnmon_service *service; /* for that header's functions */
};

/* The text is borrowed from the connector. */
void settings_read(struct settings *settings, const struct connector *connector);
void settings_release(struct settings *settings);

/* Whether a list of types has this one, in any letter case. */
bool settings_list_has(GStrv types, const char *type);
