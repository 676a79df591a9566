#include "format/json_out.h"
#include "text/escape.h"

#include <math.h>
#include <utf8proc.h>

static inline bool is_plain(char c)
{
    return c >= 0x20 && c < 0x7f && c != '"' && c != '\\';
}

/* How many bytes at the start need no escape, looked at eight at a time. */
static size_t plain_run(mc_str text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t len = 0;
    for (uint64_t word; text.len - len >= 8; len += 8) {
        memcpy(&word, text.ptr + len, 8);
        uint64_t suspect = word | (word + ones) | (word - ones * 0x20) |
                           ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
        if (suspect & (ones << 7))
            break;
    }
    while (len < text.len && is_plain(text.ptr[len]))
        len++;
    return len;
}

/* The length of the character at the start of `text`, or 0 if it is not UTF-8. */
static size_t next_character(mc_str text, gunichar *c)
{
    utf8proc_int32_t point;
    utf8proc_ssize_t len =
        utf8proc_iterate((const utf8proc_uint8_t *)text.ptr, (utf8proc_ssize_t)text.len, &point);
    *c = len > 0 ? (gunichar)point : 0xfffd;
    return len > 0 ? (size_t)len : 0;
}

static void append_escape(GString *out, gunichar c)
{
    static const char plain[] = "\"\\\n\r\t", named[] = "\"\\nrt";
    const char *at = c < 0x80 ? memchr(plain, (int)c, sizeof plain - 1) : NULL;
    if (at)
        g_string_append_c(g_string_append_c(out, '\\'), named[at - plain]);
    else if (c < 0x10000)
        g_string_append_printf(out, "\\u%04x", c);
    else
        g_string_append_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 | (c & 0x3ff));
}

void mc_json_quote(GString *out, mc_str text, bool ascii)
{
    g_string_append_c(out, '"');
    while (text.len) {
        size_t len = plain_run(text);
        gunichar c = 0;
        bool as_is =
            len || ((len = next_character(text, &c)) > 1 && !ascii && !mc_escape_needed(c));
        if (as_is)
            mc_str_append(out, (mc_str){text.ptr, len});
        else
            append_escape(out, c);
        text = mc_str_skip(text, MAX(len, 1));
    }
    g_string_append_c(out, '"');
}

bool mc_json_is_lossless(mc_str text)
{
    while ((text = mc_str_skip(text, plain_run(text))).len) {
        gunichar c;
        size_t len = next_character(text, &c);
        if (!len)
            return false;
        text = mc_str_skip(text, len);
    }
    return true;
}

static void begin_member(GString *out, mc_str name)
{
    char last = out->len ? out->str[out->len - 1] : '\n';
    if (last != '{' && last != '[' && last != ':' && last != ',' && last != '\n')
        g_string_append_c(out, ',');
    if (name.ptr) {
        mc_json_quote(out, name, false);
        g_string_append_c(out, ':');
    }
}

void mc_json_put_raw(GString *out, const char *name, mc_str json)
{
    begin_member(out, mc_str_of(name));
    mc_str_append(out, json);
}

void mc_json_begin_object(GString *out, const char *name)
{
    mc_json_put_raw(out, name, MC_STR("{"));
}

void mc_json_end_object(GString *out)
{
    g_string_append_c(out, '}');
}

void mc_json_begin_array(GString *out, const char *name)
{
    mc_json_put_raw(out, name, MC_STR("["));
}

void mc_json_end_array(GString *out)
{
    g_string_append_c(out, ']');
}

void mc_json_put_str(GString *out, const char *name, mc_str text)
{
    begin_member(out, mc_str_of(name));
    if (text.ptr)
        mc_json_quote(out, text, false);
    else
        g_string_append(out, "null");
}

void mc_json_put_text(GString *out, const char *name, const char *text)
{
    mc_json_put_str(out, name, mc_str_of(text));
}

void mc_json_put_time(GString *out, const char *name, mc_time time)
{
    mc_json_put_text(out, name, time == MC_TIME_NONE ? NULL : MC_TIME_TEXT(time));
}

void mc_json_put_int_if(GString *out, const char *name, bool known, int64_t number)
{
    if (known)
        mc_json_put_int(out, name, number);
    else
        mc_json_put_text(out, name, NULL);
}

void mc_json_put_int(GString *out, const char *name, int64_t number)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, number);
    mc_json_put_raw(out, name, mc_str_of(digits));
}

void mc_json_put_real(GString *out, const char *name, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.15g", number);
    if (g_ascii_strtod(digits, NULL) != number)
        g_ascii_dtostr(digits, sizeof digits, number);
    mc_json_put_raw(out, name, isfinite(number) ? mc_str_of(digits) : MC_STR("null"));
}

void mc_json_put_bool(GString *out, const char *name, bool truth)
{
    mc_json_put_raw(out, name, truth ? MC_STR("true") : MC_STR("false"));
}

void mc_json_put_texts(GString *out, const char *name, const GPtrArray *texts)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; texts && i < texts->len; i++)
        mc_json_put_text(out, NULL, texts->pdata[i]);
    mc_json_end_array(out);
}

/* Python's NaN and Infinity are read, but are not JSON. */
static void put_numbers(GString *out, mc_str numbers)
{
    mc_str part;
    while (mc_str_next(&numbers, ',', &part)) {
        part = mc_str_trim(part);
        mc_json_put_raw(out, NULL, g_ascii_isdigit(part.ptr[part.len - 1]) ? part : MC_STR("null"));
    }
}

void mc_json_put_value(GString *out, const char *name, const mc_value *value)
{
    begin_member(out, mc_str_of(name));
    switch (value ? value->type : MC_VALUE_NULL) {
    case MC_VALUE_BOOL:
        mc_json_put_bool(out, NULL, value->integer != 0);
        break;
    case MC_VALUE_INTEGER:
        mc_json_put_int(out, NULL, value->integer);
        break;
    case MC_VALUE_REAL:
        mc_json_put_real(out, NULL, value->real);
        break;
    case MC_VALUE_NUMBER:
        put_numbers(out, value->text);
        break;
    case MC_VALUE_NUMBERS:
        mc_json_begin_array(out, NULL);
        put_numbers(out, (mc_str){value->raw.ptr + 1, value->raw.len - 2});
        mc_json_end_array(out);
        break;
    case MC_VALUE_ARRAY:
        mc_json_begin_array(out, NULL);
        mc_value_each (item, value)
            mc_json_put_value(out, NULL, item);
        mc_json_end_array(out);
        break;
    case MC_VALUE_OBJECT:
        mc_json_begin_object(out, NULL);
        mc_value_each (member, value) {
            begin_member(out, member->name.ptr ? member->name : MC_STR(""));
            mc_json_put_value(out, NULL, member);
        }
        mc_json_end_object(out);
        break;
    default:
        mc_json_put_str(out, NULL, mc_value_str(value));
    }
}
