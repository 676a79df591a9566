#include "archive/ledger/signed.h"

#include "base/limits.h"
#include "format/json.h"
#include "format/json_out.h"
#include "os/file.h"

#define ARMOUR_BEGIN "\n-----BEGIN SSH SIGNATURE-----\n"
#define ARMOUR_END "-----END SSH SIGNATURE-----"

GString *mc_signed_begin(const mc_signed_kind *kind)
{
    GString *body = g_string_new(NULL);
    mc_json_begin_object(body, NULL);
    mc_json_put_text(body, "kind", kind->name_space);
    mc_json_put_int(body, "format", kind->format);
    mc_json_put_time(body, "time", g_get_real_time());
    return body;
}

void mc_signed_seal(GString *body, const mc_signed_kind *kind, const mc_key *key)
{
    g_autofree char *signature = mc_key_sign(key, kind->name_space, mc_str_of_string(body));
    g_string_append(body, signature);
}

/* We write neither a byte-order mark nor a carriage return, so any came from an editor or a mail
 * program on the way. */
static mc_str as_written(mc_str saved, mc_arena *arena)
{
    if (mc_str_has_prefix(saved, MC_STR("\xef\xbb\xbf")))
        saved = mc_str_skip(saved, 3);
    char *text = mc_arena_alloc(arena, saved.len + 1);
    size_t len = 0;
    for (size_t i = 0; i < saved.len; i++)
        if (saved.ptr[i] != '\r')
            text[len++] = saved.ptr[i];
    return (mc_str){text, len};
}

static bool open_signed(mc_signed *file, mc_str text, const mc_signed_kind *kind, GError **error)
{
    const char *begin = mc_str_find(text, MC_STR(ARMOUR_BEGIN));
    mc_str armour = begin ? mc_str_between(begin + 1, mc_str_end(text)) : MC_STR("");
    const char *end = mc_str_find(armour, MC_STR(ARMOUR_END));
    if (!end)
        return mc_fail(error, MC_ERROR_VERIFY, "it has no signature: it is cut short, or is no %s",
                       kind->name);
    file->lines = mc_str_between(text.ptr, armour.ptr);
    file->trailer = mc_str_between(end + strlen(ARMOUR_END), mc_str_end(text));
    armour.len -= file->trailer.len;

    mc_str header;
    if (!mc_signature_check(armour, kind->name_space, file->lines, &file->signer, error))
        return false;
    mc_str_next(&file->lines, '\n', &header);
    if (!(file->header = mc_json_parse(header, file->arena, error)))
        return false;
    if (mc_value_get_integer(file->header, "format", INT64_MAX) > kind->format)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "it is for a newer memcase; upgrade");
    return true;
}

static bool check_signer(mc_signed *file, const GArray *pinned, GError **error)
{
    file->authenticated = mc_pinned_holds(pinned, &file->signer);
    if (file->authenticated || !pinned || pinned->len == 0)
        return true;
    g_autofree char *name = mc_public_key_fingerprint(&file->signer);
    return mc_fail(error, MC_ERROR_VERIFY, "it is signed by %s, not by the key given", name);
}

mc_signed *mc_signed_read(const char *path, const mc_signed_kind *kind, const GArray *pinned,
                          GError **error)
{
    g_autoptr(GBytes) saved = mc_file_read(path, MC_MAX_DOCUMENT_SIZE, error);
    if (!saved)
        return NULL;

    g_autoptr(mc_signed) file = g_new0(mc_signed, 1);
    file->arena = mc_arena_new();
    if (!open_signed(file, as_written(mc_str_of_bytes(saved), file->arena), kind, error) ||
        !check_signer(file, pinned, error)) {
        mc_fail_in(error, "refusing the %s %s", kind->name, path);
        return NULL;
    }
    return g_steal_pointer(&file);
}

void mc_signed_free(mc_signed *file)
{
    if (!file)
        return;
    mc_arena_free(file->arena);
    g_free(file);
}

GArray *mc_pinned_read(char *const *keys_or_paths, GError **error)
{
    g_autoptr(GArray) pinned = g_array_new(FALSE, FALSE, sizeof(mc_public_key));
    for (; keys_or_paths && *keys_or_paths; keys_or_paths++) {
        mc_public_key key;
        if (!mc_public_key_read(*keys_or_paths, &key, error))
            return NULL;
        g_array_append_val(pinned, key);
    }
    return g_steal_pointer(&pinned);
}

bool mc_pinned_holds(const GArray *pinned, const mc_public_key *key)
{
    for (guint i = 0; pinned && i < pinned->len; i++)
        if (mc_public_key_equal(&g_array_index(pinned, mc_public_key, i), key))
            return true;
    return false;
}
