/* A txnmon site whose one program posts movements. `txnmon` is the one on the PATH. */
#pragma once

#include <glib.h>
#include <txnmon.h>

#include "tests/bench/work.h"

struct site_program {
    const char *file;     /* the handler, which is copied into the site */
    const char *settings; /* of its N37 entry */
    unsigned workers;
    const char *categories; /* more reference data, or NULL */
};

extern const struct site_program site_dedicated_module;
extern const struct site_program site_dedicated_python;

struct site {
    char *folder;
    GPid subsystem;
    struct site *standby; /* or NULL. It is stopped and removed with this one */
};

/* One client of a site. */
struct till {
    txnmon_client *client;
    txnmon_request *request;
    int priority; /* of what it submits; 0 at first */
};

/* Makes the site in an empty folder, and returns when its monitor is started. */
struct site *site_start(const struct site_program *program, const char *folder);
void site_stop(struct site *site);

/* The same in a new folder under `parent`, which goes with the site. */
struct site *site_start_under(const struct site_program *program, const char *parent);
void site_remove(struct site *site);

/*
 * Makes a site with the dedicated module in a new folder under `parent`. `connector` is the
 * reference data of one line or bridge. Returns when that is connected.
 */
struct site *site_start_connected(const char *connector, const char *parent);

/* Makes one beside a site that has `replication`, and returns it when it follows. */
struct site *site_add_standby(struct site *primary);

void site_await_role(const struct site *site, const char *role);

/* Ends the subsystem with SIGKILL, and returns when a new one takes connections. */
void site_kill_and_restart(struct site *site);

/* Runs `txnmon` with these arguments, to its successful end. */
#define SITE_RUN(site, ...) bench_run((site)->folder, COMMAND("txnmon", __VA_ARGS__), NULL)

/* How many transactions `txnmon status` shows as waiting. */
uint64_t site_waiting(const struct site *site);

/* How many attempts `txnmon metrics` shows with that outcome; NAN if it has no such outcome. */
double site_attempts(const struct site *site, const char *outcome);

/* The process of the monitor's only worker. */
pid_t site_worker(const struct site *site);

/* Adds what a command prints, a JSON object of `key` and `value` on each line, to the balances. */
void site_add_printed(const struct site *site, const char *const *command, int64_t *balances);
void site_read_balances(const struct site *site, int64_t *balances);

struct till *site_connect(const struct site *site);
void site_disconnect(struct till *till);

/* The first returns its id when the movement is on disk, and the second when it is finished. */
uint64_t site_submit(struct till *till, const struct movement *movement);
void site_call(struct till *till, const struct movement *movement);

/* Submits on a connection of its own, to a site that may refuse, or may be changing its role. */
bool site_accepts(const struct site *site, const struct movement *movement);

/* Whether the site knows of that transaction. */
bool site_has(struct till *till, uint64_t id);
