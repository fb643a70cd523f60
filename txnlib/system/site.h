/* What a site's folder holds, and how to reach its subsystem. */
#pragma once

#include <sys/un.h>

#define SITE_VARIABLE "TXNMON_SITE"
#define SITE_SERVICE_VARIABLE "TXNMON_SERVICE"

#define SITE_REFDATA "refdata.cfg"
#define SITE_STORE "store"
#define SITE_ROLE "role"       /* of a site with replication */
#define SITE_JOURNAL "journal" /* unless the reference data names another folder */
#define SITE_BACKUPS "backups" /* the night's by default, and operators' */
#define SITE_LOGS "logs"
#define SITE_LOG SITE_LOGS "/txnmon.log"
#define SITE_RUN "run"
#define SITE_SOCKET SITE_RUN "/socket"
/* The subsystem holds an fcntl write lock on this file for as long as it lives. */
#define SITE_LOCK SITE_RUN "/lock"
/* See attempt_slot.h. */
#define SITE_ATTEMPTS SITE_RUN "/attempts"
/* See alerts.h. */
#define SITE_ALERTS SITE_RUN "/alerts"
/* See lease.h. */

struct site_file {
    char text[96];
};

/* A service's own log, within the site. Its name may be in any letter case. */
struct site_file site_service_log(const char *name);

/* `given` if it is not NULL, else $TXNMON_SITE, else ".". */
const char *site_choose(const char *given);

/* The socket's address by way of an open descriptor of the site, so the path may be any length. */
struct sockaddr_un site_address(int site_descriptor);
