/* What a freeze or a thaw did. */
#include "format/json_out.h"
#include "recover/freeze/open_files.h"
#include "report/plan.h"
#include "report/record.h"
#include "text/escape.h"

enum { MOST_LEAKS = 5 };

static void put_line(GString *out, const char *label, const char *text)
{
    mc_escape_append(g_string_append(out, label), mc_str_of(text));
    g_string_append_c(out, '\n');
}

static void put_details(GString *out, const mc_freeze_result *result)
{
    for (guint i = 0; i < result->holders->len; i++) {
        const mc_process *holder = &g_array_index(result->holders, mc_process, i);
        g_string_append_printf(out, "  open in pid %d: ", holder->pid);
        put_line(out, "", holder->name);
        if (holder->stale)
            g_string_append(out, "    it holds a replaced file, which no freeze or repair reaches; "
                                 "restart it\n");
    }
    if (result->blocked > 0)
        g_string_append_printf(out, "  writes blocked: %" G_GINT64_FORMAT "\n", result->blocked);
    if (result->got_through->len || result->vanished)
        g_string_append_printf(out,
                               "  got through the freeze: %u written, %zu removed or replaced\n",
                               result->got_through->len, result->vanished);
    for (guint i = 0; i < MIN(result->got_through->len, MOST_LEAKS); i++)
        put_line(out, "    ", MC_RECORD_REF(result->got_through->pdata[i]));
}

static bool same_caveats(const mc_freeze_result *a, const mc_freeze_result *b)
{
    bool same = a->caveats->len == b->caveats->len;
    for (guint i = 0; same && i < a->caveats->len; i++)
        same = strcmp(a->caveats->pdata[i], b->caveats->pdata[i]) == 0;
    return same;
}

static void put_caveats(GString *out, const mc_freeze_result *result, guint stores)
{
    g_autofree char *label =
        stores > 1 ? g_strdup_printf("  mind, for these %u: ", stores) : g_strdup("  mind: ");
    for (guint i = 0; i < result->caveats->len; i++)
        put_line(out, label, result->caveats->pdata[i]);
}

void mc_freeze_results_lines(GString *out, const GPtrArray *results, bool foreseen)
{
    for (guint i = 0, first = 0; i < results->len; i++) {
        const mc_freeze_result *result = results->pdata[i];
        mc_escape_append(out, mc_str_of(result->store->name));
        if (result->trouble)
            put_line(out, result->frozen ? ": STILL FROZEN: " : ": NOT FROZEN: ", result->trouble);
        else if (result->method)
            put_line(out, foreseen ? ": freeze by " : ": frozen, and a test write refused; by ",
                     result->method);
        else if (result->thawed)
            g_string_append(out, ": thawed\n");
        else
            g_string_append(out, foreseen && result->frozen ? ": thaw\n" : ": not frozen\n");
        put_details(out, result);
        if (i + 1 == results->len || !same_caveats(result, results->pdata[i + 1])) {
            put_caveats(out, result, i + 1 - first);
            first = i + 1;
        }
    }
}

void mc_freeze_results_json(GString *out, const GPtrArray *results)
{
    mc_json_begin_array(out, "stores");
    for (guint i = 0; i < results->len; i++) {
        const mc_freeze_result *result = results->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "name", result->store->name);
        mc_json_put_text(out, "path", result->store->path);
        mc_json_put_bool(out, "frozen", result->frozen);
        mc_json_put_text(out, "method", result->method);
        mc_json_put_text(out, "why", result->trouble);
        mc_json_put_texts(out, "caveats", result->caveats);
        mc_json_begin_array(out, "holders");
        for (guint j = 0; j < result->holders->len; j++) {
            const mc_process *holder = &g_array_index(result->holders, mc_process, j);
            mc_json_begin_object(out, NULL);
            mc_json_put_int(out, "pid", holder->pid);
            mc_json_put_text(out, "name", holder->name);
            mc_json_put_bool(out, "writes", holder->writes);
            mc_json_put_bool(out, "replaced", holder->stale);
            mc_json_end_object(out);
        }
        mc_json_end_array(out);
        mc_json_put_int_if(out, "blocked", result->blocked >= 0, result->blocked);
        mc_json_begin_array(out, "got_through");
        for (guint j = 0; j < result->got_through->len; j++)
            mc_record_json(out, NULL, result->got_through->pdata[j], true);
        mc_json_end_array(out);
        mc_json_put_int(out, "vanished", (int64_t)result->vanished);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}
