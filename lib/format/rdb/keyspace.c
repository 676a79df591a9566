#include "format/rdb/keyspace.h"
#include "base/hash.h"
#include "base/limits.h"

#include <inttypes.h>

mc_rdb_element *mc_rdb_element_new(const mc_str *parts, size_t count)
{
    size_t size = sizeof(mc_rdb_element) + count * sizeof(mc_str), all = size;
    for (size_t i = 0; i < count; i++)
        all += parts[i].len;
    mc_rdb_element *element = g_malloc(all);
    *element = (mc_rdb_element){.expires = MC_TIME_NONE, .count = count};
    for (size_t i = 0; i < count; size += parts[i++].len)
        element->parts[i] = (mc_str){
            memcpy((char *)element + size, parts[i].ptr ?: "", parts[i].len), parts[i].len};
    return element;
}

static mc_rdb_element *copy_element(mc_rdb_keyspace *space, const mc_rdb_element *element)
{
    mc_rdb_element *copy = mc_rdb_element_new(element->parts, element->count);
    memcpy(copy, element, sizeof *copy);
    space->copied += sizeof *copy;
    for (size_t i = 0; i < copy->count; i++)
        space->copied += copy->parts[i].len;
    return copy;
}

static void set_owned(mc_str *own, mc_str text)
{
    char *old = (char *)own->ptr;
    *own = (mc_str){text.ptr ? memcpy(g_malloc(text.len + 1), text.ptr, text.len) : NULL, text.len};
    g_free(old);
}

mc_rdb_held *mc_rdb_held_new(mc_rdb_kind kind)
{
    mc_rdb_held *held = g_new(mc_rdb_held, 1);
    *held = (mc_rdb_held){.key = {.kind = kind, .expires = MC_TIME_NONE}};
    if (kind != MC_RDB_STRING)
        held->elements = g_sequence_new(NULL);
    return held;
}

static void free_element(void *element, void *data G_GNUC_UNUSED)
{
    g_free(element);
}

void mc_rdb_held_free(mc_rdb_held *held)
{
    if (!held)
        return;
    if (held->elements)
        g_sequence_foreach(held->elements, free_element, NULL);
    if (held->text)
        g_string_free(held->text, TRUE);
    g_clear_pointer(&held->elements, g_sequence_free);
    g_clear_pointer(&held->index, g_hash_table_unref);
    g_clear_pointer(&held->commands, g_ptr_array_unref);
    g_free((char *)held->key.name.ptr);
    g_free((char *)held->key.saved.ptr);
    g_free(held);
}

static int compare_numbers(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    return MC_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_names(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    return mc_str_compare(*(const mc_str *)a, *(const mc_str *)b);
}

mc_rdb_keyspace *mc_rdb_keyspace_new(mc_time written)
{
    mc_rdb_keyspace *space = g_new(mc_rdb_keyspace, 1);
    *space = (mc_rdb_keyspace){
        .databases = g_tree_new_full(compare_numbers, NULL, g_free, (GDestroyNotify)g_tree_unref),
        .keyless = g_ptr_array_new_with_free_func(g_free),
        .written = written};
    return space;
}

void mc_rdb_keyspace_free(mc_rdb_keyspace *space)
{
    g_tree_unref(space->databases);
    g_queue_clear_full(&space->gone, (GDestroyNotify)mc_rdb_held_free);
    g_ptr_array_unref(space->keyless);
    g_clear_error(&space->error);
    g_free(space);
}

GTree *mc_rdb_database(mc_rdb_keyspace *space, uint64_t database)
{
    GTree *keys = g_tree_lookup(space->databases, &database);
    if (!keys)
        g_tree_insert(
            space->databases, g_memdup2(&database, sizeof database),
            keys = g_tree_new_full(compare_names, NULL, NULL, (GDestroyNotify)mc_rdb_held_free));
    return keys;
}

GPtrArray *mc_rdb_all_held(const mc_rdb_keyspace *space)
{
    GPtrArray *all = g_ptr_array_new();
    for (GTreeNode *d = g_tree_node_first(space->databases); d; d = g_tree_node_next(d)) {
        for (GTreeNode *k = g_tree_node_first(g_tree_node_value(d)); k; k = g_tree_node_next(k))
            g_ptr_array_add(all, g_tree_node_value(k));
    }
    return all;
}

void mc_rdb_note_unread(mc_rdb_keyspace *space, const mc_rdb_key *key)
{
    mc_rdb_held *held = mc_rdb_held_new(MC_RDB_STRING);
    held->is_unread = true;
    held->key.start = key->start;
    space->database = key->database;
    mc_rdb_attach(space, key->name, held);
}

bool mc_rdb_is_unread(mc_rdb_keyspace *space, const mc_rdb_key *key)
{
    const mc_rdb_held *held = g_tree_lookup(mc_rdb_database(space, key->database), &key->name);
    return held && held->is_unread && held->key.start == key->start;
}

static double score_in(mc_str text)
{
    g_autofree char *digits = mc_str_dup(text);
    return g_ascii_strtod(digits ?: "", NULL);
}

/* The element that starts at `*item`, which is moved past it. */
static mc_rdb_element *element_of(const mc_rdb_key *key, const mc_rdb_item **item)
{
    const mc_rdb_item *first = (*item)++;
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(mc_str));
    while (key->kind == MC_RDB_STREAM && *item < key->items + key->count &&
           mc_str_equal((*item)->entry, first->entry))
        ++*item;
    for (const mc_rdb_item *at = first; at < *item; at++) {
        if (at->field.ptr)
            g_array_append_val(parts, at->field);
        if (key->kind != MC_RDB_SORTED_SET)
            g_array_append_val(parts, at->value);
    }
    mc_rdb_element *element = mc_rdb_element_new((const mc_str *)(void *)parts->data, parts->len);
    element->expires = first->expires;
    element->score = key->kind == MC_RDB_SORTED_SET ? score_in(first->value) : 0;
    element->id = mc_rdb_id_in(first->entry);
    return element;
}

