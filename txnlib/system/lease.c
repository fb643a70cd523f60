#include "txnlib/system/lease.h"

#include <stdatomic.h>
#include <sys/shm.h>
#include <time.h>

#include "txnlib/system/clock.h"

struct lease {
    _Atomic int64_t end;
    int id;
};

int64_t lease_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

struct lease *lease_create(void)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct lease), 0600);
    struct lease *lease = id < 0 ? NULL : lease_open(id);
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL); /* Linux keeps it, with its id, until the last user is gone */
    if (lease)
        lease->id = id;
    return lease;
}

int lease_id(const struct lease *lease)
{
    return lease->id;
}

struct lease *lease_open(int id)
{
    void *lease = shmat(id, NULL, 0);
    return (intptr_t)lease == -1 ? NULL : lease;
}

void lease_close(struct lease *lease)
{
    if (lease)
        shmdt(lease);
}

int64_t lease_end(struct lease *lease)
{
    int64_t end = lease->end;
    while (end > 0 && end <= lease_clock())
        if (atomic_compare_exchange_strong(&lease->end, &end, LEASE_LOST))
            return LEASE_LOST;
    return end;
}

bool lease_is_lost(struct lease *lease)
{
    return lease && lease_end(lease) == LEASE_LOST;
}

bool lease_renew(struct lease *lease, int64_t end)
{
    int64_t old = lease_end(lease);
    return old != LEASE_LOST && atomic_compare_exchange_strong(&lease->end, &old, end);
}
