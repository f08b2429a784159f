cdef extern from "kaldifeat_cy/postprocess.h" nogil:
    ctypedef struct kfc_features:
        const float *values
        size_t frames, dim


cdef inline kfc_features features_of(const float[:, ::1] matrix) noexcept nogil:
    cdef kfc_features features
    features.values, features.frames, features.dim = &matrix[0, 0], matrix.shape[0], matrix.shape[1]
    return features
