/* How replication stands, for `status`, and through it for the faults and the metrics. */
#pragma once

#include "txnlib/json/member.h"

struct replication;
struct differences;

/* Adds `role`, `lag_seconds` and `replication`, which are null for a site without it. */
void replication_report(json_object *status, const struct replication *replication,
                        const struct differences *differences);

/* How many of the `standbys` in the member `replication` could take over. */
unsigned replication_report_following(json_object *report);

/*
 * Each takes the member `replication`, or one of its `standbys`. The first says what differs there,
 * and the second that its reference data has mistakes; or they give NULL. The caller frees it.
 */
char *replication_report_differences(json_object *report);
char *replication_report_mistakes(json_object *report);

/* Adds all of those that a standby has, and that a primary's standbys have. `report` may be NULL.
 */
void replication_report_warnings(json_object *warnings, json_object *report);