void mc_rdb_fill(mc_rdb_keyspace *space, mc_rdb_held *held, const mc_rdb_key *key)
{
    mc_rdb_key own = held->key;
    held->key = *key;
    held->key.database = own.database;
    held->key.name = own.name;
    held->key.saved = own.saved;
    set_owned(&held->key.saved, key->saved);
    held->is_unread = false;
    if (key->kind == MC_RDB_STRING) {
        held->text = mc_str_append(g_string_new(NULL), key->items[0].value);
        return;
    }
    held->elements = held->elements ?: g_sequence_new(NULL);
    for (const mc_rdb_item *item = key->items; item < key->items + key->count;) {
        bool is_deleted = item->deleted;
        mc_rdb_element *element = element_of(key, &item);
        if (is_deleted)
            mc_rdb_bury(space, held, g_sequence_append(held->elements, element));
        else
            mc_rdb_put(space, held, element);
    }
}

mc_rdb_held *mc_rdb_find(mc_rdb_keyspace *space, mc_str name)
{
    mc_rdb_held *held = g_tree_lookup(mc_rdb_database(space, space->database), &name);
    if (!held || !held->is_unread)
        return held;
    const mc_rdb_key *key =
        mc_rdb_scan_key_at(space->base, held->key.start, space->error ? NULL : &space->error);
    held->is_unread = false;
    if (key)
        mc_rdb_fill(space, held, key);
    return held;
}

mc_rdb_held *mc_rdb_detach(mc_rdb_keyspace *space, mc_str name)
{
    mc_rdb_held *held = mc_rdb_find(space, name);
    if (held)
        g_tree_steal(mc_rdb_database(space, space->database), &held->key.name);
    return held;
}

void mc_rdb_delete(mc_rdb_keyspace *space, mc_str name)
{
    mc_rdb_held *held = mc_rdb_detach(space, name);
    if (held)
        g_queue_push_tail(&space->gone, held);
}

void mc_rdb_attach(mc_rdb_keyspace *space, mc_str name, mc_rdb_held *held)
{
    GTree *keys = mc_rdb_database(space, space->database);
    set_owned(&held->key.name, name.ptr ? name : MC_STR(""));
    held->key.database = space->database;
    if (!held->is_unread)
        mc_rdb_delete(space, held->key.name);
    else if (g_tree_lookup(keys, &held->key.name) && !space->error)
        mc_fail(&space->error, MC_ERROR_CORRUPT, "the snapshot has a key twice");
    g_tree_replace(keys, &held->key.name, held);
}

mc_rdb_held *mc_rdb_create(mc_rdb_keyspace *space, mc_str name, mc_rdb_kind kind)
{
    mc_rdb_held *held = mc_rdb_held_new(kind);
    mc_rdb_attach(space, name, held);
    return held;
}

void mc_rdb_flush(mc_rdb_keyspace *space)
{
    GTree *keys = mc_rdb_database(space, space->database);
    for (GTreeNode *first; (first = g_tree_node_first(keys));)
        mc_rdb_delete(space, *(const mc_str *)g_tree_node_key(first));
}

