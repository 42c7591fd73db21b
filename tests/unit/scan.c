#include "scan/abbrev.h"
#include "scan/lookup.h"
#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const CxpFormSizes SIZES = {5, 4, 8};

/* clang-format off */
static const uint8_t TABLE[] = {
    1, DW_TAG_compile_unit, DW_CHILDREN_yes, 0, 0,
    2, DW_TAG_subprogram, DW_CHILDREN_yes,
        DW_AT_decl_line, DW_FORM_data2, DW_AT_name, DW_FORM_string, DW_AT_linkage_name, DW_FORM_strp,
        DW_AT_low_pc, DW_FORM_addr, 0, 0,
    3, DW_TAG_inlined_subroutine, DW_CHILDREN_yes, DW_AT_abstract_origin, DW_FORM_ref4, DW_AT_ranges, DW_FORM_data1, 0, 0,
    4, DW_TAG_subprogram, DW_CHILDREN_yes, DW_AT_declaration, DW_FORM_flag_present, DW_AT_sibling, DW_FORM_ref4, 0, 0,
    5, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_specification, DW_FORM_ref4, 0, 0,
    7, DW_TAG_variable, DW_CHILDREN_no, DW_AT_location, DW_FORM_exprloc, 0, 0,
    0,
};
/* clang-format on */

static void abbreviations_tell_roles_and_where_names_are(void **state G_GNUC_UNUSED)
{
    static const CxpDieRole roles[] = {CXP_DIE_OTHER,  CXP_DIE_OTHER,      CXP_DIE_BODY,    CXP_DIE_COPY,
                                       CXP_DIE_BARREN, CXP_DIE_DEFINITION, CXP_DIE_INVALID, CXP_DIE_OTHER};
    CxpAbbrevCache *cache = cxp_abbrev_cache_new();
    const char *problem = NULL;
    const CxpAbbrevs *table = cxp_abbrev_cache_get(cache, (CxpBytes){TABLE, sizeof TABLE}, 0, SIZES, &problem);
    assert_int_equal(table->count, G_N_ELEMENTS(roles));
    for (size_t code = 0; code < table->count; code++)
        assert_int_equal(table->by_code[code].role, roles[code]);
    const CxpAbbrev *body = &table->by_code[2];
    assert_int_equal(body->skip, 2);
    assert_int_equal(table->steps[body->first_step].then_skip, 4 + 8);
    assert_int_equal(body->clues[CXP_CLUE_NAME].offset, 2);
    assert_int_equal(body->clues[CXP_CLUE_LINKAGE].offset, CXP_NO_FIXED_OFFSET);
    assert_int_equal(body->clues[CXP_CLUE_LINKAGE].number, 2);
    assert_int_equal(body->clues[CXP_CLUE_ORIGIN].form, 0);
    cxp_abbrev_cache_free(cache);
}

static void a_table_that_is_cut_inside_an_abbreviation_is_refused(void **state G_GNUC_UNUSED)
{
    for (size_t size = 6; size < 18; size++) {
        CxpAbbrevCache *cache = cxp_abbrev_cache_new();
        const char *problem = NULL;
        assert_null(cxp_abbrev_cache_get(cache, (CxpBytes){TABLE, size}, 0, SIZES, &problem));
        assert_non_null(problem);
        cxp_abbrev_cache_free(cache);
    }
}

enum {
    UNITS = 7,
    FUNCTIONS = 100,
    KEYS = 90
};

static CxpIndex *random_index(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CxpIndex *index = cxp_index_new();
    for (uint32_t number = 0; number < UNITS; number++) {
        CxpIndexFunction *functions = g_new0(CxpIndexFunction, FUNCTIONS);
        for (uint32_t i = 0; i < FUNCTIONS; i++) {
            functions[i].key = g_rand_int(random) % KEYS;
            functions[i].linkage_key = i % 5 ? functions[i].key : g_rand_int(random) % KEYS;
        }
        CxpIndexUnit unit = {.functions = functions, .function_count = FUNCTIONS};
        g_array_append_val(index->units, unit);
        g_ptr_array_add(index->blocks, functions);
    }
    return index;
}

static void a_key_finds_its_functions_once_each_in_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(CxpIndex) index = random_index();
    cxp_lookup_build(index);
    assert_true(cxp_lookup_is_sound(index));
    for (uint32_t key = 0; key <= KEYS; key++) {
        g_autoptr(GString) wanted = g_string_new(NULL);
        g_autoptr(GString) got = g_string_new(NULL);
        for (uint32_t i = 0; i < UNITS * FUNCTIONS; i++) {
            const CxpIndexFunction *function =
                &g_array_index(index->units, CxpIndexUnit, i / FUNCTIONS).functions[i % FUNCTIONS];
            if (function->key == key || function->linkage_key == key)
                g_string_append_printf(wanted, "%u ", i);
        }
        size_t count = 0;
        const CxpIndexKey *bucket = cxp_lookup_bucket(index, key, &count);
        for (size_t i = 0; i < count; i++)
            if (bucket[i].key == key)
                g_string_append_printf(got, "%u ", bucket[i].unit * FUNCTIONS + bucket[i].function);
        assert_string_equal(got->str, wanted->str);
    }
    g_array_index(index->units, CxpIndexUnit, 3).function_count--;
    assert_false(cxp_lookup_is_sound(index));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(abbreviations_tell_roles_and_where_names_are),
        cmocka_unit_test(a_table_that_is_cut_inside_an_abbreviation_is_refused),
        cmocka_unit_test(a_key_finds_its_functions_once_each_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
