#include "txnlib/system/attempt_slot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"

size_t attempt_slot_size(void)
{
    size_t page = (size_t)getpagesize();
    return (LIMIT_CLAIM * sizeof(struct attempt_cell) + page - 1) / page * page;
}

struct attempt_cell *attempt_slots_map(int site, size_t first, size_t count)
{
    off_t offset = (off_t)(first * attempt_slot_size());
    size_t size = count * attempt_slot_size();
    int file = openat(site, SITE_ATTEMPTS, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    void *memory = MAP_FAILED;
    if (file >= 0 && posix_fallocate(file, offset, (off_t)size) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    process_close(&file);
    if (memory != MAP_FAILED)
        return memory;
    unlinkat(site, SITE_ATTEMPTS, 0);
    return NULL;
}

void attempt_slots_unmap(struct attempt_cell *cells, size_t count)
{
    if (cells)
        munmap(cells, count * attempt_slot_size());
}
