/* One set of functions walks a result in both directions, so that the two cannot drift apart. */
#include "recover/backup/result_codec.h"

typedef struct {
    GString *out; /* NULL while decoding */
    mc_str in;
    const mc_list *list;
    const GPtrArray *stores;
    GHashTable *numbers; /* while encoding: a store -> its place among those */
} codec;

static void pass_bytes(codec *c, void *bytes, size_t len)
{
    if (len == 0)
        return;
    if (c->out) {
        g_string_append_len(c->out, bytes, (gssize)len);
        return;
    }
    g_assert(len <= c->in.len);
    memcpy(bytes, c->in.ptr, len);
    c->in = mc_str_skip(c->in, len);
}

#define PASS(c, value) pass_bytes(c, &(value), sizeof(value))

static size_t pass_count(codec *c, size_t count)
{
    PASS(c, count);
    return count;
}

/* What is decoded is lent from the input. */
static void pass_str(codec *c, mc_str *text)
{
    size_t len = pass_count(c, text->ptr ? text->len : SIZE_MAX);
    if (len == SIZE_MAX)
        return;
    if (c->out) {
        mc_str_append(c->out, *text);
        return;
    }
    *text = (mc_str){c->in.ptr, len};
    c->in = mc_str_skip(c->in, len);
}

static void pass_text(codec *c, char **text)
{
    mc_str value = c->out ? mc_str_of(*text) : MC_STR_NONE;
    pass_str(c, &value);
    if (c->out)
        return;
    g_free(*text);
    *text = mc_str_dup(value);
}

static void pass_constant(codec *c, const char **text)
{
    g_autofree char *copy = g_strdup(*text);
    pass_text(c, &copy);
    *text = c->out ? *text : g_intern_string(copy);
}

static void pass_texts(codec *c, GPtrArray *texts)
{
    g_ptr_array_set_size(texts, (int)pass_count(c, texts->len));
    for (guint i = 0; i < texts->len; i++)
        pass_text(c, (char **)&texts->pdata[i]);
}

static void pass_fields(codec *c, mc_store *store)
{
    for (size_t i = 0, count = pass_count(c, store->fields->len); i < count; i++) {
        mc_field_use use = c->out ? *(mc_field_use *)store->fields->pdata[i] : (mc_field_use){0};
        mc_str container = mc_str_of(use.container), where = mc_str_of(use.where);
        pass_str(c, &container);
        pass_str(c, &where);
        PASS(c, use.field);
        if (!c->out)
            mc_store_note_field(store, container, use.field, where);
    }
}

static void pass_store(codec *c, mc_store *store)
{
    char **texts[] = {&store->name,   &store->path,   &store->location,
                      &store->format, &store->bundle, &store->undecided};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        pass_text(c, texts[i]);
    PASS(c, store->role);
    PASS(c, store->status);
    PASS(c, store->is_past);
    PASS(c, store->records);
    pass_texts(c, store->problems);
    pass_texts(c, store->warnings);
    pass_fields(c, store);
}

static void pass_record(codec *c, mc_record **kept)
{
    if (!pass_count(c, *kept != NULL))
        return;
    mc_record record = c->out ? **kept : mc_record_blank(NULL);
    size_t number =
        pass_count(c, c->out ? GPOINTER_TO_SIZE(g_hash_table_lookup(c->numbers, record.store)) : 0);
    record.store = c->stores->pdata[number];
    mc_str *texts[] = {&record.file,   &record.path,         &record.container,
                       &record.key,    &record.id,           &record.text,
                       &record.tenant, &record.other_text,   &record.owner,
                       &record.agent,  &record.session,      &record.kind,
                       &record.source, &record.approval,     &record.derived_from,
                       &record.of_key, &record.of_container, &record.where};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        pass_str(c, texts[i]);
    PASS(c, record.created);
    PASS(c, record.updated);
    PASS(c, record.expires);
    PASS(c, record.state);
    PASS(c, record.flags);
    PASS(c, record.position);
    if (!c->out)
        *kept = mc_record_copy(&record);
}

