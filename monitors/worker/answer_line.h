/* An answer in the JSON that a coprocess reads. */
#pragma once

#include "monitors/worker/answer.h"

/* Carries out the request, and appends what follows "value": in its answer, or nothing for null. */
void answer_line_obey(struct attempt *attempt, const struct request *request, GString *value);
