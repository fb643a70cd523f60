/* What a coprocess that was just opened can do, beside what every kind of handler does. */
#pragma once

#include "monitors/worker/worker.h"

/* Lets it take the worker over at its first transaction. If it does, `run` never returns. */
void coprocess_offer(void *handler, struct worker *worker);

/* Waits until it reads its input, and then kills it. */
bool coprocess_check(void *handler, GError **error);
