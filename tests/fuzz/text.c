/* What is read out of a record's text and fields: escapes, tokens, identifiers and times. */
#include "store/map.h"
#include "tests/fuzz/fuzz.h"
#include "text/escape.h"
#include "text/identifier.h"
#include "text/matcher.h"

static void check_found_in_itself(const mc_text *text)
{
    mc_containment part;
    if (!mc_fingerprint_containment(text, &part))
        return;
    g_autoptr(mc_matcher) matcher = mc_matcher_new();
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(mc_match));
    mc_matcher_add(matcher, &part, 1);
    g_assert_true(mc_matcher_scan(matcher, text, MC_MATCH_TEXT, matches));
    g_assert_true(mc_matcher_scan(matcher, text, MC_MATCH_RAW, matches));
}

static void check_tokens(mc_str input)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, input);
    g_assert_true(g_utf8_validate_len(text.folded.ptr, text.folded.len, NULL));
    for (size_t i = 0; i < text.count; i++)
        g_assert_true(lies_in(mc_text_token(&text, i), text.folded));
    mc_identifier found;
    for (size_t at = 0; mc_identifier_next(&text, &at, &found);)
        g_assert_true(lies_in(mc_identifier_text(&text, &found), text.folded));
    check_found_in_itself(&text);
}

static void check_escaping(mc_str input)
{
    g_autofree char *shown = mc_escape(input);
    g_assert_true(g_utf8_validate(shown, -1, NULL));
    for (const char *at = shown; *at; at = g_utf8_next_char(at))
        g_assert_false(mc_escape_needed(g_utf8_get_char(at)));
}

static void check_times(mc_str input)
{
    int64_t duration;
    mc_time time;
    if (mc_duration_parse(input, MC_SECOND, &duration))
        touch(mc_str_of(MC_DURATION_TEXT(duration)));
    if (mc_time_read(input, (mc_date_order)(input.len % 3), &time) == MC_TIME_OK)
        g_assert_cmpint(mc_time_parse(mc_str_of(MC_TIME_TEXT(time))), ==, time);
}

static void check(mc_str input)
{
    g_autoptr(mc_map) map = mc_map_new();
    g_autofree char *spec = mc_str_dup(input);
    mc_map_add(map, spec, NULL);
    check_tokens(input);
    check_escaping(input);
    check_times(input);
}
