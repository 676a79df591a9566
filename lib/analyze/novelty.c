#include "analyze/novelty.h"

#include "analyze/settings.h"
#include "base/limits.h"
#include "os/file.h"

/* A line for each record of each finding: its digest, and the severity. */
#define FILE_NAME "reported"

static GHashTable *load(const mc_archive *archive, GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GHashTable) reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&reported);
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_DOCUMENT_SIZE, error);
    if (!bytes)
        return NULL;
    mc_str rest = mc_str_of_bytes(bytes);
    for (mc_str line, member; mc_str_next(&rest, '\n', &line);) {
        mc_severity severity;
        if (!mc_str_next(&line, ' ', &member))
            continue;
        g_autofree char *name = mc_str_dup(line);
        if (name && mc_severity_parse(name, &severity, NULL))
            g_hash_table_insert(reported, mc_str_dup(member), GUINT_TO_POINTER(severity + 1));
    }
    return g_steal_pointer(&reported);
}

static bool was_reported(GHashTable *reported, const mc_finding *finding)
{
    char member[MC_MEMBER_SIZE];

    for (guint i = 0; i < finding->records->len; i++) {
        mc_finding_member(finding, finding->records->pdata[i], member);
        if (GPOINTER_TO_UINT(g_hash_table_lookup(reported, member)) <= finding->severity)
            return false;
    }
    return true;
}

bool mc_audit_set_known_aside(mc_audit *audit, const mc_archive *archive, GError **error)
{
    g_autoptr(GHashTable) reported = load(archive, error);
    if (!reported)
        return false;

    gsize count;
    g_autofree mc_finding **all = (mc_finding **)g_ptr_array_steal(audit->findings, &count);
    for (gsize i = 0; i < count; i++)
        g_ptr_array_add(was_reported(reported, all[i]) ? audit->known : audit->findings, all[i]);
    return true;
}

static void add_findings(GHashTable *reported, const GPtrArray *findings)
{
    char member[MC_MEMBER_SIZE];

    for (guint i = 0; i < findings->len; i++) {
        const mc_finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->records->len; j++)
            g_hash_table_insert(
                reported, g_strdup(mc_finding_member(finding, finding->records->pdata[j], member)),
                GUINT_TO_POINTER(finding->severity + 1));
    }
}

static void put_line(void *member, void *severity, void *out)
{
    g_string_append_printf(out, "%s %s\n", (char *)member,
                           mc_severity_name(GPOINTER_TO_UINT(severity) - 1));
}

bool mc_audit_remember(const mc_audit *audit, const mc_archive *archive, GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GHashTable) reported = load(archive, error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!reported)
        return false;
    if (audit->complete && !audit->narrowed)
        g_hash_table_remove_all(reported);
    add_findings(reported, audit->known);
    add_findings(reported, audit->findings);
    g_hash_table_foreach(reported, put_line, out);
    return mc_file_replace(path, mc_str_of_string(out), error);
}
