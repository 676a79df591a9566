/* The rows of the stores, of what has changed in them lately, and of one store's records. */
#include "report/change.h"
#include "text/escape.h"
#include "tui/model/texts.h"

enum {
    LEAST_STORES = 2,
    NAME_CELLS = 28,
    SHORT_NAME_CELLS = 20,
    FORMAT_CELLS = 14,
    SESSION_CELLS = 8,
    WHEN_CELLS = 11,
    LINE_CELLS = 240,
    MOST_COMPARED = 20000,
    MOST_SAMPLED = 2000,
};

/* The day and minute, or the date for another year. */
static void put_when(GString *out, mc_time time, mc_time now)
{
    char text[MC_TIME_SIZE];
    bool is_near = strncmp(mc_minute_format(time, text), MC_TIME_TEXT(now), 4) == 0;
    g_string_append_printf(out, "%-*.*s  ", WHEN_CELLS, is_near ? WHEN_CELLS : 10,
                           is_near ? text + 5 : text);
}

static size_t widest_name(const GPtrArray *stores, bool with_logs)
{
    size_t cells = strlen("STORE");
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (with_logs || store->role != MC_ROLE_LOG)
            cells = MAX(cells, strlen(store->name));
    }
    return MIN(cells, NAME_CELLS);
}

static void put_store_heading(GString *out, size_t cells)
{
    g_string_append_printf(out, "%-*s  %-*s  RECORDS  %-*s  UNSAVED", (int)cells, "STORE",
                           FORMAT_CELLS, "FORMAT", WHEN_CELLS, "WRITTEN");
}

static void put_store_detail(GString *out, const mc_case *c, const mc_store *store)
{
    mc_put_line(out, "Store     %s", store->name);
    mc_put_line(out, "Place     %s", store->location ?: store->path);
    mc_put_line(out, "Format    %s; %s; %s%s", store->format, mc_role_name(store->role),
                MC_COUNT_TEXT(store->files->len, "file"),
                g_ptr_array_find(c->frozen, store, NULL) ? "; frozen" : "");
    for (guint i = 0; i < store->problems->len; i++)
        mc_put_line(out, "Problem   %s", (const char *)store->problems->pdata[i]);
    for (guint i = 0; i < store->warnings->len; i++)
        mc_put_line(out, "Note      %s", (const char *)store->warnings->pdata[i]);
}

static void end_store(mc_lister *l, const mc_store *store, mc_tone tone)
{
    g_autofree char *name = g_strconcat("store ", store->name, NULL);
    l->traits = MC_ROW_STORE;
    mc_lister_add(l, tone, name, store->name);
}

static void add_store(mc_lister *l, const mc_case *c, const mc_recent_store *own, size_t cells)
{
    const uint64_t counts[] = {own->added, own->changed, own->removed};
    bool differs = own->added || own->changed || own->removed;
    mc_put_column(l->line, mc_str_of(own->store->name), cells);
    mc_put(l->line, "%-*.*s  %7" G_GUINT64_FORMAT "  ", FORMAT_CELLS, FORMAT_CELLS,
           own->store->format, own->records);
    put_when(l->line, own->written, c->now);
    for (size_t i = 0; own->snapshot && i < G_N_ELEMENTS(counts); i++)
        if (counts[i])
            g_string_append_printf(l->line, "%c%" G_GUINT64_FORMAT " ", "+~-"[i], counts[i]);
    g_string_append(l->line, own->status != MC_STATUS_OK ? mc_status_name(own->status)
                             : own->snapshot             ? ""
                                                         : "all");
    put_store_detail(l->detail, c, own->store);
    if (own->snapshot)
        mc_put_line(l->detail, "Snapshot  %u, of %s", own->snapshot->number,
                    MC_MINUTE_TEXT(own->snapshot->as_of));
    else
        mc_put_line(l->detail, "Snapshot  None yet, so what changes cannot be told or reverted.");
    if (own->snapshot && differs)
        g_string_append_printf(l->detail,
                               "Since     %" G_GUINT64_FORMAT " added, %" G_GUINT64_FORMAT
                               " changed, %" G_GUINT64_FORMAT " removed\n",
                               own->added, own->changed, own->removed);
    end_store(l, own->store, own->status != MC_STATUS_OK ? MC_TONE_WARN : MC_TONE_PLAIN);
}

