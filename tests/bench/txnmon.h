/* What all the contestants that are a site have in common. Their server is a `struct site`. */
#pragma once

#include "tests/bench/contestant.h"
#include "tests/bench/site.h"

void as_site_stop(void *site);
void *as_site_connect(void *site);
void as_site_submit(void *till, const struct movement *movement);
void as_site_call(void *till, const struct movement *movement);
void as_site_disconnect(void *till);
void as_site_submit_file(void *server, const char *path);
void as_site_drain(void *server);

#define TXNMON_FUNCTIONS                                                                           \
    .stop = as_site_stop, .connect = as_site_connect, .submit = as_site_submit,                    \
    .call = as_site_call, .disconnect = as_site_disconnect, .submit_file = as_site_submit_file,    \
    .drain = as_site_drain
