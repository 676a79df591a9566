#include "report/change.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "report/lines.h"
#include "text/escape.h"

/* Past this many pairs of words, the middle of a text is shown as replaced whole. */
enum { MOST_PAIRS = 1 << 22 };

/* Each word comes with the space before it. */
static GArray *split_words(mc_str text)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (size_t start = 0, at = 0; at < text.len; start = at) {
        while (at < text.len && g_ascii_isspace(text.ptr[at]))
            at++;
        while (at < text.len && !g_ascii_isspace(text.ptr[at]))
            at++;
        g_array_append_vals(words, &(mc_str){text.ptr + start, at - start}, 1);
    }
    return words;
}

static void put_words(GString *out, const mc_str *words, size_t count, char sign, bool color)
{
    if (count == 0)
        return;
    mc_str run = mc_str_between(words->ptr, mc_str_end(words[count - 1]));
    if (sign && run.len > 1 && *run.ptr == ' ') {
        g_string_append(out, g_str_has_suffix(out->str, "-]") ? "" : " ");
        run = mc_str_skip(run, 1);
    }
    if (sign)
        g_string_append_printf(out, "%s%s",
                               !color        ? ""
                               : sign == '-' ? "\033[31m"
                                             : "\033[32m",
                               sign == '-' ? "[-" : "{+");
    mc_escape_append(out, run);
    if (sign)
        g_string_append_printf(out, "%s%s", sign == '-' ? "-]" : "+}", color ? "\033[m" : "");
}

/* Follows a longest common subsequence. */
static void put_middle(GString *out, const mc_str *old, size_t n, const mc_str *new, size_t m,
                       bool color)
{
    size_t i = 0, k = 0, i_done = 0, k_done = 0, row = m + 1;
    g_autofree uint16_t *common = n * m <= MOST_PAIRS ? g_new0(uint16_t, (n + 1) * row) : NULL;
    for (size_t a = n; common && a-- > 0;)
        for (size_t b = m; b-- > 0;)
            common[a * row + b] = mc_str_equal(old[a], new[b])
                                      ? (uint16_t)(common[(a + 1) * row + b + 1] + 1)
                                      : MAX(common[(a + 1) * row + b], common[a * row + b + 1]);
    while (common && i < n && k < m) {
        if (!mc_str_equal(old[i], new[k])) {
            ++*(common[(i + 1) * row + k] >= common[i * row + k + 1] ? &i : &k);
            continue;
        }
        put_words(out, old + i_done, i - i_done, '-', color);
        put_words(out, new + k_done, k - k_done, '+', color);
        put_words(out, new + k, 1, 0, color);
        i_done = ++i;
        k_done = ++k;
    }
    put_words(out, old + i_done, n - i_done, '-', color);
    put_words(out, new + k_done, m - k_done, '+', color);
}

void mc_word_diff(GString *out, mc_str before, mc_str after, bool color)
{
    g_autoptr(GArray) first = split_words(before), second = split_words(after);
    size_t n = first->len, m = second->len, head = 0, tail = 0;
    /* One more each, so that neither is NULL. */
    const mc_str *old = (mc_str *)g_array_set_size(first, first->len + 1)->data;
    const mc_str *new = (mc_str *)g_array_set_size(second, second->len + 1)->data;
    while (head < MIN(n, m) && mc_str_equal(old[head], new[head]))
        head++;
    while (head + tail < MIN(n, m) && mc_str_equal(old[n - tail - 1], new[m - tail - 1]))
        tail++;
    put_words(out, new, head, 0, color);
    put_middle(out, old + head, n - head - tail, new + head, m - head - tail, color);
    put_words(out, new + m - tail, tail, 0, color);
}

typedef struct {
    mc_str name, before, after; /* both unknown where the values are not text */
} difference;

typedef struct {
    GArray *found;
    guint mapped; /* how many of them are our own fields */
    mc_arena *arena;
} comparison;

static void compare(comparison *job, mc_str name, mc_str before, mc_str after)
{
    if (!mc_str_equal(before, after))
        g_array_append_vals(job->found,
                            &(difference){.name = name, .before = before, .after = after}, 1);
}

static mc_str time_text(comparison *job, mc_time time)
{
    return mc_arena_copy(job->arena, mc_str_of(MC_TIME_TEXT(time)));
}

