#include "recover/mend.h"
#include "format/textfile.h"
#include "recover/sketch.h"

typedef struct {
    size_t count, first; /* of the damaged lines */
} damage;

/* Notes the splices. */
static void find_damage(const mc_store *store, mc_textfile *file, bool unread_too, damage *found)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    bool leading = true;
    size_t number = 1;
    for (mc_str rest = file->text, line; mc_str_next(&rest, '\n', &line); number++) {
        g_string_truncate(whole, 0);
        bool damaged = store->importer->salvage_line(line, leading, unread_too, whole);
        leading &= !mc_str_find(line, MC_STR("{"));
        if (!damaged)
            continue;
        found->first = found->count++ ? found->first : number;
        line.len += mc_str_end(line) < mc_str_end(file->text);
        g_string_replace(whole, "\n", file->newline, 0);
        mc_splice(file->splices, line, mc_str_of_string(whole));
    }
}

bool mc_plan_mend(mc_plan *plan, mc_store *store, bool unread_too)
{
    if (store->status != MC_STATUS_PARTIAL || !mc_store_editable(store, NULL) ||
        !store->importer->salvage_line)
        return false;
    const mc_file *file = mc_store_first_file(store);
    g_autoptr(mc_textfile) text = mc_textfile_open(file->location, NULL);
    damage found = {0};
    if (text)
        find_damage(store, text, unread_too, &found);
    if (!found.count)
        return false;
    mc_plan_note(
        plan,
        "%s is rewritten without its damaged lines (%zu, from line %zu). The archive keeps "
        "them, and an undo puts them back.",
        store->name, found.count, found.first);
    if (unread_too)
        mc_plan_note(plan, "Whole records in those lines stay, so run 'memcase check' afterwards.");
    if (!g_ptr_array_find(plan->mended, store, NULL))
        g_ptr_array_add(plan->mended, store);
    return true;
}

bool mc_plan_add_mending(mc_plan *plan, mc_store *store, bool unread_too, GError **error)
{
    g_autoptr(mc_sketch) sketch = mc_sketch_new(store, error);
    if (!sketch || !mc_sketch_copy(sketch, error) || !mc_sketch_apply(sketch, plan->edits, error))
        return false;
    const mc_file *file = mc_store_first_file(mc_sketch_store(sketch));
    g_autoptr(mc_textfile) text = mc_textfile_open(file->location, error);
    if (!text)
        return false;
    find_damage(store, text, unread_too, &(damage){0});
    return mc_textfile_save(text, error) && mc_sketch_plan(sketch, plan, error);
}
