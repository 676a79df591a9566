/* The tokens of many texts lie in one matrix, with no padding between them. Only attention needs
 * to know where each text ends. */
#include "meaning/encoder.h"
#include "format/json.h"
#include "meaning/blas.h"
#include "meaning/model.h"

enum { LAYERS = 12, BATCH_TOKENS = 1024, LEAST_SHARE = 96 };

typedef struct {
    mc_matrix matrix;
    const float *bias;
} dense;

typedef struct {
    const float *scale, *shift;
} norm;

typedef struct {
    dense query, key, value, mixing, widening, narrowing;
    norm after_attention, last;
} layer;

struct mc_encoder {
    mc_tokenizer *tokenizer;
    GMappedFile *file;
    const float *words, *positions, *segment;
    norm first;
    layer layers[LAYERS];
};

/* A safetensors file is the length of its header, that header in JSON, and the tensors. */
typedef struct {
    const mc_value *header;
    const char *data;
} tensors;

static const mc_value *entry_of(const tensors *all, const char *prefix, const char *name,
                                const char *part)
{
    g_autofree char *whole = g_strconcat(prefix, name, ".", part, NULL);
    return mc_value_get(all->header, whole);
}

static size_t number_in(const mc_value *entry, const char *list, size_t index)
{
    int64_t number = 0;
    mc_value_integer(mc_value_at(mc_value_get(entry, list), index), &number);
    return (size_t)number;
}

static const float *tensor_of(const tensors *all, const char *prefix, const char *name,
                              const char *part)
{
    return (const void *)(all->data +
                          number_in(entry_of(all, prefix, name, part), "data_offsets", 0));
}

static dense dense_of(const tensors *all, const char *prefix, const char *name)
{
    const mc_value *entry = entry_of(all, prefix, name, "weight");
    return (dense){{tensor_of(all, prefix, name, "weight"), number_in(entry, "shape", 0),
                    number_in(entry, "shape", 1)},
                   tensor_of(all, prefix, name, "bias")};
}

static norm norm_of(const tensors *all, const char *prefix, const char *name)
{
    return (norm){tensor_of(all, prefix, name, "weight"), tensor_of(all, prefix, name, "bias")};
}

static void find_tensors(mc_encoder *e, const tensors *all)
{
    e->words = tensor_of(all, "embeddings.", "word_embeddings", "weight");
    e->positions = tensor_of(all, "embeddings.", "position_embeddings", "weight");
    e->segment = tensor_of(all, "embeddings.", "token_type_embeddings", "weight");
    e->first = norm_of(all, "embeddings.", "LayerNorm");
    for (int i = 0; i < LAYERS; i++) {
        g_autofree char *prefix = g_strdup_printf("encoder.layer.%d.", i);
        e->layers[i] =
            (layer){.query = dense_of(all, prefix, "attention.self.query"),
                    .key = dense_of(all, prefix, "attention.self.key"),
                    .value = dense_of(all, prefix, "attention.self.value"),
                    .mixing = dense_of(all, prefix, "attention.output.dense"),
                    .after_attention = norm_of(all, prefix, "attention.output.LayerNorm"),
                    .widening = dense_of(all, prefix, "intermediate.dense"),
                    .narrowing = dense_of(all, prefix, "output.dense"),
                    .last = norm_of(all, prefix, "output.LayerNorm")};
    }
}

mc_encoder *mc_encoder_load(const char *folder, GError **error)
{
    if (G_BYTE_ORDER != G_LITTLE_ENDIAN) {
        mc_fail(error, MC_ERROR_UNSUPPORTED, "the language model needs a little-endian processor");
        return NULL;
    }
    g_autoptr(mc_encoder) e = g_new0(mc_encoder, 1);
    g_autofree char *words =
        g_build_filename(folder, mc_model_files[MC_MODEL_TOKENIZER].name, NULL);
    g_autofree char *weights =
        g_build_filename(folder, mc_model_files[MC_MODEL_WEIGHTS].name, NULL);
    if (!mc_blas_load(error) || !(e->tokenizer = mc_tokenizer_load(words, error)) ||
        !(e->file = g_mapped_file_new(weights, FALSE, error)))
        return NULL;
    const char *start = g_mapped_file_get_contents(e->file);
    uint64_t size;
    memcpy(&size, start, sizeof size);
    g_autoptr(mc_arena) arena = mc_arena_new();
    tensors all = {mc_json_parse((mc_str){start + sizeof size, size}, arena, error),
                   start + sizeof size + size};
    if (!all.header)
        return NULL;
    find_tensors(e, &all);
    return g_steal_pointer(&e);
}

void mc_encoder_free(mc_encoder *e)
{
    if (!e)
        return;
    mc_tokenizer_free(e->tokenizer);
    g_clear_pointer(&e->file, g_mapped_file_unref);
    g_free(e);
}

const mc_tokenizer *mc_encoder_tokenizer(const mc_encoder *e)
{
    return e->tokenizer;
}

typedef struct {
    size_t count;
    uint32_t ids[MC_MOST_TOKENS];
} sequence;

