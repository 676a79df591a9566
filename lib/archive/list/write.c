/* Making and revoking the list's entries. */
#include "archive/list/list_private.h"
#include "archive/list/tidied.h"
#include "format/json_out.h"
#include "meaning/model.h"
#include "text/identifier.h"

enum { ID_BYTES = 8, MOST_CLUES = 16, FEWEST_QUOTED_WORDS = 4 };

static bool record_part(mc_change *change, const mc_invalidation *entry, mc_part part,
                        GError **error)
{
    mc_list_put_part(mc_change_begin_line(change, MC_SHEET_LIST), entry, part);
    return mc_change_end_line(change, MC_STR_NONE, error);
}

bool mc_list_record(mc_change *change, const mc_invalidation *entry, GError **error)
{
    if (!change)
        return true;
    GString *line = mc_change_begin_line(change, MC_SHEET_LIST);
    mc_list_put_head(line, entry);
    mc_json_put_text(line, "origin", entry->origin);
    mc_json_put_text(line, "ref", entry->ref);
    mc_json_put_int(line, "operation", entry->operation);
    if (!mc_change_end_line(change, MC_STR_NONE, error))
        return false;

    for (mc_part part = 0; part < MC_PARTS; part++) {
        if (entry->parts[part].ptr && !record_part(change, entry, part, error))
            return false;
    }
    return true;
}

bool mc_list_revoke(mc_list *list, mc_change *change, const mc_invalidation *entry, GError **error)
{
    mc_str id = mc_str_of(entry->id);
    mc_invalidation *own = g_hash_table_lookup(list->by_id, &id);
    if (!mc_invalidation_stands(own))
        return true;
    own->revoked = g_get_real_time();
    if (!change)
        return true;
    mc_json_put_str(mc_change_begin_line(change, MC_SHEET_LIST), "revoke", id);
    return mc_change_end_line(change, MC_STR_NONE, error);
}

static GString *begin_part(void)
{
    GString *json = g_string_new("{");
    mc_json_put_text(json, "salt", mc_salt_new().text);
    return json;
}

static void end_part(mc_list *list, mc_invalidation *entry, mc_part part, GString *json)
{
    mc_json_end_object(json);
    if (!mc_list_set_part_json(list, entry, part, mc_str_of_string(json), NULL))
        g_assert_not_reached();
    g_string_free(json, TRUE);
}

static void add_containment(mc_list *list, mc_invalidation *entry, const mc_text *text)
{
    mc_containment part;
    if (!mc_text_is_distinctive(text) || !mc_fingerprint_containment(text, &part))
        return;
    GString *json = begin_part();
    mc_json_put_int(json, "anchor", part.anchor);
    mc_json_put_int(json, "tokens", part.tokens);
    mc_json_put_int(json, "head", part.head);
    mc_json_put_int(json, "tail", part.tail);
    mc_json_put_text(json, "sha256", MC_DIGEST_TEXT(part.digest));
    end_part(list, entry, MC_PART_CONTAINMENT, json);
}

static void add_similarity(mc_list *list, mc_invalidation *entry, const mc_text *text)
{
    if (!mc_text_is_distinctive(text))
        return;
    g_autoptr(GArray) shingles = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    mc_fingerprint_shingles(text, shingles);
    for (guint i = 0; i < shingles->len; i++)
        g_array_index(shingles, uint32_t, i) = GUINT32_TO_BE(g_array_index(shingles, uint32_t, i));

    size_t size = shingles->len * sizeof(uint32_t);
    g_autofree char *hex = mc_hex(shingles->data, size, g_malloc(2 * size + 1));
    GString *json = begin_part();
    mc_json_put_text(json, "shingles", hex);
    end_part(list, entry, MC_PART_SIMILARITY, json);
}

