/* Checks that the names of functions lead back to them, by way of a spec, as a user would paste them.
 * usage: round_trip PROGRAM SEED COUNT   for that many of the listed functions: the name and the signature
 *        round_trip PROGRAM              for each line SYMBOL<tab>NAME of the input: that name
 * Prints each that fails, and a sum. */
#include "name/variant.h"
#include "program/find.h"
#include "site/spec.h"
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeFunctionList, cxxprobe_function_list_free)

typedef struct Checker {
    CxpProgram *program;
    unsigned checked, failed;
} Checker;

static void report(Checker *self, const char *typed, const char *fault)
{
    self->failed++;
    printf("%s\t%s\n", fault, typed);
}

static CxpMatches *find(Checker *self, const char *typed)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CxpSpec) spec = cxp_spec_parse(typed, &error);
    if (!spec || !spec->function || spec->kind != CXP_POINT_ENTRY || spec->argument_count || spec->source ||
        spec->event) {
        report(self, typed, "not read as a name");
        return NULL;
    }
    CxpMatches *matches = cxp_find(self->program, &(CxpQuery){.pattern = spec->function}, &error);
    /* Folded functions are refused on purpose. */
    if (!matches && error->code != CXXPROBE_ERROR_AMBIGUOUS)
        report(self, typed, error->message);
    return matches;
}

/* The variants of a constructor or destructor hand over to each other, and a call is counted in only one of them. */
static bool has_all_entries(const CxpMatches *found, const CxpMatches *wanted)
{
    g_autoptr(GHashTable) entries = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < found->instances->len; i++) {
        CxpInstance *instance = found->instances->pdata[i];
        g_hash_table_add(entries, &instance->entry);
        if (instance->function->linkage && cxp_symbol_variant(instance->function->linkage) != CXP_NO_VARIANT)
            g_hash_table_add(functions, (gpointer)instance->function);
    }
    for (guint i = 0; i < wanted->instances->len; i++) {
        const CxpInstance *instance = wanted->instances->pdata[i];
        if (!g_hash_table_contains(entries, &instance->entry) && !g_hash_table_contains(functions, instance->function))
            return false;
    }
    return true;
}

/* @typed must find all that @exact does, which is not nothing. Returns how many sites it finds. */
static guint check_name(Checker *self, const char *typed, const char *exact)
{
    self->checked++;
    g_autoptr(CxpMatches) wanted = find(self, exact);
    g_autoptr(CxpMatches) found = wanted ? find(self, typed) : NULL;
    if (found && !wanted->instances->len)
        report(self, exact, "not found");
    else if (found && !has_all_entries(found, wanted))
        report(self, typed, found->instances->len ? "finds too little" : "not found");
    return found ? found->instances->len : G_MAXUINT;
}

static void check_function(Checker *self, const CxxprobeFunction *function)
{
    unsigned failed = self->failed;
    const char *exact = function->linkage ? function->linkage : function->signature;
    guint sites = check_name(self, function->signature, exact);
    if (self->failed == failed && (sites < function->sites || (!function->sites && sites != G_MAXUINT)))
        report(self, function->signature, "listed with another number of sites");
    if (self->failed == failed)
        check_name(self, function->name, exact);
}

static bool check_listed(Checker *self, guint32 seed, size_t count)
{
    CxxprobeFunctionOptions options = {.size = sizeof options, .filter = "*", .details = true};
    g_autoptr(CxxprobeFunctionList) list = cxxprobe_functions_list(self->program, &options, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t i = 0; list && i < list->count; i++)
        if (g_rand_double(random) * (double)list->count < (double)count)
            check_function(self, &list->functions[i]);
    return list;
}

static void check_input(Checker *self)
{
    g_autofree char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        g_auto(GStrv) fields = g_strsplit(g_strchomp(line), "\t", 2);
        if (g_strv_length(fields) == 2)
            check_name(self, fields[1], fields[0]);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CxpProgram) program = cxp_program_open(argc > 1 ? argv[1] : "", &(CxxprobeProgramOptions){0}, &error);
    if (!program) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    Checker checker = {.program = program};
    if (argc < 4)
        check_input(&checker);
    else if (!check_listed(&checker, (guint32)strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10)))
        return 1;
    printf("%u of %u names failed\n", checker.failed, checker.checked);
    return checker.failed || !checker.checked;
}
