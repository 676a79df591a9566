#include "analyze/scaffolding.h"

#include "text/regex.h"

#define ROLE "(?:(?:user|assistant|system): )?"
#define BOOKKEEPING "openclaw[-:][a-z:-]{1,40}(?::[\\w/-]{1,80}\\.md:\\d+:\\d+)?"
#define HEADER                                                                                     \
    "session key\\W{1,6}agent(?::[\\w+-]{1,40}){1,6}|session id\\W{1,6}[0-9a-f-]{8,36}|"           \
    "(?:conversation info|sender|replied message) \\(untrusted(?: metadata|, for context)"
#define NOTICE                                                                                     \
    "media attached(?: \\d+/\\d+)?: [\\w/.-]{1,200}(?: \\([\\w/+.-]{1,40})?|"                      \
    "to send an image back, prefer the message tool \\(media/path/filepath|"                       \
    "a new session was started via /new or /reset|pre-compaction memory flush|"                    \
    "if nothing to store, reply with no_reply|"                                                    \
    "do not mention internal steps, files, tools, or reasoning"
#define HEARTBEAT                                                                                  \
    "read heartbeat\\.md if it exists(?: \\(workspace context)?|follow it strictly|"               \
    "do not infer or repeat old tasks from prior chats|"                                           \
    "if nothing needs attention, reply heartbeat_ok|heartbeat_ok|no_reply"

/* Punctuation only: no byte of a word, in any script. */
#define MARKS "[ -/:-@\\[-`{-~]*+"

bool mc_is_scaffolding(mc_str folded)
{
    enum { LONGEST = 1024 };
    static mc_regex forms = {.expression = "^" MARKS ROLE MARKS "(?:(?:" BOOKKEEPING "|" HEADER
                                           "|" NOTICE "|" HEARTBEAT ")" MARKS ")++$"};
    mc_str match;
    return folded.len <= LONGEST && mc_regex_find(&forms, folded, &match);
}

bool mc_is_scheduled_prompt(mc_str folded)
{
    static mc_regex prompt = {.expression = "^" ROLE "\\[cron:[0-9a-f-]{8,36}[ \\]]"};
    mc_str match;
    return mc_regex_find(&prompt, folded, &match);
}
