#include "live/filter.h"
#include "base/error.h"
#include "name/glob.h"
#include <math.h>

typedef enum Sort {
    UNKNOWN,
    NUMBER,
    STRING,
    NULL_STRING, /* also the word nullptr, which is 0 beside a number */
} Sort;

typedef struct Operand {
    Sort sort;
    long double number;
    bool is_float;
    CxpSlice text;
    bool is_cut;
} Operand;

typedef enum Origin {
    FROM_CONDITION,
    FROM_VALUE,
    FROM_PID,
    FROM_TID,
} Origin;

typedef struct Side {
    Origin origin;
    Operand operand; /* unless it is from the condition, only the sort that is expected */
    const CxpValue *value;
    CxpDecoder *decoder;
} Side;

typedef struct Step {
    CxpClauseKind kind;
    Side sides[2];
} Step;

struct CxpHitFilter {
    guint count;
    CxpTruth *stack;
    Step steps[];
};

/* Binding */

static long double number_from(uint64_t bits, bool is_signed)
{
    return is_signed ? (long double)(int64_t)bits : (long double)bits;
}

static CxpSlice text_of(const CxpTerm *term)
{
    return (CxpSlice){term->text->str, term->text->str + term->text->len};
}

/* "Red" and "Colour::Red" both name it, and so does a string. */
static bool bind_enumerator(Side *side, const CxpTerm *term, const CxpValue *other)
{
    const char *scope_end = g_strrstr(term->text->str, "::"), *name = scope_end ? scope_end + 2 : term->text->str;
    for (guint i = 0; other && other->enumerators && i < other->enumerators->len; i++) {
        const CxpEnumerator *enumerator = &g_array_index(other->enumerators, CxpEnumerator, i);
        if (g_str_equal(enumerator->name, name) || g_str_equal(enumerator->name, term->text->str)) {
            side->operand = (Operand){NUMBER, .number = number_from(enumerator->number, other->is_signed)};
            return true;
        }
    }
    return false;
}

static void bind_word(Side *side, const char *word, CxpValueFinder finder)
{
    if (g_str_equal(word, "$pid") || g_str_equal(word, "$tid")) {
        *side = (Side){g_str_equal(word, "$pid") ? FROM_PID : FROM_TID, .operand.sort = NUMBER};
        return;
    }
    const CxpValue *value = finder.find(finder.data, word);
    if (!value || value->absence)
        return;
    bool is_string = value->kind == CXP_VALUE_STRING || value->kind == CXP_VALUE_COUNTED_STRING ||
                     value->kind == CXP_VALUE_THREAD_NAME;
    *side = (Side){FROM_VALUE, .operand.sort = is_string ? STRING : NUMBER, .value = value};
}

static void bind_side(Side *side, const CxpTerm *term, const CxpValue *other, CxpValueFinder finder)
{
    if (bind_enumerator(side, term, other))
        return;
    if (term->kind == CXP_TERM_WORD)
        bind_word(side, term->text->str, finder);
    else if (term->kind == CXP_TERM_STRING)
        side->operand = (Operand){STRING, .text = text_of(term)};
    else
        side->operand = (Operand){term->kind == CXP_TERM_NULL ? NULL_STRING : NUMBER, .number = term->number};
}

/* Either kind of quote makes a string, since one of them is the shell's. Beside a char, it is that character. */
static void make_character(Side *side, const CxpValue *other)
{
    if (!other || other->kind != CXP_VALUE_CHAR || cxp_slice_length(side->operand.text) != 1)
        return;
    char character = *side->operand.text.at;
    side->operand = (Operand){NUMBER, .number = other->is_signed ? (int8_t)character : (uint8_t)character};
}

