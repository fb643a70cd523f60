/*
 * Follow-ons: the transactions that another brings about, as a handler submits them or as the
 * steps of a flow.
 *
 * One is stored with whatever else the turn changes, so it and its cause are on disk together or
 * not at all. It takes the next id, and so the end of its queue: a batch has no ids until it is
 * published whole. No handler sees it before the commit, which follows without being asked for.
 */
#pragma once

#include "monitors/subsystem/work/work.h"
#include "txnlib/model/limits.h"

/* What they inherit. It is a copy, because accepting one may end a loaded entry's text. */
struct lineage {
    uint64_t parent;     /* 0 for none */
    uint32_t generation; /* of the follow-ons: how many ancestors they have */
    uint32_t uid;
    uint8_t priority; /* that was given, or 0 */
    char user[LIMIT_LABEL + 1];
    char job[LIMIT_LABEL + 1];
    char origin[LIMIT_LABEL + 1];
};

/* With the id 0, `parent` only lends its user, job and origin. */
void follow_on_lineage(const struct transaction *parent, struct lineage *lineage);

/*
 * Gives a transaction its lineage, which must outlast it, and makes the checks of any submission
 * but those of its token and of the disk. A job, origin or priority of its own stands. It stores
 * nothing. Returns NULL, or the fault, which the caller frees. See admission_check() for the names.
 */
char *follow_on_check(struct work *work, const struct lineage *lineage,
                      struct transaction *transaction);

/*
 * Stores the one that has just passed follow_on_check(), and returns its id. Its token, if it has
 * one, must be new. A nearly full disk does not stop it, since accepted work must finish.
 * Afterwards, the text of any loaded entry is invalid.
 */
uint64_t follow_on_accept(struct work *work, const struct transaction *transaction);

/* Why a run of rows cannot all be accepted, or NULL. It stores nothing. The caller frees it. */
char *follow_ons_check(struct work *work, const struct lineage *lineage, struct bytes rows);

/* Accepts them all for the unfinished transaction `parent`; or none, and returns the cause. */
char *follow_ons_accept(struct work *work, const struct entry *parent, struct bytes rows);
