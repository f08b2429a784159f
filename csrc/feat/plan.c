/* From options to the data that the kernel runs on. */
#include "feat/plan.h"

#include <math.h>
#include <string.h>

#include "base/constants.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "base/status.h"
#include "feat/fft.h"
#include "feat/mel.h"

/* One struct serves every kind of feature. Fields outside a kind's table are zero. */
typedef struct {
    kfc_audio_config audio;
    kfc_frame_config frame;
    kfc_mel_config mel;
    bool use_energy, raw_energy, htk_compat, use_log_fbank, use_power, return_raw_fft;
    float energy_floor, cepstral_lifter;
    int32_t num_ceps;
    struct plp_config {
        int32_t lpc_order, cepstral_lifter;
        float compress_factor, cepstral_scale;
    } plp;
} config;

static const kfc_option_row energy_rows[] = {
    KFC_BOOL(config, raw_energy, true, "Measure the energy before pre-emphasis and window, not after"),
    KFC_FLOAT(config, energy_floor, 0, -FLT_MAX, FLT_MAX, "Least value of that energy, before the log; 0 for none"),
    {0},
};
static const kfc_option_row fbank_rows[] = {
    KFC_BOOL(config, use_energy, false, "Add the log energy as a first column"),
    KFC_BOOL(config, htk_compat, false, "Put the energy last"),
    KFC_BOOL(config, use_log_fbank, true, "Take the log of each filter's output"),
    KFC_BOOL(config, use_power, true, "Filter the power spectrum; if false, the magnitude"),
    {0},
};
static const kfc_option_row cepstral_rows[] = {
    KFC_INT(config, num_ceps, 13, 1, KFC_MAX_MEL_BINS, "Number of cepstra, C0 included"),
    KFC_BOOL(config, use_energy, true, "Replace C0 with the log energy"),
    KFC_BOOL(config, htk_compat, false, "Put the energy or C0 last; in MFCC, multiply that C0 by the root of 2"),
    {0},
};
#define LIFTER_HELP "Width of the sine lifter that scales the cepstra; 0 for none"
static const kfc_option_row mfcc_rows[] = {KFC_FLOAT(config, cepstral_lifter, 22, -1e6, 1e6, LIFTER_HELP), {0}};
static const kfc_option_row plp_rows[] = {
    KFC_INT(struct plp_config, cepstral_lifter, 22, -1e6, 1e6, LIFTER_HELP),
    KFC_INT(struct plp_config, lpc_order, 12, 1, 100, "Order of the linear predictor"),
    KFC_FLOAT(struct plp_config, compress_factor, 0.33333, KFC_POSITIVE, 1, "Exponent from intensity to loudness"),
    KFC_FLOAT(struct plp_config, cepstral_scale, 1, -1e6, 1e6, "Factor on all cepstra"),
    {0},
};
static const kfc_option_row spectrogram_rows[] = {
    KFC_BOOL(config, return_raw_fft, false, "Give the FFT itself, packed as DC, Nyquist, re 1, im 1, re 2 and so on"),
    {0},
};
static const kfc_option_row whisper_rows[] = {
    KFC_INT(kfc_mel_config, num_mel_bins, 80, 3, KFC_MAX_MEL_BINS, "Number of mel filters: 80, or 128 for large-v3"),
    {0},
};

#define AT(part) offsetof(config, part)
#define FRAME_GROUPS {kfc_audio_rows, AT(audio)}, {kfc_frame_rows, AT(frame)}, {energy_rows, 0}
#define MEL_GROUPS                                                                                                     \
    FRAME_GROUPS, { kfc_mel_rows, AT(mel) }
static const kfc_option_table fbank_table = {"fbank", sizeof(config), {MEL_GROUPS, {fbank_rows, 0}}};
static const kfc_option_table mfcc_table = {"mfcc", sizeof(config), {MEL_GROUPS, {cepstral_rows, 0}, {mfcc_rows, 0}}};
static const kfc_option_table plp_table = {
    "plp", sizeof(config), {MEL_GROUPS, {cepstral_rows, 0}, {plp_rows, AT(plp)}}};
static const kfc_option_table spectrogram_table = {
    "spectrogram", sizeof(config), {FRAME_GROUPS, {spectrogram_rows, 0}}};
static const kfc_option_table whisper_table = {
    "whisper", sizeof(config), {{kfc_unit_audio_rows, AT(audio)}, {whisper_rows, AT(mel)}}};

