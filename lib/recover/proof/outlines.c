#include "recover/proof/outlines.h"
#include "format/outline/outline.h"
#include "store/leaves/leaves.h"
#include "store/prose.h"
#include "store/whole_file.h"

/* The marks of a node. A list or map is TOUCHED if anything in it is. */
enum { TOUCHED = 1, REPLACEABLE = 2, SHOWN = 4 };

typedef struct {
    GPtrArray *gone; /* of mc_node: the scalars that the new outline lacks */
    const mc_node *harmed;
} comparison;

static GString *append_place(GString *place, const mc_node *node)
{
    if (node->depth <= 1)
        return place;
    append_place(place, node->parent);
    mc_value parent = {.type = node->name.len ? MC_VALUE_OBJECT : MC_VALUE_ARRAY};
    mc_place_enter(place, &parent, &(mc_value){.name = node->name});
    return place;
}

static bool is_same(const mc_node *was, const mc_node *is)
{
    if (was->kind != is->kind || !mc_str_equal(was->name, is->name) ||
        !mc_str_equal(was->value, is->value))
        return false;
    for (was = was->first, is = is->first; was && is && is_same(was, is); is = is->next)
        was = was->next;
    return !was && !is;
}

/* Whether `is` has nothing but white space that `was` lacks, in that order. */
static bool is_cut_from(mc_str was, mc_str is)
{
    for (size_t i = 0; i < is.len; i++) {
        if (g_ascii_isspace(is.ptr[i]))
            continue;
        const char *found = was.len ? memchr(was.ptr, is.ptr[i], was.len) : NULL;
        if (!found)
            return false;
        was = mc_str_between(found + 1, mc_str_end(was));
    }
    return true;
}

static bool may_go(comparison *c, const mc_node *node)
{
    if (node->kind == MC_NODE_SCALAR) {
        g_ptr_array_add(c->gone, (void *)node);
        c->harmed = node->marks & TOUCHED ? c->harmed : c->harmed ?: node;
        return node->marks & TOUCHED;
    }
    const mc_node *child = node->first;
    while (child && may_go(c, child))
        child = child->next;
    return !child;
}

/* Whether the edits can have made `is` of `was`. Each node of `was` is tried only once. */
static bool follows(comparison *c, const mc_node *was, const mc_node *is)
{
    if (!(was->marks & TOUCHED))
        return is_same(was, is);
    if (!mc_str_equal(was->name, is->name))
        return false;
    /* A list or map of YAML that loses its last member is written as nothing. */
    if (was->kind != is->kind)
        return is->kind == MC_NODE_SCALAR && !is->raw.len && may_go(c, was);
    if (was->kind == MC_NODE_SCALAR)
        return was->marks & REPLACEABLE || is_cut_from(was->value, is->value);
    const mc_node *new = is->first, *untouched = was->first;
    for (const mc_node *old = was->first; old; old = old->next) {
        while (untouched && untouched->marks & TOUCHED)
            untouched = untouched->next;
        guint had = c->gone->len;
        bool is_later = new &&untouched &&untouched != old &&is_same(untouched, new);
        if (new && !is_later && follows(c, old, new)) {
            new = new->next;
            c->harmed = NULL;
        } else {
            g_ptr_array_set_size(c->gone, (gint)had);
            if (!may_go(c, old) || !(old->marks & TOUCHED))
                return false;
        }
        untouched = untouched == old ? old->next : untouched;
    }
    return !new;
}

/* The part of `was` that `is` does not share at either end. */
static mc_str changed_part(mc_str was, mc_str is)
{
    while (was.len && is.len && *was.ptr == *is.ptr) {
        was = mc_str_skip(was, 1);
        is = mc_str_skip(is, 1);
    }
    for (; was.len && is.len && was.ptr[was.len - 1] == is.ptr[is.len - 1]; is.len--)
        was.len--;
    return was;
}

static void mark_edit(const mc_outline *outline, mc_str span, const mc_record *after)
{
    size_t count;
    mc_node **scalars =
        mc_outline_scalars_in(outline, after ? changed_part(span, after->native) : span, &count);
    for (size_t i = 0; i < count; i++) {
        scalars[i]->marks |= !after ? SHOWN : count == 1 ? REPLACEABLE : 0;
        for (mc_node *node = scalars[i]; node && !(node->marks & TOUCHED); node = node->parent)
            node->marks |= TOUCHED;
    }
}

