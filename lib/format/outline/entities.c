#include "format/outline/entities.h"
#include "base/hash.h"
#include "base/limits.h"

enum { DEEPEST_ENTITY = 8, LONGEST_NAME = 200 };

typedef struct {
    GHashTable *entities; /* a name -> its text, as mc_str; or NULL if that is in another file */
    size_t allowance;     /* of bytes that entities may still add */
    bool is_latin1, lacks;
    GString *out;
} decoding;

static void read_declarations(decoding *d, mc_str prolog)
{
    const mc_str mark = MC_STR("<!ENTITY");
    for (const char *at; (at = mc_str_find(prolog, mark));) {
        prolog = mc_str_trim(mc_str_between(at + mark.len, mc_str_end(prolog)));
        mc_str name = {prolog.ptr, 0}, text;
        while (name.len < prolog.len && !g_ascii_isspace(prolog.ptr[name.len]))
            name.len++;
        prolog = mc_str_trim(mc_str_skip(prolog, name.len));
        char quote = prolog.len ? *prolog.ptr : '\0';
        if (quote != '"' && quote != '\'') {
            g_hash_table_insert(d->entities, mc_str_key(name), NULL);
            continue;
        }
        prolog = mc_str_skip(prolog, 1);
        if (mc_str_next(&prolog, quote, &text) && !g_hash_table_contains(d->entities, &name))
            g_hash_table_insert(d->entities, mc_str_key(name), mc_str_key(text));
    }
}

static void decode(decoding *d, mc_str text, char style, int depth);

static bool expand(decoding *d, mc_str name, char style, int depth)
{
    static const char *const names[] = {"lt", "gt", "amp", "quot", "apos"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (mc_str_is(name, names[i]))
            return g_string_append_c(d->out, "<>&\"'"[i]);
    }
    if (mc_str_has_prefix(name, MC_STR("#"))) {
        /* The semicolon ends the number. */
        bool is_hex = name.ptr[1] == 'x';
        guint64 code = g_ascii_strtoull(name.ptr + 1 + is_hex, NULL, is_hex ? 16 : 10);
        return code && code <= G_MAXUINT32 && g_unichar_validate((gunichar)code) &&
               g_string_append_unichar(d->out, (gunichar)code);
    }
    const mc_str *text = g_hash_table_lookup(d->entities, &name);
    if (!text || depth >= DEEPEST_ENTITY || text->len >= d->allowance)
        return false;
    d->allowance -= text->len + 1;
    decode(d, *text, style, depth + 1);
    return true;
}

static void decode(decoding *d, mc_str text, char style, int depth)
{
    for (const char *at = text.ptr, *end = mc_str_end(text); at < end; at++) {
        const char *stop = *at == '&' && style != '|'
                               ? memchr(at, ';', MIN((size_t)(end - at), LONGEST_NAME))
                               : NULL;
        if (stop && expand(d, mc_str_between(at + 1, stop), style, depth)) {
            at = stop;
            continue;
        }
        /* One that only a public DTD declares, such as XHTML's nbsp, stays as it is written. */
        d->lacks |=
            stop && g_hash_table_contains(d->entities, &(mc_str){at + 1, (size_t)(stop - at) - 1});
        if (*at == '\r' && at + 1 < end && at[1] == '\n')
            continue;
        if (style && style != '|' && g_ascii_isspace(*at))
            g_string_append_c(d->out, ' ');
        else if (d->is_latin1)
            g_string_append_unichar(d->out, (uint8_t)*at);
        else
            g_string_append_c(d->out, *at);
    }
}

void mc_outline_decode_xml(mc_outline *outline)
{
    g_autoptr(GHashTable) entities = mc_str_table_new(g_free);
    g_autoptr(GString) out = g_string_new(NULL);
    decoding d = {
        .entities = entities, .allowance = MAX(MC_MIB, 4 * outline->text.len), .out = out};
    read_declarations(&d, mc_str_between(outline->text.ptr, outline->root->first->span.ptr));
    for (guint i = 0; i < outline->scalars->len; i++) {
        mc_node *node = outline->scalars->pdata[i];
        d.is_latin1 = !g_utf8_validate_len(node->inner.ptr, node->inner.len, NULL);
        g_string_truncate(out, 0);
        decode(&d, node->inner, node->style, 0);
        if (!mc_str_equal(node->inner, mc_str_of_string(out)))
            node->value = mc_arena_copy(outline->arena, mc_str_of_string(out));
    }
    outline->lacks_entity = d.lacks && !outline->is_part;
}
