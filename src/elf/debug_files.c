#include "elf/debug_files.h"

#include "base/error.h"
#include "base/note.h"
#include "elf/debuginfod.h"
#include "elf/identity.h"
#include "elf/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

typedef struct Search {
    const CxpFoundFile *owner;
    const CxxprobeProgramOptions *options;
    CxpKinship (*kinship)(const CxpElfFile *owner, const CxpElfFile *candidate);
    bool needs_dwarf; /* a supplement may hold strings alone */
    CxpFoundFile *found;
    GPtrArray *complaints; /* about files that were there but would not do */
} Search;

static void search_clear(Search *self)
{
    g_ptr_array_unref(self->complaints);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

void cxp_found_file_clear(CxpFoundFile *self)
{
    g_clear_pointer(&self->file, cxp_elf_file_free);
    g_clear_pointer(&self->path, g_free);
}

bool cxp_elf_file_has_dwarf(const CxpElfFile *file)
{
    return cxp_elf_file_section(file, ".debug_info") != NULL;
}

static bool is_done(const Search *self)
{
    return self->found->file && (!self->needs_dwarf || cxp_elf_file_has_dwarf(self->found->file));
}

static char *describe_other_build(const CxpElfFile *owner, const CxpElfFile *candidate)
{
    return g_strdup_printf("%s is from another build than %s.", cxp_elf_file_path(candidate), cxp_elf_file_path(owner));
}

/* Tries the path made of the parts up to NULL. */
G_GNUC_NULL_TERMINATED static void try_path(Search *self, const char *root, const char *first, ...)
{
    if (is_done(self))
        return;
    va_list parts;
    va_start(parts, first);
    g_autofree char *path = g_build_filename_valist(first, &parts);
    va_end(parts);
    g_autoptr(GError) error = NULL;
    g_auto(CxpFoundFile) candidate = {.root = root};
    candidate.file = cxp_root_open_elf(root, path, &candidate.path, &error);
    if (!candidate.file) {
        if (error->code != CXXPROBE_ERROR_NO_FILE)
            g_ptr_array_add(self->complaints, g_strdup(error->message));
    } else if (cxp_same_file(cxp_elf_file_stat(candidate.file), cxp_elf_file_stat(self->owner->file))) {
        return;
    } else if (self->kinship(self->owner->file, candidate.file) != CXP_SAME_BUILD) {
        g_ptr_array_add(self->complaints, describe_other_build(self->owner->file, candidate.file));
    } else if (!self->found->file || cxp_elf_file_has_dwarf(candidate.file)) {
        cxp_found_file_clear(self->found);
        *self->found = candidate;
        candidate = (CxpFoundFile){0};
    }
}

/* @folder and @name make an absolute path, as the program sees it. */
static void try_symfs_and_root(Search *self, const char *folder, const char *name)
{
    if (self->options->symfs)
        try_path(self, NULL, self->options->symfs, folder, name, NULL);
    try_path(self, self->options->root, folder, name, NULL);
}

static void try_build_id(Search *self, const char *build_id)
{
    if (!build_id || strlen(build_id) <= 2)
        return;
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", build_id, build_id + 2);
    if (self->options->symfs)
        try_path(self, NULL, self->options->symfs, name, NULL);
    try_symfs_and_root(self, DEBUG_FOLDER, name);
    if (self->options->root)
        try_path(self, NULL, DEBUG_FOLDER, name, NULL);
}

static void try_debuginfod(Search *self, const char *build_id)
{
    g_autofree char *path = is_done(self) ? NULL : cxp_debuginfod_fetch(build_id, &self->options->listener);
    if (path)
        try_path(self, NULL, path, NULL);
}

static void try_debug_link(Search *self, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(self->owner->path);
    g_autofree char *hidden = g_build_filename(folder, ".debug", NULL);
    g_autofree char *mirror = g_build_filename(DEBUG_FOLDER, folder, NULL);
    try_symfs_and_root(self, folder, name);
    try_symfs_and_root(self, hidden, name);
    try_symfs_and_root(self, mirror, name);
    /* Where /lib is a link to /usr/lib, packages may still use the short path. */
    if (g_str_has_prefix(folder, "/usr/")) {
        g_autofree char *short_mirror = g_build_filename(DEBUG_FOLDER, folder + strlen("/usr"), NULL);
        try_symfs_and_root(self, short_mirror, name);
    }
    if (self->options->symfs)
        try_path(self, NULL, self->options->symfs, name, NULL);
}

static void try_unstripped_copy(Search *self)
{
    if (!self->options->symfs)
        return;
    g_autofree char *name = g_path_get_basename(self->owner->path);
    try_path(self, NULL, self->options->symfs, self->owner->path, NULL);
    try_path(self, NULL, self->options->symfs, name, NULL);
}

static void report_complaints(const Search *self)
{
    CxxprobeNoteLevel level = is_done(self) ? CXXPROBE_NOTE_TRACE : CXXPROBE_NOTE_WARNING;
    for (guint i = 0; i < self->complaints->len; i++)
        cxp_note(&self->options->listener, level, "Debug file ignored: %s", (const char *)self->complaints->pdata[i]);
}

static bool open_named_file(const CxpElfFile *program, const CxxprobeProgramOptions *options, CxpFoundFile *found,
                            GError **error)
{
    g_auto(CxpFoundFile) named = {0};
    named.file = cxp_root_open_elf(NULL, options->debug_file, &named.path, error);
    if (!named.file) {
        g_prefix_error(error, "Cannot use the debug file: ");
        return false;
    }
    CxpKinship kinship = cxp_debug_file_kinship(program, named.file);
    if (kinship == CXP_OTHER_BUILD) {
        g_autofree char *cause = describe_other_build(program, named.file);
        const char *build_id = cxp_elf_file_build_id(program);
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s Name the debug file %s%s.", cause,
                        build_id ? "with build id " : "that was split from it", build_id ? build_id : "");
    }
    if (!cxp_elf_file_has_dwarf(named.file) && !cxp_elf_file_section(named.file, ".symtab"))
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                        "%s has neither DWARF nor a symbol table. Name the file from before stripping.", named.path);
    if (kinship == CXP_SAME_LAYOUT)
        cxp_note(&options->listener, CXXPROBE_NOTE_WARNING,
                 "Only the sizes of its sections show that %s belongs to %s. Link with --build-id to have it checked.",
                 named.path, cxp_elf_file_path(program));
    *found = named;
    named = (CxpFoundFile){0};
    return true;
}

