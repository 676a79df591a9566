#include "importers/kit/markdown_secrets.h"
#include "store/stray_secrets.h"
#include "text/secrets.h"

enum { LONGEST_HEADER = 1024 };

static uint64_t key_around(mc_markdown_secrets *file, mc_str span)
{
    while (file->searched < file->text.len &&
           (!file->key.ptr || mc_str_end(file->key) < span.ptr)) {
        if (!mc_str_find(mc_str_skip(file->text, file->searched), MC_STR("PRIVATE KEY")) ||
            !mc_private_key_next(file->text, &file->searched, &file->key))
            file->searched = file->text.len;
        else
            file->key_hash = mc_hash(file->key);
    }
    if (!file->key.ptr)
        return 0;
    mc_str body = mc_str_trim(file->key);
    bool is_whole = span.ptr < file->key.ptr && mc_str_end(span) >= mc_str_end(body);
    bool is_part = mc_str_end(span) >= file->key.ptr &&
                   (span.ptr < mc_str_end(body) || (span.ptr == mc_str_end(file->key) &&
                                                    mc_str_has_prefix(span, MC_STR("-----END"))));
    return is_part && !is_whole ? file->key_hash : 0;
}

static void take_cells(mc_markdown_secrets *file, const mc_block *block, mc_record *record,
                       mc_arena *arena)
{
    if (!file->header.ptr) {
        file->header = block->body;
        return;
    }
    mc_str names = {file->header.ptr, MIN(file->header.len, LONGEST_HEADER)}, cells = block->body;
    for (mc_str name, cell; mc_str_next(&names, '|', &name) && mc_str_next(&cells, '|', &cell);)
        if (mc_may_label_secret(name))
            mc_secrets_note(&record->secrets, mc_str_trim(name), mc_str_trim(cell), arena);
}

void mc_markdown_secrets_take(mc_markdown_secrets *file, const mc_block *block, mc_record *record,
                              mc_arena *arena)
{
    record->secrets = MC_STR_NONE;
    record->private_key = key_around(file, block->span);
    if (block->type == MC_BLOCK_ROW)
        take_cells(file, block, record, arena);
    else
        file->header = MC_STR_NONE;
    if (block->type == MC_BLOCK_FRONT_MATTER || block->type == MC_BLOCK_HEADING)
        mc_secrets_note(&record->secrets, block->name, record->text, arena);
}
