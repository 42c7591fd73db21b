#include "value/raw_fetch.h"
#include "base/error.h"
#include "value/field.h"
#include "value/globals.h"
#include "value/guarded_values.h"
#include "value/kept_result.h"
#include "value/marker_operand.h"

enum {
    MAX_NESTING = 16,
    MAX_INDEX = 4096, /* of $stackN and $argN */
};

typedef struct Parser {
    const CxpScene *scene;
    const char *at;
    CxpValue *value;
    bool is_address; /* the value is in memory because the text says so, and a string or an array starts there */
} Parser;

static bool fail_syntax(const Parser *self, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_SYNTAX,
                    "Semantic error: cannot read the fetch '%s'. There are %%REGISTER, +OFFSET(FETCH), @ADDRESS, "
                    "@+FILE_OFFSET, @SYMBOL, \\NUMBER, $argN, $stack, $stackN, $retval, $comm, $params and $vars.",
                    self->value->expression);
}

static bool take(Parser *self, const char *start)
{
    return cxp_argument_take(&self->at, start);
}

static char *take_until(Parser *self, const char *stops)
{
    char *word = g_strndup(self->at, strcspn(self->at, stops));
    self->at += strlen(word);
    return word;
}

static bool start_at(Parser *self, CxpFormula *formula, bool in_memory)
{
    self->value->formula = formula;
    self->value->in_memory = in_memory;
    return formula;
}

static CxpFormula *stack_word(const CxpArch *arch, uint64_t offset)
{
    return cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, arch->stack_pointer), offset);
}

static bool parse_register(Parser *self, GError **error)
{
    const CxpArch *arch = self->scene->arch;
    g_autofree char *name = take_until(self, ")");
    uint64_t number = 0;
    uint8_t general = 0;
    if (cxp_field_find_register(arch, name, &number))
        return start_at(self, cxp_formula_new(CXP_OP_REGISTER, number), false);
    if (cxp_arch_parse_register(arch, name, &general, &self->value->size))
        return start_at(self, cxp_formula_new(CXP_OP_REGISTER, general), false);
    return cxp_fail(error, CXXPROBE_ERROR_INVALID, "'%%%s' is no register that a probe can read on %s", name,
                    arch->name);
}

static bool parse_memory(Parser *self, GError **error)
{
    const CxpSite *site = self->scene->site;
    bool is_file_offset = take(self, "+");
    int64_t number = 0;
    self->is_address = true;
    if (cxp_argument_take_number(&self->at, &number))
        return start_at(self,
                        is_file_offset ? cxp_formula_new(CXP_OP_ADDRESS, number + (site->addr - site->file_offset))
                                       : cxp_formula_new(CXP_OP_CONSTANT, number),
                        true);
    g_autofree char *symbol = take_until(self, "+-)");
    uint64_t size = 0;
    if (is_file_offset || !*symbol || (*self->at && *self->at != ')' && !cxp_argument_take_number(&self->at, &number)))
        return fail_syntax(self, error);
    CxpFormula *address = cxp_global_symbol_address(self->scene->program, symbol, &size, error);
    return address && start_at(self, cxp_formula_offset(address, number), true);
}

/* The Nth integer argument, as the calling convention has it. */
static bool parse_argument(Parser *self, int64_t number, GError **error)
{
    const CxpArch *arch = self->scene->arch;
    const CxpSite *site = self->scene->site;
    if (site->kind == CXP_SITE_MARKER)
        return cxp_marker_operand(self->scene, (size_t)number - 1, self->value, error);
    if (!site->at_entry || site->kind == CXP_SITE_URETPROBE ||
        (site->instance && site->instance->kind != CXP_INSTANCE_BODY))
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "'%s' is known only at the entry of a function that is called as the ABI says, and not in an "
                        "inlined copy or a clone",
                        self->value->expression);
    if (number <= arch->argument_count)
        return start_at(self, cxp_formula_new(CXP_OP_REGISTER, arch->arguments[number - 1]), false);
    return start_at(
        self, stack_word(arch, arch->entry_cfa_offset + (number - 1 - arch->argument_count) * CXP_WORD_BYTES), true);
}

static bool parse_result(Parser *self, GError **error)
{
    uint8_t reg = self->scene->arch->results[0];
    if (!cxp_scene_check_result(self->scene, error))
        return false;
    if (!cxp_result_is_kept(self->scene, CXP_REGISTER_BIT(reg)))
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "'$retval' " CXP_RESULT_MAY_BE_DROPPED);
    return start_at(self, cxp_formula_new(CXP_OP_REGISTER, reg), false);
}

