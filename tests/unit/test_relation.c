#include "archive/snapshot/known_owners.h"
#include "format/json.h"
#include "store/relation.h"

#define UUID "5f0c2a52-9d3e-4c57-8a41-0b6f1d7e2c93"

static mc_record live(mc_store *store, const char *container, const char *key)
{
    mc_record record = mc_record_blank(store);
    record.container = mc_str_of(container);
    record.id = record.key = mc_str_of(key);
    return record;
}

static mc_record copy_of(mc_store *store, const char *container, const char *key, mc_arena *arena)
{
    mc_record copy = live(store, "copies", "1");
    copy.state = MC_STATE_COPY;
    mc_copy_add_original(&copy, mc_str_of(container), mc_str_of(key), false, arena);
    return copy;
}

static void test_a_copy_goes_with_any_of_its_originals(void)
{
    g_autoptr(mc_store) store = mc_store_new("a", "a", ""), other = mc_store_new("b", "b", "");
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_family) family = mc_family_new();
    mc_record second = live(store, "nodes", "2"), edge = copy_of(store, "nodes", "1", arena);
    mc_family_add(family, &second, &second);
    g_assert_null(mc_family_original(family, &edge));

    g_assert_true(mc_copy_add_cause(&edge, &second, arena));
    g_assert_false(mc_copy_add_cause(&edge, &second, arena));
    g_assert_true(mc_family_original(family, &edge) == &second);

    mc_record label = live(store, "labels", "9");
    label.state = MC_STATE_COPY;
    mc_copy_add_cause(&label, &edge, arena);
    g_assert_true(mc_family_original(family, &label) == &second);
    edge.store = other;
    g_assert_null(mc_family_original(family, &edge));
}

static void test_a_row_number_means_nothing_in_another_store(void)
{
    g_autoptr(mc_store) store = mc_store_new("a", "a", ""), far = mc_store_new("b", "b", "");
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_family) family = mc_family_new();
    mc_record numbered = live(store, "notes", "2"), named = live(store, "notes", UUID);
    mc_family_add(family, &numbered, &numbered);
    mc_family_add(family, &named, &named);

    mc_record history = copy_of(far, NULL, UUID, arena);
    g_assert_true(mc_family_original(family, &history) == &named);
    history = copy_of(far, NULL, "2", arena);
    g_assert_null(mc_family_original(family, &history));
    history.store = store;
    g_assert_true(mc_family_original(family, &history) == &numbered);
}

static mc_relation relation(const mc_record *child, const mc_record *parent, bool shared)
{
    mc_text_span child_span = mc_text_span_of(child), parent_span = mc_text_span_of(parent);
    return mc_relation_of_child(child, &child_span, parent, &parent_span, shared);
}

static void test_a_child_is_certain_only_of_the_text_that_it_saw(void)
{
    g_autoptr(mc_store) store = mc_store_new("a", "a", "");
    mc_record parent = live(store, "notes", UUID), child = live(store, "summaries", "1");
    g_assert_cmpint(relation(&child, &parent, false), ==, MC_RELATION_CERTAIN);
    g_assert_cmpint(relation(&child, &parent, true), ==, MC_RELATION_REVIEW);

    parent.created = 10 * MC_MINUTE;
    parent.updated = 30 * MC_MINUTE;
    g_assert_cmpint(relation(&child, &parent, false), ==, MC_RELATION_REVIEW);
    child.created = 5 * MC_MINUTE;
    g_assert_cmpint(relation(&child, &parent, false), ==, MC_RELATION_NO);
    child.created = 20 * MC_MINUTE;
    g_assert_cmpint(relation(&child, &parent, false), ==, MC_RELATION_REVIEW);
    child.created = 40 * MC_MINUTE;
    g_assert_cmpint(relation(&child, &parent, false), ==, MC_RELATION_CERTAIN);
}

static void test_an_id_is_shared_by_other_records_with_other_texts(void)
{
    g_auto(mc_id_census) census = {0};
    mc_id_census_add(&census, 7, 100, 200);
    mc_id_census_add(&census, 7, 100, 300);
    mc_id_census_add(&census, 7, 400, 200);
    g_assert_false(mc_id_census_is_shared(&census, 7));
    mc_id_census_add(&census, 7, 400, 300);
    mc_id_census_add(&census, 7, 100, 200);
    g_assert_true(mc_id_census_is_shared(&census, 7));
    g_assert_false(mc_id_census_is_shared(&census, 8));
}

static void test_a_snapshot_keeps_which_agents_are_listed(void)
{
    g_autoptr(mc_store) store = mc_store_new("a", "a", ""), then = mc_store_new("a", "a", "");
    g_autoptr(mc_known_owners) names = mc_known_owners_new();
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) json = g_string_new("{");
    mc_str listed = MC_STR("clerk"), gone = MC_STR("porter");
    g_hash_table_add(store->known_agents = mc_str_table_new(NULL), mc_str_key(listed));
    mc_known_owners_add(names, &(mc_record){.agent = listed}, 1);
    mc_known_owners_add(names, &(mc_record){.agent = gone}, 2);
    mc_known_owners_put(names, store, json);

    const mc_value *saved =
        mc_json_parse(mc_str_of_string(g_string_append_c(json, '}')), arena, NULL);
    mc_known_owners_restore(names, mc_value_get(saved, "unlisted"), then);
    g_assert_null(then->known_owners);
    g_assert_true(g_hash_table_contains(then->known_agents, &listed));
    g_assert_false(g_hash_table_contains(then->known_agents, &gone));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/relation/several-originals", test_a_copy_goes_with_any_of_its_originals);
    g_test_add_func("/relation/far-history", test_a_row_number_means_nothing_in_another_store);
    g_test_add_func("/relation/child", test_a_child_is_certain_only_of_the_text_that_it_saw);
    g_test_add_func("/relation/census", test_an_id_is_shared_by_other_records_with_other_texts);
    g_test_add_func("/relation/known-agents", test_a_snapshot_keeps_which_agents_are_listed);
    return g_test_run();
}
