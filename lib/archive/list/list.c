#include "archive/ledger/trust.h"
#include "archive/list/list_private.h"
#include "archive/list/tidied.h"
#include "format/json.h"
#include "format/json_out.h"

const char *const mc_part_names[MC_PARTS] = {"exact",  "containment", "similarity",
                                             "reason", "clues",       "meaning"};
static const char *const scope_names[] = {"record", "owner", "tenant", "everywhere"};

const char *mc_scope_name(mc_scope scope)
{
    return scope_names[scope];
}

bool mc_scope_parse(const char *name, mc_scope *scope, GError **error)
{
    for (*scope = MC_SCOPE_RECORD; *scope <= MC_SCOPE_EVERYWHERE; ++*scope)
        if (g_strcmp0(name, scope_names[*scope]) == 0)
            return true;
    return mc_fail(error, MC_ERROR_USAGE,
                   "there is no scope '%s'; use record, owner, tenant or everywhere", name ?: "");
}

mc_scope mc_scope_default(const mc_record *record, bool poison)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, record->text);
    return poison && mc_text_is_distinctive(&text) ? MC_SCOPE_EVERYWHERE : MC_SCOPE_OWNER;
}

mc_digest mc_scope_holder(mc_scope scope, const mc_record *record)
{
    const mc_str parts[] = {record->tenant, record->owner, record->id};
    mc_sha256 sha = mc_digest_start("memcase holder 1");
    for (size_t i = 0; i < (size_t)(MC_SCOPE_EVERYWHERE - scope); i++)
        mc_sha256_add_part(&sha, parts[i]);
    return mc_sha256_finish(&sha);
}

/* That id was the key, which joins the columns with "/" where the id has "|". */
bool mc_former_holder(const mc_record *record, mc_digest *holder)
{
    if (!record->id.len || !memchr(record->id.ptr, '|', record->id.len) ||
        mc_str_equal(record->id, record->key))
        return false;
    mc_record former = *record;
    former.id = record->key;
    *holder = mc_scope_holder(MC_SCOPE_RECORD, &former);
    return true;
}

bool mc_invalidation_is_value(const mc_invalidation *entry)
{
    return (!entry->exception && strcmp(entry->scheme, MC_IMPRINT_SCHEME) == 0) ||
           mc_invalidation_is_mask(entry);
}

bool mc_invalidation_is_mask(const mc_invalidation *entry)
{
    return !entry->exception && strcmp(entry->scheme, MC_MASK_SCHEME) == 0;
}

bool mc_invalidation_is_owner(const mc_invalidation *entry)
{
    return !entry->exception && strcmp(entry->scheme, MC_OWNER_SCHEME) == 0;
}

bool mc_invalidation_forgets(const mc_invalidation *entry)
{
    return entry && (mc_invalidation_is_owner(entry) || mc_invalidation_is_mask(entry) ||
                     strcmp(entry->scheme, MC_UNNAMED_SCHEME) == 0);
}

bool mc_invalidation_is_known(const mc_invalidation *entry)
{
    return strcmp(entry->scheme, MC_FINGERPRINT_SCHEME) == 0 || mc_invalidation_is_owner(entry) ||
           mc_invalidation_is_tidied(entry) || mc_invalidation_is_value(entry);
}

bool mc_invalidation_wants_gist(const mc_invalidation *entry)
{
    return mc_invalidation_stands(entry) && !entry->exception && !mc_invalidation_is_value(entry) &&
           (entry->gist || entry->containment.tokens || entry->imprint_count);
}

void mc_invalidation_put_json(GString *out, const mc_invalidation *entry)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "id", entry->id);
    mc_json_put_text(out, "kind", entry->exception ? "exception" : "invalidation");
    mc_json_put_text(out, "scope", mc_scope_name(entry->scope));
    mc_json_put_text(out, "scheme", entry->scheme);
    mc_json_put_time(out, "added", entry->added);
    mc_json_put_time(out, "revoked", entry->revoked);
    mc_json_put_text(out, "ref", entry->ref);
    mc_json_put_text(out, "origin", entry->origin);
    mc_json_put_text(out, "reason", entry->reason);
    mc_json_put_int_if(out, "operation", entry->operation, entry->operation);
    mc_json_begin_array(out, "parts");
    for (mc_part part = 0; part < MC_PARTS; part++)
        if (entry->parts[part].ptr)
            mc_json_put_text(out, NULL, mc_part_names[part]);
    mc_json_end_array(out);
    mc_json_end_object(out);
}