const kfc_option_table *kfc_fbank_options(void) { return &fbank_table; }
const kfc_option_table *kfc_mfcc_options(void) { return &mfcc_table; }
const kfc_option_table *kfc_plp_options(void) { return &plp_table; }
const kfc_option_table *kfc_spectrogram_options(void) { return &spectrogram_table; }
const kfc_option_table *kfc_whisper_options(void) { return &whisper_table; }

/* Everything up to the spectrum, and the energy column. */
static kfc_status plan_frames(kfc_plan *plan, const config *c, bool periodic_window, kfc_error *err) {
    KFC_TRY(kfc_framing_init(&plan->framing, &c->frame, c->audio.sample_frequency, err));
    kfc_recipe *recipe = &plan->recipe;
    size_t length = recipe->frame_length = (size_t)plan->framing.length, padded = 1;
    while (padded < length) padded *= 2;
    recipe->window = KFC_NEW(float, length + 3);
    if (!recipe->window || !kfc_fft_init(&recipe->fft, c->frame.round_to_power_of_two ? padded : length))
        return kfc_out_of_memory(err);
    recipe->scale = c->audio.waveform_scale;
    kfc_fill_window(&c->frame, length, periodic_window ? length : length - 1, recipe->scale, recipe->window);
    recipe->dither = c->frame.dither / recipe->scale;
    recipe->remove_dc = c->frame.remove_dc_offset;
    recipe->preemphasis = c->frame.preemphasis_coefficient;

    recipe->energy = !c->use_energy ? KFC_NO_ENERGY : c->raw_energy ? KFC_RAW_ENERGY : KFC_WINDOWED_ENERGY;
    recipe->windowed_energy_floor = recipe->mel_floor = FLT_EPSILON;
    recipe->log_energy_floor = c->energy_floor > 0 ? logf(c->energy_floor) : -FLT_MAX;
    recipe->first_column_last = c->htk_compat;
    return KFC_OK;
}

static kfc_status plan_filters(kfc_plan *plan, const config *c, float warp, float *centres, kfc_error *err) {
    KFC_TRY(plan_frames(plan, c, false, err));
    kfc_recipe *recipe = &plan->recipe;
    return kfc_mel_init_kaldi(&recipe->mel, &c->mel, c->audio.sample_frequency, warp, &recipe->fft, centres, err);
}

static bool allocate_cosines(kfc_cosines *cosines, size_t rows, size_t columns) {
    *cosines = (kfc_cosines){rows, columns, KFC_NEW(float, kfc_round_up(rows, KFC_COSINE_BLOCK) * (columns + 1) / 2)};
    return cosines->weights;
}

/* For a column in the first half. The middle one of an odd number is added to itself, so it weighs half. */
static void set_cosine(kfc_cosines *cosines, size_t row, size_t column, double weight) {
    size_t place = row / KFC_COSINE_BLOCK * ((cosines->columns + 1) / 2) + column;
    if (2 * column + 1 == cosines->columns) weight /= 2;
    cosines->weights[place * KFC_COSINE_BLOCK + row % KFC_COSINE_BLOCK] = (float)weight;
}

static double lifter(size_t index, double width) {
    return width == 0 ? 1 : 1 + 0.5 * width * sin(KFC_PI * (double)index / width);
}

static kfc_status plan_fbank(kfc_plan *plan, config *c, float warp, kfc_error *err) {
    c->htk_compat &= c->use_energy;
    kfc_recipe *recipe = &plan->recipe;
    recipe->feature = KFC_FBANK;
    recipe->dim = (size_t)c->mel.num_mel_bins + c->use_energy;
    recipe->magnitude = !c->use_power;
    recipe->logarithm = c->use_log_fbank;
    return plan_filters(plan, c, warp, NULL, err);
}

static kfc_status plan_mfcc(kfc_plan *plan, config *c, float warp, kfc_error *err) {
    if (c->num_ceps > c->mel.num_mel_bins)
        return kfc_fail(err, KFC_ERR_OPTION, "num_ceps=%d is above num_mel_bins=%d; use 1 to %d, or more filters",
                        (int)c->num_ceps, (int)c->mel.num_mel_bins, (int)c->mel.num_mel_bins);
    KFC_TRY(plan_filters(plan, c, warp, NULL, err));
    kfc_recipe *recipe = &plan->recipe;
    recipe->feature = KFC_MFCC;
    recipe->dim = (size_t)c->num_ceps;
    size_t filters = recipe->mel.num_filters;
    if (!allocate_cosines(&recipe->cosines, recipe->dim, filters)) return kfc_out_of_memory(err);
    for (size_t row = 0; row < recipe->dim; row++) {
        /* The orthonormal DCT-II; HTK's lacks the smaller factor on the first row. */
        double scale = sqrt((row || c->htk_compat ? 2.0 : 1.0) / (double)filters) * lifter(row, c->cepstral_lifter);
        for (size_t j = 0; 2 * j < filters; j++)
            set_cosine(&recipe->cosines, row, j, scale * cos(KFC_PI * (double)(row * (2 * j + 1)) / (2.0 * filters)));
    }
    return KFC_OK;
}

