#include "tools/cli/compare/candidate.h"

#include "refdata/categories/site.h"
#include "refdata/settings/admission.h"
#include "refdata/syntax/source.h"
#include "tools/display/output.h"

enum {
    MOST_RESIDENT = 100 /* each takes five descriptors */
};

static void free_trial(gpointer data)
{
    struct trial *trial = data;
    trial_release(trial);
    program_free(trial->program);
    g_free(trial);
}

bool candidate_read(struct candidate *candidate, const char *site, const char *path, GError **error)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *name = g_path_get_basename(whole);
    *candidate = (struct candidate){site, path, g_path_get_dirname(whole),
                                    .trials = g_hash_table_new_full(NULL, NULL, NULL, free_trial)};
    /* Or the site's file of that name would be read in its place. */
    if (!g_file_test(whole, G_FILE_TEST_IS_REGULAR))
        return failure_set(error, FAILURE_INVALID, "--refdata: there is no file %s", whole);
    g_autoptr(GPtrArray) mistakes = g_ptr_array_new_with_free_func(g_free);
    candidate->refdata = refdata_read_other(site, candidate->folder, name, mistakes);
    candidate->admission = admission_new(&candidate->refdata);
    for (guint i = 0; i < mistakes->len; i++)
        output_diagnostic(mistakes->pdata[i]);
    return candidate->refdata || failure_set(error, FAILURE_INVALID, "%s has %u mistake%s", path,
                                             mistakes->len, format_plural(mistakes->len));
}

/* A handler runs in the site, so a word that names a file beside the reference data gets its path.
 */
static void find_files(const struct candidate *candidate, struct program *program)
{
    if (strcmp(candidate->folder, candidate->site) == 0)
        return;
    for (char **word = program->arguments; *word; word++) {
        bool is_on_path =
            word == program->arguments && program->kind != PROGRAM_MODULE && !strchr(*word, '/');
        g_autofree char *path = source_path(candidate->folder, *word);
        if (is_on_path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        g_free(*word);
        *word = g_canonicalize_filename(path, NULL);
    }
}

struct trial *candidate_trial(struct candidate *candidate, const struct transaction *transaction,
                              struct trial_files *files, GError **error)
{
    const struct program *program = refdata_program_for_type(candidate->refdata, transaction->type);
    if (!program || program->kind == PROGRAM_REMOTE) {
        failure_set(error, FAILURE_INVALID,
                    "%s has no %s for type %s, of transaction %" PRIu64
                    "; add one, or choose other work with --type",
                    candidate->path, program ? "handler" : "program", transaction->type,
                    transaction->id);
        return NULL;
    }
    struct trial *trial = g_hash_table_lookup(candidate->trials, program);
    if (trial)
        return trial;
    if (g_hash_table_size(candidate->trials) == MOST_RESIDENT)
        g_hash_table_remove_all(candidate->trials);
    g_autoptr(json_object) settings = program_to_json(program);
    trial = g_new(struct trial, 1);
    *trial = (struct trial){candidate->site, program_from_json(settings), files,
                            .host = candidate->host};
    find_files(candidate, trial->program);
    g_autofree char *words = g_strjoinv(" ", trial->program->arguments);
    output_note("running %s as %s", program->name, words);
    g_hash_table_insert(candidate->trials, (gpointer)program, trial);
    return trial;
}

void candidate_release(struct candidate *candidate)
{
    g_hash_table_unref(candidate->trials);
    host_free(candidate->host);
    g_clear_pointer(&candidate->admission, admission_free);
    refdata_free(candidate->refdata);
    g_free(candidate->folder);
}
