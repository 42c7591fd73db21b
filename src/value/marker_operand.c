#include "value/marker_operand.h"
#include "base/error.h"
#include "value/argument.h"
#include "value/globals.h"
#include <elf.h>

#define SYMBOL_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$"

typedef struct Parser {
    const CxpScene *scene;
    const char *at;
    CxpValue *value;
    GError *failure; /* of a symbol's lookup */
} Parser;

/* Spaces inside an operand are dropped. */
static GPtrArray *split_operands(const char *text)
{
    GPtrArray *operands = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = text + strspn(text, " "); *at; at += strspn(at, " ")) {
        GString *operand = g_string_new(NULL);
        for (int depth = 0; *at && (*at != ' ' || depth > 0); at++) {
            depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
            if (*at != ' ')
                g_string_append_c(operand, *at);
        }
        g_ptr_array_add(operands, g_string_free(operand, false));
    }
    return operands;
}

size_t cxp_marker_operand_count(const CxpSite *site)
{
    g_autoptr(GPtrArray) operands = split_operands(site->marker_arguments);
    return operands->len;
}

static bool take(Parser *self, const char *start)
{
    return cxp_argument_take(&self->at, start);
}

static char *take_name(Parser *self)
{
    char *name = g_strndup(self->at, strspn(self->at, SYMBOL_CHARACTERS));
    self->at += strlen(name);
    return name;
}

/* The oldest notes have no sizes. */
static bool parse_size(Parser *self)
{
    CxpValue *value = self->value;
    int64_t size = sizeof(uint64_t);
    bool is_float = false;
    if (strchr(self->at, '@')) {
        value->is_signed = take(self, "-");
        if (!cxp_argument_take_between(&self->at, 1, size, &size) || (size & (size - 1)))
            return false;
        is_float = take(self, "f");
        if (!take(self, "@"))
            return false;
    }
    value->size = (uint8_t)size;
    value->is_signed &= !is_float;
    value->kind = is_float && size >= 4 ? CXP_VALUE_FLOAT : value->is_signed ? CXP_VALUE_SIGNED : CXP_VALUE_UNSIGNED;
    /* perf shows unsigned operands in decimal. */
    value->is_cast = value->kind == CXP_VALUE_UNSIGNED;
    return true;
}

static CxpFormula *take_register(Parser *self)
{
    static const char *const second_bytes[][2] = {{"ah", "ax"}, {"bh", "bx"}, {"ch", "cx"}, {"dh", "dx"}};
    g_autofree char *name = take_name(self);
    const char *whole = name;
    for (size_t i = 0; i < G_N_ELEMENTS(second_bytes); i++)
        whole = g_str_equal(name, second_bytes[i][0]) ? second_bytes[i][1] : whole;
    uint8_t number = 0, size = 0;
    if (g_str_equal(name, "xzr") || g_str_equal(name, "wzr"))
        return cxp_formula_new(CXP_OP_CONSTANT, 0);
    if (!cxp_arch_parse_register(self->scene->arch, whole, &number, &size))
        return NULL;
    CxpFormula *formula = cxp_formula_new(CXP_OP_REGISTER, number);
    return whole == name ? cxp_formula_extract(formula, 0, size * 8U, false)
                         : cxp_formula_extract(formula, 8, 8, false);
}

/* Numbers and a symbol, added up: "-8", "16+table", "table+16". Nothing is 0. */
static CxpFormula *take_sum(Parser *self)
{
    g_autoptr(CxpFormula) sum = cxp_formula_new(CXP_OP_CONSTANT, 0);
    while (*self->at && *self->at != '(') {
        int64_t number = 0;
        uint64_t size = 0;
        if (cxp_argument_take_number(&self->at, &number)) {
            cxp_formula_offset(sum, number);
            continue;
        }
        take(self, "+");
        g_autofree char *symbol = take_name(self);
        g_autoptr(CxpFormula) address =
            *symbol ? cxp_global_symbol_address(self->scene->program, symbol, &size, &self->failure) : NULL;
        if (!address)
            return NULL;
        cxp_formula_combine(sum, CXP_OP_ADD, address);
    }
    return g_steal_pointer(&sum);
}

static bool add_register(Parser *self, CxpFormula *sum, bool may_be_scaled)
{
    g_autoptr(CxpFormula) reg = take_register(self);
    int64_t scale = 1;
    if (!reg || (may_be_scaled && take(self, ",") && !cxp_argument_take_between(&self->at, 1, 8, &scale)))
        return false;
    cxp_formula_combine(sum, CXP_OP_ADD, scale > 1 ? cxp_formula_combine_constant(reg, CXP_OP_MULTIPLY, scale) : reg);
    return true;
}

/* %REG, $SUM, SUM(%rip) and SUM(%BASE,%INDEX,SCALE), of which any part may be missing. */
static bool parse_x86_64(Parser *self)
{
    CxpValue *value = self->value;
    if (take(self, "%"))
        return (value->formula = take_register(self));
    value->in_memory = !take(self, "$");
    if (!(value->formula = take_sum(self)))
        return false;
    if (take(self, "(%rip)"))
        return cxp_formula_uses(value->formula, CXP_OP_ADDRESS);
    return !take(self, "(") || ((!take(self, "%") || add_register(self, value->formula, false)) &&
                                (!take(self, ",%") || add_register(self, value->formula, true)) && take(self, ")"));
}

/* REG, NUMBER, [REG], [REG,NUMBER] and [REG,REG,lslNUMBER]. Clang puts # before a number. */
static bool parse_aarch64(Parser *self)
{
    CxpValue *value = self->value;
    int64_t number = 0;
    take(self, "#");
    if (cxp_argument_take_number(&self->at, &number))
        return (value->formula = cxp_formula_new(CXP_OP_CONSTANT, number));
    value->in_memory = take(self, "[");
    if (!(value->formula = take_register(self)))
        return false;
    if (!value->in_memory || !take(self, ","))
        return !value->in_memory || take(self, "]");
    take(self, "#");
    if (cxp_argument_take_number(&self->at, &number)) {
        cxp_formula_offset(value->formula, number);
        return take(self, "]");
    }
    g_autoptr(CxpFormula) index = *self->at == 'x' ? take_register(self) : NULL;
    if (!index || ((take(self, ",lsl#") || take(self, ",lsl")) && !cxp_argument_take_between(&self->at, 0, 4, &number)))
        return false;
    cxp_formula_combine(value->formula, CXP_OP_ADD, cxp_formula_combine_constant(index, CXP_OP_SHIFT_LEFT, number));
    return take(self, "]");
}

bool cxp_marker_operand(const CxpScene *scene, size_t index, CxpValue *value, GError **error)
{
    g_autoptr(GPtrArray) operands = split_operands(scene->site->marker_arguments);
    if (index >= operands->len)
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "'%s' is not there: the marker has %u argument%s",
                        value->expression, operands->len, operands->len == 1 ? "" : "s");
    Parser parser = {.scene = scene, .at = operands->pdata[index], .value = value};
    if (parse_size(&parser) && (scene->arch->machine == EM_X86_64 ? parse_x86_64 : parse_aarch64)(&parser) &&
        !*parser.at)
        return true;
    g_autoptr(GError) failure = parser.failure;
    return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "'%s' is the operand %s, %s%s", value->expression,
                    (const char *)operands->pdata[index], failure ? "and " : "which a probe cannot read",
                    failure ? failure->message : "");
}
