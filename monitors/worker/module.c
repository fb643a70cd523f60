/* A module: a shared object that is loaded into the worker, and called for each transaction. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "monitors/worker/handler.h"
#include "monitors/worker/leftovers.h"
#include "txnlib/system/installation.h"

struct module {
    struct txnmon_program program;
    void *state;
    int (*open)(txnmon_program *program, void **state);
    enum txnmon_outcome (*process)(void *state, txnmon_txn *txn);
    void (*close)(void *state);
};

/* Loaded first, it is the one that the module gets, wherever the module was built. */
static bool load_library(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = installation_path(folder, name);
    if (!path)
        channel_abandon("out of memory");
    if (dlopen(path, RTLD_NOW | RTLD_GLOBAL))
        return true;
    g_set_error(error, HANDLER_ERROR, 0, "cannot load %s", dlerror());
    return false;
}

/* Returns NULL, or the cause. */
static const char *copy_file(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) < 0)
        return g_strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a file";
    ssize_t size;
    do
        size = sendfile(to, from, NULL, (size_t)64 * MIB);
    while (size > 0);
    return size < 0 ? g_strerror(errno) : NULL;
}

/* The copy stays open, because the loader and debuggers know the module by its descriptor. */
static const char *load_private_copy(const char *path, void **object)
{
    int original = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (original < 0)
        return g_strerror(errno);
    int copy = memfd_create("txnmon-module", MFD_CLOEXEC);
    const char *cause = copy < 0 ? g_strerror(errno) : copy_file(original, copy);
    close(original);
    if (cause)
        return cause;

    g_autofree char *name = g_strdup_printf("/proc/%d/fd/%d", getpid(), copy);
    *object = dlopen(name, RTLD_NOW);
    if (*object)
        return NULL;
    cause = dlerror();
    return g_str_has_prefix(cause, name) ? cause + strlen(name) + strlen(": ") : cause;
}

/* Valgrind finds no symbols in a private copy. */
static const char *load_in_place(const char *path, void **object)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    *object = dlopen(whole, RTLD_NOW);
    return *object ? NULL : dlerror();
}

static bool load(struct module *module, const struct program *program, GError **error)
{
    const char *path = program->arguments[0];
    void *object = NULL;
    const char *cause =
        program->in_place ? load_in_place(path, &object) : load_private_copy(path, &object);
    if (!cause) {
        module->program.object = object;
        module->open = dlsym(object, "txnmon_program_open");
        module->process = dlsym(object, "txnmon_program_process");
        module->close = dlsym(object, "txnmon_program_close");
        if (program->main && !dlsym(object, PROGRAM_MAIN_SYMBOL))
            cause = PROGRAM_LACKS_MAIN;
        else if (!module->process)
            cause = "it does not define txnmon_program_process";
        else
            return true;
    }
    g_set_error(error, HANDLER_ERROR, 0, "cannot load %s: %s", path, cause);
    return false;
}

/* What the module printed reaches the log before the result that it belongs to. */
static void flush_output(void)
{
    if (__fpending(stdout) > 0)
        fflush(stdout);
}

/* A COBOL CALL looks in the site's folder, and then along this path. */
static void offer_subprograms(const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    const char *given = g_getenv("COB_LIBRARY_PATH");
    g_autofree char *search = g_strconcat(given ? given : "", given ? ":" : "", folder, NULL);
    g_setenv("COB_LIBRARY_PATH", search, TRUE);
}

/* Our library then comes before libcob, whose functions it replaces, however the module is linked.
 */
static bool prepare_for_cobol(const char *path, GError **error)
{
    if (!program_file_holds(path, PROGRAM_COBOL_LIBRARY))
        return true;
    offer_subprograms(path);
    return load_library(PKGLIBDIR, PROGRAM_COBOL_LIBRARY, error);
}

static void *module_open(const struct program *program, GError **error)
{
    /* By the line, so that a module that crashes loses none that it finished. */
    setvbuf(stdout, NULL, _IOLBF, 0);

    const char *path = program->arguments[0];
    g_autofree struct module *module = g_new0(struct module, 1);
    module->program.name = program->name;
    module->program.assigned_names = program->assigned_names;
    module->program.assigned_files = program->assigned_files;
    module->program.is_main = program->main;
    module->program.max_return_code = program->max_return_code;
    module->program.rejected_status = program->rejected_status;
    if (!load_library(LIBDIR, "libtxnmon.so.1", error) || !prepare_for_cobol(path, error) ||
        !load(module, program, error))
        return NULL;
    int status = module->open ? module->open(&module->program, &module->state) : 0;
    flush_output();
    if (status == 0)
        return g_steal_pointer(&module);
    if (*module->program.message)
        g_set_error(error, HANDLER_ERROR, 0, "cannot open %s: %s", path, module->program.message);
    else
        g_set_error(error, HANDLER_ERROR, 0, "cannot open %s: txnmon_program_open returned %d",
                    path, status);
    return NULL;
}

static bool module_run(void *handler, struct attempt *attempt, G_GNUC_UNUSED GError **error)
{
    struct module *module = handler;
    enum txnmon_outcome outcome = module->process(module->state, attempt_txn(attempt));
    flush_output();
    if (outcome == TXNMON_DONE)
        attempt_set_ending(attempt, ENDING_DONE);
    else if (outcome == TXNMON_RETRY)
        attempt_set_ending(attempt, ENDING_RETRY);
    else if (outcome == TXNMON_FAILED)
        attempt_set_ending(attempt, ENDING_FAILED);
    else if (outcome == TXNMON_REJECTED)
        attempt_set_ending(attempt, ENDING_REJECTED);
    else
        attempt_void(attempt,
                     "txnmon_program_process returned %d, which is not an outcome; return "
                     "TXNMON_DONE, TXNMON_RETRY, TXNMON_FAILED or TXNMON_REJECTED",
                     (int)outcome);
    return true;
}

/* This spares most modules a search of all processes at each closing. */
static bool has_had_children(void)
{
    struct rusage reaped = {0};
    return leftovers_reap() || (getrusage(RUSAGE_CHILDREN, &reaped) == 0 && reaped.ru_maxrss > 0);
}

/* The code is never unloaded: threads or exit handlers of the module may still need it. */
static void module_close(void *handler)
{
    struct module *module = handler;
    if (module->close)
        module->close(module->state);
    if (has_had_children())
        g_free(leftovers_await(NULL, 0));
    g_free(module);
}

const struct handler_kind MODULE_KIND = {module_open, module_run, module_close};
