#include "cli/probe_targets.h"
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeTargets, cxxprobe_targets_free)

struct CliPrograms {
    const CxxprobeProgramOptions *options;
    CxxprobeTargetQuery scope;
    GHashTable *by_path; /* CxxprobeProgram */
    GHashTable *by_name; /* GPtrArray of those */
    GStringChunk *labels;
};

CliPrograms *cli_programs_new(const CxxprobeProgramOptions *options, CxxprobeTargetQuery scope)
{
    CliPrograms *self = g_new(CliPrograms, 1);
    *self = (CliPrograms){
        options,
        scope,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)cxxprobe_program_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_string_chunk_new(256),
    };
    return self;
}

void cli_programs_free(CliPrograms *self)
{
    g_hash_table_unref(self->by_name);
    g_hash_table_unref(self->by_path);
    g_string_chunk_free(self->labels);
    g_free(self);
}

static CxxprobeProgram *open_once(CliPrograms *self, const CxxprobeTarget *target, bool is_first, CxxprobeError **error)
{
    CxxprobeProgramOptions options = *self->options;
    options.root = target->root;
    if (!is_first)
        options.debug_file = NULL;
    if (options.debug_file && g_file_test(options.debug_file, G_FILE_TEST_IS_DIR)) {
        cli_fail(error, CXXPROBE_ERROR_INVALID, "%s is a folder. To look for the debug file in it, use --symfs.",
                 options.debug_file);
        return NULL;
    }
    g_autoptr(CxxprobeProgram) program = cxxprobe_program_open(target->path, &options, error);
    if (!program)
        return NULL;
    const char *path = cxxprobe_program_path(program);
    CxxprobeProgram *known = g_hash_table_lookup(self->by_path, path);
    if (known)
        return known;
    g_hash_table_insert(self->by_path, (gpointer)path, program);
    return g_steal_pointer(&program);
}

static GPtrArray *find_and_open(CliPrograms *self, const char *name, CxxprobeError **error)
{
    if (!name && !self->scope.pid) {
        cli_fail(
            error, CXXPROBE_ERROR_INVALID,
            "No target: put -x PROGRAM before the spec, or give -p PID. For probes in the kernel, use perf probe.");
        return NULL;
    }
    CxxprobeTargetQuery query = self->scope;
    query.size = sizeof query;
    query.listener = self->options->listener;
    query.name = name;
    g_autoptr(CxxprobeTargets) targets = cxxprobe_targets_find(&query, error);
    if (!targets)
        return NULL;
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    for (size_t i = 0; i < targets->count; i++) {
        CxxprobeProgram *program = open_once(self, &targets->items[i], i == 0, error);
        if (!program)
            return NULL;
        g_ptr_array_add(programs, program);
    }
    return g_steal_pointer(&programs);
}

const GPtrArray *cli_programs_of(CliPrograms *self, const char *name, CxxprobeError **error)
{
    g_autofree char *key = name ? g_strconcat("-x ", name, NULL) : g_strdup("-p");
    GPtrArray *programs = g_hash_table_lookup(self->by_name, key);
    if (!programs && (programs = find_and_open(self, name, error)))
        g_hash_table_insert(self->by_name, g_steal_pointer(&key), programs);
    return programs;
}

/* Links are not followed: /opt/app/current is the same target after an upgrade. */
const char *cli_programs_label(CliPrograms *self, const char *name)
{
    int pid = self->scope.pid ? self->scope.pid : self->scope.namespace_pid;
    bool is_path = name && !pid && (strchr(name, '/') || g_file_test(name, G_FILE_TEST_IS_REGULAR));
    g_autofree char *label = is_path ? g_canonicalize_filename(name, NULL)
                             : pid   ? g_strdup_printf("%s in process %d", name ? name : "all", pid)
                                     : g_strdup(name ? name : "");
    return g_string_chunk_insert_const(self->labels, label);
}
