#include "monitors/policy/heap.h"

#include <glib.h>

void heap_push(struct heap *heap, uint64_t item)
{
    if (heap->count == heap->capacity) {
        heap->capacity += heap->capacity / 2 + 3;
        heap->items = g_renew(uint64_t, heap->items, heap->capacity);
    }
    uint32_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2] > item; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void heap_pop(struct heap *heap)
{
    uint64_t item = heap->items[--heap->count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1] < heap->items[child];
        if (item <= heap->items[child])
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = item;
}

void heap_remove(struct heap *heap, uint64_t item)
{
    uint32_t at = 0;
    while (heap->items[at] != item)
        at++;
    for (; at > 0; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap_pop(heap);
}

void heap_release(struct heap *heap)
{
    g_free(heap->items);
    *heap = (struct heap){0};
}
