refdata.cfg(5)

# NAME

refdata.cfg - the reference data of a txnmon site

# DESCRIPTION

The file says which monitors a site has, and which program handles each
transaction type. *txnmon check* reports every mistake in it, and *txnmon reload*
applies it.

The syntax is libconfig's, in UTF-8. A category is a list of entries:

```
N36 = ( { monitor = "MPASY2MON"; queue = "MPASY2MSGQ"; } );
N37 = ( { program = "IC130CLP3"; transactions = ["ISS", "RCV"];
          queue = "MPASY2MSGQ"; dedicated = "Y";
          module = "inventory.so"; } );
keep_days = 14;   # a setting of the site
```

A name is 1 to 64 ASCII letters, digits or \_ . - $ # @, and matches in any case.
A flag is true, false, "Y" or "N". A time is in seconds, and may have a fraction.
A command is a list of an executable and its arguments, which no shell reads.
Paths are relative to the site. @include "FILE" sets a file's text in its place.

Below, a default follows its setting. Every category is optional.

# THE SITE

*N36*, *N37*, *single_monitors*, *layouts*, *flows*, *jobs*, *services*, *lines*, *bridges*
	The categories.

*end_of_day*
	One entry, for the nightly routine.

*master_files*
	A list with the name of each text file, and an entry for each typed file.
	Where given, a handler's use of any other master file is an error. An entry
	has *file*, its name; *layout*; and *key*, a list of fields. The key defaults
	to the K lines of a DDS layout. Without one, records are numbered from 1.

*logical_files*
	Second keys of typed files. An entry has *file*, its name; *over*, the typed
	file; *key*, a list of fields; and *unique* = false.

*keep_days* = 7, *token_days* = 36500
	How long finished work is kept; how long its token outlasts it, which by
	default is for good. What an operator edited, skipped or resolved stays.

*journal* = "journal"
	The journal's folder, best on another disk than the store's. It may not be the
	site's folder, nor be in _store_, _run_, _logs_, _backups_ or a backup.

*journal_days* = 400
	How long the journal's history is kept. What the newest backup needs is kept
	longer.

*stop_grace* = 10
	How long an immediate stop waits for the running transaction, and a cancel for
	a service to end.

*min_free_mb* = 64, *warn_free_mb* = 256
	With fewer MiB free on the store's disk, new work is refused; or it is a fault.

*max_wait* = 900
	Work that has waited longer is a fault. 0 is no limit.

*max_lock_wait* = 60
	A longer wait for a locked record is a fault, as is one longer than *max_wait*.
	0 is no limit.

*alert*, *alert_timeout* = 60
	A command that runs when a fault begins or clears; how long it may take.

*submit_group*, *reader_group*, *operator_group*
	The Unix groups that may submit, may only look and query, and may operate,
	besides the site's owner.

*metrics_file*, *metrics_interval* = 15
	A path that ends in .prom, where the metrics are written; how often.

*replication* = { database; name; takeover_after = 10; }
	The libpq connection string of a database that gets each commit; the name that
	a primary and its standbys share; for how long the primary may be silent before
	a standby takes over. That is at least 0.5, or 0 to leave it to an operator.

# N36

Multi-transaction monitors. MPASYNCMON on MPASYNCMSGQ always exists.

*monitor*, *queue*
	Its name, and that of its message queue. Both are required.

*description*
	What the operator sees.

*autostart* = true
	Whether *txnmon start* initiates it.

*workers* = 1
	The most workers. More start when all are busy, and idle ones retire.

# N37

Programs. Each also takes the settings of EVERY PROGRAM.

*program*, *transactions*
	Its name, and the types that it handles. Both are required.

*queue* = "MPASYNCMSGQ"
	Where its transactions wait.

*dedicated* = "N"
	Keep it open between transactions. A command cannot be dedicated.

*description*
	A line for people.

# SINGLE_MONITORS

Single-transaction monitors. Each keeps one program open, and also takes the
settings of EVERY PROGRAM.

*monitor*, *file*, *transaction*
	Its name, that of its transaction file, and its type. All are required.

*poll* = 60, *wake* = true
	The wait between reads; whether a new record ends it.

*description*, *autostart* = true, *workers* = 1
	As in N36.

# EVERY PROGRAM

*module*, *coprocess*, *command*
	Its handler, which is exactly one of these: a shared object, as in
	*libtxnmon*(3); a command that stays, and answers a line of JSON for each
	transaction; or a command that runs once for each, and exits with 0 for done
	or 75 for a retry.

*remote* = false, *claim_group*, *max_wait*
	A remote program has no handler. Operators and that group claim its work,
	which is a fault once it has been unclaimed for so many seconds. See
	_remote.md_.

*fields*
	Fields that each record must have. They are checked at submission.

*environment*
	Variables for the handler, as ["NAME=value"].