static const char *objection(const Step *step)
{
    Sort left = step->sides[0].operand.sort, right = step->sides[1].operand.sort;
    for (size_t i = 0; i < G_N_ELEMENTS(step->sides); i++)
        if (step->sides[i].value && step->sides[i].value->count)
            return "an array cannot be compared; name one of its elements";
    if (left == UNKNOWN || right == UNKNOWN)
        return NULL;
    if (step->kind == CXP_CLAUSE_MATCHES)
        return left == STRING && right == STRING && step->sides[1].origin == FROM_CONDITION
                   ? NULL
                   : "~ takes a string and a glob in quotes";
    if (step->kind == CXP_CLAUSE_SHARES_BITS)
        return left == NUMBER && right == NUMBER ? NULL : "& takes two integers";
    return left == right || left == NULL_STRING || right == NULL_STRING ? NULL
                                                                        : "one is a number and the other a string";
}

static bool bind_comparison(Step *step, const CxpClause *clause, CxpValueFinder finder, GError **error)
{
    Side *left = &step->sides[0], *right = &step->sides[1];
    bind_side(left, &clause->terms[0], NULL, finder);
    /* Without the left side there is no telling whether a word on the right is one of its enumerators. */
    if (clause->kind != CXP_CLAUSE_IS_SET && left->operand.sort != UNKNOWN)
        bind_side(right, &clause->terms[1], left->value, finder);
    make_character(left, right->value);
    make_character(right, left->value);
    const char *reason = objection(step);
    if (!reason)
        return true;
    if (clause->kind == CXP_CLAUSE_IS_SET)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "Cannot test '%s': %s.", clause->terms[0].text->str, reason);
    return cxp_fail(error, CXXPROBE_ERROR_INVALID, "Cannot compare '%s' with '%s': %s.", clause->terms[0].text->str,
                    clause->terms[1].text->str, reason);
}

CxpHitFilter *cxp_hit_filter_new(const GArray *condition, CxpValueFinder finder, CxpPoint *point, uint32_t string_size,
                                 GError **error)
{
    g_autoptr(CxpHitFilter) self = g_malloc0(sizeof *self + condition->len * sizeof *self->steps);
    *self = (CxpHitFilter){condition->len, g_new0(CxpTruth, condition->len)};
    for (guint i = 0; i < condition->len; i++) {
        const CxpClause *clause = &g_array_index(condition, CxpClause, i);
        Step *step = &self->steps[i];
        step->kind = clause->kind;
        if (clause->terms[0].text && !bind_comparison(step, clause, finder, error))
            return NULL;
        for (Side *side = step->sides; side < step->sides + G_N_ELEMENTS(step->sides); side++)
            if (side->value)
                side->decoder = cxp_decoder_new(point, side->value, string_size);
    }
    return g_steal_pointer(&self);
}

void cxp_hit_filter_free(CxpHitFilter *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->count; i++) {
        cxp_decoder_free(self->steps[i].sides[0].decoder);
        cxp_decoder_free(self->steps[i].sides[1].decoder);
    }
    g_free(self->stack);
    g_free(self);
}

/* Deciding */

static Operand operand_from(CxxprobeDatum datum)
{
    switch (datum.kind) {
    case CXXPROBE_DATUM_UNREADABLE:
        return (Operand){.sort = UNKNOWN};
    case CXXPROBE_DATUM_NULL_STRING:
        return (Operand){.sort = NULL_STRING};
    case CXXPROBE_DATUM_STRING:
        return (Operand){STRING, .text = {datum.text, datum.text + datum.length}, .is_cut = datum.is_cut};
    case CXXPROBE_DATUM_FLOAT:
    case CXXPROBE_DATUM_DOUBLE:
        return (Operand){NUMBER, datum.real, .is_float = datum.kind == CXXPROBE_DATUM_FLOAT};
    default:
        return (Operand){NUMBER, .number = number_from(datum.number, datum.is_signed)};
    }
}

static Operand operand_of(const Side *side, const CxpLiveRecord *record)
{
    if (side->origin == FROM_VALUE)
        return operand_from(cxp_decoder_read(side->decoder, record));
    if (side->origin == FROM_CONDITION)
        return side->operand;
    return (Operand){NUMBER, .number = side->origin == FROM_PID ? record->pid : record->tid};
}

static CxpTruth truth_of(bool holds)
{
    return holds ? CXP_TRUTH_TRUE : CXP_TRUTH_FALSE;
}

