#include "format/splice.h"
#include "format/json_out.h"

typedef struct {
    mc_str span, bytes;
    size_t order;
} splice;

typedef struct {
    size_t index;
    mc_str member;
} addition;

/* Changes to the children of one array or object. */
typedef struct {
    const mc_value *parent;
    GHashTable *removed;
    GArray *added; /* of addition */
} family;

struct mc_splices {
    mc_str text;
    GArray *list;         /* of splice */
    GHashTable *families; /* by their parent */
    mc_arena *arena;
};

static void family_free(void *data)
{
    family *f = data;
    g_hash_table_unref(f->removed);
    g_array_unref(f->added);
    g_free(f);
}

mc_splices *mc_splices_new(mc_str text)
{
    mc_splices *splices = g_new(mc_splices, 1);
    *splices = (mc_splices){text, g_array_new(FALSE, FALSE, sizeof(splice)),
                            g_hash_table_new_full(NULL, NULL, NULL, family_free), mc_arena_new()};
    return splices;
}

void mc_splices_free(mc_splices *splices)
{
    if (!splices)
        return;
    g_array_unref(splices->list);
    g_hash_table_unref(splices->families);
    mc_arena_free(splices->arena);
    g_free(splices);
}

void mc_splice(mc_splices *splices, mc_str span, mc_str bytes)
{
    splice entry = {span, mc_arena_copy(splices->arena, bytes), splices->list->len};
    g_array_append_val(splices->list, entry);
}

mc_str mc_json_member_bytes(const mc_value *child)
{
    return mc_str_between(child->key ? child->key : child->raw.ptr, mc_str_end(child->raw));
}

static family *family_of(mc_splices *splices, const mc_value *parent)
{
    family *f = g_hash_table_lookup(splices->families, parent);
    if (!f) {
        f = g_new(family, 1);
        *f = (family){parent, g_hash_table_new(NULL, NULL),
                      g_array_new(FALSE, FALSE, sizeof(addition))};
        g_hash_table_insert(splices->families, (void *)parent, f);
    }
    return f;
}

void mc_splice_json_remove(mc_splices *splices, const mc_value *parent, const mc_value *child)
{
    g_hash_table_add(family_of(splices, parent)->removed, (void *)child);
}

void mc_splice_json_insert(mc_splices *splices, const mc_value *parent, size_t index, mc_str member)
{
    addition entry = {index, mc_arena_copy(splices->arena, member)};
    g_array_append_val(family_of(splices, parent)->added, entry);
}

void mc_splice_json_string(mc_splices *splices, const mc_value *string, mc_str text)
{
    bool ascii = true;
    for (size_t i = 0; i < string->raw.len; i++)
        ascii &= (uint8_t)string->raw.ptr[i] < 0x80;
    g_autoptr(GString) quoted = g_string_new(NULL);
    mc_json_quote(quoted, text, ascii);
    mc_splice(splices, string->raw, mc_str_of_string(quoted));
}

bool mc_splices_empty(const mc_splices *splices)
{
    return !splices->list->len && !g_hash_table_size(splices->families);
}

static int compare_additions(const void *a, const void *b)
{
    size_t x = ((const addition *)a)->index, y = ((const addition *)b)->index;
    return MC_ORDER(x, y);
}

/* What stands between two children here. With fewer than two, it follows from the white space
 * inside the opening bracket, which removals leave in place for this purpose. */
static mc_str separator_of(mc_splices *splices, const mc_value *parent, mc_str lead)
{
    const mc_value *first = parent->first;
    if (first && first->next)
        return mc_str_between(mc_str_end(first->raw), mc_json_member_bytes(first->next).ptr);
    bool spaced = mc_str_find(splices->text, MC_STR("\": ")) && !lead.len;
    return mc_arena_printf(splices->arena, ",%s%.*s", spaced ? " " : "", (int)lead.len, lead.ptr);
}

/* The white space before the first child, or before where it was. */
static mc_str lead_of(const mc_value *parent)
{
    const char *start = parent->raw.ptr + 1;
    if (parent->first)
        return mc_str_between(start, mc_json_member_bytes(parent->first).ptr);
    mc_str inside = {start, parent->raw.len - 2};
    const char *last_line = inside.len ? memrchr(inside.ptr, '\n', inside.len) : NULL;
    if (last_line && last_line > start && last_line[-1] == '\r')
        last_line--;
    return mc_str_between(start, last_line ? last_line : start);
}