/* Whether a field of ours has shown this already. */
static bool is_shown(const comparison *job, const mc_value *value)
{
    mc_time time = mc_value_time(value);
    for (guint i = 0; i < job->mapped; i++) {
        const difference *shown = &g_array_index(job->found, difference, i);
        if (mc_str_equal(shown->after, mc_value_text(value, job->arena)) ||
            (time != MC_TIME_NONE && mc_str_is(shown->after, MC_TIME_TEXT(time))))
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): parsing bounds the depth
static void compare_values(comparison *job, mc_str name, const mc_value *before,
                           const mc_value *after)
{
    before = mc_json_open(before, job->arena);
    after = mc_json_open(after, job->arena);
    if (mc_value_is(before, MC_VALUE_OBJECT) && mc_value_is(after, MC_VALUE_OBJECT) &&
        (uint64_t)before->count * after->count <= MOST_PAIRS) {
        mc_value_each (member, after)
            compare_values(job, mc_arena_join(job->arena, name, '.', member->name),
                           mc_value_find(before, member->name), member);
        mc_value_each (member, before)
            if (!mc_value_find(after, member->name))
                compare_values(job, mc_arena_join(job->arena, name, '.', member->name), member,
                               NULL);
        return;
    }
    g_autoptr(GString) old = g_string_new(NULL), new = g_string_new(NULL);
    mc_json_put_value(old, NULL, before);
    mc_json_put_value(new, NULL, after);
    if (g_string_equal(old, new) || is_shown(job, after))
        return;
    if (mc_value_is(after, MC_VALUE_BYTES) || mc_value_is(after, MC_VALUE_NUMBERS))
        g_array_append_vals(job->found, &(difference){.name = name}, 1);
    else
        compare(job, name, mc_arena_copy(job->arena, mc_str_of_string(old)),
                mc_arena_copy(job->arena, mc_str_of_string(new)));
}

/* Native bytes are their importer's affair, but most are JSON or saved rows. */
static const mc_value *open_native(mc_str native, mc_arena *arena)
{
    if (native.len == 0)
        return NULL;
    const mc_value *value = mc_json_parse(native, arena, NULL);
    return value ?: mc_value_first(mc_rows_parse(native, arena, NULL));
}

static GArray *differences(const mc_record *before, const mc_record *after, mc_arena *arena)
{
    comparison job = {.found = g_array_new(FALSE, FALSE, sizeof(difference)), .arena = arena};
#define COMPARE(field) compare(&job, MC_STR(#field), before->field, after->field)
#define COMPARE_TIME(field)                                                                        \
    compare(&job, MC_STR(#field), time_text(&job, before->field), time_text(&job, after->field))
    COMPARE(text);
    COMPARE(other_text);
    COMPARE(id);
    COMPARE(tenant);
    COMPARE(owner);
    COMPARE(agent);
    COMPARE(session);
    COMPARE(kind);
    COMPARE(source);
    COMPARE(approval);
    COMPARE(derived_from);
    COMPARE_TIME(created);
    COMPARE_TIME(updated);
    COMPARE_TIME(expires);
    job.mapped = job.found->len;
    compare(&job, MC_STR("state"), mc_str_of(mc_state_name(before->state)),
            mc_str_of(mc_state_name(after->state)));

    const mc_value *old = open_native(before->native, arena),
                   *new = open_native(after->native, arena);
    if (mc_value_is(old, MC_VALUE_OBJECT) && mc_value_is(new, MC_VALUE_OBJECT))
        compare_values(&job, MC_STR(""), old, new);
    if (job.found->len == job.mapped && !mc_str_equal(before->vector, after->vector))
        g_array_append_vals(job.found, &(difference){.name = MC_STR("vector")}, 1);
    if (job.found->len == 0)
        g_array_append_vals(job.found, &(difference){.name = MC_STR("other data")}, 1);
    return job.found;
}

void mc_change_lines(GString *out, const mc_record *before, const mc_record *after, bool conceal,
                     bool color)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) found = differences(before, after, arena);
    for (guint i = 0; i < found->len; i++) {
        const difference *one = &g_array_index(found, difference, i);
        mc_escape_append(g_string_append(out, "    "), one->name);
        g_string_append(out, ": ");
        if (conceal)
            g_string_append_printf(out, "changed %s", mc_concealed());
        else if (one->before.ptr || one->after.ptr)
            mc_word_diff(out, one->before, one->after, color);
        else
            g_string_append(out, "changed");
        g_string_append_c(out, '\n');
    }
}

void mc_change_json_fields(GString *out, const mc_record *before, const mc_record *after)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) found = differences(before, after, arena);
    mc_json_begin_array(out, "fields");
    for (guint i = 0; i < found->len; i++)
        mc_json_put_str(out, NULL, g_array_index(found, difference, i).name);
    mc_json_end_array(out);
}
