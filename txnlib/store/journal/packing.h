/* Compression, with zstd. Any thread may use it. */
#pragma once

#include "txnlib/model/bytes.h"

/* Appends the bytes as one zstd frame. */
void packing_pack(struct buffer *out, struct bytes bytes);

/* Whether they begin as such a frame does. */
bool packing_is_packed(struct bytes bytes);

/* Fills `out`. False if the frame is malformed or holds more than `most`, or `out` has failed. */
bool packing_unpack(struct bytes packed, size_t most, struct buffer *out);
