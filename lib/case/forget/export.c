/* The answer to an access request. Other people's records that mention the owner are not in it. */
#include "case/forget/forget.h"
#include "case/forget/ties.h"
#include "format/json_out.h"
#include "os/file.h"
#include "store/leaves/native.h"

static void put_record(GString *out, const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "store", record->store->name);
    mc_json_put_str(out, "container", record->container);
    mc_json_put_str(out, "id", record->id);
    mc_json_put_text(out, "state", mc_state_name(record->state));
    mc_json_put_str(out, "session", record->session);
    mc_json_put_time(out, "created", record->created);
    mc_json_put_time(out, "updated", record->updated);
    mc_json_put_str(out, "text", record->text);
    mc_json_put_str(out, "other_text", record->other_text);
    if (record->native.len)
        mc_json_put_value(out, "stored", mc_native_open(record->store->importer, record, arena));
    mc_json_end_object(out);
}

static void put_records(GString *out, const char *name, const GPtrArray *records)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < records->len; i++)
        put_record(out, records->pdata[i]);
    mc_json_end_array(out);
}

static void put_owner(GString *out, const mc_forgetting *job)
{
    g_string_append_c(out, '{');
    mc_json_put_text(out, "owner", job->request.owner);
    mc_json_put_text(out, "tenant", job->request.tenant);
    put_records(out, "records", job->own);
    mc_ties_export(job, out, "other_data");
    put_records(out, "archived", job->archived);
    g_string_append_c(out, '}');
}

bool mc_forget_export(const GPtrArray *jobs, const char *path, GError **error)
{
    g_autoptr(GString) out = g_string_new(jobs->len > 1 ? "[" : "");
    for (guint i = 0; i < jobs->len; i++)
        put_owner(g_string_append(out, i ? "," : ""), jobs->pdata[i]);
    g_string_append(out, jobs->len > 1 ? "]\n" : "\n");
    mode_t was = umask(S_IRWXG | S_IRWXO);
    bool written = mc_file_replace(path, mc_str_of_string(out), error);
    umask(was);
    return written;
}
