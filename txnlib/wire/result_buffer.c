#include "txnlib/wire/result_buffer.h"

#include <assert.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "txnlib/model/limits.h"
#include "txnlib/wire/result.h"

enum {
    /* A claim ends early once its results or notes pass this. Only pages in use take memory. */
    ORDINARY_USE = MIB,
    AREA_SIZE = ORDINARY_USE + LIMIT_RESULT + MIB,
    ALLOWED_SHIFT = 16,
    BEGUN_MASK = (1 << ALLOWED_SHIFT) - 1,
};

/* Bytes that the worker appends to. */
struct area {
    _Atomic uint32_t used;
    char data[AREA_SIZE - sizeof(uint32_t)];
};

/* Both ends are of one build on one machine, and nothing here outlives them. */
struct result_buffer {
    struct area results;
    struct area notes;
    _Atomic uint32_t progress; /* how many are allowed, and how many begun */
    _Atomic uint32_t callbacks;
    _Atomic uint64_t definitions_version;
    _Atomic int64_t begun_at;
    _Atomic uint32_t is_stopping;

    /* How many were begun when a handler last did each, so that a new attempt need clear none. */
    _Atomic uint32_t reported;
    _Atomic uint32_t heeded;
    _Atomic uint32_t saw_stop;
    struct progress_report report;
};

#define RESULT_BUFFER_SIZE sizeof(struct result_buffer)

static void empty(struct area *area)
{
    if (area->used > 2 * ORDINARY_USE)
        madvise((char *)area + ORDINARY_USE, AREA_SIZE - ORDINARY_USE, MADV_REMOVE);
    area->used = 0;
}

static struct bytes contents(const struct area *area)
{
    size_t used = area->used;
    return (struct bytes){area->data, used < sizeof area->data ? used : sizeof area->data};
}

/* Returns what `used` is to become. */
static uint32_t copy_in(struct area *area, struct bytes bytes)
{
    uint32_t used = area->used;
    assert(used + bytes.size <= sizeof area->data);
    memcpy(area->data + used, bytes.data, bytes.size);
    return used + (uint32_t)bytes.size;
}

int result_buffer_create(void)
{
    int descriptor = memfd_create("txnmon-results", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor >= 0 && (ftruncate(descriptor, RESULT_BUFFER_SIZE) < 0 ||
                            fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

struct result_buffer *result_buffer_map(int descriptor)
{
    void *memory =
        mmap(NULL, RESULT_BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void result_buffer_unmap(struct result_buffer *buffer)
{
    if (buffer)
        munmap(buffer, RESULT_BUFFER_SIZE);
}

void result_buffer_reset(struct result_buffer *buffer, uint32_t count)
{
    empty(&buffer->results);
    empty(&buffer->notes);
    atomic_store_explicit(&buffer->is_stopping, false, memory_order_relaxed);
    atomic_store_explicit(&buffer->reported, 0, memory_order_relaxed);
    atomic_store_explicit(&buffer->heeded, 0, memory_order_relaxed);
    atomic_store_explicit(&buffer->saw_stop, 0, memory_order_relaxed);
    buffer->progress = count << ALLOWED_SHIFT;
}

uint32_t result_buffer_recall(struct result_buffer *buffer)
{
    return atomic_fetch_and(&buffer->progress, BEGUN_MASK) & BEGUN_MASK;
}

uint32_t result_buffer_begun(const struct result_buffer *buffer)
{
    return buffer->progress & BEGUN_MASK;
}

int64_t result_buffer_begun_at(const struct result_buffer *buffer)
{
    return buffer->begun_at;
}

struct bytes result_buffer_results(const struct result_buffer *buffer)
{
    return contents(&buffer->results);
}

struct bytes result_buffer_call_back(struct result_buffer *buffer, uint32_t callbacks)
{
    buffer->callbacks = callbacks;
    return contents(&buffer->notes);
}

void result_buffer_set_definitions_version(struct result_buffer *buffer, uint64_t version)
{
    buffer->definitions_version = version;
}

void result_buffer_ask_stop(struct result_buffer *buffer)
{
    buffer->is_stopping = true;
}

bool result_buffer_report(const struct result_buffer *buffer, uint32_t index,
                          struct progress_report *report)
{
    if (buffer->reported != index + 1)
        return false;
    *report = buffer->report;
    report->text[sizeof report->text - 1] = '\0';
    return true;
}

bool result_buffer_heeds_stop(const struct result_buffer *buffer, uint32_t index)
{
    return buffer->heeded == index + 1;
}

bool result_buffer_saw_stop(const struct result_buffer *buffer, uint32_t index)
{
    return buffer->saw_stop == index + 1;
}

void result_buffer_set_report(struct result_buffer *buffer, uint64_t done, uint64_t total,
                              const char *text)
{
    size_t size = strnlen(text, sizeof buffer->report.text - 1);
    /* A cut falls between two characters. */
    while (size > 0 && ((unsigned char)text[size] & 0xc0) == 0x80)
        size--;
    buffer->report.done = done;
    buffer->report.total = total;
    buffer->report.text[size] = '\0';
    memcpy(buffer->report.text, text, size);
    atomic_store_explicit(&buffer->reported, result_buffer_begun(buffer), memory_order_release);
}

bool result_buffer_is_stopping(struct result_buffer *buffer)
{
    uint32_t begun = result_buffer_begun(buffer);
    atomic_store_explicit(&buffer->heeded, begun, memory_order_relaxed);
    if (!buffer->is_stopping)
        return false;
    buffer->saw_stop = begun;
    return true;
}

uint64_t result_buffer_definitions_version(const struct result_buffer *buffer)
{
    return buffer->definitions_version;
}

void result_buffer_withhold(struct result_buffer *buffer)
{
    madvise(buffer, RESULT_BUFFER_SIZE, MADV_DONTFORK);
}

bool result_buffer_has_one_in_hand(const struct result_buffer *buffer)
{
    uint32_t count = 0;
    struct result result;
    for (struct reader in = reader_of(contents(&buffer->results));
         in.left > 0 && result_read(&in, &result);)
        count++;
    return result_buffer_begun(buffer) > count;
}

bool result_buffer_begin_next(struct result_buffer *buffer, int64_t steady_now)
{
    uint32_t progress = buffer->progress;
    if ((progress & BEGUN_MASK) >= progress >> ALLOWED_SHIFT ||
        buffer->results.used > ORDINARY_USE || buffer->notes.used > ORDINARY_USE)
        return false;
    atomic_store_explicit(&buffer->begun_at, steady_now, memory_order_relaxed);
    /* Only a recall changes the word from the other side, so a failed exchange ends the claim. */
    return atomic_compare_exchange_strong(&buffer->progress, &progress, progress + 1);
}

void result_buffer_put_back(struct result_buffer *buffer)
{
    buffer->progress--;
}

void result_buffer_append(struct result_buffer *buffer, struct bytes result)
{
    atomic_store_explicit(&buffer->results.used, copy_in(&buffer->results, result),
                          memory_order_release);
}

/* Here and in result_buffer_call_back(), the load must not pass the store. */
uint32_t result_buffer_note(struct result_buffer *buffer, struct bytes access)
{
    buffer->notes.used = copy_in(&buffer->notes, access);
    return buffer->callbacks;
}

uint32_t result_buffer_noted(const struct result_buffer *buffer)
{
    return buffer->notes.used;
}
