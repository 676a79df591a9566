#include "format/sqldump/constraint.h"
#include "base/hash.h"
#include "format/sqldump/parser.h"

#define WAY_OUT "load the dump into a scratch database, and repair that"

static mc_sql_constraint *new_constraint(const mc_sql_parser *p, mc_sql_constraint like)
{
    mc_sql_constraint *one = mc_arena_alloc(p->dump->schema->arena, sizeof *one);
    *one = like;
    one->columns = mc_value_new(p->dump->schema->arena, MC_VALUE_OBJECT);
    return one;
}

static void add_constraint(const mc_table *table, mc_sql_constraint *one)
{
    mc_sql_table *own = table->own;
    one->next = own->constraints;
    own->constraints = one;
}

static void name_column(const mc_sql_parser *p, mc_sql_constraint *one, const mc_column *column)
{
    mc_value_add(one->columns, column->name, mc_value_new(p->dump->schema->arena, MC_VALUE_NULL));
}

static bool at_harmless_word(const mc_sql_parser *p)
{
    return mc_sql_at_one_of(
        p, (const char *const[]){"LENGTH", "CHAR_LENGTH", "CHARACTER_LENGTH", "OCTET_LENGTH",
                                 "TRIM", "BTRIM", "BOTH", "FROM", "TEXT", "AND", "OR", "IS", "NULL",
                                 "VALUE", "BETWEEN", "CHARACTER", "VARYING", NULL});
}

/* `sign` is the comparison that came just before, such as ">=". */
static void read_term(const mc_sql_parser *p, mc_sql_constraint *one, const char *sign)
{
    bool differs = strcmp(sign, "<>") == 0 || strcmp(sign, "!=") == 0;
    if (p->lexer.token == MC_SQL_NUMBER) {
        uint64_t number = g_ascii_strtoull(p->lexer.text->str, NULL, 10);
        if (*sign == '>' || differs)
            one->least = MAX(one->least, number + (strcmp(sign, ">=") != 0));
        one->says_more |= !*sign || *sign == '=';
    } else if (p->lexer.token == MC_SQL_STRING) {
        one->least = MAX(one->least, 1);
        one->says_more |= !differs || p->lexer.text->len;
    } else if (mc_sql_at_word(p, "JSON_VALID")) {
        one->wants_json = true;
        one->least = MAX(one->least, 1);
    } else if (mc_sql_at_word(p, "NOT")) {
        one->needs_value = true;
    } else {
        one->says_more |= *sign || !at_harmless_word(p);
    }
}

/* Reads what is in brackets, and notes which columns of `table` it names. */
static void take_expression(mc_sql_parser *p, const mc_table *table, mc_sql_constraint *one)
{
    g_autoptr(GString) sign = g_string_new(NULL);
    bool in_range = false;
    for (size_t depth = 0; depth ? !mc_sql_at_statement_end(p) : mc_sql_at_symbol(p, '(');) {
        const mc_column *column =
            table && mc_sql_at_name(p) ? mc_table_column(table, mc_sql_text(p)) : NULL;
        if (p->lexer.token == MC_SQL_SYMBOL) {
            depth = depth + mc_sql_at_symbol(p, '(') - mc_sql_at_symbol(p, ')');
            if (strchr("<>=!", *p->lexer.text->str))
                g_string_append(sign, p->lexer.text->str);
            else
                one->says_more |= !strchr("():", *p->lexer.text->str);
        } else {
            if (column)
                name_column(p, one, column);
            else
                read_term(p, one, sign->str);
            one->says_more |= column && sign->len;
            bool ends_range = in_range && mc_sql_at_word(p, "AND");
            in_range = mc_sql_at_word(p, "BETWEEN") || (in_range && !ends_range);
            g_string_assign(sign, ends_range ? "<=" : mc_sql_at_word(p, "BETWEEN") ? ">=" : "");
        }
        mc_sql_advance(&p->lexer);
        if (!depth)
            return;
    }
}

void mc_sql_declare_check(mc_sql_parser *p, const mc_table *table)
{
    mc_sql_constraint *one = new_constraint(p, (mc_sql_constraint){0});
    take_expression(p, table, one);
    add_constraint(table, one);
}

void mc_sql_declare_domain_check(mc_sql_parser *p, mc_sql_constraint *sum)
{
    take_expression(p, NULL, sum);
}

void mc_sql_declare_unique(mc_sql_parser *p, const mc_table *table)
{
    while (!mc_sql_at_item_end(p) && !mc_sql_at_symbol(p, '('))
        mc_sql_advance(&p->lexer);
    mc_sql_constraint *one = new_constraint(p, (mc_sql_constraint){.is_key = true});
    take_expression(p, table, one);
    add_constraint(table, one);
}

