#include "importers/kit/markdown_store.h"
#include "base/hash.h"
#include "importers/kit/entries.h"
#include "importers/kit/markdown_secrets.h"
#include "store/fields.h"
#include "store/outlined.h"

/* A heading this long says something; a shorter one only labels. */
enum { TELLING_HEADING_BYTES = 40 };

/* The `where` of an entry, by which it goes back as one into a file that has no separator left. */
#define ENTRY "entry"

static bool is_entry(const mc_record *record)
{
    return mc_str_is(record->where, ENTRY);
}

/* Hermes Agent's files hold entries even while they have only one. */
static bool has_entries(const char *location, mc_str text)
{
    if (!g_str_has_suffix(location, "/memories/MEMORY.md") &&
        !g_str_has_suffix(location, "/memories/USER.md"))
        return mc_entries_are_parted(text);
    g_autofree char *lock = g_strconcat(location, ".lock", NULL);
    return mc_entries_are_parted(text) || strstr(location, "/.hermes/") ||
           g_file_test(lock, G_FILE_TEST_EXISTS);
}

static bool is_plain(const char *location)
{
    return mc_file_has_extension(&(mc_file){.name = (char *)location}, "txt text log");
}

static mc_value *front_matter_of(const GArray *blocks, mc_arena *arena)
{
    mc_value *front = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        mc_field field = mc_fields_classify(block->name);
        if (block->type == MC_BLOCK_FRONT_MATTER && field > MC_FIELD_TEXT &&
            field < MC_FIELD_VECTOR)
            mc_value_add(front, block->name,
                         mc_value_new_string(arena, mc_block_record_text(block, arena)));
    }
    return front;
}

static bool is_record(const mc_block *block, mc_str text)
{
    mc_field field = mc_fields_classify(block->name);
    if (block->type == MC_BLOCK_FRONT_MATTER)
        return (field == MC_FIELD_TEXT || field == MC_FIELD_COUNT) && mc_is_prose(text);
    return text.len >= (block->type == MC_BLOCK_HEADING ? TELLING_HEADING_BYTES : 1);
}

static void take_span(mc_record *record, mc_str span, mc_str text, int64_t offset)
{
    record->other_text = MC_STR_NONE;
    record->native = span;
    record->position = offset + (span.ptr - text.ptr);
    record->extent = (mc_extent){(uint64_t)record->position, 0, (uint32_t)span.len};
}

static void take_block(mc_record *record, const mc_block *block, mc_str text, mc_arena *arena)
{
    record->text = mc_block_record_text(block, arena);
    take_span(record, block->span, text, 0);
}

/* `text` starts at `offset` in its file. */
static void take_entry(mc_record *record, mc_str entry, mc_str text, int64_t offset,
                       mc_arena *arena)
{
    record->text = mc_block_text(&(mc_block){.type = MC_BLOCK_VERBATIM, .body = entry}, arena);
    record->where = MC_STR(ENTRY);
    record->is_lines = true;
    take_span(record, entry, text, offset);
}

/* What the blocks of a file stand under, each known by its number. */
typedef struct {
    guint heading, lead; /* the latter is the former, or a later line such as "Alice:" */
    GArray *items;       /* the numbers of the open items, outermost first */
} outline;

static size_t indent_of(const GArray *blocks, guint number)
{
    mc_str span = g_array_index(blocks, mc_block, number - 1).span;
    return (size_t)(mc_str_trim(span).ptr - span.ptr);
}

static bool is_numbered(const mc_block *block)
{
    return block->type == MC_BLOCK_ITEM && block->body.ptr > block->span.ptr &&
           g_ascii_isdigit(*mc_str_trim(block->span).ptr);
}

/* A block that others depend on, or that has its meaning from its place, is a section by itself. */
static uint64_t section_of(outline *o, const GArray *blocks, guint number)
{
    const mc_block *block = &g_array_index(blocks, mc_block, number - 1);
    size_t indent = indent_of(blocks, number);
    const guint *open = (const guint *)(void *)o->items->data;
    guint depth = o->items->len;
    while (depth && indent_of(blocks, open[depth - 1]) >= indent)
        depth--;
    guint parent = depth ? open[depth - 1] : block->type == MC_BLOCK_ITEM ? o->lead : o->heading;
    g_array_set_size(o->items, depth);

    mc_str body = mc_str_trim(block->body);
    bool leads = block->type == MC_BLOCK_PARAGRAPH && !depth && body.len &&
                 (body.ptr[body.len - 1] == ':' || body.ptr[body.len - 1] == '*' ||
                  (number < blocks->len && block[1].type == MC_BLOCK_ITEM));
    if (block->type == MC_BLOCK_HEADING)
        o->heading = o->lead = number;
    else if (leads)
        o->lead = number;
    else if (block->type == MC_BLOCK_ITEM)
        g_array_append_val(o->items, number);
    bool is_parent = number < blocks->len && indent_of(blocks, number + 1) > indent;
    bool is_note = block->type == MC_BLOCK_ITEM || block->type == MC_BLOCK_PARAGRAPH;
    return is_note && !leads && !is_parent && !is_numbered(block) ? parent : (uint64_t)number << 32;
}