static bool parse_special(Parser *self, GError **error)
{
    const CxpArch *arch = self->scene->arch;
    int64_t number = 0;
    if (take(self, "retval"))
        return parse_result(self, error);
    if (take(self, "arg"))
        return cxp_argument_take_between(&self->at, 1, MAX_INDEX, &number) ? parse_argument(self, number, error)
                                                                           : fail_syntax(self, error);
    if (!take(self, "stack"))
        return fail_syntax(self, error);
    bool is_word = g_ascii_isdigit(*self->at);
    if (is_word && !cxp_argument_take_between(&self->at, 0, MAX_INDEX, &number))
        return fail_syntax(self, error);
    return start_at(self, stack_word(arch, number * CXP_WORD_BYTES), is_word);
}

/* Makes the value what is in memory at @offset from the number that it was. */
static void load(CxpValue *value, int64_t offset)
{
    value->formula = cxp_formula_offset(cxp_value_take_number(value), offset);
    value->in_memory = true;
    value->kind = CXP_VALUE_HEX;
    value->size = CXP_WORD_BYTES;
    value->is_signed = false;
    value->bit_offset = value->bit_size = 0;
}

static bool parse_fetch(Parser *self, unsigned depth, GError **error)
{
    int64_t number = 0;
    if (take(self, "%"))
        return parse_register(self, error);
    if (take(self, "@"))
        return parse_memory(self, error);
    if (take(self, "$"))
        return parse_special(self, error);
    if (take(self, "\\"))
        return cxp_argument_take_number(&self->at, &number)
                   ? start_at(self, cxp_formula_new(CXP_OP_CONSTANT, number), false)
                   : fail_syntax(self, error);
    bool is_negative = take(self, "-");
    if (!is_negative && !take(self, "+"))
        return fail_syntax(self, error);
    take(self, "u");
    if (depth == MAX_NESTING || !cxp_argument_take_between(&self->at, 0, INT64_MAX, &number) || !take(self, "("))
        return fail_syntax(self, error);
    if (!parse_fetch(self, depth + 1, error))
        return false;
    load(self->value, is_negative ? -number : number);
    self->is_address = true;
    return take(self, ")") || fail_syntax(self, error);
}

/* A type may narrow a value whose size is known, but not widen it. */
static void apply_cast(CxpValue *value, const CxpCast *cast, bool is_address)
{
    if (!cast->is_given)
        return;
    if (!is_address && (cast->count || cast->kind == CXP_VALUE_STRING))
        load(value, 0);
    value->kind = cast->kind;
    value->is_cast = true;
    value->is_signed = cast->kind == CXP_VALUE_SIGNED;
    value->count = cast->count;
    if (value->bit_size)
        return;
    if (cast->size && (cast->size < value->size || cast->bit_size))
        value->size = cast->size;
    value->bit_offset = cast->bit_offset;
    value->bit_size = cast->bit_size;
}

static CxpValue *new_word(const CxpArgument *argument)
{
    CxpValue *value = cxp_value_new(argument->name, argument->expression, CXP_VALUE_HEX);
    value->size = CXP_WORD_BYTES;
    return value;
}

CxpValue *cxp_raw_fetch_value(const CxpScene *scene, const CxpArgument *argument, GError **error)
{
    g_autoptr(CxpValue) value = new_word(argument);
    g_autofree char *text = g_strconcat(argument->kind == CXP_ARGUMENT_VARIABLE ? "$" : "", argument->expression, NULL);
    Parser parser = {.scene = scene, .at = text, .value = value};
    if (!parse_fetch(&parser, 0, error) || (*parser.at && !fail_syntax(&parser, error)))
        return NULL;
    apply_cast(value, &argument->cast, parser.is_address);
    if (!cxp_guarded_value_rewind(scene, value, error))
        return NULL;
    cxp_value_simplify(value);
    return g_steal_pointer(&value);
}

CxpValue *cxp_raw_fetch_symbol(const CxpScene *scene, const CxpArgument *argument, GError **error)
{
    g_autoptr(CxpValue) value = new_word(argument);
    uint64_t size = 0;
    value->in_memory = true;
    if (!(value->formula = cxp_global_symbol_address(scene->program, argument->root, &size, error)))
        return NULL;
    bool is_number = size && size <= CXP_WORD_BYTES && !(size & (size - 1));
    bool is_sequence = argument->cast.count || argument->cast.kind == CXP_VALUE_STRING;
    if (argument->accesses->len || (is_sequence && size == CXP_WORD_BYTES) || !(is_number || argument->cast.is_given)) {
        cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED,
                      "'%s' has no known type here. Fetch it by its place: @%s+8:u32 is in it, and +0(@%s):string is "
                      "what it points to",
                      argument->root, argument->root, argument->root);
        return NULL;
    }
    value->size = is_number && !is_sequence ? (uint8_t)size : CXP_WORD_BYTES;
    apply_cast(value, &argument->cast, true);
    return g_steal_pointer(&value);
}
