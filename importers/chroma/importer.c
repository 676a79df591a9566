/* Chroma's PersistentClient, from 0.4 on. */
#include "importers/chroma/chroma.h"
#include "importers/kit/payload.h"

bool mc_chroma_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *changes = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(changes, MC_CHROMA_DOCUMENT, text, arena);
    return mc_chroma_change(record, changes, vector, native, error);
}

/* Every write passes through the queue. The other tables must stay open, since Chroma writes to
 * them even when it only reads. */
void mc_chroma_guard(mc_guards *guards, const mc_file *file)
{
    static const char *const catalogue[] = {"collections", "segments", "databases", "tenants"};
    mc_guard_table(guards, file, "embeddings_queue", MC_WRITE_INSERT, MC_RAISE_ABORT);
    for (size_t i = 0; i < G_N_ELEMENTS(catalogue); i++)
        mc_guard_table(guards, file, catalogue[i], MC_WRITE_ANY, MC_RAISE_ABORT);
    mc_guard_caveat(guards, "Chroma still applies and purges writes that were queued before");
}

static mc_bid probe(const mc_source *source)
{
    return mc_chroma_recognise(source) ? MC_BID_LIKELY : MC_BID_NONE;
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_chroma_read(reader, mc_store_first_file(reader->store), mc_chroma_take, NULL, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    mc_chroma_guard(guards, mc_store_first_file(store));
    return true;
}

const mc_importer mc_importer_chroma = {
    .name = "chroma",
    .probe = probe,
    .claim = mc_chroma_claim,
    .read = read_store,
    MC_CHROMA_HOOKS,
    .reword = mc_chroma_reword,
    .guard = guard,
    .clients_cache = true,
};
