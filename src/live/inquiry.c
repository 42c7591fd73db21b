#include "live/inquiry.h"
#include "base/error.h"
#include "base/note.h"
#include "live/bodies.h"
#include "live/runtime.h"
#include "live/words.h"

/* Past this many warnings about copies that are not timed, the rest are only part of the verbose story. */
#define MAX_WARNINGS 5

struct CxpInquiry {
    const CxxprobeTraceOptions *options;
    CxpAgenda *agenda;
    GPtrArray *specs;
    GPtrArray *answers; /* for each spec, a GPtrArray of CxpAnswer */
    GArray *condition;  /* or NULL */
    CxpWords *words;
    CxpBodies *bodies;
    unsigned warnings;
};

static bool parse(CxpInquiry *self, GError **error)
{
    const CxxprobeTraceOptions *options = self->options;
    for (const char *const *text = options->specs; *text; text++) {
        CxpSpec *spec = cxp_spec_parse(*text, error);
        if (!spec)
            return false;
        g_ptr_array_add(self->specs, spec);
        if (options->mode == CXXPROBE_TRACE_LATENCY && spec->kind != CXP_POINT_ENTRY)
            return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                            "Cannot time '%s': latency is of whole functions. Give just the function's name.",
                            spec->point);
    }
    return !options->condition || (self->condition = cxp_condition_parse(options->condition, error));
}

/* Where to look first. A bare offset is the first program's. */
static GPtrArray *likely_programs(const CxxprobeTraceOptions *options, const CxpSpec *spec)
{
    GPtrArray *programs = g_ptr_array_new();
    g_ptr_array_add(programs, options->programs[0]);
    for (CxpProgram *const *program = options->programs + 1; *program && spec->kind != CXP_POINT_FILE_OFFSET; program++)
        if (!options->skims_runtime || !cxp_runtime_can_be_passed_over(*program, spec))
            g_ptr_array_add(programs, *program);
    return programs;
}

/* libstdc++ has many a str() and write(). Values that only the user's function has tell which one is meant. */
static GPtrArray *ask_without_runtime(const CxxprobeTraceOptions *options, const CxpQuestion *likely,
                                      const CxpResolveOptions *how)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (size_t i = 0; i < likely->program_count; i++)
        if (!cxp_is_runtime(likely->programs[i]))
            g_ptr_array_add(own, likely->programs[i]);
    if (!options->skims_runtime || !likely->spec->argument_count || !own->len || own->len == likely->program_count)
        return NULL;
    GPtrArray *answers =
        cxp_resolve(&(CxpQuestion){likely->spec, (CxpProgram *const *)own->pdata, own->len}, how, NULL);
    if (answers)
        cxp_note(&options->listener, CXXPROBE_NOTE_INFO,
                 "Left out the C and C++ runtime's %s, where those values cannot be recorded.", likely->spec->point);
    return answers;
}

static GPtrArray *ask(const CxxprobeTraceOptions *options, const CxpQuestion *likely, GError **error)
{
    CxpResolveOptions how = {.sites = {.no_inlines = options->no_inlines,
                                       .uretprobe = options->uretprobe,
                                       .tests_flags = true,
                                       .raises_semaphores = options->pid || options->command,
                                       .prefer_cheap = true,
                                       .source_dir = options->source_dir},
                             .values = CXP_VALUES_FOR_TRACE};
    g_autoptr(GError) cause = NULL;
    GPtrArray *answers = cxp_resolve(likely, &how, &cause);
    if (answers || (answers = ask_without_runtime(options, likely, &how)))
        return answers;
    /* The others are asked alone, so that no warning comes twice and the refusal is about the user's own code. */
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (size_t i = 0, next = 0; options->programs[i]; i++)
        if (next < likely->program_count && likely->programs[next] == options->programs[i])
            next++;
        else
            g_ptr_array_add(others, options->programs[i]);
    CxpQuestion rest = {likely->spec, (CxpProgram *const *)others->pdata, others->len};
    g_autoptr(GError) later = NULL;
    if (others->len && cause->code == CXXPROBE_ERROR_ABSENT && likely->spec->kind != CXP_POINT_FILE_OFFSET &&
        (answers = cxp_resolve(&rest, &how, &later)))
        return answers;
    g_propagate_error(error, later && later->code != CXXPROBE_ERROR_ABSENT ? g_steal_pointer(&later)
                                                                           : g_steal_pointer(&cause));
    return NULL;
}

static bool resolve(CxpInquiry *self, GError **error)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree CxpQuestion *questions = g_new(CxpQuestion, self->specs->len);
    for (guint i = 0; i < self->specs->len; i++) {
        GPtrArray *programs = likely_programs(self->options, self->specs->pdata[i]);
        g_ptr_array_add(lists, programs);
        questions[i] = (CxpQuestion){self->specs->pdata[i], (CxpProgram *const *)programs->pdata, programs->len};
    }
    cxp_resolve_prepare(questions, self->specs->len);
    for (guint i = 0; i < self->specs->len; i++) {
        GPtrArray *answers = ask(self->options, &questions[i], error);
        if (!answers)
            return false;
        g_ptr_array_add(self->answers, answers);
    }
    return true;
}

/* "n n:x" is one expression twice, and a JSON object would keep only the last. So that goes by its field's name. */
static void add_decoders(GPtrArray *decoders, CxpPoint *point, const GPtrArray *values, uint32_t string_size)
{
    g_autoptr(GHashTable) expressions = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < values->len; i++) {
        const CxpValue *value = values->pdata[i];
        CxpDecoder *decoder = cxp_decoder_new(point, value, string_size);
        if (!g_hash_table_add(expressions, value->expression))
            cxp_decoder_rename(decoder, value->name);
        g_ptr_array_add(decoders, decoder);
    }
}

