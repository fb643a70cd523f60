#include "txnlib/system/mark.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "txnlib/system/clock.h"
#include "txnlib/wire/control.h"

/* From the top: the bits 01, 39 bits for the site, and 23 for the owner. */
#define MARKED (UINT64_C(1) << 62)
#define OWNER_BITS ((UINT64_C(1) << 23) - 1)

#define LIMIT_NAME "Max file locks"
#define VARIABLE_START CONTROL_MARK_VARIABLE "="

uint64_t mark_of(const char *identity, pid_t owner)
{
    uint64_t hash = UINT64_C(14695981039346656037); /* FNV-1a */
    for (; *identity && *identity != ':'; identity++)
        hash = (hash ^ (unsigned char)*identity) * UINT64_C(1099511628211);
    return MARKED | (hash >> 2 & ~OWNER_BITS) | (uint64_t)owner;
}

void mark_set(uint64_t mark)
{
    struct rlimit64 limit = {0};
    getrlimit64(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = mark ? mark : limit.rlim_max;
    setrlimit64(RLIMIT_LOCKS, &limit);
}

static bool is_mark(uint64_t limit)
{
    return limit / MARKED == 1;
}

static uint64_t mark_of_text(const char *text)
{
    const char *colon = strchr(text, ':');
    return mark_of(text, colon ? (pid_t)(strtoul(colon + 1, NULL, 10) & OWNER_BITS) : 0);
}

uint64_t mark_own(void)
{
    struct rlimit64 limit = {0};
    getrlimit64(RLIMIT_LOCKS, &limit);
    const char *text = getenv(CONTROL_MARK_VARIABLE);
    uint64_t mark = is_mark(limit.rlim_cur) ? limit.rlim_cur : text ? mark_of_text(text) : 0;
    return (mark & OWNER_BITS) == (uint64_t)getpid() ? mark : 0;
}

/* What follows `start` in the first entry of a process's file that has it, or NULL. Free it. */
static char *find_entry(pid_t pid, const char *name, int separator, const char *start)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *entry = NULL;
    char *rest = NULL;
    for (size_t room = 0; !rest && getdelim(&entry, &room, separator, file) > 0;)
        if (strncmp(entry, start, strlen(start)) == 0)
            rest = strdup(entry + strlen(start));
    free(entry);
    fclose(file);
    return rest;
}

/* Unlike prlimit(), this can read the limit of a process that has another user or group. */
bool mark_is_on(pid_t pid, uint64_t mark)
{
    char *limit = find_entry(pid, "limits", '\n', LIMIT_NAME);
    uint64_t found = limit ? strtoull(limit, NULL, 10) : 0;
    free(limit);
    if (!is_mark(found)) {
        char *text = find_entry(pid, "environ", '\0', VARIABLE_START);
        found = text ? mark_of_text(text) : 0;
        free(text);
    }
    return found == mark || (found & ~OWNER_BITS) == mark;
}

static bool has_exited(int process)
{
    return poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, 0) > 0;
}

unsigned mark_signal(uint64_t mark, int number, bool (*chooses)(pid_t pid, void *context),
                     void *context)
{
    DIR *processes = mark ? opendir("/proc") : NULL;
    if (!processes)
        return 0;
    unsigned found = 0;
    pid_t self = getpid();
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        /* Asking whether it may be signalled at all spares reading other users' files in /proc. */
        if (pid <= 0 || pid == self || kill(pid, 0) < 0 || !mark_is_on(pid, mark))
            continue;
        /* The descriptor stands for one process, whoever had or gets its number: so look again. */
        int process = (int)syscall(SYS_pidfd_open, pid, 0);
        if (process < 0)
            continue;
        if (mark_is_on(pid, mark) && !has_exited(process) && (!chooses || chooses(pid, context)))
            found += syscall(SYS_pidfd_send_signal, process, number, NULL, 0) == 0;
        close(process);
    }
    closedir(processes);
    return found;
}

bool mark_kill(uint64_t mark)
{
    return mark_signal(mark, SIGKILL, NULL, NULL) > 0;
}

void mark_kill_and_wait(uint64_t mark)
{
    for (int64_t end = clock_steady() + SECOND; mark_kill(mark) && clock_steady() < end;)
        poll(NULL, 0, 2);
}
