#include "archive/list/gists.h"
#include "archive/ledger/digest.h"

enum { BEST = 5 };
#define PLENTY 0.65f

mc_list_gists *mc_list_gists_new(const mc_list_matcher *matcher)
{
    mc_list_gists *all = g_new(mc_list_gists, 1);
    *all = (mc_list_gists){.matcher = matcher,
                           .entries = g_ptr_array_new(),
                           .gists = g_array_new(FALSE, FALSE, sizeof(mc_gist))};
    g_autoptr(GHashTable) seen = mc_digest_set_new();
    const GPtrArray *entries = mc_list_entries(mc_list_matcher_list(matcher));
    for (int with_gist = 1; with_gist >= 0; with_gist--) {
        for (guint i = 0; i < entries->len; i++) {
            const mc_invalidation *entry = entries->pdata[i];
            if (!mc_invalidation_wants_gist(entry) || (entry->gist != NULL) != with_gist)
                continue;
            mc_digest key = mc_digest_two("gist", mc_digest_bytes(&entry->exact),
                                          mc_digest_bytes(&entry->holder));
            if (!mc_digest_set_add(seen, &key))
                continue;
            all->lacking += !with_gist;
            if (with_gist) {
                g_ptr_array_add(all->entries, (void *)entry);
                g_array_append_vals(all->gists, entry->gist, 1);
            }
        }
    }
    return all;
}

void mc_list_gists_free(mc_list_gists *gists)
{
    if (!gists)
        return;
    g_ptr_array_unref(gists->entries);
    g_array_unref(gists->gists);
    g_free(gists);
}

mc_meaning_progress mc_list_meaning_so_far(const mc_list_matcher *matcher,
                                           const mc_meaning *meaning)
{
    mc_meaning_progress progress = mc_meaning_so_far(meaning);
    g_autoptr(mc_list_gists) gists = meaning ? mc_list_gists_new(matcher) : NULL;
    progress.unknown = gists ? gists->lacking : 0;
    return progress;
}

static bool covers(size_t query, const mc_record *record, void *data)
{
    const mc_list_gists *all = data;
    return mc_list_matcher_covering(all->matcher, all->entries->pdata[query], record);
}

mc_ranking *mc_list_gists_ranking(const mc_list_gists *gists, mc_meaning *meaning, float least)
{
    return mc_ranking_new(meaning, &(mc_ranking_options){.queries = (void *)gists->gists->data,
                                                         .count = gists->gists->len,
                                                         .best = BEST,
                                                         .least = least,
                                                         .plenty = PLENTY,
                                                         .applies = covers,
                                                         .data = (void *)gists});
}
