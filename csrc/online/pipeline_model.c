#include "online/pipeline_model.h"

#include "base/memory.h"
#include "base/status.h"
#include "feat/pitch_plan.h"
#include "feat/plan.h"
#include "online/ivector_model.h"

/* Kaldi pastes pitch onto the features without a look at either's clock. */
static kfc_status check_pitch(const kfc_plan *features, const kfc_pitch_config *pitch, kfc_error *err) {
    const kfc_audio_config *audio = &features->audio;
    if (pitch->audio.sample_frequency != audio->sample_frequency)
        return kfc_fail(err, KFC_ERR_OPTION,
                        "the features have sample_frequency=%g, but the pitch has sample_frequency=%g; "
                        "give the pitch (online_pitch_config) the same --sample-frequency",
                        audio->sample_frequency, pitch->audio.sample_frequency);
    if ((int64_t)(audio->sample_frequency * 0.001 * pitch->frame_shift) != features->framing.shift)
        return kfc_fail(err, KFC_ERR_OPTION,
                        "the features have frame_shift=%.4g, but the pitch has frame_shift=%g; "
                        "give the pitch (online_pitch_config) the same --frame-shift",
                        1000.0 * (double)features->framing.shift / audio->sample_frequency, pitch->frame_shift);
    if (pitch->audio.waveform_scale != audio->waveform_scale)
        return kfc_fail(err, KFC_ERR_OPTION, "the features have waveform_scale=%g, but the pitch has waveform_scale=%g",
                        audio->waveform_scale, pitch->audio.waveform_scale);
    return KFC_OK;
}

static kfc_status assemble(kfc_pipeline_model *model, const kfc_pipeline_parts *parts, kfc_error *err) {
    KFC_TRY(kfc_plan_create(parts->features, 1, &model->features, err));
    model->base_dim = model->input_dim = kfc_plan_dim(model->features);
    if (parts->pitch) {
        KFC_TRY(kfc_pitch_plan_create(parts->pitch, parts->pitch_processing, &model->pitch, err));
        KFC_TRY(check_pitch(model->features, &model->pitch->config, err));
        model->input_dim += kfc_pitch_dim(model->pitch);
    }
    if (parts->global_cmvn_stats) {
        if (parts->cmvn_dim != model->input_dim)
            return kfc_fail(err, KFC_ERR_ARGUMENT,
                            "global_cmvn_stats are of dimension %zu, but the features%s have dimension %zu",
                            parts->cmvn_dim, model->pitch ? " with pitch" : "", model->input_dim);
        KFC_TRY(kfc_online_cmvn_create(parts->cmvn, parts->global_cmvn_stats, parts->cmvn_dim, &model->cmvn, err));
    }
    if ((model->ivectors = parts->ivectors) && model->ivectors->feature_dim != model->base_dim)
        return kfc_fail(err, KFC_ERR_ARGUMENT,
                        "the i-vector model takes features of dimension %zu, but these have dimension %zu; "
                        "check feature_type and its config file",
                        model->ivectors->feature_dim, model->base_dim);
    return KFC_OK;
}

kfc_status kfc_pipeline_model_create(const kfc_pipeline_parts *parts, kfc_pipeline_model **model, kfc_error *err) {
    KFC_REQUIRE(parts && model);
    *model = NULL;
    KFC_REQUIRE(parts->features && !parts->pitch == !parts->pitch_processing);
    KFC_REQUIRE(parts->global_cmvn_stats || !parts->cmvn);
    if (!(*model = KFC_NEW(kfc_pipeline_model, 1))) return kfc_out_of_memory(err);
    kfc_status status = assemble(*model, parts, err);
    if (status != KFC_OK) kfc_pipeline_model_destroy(*model), *model = NULL;
    return status;
}

void kfc_pipeline_model_destroy(kfc_pipeline_model *model) {
    if (!model) return;
    kfc_plan_destroy(model->features);
    kfc_pitch_plan_destroy(model->pitch);
    kfc_online_cmvn_destroy(model->cmvn);
    kfc_ivector_model_destroy(model->own_ivectors);
    kfc_free(model);
}

size_t kfc_pipeline_dim(const kfc_pipeline_model *model, kfc_pipeline_part part) {
    if (!model) return 0;
    switch (part) {
    case KFC_WHOLE_FRAME: return model->input_dim + kfc_ivector_dim(model->ivectors);
    case KFC_INPUT_FEATURE: return model->input_dim;
    case KFC_IVECTOR_FEATURE: return kfc_ivector_dim(model->ivectors);
    }
    return 0;
}

double kfc_pipeline_sample_rate(const kfc_pipeline_model *model) {
    return model ? model->features->audio.sample_frequency : 0;
}

size_t kfc_pipeline_frame_shift(const kfc_pipeline_model *model) {
    return model ? kfc_plan_frame_shift(model->features) : 0;
}

size_t kfc_pipeline_state_size(const kfc_pipeline_model *model, kfc_pipeline_part part) {
    if (!model) return 0;
    if (part == KFC_INPUT_FEATURE) return kfc_online_cmvn_state_size(model->cmvn);
    return part == KFC_IVECTOR_FEATURE ? kfc_ivector_state_size(model->ivectors) : 0;
}
