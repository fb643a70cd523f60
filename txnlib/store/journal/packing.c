#include "txnlib/store/journal/packing.h"

#include <glib.h>
#include <stdint.h>
#include <zstd.h>

enum {
    LEVEL = 1
};

static void free_packer(gpointer packer)
{
    ZSTD_freeCCtx(packer);
}

static void free_unpacker(gpointer unpacker)
{
    ZSTD_freeDCtx(unpacker);
}

void packing_pack(struct buffer *out, struct bytes bytes)
{
    static GPrivate packer = G_PRIVATE_INIT(free_packer);
    if (!g_private_get(&packer))
        g_private_set(&packer, ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(bytes.size);
    out->failed |= !g_private_get(&packer);
    if (out->failed || !buffer_reserve(out, room))
        return;
    size_t size = ZSTD_compressCCtx(g_private_get(&packer), out->data + out->size, room, bytes.data,
                                    bytes.size, LEVEL);
    out->failed = ZSTD_isError(size);
    out->size += out->failed ? 0 : size;
}

bool packing_is_packed(struct bytes bytes)
{
    const uint32_t magic = GUINT32_TO_LE(ZSTD_MAGICNUMBER);
    return bytes.size >= sizeof magic && memcmp(bytes.data, &magic, sizeof magic) == 0;
}

bool packing_unpack(struct bytes packed, size_t most, struct buffer *out)
{
    static GPrivate unpacker = G_PRIVATE_INIT(free_unpacker);
    if (!g_private_get(&unpacker))
        g_private_set(&unpacker, ZSTD_createDCtx());
    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.size);
    buffer_clear(out);
    out->failed = !g_private_get(&unpacker);
    if (out->failed || size > most || !buffer_reserve(out, size) ||
        ZSTD_decompressDCtx(g_private_get(&unpacker), out->data, size, packed.data, packed.size) !=
            size)
        return false;
    out->size = size;
    return true;
}