mc_list *mc_list_new(void)
{
    mc_list *list = g_new0(mc_list, 1);
    list->arena = mc_arena_new();
    list->entries = g_ptr_array_new();
    list->by_id = mc_str_table_new(NULL);
    list->by_ref = mc_str_lists_new();
    list->exceptions = mc_str_lists_new();
    list->authenticated = true;
    return list;
}

void mc_list_free(mc_list *list)
{
    if (!list)
        return;
    g_hash_table_unref(list->by_id);
    g_hash_table_unref(list->by_ref);
    g_hash_table_unref(list->exceptions);
    g_ptr_array_unref(list->entries);
    mc_arena_free(list->arena);
    mc_meaning_free(list->meaning);
    g_free(list->signer);
    g_free(list);
}

static const char *keep(mc_list *list, const char *text)
{
    return mc_arena_copy(list->arena, mc_str_of(text)).ptr;
}

mc_invalidation *mc_list_insert(mc_list *list, const mc_invalidation *head)
{
    mc_invalidation *entry = mc_arena_alloc(list->arena, sizeof *entry);
    *entry = (mc_invalidation){
        .id = keep(list, head->id),
        .exception = head->exception,
        .scope = head->scope,
        .holder = head->holder,
        .record = head->record,
        .added = head->added,
        .revoked = head->revoked,
        .scheme = keep(list, head->scheme),
        .origin = keep(list, head->origin),
        .ref = keep(list, head->ref),
        .operation = head->operation,
    };
    g_ptr_array_add(list->entries, entry);
    g_hash_table_insert(list->by_id, mc_str_key(mc_str_of(entry->id)), entry);
    if (entry->ref)
        mc_str_lists_add(list->by_ref, mc_str_of(entry->ref), entry);
    return entry;
}

void mc_list_put_head(GString *out, const mc_invalidation *entry)
{
    mc_json_put_text(out, "entry", entry->id);
    mc_json_put_text(out, "kind", entry->exception ? "exception" : "invalidation");
    mc_json_put_text(out, "scheme", entry->scheme);
    mc_json_put_text(out, "scope", mc_scope_name(entry->scope));
    mc_json_put_digest(out, "holder", &entry->holder);
    if (entry->exception)
        mc_json_put_digest(out, "record", &entry->record);
    mc_json_put_time(out, "added", entry->added);
    mc_json_put_time(out, "revoked", entry->revoked);
}

bool mc_list_parse_head(const mc_value *value, mc_arena *arena, mc_invalidation *head,
                        GError **error)
{
    mc_str kind = mc_value_get_str(value, "kind");
    *head = (mc_invalidation){
        .id = mc_arena_copy(arena, mc_value_get_str(value, "entry")).ptr,
        .exception = mc_str_is(kind, "exception"),
        .added = mc_value_time(mc_value_get(value, "added")),
        .revoked = mc_value_time(mc_value_get(value, "revoked")),
        .scheme = mc_arena_copy(arena, mc_value_get_str(value, "scheme")).ptr,
    };
    const char *scope = mc_arena_copy(arena, mc_value_get_str(value, "scope")).ptr;
    if (!head->id || !head->scheme || !mc_scope_parse(scope, &head->scope, NULL) ||
        !mc_value_get_digest(value, "holder", &head->holder) ||
        !(head->exception ? mc_value_get_digest(value, "record", &head->record)
                          : mc_str_is(kind, "invalidation")))
        return mc_fail(error, MC_ERROR_CORRUPT, "an entry of the list is malformed");
    return true;
}

void mc_list_put_part(GString *out, const mc_invalidation *entry, mc_part part)
{
    mc_json_put_text(out, "entry", entry->id);
    mc_json_put_text(out, "part", mc_part_names[part]);
    mc_json_put_raw(out, "value", entry->parts[part]);
}

