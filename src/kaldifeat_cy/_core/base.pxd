from kaldifeat_cy.capi cimport kfc_error, kfc_option_table, kfc_options, kfc_status, kfc_wave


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