static void add_imprints(mc_list *list, mc_invalidation *entry, mc_part part, const mc_salt *salt,
                         const mc_imprint *imprints, size_t count)
{
    GString *json = g_string_new("{");
    mc_json_put_text(json, "salt", salt->text);
    mc_json_begin_array(json, "imprints");
    for (size_t i = 0; i < count; i++) {
        mc_json_begin_object(json, NULL);
        mc_json_put_int(json, "bytes", imprints[i].bytes);
        mc_json_put_int(json, "anchor", imprints[i].anchor);
        mc_json_put_digest(json, "sha256", &imprints[i].digest);
        mc_json_end_object(json);
    }
    mc_json_end_array(json);
    end_part(list, entry, part, json);
}

/* Only what is invalidated for everyone is poison, whose identifiers are the attacker's. */
static void add_clues(mc_list *list, mc_invalidation *entry, const mc_text *text)
{
    mc_salt salt = mc_salt_new();
    mc_imprint clues[MOST_CLUES];
    size_t count = 0;
    if (!mc_text_is_distinctive(text) && mc_text_words(text) >= FEWEST_QUOTED_WORDS)
        count += mc_imprint_make(text, 0, text->count, mc_str_of(salt.text), clues);
    mc_identifier found;
    for (size_t at = 0; entry->scope == MC_SCOPE_EVERYWHERE && count < MOST_CLUES &&
                        mc_identifier_next(text, &at, &found);) {
        if (mc_identifier_may_be_rare(text, &found))
            count +=
                mc_imprint_make(text, found.first, found.end, mc_str_of(salt.text), &clues[count]);
    }
    if (count)
        add_imprints(list, entry, MC_PART_CLUES, &salt, clues, count);
}

static bool add_gist(mc_list *list, mc_invalidation *entry, mc_meaning *meaning, mc_str text,
                     GError **error)
{
    mc_gist gist;
    if (!mc_meaning_gists(meaning, &text, 1, &gist, error))
        return false;
    GString *json = begin_part();
    mc_json_put_text(json, "scheme", MC_GIST_SCHEME);
    mc_json_put_text(json, "model", mc_model_files[MC_MODEL_WEIGHTS].sha256);
    mc_json_put_text(json, "vector", mc_hex(&gist, sizeof gist, (char[2 * sizeof gist + 1]){0}));
    end_part(list, entry, MC_PART_MEANING, json);
    return true;
}

/* A repair must not wait for the model to be mended. A check by meaning tells what is lacking. */
static void try_gist(mc_list *list, mc_invalidation *entry, mc_str text)
{
    if (!mc_invalidation_wants_gist(entry))
        return;
    if (!list->sought_model)
        list->meaning = mc_meaning_open(&(mc_meaning_options){0}, NULL);
    list->sought_model = true;
    if (list->meaning)
        add_gist(list, entry, list->meaning, text, NULL);
}

static bool lacks_gist(const mc_invalidation *entry)
{
    return mc_invalidation_wants_gist(entry) && !entry->gist;
}

bool mc_list_lacks_gists(const mc_list *list)
{
    for (guint i = 0; i < list->entries->len; i++)
        if (lacks_gist(list->entries->pdata[i]))
            return true;
    return false;
}

bool mc_list_add_gists(mc_list *list, mc_change *change, mc_meaning *meaning, const GArray *texts,
                       size_t *added, GError **error)
{
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(mc_digest_hash, mc_digest_equal, g_free, NULL);
    g_auto(mc_text) text = {0};
    for (guint i = 0; i < texts->len; i++) {
        mc_digest *exact = g_new(mc_digest, 1);
        mc_text_set(&text, g_array_index(texts, mc_str, i));
        mc_fingerprint_exact(&text, exact->bytes);
        g_hash_table_insert(known, exact, &g_array_index(texts, mc_str, i));
    }
    for (guint i = 0; i < list->entries->len; i++) {
        mc_invalidation *entry = list->entries->pdata[i];
        const mc_str *own = lacks_gist(entry) ? g_hash_table_lookup(known, &entry->exact) : NULL;
        if (own && (!add_gist(list, entry, meaning, *own, error) ||
                    (change && !record_part(change, entry, MC_PART_MEANING, error))))
            return false;
        *added += own != NULL;
    }
    return true;
}