static bool add_hit(CxpInquiry *self, const CxpAnswer *answer, const CxpProbe *probe, uint32_t body, GError **error)
{
    const CxxprobeTraceOptions *options = self->options;
    const CxpSite *site = probe->site;
    bool shows_values = options->mode == CXXPROBE_TRACE_HITS;
    CxpTraced *traced = cxp_tally_enter(self->agenda->tally, answer, site, shows_values);
    CxpPoint *point;
    CxpWatch *watch = cxp_agenda_add(self->agenda,
                                     (CxpWatch){body == CXP_UNTIMED ? CXP_WATCH_HIT : CXP_WATCH_CALL, answer->program,
                                                site, site->kind == CXP_SITE_URETPROBE, traced, .body = body},
                                     &point);
    if (!watch)
        return true;
    traced->shown.sites++;
    traced->shown.inlined_sites += site->instance && site->instance->kind == CXP_INSTANCE_INLINED;
    if (body != CXP_UNTIMED && !traced->durations)
        traced->durations = cxp_durations_new();
    watch->decoders = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_decoder_free);
    if (shows_values)
        add_decoders(watch->decoders, point, probe->values, options->string_size);
    return !self->condition ||
           (watch->filter = cxp_hit_filter_new(self->condition, cxp_words_finder(self->words, answer, probe), point,
                                               options->string_size, error));
}

/* A function is refused if no copy of it can be timed, unless a glob matched it: then it is left out. */
static bool judge_untimed(CxpInquiry *self, const CxpAnswer *answer, const CxpSubject *subject, guint timed,
                          const GError *cause, GError **error)
{
    const char *name = subject->function->signature;
    if (!timed && !cxp_pattern_is_glob(answer->spec->function))
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "Cannot time %s. %s\nTime its caller, or count its calls with --count.", name, cause->message);
    CxxprobeNoteLevel level = ++self->warnings <= MAX_WARNINGS ? CXXPROBE_NOTE_WARNING : CXXPROBE_NOTE_TRACE;
    if (timed)
        cxp_note(&self->options->listener, level, "%u of the %u copies of %s will be counted but not timed. %s",
                 subject->probes->len - timed, subject->probes->len, name, cause->message);
    else
        cxp_note(&self->options->listener, level, "Left out %s. %s", name, cause->message);
    return true;
}

static bool add_subject(CxpInquiry *self, const CxpAnswer *answer, const CxpSubject *subject, GError **error)
{
    const CxpProbe *probes = (const CxpProbe *)subject->probes->data;
    guint count = subject->probes->len, timed = 0;
    g_autofree uint32_t *bodies = g_new0(uint32_t, count);
    g_autoptr(GError) cause = NULL;
    for (guint i = 0; self->bodies && i < count; i++) {
        bodies[i] = cxp_bodies_add(self->bodies, answer->program, probes[i].site, cause ? NULL : &cause);
        timed += bodies[i] != CXP_UNTIMED;
    }
    if (cause && !judge_untimed(self, answer, subject, timed, cause, error))
        return false;
    for (guint i = 0; (timed || !cause) && i < count; i++)
        if (!add_hit(self, answer, &probes[i], bodies[i], error))
            return false;
    return true;
}

static bool add_answers(CxpInquiry *self, const GPtrArray *answers, GError **error)
{
    for (guint i = 0; i < answers->len; i++) {
        const CxpAnswer *answer = answers->pdata[i];
        const CxpBinary *binary = cxp_program_binary(answer->program);
        if (cxp_binary_machine(binary) != cxp_host_arch()->machine)
            return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "Cannot trace %s: it is not a program for %s.",
                            cxp_binary_own_path(binary), cxp_host_arch()->name);
        for (guint j = 0; j < answer->subjects->len; j++)
            if (!add_subject(self, answer, answer->subjects->pdata[j], error))
                return false;
    }
    return true;
}

static bool fill_agenda(CxpInquiry *self, GError **error)
{
    for (guint i = 0; i < self->answers->len; i++)
        if (!add_answers(self, self->answers->pdata[i], error))
            return false;
    if (self->warnings > MAX_WARNINGS)
        cxp_note(&self->options->listener, CXXPROBE_NOTE_WARNING,
                 "%u functions in all have copies that are not timed; -v lists them.", self->warnings);
    if (!self->agenda->points->len)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "None of those functions can be timed. Count their calls with --count.");
    if (self->bodies)
        cxp_bodies_follow(self->bodies);
    cxp_tally_label(self->agenda->tally);
    return cxp_words_check(self->words, &self->options->listener, error);
}

CxpInquiry *cxp_inquiry_new(const CxxprobeTraceOptions *options, CxpAgenda *agenda, GError **error)
{
    g_autoptr(CxpInquiry) self = g_new(CxpInquiry, 1);
    *self = (CxpInquiry){
        .options = options,
        .agenda = agenda,
        .specs = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_spec_free),
        .answers = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .words = cxp_words_new(),
        .bodies = options->mode == CXXPROBE_TRACE_LATENCY ? cxp_bodies_new(options, agenda) : NULL,
    };
    return parse(self, error) && resolve(self, error) && fill_agenda(self, error) ? g_steal_pointer(&self) : NULL;
}

void cxp_inquiry_free(CxpInquiry *self)
{
    if (!self)
        return;
    cxp_bodies_free(self->bodies);
    cxp_words_free(self->words);
    g_clear_pointer(&self->condition, g_array_unref);
    g_ptr_array_unref(self->answers);
    g_ptr_array_unref(self->specs);
    g_free(self);
}
