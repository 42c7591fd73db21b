#include "elf/libraries.h"

#include "base/error.h"
#include "base/note.h"
#include "elf/dynamic.h"
#include "elf/library_path.h"
#include "elf/root.h"
#include "elf/symbol_table.h"

#ifdef __aarch64__
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_X86_64
#endif

#define MAX_REQUESTS 4096
#define MAX_SEARCH_PATH_BYTES (128 << 10)

typedef struct Library Library;
struct Library {
    char *path;
    char *origin; /* the folder in which it was found, before links were resolved */
    CxpElfFile *file;
    CxpLayout *layout;
    CxpDynamic dynamic;
    const Library *loader;
};

typedef struct Linker {
    const char *root;
    unsigned machine;
    GPtrArray *cache;
    GStrv default_folders;
    GPtrArray *libraries;
} Linker;

static void library_free(Library *self)
{
    if (!self)
        return;
    cxp_layout_free(self->layout);
    cxp_elf_file_free(self->file);
    g_free(self->path);
    g_free(self->origin);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Library, library_free)

static Linker linker_make(const char *root, unsigned machine)
{
    return (Linker){root, machine, cxp_library_cache_read(root), cxp_library_default_folders(machine),
                    g_ptr_array_new_with_free_func((GDestroyNotify)library_free)};
}

static void linker_clear(Linker *self)
{
    g_ptr_array_unref(self->cache);
    g_strfreev(self->default_folders);
    g_ptr_array_unref(self->libraries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Linker, linker_clear)

/* Like the dynamic linker, it passes over a file of another architecture. */
static Library *open_file(const Linker *self, const char *root, const char *path)
{
    g_autoptr(Library) library = g_new0(Library, 1);
    library->file = cxp_root_open_elf(root, path, &library->path, NULL);
    library->layout = library->file ? cxp_layout_new(library->file, NULL) : NULL;
    if (!library->layout || library->layout->machine != self->machine || library->layout->is_debug_file)
        return NULL;
    library->origin = g_path_get_dirname(path);
    library->dynamic = cxp_dynamic_read(library->file, library->layout);
    return g_steal_pointer(&library);
}

static Library *open_in_folder(const Linker *self, const char *folder, const char *name)
{
    Library *library = NULL;
    for (const char *const *variant = cxp_library_variants(self->machine); !library && *variant; variant++) {
        g_autofree char *path = g_build_filename(*folder ? folder : ".", *variant, name, NULL);
        library = open_file(self, self->root, path);
    }
    return library;
}

/* Takes @library over. One file is loaded once, under whatever names. */
static void add_library(Linker *self, Library *library)
{
    for (guint i = 0; i < self->libraries->len; i++) {
        const Library *loaded = self->libraries->pdata[i];
        if (cxp_same_file(cxp_elf_file_stat(loaded->file), cxp_elf_file_stat(library->file))) {
            library_free(library);
            return;
        }
    }
    g_ptr_array_add(self->libraries, library);
}

static GStrv environment_folders(const Linker *self)
{
    const char *list = self->root ? NULL : g_getenv("LD_LIBRARY_PATH");
    return g_strsplit_set(list ? list : "", ":;", -1);
}

static Library *open_in_folders(const Linker *self, char *const *folders, const char *name)
{
    Library *library = NULL;
    for (; !library && *folders; folders++)
        library = open_in_folder(self, *folders, name);
    return library;
}

static Library *open_in_own_folders(const Linker *self, const Library *owner, uint64_t tag, const char *name)
{
    g_autoptr(GString) list = g_string_new(cxp_dynamic_string(&owner->dynamic, tag));
    if (list->len == 0 || list->len > MAX_SEARCH_PATH_BYTES)
        return NULL;
    g_string_replace(list, "${ORIGIN}", "$ORIGIN", 0);
    g_auto(GStrv) folders = g_strsplit(list->str, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_auto(GStrv) parts = g_strsplit(*folder, "$ORIGIN", -1);
        g_free(*folder);
        *folder = g_strjoinv(owner->origin, parts);
    }
    return open_in_folders(self, folders, name);
}

static Library *open_from_cache(const Linker *self, const char *name)
{
    Library *library = NULL;
    for (guint i = 0; !library && i < self->cache->len; i++) {
        const char *path = self->cache->pdata[i];
        if (strcmp(strrchr(path, '/') + 1, name) != 0)
            continue;
        g_autofree char *folder = g_path_get_dirname(path);
        library = open_in_folder(self, folder, name);
    }
    return library;
}

/* In the order of ld.so(8). @loader may be NULL. */
static Library *open_by_name(const Linker *self, const Library *loader, const char *name)
{
    Library *library = NULL;
    if (loader && !cxp_dynamic_string(&loader->dynamic, DT_RUNPATH))
        for (const Library *owner = loader; !library && owner; owner = owner->loader)
            library = open_in_own_folders(self, owner, DT_RPATH, name);
    g_auto(GStrv) folders = environment_folders(self);
    library = library ? library : open_in_folders(self, folders, name);
    library = library || !loader ? library : open_in_own_folders(self, loader, DT_RUNPATH, name);
    library = library ? library : open_from_cache(self, name);
    return library ? library : open_in_folders(self, self->default_folders, name);
}

/* A library by the name that users know it under */

static void collect_file(Linker *self, const char *folder, const char *file, const char *name)
{
    Library *library = cxp_library_is_called(file, name) ? open_in_folder(self, folder, file) : NULL;
    if (library)
        add_library(self, library);
}

static void collect_from_folders(Linker *self, char *const *folders, const char *name)
{
    for (; *folders && self->libraries->len == 0; folders++) {
        g_autofree char *path = cxp_root_join(self->root, **folders ? *folders : ".");
        g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
        for (const char *file; folder && (file = g_dir_read_name(folder));)
            collect_file(self, *folders, file, name);
    }
}

/* A second file of one name is hidden by the first. */
static void collect_from_cache(Linker *self, const char *name)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < self->cache->len; i++) {
        const char *path = self->cache->pdata[i], *file = strrchr(path, '/') + 1;
        g_autofree char *folder = g_path_get_dirname(path);
        guint before = self->libraries->len;
        if (!g_hash_table_contains(taken, file))
            collect_file(self, folder, file, name);
        if (self->libraries->len > before)
            g_hash_table_add(taken, (void *)file);
    }
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(const Library *const *)a)->path, (*(const Library *const *)b)->path);
}

