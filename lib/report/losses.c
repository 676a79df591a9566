#include "report/losses.h"
#include "analyze/secrets.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "text/escape.h"

enum { MOST_TEXTS = 10, MOST_PLACES = 12, EXAMPLE_CELLS = 60 };

static void put_place(GString *out, const mc_loss *loss)
{
    bool names_file = *loss->file && !g_str_has_suffix(loss->store, loss->file);
    mc_put(out, "%s%s%s%s%s", loss->store, names_file ? "/" : "", names_file ? loss->file : "",
           *loss->place ? "  " : "", loss->place);
}

static char *example_of(const mc_loss *loss)
{
    char *example = g_strdup(loss->example);
    if (example)
        mc_mask_secrets(example, strlen(example));
    return example;
}

static void put_texts(GString *out, mc_losses *losses, bool examples,
                      const mc_list_matcher *concealer)
{
    size_t places = 0;
    for (GTreeNode *node = g_tree_node_first(losses); node; node = g_tree_node_next(node)) {
        const mc_loss *loss = g_tree_node_key(node);
        if (!loss->texts || ++places > MOST_TEXTS)
            continue;
        g_string_append(out, places == 1 ? "Other text goes too:\n  " : "  ");
        put_place(out, loss);
        g_string_append_printf(out, ": %s", MC_COUNT_TEXT(loss->texts, "line"));
        mc_record example = mc_record_blank(NULL);
        example.text = mc_str_of(loss->example);
        g_autofree char *shown = example_of(loss);
        if (examples && !mc_list_matcher_conceals(concealer, &example))
            mc_escape_append_clipped(g_string_append(out, "  "), mc_str_of(shown), EXAMPLE_CELLS);
        g_string_append_c(out, '\n');
    }
    if (places > MOST_TEXTS)
        g_string_append_printf(out, "  and %zu more; --json lists them all\n", places - MOST_TEXTS);
}

/* Just its last name, if it lies beside the place before it. */
static const char *shortened(const char *place, const char *before)
{
    const char *name = strrchr(place, '.');
    bool is_beside = name && strncmp(place, before, (size_t)(name - place) + 1) == 0 &&
                     !strchr(before + (name - place) + 1, '.');
    return is_beside ? name : place;
}

static void put_values(GString *out, mc_losses *losses, bool changed)
{
    size_t places = 0;
    const mc_loss *last = NULL;
    for (GTreeNode *node = g_tree_node_first(losses); node; node = g_tree_node_next(node)) {
        const mc_loss *loss = g_tree_node_key(node);
        if (!(changed ? loss->changed : loss->removed) || ++places > MOST_PLACES)
            continue;
        if (!last)
            g_string_append(out, changed ? "Other values change:" : "Other values go too:");
        if (last && !strcmp(last->store, loss->store) && !strcmp(last->file, loss->file))
            mc_put(out, ", %s", shortened(loss->place, last->place));
        else
            put_place(g_string_append(out, "\n  "), loss);
        last = loss;
    }
    if (places > MOST_PLACES)
        g_string_append_printf(out, "\n  and %zu more; --json lists them all",
                               places - MOST_PLACES);
    g_string_append(out, places ? "\n" : "");
}

void mc_losses_lines(GString *out, mc_losses *losses, bool examples,
                     const mc_list_matcher *concealer)
{
    put_texts(out, losses, examples, concealer);
    put_values(out, losses, false);
    put_values(out, losses, true);
}

void mc_losses_json(GString *out, mc_losses *losses, bool reveal)
{
    mc_json_begin_array(out, "losses");
    for (GTreeNode *node = g_tree_node_first(losses); node; node = g_tree_node_next(node)) {
        const mc_loss *loss = g_tree_node_key(node);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "store", loss->store);
        mc_json_put_text(out, "file", *loss->file ? loss->file : NULL);
        mc_json_put_text(out, "place", loss->place);
        mc_json_put_int(out, "texts", (int64_t)loss->texts);
        mc_json_put_int(out, "removed", (int64_t)loss->removed);
        mc_json_put_int(out, "changed", (int64_t)loss->changed);
        g_autofree char *example = reveal ? example_of(loss) : NULL;
        mc_json_put_text(out, "example", example);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}
