#include "recover/rewrite.h"
#include "archive/list/passage.h"
#include "format/textfile.h"
#include "recover/mend.h"
#include "recover/sketch.h"

/* The frame's text, less each line that is invalidated, and each such passage within a line.
 * Records that lie in it are taken out as records. */
static void censor(const mc_record *frame, GString *out, void *matcher)
{
    if (mc_list_matcher_is_empty(matcher) || frame->flags & MC_RECORD_UNPARTED) {
        mc_str_append(out, frame->text);
        return;
    }
    g_autoptr(mc_lines) lines = mc_lines_of(frame->text);
    mc_record line = *frame;
    for (mc_str rest; mc_lines_next(lines, &rest, NULL, NULL);) {
        for (line.text = rest; line.text.len && strchr("# ", *line.text.ptr);)
            line.text = mc_str_skip(line.text, 1);
        if (mc_list_match(matcher, &line, NULL).kind == MC_HIT_EXACT)
            continue;
        for (mc_str found; (found = mc_list_passage(matcher, frame, rest)).len;) {
            mc_str_append(out, mc_str_between(rest.ptr, found.ptr));
            rest = mc_str_between(mc_str_end(found), mc_str_end(rest));
        }
        mc_str_append(out, rest);
    }
}

/* A file that came later goes, unless the store only refers to it. */
static bool drop_later_files(mc_sketch *sketch, const mc_rewrite *r, GError **error)
{
    bool owns_them = g_file_test(r->store->location, G_FILE_TEST_IS_DIR);
    for (guint i = 0; i < r->store->files->len; i++) {
        const mc_file *file = r->store->files->pdata[i];
        if (mc_frames_file(r->frames, file->name) || !mc_store_holds_as_text(r->store, file))
            continue;
        if (!owns_them)
            return mc_fail(error, MC_ERROR_CONFLICT, "%s was no part of it then", file->name);
        if (!mc_sketch_put(sketch, file->name, MC_STR_NONE, 0, error))
            return false;
    }
    return true;
}

static bool draw_frames(mc_sketch *sketch, mc_list_matcher *matcher, const mc_rewrite *r,
                        const GArray *left_out, bool *lacks, GError **error)
{
    for (guint i = 0; i < r->frames->files->len; i++) {
        const mc_framed_file *file = &g_array_index(r->frames->files, mc_framed_file, i);
        bool own;
        g_autoptr(GBytes) bytes = mc_frames_render(r->frames, file, censor, matcher, &own, error);
        if (!bytes || !mc_sketch_put(sketch, file->name, mc_str_of_bytes(bytes), file->mode, error))
            return false;
        *lacks |= own;
    }
    if (*lacks && !mc_sketch_reads_as(sketch, r->sum))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "it cannot be put together without what is erased or invalidated");
    return drop_later_files(sketch, r, error) && mc_sketch_apply(sketch, left_out, error);
}

/* From its records alone, for a format that needs nothing around them. */
static bool draw_records(mc_sketch *sketch, const mc_rewrite *r)
{
    const GPtrArray *files = r->frames->store->files;
    for (guint i = 0; i < files->len; i++) {
        const mc_file *file = files->pdata[i];
        mc_str bytes = r->store->importer->starts_blank ? MC_STR("") : MC_STR_NONE;
        if (mc_store_holds_as_text(r->store, file) &&
            !mc_sketch_put(sketch, file->name, bytes, 0600, NULL))
            return false;
    }
    /* What can still be read of it would be missing. */
    uint64_t sum = 0;
    for (guint i = 0; !r->store->records && i < r->edits->len; i++) {
        const mc_record *after = g_array_index(r->edits, mc_edit, i).after;
        sum += after && mc_sketch_takes(r->store, after) ? mc_record_version_hash(after) : 0;
    }
    return sum && mc_sketch_apply(sketch, r->edits, NULL) && mc_sketch_reads_as(sketch, sum);
}

static void give_up(mc_plan *plan, const mc_rewrite *r, const char *why)
{
    guint kept = 0;
    for (guint i = 0; i < plan->edits->len; i++) {
        mc_edit edit = g_array_index(plan->edits, mc_edit, i);
        if (mc_edit_subject(&edit)->store != r->store)
            g_array_index(plan->edits, mc_edit, kept++) = edit;
    }
    g_array_set_size(plan->edits, kept);
    g_ptr_array_remove(plan->mended, r->store);
    r->store->is_replaced = false;
    mc_plan_note(
        plan,
        "%s is gone or damaged, and cannot be rolled back to snapshot %u: %s. Put back its "
        "files with 'memcase restore', or as an empty store, and run this again.",
        r->store->name, r->snapshot, why);
}

