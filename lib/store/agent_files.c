#include "store/agent_files.h"
#include "text/regex.h"

#define AGENTS                                                                                     \
    "(?:\\.(?:claude|codex|agents|gemini|qwen|cursor|windsurf|codeium|copilot|github|roo|"         \
    "kilocode|"                                                                                    \
    "serena|hermes|openclaw[^/]*|opencode|pi)|\\.config/opencode|Cline)"

static bool matches(mc_regex *regex, const char *location)
{
    mc_str group;
    return mc_regex_find(regex, mc_str_of(location), &group);
}

bool mc_in_agent_folder(const char *location)
{
    static mc_regex folder = {.expression = "/(" AGENTS
                                            "|\\.clinerules|skills|memory-bank|cline_docs)(?:/|$)"};
    return matches(&folder, location);
}

bool mc_in_loaded_folder(const char *location)
{
    static mc_regex folder = {.expression = "/(\\.clinerules|" AGENTS
                                            "/(?:[Rr]ules|skills?|agents?|commands?|output-styles|"
                                            "instructions|prompts|[Ww]orkflows))/"};
    return matches(&folder, location);
}

bool mc_is_credential_file(const char *location)
{
    static mc_regex name = {
        .expression =
            "(?i)/(?![^/]*\\.md[cx]?$)(\\.env(?:rc|\\.[^/]*)?|[^/]*\\.(?:env|pem|key|p12|pfx)|"
            "\\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)|id_(?:rsa|dsa|ecdsa|ed25519)|"
            "(?:[^/]*[._-])?(?:credentials?|creds|secrets?|passwords?|api[_-]?keys?)"
            "(?:\\.(?:json|ya?ml|toml|ini|txt))?|"
            "(?:auth|token|client_secret[^/]*|service[_-]account[^/]*)\\.json)$"};
    return matches(&name, location);
}
