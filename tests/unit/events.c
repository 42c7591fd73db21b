/* Events as data: their names, the kernel's list, and the text of exports. */
#include "probe/definition.h"
#include "probe/event_name.h"
#include "probe/record.h"
#include "tracefs/listing.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void names_take_their_suffixes(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *stem;
        unsigned number;
        bool is_return;
        const char *name;
    } rows[] = {
        {"add", 0, false, "add"},        {"add", 12, false, "add_12"},     {"add", 1, true, "add_1__return"},
        {"enable", 0, false, "enable_"}, {"filter", 1, false, "filter_1"}, {"enable", 0, true, "enable__return"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = cxp_event_name(rows[i].stem, rows[i].number, rows[i].is_return);
        assert_string_equal(name, rows[i].name);
    }
}

static void long_names_stay_valid_and_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t length = 40; length < 100; length++) {
        g_autofree char *stem = g_strnfill(length, 'a');
        for (unsigned variant = 0; variant < 4; variant++) {
            char *name = cxp_event_name(stem, variant & 1 ? G_MAXUINT : 0, variant & 2);
            assert_true(cxp_event_name_is_valid(name));
            assert_int_equal(g_str_has_suffix(name, "__return"), variant >= 2);
            assert_true(g_hash_table_add(names, name));
        }
    }
}

static void the_list_is_grouped_and_sorted(void **state G_GNUC_UNUSED)
{
    g_autoptr(CxpEvents) listed = cxp_listing_parse(g_strdup("p:b/e_10 /x:0x0000000000000010\n"
                                                             "r:b/e_2 /at:12:30/x:0x0000000000000020 arg1=$retval\n"
                                                             "p:a/e /y:0x0000000000000030(0x4010) n=%di:s32 m=\\1\n"
                                                             "p:b/e_10 /y:0x0000000000000040\n"
                                                             "#  s: IMMSTR(/a b:1) -> ST_STRING -> END\n"
                                                             "p:cut/short\n"),
                                                    NULL);
    g_autoptr(GString) all = g_string_new(NULL), line = g_string_new(NULL);
    for (guint i = 0; i < listed->events->len; i++) {
        const CxxprobeEvent *event = listed->events->pdata[i];
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++) {
            cxp_definition_format(line, event, site, site->file->path);
            g_string_append_printf(all, "%s\n", line->str);
        }
    }
    assert_int_equal(listed->events->len, 3);
    assert_string_equal(all->str, "p:a/e /y:0x30(0x4010) n=%di:s32 m=\\1\n"
                                  "r:b/e_2 /at:12:30/x:0x20 arg1=$retval\n"
                                  "p:b/e_10 /x:0x10\n"
                                  "p:b/e_10 /y:0x40\n");
}

static void check_round_trip(const char *text)
{
    g_autoptr(CxpEvents) events = cxp_events_new();
    g_autofree char *path = g_strconcat("/", text, NULL);
    CxpEventFile *file = cxp_events_add_file(events);
    *file = (CxpEventFile){.shown = {path, "ab12"}, .own_path = path};
    CxpEvent *event = cxp_events_add(events);
    event->shown = (CxxprobeEvent){"g", "e", .spec = text, .target = text};
    cxp_event_add_site(event, &(CxxprobeSite){&file->shown, .arguments = "", .place = "", .signature = text,
                                              .host = text, .call_source = text});
    GString *written = cxp_record_write(events->events, CXP_RECORD_EXPORT);
    size_t length = written->len;
    g_autoptr(CxpEvents) read = cxp_record_read(g_string_free(written, false), length, CXP_RECORD_EXPORT, NULL);
    assert_non_null(read);
    const CxxprobeEvent *again = read->events->pdata[0];
    assert_string_equal(again->spec, text);
    assert_string_equal(again->sites->file->path, path);
    assert_string_equal(again->sites->signature, text);
    assert_string_equal(again->sites->call_source, text);
    assert_null(again->sites->source);
}

static void any_byte_survives_an_export(void **state G_GNUC_UNUSED)
{
    for (int byte = 1; byte <= G_MAXUINT8; byte++) {
        check_round_trip((char[]){(char)byte, '\0'});
        check_round_trip((char[]){(char)byte, '2', '0', (char)byte, '\0'});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_take_their_suffixes),
        cmocka_unit_test(long_names_stay_valid_and_apart),
        cmocka_unit_test(the_list_is_grouped_and_sorted),
        cmocka_unit_test(any_byte_survives_an_export),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
