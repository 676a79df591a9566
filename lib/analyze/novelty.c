#include "analyze/novelty.h"

#include "analyze/member.h"
#include "archive/ledger/digest.h"
#include "archive/ledger/operation.h"
#include "base/limits.h"
#include "os/file.h"

/* A line "salt TEXT", and then one for each record of each finding: its digest, the severity, and
 * for a narrowed audit a digest of the filter. A line "operations COUNT", with that digest too,
 * says how many had ended by then. Release 0.1.0 wrote neither salt nor count. */
#define FILE_NAME "reported"

/* What the earlier audits with one filter, or without any, have reported. */
typedef struct {
    mc_salt salt;
    char scope[MC_MEMBER_SIZE];
    GHashTable *severities; /* a member's digest -> its severity + 1 */
    GString *others;        /* the lines of other scopes */
    guint64 operations;     /* G_MAXUINT if it is not known */
    GHashTable *repaired;   /* the identities of the records that later ones have edited */
    bool forgets;           /* the audit saw all that there is to see */
} memory;

static void memory_clear(memory *m)
{
    g_clear_pointer(&m->severities, g_hash_table_unref);
    g_clear_pointer(&m->repaired, g_hash_table_unref);
    if (m->others)
        g_string_free(m->others, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(memory, memory_clear)

static void set_scope(memory *m, const mc_filter *filter)
{
    const char *const parts[] = {m->salt.text, filter->store, filter->tenant, filter->owner,
                                 filter->source};
    mc_sha256 sha;
    mc_sha256_init(&sha);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        mc_sha256_add_part(&sha, mc_str_of(parts[i] ? parts[i] : ""));
    mc_hex(mc_sha256_finish(&sha).bytes, MC_MEMBER_SIZE / 2, m->scope);
}

static void take_line(memory *m, mc_str line)
{
    mc_str scope = line, member, severity_name;
    mc_severity severity = MC_SEVERITY_INFO;

    if (!mc_str_next(&scope, ' ', &member) || !mc_str_next(&scope, ' ', &severity_name))
        return;
    g_autofree char *name = mc_str_dup(severity_name);
    bool is_count = mc_str_is(member, "operations");
    if (!is_count && !mc_severity_parse(name, &severity, NULL))
        return;
    if (scope.len ? !mc_str_is(scope, m->scope) : *m->scope != '\0')
        g_string_append_c(mc_str_append(m->others, line), '\n');
    else if (is_count)
        g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT, &m->operations, NULL);
    else
        g_hash_table_insert(m->severities, mc_str_dup(member), GUINT_TO_POINTER(severity + 1));
}

static bool load(memory *m, const mc_archive *archive, const mc_filter *filter, GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GBytes) bytes = NULL;

    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !(bytes = mc_file_read(path, MC_MAX_DOCUMENT_SIZE, error)))
        return false;
    mc_str rest = bytes ? mc_str_of_bytes(bytes) : MC_STR(""), lead = MC_STR("salt ");
    *m = (memory){.salt = mc_salt_new(),
                  .severities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                  .others = g_string_new(NULL),
                  .operations = G_MAXUINT,
                  .repaired = mc_identity_table_new(NULL)};
    if (mc_str_has_prefix(rest, lead) && rest.len >= lead.len + MC_SALT_SIZE)
        memcpy(m->salt.text, rest.ptr + lead.len, MC_SALT_SIZE);
    if (!filter)
        g_strlcpy(m->scope, "watch", sizeof m->scope);
    else if (mc_filter_is_set(filter))
        set_scope(m, filter);
    for (mc_str line; mc_str_next(&rest, '\n', &line);)
        take_line(m, line);
    return true;
}

/* What a repair took out may be back before any audit has seen it gone. */
static bool note_repairs(memory *m, mc_archive *archive, GError **error)
{
    const GPtrArray *operations = mc_operations(archive, error);
    for (guint i = (guint)m->operations; operations && i < operations->len; i++) {
        g_autoptr(mc_saved_edits) saved =
            mc_operation_edits(archive, operations->pdata[i], NULL, error);
        if (!saved)
            return false;
        for (guint k = 0; k < saved->edits->len; k++) {
            const mc_record *before = g_array_index(saved->edits, mc_edit, k).before;
            if (before)
                g_hash_table_add(m->repaired, mc_identity_key(mc_record_identity(before)));
        }
    }
    return operations != NULL;
}

