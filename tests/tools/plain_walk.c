/* Compares the instances that a name resolves to with a plain libdw walk over every DIE.
 * usage: plain_walk PROGRAM SEED COUNT
 * Prints each address that only one side has and no rule of docs/sites.md explains, and a sum. */
#include "program/find.h"
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct Copy {
    uint64_t entry;
    bool is_inlined, is_inside_namesake;
} Copy;

typedef struct Walk {
    Dwfl_Module *module;
    Elf *elf;
    Dwarf_Addr bias;
    GHashTable *copies;  /* a GArray of Copy for each name, without template arguments */
    GHashTable *bodies;  /* the entry of each out-of-line body so far */
    GHashTable *symbols; /* for each address, the names there, each followed by a space */
    GHashTable *special; /* the names of constructors, destructors, IFUNCs and versioned symbols */
    unsigned compared, explained, refused, failed;
} Walk;

static bool is_code(const Walk *self, uint64_t addr)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(self->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
            addr - header.sh_addr < header.sh_size)
            return true;
    return false;
}

static bool entry_of(Dwarf_Die *die, uint64_t *entry)
{
    Dwarf_Addr base = 0, end = 0;
    return dwarf_entrypc(die, entry) == 0 || dwarf_ranges(die, 0, &base, entry, &end) > 0;
}

static char *bare_name(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return name ? g_strndup(name, strcspn(name, "<[")) : g_strdup("");
}

static void add_copy(Walk *self, const char *name, Copy copy)
{
    if (!g_hash_table_contains(self->copies, name))
        g_hash_table_insert(self->copies, g_strdup(name), g_array_new(false, false, sizeof copy));
    g_array_append_val(g_hash_table_lookup(self->copies, name), copy);
}

/* @caller names the live function that @parent is in, if there is one. */
static void walk(Walk *self, Dwarf_Die *parent, const char *caller)
{
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_class = tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
        if (is_class)
            g_hash_table_add(self->special, bare_name(&die));
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) {
            walk(self, &die, caller);
            continue;
        }
        g_autofree char *name = bare_name(&die);
        Copy copy = {.is_inlined = tag == DW_TAG_inlined_subroutine};
        copy.is_inside_namesake = copy.is_inlined && g_strcmp0(caller, name) == 0;
        bool is_live = entry_of(&die, &copy.entry) && is_code(self, copy.entry);
        if (is_live && (caller || !copy.is_inlined))
            add_copy(self, name, copy);
        /* Of the units that describe one address, the linker kept the first one's code. */
        bool holds_code =
            copy.is_inlined ? caller != NULL : is_live && g_hash_table_add(self->bodies, GSIZE_TO_POINTER(copy.entry));
        walk(self, &die, holds_code ? name : NULL);
    }
}

static void read_symbols(Walk *self)
{
    for (int i = 0; i < dwfl_module_getsymtab(self->module); i++) {
        GElf_Sym symbol;
        GElf_Addr addr = 0;
        const char *name = dwfl_module_getsym_info(self->module, i, &symbol, &addr, NULL, NULL, NULL);
        if (!name)
            continue;
        gpointer key = GSIZE_TO_POINTER(addr - self->bias);
        const char *others = g_hash_table_lookup(self->symbols, key);
        g_hash_table_insert(self->symbols, key, g_strconcat(name, " ", others, NULL));
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC || strchr(name, '@'))
            g_hash_table_add(self->special, g_strndup(name, strcspn(name, "@")));
    }
}

static bool has_symbol_with(const Walk *self, uint64_t addr, const char *text)
{
    const char *names = g_hash_table_lookup(self->symbols, GSIZE_TO_POINTER(addr));
    return names && strstr(names, text);
}

/* A part whose head is counted, out of line or inlined back; a thunk; a variant, resolver or version that leads on. */
static bool may_be_missing(const Walk *self, const char *name, const Copy *copy)
{
    return copy->is_inside_namesake || g_hash_table_contains(self->special, name) ||
           (!copy->is_inlined &&
            (has_symbol_with(self, copy->entry, ".part.") || has_symbol_with(self, copy->entry, "_ZT")));
}

