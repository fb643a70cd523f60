#include "monitors/common/site_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "txnlib/client/internal.h"
#include "txnlib/system/clock.h"
#include "txnlib/system/mark.h"
#include "txnlib/system/site.h"

#define PATIENCE (30 * SECOND)
#define PAUSE (5 * MILLISECOND)

/* An fcntl lock ends with its process, even where a child still has the file. */
static int lock_holder(int lock)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    while (fcntl(lock, F_SETLK, &whole) < 0) {
        struct flock other = whole;
        if ((errno != EAGAIN && errno != EACCES) || fcntl(lock, F_GETLK, &other) < 0)
            return -1;
        if (other.l_type != F_UNLCK)
            return MAX(other.l_pid, 1);
    }
    return 0;
}

/* False if it will not. One that does not answer is coming or going, and worth asking again. */
static bool ask_to_leave(const char *site)
{
    txnmon_client *client = txnmon_client_new(site);
    const char *reply;
    bool refused =
        !client || client_inquire(client, "{\"op\":\"yield\"}", 1000, &reply) == TXNMON_REFUSED;
    txnmon_client_free(client);
    return !refused;
}

enum site_lock_result site_lock_take(struct site_lock *lock, const char *path, bool replace,
                                     GError **error)
{
    struct stat site;
    if (lock->file > 0)
        fcntl(lock->file, F_SETFD, FD_CLOEXEC);
    else
        lock->file = open(SITE_LOCK, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    int holder = lock->file < 0 || stat(".", &site) < 0 ? -1 : lock_holder(lock->file);
    int64_t deadline = clock_steady() + PATIENCE;
    while (holder > 0 && replace && clock_steady() < deadline && ask_to_leave(path)) {
        g_usleep(PAUSE);
        holder = lock_holder(lock->file);
    }
    if (holder < 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot lock %s/" SITE_LOCK ": %s",
                    path, g_strerror(errno));
        return SITE_LOCK_FAILED;
    }
    if (holder > 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "a subsystem is already running on %s, as process %d; \"txnmon stop\" ends it",
                    path, holder);
        return SITE_LOCK_OCCUPIED;
    }
    fchmod(lock->file, 0644); /* an operator's `stop` watches it */
    /* Unlike a path, this stays with a site that is renamed, and does not go with a copy. */
    lock->identity =
        g_strdup_printf("%u-%jx-%jx", geteuid(), (uintmax_t)site.st_dev, (uintmax_t)site.st_ino);
    return SITE_LOCK_TAKEN;
}

bool site_lock_is_removed(const struct site_lock *lock)
{
    struct stat file;
    return fstat(lock->file, &file) == 0 && file.st_nlink == 0;
}

void site_lock_end_leftovers(const struct site_lock *lock)
{
    while (mark_kill(mark_of(lock->identity, 0)))
        g_usleep(PAUSE);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}