static void pass_sighting(codec *c, mc_sighting *sighting)
{
    pass_record(c, &sighting->record);
    pass_text(c, &sighting->path);
    pass_text(c, &sighting->place);
    pass_constant(c, &sighting->match);
    pass_constant(c, &sighting->why);
    g_autofree char *id = sighting->entry ? g_strdup(sighting->entry->id) : NULL;
    pass_text(c, &id);
    if (id && !c->out)
        sighting->entry = mc_list_find(c->list, id);
    pass_text(c, &sighting->passage);
    PASS(c, sighting->nearness);
    PASS(c, sighting->term_count);
    if (sighting->term_count && !c->out)
        sighting->terms = g_ptr_array_new_with_free_func(g_free);
    if (sighting->term_count)
        pass_texts(c, sighting->terms);
}

static void pass_sightings(codec *c, GPtrArray *sightings)
{
    for (size_t i = 0, count = pass_count(c, sightings->len); i < count; i++) {
        if (!c->out)
            g_ptr_array_add(sightings, mc_sighting_new(NULL, NULL, NULL));
        pass_sighting(c, sightings->pdata[i]);
    }
}

static void pass_files(codec *c, mc_check_result *result)
{
    for (size_t i = 0, count = pass_count(c, result->files->len); i < count; i++) {
        mc_checked_file *file =
            c->out ? result->files->pdata[i] : mc_check_result_add_file(result, NULL, NULL);
        pass_text(c, &file->path);
        pass_text(c, &file->location);
        PASS(c, file->has_digest);
        PASS(c, file->sha256);
    }
}

static void pass_found(codec *c, mc_check_result *result)
{
    mc_scan_result *found = result->found = result->found ?: mc_scan_result_new();
    PASS(c, found->verdict);
    PASS(c, found->live);
    PASS(c, found->residue);
    PASS(c, found->for_review);
    PASS(c, found->records);
    PASS(c, found->leaves);
    pass_texts(c, found->set_aside);
    pass_texts(c, found->unread);
    pass_sightings(c, found->hits);
    pass_sightings(c, found->review);
    pass_files(c, result);
}

static void pass_result(codec *c, mc_check_result *result, mc_census *census)
{
    mc_time read_at = result->reused == MC_TIME_NONE ? g_get_real_time() : result->reused;
    PASS(c, read_at);
    result->reused = c->out ? result->reused : read_at;
    PASS(c, result->is_increment);
    PASS(c, result->as_of);
    pass_texts(c, result->skipped);
    for (size_t i = 0, count = pass_count(c, result->stores->len); i < count; i++) {
        if (c->out)
            g_hash_table_insert(c->numbers, result->stores->pdata[i], GSIZE_TO_POINTER(i));
        else
            g_ptr_array_add(result->stores, mc_store_new(NULL, NULL, NULL));
        pass_store(c, result->stores->pdata[i]);
    }
    c->stores = result->stores;

    bool has_parts = pass_count(c, result->parts->len);
    if (has_parts && !c->out)
        mc_check_result_split(result);
    for (guint i = 0; i < result->parts->len; i++)
        pass_found(c, result->parts->pdata[i]);
    if (!has_parts)
        pass_found(c, result);
    else if (!c->out)
        mc_check_result_sum(result);

    PASS(c, census->level);
    g_array_set_size(census->hashes, (guint)pass_count(c, census->hashes->len));
    pass_bytes(c, census->hashes->data, census->hashes->len * sizeof(uint64_t));
}

GBytes *mc_result_encode(const mc_check_result *result, const mc_census *census)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    codec c = {.out = g_string_new(NULL), .numbers = numbers};
    pass_result(&c, (mc_check_result *)result, (mc_census *)census);
    return g_string_free_to_bytes(c.out);
}

void mc_result_decode(GBytes *bytes, const mc_list *list, mc_check_result *result,
                      mc_census *census)
{
    pass_result(&(codec){.in = mc_str_of_bytes(bytes), .list = list}, result, census);
}