static void add_reason(mc_list *list, mc_invalidation *entry, const char *reason)
{
    if (!reason || !*reason)
        return;
    GString *json = begin_part();
    mc_json_put_text(json, "text", reason);
    end_part(list, entry, MC_PART_REASON, json);
}

/* Completes `head`, and adds it. */
static mc_invalidation *add_head(mc_list *list, mc_invalidation head, const mc_record *record)
{
    uint8_t random[ID_BYTES];
    char id[2 * ID_BYTES + 1];
    mc_random_fill(random, sizeof random);
    head.id = mc_hex(random, sizeof random, id);
    head.holder = mc_scope_holder(head.scope, record);
    head.record = mc_scope_holder(MC_SCOPE_RECORD, record);
    head.added = g_get_real_time();
    head.revoked = MC_TIME_NONE;
    return mc_list_insert(list, &head);
}

static mc_invalidation *add_entry(mc_list *list, mc_invalidation head, const mc_record *record,
                                  const mc_text *text)
{
    head.scheme = MC_FINGERPRINT_SCHEME;
    mc_invalidation *entry = add_head(list, head, record);
    mc_digest exact;
    mc_fingerprint_exact(text, exact.bytes);
    GString *json = begin_part();
    mc_json_put_digest(json, "sha256", &exact);
    if (head.exception) {
        mc_digest beside = mc_list_digest_of(record->other_text);
        mc_json_put_digest(json, "beside", &beside);
    }
    end_part(list, entry, MC_PART_EXACT, json);
    return entry;
}

static bool revoke_exceptions(mc_list *list, mc_change *change, const mc_record *record,
                              const mc_text *text, GError **error)
{
    mc_digest exact, holder = mc_scope_holder(MC_SCOPE_RECORD, record), former = holder;
    mc_former_holder(record, &former);
    mc_fingerprint_exact(text, exact.bytes);
    mc_str key = mc_digest_bytes(&exact);
    const GPtrArray *exceptions = g_hash_table_lookup(list->exceptions, &key);
    for (guint i = 0; exceptions && i < exceptions->len; i++) {
        const mc_invalidation *entry = exceptions->pdata[i];
        bool own =
            mc_digest_equal(&entry->record, &holder) || mc_digest_equal(&entry->record, &former);
        if (own && !mc_list_revoke(list, change, entry, error))
            return false;
    }
    return true;
}

bool mc_list_revoke_exceptions(mc_list *list, mc_change *change, const mc_record *record,
                               GError **error)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, record->text);
    return revoke_exceptions(list, change, record, &text, error);
}

const mc_invalidation *mc_list_add(mc_list *list, mc_change *change, const mc_record *record,
                                   const mc_list_request *request, GError **error)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, record->text);
    if (!revoke_exceptions(list, change, record, &text, error))
        return NULL;

    mc_invalidation head = {
        .scope = text.folded.len > 0 ? request->scope : MC_SCOPE_RECORD,
        .ref = request->ref,
        .operation = request->operation,
    };
    mc_invalidation *entry = add_entry(list, head, record, &text);
    add_containment(list, entry, &text);
    add_similarity(list, entry, &text);
    add_clues(list, entry, &text);
    if (change)
        try_gist(list, entry, record->text);
    add_reason(list, entry, request->reason);
    return mc_list_record(change, entry, error) ? entry : NULL;
}

static const mc_invalidation *add_value(mc_list *list, mc_change *change, const char *scheme,
                                        mc_str value, const mc_record *holder,
                                        const mc_list_request *request, GError **error)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, value);
    mc_salt salt = mc_salt_new();
    mc_imprint imprint;
    if (!mc_imprint_make(&text, 0, text.count, mc_str_of(salt.text), &imprint)) {
        mc_fail(error, MC_ERROR_USAGE, "a value needs from %d to %d bytes of letters and digits",
                MC_IMPRINT_SHORTEST, MC_IMPRINT_LONGEST);
        return NULL;
    }
    mc_invalidation *entry =
        add_head(list, (mc_invalidation){.scope = request->scope, .scheme = scheme}, holder);
    add_imprints(list, entry, MC_PART_EXACT, &salt, &imprint, 1);
    add_reason(list, entry, request->reason);
    return mc_list_record(change, entry, error) ? entry : NULL;
}

