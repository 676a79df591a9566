/* Looks for invalidated content in stores: in their records, and in every byte of their files. */
#pragma once
#include "archive/list/gists.h"
#include "recover/backup/coverage.h"

/* Worst last. */
typedef enum {
    MC_CHECK_CLEAN,
    MC_CHECK_UNREADABLE,
    MC_CHECK_RESIDUE, /* only in free space or other raw bytes */
    MC_CHECK_LIVE,    /* a restore would serve it */
} mc_check_verdict;

const char *mc_check_verdict_name(mc_check_verdict verdict);

typedef struct {
    mc_record *record;            /* NULL where it is in no record */
    char *path;                   /* of the file */
    char *place;                  /* of a value that is served, and lies in no record; or NULL */
    const mc_invalidation *entry; /* NULL for index terms */
    const char *match; /* an mc_hit_name(), "index-terms", "meaning", "derived", "copy", "expired"
                          or "tidied" */
    const char *why;   /* why a certain match is only for review; or NULL */
    GPtrArray *terms;  /* for "index-terms": some of them, as text */
    uint64_t term_count;
    float nearness; /* for "meaning" */
    char *passage;  /* for that too: the sentence that is near */
} mc_sighting;

mc_sighting *mc_sighting_new(const mc_record *record, const mc_invalidation *entry,
                             const char *match);
void mc_sighting_free(void *data);
/* An array that owns them. */
GPtrArray *mc_sightings_new(void);

enum { MC_SCAN_LISTED = 10000 };

typedef struct {
    const mc_list_matcher *matcher;
    const char *const *set_aside; /* see mc_cover_request */
    bool strict;                  /* what would be for review is a hit */
    bool records_only;            /* spares raw bytes and free space */
    bool unlimited;               /* lists more than MC_SCAN_LISTED */
    mc_meaning *meaning;          /* optional; what it finds is for review, even if `strict` */
    mc_sink good;                 /* optional: is given each live record that is no hit */
    void *good_data;
} mc_scan_request;

typedef struct {
    mc_check_verdict verdict;
    GPtrArray *hits, *review;           /* of mc_sighting */
    uint64_t live, residue, for_review; /* counts, listed or not */
    uint64_t records;
    mc_leaf_counts leaves;
    GPtrArray *set_aside; /* text: each opaque place that the user has set aside */
    GPtrArray *unread;    /* text: each path that could not be checked in full, and why */
} mc_scan_result;

mc_scan_result *mc_scan_result_new(void);
/* Fails only on cancellation. */
mc_scan_result *mc_scan_stores(const GPtrArray *stores, const mc_scan_request *options,
                               GError **error);
/* Adds the members "values" and "set_aside" to an open JSON object. */
void mc_scan_put_coverage(GString *out, const mc_scan_result *found);
void mc_scan_result_free(mc_scan_result *inspection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_scan_result, mc_scan_result_free)