typedef struct {
    const mc_encoder *encoder;
    int layers;
    const sequence *sequences;
    mc_embedding *out;
    GArray *starts; /* of size_t: the first sequence of each batch, and then their number */
    int taken;      /* batches */
} work;

/* One thread's. `wide` holds the queries, keys and values, and later the inner layer. */
typedef struct {
    float state[BATCH_TOKENS * MC_WIDTH], mixed[BATCH_TOKENS * MC_WIDTH];
    float wide[BATCH_TOKENS * MC_INNER_WIDTH];
} buffers;

static size_t embed_tokens(const mc_encoder *e, const sequence *first, const sequence *end,
                           float *state)
{
    float *row = state;
    for (const sequence *s = first; s < end; s++) {
        for (size_t i = 0; i < s->count; i++, row += MC_WIDTH)
            for (size_t d = 0; d < MC_WIDTH; d++)
                row[d] =
                    e->words[(size_t)s->ids[i] * MC_WIDTH + d] + e->positions[i * MC_WIDTH + d];
    }
    size_t rows = (size_t)(row - state) / MC_WIDTH;
    mc_kernel_normalise(state, rows, e->segment, e->first.scale, e->first.shift);
    return rows;
}

static void run_layer(const layer *l, const sequence *first, const sequence *end, size_t rows,
                      buffers *b)
{
    const size_t stride = 3 * (size_t)MC_WIDTH;
    const dense *parts[] = {&l->query, &l->key, &l->value};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        mc_blas_apply(parts[i]->matrix, b->state, rows, b->wide + i * MC_WIDTH, stride, false);
    size_t at = 0;
    for (const sequence *s = first; s < end; at += s++->count)
        mc_kernel_attend(b->wide + at * stride, s->count, l->query.bias, l->value.bias,
                         b->mixed + at * MC_WIDTH);
    mc_blas_apply(l->mixing.matrix, b->mixed, rows, b->state, MC_WIDTH, true);
    mc_kernel_normalise(b->state, rows, l->mixing.bias, l->after_attention.scale,
                        l->after_attention.shift);
    mc_blas_apply(l->widening.matrix, b->state, rows, b->wide, MC_INNER_WIDTH, false);
    mc_kernel_activate(b->wide, rows, l->widening.bias);
    mc_blas_apply(l->narrowing.matrix, b->wide, rows, b->state, MC_WIDTH, true);
    mc_kernel_normalise(b->state, rows, l->narrowing.bias, l->last.scale, l->last.shift);
}

static void run_batch(const work *job, size_t from, size_t to, buffers *b)
{
    const sequence *first = job->sequences + from, *end = job->sequences + to;
    size_t rows = embed_tokens(job->encoder, first, end, b->state);
    for (int i = 0; i < job->layers; i++)
        run_layer(&job->encoder->layers[i], first, end, rows, b);
    const float *row = b->state;
    for (size_t n = from; n < to; n++) {
        size_t count = job->sequences[n].count;
        job->out[n] = (mc_embedding){0};
        for (size_t i = 0; i < count; i++, row += MC_WIDTH)
            for (size_t d = 0; d < MC_WIDTH; d++)
                job->out[n].values[d] += row[d] / (float)count;
    }
}

static gpointer run_batches(gpointer data)
{
    work *job = data;
    g_autofree buffers *b = g_new(buffers, 1);
    for (guint next; (next = (guint)g_atomic_int_add(&job->taken, 1)) + 1 < job->starts->len;)
        run_batch(job, g_array_index(job->starts, size_t, next),
                  g_array_index(job->starts, size_t, next + 1), b);
    return NULL;
}

/* Into batches of about one size, as many for each core. */
static GArray *share_out(const sequence *sequences, size_t count, size_t cores)
{
    size_t total = 0, filled = 0;
    for (size_t i = 0; i < count; i++)
        total += sequences[i].count;
    size_t rounds = total / (cores * (BATCH_TOKENS - MC_MOST_TOKENS)) + 1;
    size_t share = MAX(total / (rounds * cores) + 1, LEAST_SHARE);
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < count; filled += sequences[i++].count) {
        if (i > 0 && filled < share)
            continue;
        g_array_append_val(starts, i);
        filled = 0;
    }
    return g_array_append_val(starts, count);
}

void mc_encode(const mc_encoder *e, mc_depth depth, const mc_str *texts, size_t count,
               mc_embedding *out)
{
    g_autofree sequence *sequences = g_new(sequence, count);
    for (size_t i = 0; i < count; i++)
        sequences[i].count = mc_tokenize(e->tokenizer, texts[i], sequences[i].ids);
    guint cores = g_get_num_processors();
    g_autoptr(GArray) starts = share_out(sequences, count, cores);
    work job = {.encoder = e,
                .layers = depth == MC_DEPTH_FULL ? LAYERS : LAYERS / 2,
                .sequences = sequences,
                .out = out,
                .starts = starts};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 1; i < MIN(cores, starts->len - 1); i++)
        g_ptr_array_add(threads, g_thread_try_new("encoder", run_batches, &job, NULL));
    run_batches(&job);
    for (guint i = 0; i < threads->len; i++)
        if (threads->pdata[i])
            g_thread_join(threads->pdata[i]);
}