void mc_sql_constrain(const mc_sql_parser *p, const mc_table *table, const mc_column *column,
                      mc_sql_constraint like)
{
    mc_sql_constraint *one = new_constraint(p, like);
    name_column(p, one, column);
    add_constraint(table, one);
}

static const mc_sql_constraint *first_of(const mc_table *table)
{
    return table->own ? ((const mc_sql_table *)table->own)->constraints : NULL;
}

static bool is_changed(const mc_value *before, const mc_value *after, mc_str column)
{
    const mc_value *old = mc_value_find(before, column), *new = mc_value_find(after, column);
    return old && new && !mc_value_same(old, new);
}

static bool is_allowed(const mc_sql_constraint *check, const mc_value *cell)
{
    if (cell->type == MC_VALUE_NULL)
        return !check->needs_value;
    mc_str text = mc_str_trim(mc_value_str(cell));
    return !check->says_more &&
           (uint64_t)(text.len ? g_utf8_strlen(text.ptr, (gssize)text.len) : 0) >= check->least;
}

bool mc_sql_checks_allow(const mc_table *table, const mc_value *before, const mc_value *after,
                         GError **error)
{
    for (const mc_table *whole = table; whole; whole = whole->parent) {
        for (const mc_sql_constraint *one = first_of(whole); one; one = one->next) {
            mc_value_each (column, one->is_key ? NULL : one->columns) {
                if (is_changed(before, after, column->name) &&
                    !is_allowed(one, mc_value_find(after, column->name)))
                    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                                   "the new value of %s.%s may break a CHECK constraint; " WAY_OUT,
                                   table->name.ptr, column->name.ptr);
            }
        }
    }
    return true;
}

struct mc_sql_keys {
    GHashTable *seen; /* the new value of a key -> how many rows have it, plus one */
    GString *value;
    const mc_table *broken;
};

mc_sql_keys *mc_sql_keys_new(void)
{
    mc_sql_keys keys = {.seen = mc_str_table_new(NULL), .value = g_string_new(NULL)};
    return g_memdup2(&keys, sizeof keys);
}

void mc_sql_keys_free(mc_sql_keys *keys)
{
    g_hash_table_unref(keys->seen);
    g_string_free(keys->value, TRUE);
    g_free(keys);
}

/* Unknown if a part is null. Case and outer spaces are dropped, as a collation may drop them. */
static mc_str value_of(const mc_sql_keys *keys, const mc_sql_constraint *key, const mc_value *row)
{
    g_string_printf(keys->value, "%p", (const void *)key);
    mc_value_each (column, key->columns) {
        const mc_value *cell = mc_value_find(row, column->name);
        if (!cell || cell->type == MC_VALUE_NULL)
            return MC_STR_NONE;
        g_string_append_printf(keys->value, "\n%" G_GINT64_FORMAT " ",
                               cell->text.ptr ? 0 : cell->integer);
        mc_str_append(keys->value, mc_str_trim(cell->text));
    }
    return mc_str_of_string(g_string_ascii_down(keys->value));
}

void mc_sql_keys_expect(mc_sql_keys *keys, const mc_table *table, const mc_value *before,
                        const mc_value *after)
{
    for (const mc_sql_constraint *one = first_of(table); one; one = one->next) {
        bool changes = false;
        mc_value_each (column, one->is_key ? one->columns : NULL)
            changes |= is_changed(before, after, column->name);
        mc_str value = changes ? value_of(keys, one, after) : MC_STR_NONE;
        if (value.ptr)
            g_hash_table_insert(keys->seen, mc_str_key(value), GSIZE_TO_POINTER(1));
    }
}

void mc_sql_keys_see(mc_sql_keys *keys, const mc_table *table, const mc_value *row)
{
    if (!g_hash_table_size(keys->seen))
        return;
    for (const mc_sql_constraint *one = first_of(table); one; one = one->next) {
        mc_str value = one->is_key ? value_of(keys, one, row) : MC_STR_NONE;
        size_t count = value.ptr ? GPOINTER_TO_SIZE(g_hash_table_lookup(keys->seen, &value)) : 0;
        if (count)
            g_hash_table_insert(keys->seen, mc_str_key(value), GSIZE_TO_POINTER(count + 1));
        keys->broken = count > 1 ? table : keys->broken;
    }
}

bool mc_sql_keys_are_unique(const mc_sql_keys *keys, GError **error)
{
    return !keys->broken || mc_fail(error, MC_ERROR_UNSUPPORTED,
                                    "two rows of %s would be equal in a UNIQUE key; " WAY_OUT,
                                    keys->broken->name.ptr);
}
