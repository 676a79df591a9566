#include "recover/mend.h"
#include "format/textfile.h"
#include "os/file.h"
#include "os/owner.h"
#include "os/scratch.h"
#include "recover/backup/swap.h"
#include "recover/plan/plan_private.h"

typedef struct {
    GString *lines; /* the damaged ones, as they were */
    size_t count, first;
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
        g_string_append_c(mc_str_append(found->lines, line), '\n');
        found->first = found->count++ ? found->first : number;
        line.len += mc_str_end(line) < mc_str_end(file->text);
        g_string_replace(whole, "\n", file->newline, 0);
        mc_splice(file->splices, line, mc_str_of_string(whole));
    }
}

static char *keeping_place(const mc_file *file)
{
    g_autofree char *folder = g_path_get_dirname(file->location);
    g_autofree char *name = g_path_get_basename(file->location);
    g_autofree char *stem = g_strconcat(folder, "/" MC_ASIDE_PREFIX, name, NULL);
    return mc_swap_name(stem, "damaged");
}

bool mc_plan_mend(mc_plan *plan, mc_store *store, bool unread_too)
{
    if (store->status != MC_STATUS_PARTIAL || !mc_store_editable(store, NULL) ||
        !store->importer->salvage_line)
        return false;
    const mc_file *file = mc_store_first_file(store);
    g_autoptr(mc_textfile) text = mc_textfile_open(file->location, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    damage found = {.lines = lines};
    if (text)
        find_damage(store, text, unread_too, &found);
    if (!found.count)
        return false;
    g_autofree char *place = keeping_place(file);
    mc_plan_note(plan,
                 "%s is rewritten without its damaged lines (%zu, from line %zu). They are kept in "
                 "%s, and no undo puts them back.",
                 store->name, found.count, found.first, place);
    if (unread_too)
        mc_plan_note(plan, "Whole records in those lines stay, so run 'memcase check' afterwards.");
    g_ptr_array_add(plan->mended, store);
    plan->mends_unread = unread_too;
    return true;
}

static bool mend(const mc_store *store, bool unread_too, GError **error)
{
    const mc_file *file = mc_store_first_file(store);
    g_autoptr(mc_textfile) text = mc_textfile_open(file->location, error);
    if (!text)
        return false;
    g_autoptr(GString) lines = g_string_new(NULL);
    find_damage(store, text, unread_too, &(damage){.lines = lines});
    if (!lines->len)
        return true;
    g_autofree char *place = keeping_place(file);
    g_autoptr(mc_draft) draft = mc_draft_new(place, error);
    return draft && mc_owner_hand_over(draft->fd, file->location, error) &&
           mc_draft_write(draft, mc_str_of_string(lines), error) &&
           mc_draft_commit(draft, NULL, error) && mc_textfile_save(text, error);
}

bool mc_mend_stores(const mc_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->mended->len; i++) {
        if (!mend(plan->mended->pdata[i], plan->mends_unread, error))
            return false;
    }
    return true;
}
