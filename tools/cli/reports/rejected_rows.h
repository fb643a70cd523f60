/* Prints a batch's rejected rows with their reasons, as a file that `submit --file` takes back. */
#pragma once

#include "tools/cli/common/invocation.h"

/* CSV, or JSON Lines for --json. It fails, after printing the rest, if some have been purged. */
bool rejected_rows_print(struct invocation *invocation, uint64_t batch, GError **error);
