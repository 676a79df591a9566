#include "case/notify.h"
#include "format/http.h"
#include "format/json_out.h"
#include "os/child.h"
#include "os/file.h"
#include "os/scratch.h"

enum { MOST_FINDINGS = 100, MOST_REFS = 20, SECONDS = 60 };

static GStrv words_of(const char *command, GError **error)
{
    GStrv words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        mc_fail(error, MC_ERROR_USAGE, "--notify-command is blank, or has an unclosed quote");
    return words;
}

bool mc_recipients_check(const mc_recipients *recipients, GError **error)
{
    const char *url = recipients->url;
    if (url && !g_str_has_prefix(url, "https://") && !g_str_has_prefix(url, "http://"))
        return mc_fail(error, MC_ERROR_USAGE, "--notify-url must start with https:// or http://");
    if (!recipients->command)
        return true;
    g_auto(GStrv) words = words_of(recipients->command, error);
    g_autofree char *program = words ? g_find_program_in_path(*words) : NULL;
    return words && (program || mc_fail(error, MC_ERROR_USAGE,
                                        "--notify-command: there is no program %s", *words));
}

static void put_finding(GString *out, const mc_finding *finding)
{
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "id", finding->id);
    mc_json_put_text(out, "rule", finding->rule);
    mc_json_put_text(out, "severity", mc_severity_name(finding->severity));
    mc_json_put_int(out, "records", finding->records->len);
    mc_json_begin_array(out, "refs");
    for (guint i = 0; i < MIN(finding->records->len, MOST_REFS); i++) {
        const mc_record *record = finding->records->pdata[i];
        mc_json_put_text(out, NULL, MC_RECORD_REF(record));
        if (!g_ptr_array_find(stores, record->store->name, NULL))
            g_ptr_array_add(stores, record->store->name);
    }
    mc_json_end_array(out);
    mc_json_put_texts(out, "stores", stores);
    mc_json_end_object(out);
}

/* Chat services show `text`, and would take a store's name in it for markup. */
static void put_notice(GString *out, const mc_audit *audit, size_t count)
{
    const mc_finding *worst = audit->findings->pdata[0];
    g_autofree char *text = g_strdup_printf(
        "memcase: %zu finding%s to look at; the worst is %s, %s (%s).", count,
        count == 1 ? "" : "s", worst->id, worst->rule, mc_severity_name(worst->severity));
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "text", text);
    mc_json_put_time(out, "now", audit->now);
    mc_json_put_bool(out, "complete", audit->complete);
    mc_json_put_int(out, "count", (int64_t)count);
    mc_json_begin_array(out, "findings");
    for (size_t i = 0; i < MIN(count, MOST_FINDINGS); i++)
        put_finding(out, audit->findings->pdata[i]);
    mc_json_end_array(out);
    mc_json_end_object(out);
    g_string_append_c(out, '\n');
}

static bool post(const char *url, const GString *notice, GError **error)
{
    g_autoptr(GBytes) answer = mc_http_json(url, NULL, notice->str, SECONDS, error);
    return answer || mc_fail_in(error, "the webhook was not told");
}

static bool run(const char *command, const GString *notice, GError **error)
{
    g_auto(GStrv) words = words_of(command, error);
    g_autoptr(mc_scratch) scratch = words ? mc_scratch_new(NULL, error) : NULL;
    if (!scratch)
        return false;
    g_autofree char *input = g_build_filename(scratch->path, "notice", NULL);
    g_autofree char *output = g_build_filename(scratch->path, "output", NULL);
    g_autoptr(GString) said = g_string_new(NULL);
    mc_child child = {
        .argv = (const char *const *)words, .input = input, .output = output, .seconds = SECONDS};
    if (mc_file_replace(input, mc_str_of_string(notice), error) &&
        mc_child_run(&child, said, error))
        return true;
    mc_str complaint = mc_str_trim(mc_str_of_string(said));
    return complaint.len ? mc_fail_in(error, "--notify-command said '%.*s'", MC_STR_ARG(complaint))
                         : mc_fail_in(error, "--notify-command");
}

bool mc_notice_send(const mc_recipients *recipients, const mc_audit *audit, mc_severity least,
                    GError **error)
{
    size_t count = mc_audit_count(audit, least);
    if (!count)
        return true;
    g_autoptr(GString) notice = g_string_new(NULL);
    put_notice(notice, audit, count);
    bool posted = !recipients->url || post(recipients->url, notice, error);
    return (!recipients->command || run(recipients->command, notice, posted ? error : NULL)) &&
           posted;
}
