/* The parts of values that need no program: arguments, DWARF expressions, location lists and the layout of events. */
#include "base/error.h"
#include "dwarf/expression.h"
#include "dwarf/location_list.h"
#include "value/argument.h"
#include "value/field.h"
#include <dwarf.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_row(const char *row, const char *got, const char *wanted)
{
    if (strcmp(got, wanted) != 0)
        fail_msg("%s: got '%s', wanted '%s'", row, got, wanted);
}

static char *describe_argument(const char *text)
{
    g_autoptr(CxpArgument) argument = cxp_argument_parse(text, 3, NULL);
    if (!argument)
        return g_strdup("refused");
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s=%s", argument->name, argument->root ? argument->root : argument->expression);
    for (guint i = 0; i < argument->accesses->len; i++) {
        const CxpAccess *access = &g_array_index(argument->accesses, CxpAccess, i);
        if (access->member)
            g_string_append_printf(out, " %c%s", access->kind == CXP_ACCESS_DOT ? '.' : '>', access->member);
        else
            g_string_append_printf(out, " [%" PRId64 "]", access->index);
    }
    if (argument->cast.is_given)
        g_string_append_printf(out, " :%u*%" PRIu32, argument->cast.size, argument->cast.count);
    return g_string_free(out, false);
}

static void arguments_are_taken_apart(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {"n", "n=n"},
        {"x=r->in.a[0x10][-1]", "x=r >in .a [16] [-1]"},
        {"r->v[2]:s64[4]", "v=r >v [2] :8*4"},
        {"n:u", "n_u=n :0*0"},
        {"ns::Ring<int,ns::Tag>::size:x16", "size_x16=ns::Ring<int,ns::Tag>::size :2*0"},
        {"this->Base::id", "id=this >Base::id"},
        {"::total@user", "total=::total"},
        {"$retval", "arg3=$retval"},
        {"*r->next", "next=r >next [0]"},
        {"r->size()", "refused"},
        {"$retval->id", "id=$retval >id"},
        {"+8(%di):string[2]", "arg3=+8(%di) :0*2"},
        {"", "refused"},
        {"=n", "refused"},
        {"x=", "refused"},
        {"1x", "refused"},
        {"r->", "refused"},
        {"r[i]", "refused"},
        {"r[99999999999999999999]", "refused"},
        {"n:", "refused"},
        {"n:u24", "refused"},
        {"n:x8[65]", "refused"},
        {"n:x8[0]", "refused"},
        {"n:b9@0/8", "refused"},
        {"$comm:u8", "refused"},
        {"$vars:x", "refused"},
        {"a_name_of_thirty_three_characters=n", "refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *got = describe_argument(rows[i][0]);
        assert_row(rows[i][0], got, rows[i][1]);
    }
}

static void names_become_valid_and_unique(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {"r->next[0]", "r_next_0"},
        {"r.next.0", "r_next_0_1"},
        {"common_pid", "common_pid_1"},
        {"0", "arg0"},
        {"a_name_that_is_longer_than_the_kernel_takes", "a_name_that_is_longer_than_the_k"},
        {"a_name_that_is_longer_than_the_kernel_allows", "a_name_that_is_longer_than_the_1"},
    };
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *got = cxp_value_name_claim(taken, rows[i][0]);
        assert_row(rows[i][0], got, rows[i][1]);
    }
}

/* Register N holds 1000 * N, and the memory at an address holds that address plus 1. */
static int64_t compute(const CxpFormula *formula)
{
    uint64_t stack[CXP_MAX_FORMULA_DEPTH + 1] = {0}, *top = stack;
    for (guint i = 0; i < formula->len; i++) {
        CxpStep step = cxp_formula_step(formula, i);
        if (cxp_operation_operands(step.operation) == 0) {
            *++top = step.number * (step.operation == CXP_OP_REGISTER ? 1000 : 1);
        } else if (cxp_operation_operands(step.operation) == 1) {
            *top += step.operation == CXP_OP_OFFSET ? step.number : 1;
        } else {
            top--;
            *top = cxp_operation_apply(step.operation, top[0], top[1]);
        }
    }
    return (int64_t)*top;
}

