libtxnmon(3)

# NAME

libtxnmon - submit transactions to a txnmon site, and write the programs that process them

# SYNOPSIS

```
#include <txnmon.h>

cc client.c $(pkg-config --cflags --libs txnmon)
cc -shared -fPIC -o module.so module.c \\
    $(pkg-config --cflags --libs txnmon)
```

# DESCRIPTION

This page is a guide to _txnmon.h_, which has the prototype and the contract of
every function.

All text is UTF-8, and the library copies what it is given. It never exits,
prints, handles a signal or starts a thread. An object is for one thread at a
time, and a child process needs a client of its own. Timeouts are in
milliseconds, and a negative one is none. Times are microseconds since 1970.

# WRITING A PROGRAM

A call that is refused fails the whole attempt and is reported, so a handler needs no
error checks. Text lasts until the handler returns.

A call on a master file locks its record until the attempt ends, and waits while
another attempt holds it. If a deadlock or the program's *lock_wait* ends that wait,
the worker exits inside the call, and the program is opened again.

*txnmon_program_open*(program, state), *txnmon_program_process*(state, txn), *txnmon_program_close*(state)
	A module defines these, of which only the second is required. The first returns
	0 when it is ready. The second returns *TXNMON_DONE*, which alone commits its
	changes, *TXNMON_RETRY*, *TXNMON_FAILED* or *TXNMON_REJECTED*.

*txnmon_program_set_message*(program, text)
	Say why it cannot open.

*txnmon_txn_read*(txn, file, key), *txnmon_txn_next_key*(txn, file, after)
	A master file's value, or its next key in byte order. NULL if there is none.

*txnmon_txn_write*(txn, file, key, value), *txnmon_txn_delete*(txn, file, key)
	Change a master file. Of these four calls, only the last also serves a typed file.

*txnmon_txn_get*(txn, file, key), *txnmon_txn_new_record*(txn, file)
	A typed file's record, or NULL; or a blank one. A logical file gives the first
	that has the key. A key of several fields is their values joined with "/".

*txnmon_txn_put*(txn, file, record), *txnmon_txn_insert*(txn, file, record)
	Write a record under its own key fields. Of a new record, only the fields that
	were set replace those of a stored one. The second fails the attempt where the
	key exists, and appends to a file with no key.

*txnmon_txn_scan*(txn, file, key, start), *txnmon_scan_next*(scan)
	The records whose key begins with the fields _key_, from _start_ on; either may
	be NULL. Each record lasts until the next, and NULL follows the last.

*txnmon_record_field*(record, name), *txnmon_record_field_name*(record, index), *txnmon_record_key*(record)
	Read a record. A value is text, such as an exact decimal or an ISO date.

*txnmon_record_set*(record, name, value)
	Change a field. A value that does not fit fails the attempt.

*txnmon_txn_submit*(txn, request)
	Submit a follow-on, which commits with this transaction.

*txnmon_txn_set_message*(txn, text), *txnmon_txn_set_output*(txn, name, value)
	Set the completion message, and a named output.

*txnmon_txn_set_retry_after*(txn, delay)
	The milliseconds after an outcome of *TXNMON_RETRY*, in place of the
	program's delay.

*txnmon_txn_set_progress*(txn, done, total, text), *txnmon_txn_stopping*(txn)
	Say how far a long attempt has come, and ask whether it is to stop.

*txnmon_decimal_add*(result, a, b), *txnmon_decimal_subtract*(result, a, b)
	Exact arithmetic on text such as -919.00, into *TXNMON_DECIMAL_SIZE* bytes. These
	do not fail the attempt, so check them: they give *TXNMON_INVALID* for what is not a plain
	number, and past 63 digits on either side of the point.

# READING A TRANSACTION

These serve both the transaction in a handler's hand and a client's copy.

*txnmon_txn_id*(txn), *txnmon_txn_user*(txn), *txnmon_txn_accepted_at*(txn)
	Its id, who submitted it, and when.

*txnmon_txn_type*(txn), *txnmon_txn_key*(txn), *txnmon_txn_job*(txn), *txnmon_txn_token*(txn), *txnmon_txn_origin*(txn)
	What its request said.

*txnmon_txn_batch*(txn), *txnmon_txn_line*(txn), *txnmon_txn_flow*(txn), *txnmon_txn_step*(txn), *txnmon_txn_parent*(txn)
	Where it came from.

*txnmon_txn_record_count*(txn), *txnmon_txn_field*(txn, record, name), *txnmon_txn_field_name*(txn, record, index)
	Its records, which count from 0. NULL is an absent field.

*txnmon_txn_state*(txn), *txnmon_txn_attempts*(txn)
	Where it stands. Only *TXNMON_STATE_DONE* is success. In a handler the state is
	*TXNMON_STATE_FAILED* once a call has failed the attempt.

*txnmon_txn_business_date*(txn)
	The business day in which it posts, as 2027-03-01. Until it completes, that
	is the site's open day. It is empty for work that release 1.0 finished.

*txnmon_txn_rerun*(txn)
	1 if its handler may have begun it before, else 0. After a power cut or a
	restore that can be so at the first attempt.

*txnmon_txn_seq*(txn), *txnmon_txn_finished_at*(txn), *txnmon_txn_message*(txn), *txnmon_txn_output*(txn, name), *txnmon_txn_output_name*(txn, index)
	Its completion.

