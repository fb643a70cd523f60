/* The module's three entry points: they start the COBOL runtime, call the program, and end both. */
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "txnlib/cobol/file.h"
#include "txnlib/cobol/item.h"
#include "txnlib/cobol/main_program.h"
#include "txnlib/cobol/outside.h"
#include "txnlib/cobol/resident.h"
#include "txnlib/model/text.h"

_Static_assert(sizeof resident.area.key >= LIMIT_KEY, "TXNMON-KEY holds any key");

/* The line becomes the end of the crashed attempt's error output. */
static void explain_exit(void)
{
    if (!resident.is_main && ((resident.txn && !resident.txn->is_ended) || resident.opening))
        fputs("txnmon: the COBOL program ended by STOP RUN or a runtime error; it must set an "
              "outcome and end with GOBACK, unless it has main = true\n",
              stderr);
}

static void start_runtime(void)
{
    /* libcob would end the worker on SIGPIPE. Its other handlers close the program's files. */
    struct sigaction broken_pipe;
    sigaction(SIGPIPE, NULL, &broken_pipe);
    cob_init(0, NULL);
    sigaction(SIGPIPE, &broken_pipe, NULL);
    atexit(explain_exit);
}

static int refuse(txnmon_program *program, const char *cause)
{
    if (!*program->message)
        txnmon_program_set_message(program, cause);
    cob_tidy();
    return 1;
}

int txnmon_program_open(txnmon_program *program, void **state)
{
    (void)state;
    start_runtime();
    /* A CALL finds only global symbols: those of this library, and the module's subprograms. */
    void *module = program->object;
    struct link_map *loaded;
    if (dlinfo(module, RTLD_DI_LINKMAP, &loaded) < 0 ||
        !dlopen(loaded->l_name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        return refuse(program, dlerror());
    resident.program = program;
    resident.is_main = program->is_main;
    if (resident.is_main) {
        main_program_open(program);
        return 0;
    }
    char cause[160];
    resident.process = cob_resolve(program->name);
    if (!resident.process) {
        snprintf(cause, sizeof cause, "it has no PROGRAM-ID %s, which is the program's name",
                 program->name);
        return refuse(program, cause);
    }
    resident.close = dlsym(module, "TXNMON__CLOSE");
    int (*open)(void) = dlsym(module, "TXNMON__OPEN");
    resident.opening = program;
    int code = resident_call(open);
    resident.opening = NULL;
    snprintf(cause, sizeof cause, "TXNMON-OPEN ended with RETURN-CODE %d", code);
    return code == 0 ? 0 : refuse(program, cause);
}

static void describe(struct txn_area *area, const txnmon_txn *txn)
{
    area->outcome = ' ';
    area->status = STATUS_OK;
    item_digits(area->id, sizeof area->id, txnmon_txn_id(txn));
    item_digits(area->attempts, sizeof area->attempts, txnmon_txn_attempts(txn));
    item_digits(area->record_count, sizeof area->record_count, txnmon_txn_record_count(txn));
    item_pad(area->type, sizeof area->type, txnmon_txn_type(txn));
    for (size_t i = 0; i < sizeof area->type; i++)
        area->type[i] = text_upper(area->type[i]);
    item_pad(area->key, sizeof area->key, txnmon_txn_key(txn));
    area->stopping = 'N';
    area->rerun = txnmon_txn_rerun(txn) ? 'Y' : 'N';
    item_pad(area->business_date, sizeof area->business_date, txnmon_txn_business_date(txn));
}

enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn)
{
    (void)state;
    if (resident.is_main) {
        resident.txn = txn;
        files_begin_attempt();
        enum txnmon_outcome outcome = main_program_run(txn);
        resident.txn = NULL;
        return outcome;
    }
    if (key_looks_padded(txnmon_txn_key(txn))) {
        char cause[160];
        snprintf(cause, sizeof cause, KEY_LOOKS_PADDED, txnmon_txn_key(txn));
        txnmon_txn_set_message(txn, cause);
        return TXNMON_FAILED;
    }
    describe(&resident.area, txn);
    resident.txn = txn;
    outside_begin();
    files_begin_attempt();
    bool was_stopped = !resident_process();
    files_end_attempt(resident.area.outcome == 'D' && txn->report.state != TXNMON_STATE_FAILED,
                      was_stopped);
    resident.txn = NULL;

    switch (resident.area.outcome) {
    case 'D':
        return TXNMON_DONE;
    case 'R':
        return TXNMON_RETRY;
    case 'F':
        return TXNMON_FAILED;
    case 'X':
        return TXNMON_REJECTED;
    default:
        txn->operations->fail(
            txn->attempt, "the program set no outcome; SET TXNMON-DONE, "
                          "TXNMON-RETRY, TXNMON-FAILED or TXNMON-REJECTED TO TRUE before GOBACK, "
                          "or set main = true on a program that knows nothing of txnmon");
        return TXNMON_FAILED;
    }
}

/* cob_tidy() closes the files that the program leaves open. */
void txnmon_program_close(void *state)
{
    (void)state;
    resident_call(resident.close);
    cob_tidy();
}