static char *describe_location(const CxpLocation *location)
{
    static const char *const kinds[] = {"lost", "unreadable", "at", "is", "bytes", "pointer"};
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(location, i);
        g_string_append_printf(out, "%s%s", i ? ", " : "", kinds[piece->kind]);
        if (piece->formula)
            g_string_append_printf(out, " %" PRId64, compute(piece->formula));
        if (piece->bit_size != CXP_ALL_BITS)
            g_string_append_printf(out, " (%" PRIu64 ")", piece->bit_size);
    }
    return g_string_free(out, false);
}

#define CODE(...)                                                              \
    {                                                                          \
        (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}) \
    }

/* The type at offset N has N bits. */
static bool signed_type(void *data G_GNUC_UNUSED, uint64_t die_offset, unsigned *bit_size, bool *is_signed)
{
    *bit_size = (unsigned)die_offset;
    *is_signed = true;
    return true;
}

static void expressions_give_locations(void **state G_GNUC_UNUSED)
{
    const struct {
        CxpBytes code;
        const char *wanted;
    } rows[] = {
        {{0}, "lost"},
        {CODE(DW_OP_reg5), "is 5000"},
        {CODE(DW_OP_fbreg, 0x6c), "at 6996"},
        {CODE(DW_OP_breg3, 8, DW_OP_deref, DW_OP_plus_uconst, 16), "at 3025"},
        {CODE(DW_OP_const1s, 0xfe, DW_OP_stack_value), "is -2"},
        {CODE(DW_OP_breg1, 0, DW_OP_breg2, 0, DW_OP_minus, DW_OP_lit1, DW_OP_shra, DW_OP_stack_value), "is -500"},
        {CODE(DW_OP_breg1, 0, DW_OP_breg2, 0, DW_OP_le, DW_OP_stack_value), "is 1"},
        {CODE(DW_OP_reg5, DW_OP_piece, 4, DW_OP_piece, 4, DW_OP_reg4, DW_OP_bit_piece, 3, 0),
         "is 5000 (32), lost (32), is 4000 (3)"},
        {CODE(DW_OP_entry_value, 1, DW_OP_reg5, DW_OP_stack_value), "is 5000"},
        {CODE(DW_OP_entry_value, 1, DW_OP_reg4, DW_OP_stack_value), "lost"},
        {CODE(DW_OP_lit0, DW_OP_lit16, DW_OP_shl, DW_OP_stack_value), "lost"},
        {CODE(DW_OP_breg6, 0, DW_OP_lit0, DW_OP_or, DW_OP_stack_value), "lost"},
        {CODE(DW_OP_lit0, DW_OP_breg6, 0, DW_OP_minus, DW_OP_stack_value), "is -6000"},
        {CODE(DW_OP_lit3, DW_OP_convert, 1, DW_OP_convert, 64, DW_OP_stack_value), "is -1"},
        {CODE(DW_OP_implicit_value, 2, 1, 2), "bytes"},
        {CODE(DW_OP_implicit_pointer, 1, 0, 0, 0, 0), "pointer"},
        {CODE(DW_OP_lit4, DW_OP_form_tls_address), "unreadable"},
        {CODE(DW_OP_lit1, DW_OP_bra, 0, 0, DW_OP_lit2), "unreadable"},
        {CODE(DW_OP_plus), "unreadable"},
        {CODE(DW_OP_const4u, 1), "unreadable"},
    };
    g_autoptr(CxpFormula) frame_base = cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, 7), 16);
    CxpExpressionContext context = {
        .offset_size = 4, .frame_base = frame_base, .entry_registers = 1 << 5, .integer_type = signed_type};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpLocation) location = cxp_expression_evaluate(rows[i].code, &context);
        g_autofree char *got = describe_location(location);
        assert_row("expression", got, rows[i].wanted);
    }
}

static void views_choose_among_the_entries_of_an_address(void **state G_GNUC_UNUSED)
{
    static const CxpLocationEntry entries[] = {{{16, 16}, 2, 4, {0}}, {{16, 32}, 4, 1, {0}}, {{32, 48}, 1, 0, {0}}};
    static const struct {
        uint64_t addr, view;
        bool or_next;
        ptrdiff_t wanted;
    } rows[] = {
        {16, 0, false, -1}, {16, 0, true, 0},  {16, 3, false, 0},          {16, UINT64_MAX, false, 1},
        {32, 0, false, 1},  {32, 1, false, 2}, {47, UINT64_MAX, false, 2}, {48, 0, true, -1},
    };
    g_autoptr(GArray) list = g_array_new(false, false, sizeof *entries);
    g_array_append_vals(list, entries, G_N_ELEMENTS(entries));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const CxpLocationEntry *found = cxp_location_list_find(list, rows[i].addr, rows[i].view, rows[i].or_next);
        if ((found ? found - (const CxpLocationEntry *)list->data : -1) != rows[i].wanted)
            fail_msg("row %zu", i);
    }
}

