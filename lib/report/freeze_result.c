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

static void put_details(GString *out, const mc_frost *frost)
{
    for (guint i = 0; i < frost->holders->len; i++) {
        const mc_holder *holder = &g_array_index(frost->holders, mc_holder, i);
        g_string_append_printf(out, "  open in pid %d: ", holder->pid);
        put_line(out, "", holder->name);
    }
    if (frost->blocked > 0)
        g_string_append_printf(out, "  writes blocked: %" G_GINT64_FORMAT "\n", frost->blocked);
    if (frost->got_through->len || frost->vanished)
        g_string_append_printf(out,
                               "  got through the freeze: %u written, %zu removed or replaced\n",
                               frost->got_through->len, frost->vanished);
    for (guint i = 0; i < MIN(frost->got_through->len, MOST_LEAKS); i++)
        put_line(out, "    ", MC_RECORD_REF(frost->got_through->pdata[i]));
}

static bool same_caveats(const mc_frost *a, const mc_frost *b)
{
    bool same = a->caveats->len == b->caveats->len;
    for (guint i = 0; same && i < a->caveats->len; i++)
        same = strcmp(a->caveats->pdata[i], b->caveats->pdata[i]) == 0;
    return same;
}

static void put_caveats(GString *out, const mc_frost *frost, guint stores)
{
    g_autofree char *label =
        stores > 1 ? g_strdup_printf("  mind, for these %u: ", stores) : g_strdup("  mind: ");
    for (guint i = 0; i < frost->caveats->len; i++)
        put_line(out, label, frost->caveats->pdata[i]);
}

void mc_frost_lines(GString *out, const GPtrArray *results, bool foreseen)
{
    for (guint i = 0, first = 0; i < results->len; i++) {
        const mc_frost *frost = results->pdata[i];
        mc_escape_append(out, mc_str_of(frost->store->name));
        if (frost->trouble)
            put_line(out, frost->frozen ? ": STILL FROZEN: " : ": NOT FROZEN: ", frost->trouble);
        else if (frost->method)
            put_line(out, foreseen ? ": freeze by " : ": frozen, and a test write refused; by ",
                     frost->method);
        else if (frost->thawed)
            g_string_append(out, ": thawed\n");
        else
            g_string_append(out, foreseen && frost->frozen ? ": thaw\n" : ": not frozen\n");
        put_details(out, frost);
        if (i + 1 == results->len || !same_caveats(frost, results->pdata[i + 1])) {
            put_caveats(out, frost, i + 1 - first);
            first = i + 1;
        }
    }
}

void mc_frost_json(GString *out, const GPtrArray *results)
{
    mc_json_begin_array(out, "stores");
    for (guint i = 0; i < results->len; i++) {
        const mc_frost *frost = results->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "name", frost->store->name);
        mc_json_put_text(out, "path", frost->store->path);
        mc_json_put_bool(out, "frozen", frost->frozen);
        mc_json_put_text(out, "method", frost->method);
        mc_json_put_text(out, "why", frost->trouble);
        mc_json_put_texts(out, "caveats", frost->caveats);
        mc_json_begin_array(out, "holders");
        for (guint j = 0; j < frost->holders->len; j++) {
            const mc_holder *holder = &g_array_index(frost->holders, mc_holder, j);
            mc_json_begin_object(out, NULL);
            mc_json_put_int(out, "pid", holder->pid);
            mc_json_put_text(out, "name", holder->name);
            mc_json_put_bool(out, "writes", holder->writes);
            mc_json_end_object(out);
        }
        mc_json_end_array(out);
        mc_json_put_int_if(out, "blocked", frost->blocked >= 0, frost->blocked);
        mc_json_begin_array(out, "got_through");
        for (guint j = 0; j < frost->got_through->len; j++)
            mc_record_json(out, NULL, frost->got_through->pdata[j], true);
        mc_json_end_array(out);
        mc_json_put_int(out, "vanished", (int64_t)frost->vanished);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}