mc_invalidation *mc_list_find_part(const mc_list *list, const mc_value *line, mc_part *part)
{
    mc_str id = mc_value_get_str(line, "entry"), name = mc_value_get_str(line, "part");
    for (*part = 0; *part < MC_PARTS; ++*part)
        if (mc_str_is(name, mc_part_names[*part]))
            return id.ptr && mc_value_get(line, "value") ? g_hash_table_lookup(list->by_id, &id)
                                                         : NULL;
    return NULL;
}

static bool get_u32(const mc_value *object, const char *name, uint32_t *number)
{
    int64_t wide = mc_value_get_integer(object, name, -1);
    *number = (uint32_t)wide;
    return wide >= 0 && wide <= UINT32_MAX;
}

static bool read_containment(const mc_value *value, mc_containment *part)
{
    return get_u32(value, "anchor", &part->anchor) && get_u32(value, "tokens", &part->tokens) &&
           get_u32(value, "head", &part->head) && get_u32(value, "tail", &part->tail) &&
           mc_unhex(mc_value_get_str(value, "sha256"), part->digest, sizeof part->digest);
}

static bool read_shingles(mc_list *list, mc_str hex, mc_invalidation *entry)
{
    size_t count = hex.len / (2 * sizeof(uint32_t));
    uint32_t *shingles = mc_arena_alloc(list->arena, count * sizeof *shingles);
    if (!mc_unhex(hex, shingles, count * sizeof *shingles))
        return false;
    for (size_t i = 0; i < count; i++)
        shingles[i] = GUINT32_FROM_BE(shingles[i]);
    entry->shingles = shingles;
    entry->shingle_count = count;
    return true;
}

static bool read_imprints(mc_list *list, const mc_value *value, mc_invalidation *entry)
{
    const mc_value *all = mc_value_get(value, "imprints");
    mc_imprint *imprints = mc_arena_alloc(list->arena, (all ? all->count : 0) * sizeof *imprints);
    entry->salt = mc_arena_copy(list->arena, mc_value_get_str(value, "salt"));
    entry->imprints = imprints;
    entry->imprint_count = 0;
    mc_value_each (one, all) {
        mc_imprint *imprint = &imprints[entry->imprint_count];
        if (!get_u32(one, "bytes", &imprint->bytes) || !get_u32(one, "anchor", &imprint->anchor) ||
            !mc_value_get_digest(one, "sha256", &imprint->digest) ||
            imprint->bytes < MC_IMPRINT_SHORTEST || imprint->bytes > MC_IMPRINT_LONGEST)
            return false;
        entry->imprint_count++;
    }
    return entry->imprint_count;
}

/* One of another scheme cannot be compared with ours, and counts as lacking. */
static bool read_gist(mc_list *list, const mc_value *value, mc_invalidation *entry)
{
    if (!mc_str_is(mc_value_get_str(value, "scheme"), MC_GIST_SCHEME))
        return true;
    mc_gist *gist = mc_arena_alloc(list->arena, sizeof *gist);
    entry->gist = gist;
    return mc_unhex(mc_value_get_str(value, "vector"), gist, sizeof *gist);
}

bool mc_list_set_part(mc_list *list, mc_invalidation *entry, mc_part part, const mc_value *value,
                      GError **error)
{
    bool sound = true;
    entry->parts[part] = mc_arena_copy(list->arena, value->raw);
    if (part == MC_PART_REASON)
        entry->reason = mc_arena_copy(list->arena, mc_value_get_str(value, "text")).ptr;
    else if (!mc_invalidation_is_known(entry))
        return true;
    else if (mc_invalidation_is_tidied(entry))
        sound = part == MC_PART_EXACT &&
                mc_list_read_marks(list, mc_value_get_str(value, "marks"), entry);
    else if (mc_invalidation_is_value(entry))
        sound = part == MC_PART_EXACT && read_imprints(list, value, entry);
    else if (part == MC_PART_MEANING)
        sound = read_gist(list, value, entry);
    else if (part == MC_PART_CLUES)
        sound = read_imprints(list, value, entry);
    else if (part == MC_PART_EXACT)
        sound = mc_value_get_digest(value, "sha256", &entry->exact);
    else if (part == MC_PART_CONTAINMENT)
        sound = read_containment(value, &entry->containment);
    else
        sound = read_shingles(list, mc_value_get_str(value, "shingles"), entry);

    if (part == MC_PART_EXACT && entry->exception) {
        mc_str_lists_add(list->exceptions, mc_digest_bytes(&entry->exact), entry);
        entry->has_beside = mc_value_get_digest(value, "beside", &entry->beside);
    }
    return sound || mc_fail(error, MC_ERROR_CORRUPT, "the %s part of entry %s is malformed",
                            mc_part_names[part], entry->id);
}

