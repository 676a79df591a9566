#include "format/rdb/log.h"
#include "base/limits.h"

#include <inttypes.h>

enum { LARGEST_MANIFEST = 1 << 20 };

static bool is_manifest(mc_str head)
{
    mc_str line = MC_STR_NONE;
    while (mc_str_next(&head, '\n', &line) && mc_str_has_prefix(line, MC_STR("#")))
        continue;
    if (!mc_str_has_prefix(line, MC_STR("file ")))
        return false;
    g_autofree char *text = mc_str_dup(line);
    return g_regex_match_simple("^file (\\S+|\".*\") seq \\d+ type [bhi]( |$)", text, G_REGEX_RAW,
                                0);
}

mc_rdb_form mc_rdb_form_of(mc_str head)
{
    enum { HEADER_SIZE = 256 };
    mc_str header = {head.ptr, MIN(head.len, HEADER_SIZE)}, stamp;
    if (mc_rdb_version_in(head))
        return mc_str_find(header, MC_STR("\xfa\x08"
                                          "aof-base\xc0\x01")) ||
                       mc_str_find(header, MC_STR("\xfa\x0c"
                                                  "aof-preamble\xc0\x01"))
                   ? MC_RDB_LOG
                   : MC_RDB_SNAPSHOT;
    if (is_manifest(head))
        return MC_RDB_MANIFEST;
    if (mc_str_has_prefix(head, MC_STR("#TS:")))
        mc_str_next(&head, '\n', &stamp);
    g_autofree char *start = g_strndup(head.ptr ?: "", MIN(head.len, 64));
    return *start == '*' && g_regex_match_simple("^\\*\\d+\r\n\\$\\d+\r\n[\\w.-]+\r\n", start,
                                                 G_REGEX_RAW, 0)
               ? MC_RDB_LOG
               : MC_RDB_NONE;
}

mc_rdb_form mc_rdb_form_of_file(FILE *file)
{
    char head[4096];
    mc_rdb_form form = mc_rdb_form_of((mc_str){head, fread(head, 1, sizeof head, file)});
    rewind(file);
    return form;
}

/* A line is pairs of a word and its value, which is quoted if it has a space. */
static bool add_listed(GPtrArray *names, mc_str line)
{
    g_autofree char *text = mc_str_dup(mc_str_trim(line));
    if (!*text || *text == '#')
        return true;
    g_auto(GStrv) words = NULL;
    const char *name = NULL, *type = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, NULL))
        return false;
    for (char **word = words; word[0] && word[1]; word += 2) {
        name = strcmp(word[0], "file") == 0 ? word[1] : name;
        type = strcmp(word[0], "type") == 0 ? word[1] : type;
    }
    if (!name || !type || strchr(name, '/'))
        return false;
    /* The server deletes those of type "h" unread. */
    if (*type != 'h')
        g_ptr_array_insert(names, *type == 'b' ? 0 : -1, g_strdup(name));
    return true;
}

