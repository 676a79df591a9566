#include "store/authors.h"
#include "base/hash.h"
#include "store/store.h"
#include "text/regex.h"

/* Of a line that tells who wrote a longer record, or is sought within a command. */
enum { LEAST_TOKENS = 3 };

struct mc_authors {
    mc_events *own; /* may be NULL */
    /* Each gives a GPtrArray of mc_event. */
    GHashTable *by_id, *by_line; /* see line_key() */
    GHashTable *commands;        /* by the name of the file */
    GHashTable *folded;          /* such an event -> its folded command */
    mc_text text;
};

static mc_str base_name(mc_str path)
{
    const char *slash = path.len ? memrchr(path.ptr, '/', path.len) : NULL;
    return slash ? mc_str_between(slash + 1, mc_str_end(path)) : path;
}

static uint64_t line_key(mc_str file, const mc_text *line)
{
    return mc_hash_chain(mc_hash(base_name(file)), mc_text_hash(line));
}

static void add_line(mc_authors *authors, const mc_event *write, mc_str line)
{
    mc_text_set(&authors->text, line);
    uint64_t key = line_key(write->file, &authors->text);
    if (authors->text.count)
        mc_str_lists_add(authors->by_line, (mc_str){(char *)&key, sizeof key}, write);
}

static void add_write(mc_authors *authors, const mc_event *write)
{
    /* A record's text lacks the number of an item and the name in front matter. */
    static mc_regex labelled = {.expression = "^\\s*+(?:\\d++[.)]|[\\w-]++:) (.*)"};
    mc_str rest = write->ids, part, unlabelled;

    while (rest.len && mc_str_next(&rest, '\n', &part))
        mc_str_lists_add(authors->by_id, part, write);
    if (write->file.len && write->by_command) {
        mc_text_set(&authors->text, write->seen);
        mc_str_lists_add(authors->commands, base_name(write->file), write);
        g_hash_table_insert(authors->folded, (void *)write, mc_str_dup(authors->text.folded));
        return;
    }
    for (rest = write->seen; write->file.len && rest.len && mc_str_next(&rest, '\n', &part);) {
        add_line(authors, write, part);
        if (mc_regex_find(&labelled, part, &unlabelled))
            add_line(authors, write, unlabelled);
    }
}

mc_authors *mc_authors_of(const mc_events *events)
{
    mc_authors *authors = g_new(mc_authors, 1);
    *authors = (mc_authors){.by_id = mc_str_lists_new(),
                            .by_line = mc_str_lists_new(),
                            .commands = mc_str_lists_new(),
                            .folded = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (guint i = 0; i < events->list->len; i++)
        if (mc_events_at(events, i)->kind == MC_EVENT_WRITE)
            add_write(authors, mc_events_at(events, i));
    return authors;
}

static bool keep_write(const mc_record *record, void *events, GError **error G_GNUC_UNUSED)
{
    if (mc_str_is(record->kind, "write"))
        mc_events_add(events, record);
    return true;
}

mc_authors *mc_authors_read(const GPtrArray *stores, GError **error)
{
    g_autoptr(mc_events) events = mc_events_new();
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (mc_store_is_log(store) &&
            !mc_store_read(store, MC_WANT_LIVE, keep_write, events, error))
            return NULL;
    }
    mc_authors *authors = mc_authors_of(events);
    authors->own = g_steal_pointer(&events);
    return authors;
}

void mc_authors_free(mc_authors *authors)
{
    if (!authors)
        return;
    g_hash_table_unref(authors->by_id);
    g_hash_table_unref(authors->by_line);
    g_hash_table_unref(authors->commands);
    g_hash_table_unref(authors->folded);
    mc_text_clear(&authors->text);
    mc_events_free(authors->own);
    g_free(authors);
}

bool mc_event_is_of_other_file(const mc_event *write, const mc_record *record)
{
    const char *location = record->store->location;
    g_autofree char *written = mc_str_dup(write->file), *name = mc_str_dup(record->file);
    struct stat theirs, ours;

    if (!location || *location != '/' || record->store->bundle || *written != '/' ||
        stat(written, &theirs) < 0)
        return false;
    g_autofree char *within =
        g_build_filename(location, g_file_test(location, G_FILE_TEST_IS_DIR) ? "." : "..", NULL);
    g_autofree char *own = g_canonicalize_filename(name, within);
    return stat(own, &ours) == 0 && (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino);
}

/* The last write that surely added the line, or else the first that had it. */
static const mc_event *better(const mc_event *known, const mc_event *write, const mc_record *record,
                              mc_time until)
{
    if (write->failed || (until != MC_TIME_NONE && write->time > until))
        return known;
    bool wins = !known || (write->partial ? known->partial && write->time < known->time
                                          : known->partial || write->time > known->time);
    return wins && !mc_event_is_of_other_file(write, record) ? write : known;
}

static const mc_event *write_of_line(mc_authors *authors, const mc_record *record, mc_time until)
{
    const mc_text *line = &authors->text;
    uint64_t key = line_key(record->file, line);
    mc_str name = base_name(record->file);
    const GPtrArray *writes =
        g_hash_table_lookup(authors->by_line, &(mc_str){(char *)&key, sizeof key});
    const GPtrArray *commands = g_hash_table_lookup(authors->commands, &name);
    const mc_event *found = NULL;

    for (guint i = 0; writes && i < writes->len; i++)
        found = better(found, writes->pdata[i], record, until);
    for (guint i = 0; commands && line->count >= LEAST_TOKENS && i < commands->len; i++) {
        const char *command = g_hash_table_lookup(authors->folded, commands->pdata[i]);
        if (mc_str_find(mc_str_of(command), mc_text_part(line, 0, line->count)))
            found = better(found, commands->pdata[i], record, until);
    }
    return found;
}

const mc_event *mc_authors_file_write(mc_authors *authors, const mc_record *record, mc_time until)
{
    const mc_event *last = NULL;
    mc_str rest = record->text, line;

    if (!record->file.len ||
        !(g_hash_table_size(authors->by_line) || g_hash_table_size(authors->commands)))
        return NULL;
    while (rest.len && mc_str_next(&rest, '\n', &line)) {
        mc_text_set(&authors->text, line);
        bool tells = authors->text.count >= (line.len == record->text.len ? 1 : LEAST_TOKENS);
        const mc_event *write = tells ? write_of_line(authors, record, until) : NULL;
        if (write && (!last || write->time > last->time))
            last = write;
    }
    return last;
}

mc_author mc_authors_find(mc_authors *authors, const mc_record *record)
{
    const mc_event *found = mc_authors_file_write(authors, record, MC_TIME_NONE);
    const GPtrArray *writes = found ? NULL : g_hash_table_lookup(authors->by_id, &record->id);

    for (guint i = 0; writes && i < writes->len; i++) {
        const mc_event *write = writes->pdata[i];
        found = !found || write->time > found->time ? write : found;
    }
    return found && found->session.len ? (mc_author){found->session, found->tool, found->time}
                                       : (mc_author){record->session, MC_STR_NONE, MC_TIME_NONE};
}
