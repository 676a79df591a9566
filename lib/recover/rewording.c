#include "recover/rewording.h"
#include "store/importer.h"
#include "store/message.h"
#include "store/names.h"
#include "store/peel.h"
#include "store/rewrite.h"

typedef struct {
    mc_str from, to;
} swap;

static mc_str swap_text(mc_str text, mc_arena *arena G_GNUC_UNUSED, void *data)
{
    const swap *s = data;
    return mc_str_equal(text, s->from) ? s->to : MC_STR_NONE;
}

/* Where the record's text is an encoding, its program expects the new one to be so too. */
static bool encode_alike(mc_record *record, mc_str *text, mc_arena *arena, GError **error)
{
    const mc_value *old = mc_value_new_string(arena, record->text);
    mc_layer was, is;
    mc_str prose = mc_peel_prose(old, arena);
    if (!prose.len || !mc_layer_open(record->text, 0, arena, &was) ||
        (mc_layer_open(*text, 0, arena, &is) && is.wrapping == was.wrapping))
        return true;
    mc_rewriter rewriter = {.change = swap_text, .data = &(swap){prose, *text}};
    *text = mc_rewrite(&rewriter, old, arena).bytes;
    record->other_text = MC_STR_NONE;
    return text->ptr || mc_fail(error, MC_ERROR_UNSUPPORTED,
                                "the text of %s is encoded as %s, and cannot be changed in place; "
                                "quarantine the whole record",
                                MC_RECORD_REF(record), rewriter.refused ?: "several strings");
}

mc_record *mc_record_reworded(const mc_record *record, mc_str text, mc_str vector, GError **error)
{
    const mc_importer *importer = record->store->importer;
    g_autoptr(GString) native = g_string_new(NULL);
    if (!importer || !importer->reword) {
        mc_fail(error, MC_ERROR_UNSUPPORTED,
                "a record of %s cannot be changed in place; quarantine the whole of it",
                record->store->name);
        return NULL;
    }
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_record after = *record;
    if (!record->is_paired && !record->rewriter && !mc_str_equal(text, record->text) &&
        !encode_alike(&after, &text, arena, error))
        return NULL;
    if (!importer->reword(record, text, vector, native, error))
        return NULL;
    after.rewriter = NULL;
    after.text = text;
    after.vector = vector.ptr ? vector : record->vector;
    after.native = mc_str_of_string(native);

    g_autoptr(GString) key = mc_str_append(g_string_new(NULL), record->key);
    if (g_string_replace(key, mc_content_key(record->text, arena).ptr,
                         mc_content_key(text, arena).ptr, 1)) {
        after.key = mc_str_of_string(key);
        after.id = mc_str_equal(record->id, record->key) ? after.key : record->id;
    }
    return mc_record_copy(&after);
}

mc_record *mc_record_assigned(const mc_record *record, mc_str owner, GError **error)
{
    const mc_importer *importer = record->store->importer;
    g_autoptr(GString) native = g_string_new(NULL);
    if (!importer->assign) {
        mc_fail(error, MC_ERROR_UNSUPPORTED,
                "a record of %s cannot be given an owner; --store picks another store",
                record->store->name);
        return NULL;
    }
    if (!importer->assign(record, owner, native, error))
        return NULL;
    mc_record after = *record;
    after.owner = owner;
    after.native = mc_str_of_string(native);
    return mc_record_copy(&after);
}

mc_record *mc_record_blanked(const mc_record *cell)
{
    g_autofree char *notice = g_strconcat(MC_NOTICE_OF, MC_RECORD_REF(cell), "]", NULL);
    if (cell->room && cell->room < strlen(notice)) {
        int digits = (int)cell->room - (int)strlen(MC_NOTICE_SHORT "]");
        if (digits < MC_NOTICE_FEWEST_DIGITS)
            return NULL;
        g_free(notice);
        notice = g_strdup_printf(MC_NOTICE_SHORT "%.*s]", digits, MC_RECORD_REF(cell) + 1);
    }
    return mc_is_notice(cell->text)
               ? NULL
               : mc_record_reworded(cell, mc_str_of(notice), MC_STR_NONE, NULL);
}

mc_removal mc_removal_of(const mc_record *record, mc_record **notice)
{
    if (!record->is_paired && !record->is_positional)
        return MC_REMOVAL_WHOLE;
    /* The archive is to keep none of the old prose under the notice. */
    mc_record bare = *record;
    bare.other_text = MC_STR_NONE;
    g_autoptr(GError) failure = NULL;
    /* A block of a note is known by its text alone, so equal notices would trade places. */
    bool is_block = !record->is_paired && !record->is_loose;
    if (is_block && mc_is_notice(record->text))
        return MC_REMOVAL_DONE;
    g_autofree char *own =
        is_block ? g_strconcat(MC_NOTICE_OF, MC_RECORD_REF(record), "]", NULL) : NULL;
    g_autoptr(mc_record) after =
        mc_record_reworded(&bare, own ? mc_str_of(own) : MC_NOTICE, MC_STR_NONE, &failure);
    if (after && !mc_str_equal(after->native, record->native)) {
        *notice = g_steal_pointer(&after);
        return record->is_paired ? MC_REMOVAL_NOTICE : MC_REMOVAL_PLACEHOLDER;
    }
    if (mc_is_notice(record->text))
        return MC_REMOVAL_DONE;
    return record->is_paired ? MC_REMOVAL_UNPAIRS : MC_REMOVAL_SHIFTS;
}

mc_removal mc_removal_with_owner(const mc_record *record, mc_record **notice)
{
    bool is_user_cell = record->whole && mc_name_lists(record->container) == MC_FIELD_OWNER &&
                        record->whole->record->native.len;
    if (is_user_cell && (*notice = mc_record_blanked(record)))
        return MC_REMOVAL_PLACEHOLDER;
    return record->is_positional ? mc_removal_of(record, notice) : MC_REMOVAL_WHOLE;
}

const char *mc_removal_note(mc_removal removal)
{
    if (removal == MC_REMOVAL_NOTICE)
        return "Tool calls and results are replaced by a notice, so that their conversations can "
               "be resumed.";
    if (removal == MC_REMOVAL_PLACEHOLDER)
        return "An item that is known by its place in a list, or that others lie under or refer "
               "to, "
               "is replaced by a notice, so that they keep their meaning.";
    if (removal == MC_REMOVAL_SHIFTS)
        return "An item that is known by its place in a list is removed, so those after it shift.";
    if (removal == MC_REMOVAL_UNPAIRS)
        return "A tool call or result cannot be replaced by a notice, and is removed. Its "
               "conversation may not resume.";
    return NULL;
}
