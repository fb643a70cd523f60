/* The categories of refdata.cfg. Each is a row of the site's table, and adds to the refdata. */
#pragma once

#include "refdata/categories/entry.h"

/* In the order that they must be read, since each may name what those before it define. */
setting_reader category_layouts;
setting_reader category_files_master;
setting_reader category_files_logical;
setting_reader category_monitors_n36;
setting_reader category_monitors_single;
setting_reader category_programs_n37;
setting_reader category_flows;
setting_reader category_jobs;
setting_reader category_end_of_day, category_journal;
setting_reader category_replication;
setting_reader category_services;
setting_reader category_lines;
setting_reader category_bridges;

/* Adds a queue with the default settings and no monitor. The refdata owns it. */
struct queue_settings *category_monitors_add_queue(struct refdata *refdata, const char *name);

/* The settings that an N37 program and a single-transaction monitor share: of a struct program. */
extern const struct setting category_programs_settings[];

/* Checks a program whose settings are read, and gives it to the refdata. */
void category_programs_add(const struct entry *entry, struct program *program,
                           const char *types_setting);

/* The settings that every kind of service has: of a struct service_settings. */
extern const struct setting category_services_settings[];

/*
 * Checks a service's name, and gives it to the refdata, which is all that it takes to have it
 * supervised. The category sets its `arguments`, and its `kind`: the setting that names the entry.
 */
void category_services_add(const struct entry *entry, struct service_settings *service);
