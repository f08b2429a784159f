/* The inside of a pipeline's model. */
#ifndef KFC_ONLINE_PIPELINE_MODEL_H
#define KFC_ONLINE_PIPELINE_MODEL_H

#include "kaldifeat_cy/online_cmvn.h"
#include "kaldifeat_cy/pipeline.h"
#include "kaldifeat_cy/pitch.h"
#include "kaldifeat_cy/spectral.h"

struct kfc_pipeline_model {
    kfc_plan *features;
    kfc_pitch_plan *pitch;
    kfc_online_cmvn *cmvn; /* never fed: each stream opens its own from it */
    const kfc_ivector_model *ivectors;
    kfc_ivector_model *own_ivectors; /* the same, if they came from a blob */
    size_t base_dim, input_dim;
};

#endif
