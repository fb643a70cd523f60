#include "monitors/subsystem/server/access.h"

#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "txnlib/system/site.h"

#define ACCESS_LIST "system.posix_acl_access"

bool access_identify(int socket, struct peer *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return false;
    size = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* only to learn the size */
    peer->pid = credentials.pid;
    peer->uid = credentials.uid;
    peer->is_owner = peer->uid == geteuid() || peer->uid == 0;
    peer->groups = g_array_new(FALSE, TRUE, sizeof(gid_t));
    g_array_set_size(peer->groups, size / (socklen_t)sizeof(gid_t));
    if (size > 0 && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, peer->groups->data, &size) < 0)
        g_array_set_size(peer->groups, 0);
    g_array_append_val(peer->groups, credentials.gid);
    return true;
}

static bool is_member(const struct peer *peer, int64_t group)
{
    for (guint i = 0; i < peer->groups->len; i++)
        if (g_array_index(peer->groups, gid_t, i) == group)
            return true;
    return false;
}

static bool is_claimant(const struct peer *peer, const struct refdata *refdata)
{
    for (guint i = 0; i < refdata->claim_gids->len; i++)
        if (is_member(peer, g_array_index(refdata->claim_gids, int64_t, i)))
            return true;
    return false;
}

enum role access_role(const struct peer *peer, const struct refdata *refdata)
{
    if (peer->is_owner)
        return ROLE_OWNER;
    if (is_member(peer, refdata->operator_gid))
        return ROLE_OPERATOR;
    if (is_member(peer, refdata->reader_gid))
        return ROLE_READER;
    return is_member(peer, refdata->submit_gid) || is_claimant(peer, refdata) ? ROLE_SUBMITTER
                                                                              : ROLE_NONE;
}

bool access_may_submit(const struct peer *peer, const struct refdata *refdata)
{
    return is_member(peer, refdata->submit_gid) || access_role(peer, refdata) >= ROLE_OPERATOR;
}

bool access_may_claim(const struct peer *peer, const struct refdata *refdata, const char *type)
{
    if (access_role(peer, refdata) >= ROLE_OPERATOR)
        return true;
    const struct program *program = refdata_program_for_type(refdata, type);
    return program && is_member(peer, program->claim_gid);
}

static bool prepare_folder(const char *path, mode_t mode, GError **error)
{
    if ((mkdir(path, 0700) == 0 || errno == EEXIST) && chmod(path, mode) == 0)
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                "cannot prepare the site's folder %s: %s. Run it as the site's owner", path,
                g_strerror(errno));
    return false;
}

static struct posix_acl_xattr_entry list_entry(uint16_t tag, uint16_t rights, uint32_t id)
{
    return (struct posix_acl_xattr_entry){GUINT16_TO_LE(tag), GUINT16_TO_LE(rights),
                                          GUINT32_TO_LE(id)};
}

/*
 * Lets in the folder's own group if `with_own`, and up to two others, where -1 is none. Where the
 * file system has no access lists, it changes nothing.
 */
static void let_groups_read(const char *folder, bool with_own, int64_t one, int64_t other)
{
    const uint16_t look = ACL_READ | ACL_EXECUTE;
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[6];
    } list = {.header = {GUINT32_TO_LE(POSIX_ACL_XATTR_VERSION)}};
    struct posix_acl_xattr_entry *entry = list.entries;
    *entry++ = list_entry(ACL_USER_OBJ, look | ACL_WRITE, 0);
    *entry++ = list_entry(ACL_GROUP_OBJ, with_own ? look : 0, 0);
    if (MIN(one, other) >= 0 && one != other)
        *entry++ = list_entry(ACL_GROUP, look, (uint32_t)MIN(one, other));
    *entry++ = list_entry(ACL_GROUP, look, (uint32_t)MAX(one, other));
    *entry++ = list_entry(ACL_MASK, look, 0);
    *entry++ = list_entry(ACL_OTHER, 0, 0);
    setxattr(folder, ACCESS_LIST, &list, (size_t)((char *)entry - (char *)&list), 0);
}

bool access_prepare_folders(const struct refdata *refdata, GError **error)
{
    /* Several groups cannot share a file's mode, so it is the subsystem that tells them apart. */
    int64_t operators = refdata->operator_gid;
    int64_t readers = refdata->reader_gid;
    bool has_groups =
        refdata->submit_gid >= 0 || operators >= 0 || readers >= 0 || refdata->claim_gids->len > 0;
    if (!prepare_folder(SITE_RUN, has_groups ? 0711 : 0700, error) ||
        !prepare_folder(SITE_LOGS, 0700, error))
        return false;
    removexattr(SITE_LOGS, ACCESS_LIST); /* it may name an earlier group */
    /* An owner who is not in the operators' group cannot give them a file. */
    bool is_operators = operators >= 0 && chown(SITE_LOGS, (uid_t)-1, (gid_t)operators) == 0;
    if (is_operators && !prepare_folder(SITE_LOGS, 0750, error))
        return false;
    if (readers >= 0 || (operators >= 0 && !is_operators))
        let_groups_read(SITE_LOGS, is_operators, operators, readers);
    return true;
}

static bool is_roots_alone(const char *path, GError **error)
{
    struct stat file;
    if (stat(path, &file) < 0 || (file.st_uid == 0 && !(file.st_mode & (S_IWGRP | S_IWOTH))))
        return true;
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_PERM,
                "others can write to %s, and so could run programs as root. Run txnmon as the "
                "site's owner, or let root own it and use \"chmod go-w\"",
                whole);
    return false;
}

bool access_check_site(const struct refdata *refdata, GError **error)
{
    static const char *const parts[] = {".", SITE_REFDATA, SITE_STORE, SITE_LOGS, SITE_RUN};
    if (geteuid() != 0)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!is_roots_alone(parts[i], error))
            return false;
    for (guint i = 0; i < refdata->programs->len; i++) {
        const struct program *program = refdata->programs->pdata[i];
        /* The program, and the script that it is given if it is an interpreter. */
        for (int word = 0; word < 2 && program->arguments[word]; word++)
            if (g_file_test(program->arguments[word], G_FILE_TEST_IS_REGULAR) &&
                (word == 0 || !strchr(program->arguments[0], '/')) &&
                !is_roots_alone(program->arguments[word], error))
                return false;
    }
    return true;
}
