#include "monitors/subsystem/replication/handler_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "refdata/categories/digests.h"
#include "txnlib/model/limits.h"
#include "txnlib/system/clock.h"

/* A file may change again within the grain of its times, so one this new is read once more. */
#define COARSEST_FILE_TIME (20 * MILLISECOND)

enum use {
    USE_MODULE,
    USE_EXECUTABLE,
    USE_SCRIPT,
    USE_ARGUMENT, /* it may be no file, or one with data or a password */
};

struct wanted {
    enum use use;
    char *path;
    char *name; /* of its digest */
};

struct known {
    struct stat status;
    char digest[DIGEST_LENGTH + 1];
};

struct handler_files {
    GRegex *interpreters;
    GRegex *scripts;
    GQueue wanted;
    GHashTable *known; /* by path */

    /* Of the first that is wanted, while it is read. */
    int descriptor;
    GChecksum *checksum;
    struct stat status;
};

struct handler_files *handler_files_new(void)
{
    struct handler_files *files = g_new(struct handler_files, 1);
    *files = (struct handler_files){
        g_regex_new("(^|/)((ba|da|k|z)?sh|python[0-9.]*|perl|ruby|node|php|lua)$", 0, 0, NULL),
        g_regex_new("\\.(sh|bash|py|pl|rb|m?js|php|lua|awk|jq|sql|jar|so)$", 0, 0, NULL),
        .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .descriptor = -1,
        .checksum = g_checksum_new(G_CHECKSUM_SHA256),
    };
    return files;
}

static void drop_first(struct handler_files *files)
{
    struct wanted *wanted = g_queue_pop_head(&files->wanted);
    g_free(wanted->path);
    g_free(wanted->name);
    g_free(wanted);
    if (files->descriptor >= 0)
        close(files->descriptor);
    files->descriptor = -1;
}

void handler_files_free(struct handler_files *files)
{
    while (files->wanted.length > 0)
        drop_first(files);
    g_regex_unref(files->interpreters);
    g_regex_unref(files->scripts);
    g_hash_table_unref(files->known);
    g_checksum_free(files->checksum);
    g_free(files);
}

static void want(struct handler_files *files, enum use use, const char *path, const char *owner,
                 const char *site)
{
    g_autofree char *portable = digests_portable(path, site);
    const struct wanted wanted = {use, g_strdup(path),
                                  g_strdup_printf("%s of %s", portable, owner)};
    g_queue_push_tail(&files->wanted, g_memdup2(&wanted, sizeof wanted));
}

/* An argument may be a line for the shell, so each of its words counts too. */
static void want_command(struct handler_files *files, GStrv arguments, const char *owner,
                         const char *site)
{
    want(files, USE_EXECUTABLE, arguments[0], owner, site);
    for (char **argument = arguments + 1; *argument; argument++) {
        bool is_script = g_regex_match(files->interpreters, argument[-1], 0, NULL);
        want(files, is_script ? USE_SCRIPT : USE_ARGUMENT, *argument, owner, site);
        g_auto(GStrv) words = g_strsplit_set(*argument, " \t\n;&|'\"", -1);
        for (char **word = words; *word && words[1]; word++)
            if (**word)
                want(files, USE_ARGUMENT, *word, owner, site);
    }
}

void handler_files_begin(struct handler_files *files, const struct refdata *refdata,
                         const char *site)
{
    while (files->wanted.length > 0)
        drop_first(files);
    for (guint i = 0; i < refdata->programs->len; i++) {
        const struct program *program = refdata->programs->pdata[i];
        g_autofree char *owner = digests_name("program", program->name);
        if (program->kind == PROGRAM_MODULE)
            want(files, USE_MODULE, program->arguments[0], owner, site);
        else if (program->kind != PROGRAM_REMOTE)
            want_command(files, program->arguments, owner, site);
    }
    for (guint i = 0; i < refdata->services->len; i++) {
        const struct service_settings *service = refdata->services->pdata[i];
        g_autofree char *owner = digests_name("service", service->name);
        if (!service->values) /* a connector's program is txnmon's */
            want_command(files, service->arguments, owner, site);
    }
}

/* Machines take their updates at different times, and so are allowed to differ in these. */
static bool is_the_systems(const char *path)
{
    return g_str_has_prefix(path, "/usr/bin/") || g_str_has_prefix(path, "/bin/") ||
           g_str_has_prefix(path, "/usr/sbin/") || g_str_has_prefix(path, "/sbin/");
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* What stands for the file: "" for nothing, or NULL if it has been opened to be read. */
static const char *look(struct handler_files *files, const struct wanted *wanted)
{
    /* An interpreter, and whatever is found on the PATH, is the machine's own. */
    if (wanted->use != USE_MODULE && g_regex_match(files->interpreters, wanted->path, 0, NULL))
        return "";
    if (wanted->use == USE_EXECUTABLE && !strchr(wanted->path, '/'))
        return "";
    struct stat *status = &files->status;
    if (stat(wanted->path, status) < 0 || !S_ISREG(status->st_mode))
        return "";
    bool is_executable = status->st_mode & S_IXUSR;
    if (wanted->use == USE_ARGUMENT && !is_executable &&
        !g_regex_match(files->scripts, wanted->path, 0, NULL))
        return "";
    if (wanted->use == USE_EXECUTABLE && !is_executable)
        return "not executable";
    if (is_the_systems(wanted->path))
        return "present";
    const struct known *known = g_hash_table_lookup(files->known, wanted->path);
    if (known && is_unchanged(&known->status, status))
        return known->digest;

    if (status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000 >
        clock_wall() - COARSEST_FILE_TIME)
        status->st_size = -1;
    g_checksum_reset(files->checksum);
    files->descriptor = open(wanted->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return files->descriptor < 0 ? "unreadable" : NULL;
}

/* The same, after reading some more of it. */
static const char *read_on(struct handler_files *files, const struct wanted *wanted)
{
    guchar piece[64 * KIB];
    ssize_t size = read(files->descriptor, piece, sizeof piece);
    if (size > 0)
        g_checksum_update(files->checksum, piece, size);
    if (size != 0)
        return size > 0 ? NULL : "unreadable";
    struct known *known = g_new(struct known, 1);
    known->status = files->status;
    g_strlcpy(known->digest, g_checksum_get_string(files->checksum), sizeof known->digest);
    g_hash_table_insert(files->known, g_strdup(wanted->path), known);
    return known->digest;
}

bool handler_files_step(struct handler_files *files, json_object *digests, int64_t deadline)
{
    while (files->wanted.length > 0 && clock_steady() < deadline) {
        const struct wanted *wanted = g_queue_peek_head(&files->wanted);
        const char *digest = files->descriptor < 0 ? look(files, wanted) : read_on(files, wanted);
        if (digest && *digest)
            member_add_text(digests, wanted->name, digest);
        if (digest)
            drop_first(files);
    }
    return files->wanted.length == 0;
}