static GTree *renumbered(mc_rdb_keyspace *space, uint64_t from, uint64_t to)
{
    uint64_t selected = space->database;
    GTree *keys = mc_rdb_database(space, space->database = from);
    for (GTreeNode *node = g_tree_node_first(keys); node; node = g_tree_node_next(node))
        mc_rdb_find(space, *(const mc_str *)g_tree_node_key(node))->key.database = to;
    space->database = selected;
    space->copied += (uint64_t)g_tree_nnodes(keys);
    return g_tree_ref(keys);
}

void mc_rdb_swap_databases(mc_rdb_keyspace *space, uint64_t one, uint64_t other)
{
    if (!mc_rdb_may_copy(space, 0))
        return;
    GTree *first = renumbered(space, one, other), *second = renumbered(space, other, one);
    g_tree_insert(space->databases, g_memdup2(&one, sizeof one), second);
    g_tree_insert(space->databases, g_memdup2(&other, sizeof other), first);
}

bool mc_rdb_may_copy(mc_rdb_keyspace *space, uint64_t bytes)
{
    space->copied += MIN(bytes, 2 * MC_MAX_DOCUMENT_SIZE);
    if (space->copied > MC_MAX_DOCUMENT_SIZE && !space->error)
        mc_fail(&space->error, MC_ERROR_LIMIT,
                "its commands copy more than the limit of 1 GiB; have the server rewrite the log, "
                "with BGREWRITEAOF");
    return space->copied <= MC_MAX_DOCUMENT_SIZE;
}

mc_rdb_held *mc_rdb_held_copy(mc_rdb_keyspace *space, const mc_rdb_held *held)
{
    mc_rdb_held *copy = mc_rdb_held_new(held->key.kind);
    if (!mc_rdb_may_copy(space, held->key.saved.len + (held->text ? held->text->len : 0)))
        return copy;
    copy->key = held->key;
    copy->key.name = copy->key.saved = MC_STR_NONE;
    set_owned(&copy->key.saved, held->key.saved);
    copy->is_frozen = held->is_frozen;
    copy->estimate = held->estimate;
    if (held->text)
        copy->text = mc_str_append(g_string_new(NULL), mc_str_of_string(held->text));
    for (GSequenceIter *at = held->elements ? g_sequence_get_begin_iter(held->elements) : NULL;
         at && !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at))
        mc_rdb_put(space, copy, copy_element(space, g_sequence_get(at)));
    copy->commands = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; held->commands && i < held->commands->len; i++)
        g_ptr_array_add(copy->commands, copy_element(space, held->commands->pdata[i]));
    return copy;
}

size_t mc_rdb_length(const mc_rdb_held *held)
{
    return held->elements ? (size_t)g_sequence_get_length(held->elements) : 0;
}

GSequenceIter *mc_rdb_named(const mc_rdb_held *held, mc_str name)
{
    return held->index ? g_hash_table_lookup(held->index, &name) : NULL;
}

static int compare_ids(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    return mc_rdb_id_compare(((const mc_rdb_element *)a)->id, ((const mc_rdb_element *)b)->id);
}

static int compare_scores(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    const mc_rdb_element *left = a, *right = b;
    return MC_ORDER(left->score, right->score) ?: mc_str_compare(left->parts[0], right->parts[0]);
}

GSequenceIter *mc_rdb_numbered(const mc_rdb_held *held, mc_rdb_id id)
{
    return g_sequence_lookup(held->elements, &(mc_rdb_element){.id = id}, compare_ids, NULL);
}

GSequenceIter *mc_rdb_from(const mc_rdb_held *held, mc_rdb_id id)
{
    return mc_rdb_numbered(held, id)
               ?: g_sequence_search(held->elements, &(mc_rdb_element){.id = id}, compare_ids, NULL);
}

mc_rdb_element *mc_rdb_take(mc_rdb_held *held, GSequenceIter *at)
{
    if (!at || g_sequence_iter_is_end(at))
        return NULL;
    mc_rdb_element *element = g_sequence_get(at);
    if (held->index)
        g_hash_table_remove(held->index, element->parts);
    g_sequence_remove(at);
    return element;
}

static mc_rdb_held *add_gone(mc_rdb_keyspace *space, const mc_rdb_held *held)
{
    mc_rdb_held *gone = mc_rdb_held_new(held->key.kind);
    gone->key.database = held->key.database;
    set_owned(&gone->key.name, held->key.name);
    g_queue_push_tail(&space->gone, gone);
    return gone;
}

void mc_rdb_bury(mc_rdb_keyspace *space, mc_rdb_held *held, GSequenceIter *at)
{
    mc_rdb_element *element = mc_rdb_take(held, at);
    if (element)
        g_sequence_append(add_gone(space, held)->elements, element);
}

