/* Loading a pipeline from the flat file that `kaldifeat-cy export-model` writes. docs/online-model-file.md has the
 * format: a header, then entries that each hold one option or one array. */
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/status.h"
#include "online/pipeline_model.h"

enum { VERSION = 1, WORD = 8 };
enum { TEXT = 1, FLOATS = 2, DOUBLES = 3 }; /* the types of values */

typedef struct {
    char magic[8];
    uint64_t version, size, checksum;
} header;

typedef struct {
    char section[16], name[48];
    uint32_t type, shape[3];
} entry;

enum { MFCC, PLP, FBANK, PITCH, PROCESSING, CMVN, IVECTOR, NUM_SECTIONS };
static const struct {
    const char *name;
    const kfc_option_table *(*table)(void);
} sections[NUM_SECTIONS] = {
    {"mfcc", kfc_mfcc_options},
    {"plp", kfc_plp_options},
    {"fbank", kfc_fbank_options},
    {"pitch", kfc_pitch_options},
    {"process_pitch", kfc_process_pitch_options},
    {"cmvn", kfc_online_cmvn_options},
    {"ivector", kfc_ivector_options},
};

enum { INPUT_STATS, STATS, LDA, WEIGHTS, MEANS, VARS, PROJECTIONS, COVARIANCES, OFFSET, NUM_ARRAYS };
static const struct {
    int section;
    const char *name;
    uint32_t type;
} arrays[NUM_ARRAYS] = {
    {CMVN, "global_cmvn_stats", DOUBLES}, {IVECTOR, "global_cmvn_stats", DOUBLES}, {IVECTOR, "lda", FLOATS},
    {IVECTOR, "ubm_weights", FLOATS},     {IVECTOR, "ubm_means_invvars", FLOATS},  {IVECTOR, "ubm_inv_vars", FLOATS},
    {IVECTOR, "projections", DOUBLES},    {IVECTOR, "inv_covariances", DOUBLES},   {IVECTOR, "prior_offset", DOUBLES},
};

typedef struct {
    kfc_options *options[NUM_SECTIONS]; /* NULL for a section without entries */
    const entry *arrays[NUM_ARRAYS];
    kfc_ivector_model *ivectors;
} contents;

static const void *values_of(const entry *item) { return item + 1; }

static kfc_status check_header(const char *blob, size_t size, kfc_error *err) {
    header head = {0};
    memcpy(&head, blob, KFC_MIN(size, sizeof head));
    if (size < sizeof head || memcmp(head.magic, "KFCMODEL", sizeof head.magic) != 0)
        return kfc_fail(err, KFC_ERR_FORMAT, "this is not a model from `kaldifeat-cy export-model`");
    if (head.version != VERSION)
        return kfc_fail(err, KFC_ERR_FORMAT, "the model is in version %.0f of the format, and this library reads %d",
                        (double)head.version, VERSION);
    if (head.size != size || size % WORD)
        return kfc_fail(err, KFC_ERR_FORMAT, "the model should have %.0f bytes, but has %zu", (double)head.size, size);
    uint64_t sum = 0, word;
    for (size_t i = sizeof head; i < size; i += WORD) memcpy(&word, blob + i, WORD), sum += word;
    if (sum != head.checksum) return kfc_fail(err, KFC_ERR_FORMAT, "the model is damaged: its checksum is wrong");
    return KFC_OK;
}

/* The size of the entry at the start of `available` bytes, with its values and padding; 0 if it is malformed. */
static size_t entry_size(const entry *item, size_t available) {
    if (available < sizeof *item || item->type < TEXT || item->type > DOUBLES) return 0;
    if (item->section[sizeof item->section - 1] || item->name[sizeof item->name - 1]) return 0;
    size_t bytes = item->type == TEXT ? 1 : item->type == FLOATS ? sizeof(float) : sizeof(double);
    for (size_t i = 0; i < KFC_COUNT(item->shape); i++)
        if (__builtin_mul_overflow(bytes, item->shape[i], &bytes)) return 0;
    if (bytes == 0 || bytes > available - sizeof *item) return 0;
    if (item->type == TEXT && ((const char *)values_of(item))[bytes - 1]) return 0;
    return sizeof *item + kfc_round_up(bytes, WORD);
}

static bool has_shape(const entry *item, size_t matrices, size_t rows, size_t columns) {
    return item && item->shape[0] == matrices && item->shape[1] == rows && item->shape[2] == columns;
}

static kfc_status take_entry(contents *found, const entry *item, kfc_error *err) {
    int section = 0;
    while (section < NUM_SECTIONS && strcmp(item->section, sections[section].name) != 0) section++;
    if (section == NUM_SECTIONS)
        return kfc_fail(err, KFC_ERR_FORMAT, "the model has a section that is not known, '%s'", item->section);
    kfc_options **options = &found->options[section];
    if (!*options) KFC_TRY(kfc_options_create(sections[section].table(), options, err));
    for (size_t i = 0; i < NUM_ARRAYS; i++)
        if (arrays[i].section == section && arrays[i].type == item->type && strcmp(arrays[i].name, item->name) == 0) {
            found->arrays[i] = item;
            return KFC_OK;
        }
    if (item->type == TEXT) return kfc_options_set_text(*options, item->name, values_of(item), err);
    if (item->type == DOUBLES && has_shape(item, 1, 1, 1))
        return kfc_options_set(*options, item->name, *(const double *)values_of(item), err);
    return kfc_fail(err, KFC_ERR_FORMAT, "the model has an array that is not known, '%s'", item->name);
}