*input_only* = false
	A command gets no variable for a field, so that fields may be of any size.

*layout*
	A layout's name. A command then reads fixed-width records in place of JSON.

*assign*
	A list of groups, each with the *name* after a COBOL program's ASSIGN TO, and the
	typed or logical *file* that its file statements then work on. Only for a module.

*record_encoding*
	The encoding of the text in a COBOL program's records of typed files. The
	default is "ISO-8859-1" for file statements, and "UTF-8" for calls.

*main* = false
	The module is a COBOL main program, which knows nothing of txnmon. Each run is
	one transaction, and its USING items are the first record in *layout*.

*rejected_status* = _N_
	The exit status of a command, or the return code of a main program, that means
	rejected. There is no default.

*max_return_code* = 0
	The highest return code with which a main program is done. The code is the
	output *return_code*.

*timeout* = 3600
	How long an attempt may take before the handler and its children are ended.
	Waits for records do not count. A main program has none by default.

*reads*
	Master files that a module or a coprocess only reads, so it always shares their
	records. A write to one fails the attempt.

*writes*
	Master files that a module or a coprocess may write, so it never shares their
	records.

*lock_wait* = 3600
	How long an attempt may wait for one record. It then ends as after a timeout.

*max_rate*
	The most attempts begun in a second, over all its workers. It may have a
	fraction.

*expires*
	Seconds after which its work is skipped if it has not begun, unless it was
	given an expiry of its own.

*priority* = 5
	The priority of its work that is given none, from 1, which goes first, to 9.

*retries* = 10, *retry_delay* = 1, *retry_max_delay* = 300
	Further attempts after a retry outcome, a crash or a timeout; the first delay,
	which doubles each time; the longest. Jitter adds up to a quarter to a delay.

*after_crash* = "retry"
	"hold" leaves an interrupted transaction in doubt, for an operator to decide.
	That is the default for a *command*, and for a COBOL program once it has
	opened an unassigned file for writing.

*on_failure* = "block"
	Later transactions with a failed one's key wait; "continue" lets them pass.

# LAYOUTS

The places and types of the fields in a record.

*layout*, *fields*
	Its name, which is required, and an entry for each field from left to right.

*copybook*, *dds*
	In place of *fields*, the path of a COBOL copybook, or of the DDS of a
	physical file.

*record*
	The record or group of the copybook to use, or a list of records that share
	their bytes.

*compiler*, *binary_size*
	What stored the copybook's numbers: "z/OS", "IBM i" or "GnuCOBOL"; and the
	sizes of binary ones, if not its usual: "2-4-8", "1-2-4-8" or "1--8".
	With no *compiler*, a copybook is read as for z/OS. Where another compiler's
	bytes could then be misread with no error, *--format fixed* and a program's
	*layout* are refused, and the message names the setting to add.

*aliases* = false
	Whether a field of the DDS is named by its ALIAS.

*source_folders*
	More folders in which to find what COPY, REF and REFFLD name.

*unit*
	Whether widths count "bytes" or "characters". It is bytes by default if the
	layout has a number, a binary field or length words.

*decimal_mark* = ".", *thousands_separator*
	How a delimited file writes its numbers.

*floats*, *blanks*
	For each field that does not say.

*after_table*
	Whether a field after a table with a counter "moves" up to the last occurrence
	in use, or "stays" after the whole table. A layout that lists such a field
	needs it. For a copybook, *compiler* gives the default.

*length_word* = "none"
	What stands before each record of a file: "rdw", "bdw", "gnucobol",
	"rdw little-endian", "xcom", "4 big-endian", "4 little-endian",
	"2 big-endian" or "2 little-endian". With "implied", nothing does, and a
	record is as long as its type and count need.

*block_size* = 27998
	The most bytes in a block that is written with "bdw".

*type_field*, *record_types*
	The field whose value tells a record's type, and an entry for each type.

## A field

*name*, *required* = false
	Its name, which all but a filler need; whether an empty value is refused.

*type* = "text"
	Or "varying", "national", "zoned", "packed", "binary", "edited", "float",
	"date", "time", "timestamp", "bytes" or "filler".

*offset*
	Where it starts, from 0. By default, where the field before it ends.

*occurs*, *depending_on*
	How often it is repeated, and the earlier field that says how many of those a
	record has.

*width*
	Required of text, bytes, a float and a filler. A binary field may give its
	bytes.

*length*
	Required of varying and national text: its most characters.

*justified* = false
	Whether text or national text is at the right.

*digits*, *decimals* = 0, *signed* = true
	Of a number. The digits are required, and include the decimals.

*zeros_before* = 0, *zeros_after* = 0
	Zeros that are implied between the point and the digits, as by COBOL's P.

*sign* = "trailing"
	Of a zoned number, also "leading", "trailing separate" or "leading separate".
	Of a packed one, also "none".