void mc_rdb_bury_text(mc_rdb_keyspace *space, const mc_rdb_held *held)
{
    if (held->text && mc_rdb_may_copy(space, held->text->len))
        add_gone(space, held)->text =
            mc_str_append(g_string_new(NULL), mc_str_of_string(held->text));
}

void mc_rdb_put(mc_rdb_keyspace *space, mc_rdb_held *held, mc_rdb_element *element)
{
    mc_rdb_kind kind = held->key.kind;
    bool is_named = kind == MC_RDB_HASH || kind == MC_RDB_SET || kind == MC_RDB_SORTED_SET;
    bool is_numbered = kind == MC_RDB_STREAM || kind == MC_RDB_ARRAY;
    GSequenceIter *old = is_named      ? mc_rdb_named(held, element->parts[0])
                         : is_numbered ? mc_rdb_numbered(held, element->id)
                                       : NULL;
    /* A field keeps its place. */
    GSequenceIter *before =
        old ? g_sequence_iter_next(old) : g_sequence_get_end_iter(held->elements);
    const mc_rdb_element *was = old ? g_sequence_get(old) : NULL;
    if (was && kind != MC_RDB_STREAM &&
        mc_str_equal(was->parts[was->count - 1], element->parts[element->count - 1]))
        g_free(mc_rdb_take(held, old));
    else
        mc_rdb_bury(space, held, old);
    GSequenceIter *at =
        is_numbered || kind == MC_RDB_SORTED_SET
            ? g_sequence_insert_sorted(held->elements, element,
                                       is_numbered ? compare_ids : compare_scores, NULL)
            : g_sequence_insert_before(before, element);
    if (is_named && !held->index)
        held->index = g_hash_table_new(mc_str_key_hash, mc_str_key_equal);
    if (is_named)
        g_hash_table_insert(held->index, element->parts, at);
}

void mc_rdb_keep_command(mc_rdb_held *held, const mc_str *words, size_t count, size_t key_at,
                         bool is_shown)
{
    mc_rdb_element *command = mc_rdb_element_new(words, count);
    command->key_at = key_at;
    command->is_shown = is_shown;
    held->commands = held->commands ?: g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(held->commands, command);
}

static void add_item(GArray *items, mc_str field, mc_str value, mc_str entry, mc_time expires)
{
    g_array_append_vals(items, &(mc_rdb_item){field, value, entry, false, expires}, 1);
}

void mc_rdb_show_commands(const GPtrArray *commands, GArray *items)
{
    for (guint i = 0; commands && i < commands->len; i++) {
        const mc_rdb_element *command = commands->pdata[i];
        for (size_t k = command->key_at + 1; command->is_shown && k < command->count; k++)
            add_item(items, MC_STR_NONE, command->parts[k], MC_STR_NONE, MC_TIME_NONE);
    }
}

/* With no more digits than tell it from its neighbours, nearly. */
static mc_str score_text(double score, mc_arena *arena)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", score), NULL) != score)
        g_ascii_dtostr(digits, sizeof digits, score);
    return mc_arena_copy(arena, mc_str_of(digits));
}

static void show_element(mc_rdb_kind kind, const mc_rdb_element *e, GArray *items, mc_arena *arena)
{
    mc_str entry = kind == MC_RDB_STREAM  ? mc_rdb_id_text(e->id, arena)
                   : kind == MC_RDB_ARRAY ? mc_arena_printf(arena, "%" PRIu64, e->id.ms)
                                          : MC_STR_NONE;
    if (kind == MC_RDB_SORTED_SET)
        add_item(items, e->parts[0], score_text(e->score, arena), entry, e->expires);
    else if (e->count == 1)
        add_item(items, MC_STR_NONE, e->parts[0], entry, e->expires);
    for (size_t i = 0; i + 1 < e->count; i += 2)
        add_item(items, e->parts[i], e->parts[i + 1], entry, e->expires);
}

mc_rdb_key mc_rdb_show(const mc_rdb_held *held, GArray *items, mc_arena *arena)
{
    mc_rdb_key key = held->key;
    g_array_set_size(items, 0);
    if (held->text)
        add_item(items, MC_STR_NONE, mc_str_of_string(held->text), MC_STR_NONE, MC_TIME_NONE);
    for (GSequenceIter *at = held->elements ? g_sequence_get_begin_iter(held->elements) : NULL;
         at && !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at))
        show_element(key.kind, g_sequence_get(at), items, arena);
    if (key.kind == MC_RDB_MODULE)
        mc_rdb_show_commands(held->commands, items);
    key.items = (const mc_rdb_item *)(void *)items->data;
    key.count = items->len;
    return key;
}
