#include "recover/tidy/marks.h"
#include "archive/list/tidied.h"

static uint64_t key_of(mc_mark_kind kind, const mc_record *record)
{
    mc_digest mark = mc_tidied_mark(kind, record);
    return mc_hash(mc_digest_bytes(&mark));
}

void mc_marks_note_staying(mc_intmap *staying, const mc_record *record)
{
    mc_intmap_set(staying, key_of(MC_MARK_ANYWHERE, record), 1);
    mc_intmap_set(staying, key_of(MC_MARK_IN_FILE, record), 1);
}

mc_digest mc_marks_choose(const mc_intmap *staying, const mc_record *record)
{
    /* An index's entry has the id and text of a source's record, which an older backup may hold. */
    mc_mark_kind kind = record->store->role == MC_ROLE_INDEX ? MC_MARK_IN_FILE : MC_MARK_ANYWHERE;
    while (kind < MC_MARK_REPEAT && mc_intmap_get(staying, key_of(kind, record)))
        kind++;
    return mc_tidied_mark(kind, record);
}

void mc_plan_add_marks(mc_plan *plan, mc_str marks, const char *ref, unsigned operation)
{
    mc_planned_marks planned = {
        .marks = g_bytes_new(marks.ptr, marks.len), .ref = g_strdup(ref), .operation = operation};
    g_array_append_val(plan->marks, planned);
}
