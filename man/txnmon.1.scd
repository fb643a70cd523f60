txnmon(1)

# NAME

txnmon - submit transactions, and operate the monitors that process them

# SYNOPSIS

*txnmon* [*--site* _DIR_] _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*txnmon* *--version*

# DESCRIPTION

txnmon stores each transaction on disk, hands it to the program for its type,
and keeps the completion. Transactions with one key are processed in order. A
_site_ is a folder with a *refdata.cfg*(5), which names the monitors and their
programs.

A command that needs the store also works for the site's owner while the site
is stopped. Monitor, queue, file, type and field names match in any letter case.
Keys and values are exact UTF-8.

# OPTIONS

*--site* _DIR_
	The site, before or after the command.

*--help*
	List the commands or, after one, explain it with an example.

*--version*
	Print the version, the store format and the optional parts that were built. It
	takes *--json*.

A command that takes *--json* prints one object a line. Later releases may add
members. Output without it is for people, and may change.

# COMMANDS

## Setting up

*init* [*--sample* | *--sample-night*]
	Write a new site to fill in, a working sample, or a sample whose night is a
	plain COBOL batch program. It overwrites nothing.

*check* [*--layout* _LAYOUT_] [*--json*]
	Report every mistake in the reference data. It needs no subsystem. With
	*--layout*, print the offset, width and type of each of that layout's fields.

*reload* [*--json*]
	Apply changed reference data. On any mistake the subsystem keeps the old.

*try* _TYPE_ [*--key* _KEY_] [_NAME_=_VALUE_...] [*--under* _TOOL_] [*--json*]++
*try* *--id* _ID_ [*--under* _TOOL_] [*--json*]
	Run a handler here, on a new or a stored transaction, and print the writes
	that it would make. It commits nothing, but effects outside the master files
	are real. _TOOL_ is gdb, valgrind or the like.

*compare* _FILTER_... *--refdata* _FILE_ [*--allow-effects*] [*--json*]
	Run finished transactions again with the programs of _FILE_, on the master
	files as they then stood. Print each record, output, follow-on and outcome
	that would differ, and exit with 4 if any does. It commits nothing. The
	handlers run in a sandbox of *bwrap*(1), which drops their writes to files
	and lets them reach no socket or queue. *--allow-effects* runs them without.

*bridge-sql*
	Print the PostgreSQL schema for a bridge.

*start* [*--foreground*] [*--no-autostart*] [*--new-journal*] [*--json*]
	Start the subsystem with its *autostart* monitors and services, or with none,
	and return when they are ready. After a crash it initiates exactly those that
	were started. Handlers get this command's environment. *--foreground* runs
	the subsystem here until it is stopped. *--new-journal* goes on although the
	journal is missing, damaged or another store's, and says what may be missing.

*start* *--standby* [*--from* _BACKUP_] [*--foreground*] [*--json*]
	Make the site a standby of the one that its setting *replication* names, and
	start it. It begins from _BACKUP_, from its own store, or from the start of
	the journal in the database. A store that it replaces is kept aside.

*stop* [*--night*|*--immediate*] [*--json*]
	Stop the monitors, the services and the subsystem, and return when every
	process is gone. See STOPPING.

*takeover* [*--alone* *--reason* _TEXT_] [*--json*]
	Make this standby the primary, and return when its monitors are ready. A
	live primary first finishes the work in hand, and becomes a standby.
	Interrupting the command withdraws the request. *--alone* starts this site
	as a primary without its database: you vouch that no other site is the
	primary or can become it. Your name, the time and the *--reason* are stored.

## Monitors

*menu*
	Initiate, cancel, watch and repair, on a full screen. F1 gives help.

*initiate* _NAME_...|*--all* [*--json*]
	Start monitors and services, and the subsystem where needed.

*cancel* _NAME_...|*--all* [*--night*|*--immediate*] [*--no-wait*] [*--json*]
	Stop monitors and services, and say how much is left. *--no-wait* returns
	once the stop is stored. See STOPPING.

