cdef extern from "kaldifeat_cy/options.h" nogil:
    ctypedef enum kfc_status:
        KFC_OK
        KFC_ERR_OPTION
        KFC_ERR_RANGE
        KFC_ERR_FORMAT
        KFC_ERR_MEMORY

    ctypedef struct kfc_error:
        char message[512]

    ctypedef enum kfc_sample_type:
        KFC_FLOAT32
        KFC_INT16

    ctypedef struct kfc_wave:
        const void *samples
        size_t count
        kfc_sample_type type

    ctypedef struct kfc_option_table
    ctypedef struct kfc_options


cdef int check(kfc_status status, const kfc_error *err) except -1


cdef class OptionTable:
    cdef const kfc_option_table *ptr


cdef OptionTable wrap_table(const kfc_option_table *table)


cdef class NativeOptions:
    cdef kfc_options *ptr


cdef class Wave:
    cdef Py_buffer view
    cdef kfc_wave wave


cdef class Floats:
    cdef Py_buffer view
    cdef object array
    cdef float *data
    cdef size_t size

    @staticmethod
    cdef Floats allocate(tuple shape)
