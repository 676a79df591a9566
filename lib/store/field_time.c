#include "store/field_time.h"
#include "store/names.h"
#include "store/prose.h"
#include "store/reader_state.h"

#include <math.h>

static bool means_never(mc_str text)
{
    text = mc_str_trim(text);
    static const char *const words[] = {"never",    "none", "n/a", "-",
                                        "infinity", "0",    "-1",  "false"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (text.len == strlen(words[i]) && g_ascii_strncasecmp(text.ptr, words[i], text.len) == 0)
            return true;
    }
    return mc_is_blank(text);
}

/* An expiry that cannot be read leaves a check undone, so the store is then read only in part. */
static void say_time_trouble(mc_reader *reader, mc_field field, mc_str name, mc_str text,
                             const char *trouble)
{
    if (reader->state->said_time_trouble[field])
        return;
    reader->state->said_time_trouble[field] = true;
    g_autofree char *message = g_strdup_printf("%.*s '%.*s' %s", MC_STR_ARG(name),
                                               (int)MIN(text.len, 40), text.ptr, trouble);
    if (field >= MC_FIELD_EXPIRES)
        mc_reader_problem(reader, "%s", message);
    else
        mc_store_warn(reader->store, "%s", message);
}

/* A spreadsheet saves a date whose format was lost as days since 1899, SQLite's julianday() counts
 * days too, and some write YYYYMMDD. As seconds since 1970, such a number would be no time that a
 * memory has. */
static mc_time day_number_time(const mc_value *value)
{
    static const double days_to_1970[] = {25569, 2440587.5};
    const double days_on_to_2100 = 47482;
    double days = 0;
    if (!value || value->text.len > 20 ||
        (value->text.len > 8 && value->text.ptr[5] != '.' && value->text.ptr[7] != '.') ||
        !mc_value_real(value, &days))
        return MC_TIME_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(days_to_1970); i++)
        if (days > days_to_1970[i] && days < days_to_1970[i] + days_on_to_2100)
            return llround((days - days_to_1970[i]) * 86400) * MC_SECOND;
    if (!(days > 19700101 && days < 21000101))
        return MC_TIME_NONE;
    char date[MC_TIME_SIZE];
    int digits = (int)days;
    g_snprintf(date, sizeof date, "%d-%02d-%02d", digits / 10000, digits / 100 % 100, digits % 100);
    return mc_time_parse(mc_str_of(date));
}

static mc_time_status read_time(mc_reader *reader, mc_str text, mc_time *time)
{
    struct mc_reader_state *state = reader->state;
    if (state->sought_order && state->shown_order == MC_DATES_UNKNOWN)
        state->shown_order = mc_time_order(text);
    mc_time_status status = mc_time_read(text, reader->dates, time);
    if (status != MC_TIME_AMBIGUOUS || !reader->rereadable || state->sought_order)
        return status;
    state->seek_order(reader);
    return mc_time_read(text, reader->dates, time);
}

mc_time mc_field_time(mc_reader *reader, mc_field field, const mc_value *value, mc_str name)
{
    if (day_number_time(value) != MC_TIME_NONE)
        return day_number_time(value);
    if (mc_value_is(value, MC_VALUE_INTEGER) || mc_value_is(value, MC_VALUE_REAL)) {
        mc_time time = mc_value_time(value);
        return time ? time : MC_TIME_NONE;
    }
    mc_time time = MC_TIME_NONE;
    mc_str text = mc_value_str(value);
    mc_time_status status = text.len ? read_time(reader, text, &time) : MC_TIME_OK;
    if (status == MC_TIME_AMBIGUOUS)
        say_time_trouble(
            reader, field, name, text,
            "could have the day or the month first; give --map dates=dmy or dates=mdy");
    else if (status == MC_TIME_INVALID && !means_never(text))
        say_time_trouble(reader, field, name, text, "is not a time; --map can name another field");
    return status == MC_TIME_OK ? time : MC_TIME_NONE;
}

/* A date without a time of day, which a count of seconds never is. */
static bool is_only_date(const mc_value *value, mc_str text)
{
    double number;
    if (mc_value_real(value, &number))
        return day_number_time(value) != MC_TIME_NONE && !memchr(text.ptr, '.', text.len);
    for (size_t i = 1; i < text.len; i++) {
        if (g_ascii_isdigit(text.ptr[i - 1]) && (text.ptr[i] == ':' || text.ptr[i] == 'T'))
            return false;
    }
    return true;
}

static mc_time end_time(mc_reader *reader, mc_record *record, const mc_value *value, mc_str name)
{
    mc_time time = mc_field_time(reader, MC_FIELD_EXPIRES, value, name);
    if (time % MC_DAY == 0 && is_only_date(value, mc_value_text(value, reader->arena)))
        record->expiry_date = time;
    return time;
}

/* Either field may hold a time or a duration. No lifetime is 30 years, and no expiry before 2001.
 */
mc_time mc_field_expiry(mc_reader *reader, mc_record *record, const mc_value *value, mc_str name)
{
    const double longest = 1e9 * MC_SECOND;
    int64_t unit = mc_name_ttl_unit(name), duration;
    mc_str text = mc_value_text(value, reader->arena);
    if (!text.len || means_never(text))
        return MC_TIME_NONE;
    if ((mc_time_parse(text) != MC_TIME_NONE && text.len > 8 && !g_ascii_isdigit(text.ptr[4])) ||
        (day_number_time(value) != MC_TIME_NONE &&
         mc_name_meaning(name)->field == MC_FIELD_EXPIRES))
        return end_time(reader, record, value, name);
    if (!mc_duration_parse(text, unit, &duration) || (double)duration >= longest)
        return end_time(reader, record, value, name);
    mc_time written = record->updated != MC_TIME_NONE ? record->updated : record->created;
    if (written != MC_TIME_NONE)
        return written + duration;
    g_autofree char *trouble = g_strdup_printf(
        "is a duration, but there is no time to count it from; --map created=WHERE names one, and "
        "--map %s=none leaves it out",
        mc_name_meaning(name)->field == MC_FIELD_EXPIRES ? "expires" : "ttl");
    say_time_trouble(reader, MC_FIELD_TTL, name, text, trouble);
    return MC_TIME_NONE;
}