static bool was_repaired(const memory *m, const mc_record *record)
{
    if (!g_hash_table_size(m->repaired))
        return false;
    mc_identity identity = mc_record_identity(record);
    return g_hash_table_contains(m->repaired, &identity);
}

static bool was_reported(const memory *m, const mc_audit *audit, const mc_finding *finding)
{
    char member[MC_MEMBER_SIZE];

    for (guint i = 0; i < finding->records->len; i++) {
        const mc_record *record = mc_audit_unmasked(audit, finding->records->pdata[i]);
        void *severity = g_hash_table_lookup(
            m->severities, mc_member_digest(finding, record, m->salt.text, member));
        if (!severity)
            severity = g_hash_table_lookup(m->severities,
                                           mc_member_released_digest(finding, record, member));
        if (GPOINTER_TO_UINT(severity) <= finding->severity || was_repaired(m, record))
            return false;
    }
    return true;
}

bool mc_audit_set_known_aside(mc_audit *audit, mc_archive *archive, const mc_filter *filter,
                              GError **error)
{
    g_auto(memory) m = {0};
    if (!load(&m, archive, filter, error) ||
        (audit->findings->len && !note_repairs(&m, archive, error)))
        return false;

    gsize count;
    g_autofree mc_finding **all = (mc_finding **)g_ptr_array_steal(audit->findings, &count);
    for (gsize i = 0; i < count; i++)
        g_ptr_array_add(was_reported(&m, audit, all[i]) ? audit->known : audit->findings, all[i]);
    return true;
}

static void add_findings(memory *m, const mc_audit *audit, const GPtrArray *findings)
{
    char member[MC_MEMBER_SIZE];

    for (guint i = 0; i < findings->len; i++) {
        const mc_finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->records->len; j++) {
            const mc_record *record = mc_audit_unmasked(audit, finding->records->pdata[j]);
            if (!m->forgets)
                g_hash_table_remove(m->severities,
                                    mc_member_released_digest(finding, record, member));
            g_hash_table_insert(m->severities,
                                g_strdup(mc_member_digest(finding, record, m->salt.text, member)),
                                GUINT_TO_POINTER(finding->severity + 1));
        }
    }
}

static void put_line(void *member, void *severity, void *data)
{
    const memory *m = data;
    g_string_append_printf(m->others, "%s %s%s%s\n", (char *)member,
                           mc_severity_name(GPOINTER_TO_UINT(severity) - 1), *m->scope ? " " : "",
                           m->scope);
}

static guint count_ended(mc_archive *archive)
{
    const GPtrArray *operations = mc_operations(archive, NULL);
    guint count = 0;
    while (operations && count < operations->len &&
           ((const mc_operation *)operations->pdata[count])->ended)
        count++;
    return count;
}

bool mc_audit_remember(const mc_audit *audit, mc_archive *archive, const mc_filter *filter,
                       GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_auto(memory) m = {0};

    if (!load(&m, archive, filter, error))
        return false;
    m.forgets = audit->complete && filter;
    if (m.forgets)
        g_hash_table_remove_all(m.severities);
    add_findings(&m, audit, audit->known);
    add_findings(&m, audit, audit->findings);
    g_hash_table_foreach(m.severities, put_line, &m);
    /* A watch is told of each write, and so needs no count. */
    if (filter)
        g_string_append_printf(m.others, "operations %u%s%s\n", count_ended(archive),
                               *m.scope ? " " : "", m.scope);
    g_autofree char *text = g_strconcat("salt ", m.salt.text, "\n", m.others->str, NULL);
    return mc_file_replace(path, mc_str_of(text), error);
}

bool mc_audit_stamp_reported(mc_sha256 *sha, const mc_archive *archive)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_DOCUMENT_SIZE, NULL);
    if (bytes)
        mc_sha256_add_part(sha, mc_str_of_bytes(bytes));
    return bytes;
}
