/*
 * An operator's takeover. The command asks again and again until the site is the primary, and its
 * request stands for as long as its connection does.
 */
#pragma once

#include "monitors/subsystem/requests/request.h"

call_step takeover_ask;

/* The primary's side. In every turn in which the site works, before its other features. */
void takeover_step(struct requests *requests);

/* Withdraws the request of a connection that ends. */
void takeover_leave(struct connection *connection);