*txnmon_txn_free*(txn)
	Free a client's copy.

# BUILDING A REQUEST

These need no error checks: the call that submits a request reports its faults.

*txnmon_request_new*(type), *txnmon_request_reset*(request, type), *txnmon_request_free*(request)
	Make one, empty it for the next transaction, and free it.

*txnmon_request_set_key*(request, key), *txnmon_request_set_job*(request, job), *txnmon_request_set_token*(request, token), *txnmon_request_set_origin*(request, origin)
	The key whose order it keeps, a name to find it by, a token that makes it safe
	to repeat, and who asked for it.

*txnmon_request_set_priority*(request, priority), *txnmon_txn_priority*(txn)
	From 1, which goes first, to 9. 0 is none: the work has its program's
	priority, or for a follow-on the one that its parent was given.

*txnmon_request_set_expires*(request, span)
	It is skipped unless it begins within so many milliseconds. 0 leaves that to
	its program.

*txnmon_request_set_suspect*(request, suspect)
	Say that a site which this one replaces may have run it. It is then in doubt
	if its program has *after_crash* = "hold".

*txnmon_request_add_record*(request), *txnmon_request_add_field*(request, name, value)
	Start a record, and add a field to the last one.

# ASKING THE SUBSYSTEM

These block. They connect when they need to, but never start a subsystem. The
caller frees each transaction that it is given.

*txnmon_client_new*(site), *txnmon_client_connect*(client), *txnmon_client_free*(client)
	Make a client, connect it ahead of need, and free it. A NULL site is
	$TXNMON_SITE, else the working directory.

*txnmon_client_message*(client)
	Why the last call failed.

*txnmon_client_submit*(client, request, id)
	Return once the transaction is on disk.

*txnmon_client_wait*(client, id, timeout, txn), *txnmon_client_call*(client, request, timeout, id, txn)
	Wait until it is finished or needs an operator; or submit it and then wait.
	Read its state to learn which.

*txnmon_client_read*(client, id, txn), *txnmon_client_find_token*(client, token, id)
	Give a transaction as it stands, or the id that a token was given.

*txnmon_client_follow*(client, seq, timeout, txn)
	Wait for the next completion after a seq.

*txnmon_client_batch_begin*(client, token), *txnmon_client_batch_add*(client, request), *txnmon_client_batch_publish*(client, first_id, count), *txnmon_client_batch_abandon*(client)
	Stream a batch, which is accepted whole or not at all.

# KEEPING MANY IN FLIGHT

*txnmon_client_send*(client, request), *txnmon_client_receive*(client, timeout, id), *txnmon_client_in_flight*(client)
	Submit without waiting, take the oldest answer, and count those to come. A
	transaction is on disk only once its answer says so.

*txnmon_client_keep_order*(client)
	Let no submission overtake a refused one.

*txnmon_client_descriptor*(client), *txnmon_client_events*(client)
	What to give *poll*(2).

# REMOTE WORK

*txnmon_client_claim*(client, type, lease, timeout, txn), *txnmon_client_claim_id*(client, id, lease, txn), *txnmon_client_claim_many*(client, wanted, lease, timeout, most, txns, count), *txnmon_txn_claim*(txn)
	Take work of a remote program, and give the text of its claim.

*txnmon_client_extend*(client, claim, lease), *txnmon_client_give_back*(client, claim)
	Start the lease again; or offer the work again, and count no attempt.

*txnmon_client_finish*(client, claim, outcome, message, outputs, state), *txnmon_client_retry_after*(client, claim, message, delay, state)
	End the attempt. The same answer may be given twice.

# BEING A SERVICE

*txnmon_service_open*(client, service), *txnmon_service_setting*(service, name, index), *txnmon_service_free*(service)
	Read the settings of the service that $TXNMON_SERVICE names.

*txnmon_service_count*(service, counter, change), *txnmon_service_report*(service, link, fault)
	Count its traffic, and report that with its state. A report is also its sign of
	life.

*txnmon_service_cursor*(service), *txnmon_service_store_cursor*(service, seq)
	Read and store the seq to follow completions from.

# RETURN VALUE

A call that asks the subsystem returns one of these. Later releases may append
others, which are failures too.

*TXNMON_OK*
	It did what was asked.

*TXNMON_INVALID*, *TXNMON_REFUSED*, *TXNMON_NOT_FOUND*, *TXNMON_DENIED*
	The input is bad; it is not possible now; there is no such transaction, token
	or name; this user may not. Nothing changed.

*TXNMON_UNREACHABLE*, *TXNMON_NO_SPACE*, *TXNMON_NO_MEMORY*
	No subsystem answers; the site's disk is nearly full; memory ran out. Nothing
	changed.

*TXNMON_UNAVAILABLE*
	The site waits for the database that it replicates to. Nothing changed.

*TXNMON_TIMED_OUT*
	The wait ended first. The transaction goes on.

*TXNMON_OUTCOME_UNKNOWN*
	The request may have been carried out. A token makes it safe to send again.

# SEE ALSO

*txnmon*(1), *refdata.cfg*(5)

The manual is in @docdir@. See _library.md_ for a client, and _handlers.md_ for
a module.
