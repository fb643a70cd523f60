/* A flow: a graph of steps, each a transaction type. */
#pragma once

#include <glib.h>

#include "txnlib/json/member.h"

struct flow_step {
    char *name;
    char *type;        /* one that a program handles */
    GStrv after;       /* the steps whose tokens it needs */
    GStrv outputs;     /* those that it gives to the data object */
    json_object *when; /* or NULL: see txnlib/json/flow_condition.h */
    char *undo;        /* the type that compensates for it, or NULL */
};

struct flow {
    char *name;
    char *description;
    GPtrArray *steps; /* of struct flow_step, each after all that it waits for */
    GStrv fields;     /* those that a step without `when` needs, and no step before it declares */
};

void flow_free(struct flow *flow);
void flow_free_step(struct flow_step *step);

/* The progress of one that has yet to start any step: see txnlib/json/flow_progress.h. */
json_object *flow_new_progress(const struct flow *flow);