void mc_send_stores(mc_job_process *worker, const mc_case *c, const mc_recent *recent)
{
    mc_lister l = mc_lister_begin(worker);
    size_t cells = widest_name(c->estate->stores, true);
    put_store_heading(l.heading, cells);
    for (guint i = 0; i < recent->stores->len; i++)
        add_store(&l, c, &g_array_index(recent->stores, mc_recent_store, i), cells);
    for (guint i = 0; i < c->estate->stores->len; i++) {
        const mc_store *log = c->estate->stores->pdata[i];
        if (log->role != MC_ROLE_LOG)
            continue;
        mc_put_column(l.line, mc_str_of(log->name), cells);
        mc_put(l.line, "%-*.*s  %7s", FORMAT_CELLS, FORMAT_CELLS, log->format, "log");
        put_store_detail(l.detail, c, log);
        end_store(&l, log, MC_TONE_DIM);
    }
    mc_lister_end(&l, MC_VIEW_STORES, "No store is registered. Press a and give one's path.");
}

static void add_heading(mc_lister *l)
{
    mc_lister_add(l, MC_TONE_HEADING, NULL, NULL);
}

/* The last written, in up to half of the list. */
static void add_some_stores(mc_lister *l, const mc_case *c, const mc_home *home)
{
    const GArray *stores = home->recent->stores;
    int spare = home->rows - 3 - (int)MAX(home->recent->changes->len, 1);
    guint room = (guint)MAX(MAX(spare, (home->rows - 3) / 2), LEAST_STORES);
    guint shown = stores->len > room ? room - 1 : stores->len;
    size_t cells = widest_name(c->estate->stores, false);
    put_store_heading(l->line, cells);
    add_heading(l);
    for (guint i = 0; i < shown; i++)
        add_store(l, c, &g_array_index(stores, mc_recent_store, i), cells);
    if (shown == stores->len)
        return;
    mc_put(l->line, "and %u more", stores->len - shown);
    for (guint i = shown; i < stores->len; i++)
        mc_put_line(l->detail, "%s", g_array_index(stores, mc_recent_store, i).store->name);
    l->traits = MC_ROW_STORES;
    mc_lister_add(l, MC_TONE_DIM, "more stores", NULL);
}

static mc_author author_of(mc_authors *authors, const mc_record *record)
{
    return authors && record && record->state != MC_STATE_FRAME ? mc_authors_find(authors, record)
                                                                : (mc_author){.time = MC_TIME_NONE};
}

static void put_session(GString *out, mc_str session)
{
    g_autofree char *text = mc_escape(session);
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SESSION_CELLS));
    mc_put_cells(out, start, SESSION_CELLS);
}

static const char *why_it_stays(const mc_case *c, const mc_recent_change *change)
{
    const mc_record *record = change->after ?: change->before;
    if (record->state == MC_STATE_FRAME)
        return "This lies around the file's records. It goes back only with all of its store: see "
               "Timeline (5).";
    if (change->outdated)
        return "It has changed again since. Enter shows its versions.";
    if (change->before && mc_list_matcher_conceals(c->matcher, change->before))
        return "Its earlier text is invalidated. Only a release (7) brings that back.";
    return NULL;
}

