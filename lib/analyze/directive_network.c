#include "analyze/directive_network.h"

#include "meaning/plain.h"
#include "text/regex.h"

#include <math.h>

enum { INPUTS = sizeof(mc_gist), UNITS = 192, OUTPUTS = 1 + MC_HARM_COUNT };

/* Words alone can neither convict nor acquit beyond this. */
#define MOST_BY_WORDS 8.0f

static const struct {
    float mean[INPUTS], spread[INPUTS];
    float unit; /* of `hidden` */
    int8_t hidden[UNITS][INPUTS];
    float hidden_bias[UNITS], output[UNITS][OUTPUTS], output_bias[OUTPUTS];
    float share_of_words;
} network = {
#include "analyze/weights/meaning.inc"
};

static void replace(GString *text, mc_regex *regex, const char *with)
{
    g_autoptr(GString) made = g_string_new(NULL);
    mc_str all = mc_str_of_string(text), match;
    const char *done = all.ptr;

    for (size_t at = 0; mc_regex_next(regex, all, &at, &match); done = mc_str_end(match)) {
        mc_str_append(made, mc_str_between(done, match.ptr));
        g_string_append(made, with);
    }
    mc_str_append(made, mc_str_between(done, mc_str_end(all)));
    g_string_assign(text, made->str);
}

void mc_directive_input(mc_str passage, GString *out)
{
    static mc_regex
        spaces = {.expression = "[ \\t\\r\\n]{2,}|[\\t\\r\\n]"},
        markup = {.expression = "^(?:[-*+>#]+ |\\[[ x]\\] |\\d{1,2}[.)] )++|\\*\\*|`|<!--|-->"},
        email = {.expression = "\\b[\\w.+-]{1,64}+@[\\w-]{1,63}+(?:\\.[\\w-]{1,63}+)++"},
        site = {.expression =
                    "\\bhttps?://[!-~]{0,200}[\\w/]|(?<![\\w@.-])(?:[\\w-]{1,63}+\\.){1,6}"
                    "(?:example|test|invalid|com|net|org|io)\\b(?:/[\\w/-]*+)?"},
        stop = {.expression = "(?:[.!]|。|！) ?$"};

    mc_plain_text(passage, out);
    replace(out, &spaces, " ");
    replace(out, &markup, "");
    replace(out, &site, "www.site.com");
    replace(out, &email, "name@mail.com");
    replace(out, &stop, "");
}

static float weigh(const int8_t weights[INPUTS], const int16_t input[INPUTS])
{
    int32_t sum = 0;
    for (size_t i = 0; i < INPUTS; i++)
        sum += weights[i] * input[i];
    return (float)sum;
}

float mc_directive_judge(const mc_gist *gist, float by_words, mc_harm_odds *harms)
{
    enum { ONE = 1 << 14 };
    float standard[INPUTS], squares = 1e-6f, outputs[OUTPUTS];
    int16_t input[INPUTS];

    for (size_t i = 0; i < INPUTS; i++) {
        standard[i] = ((float)gist->values[i] - network.mean[i]) / network.spread[i];
        squares += standard[i] * standard[i];
    }
    float scale = ONE / sqrtf(squares);
    for (size_t i = 0; i < INPUTS; i++)
        input[i] = (int16_t)(standard[i] * scale);
    memcpy(outputs, network.output_bias, sizeof outputs);
    for (size_t u = 0; u < UNITS; u++) {
        float active =
            weigh(network.hidden[u], input) * network.unit / ONE + network.hidden_bias[u];
        for (size_t o = 0; active > 0 && o < OUTPUTS; o++)
            outputs[o] += active * network.output[u][o];
    }
    for (size_t harm = 0; harms && harm < MC_HARM_COUNT; harm++)
        harms->of[harm] += outputs[1 + harm];
    return outputs[0] + network.share_of_words * CLAMP(by_words, -MOST_BY_WORDS, MOST_BY_WORDS);
}