const mc_invalidation *mc_list_add_value(mc_list *list, mc_change *change, mc_str value,
                                         const mc_record *holder, const mc_list_request *request,
                                         GError **error)
{
    return add_value(list, change, MC_IMPRINT_SCHEME, value, holder, request, error);
}

bool mc_list_add_mask(mc_list *list, mc_change *change, mc_str value, GError **error)
{
    return add_value(list, change, MC_MASK_SCHEME, value, &(mc_record){0},
                     &(mc_list_request){.scope = MC_SCOPE_EVERYWHERE}, error);
}

const mc_invalidation *mc_list_find_owner(const mc_list *list, mc_str tenant, mc_str owner)
{
    mc_digest holder =
        mc_scope_holder(MC_SCOPE_OWNER, &(mc_record){.tenant = tenant, .owner = owner});
    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        if (mc_invalidation_is_owner(entry) && mc_invalidation_stands(entry) &&
            mc_digest_equal(&entry->holder, &holder))
            return entry;
    }
    return NULL;
}

bool mc_list_add_owner(mc_list *list, mc_change *change, mc_str tenant, mc_str owner,
                       GError **error)
{
    if (mc_list_find_owner(list, tenant, owner))
        return true;
    mc_invalidation *entry =
        add_head(list, (mc_invalidation){.scope = MC_SCOPE_OWNER, .scheme = MC_OWNER_SCHEME},
                 &(mc_record){.tenant = tenant, .owner = owner});
    GString *json = begin_part();
    mc_json_put_digest(json, "sha256", &entry->holder);
    end_part(list, entry, MC_PART_EXACT, json);
    return mc_list_record(change, entry, error);
}

static const mc_invalidation *add_marks(mc_list *list, mc_change *change, const char *scheme,
                                        mc_str marks, const mc_list_request *request,
                                        GError **error)
{
    mc_invalidation head = {.scope = MC_SCOPE_RECORD,
                            .scheme = scheme,
                            .ref = request->ref,
                            .operation = request->operation};
    mc_invalidation *entry = add_head(list, head, &(mc_record){0});
    g_autofree char *hex = mc_hex(marks.ptr, marks.len, g_malloc(2 * marks.len + 1));
    GString *json = begin_part();
    mc_json_put_text(json, "marks", hex);
    end_part(list, entry, MC_PART_EXACT, json);
    add_reason(list, entry, request->reason);
    return mc_list_record(change, entry, error) ? entry : NULL;
}

const mc_invalidation *mc_list_add_tidied(mc_list *list, mc_change *change, mc_str marks,
                                          const mc_list_request *request, GError **error)
{
    return add_marks(list, change, MC_TIDIED_SCHEME, marks, request, error);
}

bool mc_list_add_unnamed(mc_list *list, mc_change *change, mc_str marks, GError **error)
{
    while (marks.len) {
        mc_str some = {marks.ptr, MIN(marks.len, (size_t)MC_MARKS_PER_ENTRY * MC_MARK_BYTES)};
        if (!add_marks(list, change, MC_UNNAMED_SCHEME, some, &(mc_list_request){0}, error))
            return false;
        marks = mc_str_skip(marks, some.len);
    }
    return true;
}

bool mc_list_add_exception(mc_list *list, mc_change *change, const mc_record *record,
                           const char *ref, GError **error)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, record->text);
    mc_invalidation head = {.exception = true, .scope = MC_SCOPE_OWNER, .ref = ref};
    return revoke_exceptions(list, change, record, &text, error) &&
           mc_list_record(change, add_entry(list, head, record, &text), error);
}
