#include "store/connector/connector.h"
#include "base/limits.h"
#include "base/order.h"
#include "format/json.h"
#include "os/child.h"
#include "os/file.h"
#include "os/scratch.h"
#include "store/server.h"
#include "store/url.h"

enum { PROTOCOL = 1, QUOTED = 60 };

static GPtrArray *allowed(void)
{
    static GPtrArray *names;
    return names ?: (names = g_ptr_array_new_with_free_func(g_free));
}

bool mc_connector_allow(const char *name, GError **error)
{
    g_autofree char *address = g_strconcat(MC_CONNECTOR_PREFIX, name, ":.", NULL);
    if (g_strcmp0(mc_connector_place(address), ".") != 0)
        return mc_fail(error, MC_ERROR_USAGE,
                       "%s is no connector's name, which has small letters, digits, - and _", name);
    if (!g_ptr_array_find_with_equal_func(allowed(), name, g_str_equal, NULL))
        g_ptr_array_add(allowed(), g_strdup(name));
    g_ptr_array_sort(allowed(), mc_compare_strings);
    return true;
}

const GPtrArray *mc_connectors_allowed(void)
{
    return allowed();
}

char *mc_connector_name(const char *address)
{
    const char *name = address + strlen(MC_CONNECTOR_PREFIX);
    return g_strndup(name, strcspn(name, ":"));
}

/* A relative folder on PATH could be one of the evidence. */
static char *find_program(const char *name, GError **error)
{
    g_autofree char *program = g_strconcat("memcase-connector-", name, NULL);
    if (!g_ptr_array_find_with_equal_func(allowed(), name, g_str_equal, NULL)) {
        mc_fail(error, MC_ERROR_FAILED,
                "it is read by the program %s, which you have not allowed for this archive; if you "
                "trust it, give --connector %s",
                program, name);
        return NULL;
    }
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, program, NULL);
        if (**folder == '/' && g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    mc_fail(error, MC_ERROR_NOT_FOUND, "the program %s is needed, and is not on PATH", program);
    return NULL;
}

typedef struct {
    const mc_connector_call *call;
    const char *name;
    mc_arena *arena;
    size_t open; /* requests that have not been answered to their end */
    bool is_described, has_begun;
} talk;

static bool take_description(talk *t, const mc_value *line, GError **error)
{
    if (mc_value_get_integer(line, "protocol", 0) != PROTOCOL)
        return mc_fail(error, MC_ERROR_FAILED, "the connector %s does not speak protocol %d",
                       t->name, PROTOCOL);
    g_auto(GStrv) needs = g_strsplit(t->call->needs, " ", -1);
    for (char **need = needs; *need; need++)
        if (!mc_value_has_string(mc_value_get(line, "can"), *need))
            return mc_fail(error, MC_ERROR_UNSUPPORTED, "the connector %s cannot %s", t->name,
                           *need);
    return t->is_described = true;
}

static bool take_line(mc_str text, void *data, GError **error)
{
    talk *t = data;
    mc_arena_reset(t->arena);
    const mc_value *line = mc_json_parse(text, t->arena, NULL);
    bool ends = mc_value_get_integer(line, "done", 0);
    mc_str cause = mc_value_get_str(line, "error");
    if (cause.ptr)
        return mc_fail(
            error, mc_value_get_integer(line, "conflict", 0) ? MC_ERROR_CONFLICT : MC_ERROR_FAILED,
            "the connector %s says: %.*s", t->name, MC_STR_ARG(cause));
    if (!mc_value_is(line, MC_VALUE_OBJECT) || !t->open ||
        (t->has_begun ? !ends && !t->call->listen : ends != t->is_described))
        return mc_fail(error, MC_ERROR_CORRUPT, "the connector %s answers nonsense: %.*s", t->name,
                       (int)MIN(text.len, QUOTED), text.ptr);
    t->open -= ends;
    t->has_begun |= ends;
    return ends || (t->has_begun ? t->call->listen(line, t->call->data, error)
                                 : take_description(t, line, error));
}

static mc_str last_line(const GString *said)
{
    mc_str text = mc_str_trim(mc_str_of_string(said));
    const char *start = text.len ? memrchr(text.ptr, '\n', text.len) : NULL;
    return start ? mc_str_between(start + 1, mc_str_end(text)) : text;
}

bool mc_connector_ask(const mc_connector_call *call, GError **error)
{
    g_autofree char *name = mc_connector_name(call->address);
    g_autofree char *program = find_program(name, error);
    g_autoptr(mc_scratch) scratch = program ? mc_scratch_new(NULL, error) : NULL;
    if (!scratch)
        return false;
    g_autoptr(GString) requests = g_string_new(NULL), said = g_string_new(NULL);
    g_string_printf(requests, "{\"op\":\"describe\",\"protocol\":%d}\n", PROTOCOL);
    mc_str_append(requests, call->lines);
    g_autofree char *input = g_build_filename(scratch->path, "requests", NULL);
    if (!mc_file_replace(input, mc_str_of_string(requests), error))
        return false;

    g_autoptr(mc_arena) arena = mc_arena_new();
    talk t = {.call = call, .name = name, .arena = arena};
    for (mc_str rest = mc_str_of_string(requests), line; mc_str_next(&rest, '\n', &line);)
        t.open++;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", scratch->path, TRUE);
    mc_child child = {.argv = (const char *[]){program, mc_connector_place(call->address), NULL},
                      .environment = (const char *const *)environment,
                      .input = input,
                      .seconds = mc_server_timeout()};
    bool has_failed = false;
    if (!mc_child_stream(&child, take_line, &t, said, &has_failed, error))
        return false;
    return (!t.open && !has_failed) ||
           mc_fail(error, MC_ERROR_FAILED, "the connector %s %s%s%.*s", name,
                   has_failed ? "has crashed" : "has stopped before the end of its answer",
                   said->len ? ": " : "", MC_STR_ARG(last_line(said)));
}