*send* _QUEUE_ SHUTDOWN|SHUTDOWNNIGHT [*--json*]++
*send* _FILE_ '\*\*EOF$' [*--json*]
	Send a stop message to a started monitor, and return once it is stored.

*reopen* _PROGRAM_|*--all*
	Close a resident program between two transactions, so that the next one runs
	its new version; *--all* takes every resident program. If the new version
	cannot be opened, exit 1 with the cause, and leave the old one open.

## Submitting

*submit* _TYPE_ [_OPTION_...] [_NAME_=_VALUE_...]++
*submit* [_TYPE_] *--file* _FILE_ [_OPTION_...] [_READING_...]++
*submit* *--stream* [_OPTION_...]
	Submit one transaction, a file or a stream, and print the ids once they are on
	disk. A file, or - for a pipe, is a batch: it is accepted whole or not at all.
	A stream has a line of {"type", "key", "job", "token", "records": [{...}]} for
	each transaction; a bad line ends it, and the earlier ones stand.

	*--key* _KEY_
		Keep the order of all that has this key.

	*--job* _NAME_
		A name to find the work and its messages by.

	*--token* _TOKEN_
		Make it safe to submit this again: a repeat gives the first id.

	*--expires* _SECONDS_
		Skip it if it has not begun so long after it is accepted, or is due.

	*--priority* _N_
		From 1, which goes first, to 9. The default is the program's, or 5.

	*--at* _TIME_, *--after* _SECONDS_
		Run it at a time, such as 22:00, or this much later.

	*--wait* [*--timeout* _SECONDS_]
		Go on as *wait* does.

	*--line* _NAME_
		Publish to a line's stream, for whichever site takes the key.

	*--type-field* _NAME_
		The field with each row's type, in place of _TYPE_.

	*--token-field* _NAME_
		The field with each row's token. Rows with a known one are left out.

	*--group*
		Make one transaction of each key's rows.

	*--again*
		Accept a file that was loaded before.

	*--json*
		Print JSON.

*wait* _ID_...|*--idle* [*--timeout* _SECONDS_] [*--json*]
	Wait until each transaction is finished, held, in doubt or blocked behind such
	a one, or until no started monitor has work to do. _FIRST_-_LAST_ is a range
	of ids.

*load* _MASTER_ *--file* _FILE_ [_READING_...] [*--replace*|*--append*] [*--value-field* _NAME_] [*--over-waiting*] [*--reason* _TEXT_] [*--json*]
	Fill a master file from a file, all at one moment. *--replace* drops the
	records that the file lacks, and *--append* replaces none. A typed file brings
	its own layout and key. A text file needs a key field, unless the columns are
	_key_ and _value_; without a value field, the value is the whole row as JSON.
	It is refused while a program that has written the file has unfinished work,
	unless *--over-waiting* says that the work is to be posted on top. It waits for
	running handlers that hold one of its keys.

*convert* _MASTER_ [*--dry-run*] [*--drop-fillers*] [*--reason* _TEXT_] [*--json*]
	Rewrite a master file for its changed definition in _refdata.cfg_, matching
	fields by name, and put that in force. It changes every record or none, and
	refuses to lose a value. Bytes of a filler that are not blank count as one,
	unless you give *--drop-fillers*.

*delete* _MASTER_ _KEY_ *--reason* _TEXT_ [*--over-waiting*] [*--json*]
	Delete one record. *loads* keeps it.

*clear* _MASTER_ *--reason* _TEXT_ [*--over-waiting*] [*--json*]
	Delete every record, at one moment. *loads* keeps them.

*reverse* _ID_...|*--batch* _N_|*--load* _N_ [*--add-back* _FIELD_,...] [*--dry-run*] *--reason* _TEXT_ [*--json*]
	Put back what that work wrote, with its follow-ons and flow steps, as a new
	load. It is all or nothing, and is done only once. It is refused while any
	of the work is unfinished, and where later work changed the same record,
	unless *--add-back* names the numeric fields to correct by their difference.
	A text file's one field is *value*. *--dry-run* prints what would change,
	and needs no reason. Effects outside the store stay.

