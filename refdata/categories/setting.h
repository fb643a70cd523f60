/* The readers that tables of settings share. Each comment gives the type of the field. */
#pragma once

#include "refdata/categories/entry.h"

setting_reader setting_flag;      /* bool */
setting_reader setting_count;     /* unsigned, from `least` to `most` */
setting_reader setting_seconds;   /* int64_t microseconds, likewise */
setting_reader setting_days;      /* int64_t microseconds, likewise */
setting_reader setting_rate;      /* double, attempts a second */
setting_reader setting_megabytes; /* uint64_t bytes, likewise */
setting_reader setting_choice;    /* an enum: the index in `choices`; the first is the default */
setting_reader setting_either;    /* bool: whether it is the second of two `choices` */
setting_reader setting_group;     /* int64_t: a Unix group's id, or -1 */

setting_reader setting_label;        /* char *, never NULL: a line of text for people */
setting_reader setting_name;         /* char *, NULL if it is absent or wrong */
setting_reader setting_field_name;   /* likewise */
setting_reader setting_path;         /* likewise */
setting_reader setting_metrics_file; /* likewise */

/* Each fills a GStrv with the items that are right. A lone text stands for a list of one. */
setting_reader setting_names;       /* NULL if it is absent */
setting_reader setting_arguments;   /* NULL if it is absent or wrong */
setting_reader setting_field_names; /* never NULL */
setting_reader setting_paths;       /* never NULL */
setting_reader setting_environment; /* never NULL */