bool mc_markdown_read_blocks(mc_reader *reader, const mc_file *file, mc_str text, mc_str container,
                             mc_markdown_hook hook, void *data, GError **error)
{
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, is_plain(file->location));
    g_autoptr(mc_arena) lasting = mc_arena_new();
    const mc_value *front = front_matter_of(blocks, lasting);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(guint));
    outline o = {.items = items};
    mc_markdown_secrets secrets = {.text = text};
    bool is_mixed = mc_lines_are_mixed(text);
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        mc_arena_reset(reader->arena);
        mc_record record = mc_reader_record(reader, file, container);
        if (front->count)
            mc_fields_take(reader, front, &record);
        take_block(&record, block, text, reader->arena);
        if (is_mixed)
            record.flags |= mc_lines_ending_of(text, block->span);
        record.section = section_of(&o, blocks, i + 1);
        mc_markdown_secrets_take(&secrets, block, &record, reader->arena);
        bool is_one = is_record(block, record.text);
        if (!is_one && !mc_fields_emit_secrets(reader, &record, error))
            return false;
        if (!is_one || (hook && !hook(reader, block, &record, data)))
            continue;
        /* What is nested in an item would pass to the one before it. */
        record.is_positional = record.state == MC_STATE_LIVE && !record.is_lines &&
                               i + 1 < blocks->len && mc_block_holds(block, block + 1);
        if (!mc_text_emit(reader, &record, front, error))
            return false;
    }
    return true;
}

/* An entry's whole is the block that it starts in, which release 0.1.0 read as one record. */
static bool read_entries(mc_reader *reader, const mc_file *file, mc_str text, mc_str container,
                         mc_markdown_hook hook, void *data, GError **error)
{
    g_autoptr(GArray) entries = mc_entries_of(text);
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, is_plain(file->location));
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_record around = mc_reader_record(reader, file, container);
    mc_whole whole = {.record = &around, .is_text = true};
    for (guint i = 0, reached = 0; i < entries->len; i++) {
        mc_str entry = g_array_index(entries, mc_str, i);
        const mc_block *block = NULL;
        while (reached < blocks->len &&
               g_array_index(blocks, mc_block, reached).span.ptr <= mc_str_trim(entry).ptr)
            block = &g_array_index(blocks, mc_block, reached++);
        if (block) {
            mc_arena_reset(arena);
            take_block(&around, block, text, arena);
            around.key = mc_content_key(around.text, arena);
            whole.has_exact = false;
        }
        mc_arena_reset(reader->arena);
        mc_record record = mc_reader_record(reader, file, container);
        take_entry(&record, entry, text, 0, reader->arena);
        record.whole = mc_str_end(around.native) >= mc_str_end(mc_str_trim(entry)) ? &whole : NULL;
        mc_block own = {.type = MC_BLOCK_PARAGRAPH, .span = entry, .body = entry};
        if ((!hook || hook(reader, &own, &record, data)) &&
            !mc_text_emit(reader, &record, NULL, error))
            return false;
    }
    return true;
}

bool mc_markdown_read_file(mc_reader *reader, const mc_file *file, mc_str container,
                           mc_markdown_hook hook, void *data, GError **error)
{
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, error);
    return source &&
           (has_entries(file->location, source->text) ? read_entries : mc_markdown_read_blocks)(
               reader, file, source->text, container, hook, data, error);
}

size_t mc_markdown_count(mc_str text)
{
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, false);
    g_autoptr(mc_arena) arena = mc_arena_new();
    size_t count = 0;
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        count +=
            block->type != MC_BLOCK_FRONT_MATTER && is_record(block, mc_block_text(block, arena));
    }
    return count;
}