bool cxp_debug_file_find(const CxpFoundFile *program, const CxxprobeProgramOptions *options, CxpFoundFile *found,
                         GError **error)
{
    if (options->debug_file)
        return open_named_file(program->file, options, found, error);
    if (cxp_elf_file_has_dwarf(program->file))
        return true;
    g_auto(Search) search = {program, options, cxp_debug_file_kinship, true, found, g_ptr_array_new_full(0, g_free)};
    const char *build_id = cxp_elf_file_build_id(program->file);
    const char *link = cxp_debug_link_read(program->file).name;
    try_build_id(&search, build_id);
    if (link)
        try_debug_link(&search, link);
    try_unstripped_copy(&search);
    try_debuginfod(&search, build_id);
    report_complaints(&search);
    return true;
}

static void try_supplement_name(Search *self, const char *name)
{
    const CxpFoundFile *owner = self->owner;
    g_autofree char *folder = g_path_get_dirname(owner->path);
    if (g_path_is_absolute(name))
        try_symfs_and_root(self, "/", name);
    else
        try_path(self, owner->root, folder, name, NULL);
    /* A debug package that was unpacked somewhere, rather than installed. */
    const char *unpacked_end = g_strrstr(owner->path, DEBUG_FOLDER "/");
    if (unpacked_end && unpacked_end > owner->path) {
        g_autofree char *unpacked = g_strndup(owner->path, (size_t)(unpacked_end - owner->path));
        try_path(self, owner->root, unpacked, name, NULL);
    }
    g_autofree char *base = g_path_get_basename(name);
    try_path(self, owner->root, folder, base, NULL);
}

bool cxp_supplement_find(const CxpFoundFile *debug_file, const CxxprobeProgramOptions *options, CxpFoundFile *found,
                         GError **error)
{
    CxpDebugLink link = cxp_supplement_link_read(debug_file->file);
    if (!link.name)
        return true;
    g_auto(Search) search = {debug_file, options, cxp_supplement_kinship,
                             false,      found,   g_ptr_array_new_full(0, g_free)};
    g_autofree char *build_id = cxp_build_id_text(link.id);
    try_supplement_name(&search, link.name);
    try_build_id(&search, build_id);
    try_debuginfod(&search, build_id);
    report_complaints(&search);
    if (!found->file)
        return cxp_fail(error, CXXPROBE_ERROR_NO_FILE,
                        "Part of the debug info of %s is in %s, which is missing or from another build. Install the "
                        "whole debug package, or put that file beside the debug file.",
                        cxp_elf_file_path(debug_file->file), link.name);
    return true;
}
