/*
 * The site's business days, of which the last is open: see docs/business-date.md.
 *
 * A transaction belongs to the day in which it completed, and its row was stored before that was
 * known. So each day is stored with the last seq before it, and no transaction is rewritten.
 */
#pragma once

#include "txnlib/json/member.h"
#include "txnlib/model/transaction.h"

struct store;

/* The name of each variable about business days begins so. */
#define BUSINESS_VARIABLE_PREFIX "business_"

/* That of the open day; "" until a subsystem has opened the first. */
const char *business_days_date(const struct store *store);

/* Gives a transaction the date of the completion `seq`, or for 0 that of the open day. */
void business_days_stamp(struct store *store, uint64_t seq, struct transaction *transaction);

/* For a transaction that is about to complete, and whose handler was given a day that has closed.
 */
void business_days_note_late(struct store *store, uint64_t id, const char *date);

/* That date, or NULL for any other transaction. */
const char *business_days_late_date(struct store *store, uint64_t id);

/* The last entry of the journal that such a transaction of this date made, or 0. */
uint64_t business_days_last_late_entry(struct store *store, const char *date);

/*
 * Closes the open day, and opens the one that `day` gives as its `business_date`. It adds
 * `opened_at`, `after_seq`, and the journal's `entry` for this change.
 */
void business_days_turn(struct store *store, json_object *day);

/* Counts a rejected transaction in the open day. */
void business_days_count_rejected(struct store *store);

/* How many were rejected in the open day, or in the last that was closed. */
uint64_t business_days_rejected(struct store *store, bool of_closed);

/* They are numbered from 0. A date that an operator went back to has more than one. */
guint business_days_count(struct store *store);
const char *business_days_date_of(struct store *store, guint number);

/* Whether any transaction completed in it. */
bool business_days_had_work(struct store *store, guint number);

/* A new object, as business_days_turn() left it. */
json_object *business_days_record(struct store *store, guint number);

void business_days_open(struct store *store);
void business_days_close(struct store *store);