bool cxp_libraries_find(const char *root, const char *name, char **path, GError **error)
{
    g_auto(Linker) self = linker_make(root, HOST_MACHINE);
    g_auto(GStrv) folders = environment_folders(&self);
    Library *exact = strstr(name, ".so") ? open_by_name(&self, NULL, name) : NULL;
    if (exact)
        add_library(&self, exact);
    collect_from_folders(&self, folders, name);
    if (self.libraries->len == 0)
        collect_from_cache(&self, name);
    collect_from_folders(&self, self.default_folders, name);
    g_ptr_array_sort(self.libraries, compare_paths);
    const Library *const *found = (const Library *const *)self.libraries->pdata;
    if (self.libraries->len > 1)
        return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS,
                        "'%s' could be %s or %s. Name one of them, or add -p PID for the one that a process uses.",
                        name, found[0]->path, found[1]->path);
    *path = self.libraries->len ? g_strdup(found[0]->path) : NULL;
    return true;
}

/* The libraries of a program */

static void load(Linker *self, const Library *loader, const char *name, const CxxprobeListener *listener)
{
    for (guint i = 0; i < self->libraries->len; i++)
        if (g_strcmp0(cxp_dynamic_string(&((Library *)self->libraries->pdata[i])->dynamic, DT_SONAME), name) == 0)
            return;
    Library *library = strchr(name, '/') ? open_file(self, self->root, name) : open_by_name(self, loader, name);
    if (!library) {
        cxp_note(listener, CXXPROBE_NOTE_WARNING, "%s needs %s, which was not found.", loader->path, name);
        return;
    }
    library->loader = loader;
    add_library(self, library);
}

static void load_preloaded(Linker *self, const Library *program, const CxxprobeListener *listener)
{
    const char *list = self->root || !program->dynamic.interpreter ? NULL : g_getenv("LD_PRELOAD");
    g_auto(GStrv) names = g_strsplit_set(list ? list : "", ": ", -1);
    for (char **name = names; *name; name++)
        if (**name)
            load(self, program, *name, listener);
}

/* Breadth first, which is also the order in which symbols are looked up. The program comes first. */
static void load_program(Linker *self, const CxpBinary *binary, const CxxprobeListener *listener)
{
    Library *program = open_file(self, NULL, cxp_binary_path(binary));
    if (!program)
        return;
    g_free(program->origin);
    program->origin = g_path_get_dirname(cxp_binary_own_path(binary));
    add_library(self, program);
    load_preloaded(self, program, listener);
    g_autoptr(GHashTable) requested = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < self->libraries->len; i++) {
        const Library *loader = self->libraries->pdata[i];
        g_autoptr(GPtrArray) names = cxp_dynamic_needed(&loader->dynamic);
        for (guint j = 0; j < names->len; j++) {
            if (g_hash_table_size(requested) == MAX_REQUESTS) {
                cxp_note(listener, CXXPROBE_NOTE_WARNING, "%s needs more than %d libraries; the rest are left out.",
                         program->path, MAX_REQUESTS);
                return;
            }
            if (g_hash_table_add(requested, names->pdata[j]))
                load(self, loader, names->pdata[j], listener);
        }
    }
    if (program->dynamic.interpreter)
        load(self, program, program->dynamic.interpreter, listener);
}

GPtrArray *cxp_libraries_loaded_by(const CxpBinary *binary, const CxxprobeListener *listener)
{
    g_auto(Linker) self = linker_make(cxp_binary_options(binary)->root, cxp_binary_machine(binary));
    load_program(&self, binary, listener);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 1; i < self.libraries->len; i++)
        g_ptr_array_add(paths, g_strdup(((const Library *)self.libraries->pdata[i])->path));
    return paths;
}

static bool exports(const Library *library, const char *name)
{
    g_autoptr(CxpSymbolTable) table = cxp_symbol_table_new_dynamic(library->file, library->layout);
    g_autoptr(GPtrArray) similar = g_ptr_array_new();
    cxp_symbol_table_search(table, name, similar);
    for (guint i = 0; i < similar->len; i++) {
        const CxpSymbol *symbol = similar->pdata[i];
        if (symbol->kind != CXP_SYMBOL_IMPORT && strcmp(symbol->name, name) == 0)
            return true;
    }
    return false;
}

char *cxp_libraries_find_definition(const CxpBinary *binary, const char *name)
{
    g_auto(Linker) self = linker_make(cxp_binary_options(binary)->root, cxp_binary_machine(binary));
    load_program(&self, binary, NULL);
    for (guint i = 1; i < self.libraries->len; i++)
        if (exports(self.libraries->pdata[i], name))
            return g_strdup(((const Library *)self.libraries->pdata[i])->path);
    return NULL;
}
