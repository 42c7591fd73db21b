#include "samples/module.h"

#include "base/error.h"
#include "base/note.h"
#include "name/demangle.h"
#include "program/frames.h"
#include "program/frames_inflation.h"
#include "program/frames_symbols.h"
#include "samples/call_frames.h"
#include "samples/name_list.h"
#include "samples/stubs.h"

struct CxpModule {
    const CxpOrigin *origin;
    CxpModuleKind kind;
    int32_t pid;
    GStringChunk *strings;
    CxpFileIdentity file;
    const char *name;

    bool was_opened, was_opened_to_unwind, was_prepared, has_failed;
    CxpProgram *program;
    bool is_borrowed;
    CxpNameList *names;
    bool defers_names, owes_names;
    CxpSpans *stubs;
    CxpElfFile *unwind_file;
    GHashTable *frames[2]; /* CxpModuleFrames by address: sampled ones, and return addresses */
};

static const char *keep(CxpModule *self, const char *text)
{
    return text ? g_string_chunk_insert_const(self->strings, text) : NULL;
}

CxpModule *cxp_module_new(const CxpOrigin *origin, CxpModuleKind kind, int32_t pid, const CxpFileIdentity *file)
{
    CxpModule *self = g_new(CxpModule, 1);
    *self = (CxpModule){.origin = origin, .kind = kind, .pid = pid, .strings = g_string_chunk_new(128), .file = *file};
    self->file.path = keep(self, file->path);
    self->file.build_id = keep(self, file->build_id);
    if (file->path) {
        g_autofree char *name =
            kind == CXP_MODULE_JIT ? g_strdup_printf("[JIT] tid %d", pid) : g_path_get_basename(file->path);
        self->name = keep(self, name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(self->frames); i++)
        self->frames[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return self;
}

CxpModule *cxp_module_new_bpf(const CxpOrigin *origin, const char *name, CxpRange range)
{
    CxpModule *self = cxp_module_new(origin, CXP_MODULE_KERNEL, 0, &(CxpFileIdentity){.path = CXP_BPF_NAME});
    self->names = cxp_name_list_of_one(name, range);
    self->was_opened = true;
    return self;
}

void cxp_module_free(CxpModule *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(self->frames); i++)
        g_hash_table_unref(self->frames[i]);
    cxp_elf_file_free(self->unwind_file);
    cxp_spans_free(self->stubs);
    cxp_name_list_free(self->names);
    if (!self->is_borrowed)
        cxp_program_free(self->program);
    g_string_chunk_free(self->strings);
    g_free(self);
}

CxpModuleKind cxp_module_kind(const CxpModule *self)
{
    return self->kind;
}

static void warn_of_no_names(const CxpModule *self, const GError *cause)
{
    cxp_note(&self->origin->options.listener, CXXPROBE_NOTE_WARNING, "No names for %s: %s", self->file.path,
             cause->message);
}

static bool borrow_program(CxpModule *self)
{
    for (CxpProgram *const *open = self->origin->options.open; open && *open && !self->is_borrowed; open++) {
        const CxpBinary *binary = cxp_program_binary(*open);
        self->is_borrowed = cxp_elf_file_stat(cxp_binary_file(binary))->st_ino == self->file.inode &&
                            g_str_has_prefix(self->file.path, cxp_binary_own_path(binary));
        self->program = self->is_borrowed ? *open : NULL;
    }
    return self->is_borrowed;
}

static void open_once(CxpModule *self)
{
    if (self->was_opened)
        return;
    self->was_opened = true;
    g_autoptr(GError) cause = NULL;
    if (self->kind == CXP_MODULE_FILE && !borrow_program(self))
        self->program = cxp_origin_open(self->origin, self->pid, &self->file, &cause);
    else if (self->kind == CXP_MODULE_KERNEL)
        self->names = cxp_name_list_of_kernel(self->origin, NULL, NULL, &cause);
    else if (self->kind == CXP_MODULE_JIT)
        self->names = cxp_name_list_of_jit(self->origin, self->file.path, &cause);
    /* Most JITs write no map unless they are told to. */
    if (cause && !(self->kind == CXP_MODULE_JIT && cause->code == CXXPROBE_ERROR_NO_FILE))
        warn_of_no_names(self, cause);
}

CxpProgram *cxp_module_program(CxpModule *self)
{
    open_once(self);
    return self->program;
}

static void warn_once(CxpModule *self, const GError *cause)
{
    if (!self->has_failed)
        warn_of_no_names(self, cause);
    self->has_failed = true;
}

void cxp_module_check(CxpModule *self)
{
    g_autoptr(GError) cause = NULL;
    if (self->program && !cxp_program_check_whole(self->program, &cause))
        warn_once(self, cause);
}

Elf *cxp_module_unwind_elf(CxpModule *self)
{
    if (!self->was_opened_to_unwind && cxp_module_program(self))
        self->unwind_file = cxp_call_frames_file(cxp_program_binary(self->program));
    self->was_opened_to_unwind = true;
    return self->unwind_file ? cxp_elf_file_elf(self->unwind_file) : NULL;
}

static const CxpSpan *stub_at(CxpModule *self, uint64_t addr)
{
    CxpBinary *binary = cxp_program_binary(self->program);
    if (cxp_binary_is_code(binary, addr))
        return NULL;
    if (!self->stubs)
        self->stubs = cxp_stubs_find(binary);
    return cxp_spans_at(self->stubs, addr);
}

bool cxp_module_has_stub_at(CxpModule *self, uint64_t file_offset)
{
    uint64_t addr = 0;
    return cxp_module_program(self) && cxp_binary_address_of(cxp_program_binary(self->program), file_offset, &addr) &&
           stub_at(self, addr);
}

static char *demangle(const CxpModule *self, const char *name)
{
    return cxp_demangle_or_copy(name, self->origin->options.with_parameters ? CXP_NAME_SIGNATURE : CXP_NAME_SHORT);
}

/* @count frames of which nothing is known but the place. */
static CxpModuleFrames *new_frames(const CxpModule *self, uint64_t addr, size_t count)
{
    CxpModuleFrames *result = g_malloc(sizeof *result + count * sizeof *result->frames);
    result->count = count;
    for (size_t i = 0; i < count; i++)
        result->frames[i] = (CxxprobeStackFrame){
            .kind = self->kind == CXP_MODULE_KERNEL ? CXXPROBE_CODE_KERNEL
                    : self->kind == CXP_MODULE_JIT  ? CXXPROBE_CODE_JIT
                                                    : CXXPROBE_CODE_USER,
            .module = self->file.path,
            .module_name = self->name,
            .address = addr,
        };
    return result;
}

static void name_from_list(CxpModule *self, CxxprobeStackFrame *frame, bool is_return)
{
    CxpListedName found;
    if (!self->names || !cxp_name_list_find(self->names, frame->address - is_return, &found))
        return;
    g_autofree char *readable = demangle(self, found.name);
    frame->function = keep(self, readable);
    frame->identity = found.name;
    frame->symbol_offset = frame->address - found.start;
    if (found.module)
        frame->module = frame->module_name = found.module;
}

static CxpModuleFrames *frames_from_list(CxpModule *self, uint64_t addr, bool is_return)
{
    CxpModuleFrames *result = new_frames(self, addr, 1);
    name_from_list(self, result->frames, is_return);
    self->owes_names = self->defers_names;
    return result;
}

void cxp_module_defer_names(CxpModule *self)
{
    self->was_opened = self->defers_names = true;
}

bool cxp_module_owes_names(const CxpModule *self)
{
    return self->owes_names;
}

void cxp_module_settle_names(CxpModule *self, void (*meanwhile)(void *), void *data)
{
    g_autoptr(GError) cause = NULL;
    self->names = cxp_name_list_of_kernel(self->origin, meanwhile, data, &cause);
    self->defers_names = self->owes_names = false;
    if (cause)
        warn_of_no_names(self, cause);
    for (size_t is_return = 0; is_return < G_N_ELEMENTS(self->frames); is_return++) {
        GHashTableIter each;
        void *frames;
        for (g_hash_table_iter_init(&each, self->frames[is_return]); g_hash_table_iter_next(&each, NULL, &frames);)
            name_from_list(self, ((CxpModuleFrames *)frames)->frames, is_return);
    }
}

static void name_frame(const CxpModule *self, CxxprobeStackFrame *frame, const CxxprobeSymbol *symbol)
{
    if (!symbol)
        return;
    CxxprobeNameStyle style = self->origin->options.with_parameters ? CXXPROBE_NAME_SIGNATURE : CXXPROBE_NAME_QUALIFIED;
    frame->function = cxp_frames_symbol_name(self->program, symbol, style);
    frame->identity = symbol;
    if (symbol->is_inlined)
        frame->kind = CXXPROBE_CODE_INLINED;
}

/* With neither inlined frames nor lines wanted, the symbols will do and no DWARF is read. @room holds that answer. */
static CxxprobeFrames look_up(CxpModule *self, uint64_t addr, CxxprobeFrame *room, GError **error)
{
    if (!self->origin->options.no_inlines || !self->origin->options.no_lines) {
        if (!self->was_prepared)
            cxp_frames_expect_many(self->program, addr);
        self->was_prepared = true;
        const CxxprobeFrames *found = cxp_frames_at(self->program, addr, error);
        return found ? *found : (CxxprobeFrames){0};
    }
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(self->program), error);
    const CxpSymbol *symbol = symbols ? cxp_symbols_function_holding(symbols, addr) : NULL;
    *room = (CxxprobeFrame){
        .symbol = cxp_frame_symbols_real(cxp_frame_symbols_of(self->program), symbol, (CxpDieAddress){0}, NULL)};
    return (CxxprobeFrames){1, room};
}

