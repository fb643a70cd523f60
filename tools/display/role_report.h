/* A site's role and lag in words. Each takes a whole `status`. */
#pragma once

#include "txnlib/json/member.h"

enum role_line {
    ROLE_LINE_PLAIN,
    ROLE_LINE_WARNING,
    ROLE_LINE_CRITICAL,
};

/* Lends `say` each sentence. There is none for a site without replication. */
void role_report(json_object *status,
                 void (*say)(void *context, enum role_line kind, const char *text), void *context);

/* The status to show for one of its monitors or services, which on a standby are not stopped. */
const char *role_report_status(json_object *status, json_object *monitor);
