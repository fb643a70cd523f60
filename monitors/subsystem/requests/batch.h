/* A batch on its way in. Its rows are staged as they come, and published together or not at all. */
#pragma once

#include "monitors/subsystem/requests/request.h"

request_function batch_begin;
request_function batch_add_rows;
request_function batch_publish;

/* Harmless where there is none. */
void batch_abandon(struct connection *connection);

bool batch_owns_stage(const struct connection *connection, uint64_t stage);

/* Whether one is being sent that had begun by then, on clock_steady(). */
bool batch_began_by(const struct requests *requests, int64_t time);
