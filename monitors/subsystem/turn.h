/*
 * The subsystem has one thread, which works in turns. In a turn it reads what clients and workers
 * have sent, brings every feature up to date, commits once if anyone is owed an answer, and only
 * then sends the answers. Nothing blocks but the commit.
 */
#pragma once

#include "monitors/subsystem/requests/request.h"

/* Blocks the signals that a turn handles, so call it before any thread is started. */
void turn_block_signals(void);

/* Takes turns until the mode is MODE_LEAVING. */
void turn_until_leaving(struct requests *requests);

/* Commits. If the site then stays stalled, the subsystem ends at once. */
void turn_commit_last(struct subsystem *subsystem);