static CxpModuleFrames *frames_of_stub(CxpModule *self, const CxpSpan *stub, uint64_t file_offset, uint64_t addr)
{
    CxpModuleFrames *result = new_frames(self, file_offset, 1);
    g_autofree char *target = demangle(self, stub->owner);
    g_autofree char *name = g_strconcat(target, "@plt", NULL);
    result->frames->function = keep(self, name);
    result->frames->identity = stub;
    result->frames->symbol_offset = addr - stub->base;
    return result;
}

/* A signal handler returns to the start of a function that never called it. */
static bool starts_signal_return(const CxpModule *self, uint64_t addr)
{
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(self->program), NULL);
    const CxpSymbol *symbol = symbols ? cxp_symbols_function_holding(symbols, addr) : NULL;
    return symbol && symbol->addr == addr &&
           (strcmp(symbol->name, "__restore_rt") == 0 || strcmp(symbol->name, "__kernel_rt_sigreturn") == 0);
}

static CxpModuleFrames *frames_from_program(CxpModule *self, uint64_t file_offset, bool is_return)
{
    uint64_t addr = 0;
    if (!cxp_binary_address_of(cxp_program_binary(self->program), file_offset - is_return, &addr))
        return new_frames(self, file_offset, 1);
    if (is_return && starts_signal_return(self, addr + 1))
        return frames_from_program(self, file_offset, false);
    const CxpSpan *stub = stub_at(self, addr);
    if (stub)
        return frames_of_stub(self, stub, file_offset, addr + is_return);

    g_autoptr(GError) cause = NULL;
    CxxprobeFrame room;
    CxxprobeFrames found = look_up(self, addr, &room, &cause);
    if (!cxp_binary_check_whole(cxp_program_binary(self->program), &cause))
        found.count = 0;
    if (cause)
        warn_once(self, cause);
    if (found.count == 0)
        return new_frames(self, file_offset, 1);

    const CxxprobeSymbol *host = found.frames[found.count - 1].symbol;
    bool no_inlines = self->origin->options.no_inlines;
    CxpModuleFrames *result = new_frames(self, file_offset, no_inlines ? 1 : found.count);
    for (size_t i = 0; i < result->count; i++) {
        CxxprobeStackFrame *frame = &result->frames[i];
        name_frame(self, frame, no_inlines ? host : found.frames[i].symbol);
        frame->file = found.frames[i].file;
        frame->line = found.frames[i].line;
        frame->symbol_offset = host && host->address <= addr ? addr + is_return - host->address : 0;
    }
    return result;
}

const CxpModuleFrames *cxp_module_frames(CxpModule *self, uint64_t addr, bool is_return)
{
    CxpModuleFrames *frames = g_hash_table_lookup(self->frames[is_return], GSIZE_TO_POINTER(addr));
    if (frames)
        return frames;
    frames =
        cxp_module_program(self) ? frames_from_program(self, addr, is_return) : frames_from_list(self, addr, is_return);
    g_hash_table_insert(self->frames[is_return], GSIZE_TO_POINTER(addr), frames);
    return frames;
}
