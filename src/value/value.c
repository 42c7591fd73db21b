#include "value/value.h"

bool cxp_value_name_is_valid(const char *name)
{
    static const char *const reserved[] = {"common_type",    "common_flags", "common_preempt_count",
                                           "common_pid",     "common_tgid",  "__probe_ip",
                                           "__probe_ret_ip", "__probe_func", NULL};
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length > 0 && length <= CXP_MAX_VALUE_NAME && !name[length] && !g_ascii_isdigit(*name) &&
           !g_strv_contains(reserved, name);
}

/* Each run of other characters becomes one underscore, except at the ends. */
static GString *as_identifier(const char *text)
{
    GString *name = g_string_new(NULL);
    bool has_gap = false;
    for (const char *at = text; *at; at++) {
        bool belongs = g_ascii_isalnum(*at) || *at == '_';
        if (belongs && has_gap && name->len)
            g_string_append_c(name, '_');
        if (belongs)
            g_string_append_c(name, *at);
        has_gap = !belongs;
    }
    return !name->len || g_ascii_isdigit(*name->str) ? g_string_prepend(name, "arg") : name;
}

char *cxp_value_name_claim(GHashTable *taken, const char *wish)
{
    g_autoptr(GString) stem = as_identifier(wish);
    char *name = g_strndup(stem->str, CXP_MAX_VALUE_NAME);
    for (unsigned number = 1; g_hash_table_contains(taken, name) || !cxp_value_name_is_valid(name); number++) {
        g_autofree char *suffix = g_strdup_printf("_%u", number);
        g_free(name);
        name = g_strdup_printf("%.*s%s", CXP_MAX_VALUE_NAME - (int)strlen(suffix), stem->str, suffix);
    }
    g_hash_table_add(taken, g_strdup(name));
    return name;
}

static bool ends_with_constant(const CxpFormula *formula, CxpOperation operation, uint64_t *number)
{
    if (formula->len < 3 || cxp_formula_step(formula, formula->len - 1).operation != operation)
        return false;
    *number = cxp_formula_step(formula, formula->len - 2).number;
    return cxp_formula_step(formula, formula->len - 2).operation == CXP_OP_CONSTANT;
}

/* Makes @self the @width bits from @offset of a wider number, where the bits above them count as zeros. */
static bool take_bits(CxpValue *self, uint64_t offset, unsigned width)
{
    unsigned wanted = self->bit_size ? self->bit_size : self->size * 8U;
    if (self->bit_offset >= width)
        return false;
    if (self->bit_offset + wanted > width)
        self->is_signed = false;
    self->bit_size = (uint8_t)MIN(wanted, width - self->bit_offset);
    self->bit_offset += (uint8_t)offset;
    while (self->size * 8U < self->bit_offset + self->bit_size)
        self->size *= 2;
    return true;
}

void cxp_value_simplify(CxpValue *self)
{
    if (self->in_memory)
        return;
    unsigned end = self->bit_size ? self->bit_offset + self->bit_size : self->size * 8U;
    CxpFormula *formula = cxp_formula_narrow(self->formula, end);
    uint64_t number = 0;
    if (self->bit_size && cxp_formula_as_constant(formula, &number)) {
        cxp_formula_extract(formula, self->bit_offset, self->bit_size, self->is_signed);
        self->bit_offset = self->bit_size = 0;
    }
    if (ends_with_constant(formula, CXP_OP_AND, &number) && !(number & (number + 1)) &&
        take_bits(self, 0, (unsigned)__builtin_popcountll(number)))
        g_array_set_size(formula, formula->len - 2);
    if (ends_with_constant(formula, CXP_OP_SHIFT_RIGHT, &number) && number < 64 &&
        take_bits(self, number, 64 - (unsigned)number))
        g_array_set_size(formula, formula->len - 2);
    CxpStep last = cxp_formula_step(formula, formula->len - 1);
    if (last.operation != CXP_OP_LOAD || (last.number < self->size && !take_bits(self, 0, (unsigned)last.number * 8)))
        return;
    self->size = (uint8_t)MIN(self->size, last.number);
    self->in_memory = true;
    g_array_set_size(formula, formula->len - 1);
}

CxpFormula *cxp_value_take_number(CxpValue *self)
{
    CxpFormula *formula = g_steal_pointer(&self->formula);
    if (self->in_memory)
        cxp_formula_load(formula, self->size);
    if (self->in_memory && !self->bit_size && !self->is_signed)
        return formula;
    return cxp_formula_extract(formula, self->bit_offset, self->bit_size ? self->bit_size : self->size * 8U,
                               self->is_signed);
}

CxpValue *cxp_value_new(const char *name, const char *expression, CxpValueKind kind)
{
    CxpValue *self = g_new(CxpValue, 1);
    *self = (CxpValue){.name = g_strdup(name), .expression = g_strdup(expression), .kind = kind};
    return self;
}

CxpValue *cxp_value_copy(const CxpValue *self)
{
    CxpValue *copy = g_memdup2(self, sizeof *self);
    copy->name = g_strdup(self->name);
    copy->expression = g_strdup(self->expression);
    copy->formula = cxp_formula_copy(self->formula);
    copy->length = cxp_formula_copy(self->length);
    copy->enumerators = self->enumerators ? g_array_ref(self->enumerators) : NULL;
    copy->absence = g_strdup(self->absence);
    return copy;
}

void cxp_value_free(CxpValue *self)
{
    if (!self)
        return;
    g_free(self->name);
    g_free(self->expression);
    cxp_formula_free(self->formula);
    cxp_formula_free(self->length);
    g_clear_pointer(&self->enumerators, g_array_unref);
    g_free(self->absence);
    g_free(self);
}