## Looking

*status* [*--json*]
	The subsystem, the monitors with their counts, and the services.

*health* [*--max-wait* _SECONDS_] [*--timeout* _SECONDS_] [*--json*]
	The worst fault. As with a Nagios plugin, the exit status is 0 for none, 1 for
	a warning, 2 for a critical fault or a stopped subsystem, and 3 if it cannot
	tell. The options replace the site's *max_wait*, and a timeout of 10.

*show* _ID_ [*--json*]
	One transaction: its records, what it changed, its attempts and repairs, what it
	waits for, and whom it keeps waiting. A purged one is read from the journal.

*locks* [*--json*]
	Each wait for a locked record of a master file: the waiter, the holder, the
	seconds so far, the file and the key.

*list* [_FILTER_...] [*--after* _ID_] [*--limit* _N_] [*--csv*|*--json*]
	Transactions, by id.

*journal* [_OPTION_...] [*--csv*|*--json*]
	Each change of a master file's record, oldest first: its entry, time,
	transaction, user and program or load, and the record before and after.

	*--file* _FILE_, *--key* _KEY_
		Only this master file, or the record with this key.

	*--id* _ID_, *--batch* _N_, *--load* _N_
		Only what this transaction, batch or load changed.

	*--from* _TIME_, *--to* _TIME_
		Only this period. A date stands for the whole day.

	*--business-date* _DATE_
		Only what that day's transactions and loads changed.

	*--after* _ENTRY_, *--limit* _N_
		Only those with a higher entry; only the first _N_.

	*--follow*
		Go on printing them as they come, also through a restart.

*messages* [*--follow*] [*--job* _JOB_] [*--business-date* _DATE_] [*--after* _SEQ_] [*--json*]
	Completion messages, by seq. Following goes on through a restart.

*batches* [_N_ [*--rejected*]] [*--json*]
	What has become of every row of each batch, or of one. *--rejected* prints the
	rejected rows with their reasons, to be corrected and submitted again.

*loads* [_N_] [*--json*]
	The loads of master files, or the rows of one with the values before.

*jobs* [_JOB_] [*--next* _N_ [*--from* _TIME_]|*--hold*|*--release*|*--run*] [*--json*]
	The scheduled jobs, or the next due times of one. It also holds one,
	releases it or runs it now.

*log* [*--follow*] [*--last* _N_] [_MONITOR_|_SERVICE_] [*--json*]
	Events, and what handlers and services printed. It needs no subsystem.

*wrkmsgq* _QUEUE_ [*--limit* _N_] [*--json*]
	What waits on a message queue.

*dsppfm* _FILE_ [*--from* _KEY_] [*--limit* _N_] [*--as-of* _TIME_|*--business-date* _DATE_] [*--csv*|*--json*]
	A master file or a logical file in key order, or the unfinished records of a
	transaction file. A key of several fields is joined with /.

*unload* _MASTER_ [*--to* _FILE_] [*--format* csv|jsonl|fixed] [*--encoding* _NAME_] [*--as-of* _TIME_|*--business-date* _DATE_]
	One moment of a master file or a logical file, as *load* reads it back. _FILE_
	must be new, and appears only when it is whole.

*sql* _QUERY_ [*--as-of* _TIME_|*--business-date* _DATE_] [*--csv*|*--json*]
	Runs one SELECT, which sees one moment and changes nothing. Each master file
	and logical file is a table, and so are *transactions*, *journal*, *tables* and
	*columns*. Its arithmetic is exact. A _QUERY_ of *-* is read from standard
	input. See _sql.md_ in the manual.

	With *--business-date*, *dsppfm*, *unload* and *sql* read the close
	of that business day.

	With *--as-of*, these three commands read the master files as they were at
	_TIME_, such as 17:30 (the latest that has passed), "yesterday 18:00" or
	2027-03-28T06:30:05.25Z. A future time, a date alone and a time before the
	journal's start are refused. So are transaction files and the table
	*transactions*. See _past.md_ in the manual.

