/* The checks of every submission. Nothing is stored that its program could not be given. */
#pragma once

#include "refdata/settings/refdata.h"
#include "txnlib/model/transaction.h"

/* It checks by the reference data that `*refdata` is at the time. */
struct admission *admission_new(struct refdata *const *refdata);
void admission_free(struct admission *admission);

/* The reference data has changed. */
void admission_forget(struct admission *admission);

/* As a transaction's `expires`, this keeps it from getting its program's. */
#define ADMISSION_NO_EXPIRY (-1)

/*
 * Gives a transaction its program's expiry if it has none. Checks it, and respells its type and
 * field names as the reference data has them; the names then last until the next call. Returns
 * NULL, or the fault, which the caller frees.
 */
char *admission_check(struct admission *admission, struct transaction *transaction);
