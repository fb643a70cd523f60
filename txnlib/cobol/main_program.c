#include "txnlib/cobol/main_program.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "txnlib/cobol/call.h"
#include "txnlib/cobol/native.h"
#include "txnlib/cobol/unassigned.h"

enum {
    MOST_ITEMS = 192, /* of a USING phrase, in GnuCOBOL */
};

static struct {
    /* From main_entry.awk. The sizes end with 0, and -1 is an item that has no bytes of its own. */
    int (*entry)(void *, ...);
    const int *sizes;
    bool ebcdic_signs;
    unsigned max_return_code;
    unsigned rejected_status;

    txnmon_txn *txn; /* only during the run */
    pid_t process;
    char *parameters;
    bool is_ending;
    int return_code;
    jmp_buf end;
} run;

static void fail(const char *cause)
{
    run.txn->operations->fail(run.txn->attempt, cause);
}

static bool is_running(void)
{
    return run.txn && getpid() == run.process;
}

/* cob_tidy() calls the program's exit procedures, which may come back here, and closes its files.
 */
static _Noreturn void end_run(int return_code)
{
    if (!run.is_ending || return_code != 0)
        run.return_code = return_code;
    if (!run.is_ending) {
        run.is_ending = true;
        cob_tidy();
    }
    longjmp(run.end, 1);
}

static bool is_in_libcob(const void *address)
{
    Dl_info place;
    Dl_info libcob;
    return dladdr(address, &place) && dladdr(NATIVE(cob_stop_run), &libcob) &&
           place.dli_fbase == libcob.dli_fbase;
}

/* libcob stops with 1 after an error, which is no return code. */
INTERPOSED void cob_stop_run(const int status)
{
    if (!is_running()) {
        NATIVE(cob_stop_run)(status);
        abort();
    }
    if (is_in_libcob(__builtin_return_address(0)))
        fail("the COBOL runtime ended the run");
    end_run(status);
}

/* The result lets the program's own error procedures run, and libcob print the error. */
static int note_error(char *text)
{
    char cause[1024];
    snprintf(cause, sizeof cause, "runtime error: %s", text ? text : "see its output");
    if (is_running())
        fail(cause);
    return 1;
}

/* The procedure that was installed last is called first. */
static void watch_errors(void)
{
    int (*procedure)(char *) = note_error;
    NATIVE(cob_sys_error_proc)("\1", &procedure);
    NATIVE(cob_sys_error_proc)("\0", &procedure);
}

/* A program's own error procedure may stop the run with any code, so ours stays before it. */
INTERPOSED int cob_sys_error_proc(const void *removes, const void *procedure)
{
    int result = NATIVE(cob_sys_error_proc)(removes, procedure);
    if (is_running())
        watch_errors();
    return result;
}

/* The code is a binary item in IBM's manuals, but any number will do. */
static int abend(const char *routine)
{
    const cob_module *caller = cob_get_global_ptr()->cob_current_module;
    cob_field *code = caller && cob_get_num_params() > 0 ? caller->cob_procedure_params[0] : NULL;
    char cause[256];
    snprintf(cause, sizeof cause, "abend U%04d: %s called %s",
             code && code->data && COB_FIELD_IS_NUMERIC(code) ? cob_get_int(code) : 0,
             caller ? caller->module_name : "the program", routine);
    if (is_running())
        fail(cause);
    else
        cob_runtime_error("%s", cause);
    cob_stop_run(EXIT_FAILURE);
}

CALLABLE(CEE3ABD)
{
    return abend("CEE3ABD");
}

CALLABLE(CEE3AB2)
{
    return abend("CEE3AB2");
}

CALLABLE(ILBOABN0)
{
    return abend("ILBOABN0");
}

/* libcob has said where the program was, and would now exit with the signal's number. */
static void die_of(int number)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    raise(number);
}

void main_program_open(const txnmon_program *program)
{
    void *module = program->object;
    run.max_return_code = program->max_return_code;
    run.rejected_status = program->rejected_status;
    run.entry = dlsym(module, dlsym(module, "txnmon_main_entry"));
    run.sizes = dlsym(module, "txnmon_main_sizes");
    run.ebcdic_signs = *(const int *)dlsym(module, "txnmon_main_ebcdic_signs");
    run.process = getpid();
    cob_reg_sighnd(die_of);
}

/* The items take the bytes of the record in turn. False if it voided the attempt. */
static bool fill_items(void *items[MOST_ITEMS])
{
    size_t size = 0;
    for (const int *each = run.sizes; *each; each++) {
        if (*each < 0) {
            fail("a main program cannot take a USING item BY VALUE, or of no fixed size");
            return false;
        }
        size += (size_t)*each;
    }
    if (size == 0)
        return true;
    char *at = run.parameters = cob_malloc(size);
    for (size_t i = 0; i < MOST_ITEMS && run.sizes[i]; at += run.sizes[i++])
        items[i] = at;
    return run.txn->operations->fill_parameters(run.txn->attempt, run.ebcdic_signs, run.parameters,
                                                size);
}

#define FOUR(items, i) (items)[i], (items)[(i) + 1], (items)[(i) + 2], (items)[(i) + 3]
#define SIXTEEN(items, i)                                                                          \
    FOUR(items, i), FOUR(items, (i) + 4), FOUR(items, (i) + 8), FOUR(items, (i) + 12)
#define SIXTY_FOUR(items, i)                                                                       \
    SIXTEEN(items, i), SIXTEEN(items, (i) + 16), SIXTEEN(items, (i) + 32), SIXTEEN(items, (i) + 48)

/* As in any CALL, the program ignores the arguments that it has no items for. */
static void call_program(void)
{
    void *items[MOST_ITEMS] = {0};
    if (!fill_items(items))
        return;
    watch_errors();
    end_run(run.entry(SIXTY_FOUR(items, 0), SIXTY_FOUR(items, 64), SIXTY_FOUR(items, 128)));
}

static enum txnmon_outcome judge(txnmon_txn *txn)
{
    unsigned most = run.max_return_code;
    char text[128];
    snprintf(text, sizeof text, "%d", run.return_code);
    txnmon_txn_set_output(txn, "return_code", text);
    if (run.return_code >= 0 && (unsigned)run.return_code <= most)
        return TXNMON_DONE;
    if ((unsigned)run.return_code == run.rejected_status) {
        snprintf(text, sizeof text, "it ended with return code %d", run.return_code);
        txnmon_txn_set_message(txn, text);
        return TXNMON_REJECTED;
    }
    snprintf(text, sizeof text, "it ended with return code %d, and max_return_code allows 0 to %u",
             run.return_code, most);
    txnmon_txn_set_message(txn, text);
    return TXNMON_FAILED;
}

enum txnmon_outcome main_program_run(txnmon_txn *txn)
{
    run.txn = txn;
    if (setjmp(run.end) == 0)
        call_program();
    run.txn = NULL;
    free(run.parameters);
    enum txnmon_outcome outcome = judge(txn);
    char *remarks =
        unassigned_remarks(outcome != TXNMON_DONE || txn->report.state == TXNMON_STATE_FAILED);
    if (remarks)
        txn->operations->extend_message(txn->attempt, remarks);
    free(remarks);
    return outcome;
}