/* The dimension of some CMVN statistics; 0 if they are missing or have the wrong shape. */
static size_t stats_dim(const entry *item) {
    return item && has_shape(item, 1, 2, item->shape[2]) ? item->shape[2] - 1 : 0;
}

static kfc_status create_ivectors(contents *found, kfc_error *err) {
    const entry *const *items = found->arrays;
    for (size_t i = STATS; i < NUM_ARRAYS; i++)
        if (!items[i]) return kfc_fail(err, KFC_ERR_FORMAT, "the model lacks the array '%s'", arrays[i].name);
    size_t gaussians = items[PROJECTIONS]->shape[0], dim = items[PROJECTIONS]->shape[1];
    if (!has_shape(items[LDA], 1, dim, items[LDA]->shape[2]) || !has_shape(items[WEIGHTS], 1, 1, gaussians) ||
        !has_shape(items[MEANS], 1, gaussians, dim) || !has_shape(items[VARS], 1, gaussians, dim) ||
        !has_shape(items[COVARIANCES], 1, gaussians, dim * (dim + 1) / 2) || !has_shape(items[OFFSET], 1, 1, 1))
        return kfc_fail(err, KFC_ERR_FORMAT, "the shapes of the model's i-vector arrays disagree");
    kfc_ivector_arrays model = {.feature_dim = stats_dim(items[STATS]),
                                .lda_dim = dim,
                                .num_gaussians = gaussians,
                                .ivector_dim = items[PROJECTIONS]->shape[2],
                                .lda_columns = items[LDA]->shape[2],
                                .global_cmvn_stats = values_of(items[STATS]),
                                .lda = values_of(items[LDA]),
                                .ubm_weights = values_of(items[WEIGHTS]),
                                .ubm_means_invvars = values_of(items[MEANS]),
                                .ubm_inv_vars = values_of(items[VARS]),
                                .projections = values_of(items[PROJECTIONS]),
                                .inv_covariances = values_of(items[COVARIANCES]),
                                .prior_offset = *(const double *)values_of(items[OFFSET])};
    return kfc_ivector_model_create(found->options[IVECTOR], &model, &found->ivectors, err);
}

static kfc_status load(const char *blob, size_t size, contents *found, kfc_pipeline_model **model, kfc_error *err) {
    for (size_t at = sizeof(header), step; at < size; at += step) {
        const entry *item = (const entry *)(blob + at);
        if (!(step = entry_size(item, size - at)))
            return kfc_fail(err, KFC_ERR_FORMAT, "the model's entry at byte %zu is malformed", at);
        KFC_TRY(take_entry(found, item, err));
    }
    kfc_options *const *options = found->options;
    const entry *stats = found->arrays[INPUT_STATS];
    if (!!options[MFCC] + !!options[PLP] + !!options[FBANK] != 1)
        return kfc_fail(err, KFC_ERR_FORMAT, "the model must have one of the sections mfcc, plp and fbank");
    if (options[IVECTOR]) KFC_TRY(create_ivectors(found, err));
    kfc_pipeline_parts parts = {.features = options[options[MFCC]  ? MFCC
                                                    : options[PLP] ? PLP
                                                                   : FBANK],
                                .pitch = options[PITCH],
                                .pitch_processing = options[PROCESSING],
                                .cmvn = options[CMVN],
                                .global_cmvn_stats = stats ? values_of(stats) : NULL,
                                .cmvn_dim = stats_dim(stats),
                                .ivectors = found->ivectors};
    return kfc_pipeline_model_create(&parts, model, err);
}

kfc_status kfc_pipeline_model_load(const void *blob, size_t size, kfc_pipeline_model **model, kfc_error *err) {
    KFC_REQUIRE(blob && model);
    *model = NULL;
    KFC_TRY(check_header(blob, size, err));
    void *aligned = NULL; /* the arrays are used where they lie */
    if ((uintptr_t)blob % WORD) {
        if (!(aligned = kfc_malloc(size, 1))) return kfc_out_of_memory(err);
        blob = memcpy(aligned, blob, size);
    }
    contents found = {0};
    kfc_status status = load(blob, size, &found, model, err);
    if (status == KFC_OK)
        (*model)->own_ivectors = found.ivectors;
    else
        kfc_ivector_model_destroy(found.ivectors);
    for (size_t i = 0; i < NUM_SECTIONS; i++) kfc_options_destroy(found.options[i]);
    kfc_free(aligned);
    return status;
}
