/* A step's `when`: an object whose members are texts, numbers and flags. */
#pragma once

#include "txnlib/json/member.h"

bool flow_condition_is_sound(json_object *when);

/* A new member's value; or NULL for a number that a double may have rounded. */
json_object *flow_condition_new_number(double number);

/*
 * Whether a field's value is the one that is wanted. An absent one, NULL, is empty. A number
 * matches each decimal spelling of itself, and a flag matches Y or true, or N or false.
 */
bool flow_condition_matches(json_object *wanted, const char *value);

/* Whether no record can meet both. Either may be NULL. */
bool flow_condition_excludes(json_object *when, json_object *other);