bool mc_list_set_part_json(mc_list *list, mc_invalidation *entry, mc_part part, mc_str json,
                           GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *value = mc_json_parse(json, arena, error);
    return value && mc_list_set_part(list, entry, part, value, error);
}

static bool load_line(void *data, const mc_entry *source, G_GNUC_UNUSED const mc_line *line,
                      const mc_value *value, GError **error)
{
    mc_list *list = data;
    mc_str revoked = mc_value_get_str(value, "revoke");
    mc_invalidation head, *entry;
    mc_part part;

    if (revoked.ptr && (entry = g_hash_table_lookup(list->by_id, &revoked)))
        entry->revoked = source->time;
    if ((entry = mc_list_find_part(list, value, &part)))
        return mc_list_set_part(list, entry, part, mc_value_get(value, "value"), error);
    if (!mc_value_get(value, "kind"))
        return true;

    if (!mc_list_parse_head(value, list->arena, &head, error))
        return false;
    head.origin = mc_arena_copy(list->arena, mc_value_get_str(value, "origin")).ptr;
    head.ref = mc_arena_copy(list->arena, mc_value_get_str(value, "ref")).ptr;
    head.operation = (unsigned)mc_value_get_integer(value, "operation", 0);
    mc_list_insert(list, &head);
    return true;
}

mc_list *mc_list_load(mc_archive *archive, GError **error)
{
    g_autoptr(mc_list) list = mc_list_new();
    if (!mc_ledger_check(archive, error) ||
        !mc_ledger_each(archive, MC_SHEET_LIST, load_line, list, error))
        return NULL;
    return g_steal_pointer(&list);
}

const GPtrArray *mc_list_entries(const mc_list *list)
{
    return list->entries;
}

const mc_invalidation *mc_list_find(const mc_list *list, const char *id)
{
    mc_str key = mc_str_of(id);
    return g_hash_table_lookup(list->by_id, &key);
}

const GPtrArray *mc_list_made_for(const mc_list *list, const char *ref)
{
    mc_str key = mc_str_of(ref);
    return g_hash_table_lookup(list->by_ref, &key);
}

size_t mc_list_unknown(const mc_list *list)
{
    size_t count = 0;
    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        count += mc_invalidation_stands(entry) && !mc_invalidation_is_known(entry);
    }
    return count;
}

mc_digest mc_list_head(const mc_list *list)
{
    mc_sha256 sha = mc_digest_start("memcase list 1");
    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        mc_sha256_add_part(&sha, mc_str_of(entry->id));
        mc_sha256_add_part(&sha, entry->parts[MC_PART_EXACT]);
        mc_sha256_add_part(&sha, mc_invalidation_stands(entry) ? MC_STR("") : MC_STR("revoked"));
    }
    return mc_sha256_finish(&sha);
}

const char *mc_list_signer(const mc_list *list)
{
    return list->signer;
}

bool mc_list_is_authenticated(const mc_list *list)
{
    return list->authenticated;
}

mc_digest mc_list_digest_of(mc_str text)
{
    g_auto(mc_text) folded = {0};
    mc_digest exact;
    mc_text_set(&folded, text);
    mc_fingerprint_exact(&folded, exact.bytes);
    return exact;
}

bool mc_invalidation_is_of(const mc_invalidation *entry, mc_str text)
{
    mc_digest exact = mc_list_digest_of(text);
    return memcmp(&entry->exact, &exact, sizeof exact) == 0;
}
