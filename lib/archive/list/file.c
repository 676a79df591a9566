/* The list as one file. The signed body has each entry's head with the digests of its parts; the
 * parts follow the signature, so that one can be dropped and the rest still verify. */
#include "archive/ledger/signed.h"
#include "archive/list/list_private.h"
#include "format/json.h"
#include "format/json_out.h"

/* Format 2 adds values, clues and gists. A list without them stays readable by older releases. */
static const mc_signed_kind first_kind = {"list", MC_NAMESPACE_LIST, 1},
                            list_kind = {"list", MC_NAMESPACE_LIST, 2};

static const mc_signed_kind *kind_for(const mc_list *list, bool with_similarity)
{
    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        if (entry->imprint_count || (with_similarity && entry->parts[MC_PART_MEANING].ptr))
            return &list_kind;
    }
    return &first_kind;
}

static mc_digest digest_part(mc_str json)
{
    return mc_digest_one("memcase part 1", json);
}

GString *mc_list_export(const mc_list *list, const mc_key *key, bool with_similarity)
{
    g_autoptr(GString) parts = g_string_new(NULL);
    GString *file = mc_signed_begin(kind_for(list, with_similarity));
    mc_digest head = mc_list_head(list);
    mc_json_put_digest(file, "head", &head);
    g_string_append(file, "}\n");

    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        mc_json_begin_object(file, NULL);
        mc_list_put_head(file, entry);
        mc_json_begin_object(file, "parts");
        for (mc_part part = 0; part < MC_PARTS; part++) {
            bool tells = part == MC_PART_SIMILARITY || part == MC_PART_MEANING;
            if (!entry->parts[part].ptr || (tells && !with_similarity))
                continue;
            mc_digest digest = digest_part(entry->parts[part]);
            mc_json_put_digest(file, mc_part_names[part], &digest);
            mc_json_begin_object(parts, NULL);
            mc_list_put_part(parts, entry, part);
            g_string_append(parts, "}\n");
        }
        g_string_append(file, "}}\n");
    }
    mc_signed_seal(file, &list_kind, key);
    return mc_str_append(file, mc_str_of_string(parts));
}

/* The parts that the body signs for one entry. */
typedef struct {
    bool named[MC_PARTS];
    mc_digest digests[MC_PARTS];
} signed_parts;

static bool read_head(mc_list *list, const mc_value *line, mc_arena *arena, GHashTable *expected,
                      GError **error)
{
    mc_invalidation head;
    if (!mc_list_parse_head(line, arena, &head, error))
        return false;
    if (mc_list_find(list, head.id))
        return mc_fail(error, MC_ERROR_CORRUPT, "it has entry %s twice", head.id);

    signed_parts *parts = g_new0(signed_parts, 1);
    for (mc_part part = 0; part < MC_PARTS; part++)
        parts->named[part] = mc_value_get_digest(mc_value_get(line, "parts"), mc_part_names[part],
                                                 &parts->digests[part]);
    g_hash_table_insert(expected, mc_list_insert(list, &head), parts);
    return true;
}

static bool read_part(mc_list *list, const mc_value *line, G_GNUC_UNUSED mc_arena *arena,
                      GHashTable *expected, GError **error)
{
    mc_part part;
    mc_invalidation *entry = mc_list_find_part(list, line, &part);
    if (!entry)
        return mc_fail(error, MC_ERROR_VERIFY, "it has a line that is not signed");

    const signed_parts *parts = g_hash_table_lookup(expected, entry);
    const mc_value *value = mc_value_get(line, "value");
    mc_digest digest = digest_part(value->raw);
    if (!parts->named[part] || !mc_digest_equal(&digest, &parts->digests[part]))
        return mc_fail(error, MC_ERROR_VERIFY, "the %s part of entry %s was altered",
                       mc_part_names[part], entry->id);
    return mc_list_set_part(list, entry, part, value, error);
}

static bool read_lines(mc_list *list, mc_str lines, __typeof__(read_part) *take,
                       GHashTable *expected, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (mc_str line; mc_str_next(&lines, '\n', &line); mc_arena_reset(arena)) {
        if (mc_str_trim(line).len == 0)
            continue;
        const mc_value *value = mc_json_parse(line, arena, NULL);
        if (!value)
            return mc_fail(error, MC_ERROR_VERIFY, "it has a damaged line");
        if (!take(list, value, arena, expected, error))
            return false;
    }
    return true;
}

/* Without these two parts a list would verify and yet let its records through. */
static bool check_whole(const mc_list *list, GHashTable *expected, GError **error)
{
    for (guint i = 0; i < list->entries->len; i++) {
        const mc_invalidation *entry = list->entries->pdata[i];
        const signed_parts *parts = g_hash_table_lookup(expected, entry);
        for (mc_part part = MC_PART_EXACT; part <= MC_PART_CONTAINMENT; part++)
            if (parts->named[part] && !entry->parts[part].ptr)
                return mc_fail(error, MC_ERROR_VERIFY, "the %s part of entry %s is missing",
                               mc_part_names[part], entry->id);
    }
    return true;
}

mc_list *mc_list_read(const char *path, const GArray *pinned, GError **error)
{
    g_autoptr(mc_signed) file = mc_signed_read(path, &list_kind, pinned, error);
    if (!file)
        return NULL;

    g_autoptr(mc_list) list = mc_list_new();
    g_autoptr(GHashTable) expected = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    list->signer = mc_public_key_fingerprint(&file->signer);
    list->authenticated = file->authenticated;
    if (!read_lines(list, file->lines, read_head, expected, error) ||
        !read_lines(list, file->trailer, read_part, expected, error) ||
        !check_whole(list, expected, error)) {
        mc_fail_in(error, "refusing the list %s", path);
        return NULL;
    }
    return g_steal_pointer(&list);
}

static bool adopt(mc_list *list, mc_change *change, const mc_invalidation *theirs,
                  const char *signer, GError **error)
{
    mc_invalidation head = *theirs;
    head.origin = signer;
    mc_invalidation *entry = mc_list_insert(list, &head);
    for (mc_part part = 0; part < MC_PARTS; part++)
        if (theirs->parts[part].ptr &&
            !mc_list_set_part_json(list, entry, part, theirs->parts[part], error))
            return false;
    return mc_list_record(change, entry, error);
}

bool mc_list_import(mc_list *list, mc_change *change, const mc_list *incoming, mc_list_merge *merge,
                    GError **error)
{
    *merge = (mc_list_merge){0};
    for (guint i = 0; i < incoming->entries->len; i++) {
        const mc_invalidation *theirs = incoming->entries->pdata[i];
        const mc_invalidation *ours = mc_list_find(list, theirs->id);
        bool done = true;

        /* A revoked entry is kept too, or an older export would bring it back. */
        if (!ours) {
            merge->added += mc_invalidation_stands(theirs);
            done = adopt(list, change, theirs, incoming->signer, error);
        } else if (mc_invalidation_stands(ours) && !mc_invalidation_stands(theirs)) {
            bool entitled = g_strcmp0(ours->origin, incoming->signer) == 0;
            ++*(entitled ? &merge->revoked : &merge->foreign);
            done = !entitled || mc_list_revoke(list, change, ours, error);
        }
        if (!done)
            return false;
    }
    return true;
}
