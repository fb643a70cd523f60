/*
 * A slot is one worker's part of the site's file SITE_ATTEMPTS, as shared memory. The worker notes
 * each attempt there just before its handler begins. That costs no system call, and yet outlasts a
 * kill of every process. monitors/subsystem/dispatch/attempt_file.h says who reads it.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* It is read only on the machine that wrote it, and before the next boot. An id of 0 is none. */
struct attempt_cell {
    _Atomic uint64_t id;
    _Atomic uint64_t attempt;
};

/* In bytes. It is whole pages, and has a cell for each transaction of a claim. */
size_t attempt_slot_size(void);

/*
 * Maps `count` slots from the one numbered `first`, and gives the file room for them. If that
 * fails it returns NULL and removes the file, so that nobody takes it for complete. `site` is the
 * folder, as for openat().
 */
struct attempt_cell *attempt_slots_map(int site, size_t first, size_t count);
void attempt_slots_unmap(struct attempt_cell *cells, size_t count);

/* A kill in the middle leaves the cell empty. `cells` may be NULL. */
static inline void attempt_slot_set(struct attempt_cell *cells, size_t index, uint64_t id,
                                    uint64_t attempt)
{
    if (!cells)
        return;
    atomic_store_explicit(&cells[index].id, 0, memory_order_relaxed);
    atomic_store_explicit(&cells[index].attempt, attempt, memory_order_release);
    atomic_store_explicit(&cells[index].id, id, memory_order_release);
}