static void add_part(GPtrArray *parts, mc_record *part, mc_arena *arena)
{
    part->id = part->key = mc_content_key(part->text, arena);
    g_ptr_array_add(parts, mc_record_copy(part));
}

GPtrArray *mc_markdown_split(const mc_record *whole, mc_str text, mc_str container)
{
    GPtrArray *parts = mc_record_array_new();
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, false);
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        mc_record part = *whole;
        part.container = container;
        take_block(&part, block, text, arena);
        if (is_record(block, part.text))
            add_part(parts, &part, arena);
    }
    return parts;
}

GPtrArray *mc_markdown_parts(const mc_record *whole, bool in_parts G_GNUC_UNUSED)
{
    if (whole->state != MC_STATE_LIVE || !mc_entries_are_parted(whole->native))
        return NULL;
    GPtrArray *parts = mc_record_array_new();
    g_autoptr(GArray) entries = mc_entries_of(whole->native);
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (guint i = 0; i < entries->len; i++) {
        mc_record part = *whole;
        take_entry(&part, g_array_index(entries, mc_str, i), whole->native, whole->position, arena);
        add_part(parts, &part, arena);
    }
    return parts;
}

static GArray *spans_of(mc_str text, bool plain)
{
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, plain);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (guint i = 0; i < blocks->len; i++)
        g_array_append_vals(spans, &g_array_index(blocks, mc_block, i).span, 1);
    return spans;
}

static uint64_t span_hash(mc_str file, mc_str span, bool as_entry)
{
    return (mc_hash(file) * 31 + mc_hash(span)) * 2 + as_entry;
}

static void count_spans(const mc_file *file, mc_tally *there)
{
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, NULL);
    for (int as_entry = 0; source && as_entry <= 1; as_entry++) {
        g_autoptr(GArray) spans = as_entry ? mc_entries_of(source->text)
                                           : spans_of(source->text, is_plain(file->location));
        for (guint i = 0; i < spans->len; i++)
            mc_tally_add(
                there, span_hash(mc_str_of(file->name), g_array_index(spans, mc_str, i), as_entry));
    }
}

bool mc_markdown_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                            GError **error)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    g_autoptr(mc_tally) there = mc_tally_new(), given = mc_tally_new();
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        const mc_file *file = strcmp(record->store->name, store->name) == 0
                                  ? mc_store_file(store, record->file)
                                  : NULL;
        if (!file)
            continue;
        if (g_hash_table_add(counted, (void *)file) && mc_store_holds_as_text(store, file))
            count_spans(file, there);
        uint64_t hash = span_hash(record->file, record->native, is_entry(record));
        if (mc_tally_add(given, hash) <= mc_tally_get(there, hash) && !sink(record, data, error))
            return false;
    }
    return true;
}

/* The block that `native` is, taken alone. */
static mc_block block_of(mc_str native)
{
    g_autoptr(GArray) blocks = mc_markdown_blocks(native, false);
    return blocks->len ? g_array_index(blocks, mc_block, 0) : (mc_block){.body = native};
}

/* What a block is depends on its neighbours: with one gone, two others may run together. */
static bool tiles_as_planned(const mc_textfile *file, const GArray *spans,
                             const mc_lines_change *lines, size_t count, bool plain)
{
    g_autoptr(GString) text = g_string_sized_new(file->text.len);
    mc_splices_write(file->splices, text);
    g_autoptr(GArray) blocks = mc_markdown_blocks(mc_str_of_string(text), plain);
    uint64_t balance = 0;
    for (guint i = 0; i < spans->len; i++)
        balance += mc_hash(g_array_index(spans, mc_str, i));
    for (size_t i = 0; i < count; i++) {
        balance += lines[i].after.ptr ? mc_hash(lines[i].after) : 0;
        balance -= lines[i].before.ptr ? mc_hash(lines[i].before) : 0;
    }
    for (guint i = 0; i < blocks->len; i++)
        balance -= mc_hash(g_array_index(blocks, mc_block, i).span);
    return balance == 0;
}

/* A file's last entry may have been read as a paragraph. If it was the first too, it goes back
 * before the entries that have come since. */
static bool are_entries(const mc_textfile *file, const mc_edit *edits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_entry(mc_edit_subject(&edits[i])))
            return true;
    const mc_record *alone = count == 1 && !edits->before ? edits->after : NULL;
    return alone && alone->position == 0 && mc_entries_are_parted(file->text) &&
           !g_ascii_isspace(*file->text.ptr) && !mc_entries_are_parted(alone->native) &&
           block_of(alone->native).type == MC_BLOCK_PARAGRAPH;
}

