/* The names of the subsystem's variables that a restore or an export also uses. */
#pragma once

#include "txnlib/store/journal/change.h" /* for DEFINITION_VARIABLE_PREFIX */

/* It is there from a start to the end of a stop, so a start that finds it follows a crash. */
#define RUNNING_VARIABLE "running"
#define RUNNING_HANDED_OVER "handed over" /* its value where that was no crash */
#define ALERTS_VARIABLE "alerts"
#define END_OF_DAY_VARIABLE "end_of_day"
/* When a backup was last made on another file system than the store's. */
#define BACKUPS_ELSEWHERE_VARIABLE "backup_elsewhere"
/* Why the last verify failed. */
#define VERIFY_FAULT_VARIABLE "verify_fault"
/* The text files that the reference data names, a line each. */
#define PROMISED_FILES_VARIABLE "promised_files"
/* The journal's last block that the newest backup has, and when that was made. */
#define BACKUP_BLOCK_VARIABLE "backup_block"
#define BACKUP_AT_VARIABLE "backup_at"

/* Each of these is followed by a name. */
#define MONITOR_VARIABLE_PREFIX "monitor/"
#define SERVICE_VARIABLE_PREFIX "service/"
/* A time of day after which no attempt of a program with a `max_rate` has begun. */
#define RATE_VARIABLE_PREFIX "rate/"
/* The definitions that a typed file had before: see masterfiles/file_versions.h. */
#define VERSION_VARIABLE_PREFIX "version/"
/* The queue that a type last went to. Any subsystem writes these. */
#define ROUTING_VARIABLE_PREFIX "type/"
