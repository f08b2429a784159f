#include "base/options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"

struct kfc_options {
    const kfc_option_table *table;
    char values[]; /* the table's struct; read and written through memcpy alone */
};

/* Row number `index`, with its offset counted from the start of the table's struct. */
static const kfc_option *row_at(const kfc_option_table *table, size_t index, size_t *offset) {
    for (size_t group = 0; group < KFC_COUNT(table->groups) && table->groups[group].rows; group++)
        for (const kfc_option_row *row = table->groups[group].rows; row->option.name; row++)
            if (index-- == 0) {
                *offset = table->groups[group].offset + row->offset;
                return &row->option;
            }
    return NULL;
}

const kfc_option *kfc_option_at(const kfc_option_table *table, size_t index) {
    size_t offset;
    return table ? row_at(table, index, &offset) : NULL;
}

static void describe_range(const kfc_option *option, char *text, size_t size) {
    bool whole = option->type == KFC_OPTION_INT;
    if (option->type == KFC_OPTION_BOOL)
        snprintf(text, size, "true or false");
    else if (option->min == KFC_POSITIVE)
        snprintf(text, size, "a number above 0, up to %g", option->max);
    else if (whole)
        snprintf(text, size, "an integer from %.0f to %.0f", option->min, option->max);
    else
        snprintf(text, size, "a number from %g to %g", option->min, option->max);
}

kfc_status kfc_option_check(const kfc_option *option, double value, kfc_error *err) {
    KFC_REQUIRE(option);
    if (option->type == KFC_OPTION_TEXT)
        return kfc_fail(err, KFC_ERR_OPTION, "%s takes text, not the number %g", option->name, value);
    if (value >= option->min && value <= option->max && (option->type == KFC_OPTION_FLOAT || value == floor(value)))
        return KFC_OK;
    char range[128];
    describe_range(option, range, sizeof range);
    return kfc_fail(err, KFC_ERR_OPTION, "%s=%.12g is out of range; use %s", option->name, value, range);
}

static bool is_choice(const char *choices, const char *value) {
    for (size_t length; *choices; choices += length + (choices[length] == ' ')) {
        length = strcspn(choices, " ");
        if (length == strlen(value) && memcmp(choices, value, length) == 0) return true;
    }
    return false;
}

kfc_status kfc_option_check_text(const kfc_option *option, const char *value, kfc_error *err) {
    KFC_REQUIRE(option && value);
    if (option->type != KFC_OPTION_TEXT)
        return kfc_fail(err, KFC_ERR_OPTION, "%s takes a number, not the text '%.80s'", option->name, value);
    if (option->choices && !is_choice(option->choices, value))
        return kfc_fail(err, KFC_ERR_OPTION, "%s='%.80s' is not known; use one of: %s", option->name, value,
                        option->choices);
    return KFC_OK;
}

static void store(const kfc_option *option, char *field, double number, const char *text) {
    switch (option->type) {
    case KFC_OPTION_BOOL: memcpy(field, &(bool){number != 0}, sizeof(bool)); break;
    case KFC_OPTION_INT: memcpy(field, &(int32_t){(int32_t)number}, sizeof(int32_t)); break;
    case KFC_OPTION_FLOAT: memcpy(field, &(float){(float)number}, sizeof(float)); break;
    case KFC_OPTION_TEXT: snprintf(field, sizeof(kfc_text), "%s", text); break;
    }
}

static void store_defaults(const kfc_option_table *table, char *values) {
    memset(values, 0, table->size);
    const kfc_option *option;
    for (size_t i = 0, offset; (option = row_at(table, i, &offset)); i++)
        store(option, values + offset, option->number, option->text);
}

kfc_status kfc_options_create(const kfc_option_table *table, kfc_options **options, kfc_error *err) {
    KFC_REQUIRE(table && options);
    if (!(*options = kfc_malloc(1, sizeof(kfc_options) + table->size))) return kfc_out_of_memory(err);
    (*options)->table = table;
    store_defaults(table, (*options)->values);
    return KFC_OK;
}

void kfc_options_destroy(kfc_options *options) { kfc_free(options); }

static bool same_name(const char *declared, const char *given) {
    while (*declared && *declared == (*given == '-' ? '_' : *given)) declared++, given++;
    return !*declared && !*given;
}

static kfc_status set(kfc_options *options, const char *name, double number, const char *text, kfc_error *err) {
    const kfc_option *option;
    for (size_t i = 0, offset; (option = row_at(options->table, i, &offset)); i++) {
        if (!same_name(option->name, name)) continue;
        KFC_TRY(text ? kfc_option_check_text(option, text, err) : kfc_option_check(option, number, err));
        if (text && strlen(text) >= sizeof(kfc_text))
            return kfc_fail(err, KFC_ERR_OPTION, "%s is longer than %zu bytes", option->name, sizeof(kfc_text) - 1);
        store(option, options->values + offset, number, text ? text : "");
        return KFC_OK;
    }
    return kfc_fail(err, KFC_ERR_OPTION, "%s has no option '%.80s'", options->table->name, name);
}

kfc_status kfc_options_set(kfc_options *options, const char *name, double value, kfc_error *err) {
    KFC_REQUIRE(options && name);
    return set(options, name, value, NULL, err);
}

kfc_status kfc_options_set_text(kfc_options *options, const char *name, const char *value, kfc_error *err) {
    KFC_REQUIRE(options && name && value);
    return set(options, name, 0, value, err);
}

const kfc_option_table *kfc_options_table(const kfc_options *options) { return options->table; }

kfc_status kfc_options_read(const kfc_options *options, const kfc_option_table *table, void *config, kfc_error *err) {
    if (!options)
        store_defaults(table, config);
    else if (strcmp(options->table->name, table->name) == 0) /* not by address: a process may hold two libraries */
        memcpy(config, options->values, table->size);
    else
        return kfc_fail(err, KFC_ERR_ARGUMENT, "options for %s were given where those for %s are needed",
                        options->table->name, table->name);
    return KFC_OK;
}