static bool splice_blocks(mc_textfile *file, bool plain, const mc_edit *edits, size_t count,
                          GError **error)
{
    g_autoptr(GArray) spans = spans_of(file->text, plain);

    g_autofree mc_lines_change *lines = g_new0(mc_lines_change, count);
    /* Blank lines are added only where the file would read differently without. */
    for (int parting = 0; parting <= 1; parting++) {
        for (size_t i = 0; i < count; i++) {
            mc_block_type type = block_of(mc_edit_subject(&edits[i])->native).type;
            lines[i] = mc_lines_change_of(&edits[i]);
            lines[i].parting = parting;
            lines[i].apart = parting || type == MC_BLOCK_PARAGRAPH || type == MC_BLOCK_VERBATIM;
        }
        if (!mc_lines_edit(file, spans, lines, count, error))
            return false;
        if (tiles_as_planned(file, spans, lines, count, plain))
            return true;
        mc_splices_free(file->splices);
        file->splices = mc_splices_new(file->text);
    }
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "that would change how the text around it is read; edit the file by hand");
}

bool mc_markdown_edit_text(mc_str text, const mc_edit *edits, size_t count, GString *out,
                           GError **error)
{
    mc_textfile file = {.text = text, .newline = "\n", .splices = mc_splices_new(text)};
    bool ok = splice_blocks(&file, false, edits, count, error);
    if (ok)
        mc_splices_write(file.splices, out);
    mc_splices_free(file.splices);
    return ok;
}

bool mc_markdown_apply_file(const char *location, const mc_edit *edits, size_t count,
                            GError **error)
{
    g_autoptr(mc_textfile) file = mc_textfile_open_or_new(location, error);
    if (!file)
        return false;
    bool ok = are_entries(file, edits, count)
                  ? mc_entries_edit(file, edits, count, error)
                  : splice_blocks(file, is_plain(location), edits, count, error);
    return ok ? mc_textfile_save(file, error) : mc_fail_in(error, "%s", location);
}

static void free_array(void *array)
{
    g_array_unref(array);
}

bool mc_markdown_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    if (!g_file_test(store->location, G_FILE_TEST_IS_DIR))
        return mc_markdown_apply_file(store->location, edits, count, error);
    g_autoptr(GHashTable) by_file = mc_str_table_new(free_array);
    for (size_t i = 0; i < count; i++) {
        const mc_str *name = &mc_edit_subject(&edits[i])->file;
        if (!g_hash_table_contains(by_file, name))
            g_hash_table_insert(by_file, mc_str_key(*name),
                                g_array_new(FALSE, FALSE, sizeof *edits));
        g_array_append_vals(g_hash_table_lookup(by_file, name), &edits[i], 1);
    }
    for (size_t i = 0; i < count; i++) {
        const mc_str *name = &mc_edit_subject(&edits[i])->file;
        const GArray *own = g_hash_table_lookup(by_file, name);
        g_autofree char *location = own ? mc_store_locate(store, *name) : NULL;
        if (own && !location)
            return mc_fail(error, MC_ERROR_CORRUPT, "%.*s lies outside %s", MC_STR_ARG(*name),
                           store->path);
        if (own && !mc_markdown_apply_file(location, (mc_edit *)(void *)own->data, own->len, error))
            return false;
        g_hash_table_remove(by_file, name);
    }
    return true;
}

static GArray *lines_of(mc_str text)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (mc_str line; mc_str_next(&text, '\n', &line);)
        g_array_append_val(lines, line);
    return lines;
}

/* Appends `raw`, the line of a file that holds `was`, with `is` in its place. */
static void append_line(GString *native, mc_str raw, mc_str was, mc_str is)
{
    const char *found = was.len ? mc_str_find(raw, was) : NULL;
    mc_str_append(native, found ? mc_str_between(raw.ptr, found) : MC_STR(""));
    mc_str_append(native, is);
    mc_str_append(native, found ? mc_str_between(found + was.len, mc_str_end(raw)) : MC_STR(""));
    g_string_append_c(native, '\n');
}