/* Code that only a symbol gives this name, with the inlined copies of the function that it is an alias of. */
static bool may_be_extra(const Walk *self, const char *name, const CxpInstance *instance, const GPtrArray *all)
{
    for (guint i = 0; i < all->len; i++) {
        const CxpInstance *other = all->pdata[i];
        bool is_kin =
            other == instance || (other->function == instance->function && strcmp(other->function->name, name) != 0);
        if (is_kin && other->kind != CXP_INSTANCE_INLINED && has_symbol_with(self, other->entry, name))
            return true;
    }
    return instance->kind != CXP_INSTANCE_INLINED && g_hash_table_contains(self->special, name);
}

static void judge(Walk *self, bool is_explained, const char *fault, const char *name, uint64_t addr)
{
    self->explained += is_explained;
    self->failed += !is_explained;
    if (!is_explained)
        printf("%s: %s at 0x%" PRIx64 "\n", fault, name, addr);
}

static void compare(Walk *self, const char *name, const GPtrArray *instances)
{
    const GArray *copies = g_hash_table_lookup(self->copies, name);
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < instances->len; i++)
        g_hash_table_add(found, GSIZE_TO_POINTER(((const CxpInstance *)instances->pdata[i])->entry));
    for (const Copy *copy = (const Copy *)copies->data; copy < (const Copy *)copies->data + copies->len; copy++)
        if (g_hash_table_add(walked, GSIZE_TO_POINTER(copy->entry)) &&
            !g_hash_table_contains(found, GSIZE_TO_POINTER(copy->entry)))
            judge(self, may_be_missing(self, name, copy), "missing", name, copy->entry);
    for (guint i = 0; i < instances->len; i++) {
        const CxpInstance *instance = instances->pdata[i];
        if (!g_hash_table_contains(walked, GSIZE_TO_POINTER(instance->entry)))
            judge(self, may_be_extra(self, name, instance, instances), "extra", name, instance->entry);
    }
    self->compared += g_hash_table_size(walked);
}

static void check_name(Walk *self, CxpProgram *program, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CxpPattern) pattern = cxp_pattern_new(name, &error);
    g_autoptr(CxpMatches) matches = pattern ? cxp_find(program, &(CxpQuery){.pattern = pattern}, &error) : NULL;
    if (matches)
        compare(self, name, matches->instances);
    else if (error->code == CXXPROBE_ERROR_AMBIGUOUS)
        self->refused++;
    else
        judge(self, false, error->message, name, 0);
}

static unsigned check_names(Walk *self, CxpProgram *program, guint32 seed, unsigned count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    guint left = 0, checked = 0;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(self->copies, &left);
    while (left > 0 && checked < count) {
        gint32 pick = g_rand_int_range(random, 0, (gint32)left);
        const char *name = names[pick];
        names[pick] = names[--left];
        if (g_regex_match_simple("^(?!operator\\b)\\w+$", name, 0, 0)) {
            check_name(self, program, name);
            checked++;
        }
    }
    return checked;
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    g_autoptr(CxpProgram) program = argc == 4 ? cxp_program_open(argv[1], &(CxxprobeProgramOptions){0}, NULL) : NULL;
    if (!program)
        return 2;
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Walk self = {.module = dwfl_report_elf(dwfl, "program", argv[1], -1, 0, true),
                 .copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
                 .bodies = g_hash_table_new(NULL, NULL),
                 .symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                 .special = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    dwfl_report_end(dwfl, NULL, NULL);
    self.elf = dwfl_module_getelf(self.module, &self.bias);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(self.module, unit, &bias));)
        walk(&self, unit, NULL);
    read_symbols(&self);
    unsigned names =
        check_names(&self, program, (guint32)strtoul(argv[2], NULL, 0), (unsigned)strtoul(argv[3], NULL, 0));
    printf("%u names, %u addresses, %u differences by rule, %u names folded, %u wrong\n", names, self.compared,
           self.explained, self.refused, self.failed);
    GHashTable *tables[] = {self.copies, self.bodies, self.symbols, self.special};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    dwfl_end(dwfl);
    return self.failed > 0;
}
