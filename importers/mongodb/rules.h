/* What holds alike for a MongoDB server and for its dumps. */
#pragma once
#include "importers/kit/documents.h"

#define MC_MONGO_KEY "_id"

/* A freeze sets a collection's validator to {"$comment": MARK + "LEVEL:ACTION", "$and": [OWN,
 * {"$expr": false}]}, which keeps the validator, level and action that it had. */
#define MC_MONGO_FREEZE_MARK "memcase-freeze:"

typedef struct {
    const mc_value *validator; /* NULL if the collection is not frozen */
    mc_str level, action;
} mc_mongo_validation;

/* What a frozen collection with these options had before. */
mc_mongo_validation mc_mongo_before_freeze(const mc_value *options);

/* These hold the server's users, passwords and settings, and are never read as records. */
bool mc_mongo_is_own_database(mc_str name);
bool mc_mongo_is_own_collection(mc_str name);

/* Whether the "#a,b" of a store's URL, which may be NULL, means this collection. */
bool mc_mongo_is_selected(const char *selection, mc_str name);

/* Ready hooks, whose rows are as a later read will give them. */
bool mc_mongo_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error);
bool mc_mongo_assign(const mc_record *record, mc_str owner, GString *native, GError **error);

/* Refuses a change that would leave a GridFS file corrupt. */
bool mc_mongo_keeps_files(const mc_row_change *change, GError **error);

/* Appends the document that `row` stands for. */
bool mc_mongo_write(const mc_value *row, GString *out, GError **error);
