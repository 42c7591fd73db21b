#include "support.h"
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define WINDOW_BYTES 32
#define QUESTION_CHANGES_ONE_IN 7

/* On one core the library starts no threads, which cost more than a small input does, and a seed repeats its run. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one);
}

const char *fuzz_write_input(const uint8_t *data, size_t size)
{
    static char path[32];
    snprintf(path, sizeof path, "input.%d", getpid());
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size || ftruncate(fd, (off_t)size) != 0 || close(fd) != 0)
        err(2, "%s", path);
    return path;
}

static void read_note(void *data G_GNUC_UNUSED, CxxprobeNoteLevel level G_GNUC_UNUSED, const char *text)
{
    fuzz_read_text(text);
}

CxxprobeProgram *fuzz_open_path(const char *path)
{
    CxxprobeProgramOptions options = {
        .size = sizeof options,
        .listener = {.note = read_note, .wants_trace = true},
        .no_cache = true,
    };
    return cxxprobe_program_open(path, &options, NULL);
}

CxxprobeProgram *fuzz_open_program(const uint8_t *data, size_t size)
{
    return fuzz_open_path(fuzz_write_input(data, size));
}

static void read_sites(CxxprobeProgram *program, const CxxprobeEvent *event)
{
    for (size_t i = 0; i < event->site_count; i++) {
        free(cxxprobe_site_definition(event, &event->sites[i], NULL));
        fuzz_read_text(event->sites[i].signature);
        fuzz_read_text(event->sites[i].source);
        const CxxprobeFrames *answer = cxxprobe_frames_at(program, event->sites[i].address, NULL);
        for (size_t k = 0; answer && k < answer->count && answer->frames[k].symbol; k++)
            fuzz_read_text(cxxprobe_symbol_name(program, answer->frames[k].symbol, CXXPROBE_NAME_SIGNATURE));
    }
}

static void resolve(CxxprobeProgram *program, const char *const *specs, size_t count)
{
    g_autofree CxxprobeRequest *requests = g_new(CxxprobeRequest, count);
    for (size_t i = 0; i < count; i++)
        requests[i] = (CxxprobeRequest){.spec = specs[i], .programs = &program, .program_count = 1};
    CxxprobeResolveOptions options = {.size = sizeof options, .keep_going = true, .portable = true};
    CxxprobeEvents *events = cxxprobe_resolve(requests, count, &options, NULL);
    for (size_t i = 0; events && i < cxxprobe_events_count(events); i++)
        read_sites(program, cxxprobe_events_at(events, i));
    cxxprobe_events_free(events);
    for (size_t i = 0; i < count; i++)
        cxxprobe_error_free(requests[i].error);
}

void fuzz_question_program(CxxprobeProgram *program, unsigned question)
{
    static const char *const specs[] = {
        "twice value",         "Point::area this->next->name:string this->cells[1] this->flags this->colour scale",
        "pick%return $retval", "visit:4 $vars",
        "tiny.cpp:40 i",       "%sdt_tiny:visit",
    };
    enum {
        VARIABLES = G_N_ELEMENTS(specs),
        FUNCTIONS,
        COUNT
    };
    bool asks_all = question == FUZZ_ALL_QUESTIONS;
    question %= COUNT;
    if (asks_all || question < VARIABLES)
        resolve(program, specs + question, asks_all ? G_N_ELEMENTS(specs) : 1);
    CxxprobeVariableOptions variables = {.size = sizeof variables, .externs = true, .ranges = true};
    if (asks_all || question == VARIABLES)
        cxxprobe_variable_list_free(cxxprobe_variables_list(program, "visit", &variables, NULL));
    CxxprobeFunctionOptions listing = {.size = sizeof listing, .details = true};
    if (asks_all || question == FUNCTIONS)
        cxxprobe_function_list_free(cxxprobe_functions_list(program, &listing, NULL));
}

unsigned fuzz_question_of(const uint8_t *data, size_t size)
{
    return size > EI_PAD ? data[EI_PAD] : FUZZ_ALL_QUESTIONS;
}

void fuzz_mutate_question(uint8_t *data, size_t size, unsigned seed)
{
    if (size > EI_PAD && (data[EI_PAD] == FUZZ_ALL_QUESTIONS || seed % QUESTION_CHANGES_ONE_IN == 0))
        data[EI_PAD] = (uint8_t)(seed / QUESTION_CHANGES_ONE_IN % UINT8_MAX + 1);
}

size_t fuzz_mutate_in_place(uint8_t *data, size_t size, unsigned seed)
{
    size_t start = size ? seed % size : 0, length = MIN(size - start, WINDOW_BYTES);
    if (length)
        LLVMFuzzerMutate(data + start, length, length);
    return size;
}

static bool matches_any(const char *const *globs, const char *name)
{
    while (*globs && fnmatch(*globs, name, 0) != 0)
        globs++;
    return *globs;
}

/* The headers of the sections that match and lie inside the file, as GElf_Shdr. */
static GArray *find_sections(const uint8_t *data, size_t size, const char *const *globs)
{
    GArray *found = g_array_new(false, false, sizeof(GElf_Shdr));
    g_autofree char *copy = g_memdup2(data, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(copy, size);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && matches_any(globs, name) && header.sh_size && header.sh_offset < size &&
            header.sh_size <= size - header.sh_offset)
            g_array_append_val(found, header);
    }
    elf_end(elf);
    return found;
}

size_t fuzz_mutate_section(uint8_t *data, size_t size, unsigned seed, const char *const *globs)
{
    g_autoptr(GArray) sections = find_sections(data, size, globs);
    if (!sections->len)
        return size;
    const GElf_Shdr *header = &g_array_index(sections, GElf_Shdr, seed % sections->len);
    fuzz_mutate_in_place(data + header->sh_offset, header->sh_size, seed / sections->len);
    return size;
}

void fuzz_read_text(const char *text)
{
    static volatile size_t length;
    length = text ? strlen(text) : length;
}