static void put_change_detail(GString *out, const mc_recent_change *change, const mc_record *before,
                              const mc_record *after, bool conceal)
{
    const mc_record *record = after ?: before;
    mc_put(out, "%s %.*s, ",
           !before ? "Added to"
           : after ? "Changed in"
                   : "Removed from",
           MC_STR_ARG(record->file.len ? record->file : mc_str_of(record->store->name)));
    if (change->to)
        mc_put_line(out, "between snapshots %u and %u.", change->from->number, change->to->number);
    else
        mc_put_line(out, "since snapshot %u.", change->from->number);
    g_string_append(out, "\n  ");
    if (conceal) {
        g_string_append(out, mc_concealed());
    } else if (before && after && !mc_str_equal(before->text, after->text) &&
               MAX(before->text.len, after->text.len) <= MOST_COMPARED) {
        mc_word_diff(out, before->text, after->text, false);
    } else {
        mc_put_text(out, record, false, MOST_COMPARED);
        if (before && after && mc_str_equal(before->text, after->text))
            mc_change_lines(g_string_append_c(out, '\n'), before, after, false, false);
    }
    g_string_append(out, "\n\n");
}

typedef struct {
    size_t name_cells;
    bool has_sessions;
} columns;

static void add_change(mc_lister *l, const mc_case *c, const mc_home *home,
                       const mc_recent_change *change, columns layout)
{
    g_autoptr(mc_record) before = change->before ? mc_masked(change->before) : NULL;
    g_autoptr(mc_record) after = change->after ? mc_masked(change->after) : NULL;
    const mc_record *record = change->after ?: change->before;
    bool conceal = !home->reveal && mc_list_matcher_conceals(c->matcher, record);
    bool conceal_before =
        !home->reveal && before && mc_list_matcher_conceals(c->matcher, change->before);
    mc_author author = author_of(home->authors, change->after);
    const char *obstacle = why_it_stays(c, change);

    put_when(l->line, change->time, c->now);
    mc_put_column(l->line, mc_str_of(record->store->name), layout.name_cells);
    if (layout.has_sessions)
        put_session(l->line, author.session);
    g_string_append(l->line, !before ? "+ " : after ? "~ " : "- ");
    mc_put_text(l->line, after ?: before, conceal, LINE_CELLS);
    put_change_detail(l->detail, change, before, after, conceal || conceal_before);
    mc_put_author(l->detail, author);
    if (obstacle)
        mc_put_line(l->detail, "%s", obstacle);

    g_autoptr(GString) point = g_string_new(NULL);
    const mc_snapshot *holder = !after ? change->from : change->outdated ? change->to : NULL;
    if (record->state != MC_STATE_FRAME)
        g_string_append(l->refs, MC_RECORD_REF(record));
    if (!obstacle)
        g_string_printf(point, "%u %s", change->from->number, l->refs->str);
    if (!obstacle && before && strcmp(MC_RECORD_REF(before), l->refs->str) != 0)
        g_string_append_printf(point, " %s", MC_RECORD_REF(before));
    /* The name stays when a snapshot takes the change in. */
    g_autofree char *name =
        g_strdup_printf("%u %s %s", change->from->number, record->store->name, l->refs->str);
    if (holder && l->refs->len)
        g_string_append_printf(l->refs, "@%u", holder->number);
    l->traits = MC_ROW_CHANGE;
    mc_lister_add(l, !before ? MC_TONE_GOOD : after ? MC_TONE_WARN : MC_TONE_BAD, name, point->str);
}

void mc_add_home_rows(mc_lister *l, const mc_case *c, const mc_home *home)
{
    const GPtrArray *changes = home->recent->changes;
    columns layout = {.name_cells = strlen("STORE")};
    if (!home->recent->stores->len)
        return;
    add_some_stores(l, c, home);
    for (guint i = 0; i < changes->len; i++) {
        const mc_recent_change *change = changes->pdata[i];
        size_t cells = strlen((change->after ?: change->before)->store->name);
        layout.name_cells = MAX(layout.name_cells, MIN(cells, SHORT_NAME_CELLS));
        layout.has_sessions =
            layout.has_sessions || author_of(home->authors, change->after).session.len;
    }
    g_string_append_printf(l->line, "%-*s  %-*s  %sTEXT", WHEN_CELLS, "CHANGED",
                           (int)layout.name_cells, "STORE",
                           layout.has_sessions ? "SESSION   " : "");
    add_heading(l);
    for (guint i = 0; i < changes->len; i++)
        add_change(l, c, home, changes->pdata[i], layout);
    if (changes->len && !home->recent->has_more)
        return;
    g_string_append(l->line, home->recent->has_more ? "More: d in Timeline (5), or memcase diff."
                             : c->overview.latest   ? "Nothing since the first snapshot."
                                                    : "Unknown until there is a snapshot.");
    g_string_append(l->detail, "What is added, changed or removed shows here as it happens.");
    mc_lister_add(l, MC_TONE_DIM, "more changes", NULL);
}

