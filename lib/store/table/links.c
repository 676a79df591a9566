#include "store/table/links.h"
#include "base/hash.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/table/mirror.h"
#include "store/table/naming.h"

typedef struct {
    mc_database *database;
    const mc_schema *schema;
    GArray *facts;
    GHashTable *by_stem; /* the tables that others may be named for, with their schemas */
    mc_arena *arena;
} linking;

bool mc_table_may_hold_text(const mc_table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (column->is_array || column->kind < MC_COLUMN_NUMBER || column->kind > MC_COLUMN_TIME)
            return true;
    }
    return !table->columns->len;
}

static mc_str stem_key(const linking *s, const mc_table *beside, mc_str name)
{
    return mc_arena_join(s->arena, mc_str_between(beside->name.ptr, beside->base.ptr), '.',
                         mc_table_plain_stem(name));
}

/* The table beside `table` that a plain `name` with one of `endings` is named for, or NULL. */
static const mc_table *named_by(const linking *s, const mc_table *table, mc_str name,
                                const char *endings)
{
    if (!mc_table_name_cut(&name, endings))
        return NULL;
    mc_str key = stem_key(s, table, name);
    const mc_table *parent = g_hash_table_lookup(s->by_stem, &key);
    return parent != table ? parent : NULL;
}

static const char HISTORY_ENDINGS[] = "history histories versions version revisions revision";
static const char VECTOR_ENDINGS[] = "embeddings embedding vectors vector vecs vec emb";

static mc_field party_of(const mc_table_link *link)
{
    mc_field field = mc_fields_classify(((const mc_column *)link->columns->pdata[0])->name);
    bool is_party = field >= MC_FIELD_TENANT && field <= MC_FIELD_SESSION;
    return is_party && link->columns->len == 1 ? field : MC_FIELD_COUNT;
}

static void free_link(void *data)
{
    mc_table_link *link = data;
    g_ptr_array_unref(link->columns);
    g_ptr_array_unref(link->parent_columns);
    g_free(link);
}

static void add_link(GPtrArray *links, mc_table_link link)
{
    g_ptr_array_add(links, g_memdup2(&link, sizeof link));
}

static bool is_linked(const GPtrArray *links, const mc_column *column, const mc_table *parent)
{
    for (guint i = 0; i < links->len; i++) {
        const mc_table_link *link = links->pdata[i];
        if (link->parent == parent || g_ptr_array_find(link->columns, column, NULL))
            return true;
    }
    return false;
}

static void add_declared(const mc_table *table, GPtrArray *links)
{
    for (; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->references->len; i++) {
            const mc_foreign_key *key = table->references->pdata[i];
            add_link(links, (mc_table_link){.parent = key->parent,
                                            .columns = g_ptr_array_ref(key->columns),
                                            .parent_columns = g_ptr_array_ref(key->parent_columns),
                                            .cascades = key->on_delete == MC_ON_DELETE_CASCADE,
                                            .outlives = key->on_delete > MC_ON_DELETE_CASCADE});
        }
    }
}

static void add_by_columns(const linking *s, const mc_table *table, GPtrArray *links)
{
    for (guint i = 0; i < table->columns->len; i++) {
        mc_column *column = table->columns->pdata[i];
        const mc_table *parent =
            named_by(s, mc_table_root(table), mc_table_name_plain(s->arena, column->name), "id");
        if (!parent || parent->key->len != 1 || is_linked(links, column, NULL))
            continue;
        GPtrArray *columns = g_ptr_array_new();
        g_ptr_array_add(columns, column);
        add_link(links, (mc_table_link){.parent = parent,
                                        .columns = columns,
                                        .parent_columns = g_ptr_array_ref(parent->key)});
    }
}

/* The column of `table` for a part of the key of `parent`: `memory_id` for its `id`, or else the
 * one of the same name. */
static mc_column *column_for_key(const linking *s, const mc_table *table, const mc_table *parent,
                                 const mc_column *part)
{
    bool is_id = parent->key->len > 1 && mc_str_is(mc_table_name_plain(s->arena, part->name), "id");
    for (guint i = 0; is_id && i < table->columns->len; i++) {
        mc_column *column = table->columns->pdata[i];
        if (named_by(s, mc_table_root(table), mc_table_name_plain(s->arena, column->name), "id") ==
            parent)
            return column;
    }
    return mc_table_column(table, part->name);
}

