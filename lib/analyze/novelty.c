#include "analyze/novelty.h"

#include "analyze/member.h"
#include "archive/ledger/digest.h"
#include "base/limits.h"
#include "os/file.h"

/* A line "salt TEXT", and then one for each record of each finding: its digest, the severity, and
 * for a narrowed audit a digest of the filter. Release 0.1.0 wrote no salt. */
#define FILE_NAME "reported"

/* What the earlier audits with one filter, or without any, have reported. */
typedef struct {
    mc_salt salt;
    char scope[MC_MEMBER_SIZE];
    GHashTable *severities; /* a member's digest -> its severity + 1 */
    GString *others;        /* the lines of other scopes */
    bool forgets;           /* the audit saw all that there is to see */
} memory;

static void memory_clear(memory *m)
{
    g_clear_pointer(&m->severities, g_hash_table_unref);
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
    mc_severity severity;

    if (!mc_str_next(&scope, ' ', &member) || !mc_str_next(&scope, ' ', &severity_name))
        return;
    g_autofree char *name = mc_str_dup(severity_name);
    if (!mc_severity_parse(name, &severity, NULL))
        return;
    if (scope.len ? mc_str_is(scope, m->scope) : !*m->scope)
        g_hash_table_insert(m->severities, mc_str_dup(member), GUINT_TO_POINTER(severity + 1));
    else
        g_string_append_c(mc_str_append(m->others, line), '\n');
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
                  .others = g_string_new(NULL)};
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
        if (GPOINTER_TO_UINT(severity) <= finding->severity)
            return false;
    }
    return true;
}

bool mc_audit_set_known_aside(mc_audit *audit, const mc_archive *archive, const mc_filter *filter,
                              GError **error)
{
    g_auto(memory) m = {0};
    if (!load(&m, archive, filter, error))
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

bool mc_audit_remember(const mc_audit *audit, const mc_archive *archive, const mc_filter *filter,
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