static kfc_status plan_plp(kfc_plan *plan, config *c, float warp, kfc_error *err) {
    int order = c->plp.lpc_order, filters = c->mel.num_mel_bins;
    if (c->num_ceps > order + 1)
        return kfc_fail(err, KFC_ERR_OPTION, "num_ceps=%d is above lpc_order=%d plus one; use 1 to %d",
                        (int)c->num_ceps, order, order + 1);
    if (order > 2 * filters + 1) /* the spectrum has only 2 * filters + 2 points */
        return kfc_fail(err, KFC_ERR_OPTION, "lpc_order=%d is more than num_mel_bins=%d can determine; use 1 to %d",
                        order, filters, 2 * filters + 1);
    kfc_recipe *recipe = &plan->recipe;
    recipe->feature = KFC_PLP;
    recipe->dim = (size_t)c->num_ceps;
    recipe->compression = c->plp.compress_factor;
    recipe->loudness = KFC_NEW(float, filters);
    recipe->cepstral_scales = KFC_NEW(float, recipe->dim);
    if (!recipe->loudness || !recipe->cepstral_scales || !allocate_cosines(&recipe->cosines, order + 1, filters))
        return kfc_out_of_memory(err);
    KFC_TRY(plan_filters(plan, c, warp, recipe->loudness, err));
    recipe->windowed_energy_floor = FLT_MIN;

    for (int i = 0; i < filters; i++) { /* Hermansky's equal-loudness curve, at each filter's centre */
        double square = (double)recipe->loudness[i] * recipe->loudness[i], rise = square / (square + 1.6e5);
        recipe->loudness[i] = (float)(rise * rise * (square + 1.44e6) / (square + 9.61e6));
    }
    /* The inverse DFT of an even spectrum, in which the end filters also stand for 0 Hz and the Nyquist frequency. */
    for (int lag = 0; lag <= order; lag++)
        for (int j = 0; 2 * j < filters; j++)
            set_cosine(&recipe->cosines, lag, j,
                       (cos(KFC_PI * lag * (j + 1) / (filters + 1)) + (j == 0 ? 0.5 : 0)) / (filters + 1));
    for (size_t i = 0; i < recipe->dim; i++)
        recipe->cepstral_scales[i] = (float)(lifter(i, c->plp.cepstral_lifter) * c->plp.cepstral_scale);
    return KFC_OK;
}

static kfc_status plan_spectrogram(kfc_plan *plan, config *c, float warp, kfc_error *err) {
    (void)warp;
    c->use_energy = !c->return_raw_fft;
    KFC_TRY(plan_frames(plan, c, false, err));
    kfc_recipe *recipe = &plan->recipe;
    recipe->feature = c->return_raw_fft ? KFC_RAW_FFT : KFC_SPECTROGRAM;
    recipe->dim = c->return_raw_fft ? recipe->fft.length : recipe->fft.length / 2 + 1;
    return KFC_OK;
}

static kfc_status plan_whisper(kfc_plan *plan, config *c, float warp, kfc_error *err) {
    if (warp != 1) return kfc_fail(err, KFC_ERR_OPTION, "vtln_warp=%g: Whisper's filters cannot be warped", warp);
    c->frame = (kfc_frame_config){.frame_length = 25, .frame_shift = 10, .window_type = "hanning"};
    KFC_TRY(plan_frames(plan, c, true, err));
    plan->framing = (kfc_framing){plan->framing.length, plan->framing.shift, -plan->framing.length / 2, 0, false};
    kfc_recipe *recipe = &plan->recipe;
    recipe->feature = KFC_FBANK;
    recipe->dim = (size_t)c->mel.num_mel_bins;
    recipe->logarithm = recipe->decimal = true;
    recipe->mel_floor = 1e-10f;
    return kfc_mel_init_slaney(&recipe->mel, recipe->dim, c->audio.sample_frequency, &recipe->fft, err);
}

