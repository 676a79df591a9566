#include "case/records.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/lines.h"
#include "report/record.h"
#include "store/feed.h"
#include "text/escape.h"

static void append_json(GString *out, const mc_discovery *found, const char *command)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_bool(out, "complete", mc_stores_complete(found->stores));
    mc_json_begin_array(out, "stores");
    for (guint i = 0; i < found->stores->len; i++) {
        mc_json_begin_object(out, NULL);
        mc_store_json_members(out, found->stores->pdata[i]);
        mc_json_put_text(out, "product", found->products->pdata[i]);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    mc_json_put_texts(out, "paths", found->paths);
    mc_json_put_text(out, "command", found->paths->len ? command : NULL);
    mc_json_end_object(out);
}

static void append_text(GString *out, const mc_discovery *found)
{
    if (!found->stores->len) {
        g_string_append(out, "No memory stores are in the usual places.\n"
                             "If you know where one is: memcase audit PATH");
        return;
    }
    g_string_append_printf(out, "%-16s %8s  %s\n", "FORMAT", "RECORDS", "PATH");
    for (guint i = 0; i < found->stores->len; i++) {
        const mc_store *store = found->stores->pdata[i];
        g_string_append_printf(out, "%-16s %8" G_GUINT64_FORMAT "  ", store->format,
                               store->records);
        mc_escape_append(out, mc_str_of(store->path));
        g_string_append_c(out, '\n');
    }
    g_string_append(out, "\nTo start an archive of them:\n  memcase init --discover");
}

static mc_exit run(mc_cli *cli, GError **error)
{
    g_autoptr(mc_discovery) found = mc_discover(
        &(mc_discovery_options){.places = &mc_places, .importers = cli->importers}, error);
    if (!found || !mc_case_count_records(&(mc_estate){.stores = found->stores}, error))
        return MC_EXIT_FAILED;
    g_autoptr(GString) command = g_string_new("memcase init"), out = g_string_new(NULL);
    for (guint i = 0; i < found->paths->len; i++)
        mc_append_word(command, found->paths->pdata[i]);
    if (cli->json)
        append_json(out, found, command->str);
    else
        append_text(out, found);
    mc_print(out);
    return mc_print_trouble(found->stores, NULL);
}

const mc_command mc_command_discover = {
    .name = "discover",
    .usage = "",
    .summary = "List the memory stores in products' usual places",
    .example = "memcase discover",
    .group = MC_GROUP_LOOK,
    .run = run,
};
