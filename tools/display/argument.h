/* Reads the numbers, times and text that users type. `what` names the argument in an error. */
#pragma once

#include "refdata/settings/typed_time.h"
#include "tools/operations/connection.h"

/* A whole number of at least `least`. NULL text leaves `number` as it is. */
bool argument_number(const char *what, const char *text, uint64_t least, uint64_t *number,
                     GError **error);

/* For --priority. NULL text gives 0. */
bool argument_priority(const char *text, uint8_t *priority, GError **error);

/* Seconds, which may have a fraction, as microseconds. NULL text leaves `time` as it is. */
bool argument_seconds(const char *what, const char *text, int64_t *time, GError **error);

/* The same for --timeout. NULL gives INT64_MAX. */
bool argument_timeout(const char *text, int64_t *timeout, GError **error);

/* Fails unless `text` is UTF-8. */
bool argument_check_text(const char *what, const char *text, GError **error);

/* Adds the member `name` to a request, if `text` is not NULL. It must be UTF-8. */
bool argument_add_text(json_object *request, const char *name, const char *text, GError **error);

/* TIME_PAST, by this machine's zone and clock. NULL text leaves `instant` as it is. */
bool argument_past_time(const char *what, const char *text, int64_t *instant, GError **error);

/* The same for --from and --to, which are both included, and may be dates or in the future. */
bool argument_period(const char *from_text, const char *to_text, int64_t *from, int64_t *to,
                     GError **error);