GPtrArray *mc_rdb_manifest_parts(int fd, GError **error)
{
    g_autofree char *text = g_malloc(LARGEST_MANIFEST);
    ssize_t got = mc_read_at(fd, text, LARGEST_MANIFEST, 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool is_whole = got > 0 && got < LARGEST_MANIFEST && text[got - 1] == '\n';
    for (mc_str rest = {text, (size_t)MAX(got, 0)}, line;
         is_whole && mc_str_next(&rest, '\n', &line);)
        is_whole = add_listed(names, line);
    if (is_whole && names->len)
        return g_steal_pointer(&names);
    mc_fail(error, MC_ERROR_CORRUPT, "the manifest is cut short or damaged");
    return NULL;
}

static GError **first_error(const mc_rdb_log *log)
{
    return log->space->error ? NULL : &log->space->error;
}

static void open_parts(mc_rdb_log *log, int manifest)
{
    g_autoptr(GPtrArray) names = mc_rdb_manifest_parts(manifest, first_error(log));
    g_autofree char *folder = names ? mc_file_folder(manifest, first_error(log)) : NULL;
    for (guint i = 0; folder && i < names->len; i++) {
        char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_ptr_array_add(log->paths, path);
        int fd = mc_file_open(path, NULL, NULL);
        FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
        if (file)
            g_ptr_array_add(log->files, file);
        else
            mc_fail(first_error(log), MC_ERROR_CORRUPT,
                    "its file %s is missing or cannot be opened", (const char *)names->pdata[i]);
    }
}

/* Leaves the first file after its snapshot, if it has one. */
static void index_base(mc_rdb_log *log)
{
    FILE *file = log->files->pdata[0];
    char head[16];
    log->has_base = mc_rdb_version_in((mc_str){head, fread(head, 1, sizeof head, file)});
    rewind(file);
    if (!log->has_base)
        return;
    g_autoptr(GError) damage = NULL;
    mc_rdb_scan *base = log->space->base = mc_rdb_scan_open(file, true, &damage);
    for (const mc_rdb_key *key; base && (key = mc_rdb_scan_next(base, &damage));)
        mc_rdb_note_unread(log->space, key);
    log->space->database = 0;
    log->offset = base ? mc_rdb_scan_offset(base) : 0;
    if (damage) {
        log->next++;
        log->offset = 0;
        g_propagate_error(first_error(log), g_steal_pointer(&damage));
    }
}

mc_rdb_log *mc_rdb_log_open(FILE *file)
{
    struct stat info = {0};
    fstat(fileno(file), &info);
    mc_rdb_log *log = g_new(mc_rdb_log, 1);
    *log = (mc_rdb_log){.space = mc_rdb_keyspace_new(info.st_mtime * MC_SECOND),
                        .paths = g_ptr_array_new_with_free_func(g_free),
                        .files = g_ptr_array_new(),
                        .arena = mc_arena_new(),
                        .words = g_array_new(FALSE, FALSE, sizeof(mc_str))};
    if (mc_rdb_form_of_file(file) == MC_RDB_MANIFEST)
        open_parts(log, fileno(file));
    else
        g_ptr_array_add(log->files, file);
    if (log->files->len)
        index_base(log);
    return log;
}

void mc_rdb_log_free(mc_rdb_log *log)
{
    if (!log)
        return;
    mc_rdb_scan_free(log->space->base);
    mc_rdb_keyspace_free(log->space);
    for (guint i = 0; log->paths->len && i < log->files->len; i++)
        fclose(log->files->pdata[i]);
    g_ptr_array_unref(log->files);
    g_ptr_array_unref(log->paths);
    g_array_unref(log->words);
    mc_arena_free(log->arena);
    g_free(log);
}

/* Reads a line of `mark` and a number. */
static bool read_count(FILE *file, char mark, uint64_t *count)
{
    char line[32], *end;
    if (!fgets(line, sizeof line, file) || line[0] != mark || !g_ascii_isdigit(line[1]))
        return false;
    *count = g_ascii_strtoull(line + 1, &end, 10);
    return strcmp(end, "\r\n") == 0;
}

/* NULL if a whole command has been read, or else why not. */
static const char *read_command(mc_rdb_log *log, FILE *file)
{
    const char *const damaged = "the log is cut short or damaged";
    uint64_t count, len, size = 0;
    mc_arena_reset(log->arena);
    g_array_set_size(log->words, 0);
    if (!read_count(file, '*', &count) || !count)
        return damaged;
    while (count--) {
        if (!read_count(file, '$', &len))
            return damaged;
        if (len > MC_MAX_RECORD_SIZE || (size += len + sizeof(mc_str)) > MC_MAX_DOCUMENT_SIZE)
            return "a value is larger than the limit of 64 MiB, or a command than that of 1 GiB,";
        char *word = mc_arena_alloc(log->arena, len + 2);
        if (fread(word, 1, len + 2, file) != len + 2 || memcmp(word + len, "\r\n", 2) != 0)
            return damaged;
        word[len] = '\0';
        g_array_append_vals(log->words, &(mc_str){word, len}, 1);
    }
    return NULL;
}

/* Steps over notes of the time. False at the end. */
static bool find_command(FILE *file)
{
    int byte;
    while ((byte = getc(file)) == '#') {
        while ((byte = getc(file)) != '\n' && byte != EOF)
            continue;
    }
    return ungetc(byte, file) != EOF;
}

bool mc_rdb_log_step(mc_rdb_log *log)
{
    for (; log->next < log->files->len; log->next++, log->offset = 0) {
        FILE *file = log->files->pdata[log->next];
        /* A command may have had a key of the snapshot read again. */
        if (log->has_base && !log->next)
            fseeko(file, (off_t)log->offset, SEEK_SET);
        bool has_more = find_command(file);
        const char *why = has_more ? read_command(log, file) : NULL;
        if (has_more && !why) {
            const mc_str *words = (const mc_str *)(void *)log->words->data;
            log->offset = (uint64_t)ftello(file);
            log->in_transaction |= g_ascii_strcasecmp(words->ptr, "multi") == 0;
            log->in_transaction &= g_ascii_strcasecmp(words->ptr, "exec") != 0;
            mc_rdb_replay(log->space, words, log->words->len);
            return true;
        }
        if (ferror(file))
            mc_fail_errno(first_error(log), "cannot read");
        if (why || log->in_transaction)
            mc_fail(first_error(log), MC_ERROR_CORRUPT, "%s after byte %" PRIu64,
                    why ?: "the log is cut short within a transaction,", log->offset);
        log->in_transaction = false;
        log->space->database = 0;
    }
    return false;
}
