#include "importers/mem0/mem0.h"

/* A shorter text would turn up in messages that have nothing to do with it. */
enum { SHORTEST_QUOTE = 12 };

typedef struct message message;

typedef struct {
    mc_str container, key, tenant, owner;
    uint64_t text_hash;
    message *messages; /* of its scope */
} memory;

/* Nothing on disk says which memory came from a message, so it is tied to one that it quotes. */
struct message {
    mc_str text;
    const memory *quotes;
    message *next;
};

struct mc_mem0_links {
    mc_reader *reader;
    bool has_memories;
    mc_arena *arena;
    GHashTable *memories, *messages, *scopes;
};

static bool note_message(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    mc_mem0_links *links = data;
    mc_reader *reader = links->reader;
    mc_record record = mc_record_blank(reader->store);
    mc_str scope = mc_mem0_scope(mc_layout_mem0_messages.take(reader, row->cells, &record, NULL),
                                 reader->arena);
    message *entry = mc_arena_alloc(links->arena, sizeof *entry);
    *entry = (message){.text = mc_arena_copy(links->arena, record.text),
                       .next = g_hash_table_lookup(links->scopes, &scope)};
    g_hash_table_insert(links->scopes, mc_str_key(scope), entry);
    g_hash_table_insert(links->messages, mc_str_key(record.key), entry);
    return true;
}

/* Damage is reported when the table is read again for its records. */
static void note_messages(mc_mem0_links *links, mc_database *history)
{
    mc_row_query query = {.take = note_message, .data = links, .arena = links->reader->arena};
    for (guint i = 0; i < history->schema->tables->len; i++) {
        const mc_table *table = history->schema->tables->pdata[i];
        if (mc_layout_fits(&mc_layout_mem0_messages, table) && !table->parent && !table->left_out)
            mc_database_rows(history, table, &query, NULL);
    }
}

mc_mem0_links *mc_mem0_links_new(mc_reader *reader, mc_database *history, bool has_memories)
{
    mc_mem0_links *links = g_new(mc_mem0_links, 1);
    *links = (mc_mem0_links){reader,
                             has_memories,
                             mc_arena_new(),
                             mc_str_table_new(NULL),
                             mc_str_table_new(NULL),
                             mc_str_table_new(NULL)};
    if (history && reader->want & MC_WANT_COPIES)
        note_messages(links, history);
    return links;
}

void mc_mem0_links_free(mc_mem0_links *links)
{
    if (!links)
        return;
    g_hash_table_unref(links->memories);
    g_hash_table_unref(links->messages);
    g_hash_table_unref(links->scopes);
    mc_arena_free(links->arena);
    g_free(links);
}

static void look_for_quotes(const memory *of, mc_str text)
{
    for (message *m = of->messages; m && text.len; m = m->next) {
        if (!m->quotes && m->text.len &&
            (text.len < SHORTEST_QUOTE ? mc_str_equal(m->text, text)
                                       : !!mc_str_find(m->text, text)))
            m->quotes = of;
    }
}

static void note_memory(mc_mem0_links *links, const mc_value *payload, const mc_record *record)
{
    mc_arena *arena = links->arena;
    mc_str scope = mc_mem0_scope(payload, links->reader->arena);
    memory *entry = mc_arena_alloc(arena, sizeof *entry);
    *entry = (memory){mc_arena_copy(arena, record->container),
                      mc_arena_copy(arena, record->id),
                      mc_arena_copy(arena, record->tenant),
                      mc_arena_copy(arena, record->owner),
                      mc_hash(record->text),
                      g_hash_table_lookup(links->scopes, &scope)};
    g_hash_table_insert(links->memories, mc_str_key(record->id), entry);
    look_for_quotes(entry, record->text);
}

static void tie(mc_record *record, const memory *of)
{
    record->of_container = of->container;
    record->of_key = of->key;
    record->tenant = of->tenant;
    record->owner = of->owner;
}

/* A memory that could not be read is not known to be gone. */
static void mark_orphan(const mc_mem0_links *links, mc_record *record)
{
    if (links->has_memories && links->reader->store->status == MC_STATUS_OK)
        record->flags |= MC_RECORD_ORPHAN;
}

/* An entity that several memories share is a copy of none of them. */
static void tie_entity(mc_mem0_links *links, const mc_value *linked, mc_record *record)
{
    const memory *only = NULL;
    size_t count = 0;
    mc_value_each (id, linked) {
        const memory *of = g_hash_table_lookup(links->memories, &id->text);
        count += of && of != only;
        only = of ? of : only;
    }
    if (count == 1)
        tie(record, only);
    else if (!count)
        mark_orphan(links, record);
}

static void tie_history(mc_mem0_links *links, mc_record *record)
{
    const memory *of = g_hash_table_lookup(links->memories, &record->of_key);
    if (!of) {
        mark_orphan(links, record);
        return;
    }
    tie(record, of);
    look_for_quotes(of, record->text);
    if (mc_hash(record->text) != of->text_hash)
        record->flags |= MC_RECORD_SUPERSEDED;
}

void mc_mem0_link(mc_mem0_links *links, const mc_value *payload, mc_record *record)
{
    if (!(links->reader->want & MC_WANT_COPIES))
        return;
    const mc_value *linked = mc_mem0_linked(payload, links->reader->arena);
    if (linked) {
        tie_entity(links, linked, record);
    } else if (record->state == MC_STATE_LIVE) {
        note_memory(links, payload, record);
    } else if (mc_str_is(record->where, "history")) {
        tie_history(links, record);
    } else if (mc_str_is(record->where, "messages")) {
        const message *entry = g_hash_table_lookup(links->messages, &record->key);
        if (entry && entry->quotes)
            tie(record, entry->quotes);
    }
}

bool mc_mem0_link_row(mc_reader *reader G_GNUC_UNUSED, const mc_value *payload, mc_record *record,
                      GString *native G_GNUC_UNUSED, void *links, GError **error G_GNUC_UNUSED)
{
    mc_mem0_link(links, payload, record);
    return true;
}