*metrics*
	Counts and timings in the Prometheus text format.

*help* [_COMMAND_]
	The commands, or the options of one with an example.

## Repair

Ids are changed all or none. A filter ignores the transactions that the
action does not apply to. The reason is kept, with who and when.

*retry* _ID_...|_FILTER_... [*--reason* _TEXT_] [*--json*]
	Run failed or in-doubt transactions again, each in its place.

*skip* _ID_...|_FILTER_... [*--go-on*] [*--reason* _TEXT_] [*--json*]
	Give transactions up for good, and let the rest of their keys pass. A flow's
	step that others follow needs *--go-on*, which lets those run without it.

*resolve* _ID_...|_FILTER_... [*--reason* _TEXT_] [*--json*]
	Mark in-doubt transactions as done, because their work did happen.

*hold* _QUEUE_|_ID_...|_FILTER_... [*--reason* _TEXT_] [*--json*]
	Keep transactions, or a whole queue, from running.

*release* _QUEUE_|_ID_...|_FILTER_... [*--reason* _TEXT_] [*--json*]
	Let held transactions, or a held queue, run.

*interrupt* _ID_...|_FILTER_... [*--reason* _TEXT_] [*--json*]
	End running transactions as failed, and drop their writes. Under
	*after_crash* = "hold" they are in doubt.

*edit* _ID_ [*--record* _N_] [*--key* _KEY_] [*--remove* _NAME_] [*--reason* _TEXT_] [_NAME_=_VALUE_...] [*--json*]
	Correct a transaction's key or fields. Its state stays as it is. Records count
	from 1.

*edit* _ID_...|_FILTER_... *--priority* _N_ [*--reason* _TEXT_] [*--json*]
	Give unfinished transactions another priority.

## Remote work

*claim* [_TYPE_] [*--key* _KEY_] [*--id* _ID_] [*--lease* _SECONDS_] [*--timeout* _SECONDS_] [*--json*]
	Take a transaction of a remote program, and show it with its claim. If there
	is none, exit with 3. The lease is 300 seconds by default. See _remote.md_.

*extend* _CLAIM_ [*--lease* _SECONDS_]
	Start the lease again.

*finish* _CLAIM_ *--outcome* _OUTCOME_ [*--message* _TEXT_] [*--retry-after* _SECONDS_] [_NAME_=_VALUE_...] [*--json*]
	End it as done, retry, failed or rejected, with those outputs. If the claim
	has lapsed, exit with 1.

*give-back* _CLAIM_
	Offer it again at once, and count no attempt.

## Care of the store

*backup* _DIR_ [*--json*]
	Copy the store and the reference data to a new or empty folder, and verify
	the copy, while the site works.

*restore* [_BACKUP_] [*--journal* _DIR_ [*--until* _TIME_]] [*--json*]
	Restore a backup into an empty site. *--journal* rolls it forward through the
	journal in _DIR_, which it only reads, to the last commit or to *--until*. A
	journal that goes back to the site's first start needs no backup. New ids are
	beyond any that were lost.

*replay* _LINE_ _TIME_
	Have a restored site take a stopped line's partitions again from that time.

*set-aside* _LINE_ [*--skip* _N_|*--retry* _N_] [*--json*]
	List the messages of a line's stream that this site could not accept; or give
	one up, or offer it again, so that its key goes on. _N_ may be *all*.

*verify* [*--json*]
	Check a copy of the store and the whole journal for damage, and compare the
	journal and each bridge's tables with the site. Damage or a difference gives exit status 5.

*export* [_FILE_]
	Write the whole store as JSON Lines, to a new file or to standard output.

*import* [_FILE_] [*--json*]
	Read an export into an empty site, all or nothing.

*purge* [*--days* _N_] [*--compact*] [*--journal-before* _TIME_ [*--force*]] [*--json*]
	Remove the work that finished more than _N_ days ago, or *keep_days*.
	*--compact* also shrinks the store's files, which pauses the site.
	*--journal-before* removes the journal's history before _TIME_, or *now*, and
	alone it removes no work. It stops at what the newest backup needs, unless
	*--force* is given.

