/* Options are set by name, so a release that adds one breaks no compiled program. */
#ifndef KALDIFEAT_CY_OPTIONS_H
#define KALDIFEAT_CY_OPTIONS_H

#include "base.h"

KFC_BEGIN_DECLS

typedef enum kfc_option_type {
    KFC_OPTION_BOOL = 0,
    KFC_OPTION_INT = 1,
    KFC_OPTION_FLOAT = 2, /* held in single precision, as in Kaldi */
    KFC_OPTION_TEXT = 3
} kfc_option_type;

/* The description of one option. */
typedef struct kfc_option {
    const char *name; /* Kaldi's, with underscores */
    kfc_option_type type;
    double number;       /* the default, unless the type is text */
    double min, max;     /* inclusive */
    const char *text;    /* the default of a text option */
    const char *choices; /* its legal values, separated by spaces; NULL if any text will do */
    const char *help;
} kfc_option;

/* The options of one kind of object, from a function such as kfc_fbank_options(). Tables are static. */
typedef struct kfc_option_table kfc_option_table;

/* A value for each option in a table. One thread at a time may change it. Objects copy what they need from it. */
typedef struct kfc_options kfc_options;

/* Option number `index` of `table`, or NULL past the last. */
KFC_API const kfc_option *kfc_option_at(const kfc_option_table *table, size_t index);

/* Check a value against a description. Both return KFC_OK, KFC_ERR_ARGUMENT or KFC_ERR_OPTION. */
KFC_API kfc_status kfc_option_check(const kfc_option *option, double value, kfc_error *err);
KFC_API kfc_status kfc_option_check_text(const kfc_option *option, const char *value, kfc_error *err);

/* The defaults of `table`, which the caller destroys. Returns KFC_OK, KFC_ERR_ARGUMENT or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_options_create(const kfc_option_table *table, kfc_options **options, kfc_error *err);
KFC_API void kfc_options_destroy(kfc_options *options); /* NULL is allowed, here and in every destroy function */

/* Set a number, a boolean (0 or 1) or a text. In `name`, '-' and '_' are alike.
 * Both return KFC_OK, KFC_ERR_ARGUMENT, or KFC_ERR_OPTION with the old value kept.
 * Limits that involve several options are checked when an object is created. */
KFC_API kfc_status kfc_options_set(kfc_options *options, const char *name, double value, kfc_error *err);
KFC_API kfc_status kfc_options_set_text(kfc_options *options, const char *name, const char *value, kfc_error *err);

KFC_END_DECLS
#endif
