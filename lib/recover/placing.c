#include "recover/placing.h"
#include "base/order.h"
#include "format/textfile.h"

/* A text's lines, and for each that is not blank its number + 1, or REPEATED. */
typedef struct {
    mc_str text;
    GArray *lines; /* of mc_str, with their endings */
    GHashTable *numbers;
} lined;

#define REPEATED G_MAXUINT

static lined lined_of(mc_str text)
{
    lined all = {text, g_array_new(FALSE, FALSE, sizeof(mc_str)), mc_str_table_new(NULL)};
    for (mc_str rest = text; rest.len;) {
        const char *feed = memchr(rest.ptr, '\n', rest.len);
        mc_str line = mc_str_between(rest.ptr, feed ? feed + 1 : mc_str_end(rest));
        mc_str words = mc_str_trim(line);
        g_array_append_val(all.lines, line);
        guint number = g_hash_table_contains(all.numbers, &words) ? REPEATED : all.lines->len;
        if (words.len)
            g_hash_table_insert(all.numbers, mc_str_key(words), GUINT_TO_POINTER(number));
        rest = mc_str_skip(rest, line.len);
    }
    return all;
}

static void lined_clear(lined *all)
{
    g_array_unref(all->lines);
    g_hash_table_unref(all->numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lined, lined_clear)

/* Its number + 1, or 0 unless the text has that line just once. */
static guint number_of(const lined *all, mc_str line)
{
    mc_str words = mc_str_trim(line);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(all->numbers, &words));
    return number == REPEATED ? 0 : number;
}

static mc_str line_at(const lined *all, guint index)
{
    return index < all->lines->len ? g_array_index(all->lines, mc_str, index)
                                   : (mc_str){mc_str_end(all->text), 0};
}

static bool is_blank(const lined *all, guint index)
{
    return index < all->lines->len && !mc_str_trim(line_at(all, index)).len;
}

/* The offsets in the present text between which a line of the old one belongs. */
typedef struct {
    int64_t start, end;
} gap;

static gap *gaps_of(const lined *then, const lined *now)
{
    guint count = then->lines->len, next = 0;
    gap *gaps = g_new0(gap, count + 1);
    for (guint i = 0; i < count; i++) {
        gaps[i].start = line_at(now, next).ptr - now->text.ptr;
        guint same = number_of(then, line_at(then, i)) ? number_of(now, line_at(then, i)) : 0;
        next = same ?: next + (is_blank(then, i) && is_blank(now, next));
    }
    next = now->lines->len;
    for (guint i = count; i-- > 0;) {
        gaps[i].end = line_at(now, next).ptr - now->text.ptr;
        guint same = number_of(then, line_at(then, i)) ? number_of(now, line_at(then, i)) : 0;
        next = same ? same - 1 : next;
    }
    return gaps;
}

/* An edit, and its offset in the present text. */
typedef struct {
    const mc_edit *edit;
    int64_t offset;
    guint line; /* of an insertion, in the old text, from 1; 0 for any other edit */
    bool is_replaced;
} spot;

static int compare_spots(gconstpointer a, gconstpointer b)
{
    const spot *x = a, *y = b;
    return MC_ORDER(x->offset, y->offset) ?: MC_ORDER(x->line - 1, y->line - 1);
}

/* The first removal in the gap that no insertion has taken the place of; `spots` are in order. */
static spot *removal_in(GArray *spots, guint count, gap within)
{
    guint low = 0;
    for (guint high = count; low < high;) {
        guint middle = (low + high) / 2;
        const spot *one = &g_array_index(spots, spot, middle);
        bool is_before =
            one->offset < within.start || (one->is_replaced && one->offset < within.end);
        *(is_before ? &low : &high) = middle + is_before;
    }
    spot *found = low < count ? &g_array_index(spots, spot, low) : NULL;
    return found && found->offset < within.end && !found->edit->after && !found->is_replaced ? found
                                                                                             : NULL;
}

static int64_t size_of(const mc_record *record, const mc_textfile *file)
{
    return record ? (int64_t)(record->native.len + strlen(file->newline)) : 0;
}

static void place(const GPtrArray *edits, mc_str old_text, const mc_textfile *file)
{
    g_auto(lined) then = lined_of(old_text), now = lined_of(file->text);
    g_autofree gap *gaps = gaps_of(&then, &now);
    g_autoptr(GArray) spots = g_array_new(FALSE, FALSE, sizeof(spot));
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        if (edit->before)
            g_array_append_vals(spots, &(spot){.edit = edit, .offset = edit->before->position}, 1);
    }
    g_array_sort(spots, compare_spots);
    for (guint i = 0, present = spots->len; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        mc_str native = edit->before ? MC_STR_NONE : edit->after->native, first;
        guint line = native.len && mc_str_next(&native, '\n', &first) ? number_of(&then, first) : 0;
        if (!line)
            continue;
        spot *removal = removal_in(spots, present, gaps[line - 1]);
        spot own = {
            .edit = edit, .offset = removal ? removal->offset : gaps[line - 1].start, .line = line};
        if (removal)
            removal->is_replaced = true;
        g_array_append_val(spots, own);
    }
    /* A position is an offset in the text that results. */
    g_array_sort(spots, compare_spots);
    int64_t growth = 0;
    for (guint i = 0; i < spots->len; i++) {
        const spot *one = &g_array_index(spots, spot, i);
        if (one->line)
            ((mc_record *)one->edit->after)->position = MAX(one->offset + growth, 0);
        growth += size_of(one->edit->after, file) - size_of(one->edit->before, file);
    }
}

static bool inserts(const GPtrArray *edits)
{
    for (guint i = 0; edits && i < edits->len; i++)
        if (!((const mc_edit *)edits->pdata[i])->before)
            return true;
    return false;
}

bool mc_place_insertions(const mc_rewrite *text, const GArray *edits, GError **error)
{
    g_autoptr(GHashTable) by_file = mc_str_lists_new();
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        const mc_record *subject = mc_edit_subject(edit);
        if (strcmp(subject->store->name, text->store->name) == 0)
            mc_str_lists_add(by_file, subject->file, edit);
    }
    for (guint i = 0; i < text->frames->files->len; i++) {
        const mc_framed_file *framed = &g_array_index(text->frames->files, mc_framed_file, i);
        mc_str name = mc_str_of(framed->name);
        const GPtrArray *own = g_hash_table_lookup(by_file, &name);
        const mc_file *file = inserts(own) ? mc_store_file(text->store, name) : NULL;
        g_autoptr(mc_textfile) now = file ? mc_textfile_open(file->location, NULL) : NULL;
        if (!now)
            continue;
        g_autoptr(GBytes) then =
            mc_frames_render(text->frames, framed, NULL, NULL, &(bool){false}, error);
        if (!then)
            return false;
        g_autoptr(GBytes) decoded = mc_text_sniff(mc_str_of_bytes(then));
        place(own, mc_str_of_bytes(decoded ?: then), now);
    }
    return true;
}

void mc_place_exchanged(const mc_rewrite *text, const GArray *edits)
{
    const mc_edit *pair = (const mc_edit *)(void *)edits->data;
    if (edits->len != 2 || pair[0].after || pair[1].before)
        return;
    const mc_record *goes = pair[0].before, *comes = pair[1].after;
    if (goes->store == text->store && strcmp(comes->store->name, text->store->name) == 0 &&
        mc_str_equal(goes->container, comes->container) && mc_record_is_keyless(goes) &&
        mc_record_is_keyless(comes))
        ((mc_record *)comes)->position = goes->position;
}