*end-of-day* [*--force*|*--abandon*] [*--json*]
	Drain, back up, run the night's work, purge, and advance the business date; or
	continue from where that stopped.
	*--force* goes on past failed and in-doubt work, and *--abandon*
	gives up an unfinished one.

*business-date* [*--history*|*--set* _DATE_ *--reason* _TEXT_ [*--force*]] [*--json*]
	Show the business date, or list every business day. *--set* closes the open
	day without a night, and opens _DATE_. *--force* lets it go back past a date
	that has postings, or more than 31 days ahead. A _DATE_ is such as 2027-03-01
	or "1 Mar 2027"; or yesterday, today or tomorrow; or last, the business day
	before the open one.

# FILTER

A transaction must match all that are given.

*--state* _STATE_
	One of waiting, running, held, done, rejected, failed, in_doubt and skipped.
	Blocked and
	delayed transactions are waiting.

*--type* _TYPE_, *--key* _KEY_, *--job* _JOB_, *--batch* _N_
	Its type, key, job name or batch.

*--queue* _QUEUE_
	Its queue or transaction file, or the monitor of that.

*--business-date* _DATE_
	The business day in which it completed, or the open one if it has not.

*--origin* _ORIGIN_
	Its origin, or the first words of that, such as the name of a line or a bridge.

*--from* _TIME_, *--to* _TIME_
	When it was accepted. Both ends are included, and a date alone stands for all
	of that day.

# READING

These options say how a file is read.

*--key-field* _NAME_
	The field with each row's key. Several are joined with /.

*--format* csv|jsonl|fixed
	The file's format.

*--layout* _LAYOUT_
	The fields' places and types, from the reference data.

*--encoding* _NAME_
	An iconv name or a CCSID, in place of UTF-8.

*--separator* _CHARACTER_
	One of comma, semicolon, tab and bar, or a character.

*--decimal-mark* _MARK_
	One of point and comma, for a delimited file with a layout whose numbers do not
	show it.

*--header-line* _N_, *--fields* _NAME_,...
	The line with the columns' names; or the names, for a file without them.

*--skip-first* _N_, *--skip-last* _N_
	Leave out so many records at that end, such as a trailer or a row of totals.
	0 says that there is none to leave out.

*--trim*, *--no-trim*
	Drop the blanks around each value; or keep them around a key or a token, which
	is otherwise refused.

*--expect-count* _N_, *--expect-sum* _FIELD_=_VALUE_
	Refuse the file unless it has so many rows, or the field adds up to this.

*--dry-run*
	Check the file and show how it is read, but store nothing.

# STOPPING

A plain stop, SHUTDOWN or \*\*EOF$
	Finishes all that was accepted before the stop.

*--night* or SHUTDOWNNIGHT
	Finishes later arrivals too, until nothing can run.

*--immediate*
	Finishes the running transaction, within the site's *stop_grace*.

None waits for held, blocked or delayed work. What is left stays on disk.

# EXIT STATUS

*0*
	Success, which includes asking for a state that is already reached.

*1*
	Refused, with nothing changed.

*2*
	Bad usage, reference data or input.

*3*
	Timed out.

*4*
	Accepted, but not all done.

*5*
	The subsystem is unreachable, or the outcome is unknown.

# ENVIRONMENT

*TXNMON_SITE*
	The site, where no option names it. Without either it is the working
	directory.

*NO_COLOR*
	If it is set, tables have no colour.

# EXAMPLE

```
txnmon init --sample && txnmon start
txnmon submit ISS --file day.csv --key-field StockCode --wait
txnmon dsppfm STOCK
txnmon stop
```

# SEE ALSO

*refdata.cfg*(5), *txnmond*(1), *txnmon-cobc*(1), *libtxnmon*(3)

The manual is in @docdir@. See _commands.md_ for the members of the JSON,
_submitting.md_ for files, and _handlers.md_ for writing a program.
