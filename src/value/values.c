/* cxp_values_resolve(): each argument at each site, and what to say about those that are missing. */
#include "base/error.h"
#include "base/note.h"
#include "value/evaluate.h"
#include "value/locate.h"
#include "value/marker_operand.h"
#include "value/parameters.h"
#include "value/prologue.h"
#include "value/raw_fetch.h"
#include "value/reading.h"

enum {
    MAX_NOTES = 8,
    MAX_SUGGESTIONS = 24,
    /* $params and $vars stop before they fill a definition's line or an event's record. A value takes about this much
     * of either, besides its name and its elements. */
    USUAL_VALUE_BYTES = 32,
    MAX_LISTED_BYTES = 2560,
};

/* How one argument has fared. */
typedef struct Request {
    CxpArgument *argument;
    bool is_optional; /* a marker's own: the marker is worth probing without it */
    bool is_met;
    GError *failure; /* the one that tells most */
} Request;

typedef struct Gap {
    char *reason;
    CxxprobeNoteLevel level;
    guint sites;
} Gap;

typedef struct Resolver {
    CxpProgram *program;
    CxpValueMode mode;
    const char *source_dir;
    GPtrArray *arguments; /* owns those of the requests */
    GArray *requests;
    GPtrArray *gaps; /* in the order of their discovery */
    GHashTable *gaps_by_reason;
} Resolver;

static void request_clear(gpointer data)
{
    g_clear_error(&((Request *)data)->failure);
}

static void gap_free(gpointer data)
{
    g_free(((Gap *)data)->reason);
    g_free(data);
}

static Resolver resolver_new(CxpProgram *program, CxpValueMode mode, const char *source_dir)
{
    Resolver self = {.program = program,
                     .mode = mode,
                     .source_dir = source_dir,
                     .arguments = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_argument_free),
                     .requests = g_array_new(false, false, sizeof(Request)),
                     .gaps = g_ptr_array_new_with_free_func(gap_free),
                     .gaps_by_reason = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_clear_func(self.requests, request_clear);
    return self;
}

static void resolver_clear(Resolver *self)
{
    g_ptr_array_unref(self->arguments);
    g_array_unref(self->requests);
    g_hash_table_unref(self->gaps_by_reason);
    g_ptr_array_unref(self->gaps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resolver, resolver_clear)

static GPtrArray *new_values(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)cxp_value_free);
}

/* Whether it concerns one site, and not the spec or the file. */
static bool is_local_failure(const GError *failure)
{
    return failure->code == CXXPROBE_ERROR_ABSENT || failure->code == CXXPROBE_ERROR_UNSUPPORTED ||
           failure->code == CXXPROBE_ERROR_INVALID || failure->code == CXXPROBE_ERROR_AMBIGUOUS;
}

static void count_gap(Resolver *self, const char *reason, CxxprobeNoteLevel level)
{
    Gap *gap = g_hash_table_lookup(self->gaps_by_reason, reason);
    if (!gap) {
        gap = g_new(Gap, 1);
        *gap = (Gap){g_strdup(reason), level, 0};
        g_ptr_array_add(self->gaps, gap);
        g_hash_table_insert(self->gaps_by_reason, gap->reason, gap);
    }
    gap->sites++;
}

/* One argument at one site */

static bool fail_without_debug_info(const CxpScene *scene, const char *expression, GError **error)
{
    CxpDwarf *dwarf = NULL;
    bool has_some = cxp_program_dwarf(scene->program, &dwarf, NULL) && dwarf;
    g_autofree char *advice = has_some ? NULL : cxp_binary_debug_advice(cxp_program_binary(scene->program));
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                    "'%s' needs debug info, and there is none for this place. %s%sWithout it, $arg1:s32, "
                    "+8($arg1):u64 and the like fetch by place",
                    expression, advice ? advice : "", advice ? " " : "");
}

