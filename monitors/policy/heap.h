/* A binary heap of numbers, the least first. Each takes eight bytes. A zeroed one is empty. */
#pragma once

#include <stdint.h>

struct heap {
    uint64_t *items; /* the least comes first */
    uint32_t count;
    uint32_t capacity;
};

void heap_push(struct heap *heap, uint64_t item);
void heap_pop(struct heap *heap);
void heap_remove(struct heap *heap, uint64_t item); /* which it has; quick only for the least */
void heap_release(struct heap *heap);