static const mc_node *common_parent(const mc_node *a, const mc_node *b)
{
    while (a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a;
}

/* Whether `span` has just one value, or one item of a list with no list of texts within it. */
static bool is_one_unit(const mc_outline *outline, mc_str span)
{
    size_t count;
    mc_node **scalars = mc_outline_scalars_in(outline, span, &count);
    if (count < 2)
        return true;
    const mc_node *unit = scalars[0];
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        unit = common_parent(unit, scalars[i]);
        if (mc_prose_words(scalars[i]->value) >= MC_OTHER_WORDS &&
            !g_hash_table_add(places,
                              g_string_free(append_place(g_string_new(NULL), scalars[i]), FALSE)))
            return false;
    }
    const mc_node *list = unit->parent;
    bool is_only = list && list->first == list->last;
    return list && list->kind == MC_NODE_LIST &&
           !(is_only &&
             (!list->parent || (count == outline->scalars->len && g_hash_table_size(places) > 1)));
}

/* Where the edit's record lies in `text`; unknown if it is new, or is not kept as its lines. */
static mc_str span_of(const mc_edit *edit, mc_str text)
{
    const mc_record *record = edit->before;
    if (!record || mc_edit_is_whole_file(edit) || record->position < 0)
        return MC_STR_NONE;
    mc_str rest = mc_str_skip(text, (size_t)record->position);
    return mc_str_has_prefix(rest, record->native) ? (mc_str){rest.ptr, record->native.len}
                                                   : MC_STR_NONE;
}

static bool is_in(const mc_edit *edit, const mc_file *file)
{
    mc_str name = mc_edit_subject(edit)->file;
    return !name.len || mc_str_is(name, file->name);
}

/* What goes from a record that stays, and is no text, was not the passage. */
static void note_losses(const mc_store *store, const mc_file *file, const GPtrArray *gone,
                        mc_losses *losses)
{
    for (guint i = 0; i < gone->len; i++) {
        const mc_node *node = gone->pdata[i];
        if (node->marks & SHOWN || mc_is_prose(node->value))
            continue;
        g_autoptr(GString) place = append_place(g_string_new(NULL), node);
        mc_loss_at(losses, store->name, file->name, mc_str_of_string(place))->removed++;
    }
}

bool mc_outlines_prove(const mc_store *store, const mc_repair *repair, const mc_file *file,
                       const char *before, mc_losses *losses, GError **error)
{
    g_autoptr(mc_textfile) old = repair->goes_back ? NULL : mc_outline_open_file(before);
    g_autoptr(mc_textfile) new = old ? mc_textfile_open(file->location, NULL) : NULL;
    if (!new || mc_str_equal(old->text, new->text))
        return true;
    g_autoptr(mc_outline) was = mc_outline_of(before, old->text);
    if (was && was->is_too_deep)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is nested too deeply for a repair to be proved; edit it by hand",
                       file->name);
    if (!mc_outline_has_structure(was))
        return true;
    bool is_placed = !repair->may_be_done;
    for (const mc_edit *edit = repair->edits; edit < repair->edits + repair->count; edit++) {
        if (!is_in(edit, file))
            continue;
        mc_str span = span_of(edit, old->text);
        /* A record that starts before the front matter is the whole note. */
        if (span.ptr && span.ptr < was->text.ptr && mc_str_end(span) > mc_str_end(was->text))
            return true;
        is_placed &= span.ptr != NULL;
        if (!span.ptr)
            continue;
        if (!edit->after && !is_one_unit(was, span))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s is several values of the %s in %s, which would all go; list the "
                           "poison with 'memcase invalidations add --text', and use --excise",
                           MC_RECORD_REF(edit->before), mc_outline_name(was), file->name);
        mark_edit(was, span, edit->after);
    }
    g_autoptr(mc_outline) is = mc_outline_of(before, new->text);
    if (!is || !is->parses)
        return mc_fail(error, MC_ERROR_FAILED,
                       "the repair would leave %s that no longer parses, in %s; use --excise, or "
                       "edit the file by hand",
                       mc_outline_name(was), file->name);
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    comparison c = {.gone = gone};
    if (!is_placed || follows(&c, was->root, is->root)) {
        note_losses(store, file, gone, losses);
        return true;
    }
    g_autoptr(GString) place = append_place(g_string_new(NULL), c.harmed ?: was->root);
    return mc_fail(error, MC_ERROR_FAILED,
                   "the repair would change or move another value of the %s, at %s%s%s; use "
                   "--excise, or edit the file by hand",
                   mc_outline_name(was), file->name, place->len ? " " : "", place->str);
}