/* Rewrites only the gaps between the children that stay, so that those can have splices too. */
static void settle(mc_splices *splices, family *f)
{
    g_array_sort(f->added, compare_additions);
    mc_str lead = lead_of(f->parent), separator = separator_of(splices, f->parent, lead);
    g_autoptr(GString) gap = g_string_new(NULL);
    const char *from = mc_str_end(lead);
    const mc_value *previous = NULL;
    size_t placed = 0;
    guint next = 0;
    bool touched = false;
    for (const mc_value *child = f->parent->first;; previous = child, child = child->next) {
        if (child && g_hash_table_contains(f->removed, child)) {
            touched = true;
            continue;
        }
        for (; next < f->added->len; next++, placed++) {
            const addition *added = &g_array_index(f->added, addition, next);
            if (child && added->index > placed)
                break;
            mc_str_append(placed ? mc_str_append(gap, separator) : gap, added->member);
            touched = true;
        }
        if (!child)
            break;
        if (touched)
            mc_splice(splices, mc_str_between(from, mc_json_member_bytes(child).ptr),
                      mc_str_of_string(placed ? mc_str_append(gap, separator) : gap));
        g_string_truncate(gap, 0);
        from = mc_str_end(child->raw);
        touched = false;
        placed++;
    }
    if (touched)
        mc_splice(splices, mc_str_between(from, previous ? mc_str_end(previous->raw) : from),
                  mc_str_of_string(gap));
}

static int compare_splices(const void *a, const void *b)
{
    const splice *x = a, *y = b;
    if (x->span.ptr != y->span.ptr)
        return x->span.ptr < y->span.ptr ? -1 : 1;
    if (!x->span.len != !y->span.len)
        return x->span.len ? 1 : -1;
    return x->order < y->order ? -1 : 1;
}

void mc_splices_write(mc_splices *splices, GString *out)
{
    GHashTableIter families;
    g_hash_table_iter_init(&families, splices->families);
    for (void *f; g_hash_table_iter_next(&families, NULL, &f);)
        settle(splices, f);
    g_hash_table_remove_all(splices->families);

    g_array_sort(splices->list, compare_splices);
    const char *at = splices->text.ptr;
    for (guint i = 0; i < splices->list->len; i++) {
        const splice *entry = &g_array_index(splices->list, splice, i);
        if (entry->span.ptr < at)
            continue; /* within something that has gone already */
        mc_str_append(mc_str_append(out, mc_str_between(at, entry->span.ptr)), entry->bytes);
        at = mc_str_end(entry->span);
    }
    mc_str_append(out, mc_str_between(at, mc_str_end(splices->text)));
}

/* From its opening to its closing quotation mark. */
static mc_str quoted_name(const mc_value *member)
{
    const char *end = member->raw.ptr;
    while (end[-1] != '"')
        end--;
    return mc_str_between(member->key, end);
}

static bool splice_edits(mc_splices *splices, const mc_value *parent, const mc_value *value,
                         GHashTable *edits)
{
    const mc_node_edit *edit = g_hash_table_lookup(edits, value) ?: &(mc_node_edit){0};
    if (edit->goes)
        mc_splice_json_remove(splices, parent, value);
    else if (edit->text.ptr)
        mc_splice_json_string(splices, value, edit->text);
    if (edit->name.ptr)
        mc_splice_json_string(splices, &(mc_value){.raw = quoted_name(value)}, edit->name);
    bool done = mc_json_is_lossless(edit->text) && mc_json_is_lossless(edit->name);
    mc_value_each (child, value)
        done = done && splice_edits(splices, value, child, edits);
    return done;
}

bool mc_json_edit(mc_str json, const mc_value *root, GHashTable *edits, GString *out)
{
    g_autoptr(mc_splices) splices = mc_splices_new(json);
    if (!splice_edits(splices, NULL, root, edits))
        return false;
    mc_splices_write(splices, out);
    return true;
}
