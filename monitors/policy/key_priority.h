/*
 * The priority of a key: that of the most urgent work that it has. Nearly every key has work of one
 * priority, which is then only counted. A zeroed one has no work.
 */
#pragma once

#include <stdint.h>

struct key_priority {
    uint32_t count; /* of the work that has the usual priority */
    uint8_t usual;
    uint8_t value;                   /* the key's, while it has any work */
    struct other_priorities *others; /* NULL unless it has several */
};

/* `id` may be 0 for work that key_priority_take() is never asked about. */
void key_priority_add(struct key_priority *key, unsigned priority, uint64_t id);
void key_priority_remove(struct key_priority *key, unsigned priority, uint64_t id);

/* Removes the work with the key's lowest id, and returns its priority. */
unsigned key_priority_take(struct key_priority *key, uint64_t id);

void key_priority_release(struct key_priority *key);