/* A table that is named for `parent` may have its key under the same names. */
static void add_by_key(const linking *s, const mc_table *table, const mc_table *parent,
                       bool may_be_own_key, GPtrArray *links)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; parent && i < parent->key->len; i++) {
        mc_column *column = column_for_key(s, table, parent, parent->key->pdata[i]);
        /* A part of a longer key may also say whose the row is. */
        if (!column || is_linked(links, parent->key->len == 1 ? column : NULL, parent))
            return;
        g_ptr_array_add(columns, column);
    }
    bool is_own_key = columns->len == table->key->len && columns->len &&
                      g_ptr_array_find(table->key, columns->pdata[0], NULL);
    if (columns->len && (may_be_own_key || !is_own_key))
        add_link(links, (mc_table_link){.parent = parent,
                                        .columns = g_steal_pointer(&columns),
                                        .parent_columns = g_ptr_array_ref(parent->key)});
}

/* An earlier version has its text where the record has it, or under a name such as old_content. */
static bool has_text_like(const mc_table *table, const mc_table *parent)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        const char *mark = memrchr(column->name.ptr, '_', column->name.len);
        mc_str last = mark ? mc_str_between(mark + 1, mc_str_end(column->name)) : column->name;
        mc_field field = mc_fields_classify(column->name);
        if (field == MC_FIELD_TEXT || mc_fields_classify(last) == MC_FIELD_TEXT ||
            (field == MC_FIELD_COUNT && column->kind <= MC_COLUMN_TEXT &&
             mc_table_column(parent, column->name)))
            return true;
    }
    return false;
}

/* A product or a customer may have a vector of its own, and also point at a memory. */
static bool is_for_vectors(const linking *s, const mc_table *table, const mc_table_link *link)
{
    mc_str name = mc_table_name_plain(s->arena, mc_table_root(table)->base);
    return g_ptr_array_find(table->key, link->columns->pdata[0], NULL) ||
           mc_str_find(name, MC_STR("embed")) || mc_str_find(name, MC_STR("vec")) ||
           mc_str_find(name, MC_STR("index")) || mc_str_find(name, MC_STR("chunk")) ||
           table->columns->len <= table->key->len + link->columns->len + 1;
}

/* Makes the link to the table that it mirrors its first, in place of any other to that table. */
static void add_mirrored(const linking *s, const mc_table *table, GPtrArray *links)
{
    mc_mirror mirror = mc_mirror_of(s->database, table, s->arena);
    if (!mirror.parent)
        return;
    for (guint i = links->len; i-- > 0;) {
        if (((const mc_table_link *)links->pdata[i])->parent == mirror.parent)
            g_ptr_array_remove_index(links, i);
    }
    mc_table_link link = {mirror.parent,      g_ptr_array_new(), g_ptr_array_new(),
                          .is_vectors = true, .is_pieces = true, .is_partial = !mirror.has_orphans};
    g_ptr_array_add(link.columns, mirror.column);
    g_ptr_array_add(link.parent_columns, mirror.parent_column);
    g_ptr_array_insert(links, 0, g_memdup2(&link, sizeof link));
}

static int compare_links(gconstpointer a, gconstpointer b)
{
    const mc_table_link *left = *(mc_table_link *const *)a, *right = *(mc_table_link *const *)b;
    return (right->is_history || right->is_vectors) - (left->is_history || left->is_vectors);
}

static void judge_links(const linking *s, const mc_table *table, mc_table_facts *facts)
{
    const mc_table *root = mc_table_root(table);
    const mc_table *history_of =
        named_by(s, root, mc_table_name_plain(s->arena, root->base), HISTORY_ENDINGS);
    const mc_table *vectors_of =
        named_by(s, root, mc_table_name_plain(s->arena, root->base), VECTOR_ENDINGS);
    add_by_key(s, table, history_of, false, facts->links);
    /* Rows that are pointed at have keys of their own, which are not those of the records. */
    if (facts->vector && vectors_of && !table->is_for_vectors)
        add_by_key(s, table, vectors_of,
                   !mc_mirror_is_pointed_at(s->schema, root, vectors_of, s->arena), facts->links);

    bool has_vectors_link = false;
    for (guint i = 0; i < facts->links->len; i++) {
        mc_table_link *link = facts->links->pdata[i];
        /* A chat's history is what its agent recalls; a memory's is not. */
        if (party_of(link) != MC_FIELD_COUNT)
            continue;
        link->is_history = link->parent == history_of && has_text_like(table, link->parent);
        link->is_vectors =
            facts->vector && !table->is_for_vectors && !has_vectors_link &&
            (vectors_of ? link->parent == vectors_of : is_for_vectors(s, table, link));
        link->is_pieces = link->is_vectors ||
                          mc_str_find(mc_table_name_plain(s->arena, root->base), MC_STR("chunk"));
        has_vectors_link |= link->is_vectors;
    }
    g_ptr_array_sort(facts->links, compare_links);
    if (table->is_for_vectors)
        add_mirrored(s, table, facts->links);
}