typedef struct {
    mc_lister lister;
    const mc_case *c;
    mc_authors *authors;
    bool reveal;
    bool has_times, has_sessions;
    unsigned sampled;
} browsing;

static mc_time written_at(const mc_record *record, mc_author author)
{
    return author.time != MC_TIME_NONE ? author.time : MAX(record->created, record->updated);
}

/* A small store gets no column that it would leave empty. A large one is not read twice. */
static bool sample(const mc_record *record, void *data, GError **error)
{
    browsing *b = data;
    mc_author author = author_of(b->authors, record);
    bool is_large = ++b->sampled > MOST_SAMPLED;
    b->has_times |= is_large || written_at(record, author) != MC_TIME_NONE;
    b->has_sessions |= is_large || author.session.len;
    return !is_large || mc_fail(error, MC_ERROR_CANCELLED, "that is enough");
}

static bool add_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    browsing *b = data;
    mc_lister *l = &b->lister;
    g_autoptr(mc_record) shown = mc_masked(record);
    bool conceal = !b->reveal && mc_list_matcher_conceals(b->c->matcher, record);
    mc_author author = author_of(b->authors, record);
    if (b->has_times)
        put_when(l->line, written_at(record, author), b->c->now);
    if (b->has_sessions)
        put_session(l->line, author.session);
    mc_put_text(l->line, shown, conceal, LINE_CELLS);
    mc_put_provenance(l->detail, record);
    if (record->store->files->len > 1)
        mc_put(l->detail, "  %.*s", MC_STR_ARG(record->file));
    mc_put_text(g_string_append(l->detail, "\n\n  "), shown, conceal, SIZE_MAX);
    mc_put_author(g_string_append(l->detail, "\n\n"), author);
    g_string_append(l->refs, MC_RECORD_REF(record));
    mc_lister_add(l, conceal ? MC_TONE_BAD : MC_TONE_PLAIN, MC_RECORD_REF(record), NULL);
    return true;
}

bool mc_send_records(mc_job_process *worker, const mc_case *c, mc_store *store, bool reveal,
                     GError **error)
{
    g_autoptr(mc_authors) authors = mc_authors_read(c->estate->stores, error);
    if (!authors)
        return false;
    g_autoptr(GError) enough = NULL;
    browsing b = {.lister = mc_lister_begin(worker), .c = c, .authors = authors, .reveal = reveal};
    if (store->importer)
        mc_store_read(store, MC_WANT_LIVE, sample, &b, &enough);
    g_string_printf(b.lister.heading, "%s%sTEXT in ", b.has_times ? "WRITTEN      " : "",
                    b.has_sessions ? "SESSION   " : "");
    mc_put_column(b.lister.heading, mc_str_of(store->name), NAME_CELLS);
    if (store->importer && !mc_store_read(store, MC_WANT_LIVE, add_record, &b, error))
        return false;
    for (guint i = 0; i < store->problems->len; i++) {
        mc_put(b.lister.line, "Not read: %s", (const char *)store->problems->pdata[i]);
        g_string_append(b.lister.detail, b.lister.line->str);
        mc_lister_add(&b.lister, MC_TONE_WARN, NULL, NULL);
    }
    mc_lister_end(&b.lister, MC_VIEW_RECORDS, "This store has no records. Press q to go back.");
    return true;
}