static bool fall_back(mc_plan *plan, const mc_rewrite *r, const char *why, GError **error)
{
    bool mends = r->is_broken && mc_plan_mend(plan, r->store, false);
    if (r->is_broken && !mends) {
        g_autoptr(mc_sketch) sketch = mc_sketch_new(r->store, error);
        if (!sketch)
            return false;
        if (!draw_records(sketch, r)) {
            give_up(plan, r, why);
            return true;
        }
        if (!mc_sketch_plan(sketch, plan, error))
            return false;
    }
    mc_plan_note(plan,
                 "Only the records of %s go back, and not headings or other text around them: %s.",
                 r->store->name, why);
    return !mends || mc_plan_add_mending(plan, r->store, false, error);
}

static bool is_as_then(const mc_rewrite *r)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    for (guint i = 0; i < r->store->files->len; i++) {
        const mc_file *file = r->store->files->pdata[i];
        mc_digest digest = {0};
        mc_file_digest(file->location, &digest, NULL);
        mc_sha256_add_part(&sha, mc_str_of(file->name));
        mc_sha256_add_part(&sha, mc_str_of(MC_DIGEST_TEXT(&digest)));
    }
    mc_digest now = mc_sha256_finish(&sha);
    return mc_digest_equal(&now, &r->frames->contents);
}

/* Whether the records' own edits give the same bytes, and their reverse the present ones. That
 * spares the archive a copy of the file. */
static bool records_suffice(const mc_rewrite *r, const mc_sketch *then)
{
    g_autoptr(mc_sketch) edited = mc_sketch_new(r->store, NULL);
    g_autoptr(GArray) reverse = g_array_copy((GArray *)r->edits);
    for (guint i = 0; i < reverse->len; i++) {
        mc_edit *edit = &g_array_index(reverse, mc_edit, i);
        *edit = (mc_edit){edit->after, edit->before};
    }
    return edited && mc_sketch_copy(edited, NULL) && mc_sketch_apply(edited, r->edits, NULL) &&
           mc_sketch_equals(edited, then) && mc_sketch_apply(edited, reverse, NULL) &&
           mc_sketch_equals(edited, NULL);
}

bool mc_plan_rewrite(mc_plan *plan, const mc_rewrite *r, const GArray *left_out,
                     mc_list_matcher *matcher, GError **error)
{
    if (!r->is_broken && is_as_then(r))
        return true;
    if (!r->frames->files->len)
        return fall_back(plan, r, "the snapshot has only its records", error);
    g_autoptr(mc_sketch) then = mc_sketch_new(r->store, error);
    if (!then)
        return false;
    g_autoptr(GError) why = NULL;
    bool lacks = false;
    if (!draw_frames(then, matcher, r, left_out, &lacks, &why)) {
        if (why->code != MC_ERROR_IO && why->code != MC_ERROR_NO_SPACE &&
            why->code != MC_ERROR_CANCELLED)
            return fall_back(plan, r, why->message, error);
        g_propagate_error(error, g_steal_pointer(&why));
        return false;
    }
    if (!r->is_broken && records_suffice(r, then))
        return true;
    if (r->is_broken)
        mc_plan_mend(plan, r->store, false);
    mc_plan_note(plan, "%s goes back byte for byte%s.", r->store->name,
                 lacks || plan->withheld->len ? ", except for what is invalidated or erased" : "");
    return mc_sketch_plan(then, plan, error);
}

static bool is_filled(const mc_rewrite *r, const char *name)
{
    for (guint i = 0; i < r->edits->len; i++) {
        const mc_edit *edit = &g_array_index(r->edits, mc_edit, i);
        if (!edit->before && mc_str_is(edit->after->file, name))
            return true;
    }
    return false;
}

static bool lacks_text(const mc_rewrite *r, const mc_framed_file *file, bool *lacks, GError **error)
{
    g_autofree char *location = mc_store_locate(r->store, mc_str_of(file->name));
    g_autoptr(mc_textfile) now = location ? mc_textfile_open(location, NULL) : NULL;
    g_autoptr(GArray) steps = mc_frames_steps(r->frames, file, error);
    mc_str rest = now ? now->text : MC_STR("");
    for (guint i = 0; steps && !*lacks && i < steps->len; i++) {
        const mc_record *record;
        if (!mc_frames_line(r->frames, g_array_index(steps, mc_frame_step, i).line, &record, error))
            return false;
        if (!record || record->state != MC_STATE_FRAME || record->flags & MC_RECORD_UNPARTED)
            continue;
        const char *found = mc_str_find(rest, record->text);
        *lacks = !found;
        rest = found ? mc_str_between(found, mc_str_end(rest)) : rest;
    }
    return steps;
}

bool mc_plan_note_frames(mc_plan *plan, const mc_rewrite *r, GError **error)
{
    for (guint i = 0; i < r->frames->files->len; i++) {
        const mc_framed_file *file = &g_array_index(r->frames->files, mc_framed_file, i);
        bool lacks = false;
        if (!r->store->importer->salvage_line && is_filled(r, file->name) &&
            !lacks_text(r, file, &lacks, error))
            return false;
        if (lacks)
            mc_plan_note(plan,
                         "Headings or other text of %s have changed since, and stay as they are. "
                         "See where the records land, or roll back all of it with --store %s.",
                         file->name, r->store->name);
    }
    return true;
}
