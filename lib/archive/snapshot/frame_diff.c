/* A step has changed if it follows another than it did, or the same after another gap. Records that
 * only one side has are passed over, since the diff shows them anyway. */
#include "archive/ledger/record_line.h"
#include "archive/snapshot/frame.h"

/* Of one side's text. */
enum { MOST_SHOWN = 64 * 1024, MOST_REFS = 20 };

typedef struct {
    mc_frames *frames;
    const mc_framed_file *file; /* NULL if this side lacks it */
    GArray *steps;
    mc_intmap lines; /* line -> 1 */
    mc_intmap pairs; /* two neighbouring lines -> a hash of the gap between them */
    mc_intmap order; /* two lines with only passed-over ones between them -> 1 */
    GArray *shown;   /* the indexes of the steps that are not passed over */
    GString *text;
    bool unparted;
} side;

static void clear_side(side *s)
{
    g_clear_pointer(&s->steps, g_array_unref);
    mc_intmap_clear(&s->lines);
    mc_intmap_clear(&s->pairs);
    mc_intmap_clear(&s->order);
    g_array_unref(s->shown);
    g_string_free(s->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(side, clear_side)

static side new_side(mc_frames *frames, const char *name)
{
    return (side){.frames = frames,
                  .file = mc_frames_file(frames, name),
                  .shown = g_array_new(FALSE, FALSE, sizeof(guint)),
                  .text = g_string_new(NULL)};
}

static const mc_frame_step *step_at(const side *s, guint index)
{
    return &g_array_index(s->steps, mc_frame_step, index);
}

/* With `previous` past the end, the step is the first. */
static uint64_t pair_of(const side *s, guint previous, guint index)
{
    uint64_t first = previous < s->steps->len ? step_at(s, previous)->line : MC_FRAME_END;
    return first << 32 | step_at(s, index)->line;
}

static bool load(side *s, GError **error)
{
    s->steps = s->file ? mc_frames_steps(s->frames, s->file, error)
                       : g_array_new(FALSE, FALSE, sizeof(mc_frame_step));
    for (guint i = 0; s->steps && i < s->steps->len; i++)
        mc_intmap_set(&s->lines, step_at(s, i)->line, 1);
    return s->steps;
}

static bool sift(side *s, const side *other, GError **error)
{
    guint previous = G_MAXUINT;
    for (guint i = 0; i < s->steps->len; i++) {
        const mc_frame_step *step = step_at(s, i);
        const mc_record *record = NULL;
        bool shared = step->line == MC_FRAME_END ||
                      (step->line != MC_FRAME_HOLE && mc_intmap_get(&other->lines, step->line));
        if (!shared && !mc_frames_line(s->frames, step->line, &record, error))
            return false;
        mc_intmap_set(&s->pairs, pair_of(s, i - 1, i), mc_hash(step->gap) | 1);
        if (!shared && (!record || record->state != MC_STATE_FRAME))
            continue;
        mc_intmap_set(&s->order, pair_of(s, previous, i), 1);
        g_array_append_val(s->shown, i);
        previous = i;
    }
    return true;
}

static bool describe(side *s, const side *other, GError **error)
{
    guint previous = G_MAXUINT, refs = 0;
    for (guint k = 0; k < s->shown->len && s->text->len < MOST_SHOWN; k++) {
        guint i = g_array_index(s->shown, guint, k);
        const mc_frame_step *step = step_at(s, i);
        uint64_t gap = mc_intmap_get(&other->pairs, pair_of(s, i - 1, i));
        bool moved = !mc_intmap_get(&other->order, pair_of(s, previous, i));
        bool spaced = gap && gap != (mc_hash(step->gap) | 1);
        previous = i;
        const mc_record *record;
        if (!spaced && (!moved || step->line == MC_FRAME_END))
            continue;
        if (refs > MOST_REFS && mc_intmap_get(&other->lines, step->line))
            continue;
        if (!mc_frames_line(s->frames, step->line, &record, error))
            return false;
        mc_str_append(s->text, spaced ? step->gap : s->text->len ? MC_STR(" ") : MC_STR(""));
        if (record && record->state == MC_STATE_FRAME)
            mc_str_append(s->text, record->text);
        else if (record && refs++ == MOST_REFS)
            g_string_append(s->text, "...");
        else if (record)
            g_string_append_printf(s->text, "<%s>", MC_RECORD_REF(record));
        s->unparted |= record && record->flags & MC_RECORD_UNPARTED;
    }
    if (s->file && other->file && g_strcmp0(s->file->encoding, other->file->encoding) != 0)
        g_string_append_printf(s->text, " (%s)", s->file->encoding ?: "UTF-8");
    return true;
}

static mc_record record_of(const side *s, const char *name, mc_arena *arena)
{
    mc_record record = mc_record_blank(s->frames->store);
    record.state = MC_STATE_FRAME;
    record.container = MC_STR(MC_FRAME_TEXT);
    record.id = record.key = record.file = record.where = mc_str_of(name);
    record.path = mc_record_line_path(record.store, record.file, arena);
    record.text = mc_str_of_string(s->text);
    return record;
}

static bool compare(side *old, side *new, GError **error)
{
    return (old->file && new->file &&mc_digest_equal(&old->file->sha256, &new->file->sha256)) ||
           (load(old, error) && load(new, error) && sift(old, new, error) &&
            sift(new, old, error) && describe(old, new, error) && describe(new, old, error));
}

bool mc_frames_diff(mc_frames *before, mc_frames *after, bool records_differ,
                    bool (*visit)(const mc_record *before, const mc_record *after, void *data,
                                  GError **error),
                    void *data, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    guint count = before->files->len;
    for (guint i = 0; i < count + after->files->len; i++) {
        const char *name = i < count ? g_array_index(before->files, mc_framed_file, i).name
                                     : g_array_index(after->files, mc_framed_file, i - count).name;
        if (i >= count && mc_frames_file(before, name))
            continue;
        g_auto(side) old = new_side(before, name), new = new_side(after, name);
        if (!compare(&old, &new, error))
            return false;
        if (g_string_equal(old.text, new.text) ||
            (records_differ && (old.unparted || new.unparted)))
            continue;
        mc_record was = record_of(&old, name, arena), is = record_of(&new, name, arena);
        if (!visit(&was, &is, data, error))
            return false;
    }
    return true;
}