*point*, *blank_when_zero* = false
	Of a zoned or edited number: the "." or "," that it holds, and whether zero is
	written as blanks.

*picture*
	Required of an edited number, such as "ZZ,ZZ9.99-".

*byte_order* = "big-endian", *full_range* = false
	Of a binary number, and the order of varying and national text too. With the
	full range, its bytes limit it and not its digits.

*floats*
	Of a float: "ibm", "ieee big-endian" or "ieee little-endian". It or its layout
	must say.

*blanks* = "refused"
	Of a field whose bytes are all blanks, and a value too. Or "empty" or
	"number".

*format*, *first_year*, *packed* = false
	Of a date, a time or a timestamp. The format, such as "CYYMMDD" or "hh.mm.ss",
	is required. A year of two digits is one of the hundred that start at the
	first year.

## A record type

*value*
	Required: the text, or list of texts, that the type field has in such a record.

*layout*, *group*
	An earlier layout that has its fields, or the group of the copybook that does.

*skip* = false, *width*
	Whether such records are passed over, and the least width that they have.

# FLOWS

Graphs of steps, which are submitted as one transaction.

*flow*, *steps*
	Its transaction type, and an entry for each step. Both are required.

*description*
	A line for people.

## A step

*step*, *transaction*
	Its name, and a type that a program handles. Both are required.

*after*
	The steps that must finish first.

*outputs*
	The handler's outputs that later steps are given.

*when*
	As { approved = "Y"; }. Unless the data object has those values, the step is
	passed over.

*undo*
	The type that compensates for it, if the flow is rejected or given up.

# JOBS

Work by the calendar.

*job*
	Its name, which is required.

*schedule*
	Five fields as in *crontab*(5). The day of the month may also be L, L-2 or LW,
	and the day of the week 5L.

*at*
	In place of a schedule, the time of its only run, as "2027-03-01 22:00".

*timezone*
	A name of the tz database, in place of the subsystem's zone.

*transaction*, *key*, *fields*
	The type or flow to submit, its key, and its fields as ["NAME=value"].

*action*, *timeout* = 86400
	In place of a transaction, the words of a *txnmon*(1) command; how long it may
	take.

*missed* = "once"
	One run makes up for missed times; "skip" only records them.

*user*
	Who it runs as, in place of the subsystem's user.

*description*
	A line for people.

# END_OF_DAY

*drain*
	The monitors to stop for the night, in order. By default it is all of them.

*backup* = "backups"
	The folder that gets a dated backup for each night.

*keep_backups* = 7
	How many of those are kept; 0 for all. No other folder is removed.

*run*
	The night's transaction types or flows, in order.

*closed_on*
	The days that the business date passes over, such as "sat", "2027-03-26" and,
	for every year, "12-25".

# SERVICES

Long-running commands, which the subsystem supervises.

*service*, *command*
	Its name, and what it runs in the foreground. Both are required.

*description*, *autostart* = true, *environment*
	As for a monitor and a program.

*watchdog*
	Where given, it is killed and started again after so long without a report.

# LINES

Persistent lines to NATS. Each also takes the settings of EVERY CONNECTOR.

*line*, *url*, *subject*, *transactions*
	Its name; the server, or a list of them; the subject, where requests come on
	SUBJECT.call; and the types that it accepts. All are required, except that
	*claims* may stand in for *transactions*.

*claims*
	The remote types that may be claimed on SUBJECT.claim.

*credentials*
	A NATS credentials file.

*tls* = false, *tls_ca*, *tls_certificate*, *tls_key*
	Whether to insist on TLS; the authorities that may sign the server's
	certificate; the line's own certificate and key.

*stream*, *partitions*, *take*, *replicas* = 3
	For several machines: the stream that they share, how many partitions it has,
	which of them this site takes, and how many servers keep it.

# BRIDGES

Bridges to PostgreSQL. Each also takes the settings of EVERY CONNECTOR.

*bridge*, *database*
	Its name, and a libpq connection string. Both are required.

*transactions*, *publish*
	The types that it takes from the outbox; those whose completions it writes to
	the results, whoever submitted them.

*rescan* = 60
	The time between looks at the outbox when no notification comes.

# EVERY CONNECTOR

*description*, *autostart* = true, *environment*, *watchdog* = 60
	As for a service. A watchdog of 0 is none.

*keepalive* = 30
	The time between checks that the server answers.

*reconnect_delay* = 1, *reconnect_max_delay* = 60, *reconnect_limit*
	The first delay after a failed connection, which doubles each time; the
	longest; how often in a row it is tried before the connector is in error.

# SEE ALSO

*txnmon*(1), *libtxnmon*(3)

The manual is in @docdir@. See _reference-data.md_ for the syntax, the warnings
and the limits. It leads to a page for each category.
