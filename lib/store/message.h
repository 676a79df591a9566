/* Tool calls and their results, as models' APIs and agent frameworks write them. A model's API
 * refuses a conversation in which a call has no result, or a result no call. So such a message is
 * never taken out: it keeps its ids, and a notice stands for all that it said. */
#pragma once
#include "format/value.h"

/* The text that stands in the place of a paired message. */
#define MC_NOTICE_TEXT "[Removed from this conversation.]"
#define MC_NOTICE MC_STR(MC_NOTICE_TEXT)
/* In a note, the record's ref and "]" follow this, so that each notice is a record of its own. */
#define MC_NOTICE_OF "[Removed by memcase: "
/* In a narrow column: this, as much of the ref's digits as fits, and "]". */
#define MC_NOTICE_SHORT "[gone "
enum { MC_NOTICE_FEWEST_DIGITS = 5, MC_NOTICE_MOST_DIGITS = 16 };
/* Where JSON stood, as in a call's arguments, JSON must stand. */
#define MC_NOTICE_JSON "{\"notice\":\"" MC_NOTICE_TEXT "\"}"

/* Whether `text` is nothing but the notice, which a message of several parts repeats. */
bool mc_is_notice(mc_str text);

/* Whether `value` is a tool call, a result, or a message or row that is made of such. */
bool mc_message_is_paired(const mc_value *value, mc_arena *arena);

/* Whether `value` is a tool's message as Ollama, LlamaIndex, Semantic Kernel and Haystack save it.
 * Its id may be anywhere, or nowhere, and all its parts are paired. */
bool mc_message_is_from_tool(const mc_value *value);

/* Whether a table of this name, such as tool_results, has a call or a result in each row. */
bool mc_message_is_tool_table(mc_str name);

/* Whether the notice is all of a call's arguments. */
bool mc_call_is_blank(const mc_value *call);

/* Says that `node` is to become `with`, which lives in the arena. */
typedef void (*mc_replace_fn)(const mc_value *node, const mc_value *with, void *data);

/* Calls `replace`, in the order of the tree and never within a replaced node, for all in `value`
 * that must give way to the notice: content, arguments and any other prose. Returns false, having
 * called nothing, if no paired message is in it. */
bool mc_message_blank(const mc_value *value, mc_arena *arena, mc_replace_fn replace, void *data);

/* An mc_replace_fn for parsed JSON, whose `data` is its mc_splices. */
void mc_message_splice(const mc_value *node, const mc_value *with, void *splices);
/* One for a tree that may be changed in place. */
void mc_message_overwrite(const mc_value *node, const mc_value *with, void *unused);
