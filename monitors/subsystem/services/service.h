/*
 * One service, supervised by the rules of a monitor. The status that it is meant to have is stored,
 * so a start after a crash can resume it. It starts again only when all of its last start is gone.
 */
#pragma once

#include "monitors/policy/supervision.h"
#include "monitors/subsystem/services/process_group.h"
#include "txnlib/wire/frame.h"
#include "txnmon.h"

/* What a service has reported of its connection to another system. */
struct link {
    bool is_reported;
    enum txnmon_link state;
    uint64_t counters[FRAME_SERVICE_COUNTERS]; /* of its last process */
    int64_t traffic_at;                        /* by clock_wall() */
    char *fault;                               /* fit to show; NULL for none */
};

struct service {
    struct site *site;
    struct service_settings *settings; /* its own copy */
    struct supervision supervision;
    uint64_t run;                          /* how often it has been initiated */
    char *cause;                           /* of its error */
    struct log *log;                       /* NULL until it has something to say */
    struct process_group *group;           /* NULL unless it is active, and in a handover */
    struct service_settings *started_with; /* what that group was given */
    int64_t ready_at;
    int64_t heard_at; /* its last report, or its start */
    struct link link;
    bool has_cursor;
    uint64_t cursor; /* the last completion that it no longer needs */
};

/* It has no settings until service_configure(). */
struct service *service_new(struct site *site);
void service_configure(struct service *service, const struct service_settings *settings);
void service_free(struct service *service);

/* Each is harmless where its state already holds. `asker` is for the log. */
void service_initiate(struct service *service, const char *asker);
void service_cancel(struct service *service, const char *asker);

/* Takes up the status that was stored before a crash or a handover. */
void service_resume(struct service *service, const char *asker);

/* A process has been reaped, which may be its command. */
void service_note_exit(struct service *service, pid_t pid, int wait_status);

/* For one that is running. `fault` is empty for none. Returns whether the link's fault changed. */
bool service_take_report(struct service *service, enum txnmon_link state, const uint64_t *counters,
                         const char *fault);

void service_store_cursor(struct service *service, uint64_t seq);

/* Whether the purge must keep the completions after its cursor. */
bool service_holds_purge(const struct service *service);

/* Whether it is stopped, and keeps work that is past keep_days from the purge. */
bool service_stalls_purge(const struct service *service);

/* Once in every turn. */
void service_step(struct service *service);

/* A new object: its entry in `status`. */
json_object *service_describe(const struct service *service);
