#include "txnlib/system/lease.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "txnlib/system/clock.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"

struct lease {
    _Atomic int64_t end;
};

int64_t lease_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static struct lease *map(int flags)
{
    int file = open(SITE_LEASE, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    void *lease = MAP_FAILED;
    if (file >= 0 && posix_fallocate(file, 0, sizeof(struct lease)) == 0)
        lease = mmap(NULL, sizeof(struct lease), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    process_close(&file);
    return lease == MAP_FAILED ? NULL : lease;
}

struct lease *lease_create(void)
{
    unlink(SITE_LEASE);
    return map(O_CREAT | O_EXCL);
}

struct lease *lease_open(void)
{
    return map(0);
}

void lease_close(struct lease *lease)
{
    if (lease)
        munmap(lease, sizeof *lease);
}

int64_t lease_end(struct lease *lease)
{
    int64_t end = lease->end;
    while (end > 0 && end <= lease_clock())
        if (atomic_compare_exchange_strong(&lease->end, &end, LEASE_LOST))
            return LEASE_LOST;
    return end;
}

bool lease_renew(struct lease *lease, int64_t end)
{
    int64_t old = lease_end(lease);
    return old != LEASE_LOST && atomic_compare_exchange_strong(&lease->end, &old, end);
}