/* Where the new text has lines of the old, those keep their bytes, and the others their indent. */
static bool reword_by_lines(const mc_record *record, mc_str text, GString *native)
{
    g_autoptr(GArray) raw = lines_of(record->native), old = lines_of(record->text);
    g_autoptr(GHashTable) ahead = mc_str_table_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    if (raw->len != old->len || raw->len < 2)
        return false;
    for (guint i = 0; i < old->len; i++)
        g_hash_table_insert(ahead, mc_str_key(g_array_index(old, mc_str, i)),
                            GUINT_TO_POINTER(i + 1));
    guint at = 0, first = 0, kept = 0;
    for (mc_str line; mc_str_next(&text, '\n', &line); at++) {
        bool same = GPOINTER_TO_UINT(g_hash_table_lookup(ahead, &line)) > at;
        while (same && !mc_str_equal(g_array_index(old, mc_str, at), line))
            at++;
        if (at == old->len)
            return false;
        first = out->len ? first : at;
        kept += same;
        append_line(out, g_array_index(raw, mc_str, at), g_array_index(old, mc_str, at), line);
    }
    /* An item that loses its first line would lose its bullet. */
    if (!kept || (first && block_of(record->native).type == MC_BLOCK_ITEM))
        return false;
    mc_str_append(native, mc_lines_chomp(mc_str_of_string(out)));
    return true;
}

static bool reword_entry(const mc_record *record, mc_str text, GString *native, GError **error)
{
    if (mc_entries_are_parted(text))
        return mc_fail(error, MC_ERROR_USAGE,
                       "a line with only a section sign would part %s in two",
                       MC_RECORD_REF(record));
    mc_str old = record->native, body = mc_str_trim(old);
    g_autoptr(GString) lines = mc_str_append(g_string_new(NULL), text);
    if (mc_str_find(old, MC_STR("\r\n")))
        g_string_replace(lines, "\n", "\r\n", 0);
    mc_str_append(native, mc_str_between(old.ptr, body.ptr));
    mc_str_append(native, mc_str_of_string(lines));
    mc_str_append(native, mc_str_between(mc_str_end(body), mc_str_end(old)));
    return true;
}

/* Whether `text` is `old` less some of its words. */
static bool is_remainder(mc_str old, mc_str text)
{
    for (mc_str line; mc_str_next(&text, '\n', &line);) {
        for (mc_str word; mc_str_next(&line, ' ', &word);) {
            const char *found = word.len ? mc_str_find(old, word) : old.ptr;
            if (!found)
                return false;
            old = mc_str_between(found + word.len, mc_str_end(old));
        }
    }
    return true;
}

static bool refuse_short(const mc_record *record, GError **error)
{
    return mc_fail(error, MC_ERROR_USAGE,
                   "so short a heading or front matter value would no longer be a record; "
                   "give %s a longer text, or quarantine the whole of it",
                   MC_RECORD_REF(record));
}

/* For a record of YAML, TOML, XML or front matter, whose keys and tags must stay. */
static bool reword_values(const mc_record *record, mc_str text, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_outlined new = record->rewriter ? mc_outlined_rewrite(record, record->rewriter, arena)
                                       : mc_outlined_replace(record, text, arena);
    if (!new.native.len)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is not one text of its file, so none can be put in its place; list the "
                       "poison with 'memcase invalidations add --text', and use --excise",
                       MC_RECORD_REF(record));
    if (!record->is_lines && !mc_is_prose(new.text))
        return refuse_short(record, error);
    mc_str_append(native, new.native);
    return true;
}

bool mc_markdown_reword(const mc_record *record, mc_str text, mc_str vector G_GNUC_UNUSED,
                        GString *native, GError **error)
{
    if (is_entry(record))
        return reword_entry(record, text, native, error);
    if ((record->rewriter || !is_remainder(record->text, text)) && mc_outlined_count(record))
        return reword_values(record, text, native, error);
    if (reword_by_lines(record, text, native))
        return true;
    /* On one line, so that the new text cannot open a block of its own. */
    mc_str old = record->native;
    const char *found = mc_str_find(old, record->text);
    mc_str body = found ? (mc_str){found, record->text.len} : block_of(old).body;
    mc_str lead = mc_str_between(old.ptr, body.ptr);
    if (block_of(old).type == MC_BLOCK_HEADING
            ? text.len < TELLING_HEADING_BYTES
            : mc_str_find(lead, MC_STR(":")) && !mc_is_prose(text))
        return refuse_short(record, error);
    mc_str_append(native, lead);
    for (size_t i = 0; i < text.len; i++)
        g_string_append_c(native, text.ptr[i] == '\n' || text.ptr[i] == '\r' ? ' ' : text.ptr[i]);
    if (found)
        mc_str_append(native, mc_str_between(mc_str_end(body), mc_str_end(old)));
    return true;
}