static bool fail_unknown(const CxpScene *scene, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < MIN(scene->variables->len, MAX_SUGGESTIONS); i++)
        if (cxp_scene_variable(scene, i)->name)
            g_string_append_printf(known, "%s%s", known->len ? ", " : ". There are ",
                                   cxp_scene_variable(scene, i)->name);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "'%s' is no variable of %s here, and no member or global%s", name,
                    scene->site->instance->function->name, known->str);
}

static bool add_raw(const CxpReading *reading, CxpValue *value, GError **error)
{
    return value && cxp_reading_add_value(reading, value, error);
}

static bool is_operand(const CxpScene *scene, const CxpArgument *argument)
{
    const char *text = argument->expression;
    return scene->site->kind == CXP_SITE_MARKER && cxp_argument_take(&text, "arg") && g_ascii_isdigit(*text);
}

static bool add_without_debug_info(const CxpReading *reading, const CxpArgument *argument, GError **error)
{
    const CxpScene *scene = reading->scene;
    if (argument->kind == CXP_ARGUMENT_RESULT ? !argument->accesses->len : is_operand(scene, argument))
        return add_raw(reading, cxp_raw_fetch_value(scene, argument, error), error);
    g_autoptr(GError) failure = NULL;
    CxpValue *value = argument->kind == CXP_ARGUMENT_VARIABLE ? cxp_raw_fetch_symbol(scene, argument, &failure) : NULL;
    if (value)
        return add_raw(reading, value, error);
    if (!failure || failure->code == CXXPROBE_ERROR_ABSENT)
        return fail_without_debug_info(scene, argument->expression, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool add_named(const CxpReading *reading, const CxpArgument *argument, GError **error)
{
    if (!reading->scene->dwarf)
        return add_without_debug_info(reading, argument, error);
    g_autoptr(GError) failure = NULL;
    g_autoptr(CxpObject) object = cxp_evaluate(reading->scene, argument, &failure);
    if (object)
        return cxp_reading_add(reading, object, argument->name, &argument->cast, error);
    if (!failure)
        return fail_unknown(reading->scene, argument->root, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static size_t listed_bytes(const GPtrArray *values)
{
    size_t bytes = 0;
    for (guint i = 0; i < values->len; i++) {
        const CxpValue *value = values->pdata[i];
        bytes += value->absence ? 0 : MAX(USUAL_VALUE_BYTES + strlen(value->name), (size_t)value->size * value->count);
    }
    return bytes;
}

static bool is_asked_by_name(const Resolver *self, const char *name)
{
    for (guint i = 0; i < self->requests->len; i++) {
        const CxpArgument *argument = g_array_index(self->requests, Request, i).argument;
        if (g_str_equal(argument->name, name) && g_str_equal(argument->expression, name))
            return true;
    }
    return false;
}

static bool add_listed(const CxpReading *reading, const CxpVariable *variable, GError **error)
{
    guint count = reading->values->len;
    g_autoptr(CxpObject) object = cxp_object_of_variable(reading->scene, variable, error);
    if (!object || !cxp_reading_add(reading, object, variable->name, &(CxpCast){0}, error))
        return false;
    if (listed_bytes(reading->values) <= MAX_LISTED_BYTES)
        return true;
    g_ptr_array_set_size(reading->values, (gint)count);
    return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "'%s' does not fit into one event with the others. Name it",
                    variable->name);
}

static bool add_all(Resolver *self, const CxpReading *reading, const CxpArgument *argument, GError **error)
{
    const CxpScene *scene = reading->scene;
    if (!scene->dwarf)
        return scene->site->kind == CXP_SITE_MARKER || fail_without_debug_info(scene, argument->expression, error);
    guint first = reading->values->len;
    for (guint i = 0; i < scene->variables->len; i++) {
        const CxpVariable *variable = cxp_scene_variable(scene, i);
        g_autoptr(GError) failure = NULL;
        if (!variable->name || variable->is_hidden || is_asked_by_name(self, variable->name) ||
            (!variable->is_parameter && argument->kind == CXP_ARGUMENT_PARAMETERS) ||
            add_listed(reading, variable, &failure))
            continue;
        if (!is_local_failure(failure)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (variable->is_parameter)
            count_gap(self, failure->message, CXXPROBE_NOTE_INFO);
    }
    for (guint i = reading->values->len; i-- > first;) {
        const char *absence = ((const CxpValue *)reading->values->pdata[i])->absence;
        if (absence) {
            count_gap(self, absence, CXXPROBE_NOTE_INFO);
            g_ptr_array_remove_index(reading->values, i);
        }
    }
    return true;
}

static bool add_argument(Resolver *self, const CxpReading *reading, const CxpArgument *argument, GError **error)
{
    switch (argument->kind) {
    case CXP_ARGUMENT_THREAD_NAME:
        return cxp_reading_add_value(reading,
                                     cxp_value_new(argument->name, argument->expression, CXP_VALUE_THREAD_NAME), error);
    case CXP_ARGUMENT_RAW:
        return add_raw(reading, cxp_raw_fetch_value(reading->scene, argument, error), error);
    case CXP_ARGUMENT_PARAMETERS:
    case CXP_ARGUMENT_LOCALS:
        return add_all(self, reading, argument, error);
    default:
        return add_named(reading, argument, error);
    }
}

/* A live trace shows a value under the name that the user gave it. */
static void relabel(CxpValue *value, const CxpArgument *argument)
{
    g_autofree char *old = value->expression;
    const char *rest = old;
    value->expression = g_strconcat(argument->label, cxp_argument_take(&rest, argument->expression) ? rest : "", NULL);
}

static bool answer(Resolver *self, const CxpReading *reading, Request *request, GError **error)
{
    const CxpArgument *argument = request->argument;
    guint first = reading->values->len;
    g_autoptr(GError) failure = NULL;
    if (add_argument(self, reading, argument, &failure)) {
        request->is_met = true;
    } else if (!is_local_failure(failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    } else if (argument->kind == CXP_ARGUMENT_PARAMETERS || argument->kind == CXP_ARGUMENT_LOCALS) {
        count_gap(self, failure->message, CXXPROBE_NOTE_INFO);
    } else {
        cxp_reading_add_absence(reading, argument->name, argument->expression, failure);
    }
    if (failure && (!request->failure ||
                    (request->failure->code == CXXPROBE_ERROR_ABSENT && failure->code != CXXPROBE_ERROR_ABSENT))) {
        g_clear_error(&request->failure);
        request->failure = g_steal_pointer(&failure);
    }
    for (guint i = first; i < reading->values->len; i++) {
        CxpValue *value = reading->values->pdata[i];
        if (value->absence)
            count_gap(self, value->absence, CXXPROBE_NOTE_WARNING);
        if (argument->label && self->mode != CXP_VALUES_FOR_TRACEFS)
            relabel(value, argument);
    }
    return true;
}

/* All arguments at one site */

static gboolean are_same_number(gconstpointer left, gconstpointer right)
{
    const CxpValue *a = left, *b = right;
    return a->kind == b->kind && a->in_memory == b->in_memory && !a->count && cxp_formula_equal(a->formula, b->formula);
}

static bool is_label(const Resolver *self, const char *name)
{
    for (guint i = 0; i < self->requests->len; i++)
        if (g_strcmp0(g_array_index(self->requests, Request, i).argument->label, name) == 0)
            return true;
    return false;
}

/* A name that the user gave is kept. Of two others that are equal, the second is named after its whole expression. */
static void settle_names(const Resolver *self, GPtrArray *values, const GPtrArray *labelled)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < labelled->len; i++)
        g_hash_table_add(taken, g_strdup(((const CxpValue *)labelled->pdata[i])->name));
    for (guint i = 0; i < values->len; i++) {
        CxpValue *value = values->pdata[i];
        if (g_ptr_array_find((GPtrArray *)labelled, value, NULL))
            continue;
        g_autofree char *wish = value->name;
        bool is_taken = g_hash_table_contains(taken, wish) || is_label(self, wish);
        value->name = cxp_value_name_claim(taken, is_taken && !value->is_guard ? value->expression : wish);
    }
}

static GPtrArray *values_at(Resolver *self, const CxpSite *site, GError **error)
{
    g_autoptr(GPtrArray) values = new_values();
    g_autoptr(GPtrArray) guards = new_values();
    g_autoptr(GPtrArray) labelled = g_ptr_array_new();
    g_auto(CxpScene) scene = {0};
    if (self->requests->len && !cxp_scene_init(&scene, self->program, site, self->source_dir, error))
        return NULL;
    CxpReading reading = {&scene, self->mode, values, guards};
    size_t operands = site->kind == CXP_SITE_MARKER ? cxp_marker_operand_count(site) : 0;
    for (guint i = 0; i < self->requests->len; i++) {
        Request *request = &g_array_index(self->requests, Request, i);
        guint first = values->len;
        if (request->is_optional && i >= operands)
            continue;
        if (!answer(self, &reading, request, error))
            return NULL;
        if (first < values->len && g_strcmp0(request->argument->label, ((CxpValue *)values->pdata[first])->name) == 0)
            g_ptr_array_add(labelled, values->pdata[first]);
    }
    for (guint i = 0; i < guards->len; i++)
        if (!g_ptr_array_find_with_equal_func(values, guards->pdata[i], are_same_number, NULL))
            g_ptr_array_add(values, cxp_value_copy(guards->pdata[i]));
    settle_names(self, values, labelled);
    return g_steal_pointer(&values);
}

static guint count_present(const GPtrArray *values)
{
    guint count = 0;
    for (guint i = 0; values && i < values->len; i++) {
        const CxpValue *value = values->pdata[i];
        count += !value->absence && !value->is_guard;
    }
    return count;
}

static gboolean is_present_under(gconstpointer value, gconstpointer name)
{
    return !((const CxpValue *)value)->absence && g_str_equal(((const CxpValue *)value)->name, name);
}

/* A try that leaves no trace in @self. */
static GPtrArray *try_site(const Resolver *self, const CxpSite *site)
{
    g_auto(Resolver) trial = resolver_new(self->program, self->mode, self->source_dir);

    for (guint i = 0; i < self->requests->len; i++)
        g_array_append_vals(trial.requests, &(Request){.argument = g_array_index(self->requests, Request, i).argument},
                            1);
    return values_at(&trial, site, NULL);
}

static bool names_registers(const Resolver *self)
{
    for (guint i = 0; i < self->requests->len; i++)
        if (g_array_index(self->requests, Request, i).argument->kind == CXP_ARGUMENT_RAW &&
            strpbrk(g_array_index(self->requests, Request, i).argument->expression, "%$"))
            return true;
    return false;
}

/* In its stack slot, a parameter is out of a floating-point register, and has bytes of its own. */
static void move_if_better(const Resolver *self, CxpSite *site)
{
    g_auto(CxpScene) scene = {0};
    if (!self->requests->len || site->kind != CXP_SITE_ENTRY || !site->at_entry || names_registers(self) ||
        !cxp_scene_init(&scene, self->program, site, self->source_dir, NULL) || !scene.dwarf || scene.is_optimised)
        return;
    /* Under ms_abi, GCC's prologue goes on to fill slots in the caller's frame. */
    cxp_parameters_settle_convention(&scene);
    CxpSite moved;
    if ((scene.is_by_gcc && scene.convention != CXP_CONVENTION_C) ||
        !cxp_prologue_skip(&scene, cxp_locate_end_of_prologue(&scene), &moved))
        return;
    g_autoptr(GPtrArray) before = try_site(self, site);
    g_autoptr(GPtrArray) after = try_site(self, &moved);
    if (!before || count_present(after) <= count_present(before))
        return;
    for (guint i = 0; i < before->len; i++) {
        const CxpValue *value = before->pdata[i];
        if (!value->absence && !g_ptr_array_find_with_equal_func(after, value->name, is_present_under, NULL))
            return;
    }
    *site = moved;
}

/* The spec */

static bool add_request(Resolver *self, const char *text, size_t position, bool is_optional, GError **error)
{
    Request request = {.argument = cxp_argument_parse(text, position, error), .is_optional = is_optional};
    if (!request.argument)
        return false;
    const char *label = request.argument->label;
    bool is_repeated = label && is_label(self, label);
    g_ptr_array_add(self->arguments, request.argument);
    g_array_append_val(self->requests, request);
    return !is_repeated || cxp_fail(error, CXXPROBE_ERROR_INVALID, "Two values cannot both be named '%s'.", label);
}

static bool add_requests(Resolver *self, const CxpSpec *spec, const CxpSites *sites, GError **error)
{
    size_t operands = 0;
    for (guint i = 0; spec->kind == CXP_POINT_MARKER && i < sites->sites->len; i++)
        operands = MAX(operands, cxp_marker_operand_count(&g_array_index(sites->sites, CxpSite, i)));
    for (size_t i = 1; i <= operands; i++) {
        g_autofree char *text = g_strdup_printf("arg%zu", i);
        if (!add_request(self, text, i, true, error))
            return false;
    }
    for (size_t i = 0; i < spec->argument_count; i++)
        if (!add_request(self, spec->arguments[i], operands + i + 1, false, error))
            return false;
    return true;
}

static bool check_requests(const Resolver *self, const CxpSpec *spec, GError **error)
{
    for (guint i = 0; i < self->requests->len; i++) {
        const Request *request = &g_array_index(self->requests, Request, i);
        if (!request->is_met && !request->is_optional)
            return cxp_fail(error, request->failure->code, "Cannot record %s at %s: %s.", request->argument->expression,
                            spec->point, request->failure->message);
    }
    return true;
}

static void tell_of_gaps(const Resolver *self, const CxpSpec *spec, guint site_count)
{
    static const CxxprobeNoteLevel levels[] = {CXXPROBE_NOTE_WARNING, CXXPROBE_NOTE_INFO};
    const CxxprobeListener *listener = cxp_program_listener(self->program);
    guint told = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(levels); k++) {
        for (guint i = 0; i < self->gaps->len; i++) {
            const Gap *gap = self->gaps->pdata[i];
            if (gap->level != levels[k])
                continue;
            g_autofree char *share = g_strdup_printf(" at %u of %u sites", gap->sites, site_count);
            cxp_note(listener, told++ < MAX_NOTES ? gap->level : CXXPROBE_NOTE_TRACE, "%s: not recorded%s: %s.",
                     spec->point, gap->sites < site_count ? share : "", gap->reason);
        }
    }
    if (told > MAX_NOTES)
        cxp_note(listener, CXXPROBE_NOTE_INFO, "%s: %u more values are missing at some sites; -v lists them.",
                 spec->point, told - MAX_NOTES);
}

GPtrArray *cxp_values_resolve(CxpProgram *program, const CxpSpec *spec, CxpSites *sites, CxpValueMode mode,
                              GError **error)
{
    g_auto(Resolver) self = resolver_new(program, mode, sites->source_dir);
    if (!add_requests(&self, spec, sites, error))
        return NULL;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) none = new_values();
    while (!self.requests->len && lists->len < sites->sites->len)
        g_ptr_array_add(lists, g_ptr_array_ref(none));
    for (guint i = lists->len; i < sites->sites->len; i++) {
        CxpSite *site = &g_array_index(sites->sites, CxpSite, i);
        move_if_better(&self, site);
        GPtrArray *values = values_at(&self, site, error);
        if (!values)
            return NULL;
        g_ptr_array_add(lists, values);
    }
    if (!check_requests(&self, spec, error))
        return NULL;
    tell_of_gaps(&self, spec, sites->sites->len);
    return g_steal_pointer(&lists);
}