static mc_table_facts *facts_of(const linking *s, const mc_table *table)
{
    return &g_array_index(s->facts, mc_table_facts, table->number);
}

/* Names are judged by one list for the whole store, so a table that only some refer to will not
 * do. */
static void find_list_by_links(const linking *s, mc_field field)
{
    const mc_table *list = NULL;
    for (guint i = 0; i < s->schema->tables->len; i++) {
        const mc_table *table = s->schema->tables->pdata[i], *refers_to = NULL;
        const mc_column *column = mc_table_column_for(table, field);
        const GPtrArray *links = facts_of(s, table)->links;
        for (guint k = 0; k < links->len; k++) {
            const mc_table_link *link = links->pdata[k];
            if (link->columns->len == 1 && link->columns->pdata[0] == column)
                refers_to = link->parent;
        }
        bool is_own_key = table->key->len == 1 && table->key->pdata[0] == column && !refers_to;
        if (!column || table->kind != MC_TABLE_ORDINARY || is_own_key)
            continue;
        if (!refers_to || (list && list != refers_to))
            return;
        list = refers_to;
    }
    if (list && list->key->len == 1 && facts_of(s, list)->lists == MC_FIELD_COUNT)
        facts_of(s, list)->lists = field;
}

static void find_session(const mc_table *table, mc_table_facts *facts)
{
    for (guint i = 0; i < facts->links->len && facts->lists == MC_FIELD_COUNT; i++) {
        const mc_table_link *link = facts->links->pdata[i];
        if (party_of(link) != MC_FIELD_SESSION || link->parent == table ||
            !mc_table_column_for(link->parent, MC_FIELD_OWNER))
            continue;
        facts->session = *link;
        g_ptr_array_ref(link->columns);
        g_ptr_array_ref(link->parent_columns);
        return;
    }
}

/* Whose a row is says nothing of what it is a copy of. */
static void drop_links_to_parties(const linking *s, const mc_table *table)
{
    GPtrArray *links = facts_of(s, table)->links;
    for (guint i = links->len; i-- > 0;) {
        const mc_table_link *link = links->pdata[i];
        mc_field party = party_of(link);
        if (facts_of(s, link->parent)->is_named_list ||
            mc_table_root(link->parent) == mc_table_root(table) ||
            (party != MC_FIELD_COUNT && !(party == MC_FIELD_SESSION && link->cascades)))
            g_ptr_array_remove_index(links, i);
    }
}

/* Of those that are declared, the first of floats comes before any that is quantised. */
static const mc_column *vector_column(const mc_table *table)
{
    const mc_column *found = NULL;
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (column->is_floats)
            return column;
        found = column->is_vector ? column : found;
    }
    return found ?: mc_table_column_for(table, MC_FIELD_VECTOR);
}

static void clear_facts(void *data)
{
    mc_table_facts *facts = data;
    g_ptr_array_unref(facts->links);
    g_clear_pointer(&facts->session.columns, g_ptr_array_unref);
    g_clear_pointer(&facts->session.parent_columns, g_ptr_array_unref);
}

GArray *mc_table_facts_of(mc_database *database)
{
    const mc_schema *schema = database->schema;
    const GPtrArray *tables = schema->tables;
    g_autoptr(GHashTable) by_stem = mc_str_table_new(NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    linking s = {database, schema, g_array_new(FALSE, FALSE, sizeof(mc_table_facts)), by_stem,
                 arena};
    g_array_set_clear_func(s.facts, clear_facts);
    for (guint i = 0; i < tables->len; i++) {
        mc_table *table = tables->pdata[i];
        if (!table->parent && table->kind == MC_TABLE_ORDINARY && table->key->len)
            g_hash_table_insert(
                by_stem, mc_str_key(stem_key(&s, table, mc_table_name_plain(s.arena, table->base))),
                table);
    }
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        mc_table_facts facts = {.links = g_ptr_array_new_with_free_func(free_link),
                                .vector = vector_column(table),
                                .lists = mc_name_lists(mc_table_root(table)->base)};
        facts.is_named_list = facts.lists != MC_FIELD_COUNT;
        if (table->kind == MC_TABLE_ORDINARY) {
            add_declared(table, facts.links);
            add_by_columns(&s, table, facts.links);
            judge_links(&s, table, &facts);
        }
        g_array_append_val(s.facts, facts);
    }
    for (mc_field field = MC_FIELD_AGENT; field >= MC_FIELD_TENANT; field--)
        find_list_by_links(&s, field);
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        facts_of(&s, table)->lists = facts_of(&s, mc_table_root(table))->lists;
        find_session(table, facts_of(&s, table));
        drop_links_to_parties(&s, table);
    }
    return s.facts;
}
