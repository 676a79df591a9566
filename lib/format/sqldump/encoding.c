#include "format/sqldump/encoding.h"

const char *mc_sql_encoding_named(const char *name)
{
    static const struct {
        const char *theirs, *ours;
    } known[] = {
        {"UTF8", NULL},
        {"UTF-8", NULL},
        {"UNICODE", NULL},
        {"SQL_ASCII", NULL},
        {"LATIN1", "ISO-8859-1"},
        {"LATIN2", "ISO-8859-2"},
        {"LATIN3", "ISO-8859-3"},
        {"LATIN4", "ISO-8859-4"},
        {"LATIN5", "ISO-8859-9"},
        {"LATIN6", "ISO-8859-10"},
        {"LATIN7", "ISO-8859-13"},
        {"LATIN8", "ISO-8859-14"},
        {"LATIN9", "ISO-8859-15"},
        {"LATIN10", "ISO-8859-16"},
        {"ISO_8859_5", "ISO-8859-5"},
        {"ISO_8859_6", "ISO-8859-6"},
        {"ISO_8859_7", "ISO-8859-7"},
        {"ISO_8859_8", "ISO-8859-8"},
        {"KOI8R", "KOI8-R"},
        {"KOI8U", "KOI8-U"},
        {"WIN866", "CP866"},
        {"WIN874", "CP874"},
        {"WIN1250", "CP1250"},
        {"WIN1251", "CP1251"},
        {"WIN1252", "CP1252"},
        {"WIN1253", "CP1253"},
        {"WIN1254", "CP1254"},
        {"WIN1255", "CP1255"},
        {"WIN1256", "CP1256"},
        {"WIN1257", "CP1257"},
        {"WIN1258", "CP1258"},
        {"EUC_CN", "EUC-CN"},
        {"EUC_JP", "EUC-JP-MS"},
        {"EUC_JIS_2004", "EUC-JISX0213"},
        {"EUC_KR", "EUC-KR"},
        {"EUC_TW", "EUC-TW"},
        {"SJIS", "CP932"},
        {"SHIFT_JIS_2004", "SHIFT_JISX0213"},
        {"BIG5", "BIG5"},
        {"GBK", "GBK"},
        {"GB18030", "GB18030"},
        {"UHC", "UHC"},
        {"JOHAB", "JOHAB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_ascii_strcasecmp(name, known[i].theirs) == 0)
            return known[i].ours;
    }
    /* Whatever is beyond ASCII then fails to convert. */
    return "ASCII";
}

static bool convert(GString *text, const char *to, const char *from)
{
    gsize len = 0;
    while (len < text->len && (uint8_t)text->str[len] < 0x80)
        len++;
    if (len == text->len)
        return true;
    g_autofree char *converted =
        g_convert(text->str, (gssize)text->len, to, from, NULL, &len, NULL);
    if (converted)
        mc_str_append(g_string_truncate(text, 0), (mc_str){converted, len});
    return converted;
}

bool mc_sql_to_utf8(GString *text, const char *encoding)
{
    return !encoding || convert(text, "UTF-8", encoding);
}

bool mc_sql_from_utf8(GString *text, const char *encoding)
{
    return !encoding || convert(text, encoding, "UTF-8");
}