static kfc_status fill_plan(kfc_plan *plan, const kfc_options *options, float warp, kfc_error *err) {
    static const struct {
        const kfc_option_table *table;
        kfc_status (*plan)(kfc_plan *, config *, float, kfc_error *);
    } kinds[] = {{&fbank_table, plan_fbank},
                 {&mfcc_table, plan_mfcc},
                 {&plp_table, plan_plp},
                 {&spectrogram_table, plan_spectrogram},
                 {&whisper_table, plan_whisper}};
    config c;
    size_t kind = 0;
    while (kfc_options_read(options, kinds[kind].table, &c, NULL) != KFC_OK)
        if (++kind == KFC_COUNT(kinds))
            return kfc_fail(err, KFC_ERR_ARGUMENT, "options for %s do not describe a spectral feature",
                            kfc_options_table(options)->name);
    if (!(warp > 0 && warp <= FLT_MAX))
        return kfc_fail(err, KFC_ERR_OPTION, "vtln_warp=%g is out of range; use a factor above 0, usually 0.8 to 1.25",
                        warp);
    kfc_level level;
    KFC_TRY(kfc_choose_level(&level, err));
    plan->kernels = kfc_spectral_kernels_for(level);
    plan->audio = c.audio;
    KFC_TRY(kinds[kind].plan(plan, &c, warp, err));
    kfc_recipe *recipe = &plan->recipe;
    size_t widest = KFC_MAX(recipe->dim, KFC_MAX(recipe->mel.num_filters, recipe->cosines.rows));
    recipe->row_vectors = widest + KFC_COSINE_BLOCK;
    return KFC_OK;
}

kfc_status kfc_plan_create(const kfc_options *options, float vtln_warp, kfc_plan **plan, kfc_error *err) {
    KFC_REQUIRE(options && plan);
    if (!(*plan = KFC_NEW(kfc_plan, 1))) return kfc_out_of_memory(err);
    kfc_status status = fill_plan(*plan, options, vtln_warp, err);
    if (status != KFC_OK) {
        kfc_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void kfc_plan_destroy(kfc_plan *plan) {
    if (!plan) return;
    kfc_fft_release(&plan->recipe.fft);
    kfc_mel_release(&plan->recipe.mel);
    kfc_free(plan->recipe.window);
    kfc_free(plan->recipe.cosines.weights);
    kfc_free(plan->recipe.loudness);
    kfc_free(plan->recipe.cepstral_scales);
    kfc_free(plan);
}

size_t kfc_plan_dim(const kfc_plan *plan) { return plan ? plan->recipe.dim : 0; }
size_t kfc_plan_frame_length(const kfc_plan *plan) { return plan ? plan->recipe.frame_length : 0; }
size_t kfc_plan_frame_shift(const kfc_plan *plan) { return plan ? (size_t)plan->framing.shift : 0; }
size_t kfc_plan_fft_length(const kfc_plan *plan) { return plan ? plan->recipe.fft.length : 0; }
size_t kfc_plan_num_filters(const kfc_plan *plan) { return plan ? plan->recipe.mel.num_filters : 0; }

size_t kfc_plan_num_frames(const kfc_plan *plan, size_t num_samples) {
    return plan && num_samples <= PTRDIFF_MAX / 2 ? (size_t)kfc_count_frames(&plan->framing, num_samples, true) : 0;
}

size_t kfc_plan_frame_cost(const kfc_plan *plan) {
    enum { PRODUCTS_PER_POINT = 32 };
    if (!plan) return 0;
    const kfc_recipe *recipe = &plan->recipe;
    size_t cost = recipe->fft.length + recipe->cosines.rows * recipe->cosines.columns / PRODUCTS_PER_POINT;
    for (size_t i = 0; i < recipe->fft.num_passes; i++) /* a large prime is transformed by the definition */
        cost += recipe->fft.passes[i].radix / PRODUCTS_PER_POINT * 4 * recipe->fft.length;
    return cost;
}

size_t kfc_plan_filter(const kfc_plan *plan, size_t filter, size_t *first_bin, float *weights, size_t capacity) {
    if (filter >= kfc_plan_num_filters(plan)) return 0;
    const kfc_mel_bank *bank = &plan->recipe.mel;
    size_t begin = filter ? bank->ends[filter - 1] : 0, peak = bank->ends[filter], end = bank->ends[filter + 1];
    while (end > peak && bank->taps[end - 1].falling == 0) end--;
    if (first_bin) *first_bin = bank->first_bin + begin;
    for (size_t tap = begin; weights && tap < end && tap - begin < capacity; tap++)
        weights[tap - begin] = tap < peak ? bank->taps[tap].rising : bank->taps[tap].falling;
    return end - begin;
}
