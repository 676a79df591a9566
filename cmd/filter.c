#include "cmd/filter.h"
#include "cmd/options.h"
#include "report/lines.h"

bool mc_cli_filter(mc_typed_filter *typed, GError **error)
{
    return mc_option_time("--since", typed->since, &typed->filter.since, error) &&
           mc_option_time("--until", typed->until, &typed->filter.until, error);
}

void mc_append_filter(GString *command, const mc_filter *filter)
{
    const char *const options[][2] = {{"--store", filter->store},
                                      {"--tenant", filter->tenant},
                                      {"--owner", filter->owner},
                                      {"--source", filter->source}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i][1])
            mc_append_option(command, options[i][0], options[i][1]);
}