/* Whatever moves from a formula into the type, the number stays the same. */
static void simplifying_keeps_the_number(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int turn = 0; turn < 5000; turn++) {
        CxpValue value = {.formula =
                              cxp_formula_new(CXP_OP_REGISTER, g_rand_int(random) * UINT64_C(0x9e3779b97f4a7c15)),
                          .size = (uint8_t)(1 << g_rand_int_range(random, 0, 4)),
                          .is_signed = g_rand_boolean(random)};
        unsigned offset = (unsigned)g_rand_int_range(random, 0, 64);
        cxp_formula_extract(value.formula, offset, (unsigned)g_rand_int_range(random, 1, 65 - (gint32)offset),
                            g_rand_boolean(random));
        CxpValue simple = value;
        simple.formula = cxp_formula_copy(value.formula);
        cxp_value_simplify(&simple);
        g_autoptr(CxpFormula) before = cxp_value_take_number(&value);
        g_autoptr(CxpFormula) after = cxp_value_take_number(&simple);
        assert_int_equal(compute(after), compute(before));
    }
}

static GPtrArray *fields_of(const char *text)
{
    GPtrArray *fields = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_field_free);
    g_auto(GStrv) parts = g_strsplit_set(text, " =:", -1);
    for (char **part = parts; *part; part += 3) {
        CxpField field = {g_strdup(part[0]), g_strdup(part[1]), g_strdup(part[2])};
        g_ptr_array_add(fields, g_memdup2(&field, sizeof field));
    }
    return fields;
}

static void sites_of_one_event_get_one_layout(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {"k=%di:u8 n=%si:s32 s=+0(%dx):string",
         " k=%di:u8 n=%si:s32 n_known=\\1:u8 s=+0(%dx):string s_known=\\1:u8 n_1=\\0:s64 n_1_known=\\0:u8"},
        {"n=%bx:s64 k=%ax:b3@0/8",
         " k=%ax:b3@0/8 n=\\0:s32 n_known=\\0:u8 s=+0(\\0):string s_known=\\0:u8 n_1=%bx:s64 n_1_known=\\1:u8"},
    };
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_ptr_array_add(lists, fields_of(rows[i][0]));
    assert_true(cxp_fields_unify(lists, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GString) got = g_string_new(NULL);
        cxp_fields_append(lists->pdata[i], got);
        assert_row(rows[i][0], got->str, rows[i][1]);
    }
}

static void imported_fields_are_checked(void **state G_GNUC_UNUSED)
{
    static const char *const good[] = {"a=\\-5:s8",      "a=+0(-8(\\16)):string[64]", "a=@+-16:x32",
                                       "a=$comm:string", "a=+8($retval):b3@1/8",      "a=+0(%sp):char[3]"};
    static const char *const bad[] = {"",
                                      "a=%sp",
                                      "=%sp:u8",
                                      "1a=%sp:u8",
                                      "common_pid=%sp:u8",
                                      "a=%nope:u8",
                                      "a=%sp:u8\n",
                                      "a=%sp:u8#",
                                      "a=%sp:u8\tb=%sp",
                                      "a=+0(%sp:u8",
                                      "a=+0(%sp)):u8",
                                      "a=%sp:string",
                                      "a=%sp:u8[2]",
                                      "a=+0(%sp):u8[65]",
                                      "a=@symbol:u8",
                                      "a=$comm:u8",
                                      "a=\\\"x\":string",
                                      "a=%sp:u8\np:g/e"};
    g_autoptr(CxpProgram) program = cxp_program_open("/bin/sh", &(CxxprobeProgramOptions){.no_cache = true}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        if (!cxp_field_check(program, good[i], NULL))
            fail_msg("refused: %s", good[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        if (cxp_field_check(program, bad[i], NULL))
            fail_msg("accepted: %s", bad[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_are_taken_apart),    cmocka_unit_test(names_become_valid_and_unique),
        cmocka_unit_test(expressions_give_locations),   cmocka_unit_test(views_choose_among_the_entries_of_an_address),
        cmocka_unit_test(simplifying_keeps_the_number), cmocka_unit_test(sites_of_one_event_get_one_layout),
        cmocka_unit_test(imported_fields_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
