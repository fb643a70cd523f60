#include "monitors/subsystem/dispatch/attempt_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/store/ledger/reruns.h"
#include "txnlib/system/attempt_slot.h"
#include "txnlib/system/process.h"
#include "txnlib/system/site.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

enum {
    /* The size of the first part, in slots. It holds more than a backlog settles in a commit. */
    SETTLED_SLOTS = 48
};

struct slot {
    struct attempt_cell *cells;
    bool is_taken;
};

struct attempt_file {
    struct site *site;
    GArray *slots;                /* NULL until the first is asked for */
    struct attempt_cell *settled; /* the first part */
    size_t settled_count;
    uint64_t durable_seq; /* as it was when the last of those was added */
};

char *attempt_file_place(const struct site *site)
{
    g_autofree char *boot = NULL;
    if (!g_file_get_contents(BOOT_ID, &boot, NULL, NULL))
        return NULL;
    return g_strconcat(g_strchomp(boot), " ", site->lock.identity, NULL);
}

static int compare_attempts(const void *a, const void *b)
{
    const struct begun_attempt *left = a;
    const struct begun_attempt *right = b;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->attempt > right->attempt) - (left->attempt < right->attempt);
}

/* NULL if the file is missing or cut short. */
static GArray *read_cells(void)
{
    int descriptor = open(SITE_ATTEMPTS, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    g_autoptr(GMappedFile) mapped =
        descriptor < 0 ? NULL : g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    process_close(&descriptor);
    size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    if (size <= SETTLED_SLOTS * attempt_slot_size() || size % attempt_slot_size() != 0)
        return NULL;

    const struct attempt_cell *cells = (const void *)g_mapped_file_get_contents(mapped);
    GArray *begun = g_array_new(FALSE, FALSE, sizeof(struct begun_attempt));
    for (size_t i = 0; i < size / sizeof *cells; i++) {
        struct begun_attempt each = {cells[i].id, cells[i].attempt};
        if (each.id)
            g_array_append_val(begun, each);
    }
    g_array_sort(begun, compare_attempts);
    return begun;
}

GArray *attempt_file_read(struct site *site)
{
    g_autofree char *stored = store_variable(site->store, RERUNS_HANDLERS_VARIABLE);
    if (!stored)
        return NULL;
    g_autofree char *place = attempt_file_place(site);
    GArray *begun = g_strcmp0(stored, place) == 0 ? read_cells() : NULL;
    if (!begun) {
        reruns_add_loss(site->store);
        log_event(site->log, LOG_SUBSYSTEM, 0,
                  "it is not known which work had begun, as after a power cut; so all that is "
                  "unfinished and due is marked as a rerun");
    }
    return begun;
}

void attempt_file_remove(struct site *site)
{
    g_autofree char *stored = store_variable(site->store, RERUNS_HANDLERS_VARIABLE);
    if (!stored)
        return;
    store_set_variable(site->store, RERUNS_HANDLERS_VARIABLE, NULL);
    site_commit(site);
    unlink(SITE_ATTEMPTS);
}

struct attempt_file *attempt_file_new(struct site *site)
{
    return g_memdup2(&(struct attempt_file){.site = site}, sizeof(struct attempt_file));
}

static struct slot *slot_at(const struct attempt_file *file, unsigned slot)
{
    return &g_array_index(file->slots, struct slot, slot - SETTLED_SLOTS);
}

void attempt_file_free(struct attempt_file *file)
{
    attempt_file_remove(file->site);
    for (unsigned i = 0; file->slots && i < file->slots->len; i++)
        attempt_slots_unmap(slot_at(file, SETTLED_SLOTS + i)->cells, 1);
    attempt_slots_unmap(file->settled, SETTLED_SLOTS);
    g_clear_pointer(&file->slots, g_array_unref);
    g_free(file);
}

/* Whatever fails leaves no file, and the next start then takes a kill for a power cut. */
static void create(struct attempt_file *file)
{
    unlink(SITE_ATTEMPTS);
    int made = open(SITE_ATTEMPTS, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    file->settled = made >= 0 ? attempt_slots_map(AT_FDCWD, 0, SETTLED_SLOTS) : NULL;
    process_close(&made);
    file->slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    g_autofree char *place = file->settled ? attempt_file_place(file->site) : NULL;
    store_set_variable(file->site->store, RERUNS_HANDLERS_VARIABLE, place ? place : "");
}

static unsigned find_slot(struct attempt_file *file)
{
    unsigned number = SETTLED_SLOTS;
    for (; number < SETTLED_SLOTS + file->slots->len; number++)
        if (!slot_at(file, number)->is_taken)
            return number;
    struct slot added = {.cells = file->settled ? attempt_slots_map(AT_FDCWD, number, 1) : NULL};
    if (!added.cells)
        return 0;
    g_array_append_val(file->slots, added);
    return number;
}

unsigned attempt_file_take_slot(struct attempt_file *file)
{
    if (!file)
        return 0;
    bool is_first = !file->slots;
    if (is_first)
        create(file);
    unsigned slot = find_slot(file);
    if (slot)
        slot_at(file, slot)->is_taken = true;
    if (is_first)
        site_commit(file->site);
    return slot;
}

void attempt_file_clear_slot(struct attempt_file *file, unsigned slot)
{
    if (!slot)
        return;
    const struct store_totals *totals = store_totals(file->site->store);
    if (file->settled_count + LIMIT_CLAIM > (size_t)SETTLED_SLOTS * LIMIT_CLAIM) {
        site_commit(file->site);
        file->settled_count = 0;
    } else if (totals->durable_seq != file->durable_seq) {
        file->settled_count = 0; /* there has been a commit */
    }
    file->durable_seq = totals->durable_seq;

    struct attempt_cell *cells = slot_at(file, slot)->cells;
    for (size_t i = 0; i < LIMIT_CLAIM && cells[i].id; i++) {
        attempt_slot_set(file->settled, file->settled_count++, cells[i].id, cells[i].attempt);
        attempt_slot_set(cells, i, 0, 0);
    }
}

void attempt_file_release_slot(struct attempt_file *file, unsigned slot)
{
    if (slot)
        slot_at(file, slot)->is_taken = false;
}
