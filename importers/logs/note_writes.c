#include "importers/logs/note_writes.h"
#include "base/hash.h"
#include "text/regex.h"

#define NOTE "\\.(?:md|mdc|markdown|txt|[a-z]+rules)"

enum { MOST_FILES = 8 }; /* that one command is taken to write */

typedef struct {
    const char *folder;
    GArray *writes;
    mc_arena *arena;
} finding;

static void add(const finding *f, mc_str file, mc_event write)
{
    static mc_regex note = {.expression = NOTE "$"};
    mc_str match;
    if (!write.seen.len || !file.len || !mc_regex_find(&note, file, &match))
        return;
    bool is_relative = f->folder && !strchr("/~$", *file.ptr);
    write.kind = MC_EVENT_WRITE;
    write.file = mc_arena_copy(
        f->arena, is_relative ? mc_arena_join(f->arena, mc_str_of(f->folder), '/', file) : file);
    g_array_append_val(f->writes, write);
}

mc_str mc_note_lines_added(mc_str before, mc_str after, mc_arena *arena)
{
    g_autoptr(GHashTable) had = mc_str_table_new(NULL);
    g_autoptr(GString) added = g_string_new(NULL);
    mc_str line;

    while (before.len && mc_str_next(&before, '\n', &line))
        g_hash_table_add(had, mc_str_key(line));
    while (after.len && mc_str_next(&after, '\n', &line))
        if (!g_hash_table_contains(had, &line))
            g_string_append_c(mc_str_append(added, line), '\n');
    return mc_arena_copy(arena, mc_str_of_string(added));
}

static void add_lines(const finding *f, mc_str file, GString *lines)
{
    add(f, file, (mc_event){.seen = mc_arena_copy(f->arena, mc_str_of_string(lines))});
    g_string_truncate(lines, 0);
}

/* A patch in Codex's format. */
static void take_patch(const finding *f, mc_str patch)
{
    static mc_regex heading = {.expression = "^\\*\\*\\* (?:Add File|Update File|Move to): (.+)"};
    g_autoptr(GString) lines = g_string_new(NULL);
    mc_str file = MC_STR_NONE, next;

    for (mc_str line; mc_str_next(&patch, '\n', &line);) {
        if (mc_regex_find(&heading, line, &next)) {
            add_lines(f, file, lines);
            file = mc_str_trim(next);
        } else if (mc_str_has_prefix(line, MC_STR("+"))) {
            g_string_append_c(mc_str_append(lines, mc_str_skip(line, 1)), '\n');
        }
    }
    add_lines(f, file, lines);
}

/* A note that a shell command redirects to, or gives to tee or to sed -i. */
static void take_command(const finding *f, mc_str command)
{
    static mc_regex target = {.expression =
                                  "(?:>|\\btee(?: -a)? |\\bsed -i[^\\n]{0,2000}? ) *+"
                                  "([^\\s\"'<>|;&]{0,1024}" NOTE "\\b)|"
                                  "(?:>|\\btee(?: -a)? ) *+[\"']([^\"'\\n]{1,1024}" NOTE ")[\"']"};
    bool appends = mc_str_find(command, MC_STR(">>")) || mc_str_find(command, MC_STR("tee -a"));
    size_t offset = 0;
    mc_str file, seen = MC_STR_NONE;

    for (int count = 0; count < MOST_FILES && mc_regex_next(&target, command, &offset, &file);
         count++) {
        seen = seen.ptr ? seen : mc_arena_copy(f->arena, command);
        add(f, file, (mc_event){.seen = seen, .partial = !appends, .by_command = true});
    }
}

/* Codex may call its tools from JavaScript, where a patch is a string literal. */
static mc_str without_escapes(mc_str script, mc_arena *arena)
{
    char *plain = mc_arena_alloc(arena, script.len);
    size_t len = 0;
    for (size_t i = 0; i < script.len; i++) {
        bool is_escape = script.ptr[i] == '\\' && i + 1 < script.len;
        i += is_escape;
        plain[len++] = is_escape && script.ptr[i] == 'n' ? (char)'\n' : script.ptr[i];
    }
    return (mc_str){plain, len};
}

static void take_script(const finding *f, const mc_value *script)
{
    mc_value_each (word, script)
        take_script(f, word);
    if (!mc_value_is(script, MC_VALUE_STRING))
        return;
    if (mc_str_find(script->text, MC_STR("*** Begin Patch\\n")))
        take_patch(f, without_escapes(script->text, f->arena));
    else if (mc_str_find(script->text, MC_STR("*** Begin Patch")))
        take_patch(f, script->text);
    else
        take_command(f, script->text);
}

static mc_str added_by(const mc_value *edit, mc_arena *arena)
{
    return mc_note_lines_added(mc_value_str(mc_value_get_either(edit, "old_string", "oldText")),
                               mc_value_str(mc_value_get_either(edit, "new_string", "newText")),
                               arena);
}

void mc_note_writes_of(const mc_value *args, const char *folder, GArray *writes, mc_arena *arena)
{
    const finding f = {folder, writes, arena};
    mc_str file = mc_value_str(mc_value_get_either(args, "file_path", "path"));

    if (!file.len) {
        take_script(&f, mc_value_get_either(args, "command", "cmd")
                            ?: mc_value_get(args, "input")
                            ?: mc_value_is(args, MC_VALUE_STRING) ? args
                                                                  : NULL);
        return;
    }
    mc_str whole = mc_arena_copy(arena, mc_value_get_str(args, "content"));
    add(&f, file, (mc_event){.seen = whole, .partial = true});
    add(&f, file, (mc_event){.seen = added_by(args, arena)});
    mc_value_each (edit, mc_value_get(args, "edits"))
        add(&f, file, (mc_event){.seen = added_by(edit, arena)});
}
