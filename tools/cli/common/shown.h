/* One transaction in full, as `show` and `claim` print it. */
#pragma once

#include "tools/cli/common/invocation.h"

/* Takes what transaction_report_fetch() gave, and adds its changes. */
void shown_print(const struct invocation *invocation, json_object *transaction);