/* With a NaN only != holds, as in C. */
static CxpTruth relate(CxpClauseKind kind, long double left, long double right)
{
    switch (kind) {
    case CXP_CLAUSE_EQUAL:
        return truth_of(left == right);
    case CXP_CLAUSE_UNEQUAL:
        return truth_of(left != right);
    case CXP_CLAUSE_LESS:
        return truth_of(left < right);
    case CXP_CLAUSE_AT_MOST:
        return truth_of(left <= right);
    case CXP_CLAUSE_GREATER:
        return truth_of(left > right);
    default:
        return truth_of(left >= right);
    }
}

static CxpTruth relate_strings(CxpClauseKind kind, Operand left, Operand right)
{
    size_t left_length = cxp_slice_length(left.text), right_length = cxp_slice_length(right.text);
    int order = memcmp(left.text.at, right.text.at, MIN(left_length, right_length));
    if (order)
        return relate(kind, order, 0);
    if ((left.is_cut && left_length < right_length + right.is_cut) ||
        (right.is_cut && right_length < left_length + left.is_cut))
        return CXP_TRUTH_UNKNOWN;
    return relate(kind, left_length + left.is_cut, right_length + right.is_cut);
}

/* Of a string that is cut, only its start can tell. */
static CxpTruth match(Operand text, CxpSlice glob)
{
    if (text.sort != STRING || !glob.at)
        return CXP_TRUTH_FALSE;
    bool matches = cxp_glob_matches_slice(glob, text.text);
    if (!text.is_cut || (matches && glob.end > glob.at && glob.end[-1] == '*'))
        return truth_of(matches);
    size_t plain = MIN(strcspn(glob.at, "*?[\\"), cxp_slice_length(text.text));
    return memcmp(glob.at, text.text.at, plain) != 0 ? CXP_TRUTH_FALSE : CXP_TRUTH_UNKNOWN;
}

static CxpTruth share_bits(long double left, long double right)
{
    if (!(fabsl(left) <= UINT64_MAX && fabsl(right) <= UINT64_MAX))
        return CXP_TRUTH_UNKNOWN;
    return truth_of((uint64_t)(__int128)left & (uint64_t)(__int128)right);
}

static CxpTruth compare(const Step *step, const CxpLiveRecord *record)
{
    Operand left = operand_of(&step->sides[0], record), right = operand_of(&step->sides[1], record);
    if (left.sort != UNKNOWN && step->kind == CXP_CLAUSE_IS_SET)
        return truth_of(left.sort == STRING || left.number != 0);
    if (left.sort == UNKNOWN || right.sort == UNKNOWN)
        return CXP_TRUTH_UNKNOWN;
    if (step->kind == CXP_CLAUSE_MATCHES)
        return match(left, right.text);
    if (step->kind == CXP_CLAUSE_SHARES_BITS)
        return share_bits(left.number, right.number);
    if (left.sort == STRING || right.sort == STRING)
        return left.sort == right.sort ? relate_strings(step->kind, left, right)
                                       : truth_of(step->kind == CXP_CLAUSE_UNEQUAL);
    /* So that a float that is shown as 0.1 equals 0.1. */
    if (left.is_float && step->sides[1].origin == FROM_CONDITION)
        right.number = (float)right.number;
    if (right.is_float && step->sides[0].origin == FROM_CONDITION)
        left.number = (float)left.number;
    return relate(step->kind, left.number, right.number);
}

CxpTruth cxp_hit_filter_decide(const CxpHitFilter *self, const CxpLiveRecord *record)
{
    CxpTruth *end = self->stack;
    for (const Step *step = self->steps; step < self->steps + self->count; step++) {
        if (step->kind == CXP_CLAUSE_NOT) {
            end[-1] = CXP_TRUTH_TRUE - end[-1];
        } else if (step->kind == CXP_CLAUSE_AND || step->kind == CXP_CLAUSE_OR) {
            end--;
            end[-1] = step->kind == CXP_CLAUSE_AND ? MIN(end[-1], *end) : MAX(end[-1], *end);
        } else {
            *end++ = compare(step, record);
        }
    }
    return *self->stack;
}
