#include "value/scene.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/location_list.h"
#include "dwarf/scope.h"
#include "program/catalog.h"
#include "value/field.h"
#include <dwarf.h>
#include <elf.h>

#define MAX_LOOK_AHEAD 64
#define MAX_CONSTRUCTORS 16

/* Variables */

static bool is_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_formal_parameter || dwarf_tag(die) == DW_TAG_variable;
}

/* GCC may leave the members of a pack without names. They get the pack's. */
static void list_children(CxpScene *self, Dwarf_Die *scope, const char *pack, GArray *found)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !pack) {
            const char *name = cxp_die_name(self->dwarf, &child);
            list_children(self, &child, name ? name : "args", found);
        } else if (is_variable(&child)) {
            const char *name = cxp_die_name(self->dwarf, &child);
            CxpVariable variable = {
                .name = name ? name : pack, .die = child, .is_parameter = dwarf_tag(&child) == DW_TAG_formal_parameter};
            g_array_append_val(found, variable);
        }
    }
}

static bool abstract_origin(const CxpScene *self, Dwarf_Die *die, Dwarf_Die *origin)
{
    return dwarf_hasattr(die, DW_AT_abstract_origin) && cxp_die_origin(self->dwarf, die, origin);
}

/* With link-time optimisation, an abstract DIE may itself have an origin. */
static Dwarf_Die most_abstract(const CxpScene *self, Dwarf_Die die)
{
    for (unsigned steps = 0; steps < CXP_MAX_DIE_DEPTH && abstract_origin(self, &die, &die); steps++)
        ;
    return die;
}

static bool has_place(Dwarf_Die die)
{
    return dwarf_hasattr(&die, DW_AT_location) || dwarf_hasattr(&die, DW_AT_const_value);
}

/* The variables of one block, in the order of the source. A copy lists its own in any order, and not all of them. */
static GArray *variables_of(CxpScene *self, Dwarf_Die *scope)
{
    GArray *all = g_array_new(false, false, sizeof(CxpVariable));
    Dwarf_Die origin = most_abstract(self, *scope);
    list_children(self, &origin, NULL, all);
    if (origin.addr == scope->addr)
        return all;
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        g_hash_table_insert(places, g_array_index(all, CxpVariable, i).die.addr, GUINT_TO_POINTER(i + 1));
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(CxpVariable));
    list_children(self, scope, NULL, own);
    for (guint i = 0; i < own->len; i++) {
        const CxpVariable *variable = &g_array_index(own, CxpVariable, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, most_abstract(self, variable->die).addr));
        if (!place) {
            g_array_append_val(all, *variable);
            continue;
        }
        CxpVariable *listed = &g_array_index(all, CxpVariable, place - 1);
        bool is_placed = listed->die.addr != most_abstract(self, listed->die).addr && has_place(listed->die);
        listed->is_described_twice |= is_placed && has_place(variable->die);
        listed->die = is_placed ? listed->die : variable->die;
    }
    return all;
}

/* Below 0 if the site's line comes first, 0 on the same line, and above 0 if it comes later or nobody knows. */
static int compare_with_declaration(const CxpScene *self, const CxpVariable *variable)
{
    if (self->site->kind != CXP_SITE_LINE || variable->is_parameter)
        return 1;
    Dwarf_Die die = variable->die;
    CxpPosition declared = cxp_lines_declared_at(cxp_program_lines(self->program), &die);
    return declared.file == self->site->position.file ? cxp_compare(self->site->position.line, declared.line) : 1;
}

static void add_variables(CxpScene *self, Dwarf_Die *scope, bool parameters)
{
    g_autoptr(GArray) found = variables_of(self, scope);
    for (guint i = 0; i < found->len; i++) {
        CxpVariable *variable = &g_array_index(found, CxpVariable, i);
        if (variable->is_parameter == parameters && (parameters || variable->name) &&
            compare_with_declaration(self, variable) >= 0)
            g_array_append_val(self->variables, *variable);
    }
}

/* A block without addresses only groups declarations. */
static void add_blocks(CxpScene *self, Dwarf_Die *scope, unsigned depth)
{
    add_variables(self, scope, false);
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end && depth < CXP_MAX_DIE_DEPTH; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_lexical_block && cxp_die_holds(self->dwarf, &child, self->site->meant_addr))
            add_blocks(self, &child, depth + 1);
}

/* The members of a pack share a name, and do not hide each other. */
static void mark_hidden(CxpScene *self)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = self->variables->len; i-- > 0;) {
        CxpVariable *variable = &g_array_index(self->variables, CxpVariable, i);
        variable->is_hidden = variable->name && g_hash_table_contains(names, variable->name);
        if (!variable->is_parameter)
            g_hash_table_add(names, (gpointer)variable->name);
    }
}

/* The compiler */

/* Unoptimised, Clang has one only for a class that it reaches through a pointer. */
static bool has_location_lists(const CxpScene *self, bool counts_classes)
{
    for (guint i = 0; i < self->variables->len; i++) {
        Dwarf_Die die = cxp_scene_variable(self, i)->die;
        Dwarf_Attribute location;
        if (dwarf_attr(&die, DW_AT_location, &location) && cxp_attribute_is_list(&location) &&
            (counts_classes || cxp_type_of(self->dwarf, &die).kind != CXP_TYPE_CLASS))
            return true;
    }
    return false;
}

static const char *producer_of(Dwarf_Die *die)
{
    Dwarf_Die root;
    Dwarf_Attribute attribute;
    const char *producer = NULL;
    if (dwarf_diecu(die, &root, NULL, NULL))
        producer = dwarf_formstring(dwarf_attr(&root, DW_AT_producer, &attribute));
    return producer ? producer : "";
}

static bool is_by_clang(const char *producer)
{
    return strstr(producer, "clang") && !strstr(producer, "rustc");
}

static CxpConvention stated_convention(CxpScene *self)
{
    enum {
        CC_LLVM_WIN64 = 0xc1
    };
    uint64_t stated = cxp_die_number(self->dwarf, &self->function, DW_AT_calling_convention, DW_CC_normal);
    if (stated == CC_LLVM_WIN64 && self->arch->machine == EM_X86_64)
        return CXP_CONVENTION_MICROSOFT;
    return stated == DW_CC_normal   ? CXP_CONVENTION_C
           : stated == DW_CC_nocall ? CXP_CONVENTION_CHANGED
                                    : CXP_CONVENTION_OTHER;
}

/* GCC records its options. LLVM describes the calls of a function just if it has optimised it. */
static void identify_compiler(CxpScene *self)
{
    const char *producer = producer_of(&self->host);
    self->is_by_gcc = g_str_has_prefix(producer, "GNU ");
    if (self->is_by_gcc)
        self->is_optimised = !cxp_raw_is_unoptimised_gcc(cxp_dwarf_unit_of(self->dwarf, &self->host));
    else
        self->is_optimised =
            dwarf_hasattr(&self->host, DW_AT_call_all_calls) || dwarf_hasattr(&self->host, DW_AT_GNU_all_call_sites);
    self->is_optimised |= has_location_lists(self, !is_by_clang(producer));

    Dwarf_Die source = most_abstract(self, self->function);
    const char *language = producer_of(&source);
    /* What dwz has moved is in a unit that names no compiler. */
    language = *language ? language : producer;
    bool is_c =
        g_str_has_prefix(language, "GNU C") || g_str_has_prefix(language, "GNU GIMPLE") || is_by_clang(language);
    self->convention = is_c ? stated_convention(self) : CXP_CONVENTION_OTHER;
}

/* With -g1, and in assembly, functions are described without their types, so they look like void f(void). */
static bool has_types(const CxpScene *self)
{
    Dwarf_Die function = self->function, declaration = cxp_die_declaration(self->dwarf, &function), root, child;
    CxpTypeKind result = cxp_type_of(self->dwarf, &function).kind;
    if (self->variables->len || (result != CXP_TYPE_VOID && result != CXP_TYPE_OTHER) ||
        !dwarf_diecu(&declaration, &root, NULL, NULL))
        return true;
    for (int end = dwarf_child(&root, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_tag(&child) == DW_TAG_imported_unit)
            return true;
    return dwarf_tag(&root) == DW_TAG_partial_unit;
}

/* Compilers describe a class in the units that have its constructors or its virtual methods, and the index knows the
 * former by the class's name. */
static GArray *classes_with_constructors(void *program, const char *name)
{
    GArray *classes = g_array_new(false, false, sizeof(Dwarf_Die));
    const GArray *records = cxp_catalog_with_key(program, cxp_name_key(name), NULL);
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(program, &dwarf, NULL);
    for (guint i = 0; records && i < MIN(records->len, MAX_CONSTRUCTORS); i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        Dwarf_Die die;
        if (!cxp_dwarf_die(dwarf, record->unit, record->die_offset, &die, NULL))
            continue;
        die = cxp_die_declaration(dwarf, &die);
        if (cxp_scope_parent(dwarf, &die, &die) && g_strcmp0(cxp_die_name(dwarf, &die), name) == 0)
            g_array_append_val(classes, die);
    }
    return classes;
}

static void *new_types(CxpProgram *program)
{
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(program, &dwarf, NULL);
    return cxp_types_new(dwarf, classes_with_constructors, program);
}

bool cxp_scene_init(CxpScene *self, CxpProgram *program, const CxpSite *site, const char *source_dir, GError **error)
{
    *self = (CxpScene){.program = program,
                       .site = site,
                       .source_dir = source_dir,
                       .arch = cxp_arch_for(cxp_binary_machine(cxp_program_binary(program)), error),
                       .variables = g_array_new(false, false, sizeof(CxpVariable))};
    if (!self->arch || !site->instance || !site->instance->has_die)
        return self->arch;
    if (!cxp_program_dwarf(program, &self->dwarf, error))
        return false;
    self->types = cxp_program_attachment(program, new_types, (GDestroyNotify)cxp_types_free);
    self->function = site->instance->die;
    self->host = site->instance->host_die;
    add_variables(self, &self->function, true);
    add_blocks(self, &self->function, 0);
    mark_hidden(self);
    identify_compiler(self);
    if (!has_types(self))
        self->dwarf = NULL;
    return true;
}

void cxp_scene_clear(CxpScene *self)
{
    g_clear_pointer(&self->variables, g_array_unref);
    g_clear_pointer(&self->passed, g_ptr_array_unref);
    g_clear_pointer(&self->stores, g_array_unref);
}

CxpScene cxp_scene_at_entry(const CxpScene *self, CxpSite *site)
{
    const CxpInstance *instance = self->site->instance;
    *site = (CxpSite){.kind = CXP_SITE_ENTRY,
                      .addr = instance->entry,
                      .instance = instance,
                      .meant_addr = instance->entry,
                      .view = CXP_NO_VIEW,
                      .at_entry = instance->kind != CXP_INSTANCE_INLINED};
    CxpScene scene = *self;
    scene.site = site;
    scene.passed = NULL;
    scene.stores = NULL;
    return scene;
}

CxpType cxp_scene_type(const CxpScene *self, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    return cxp_type_of(self->dwarf, &die);
}

const CxpVariable *cxp_scene_find(const CxpScene *self, const char *name)
{
    for (guint i = 0; i < self->variables->len; i++) {
        const CxpVariable *variable = cxp_scene_variable(self, i);
        if (!variable->is_hidden && g_strcmp0(variable->name, name) == 0)
            return variable;
    }
    return NULL;
}

const CxpVariable *cxp_scene_object(const CxpScene *self)
{
    const CxpVariable *closure = cxp_scene_find(self, "__closure");
    return closure ? closure : cxp_scene_find(self, "this");
}

bool cxp_scene_precedes(const CxpScene *self, const CxpVariable *variable)
{
    return !variable->is_parameter && (self->site->kind == CXP_SITE_ENTRY || self->site->at_entry ||
                                       compare_with_declaration(self, variable) <= 0);
}

bool cxp_scene_is_exit(const CxpScene *self)
{
    CxpSiteKind kind = self->site->kind;
    return kind == CXP_SITE_RETURN || kind == CXP_SITE_TAIL_CALL || kind == CXP_SITE_URETPROBE;
}

/* Optimised, a later line may start at the entry too, and parameters may have been assigned to before it. */
bool cxp_scene_stands_for_call(const CxpScene *self)
{
    const CxpSite *site = self->site;
    if (!site->at_entry || site->instance->kind == CXP_INSTANCE_INLINED || cxp_scene_is_exit(self))
        return false;
    return site->kind != CXP_SITE_LINE || !self->is_optimised ||
           site->position.line <= site->instance->function->declared.line;
}

bool cxp_scene_is_exported(const CxpScene *self)
{
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(self->program), NULL);
    g_autoptr(GPtrArray) names = symbols ? cxp_symbols_starting_at(symbols, self->site->instance->entry) : NULL;
    return names && names->len && !((const CxpSymbol *)names->pdata[0])->is_local;
}

static bool find_inlined_call(CxpDwarf *dwarf, Dwarf_Die *scope, uint64_t addr, unsigned depth, Dwarf_Die *call)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end && depth < CXP_MAX_DIE_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) || !cxp_die_holds(dwarf, &child, addr))
            continue;
        *call = child;
        return tag == DW_TAG_inlined_subroutine || find_inlined_call(dwarf, &child, addr, depth + 1, call);
    }
    return false;
}

bool cxp_scene_inlined_call(const CxpScene *self, uint64_t addr, Dwarf_Die *call)
{
    Dwarf_Die function = self->function;
    return find_inlined_call(self->dwarf, &function, addr, 0, call);
}

CxpPosition cxp_scene_position(const CxpScene *self, uint64_t addr)
{
    CxpLines *lines = cxp_program_lines(self->program);
    Dwarf_Die call;
    if (cxp_scene_inlined_call(self, addr, &call))
        return cxp_lines_called_at(lines, &call);
    CxpLineTable *table = cxp_lines_table(lines, cxp_dwarf_unit_of(self->dwarf, &self->host), NULL);
    CxpRow row = {0};
    return table && cxp_line_table_row_at(table, addr, &row, NULL) ? cxp_lines_position(lines, table, &row)
                                                                   : (CxpPosition){0};
}

/* Sites come in address order, so those of one host follow each other. */
typedef struct LastFlow {
    uint64_t entry;
    CxpFlow *flow;
} LastFlow;

static void *last_flow_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_new0(LastFlow, 1);
}

static void last_flow_free(void *last)
{
    cxp_flow_free(((LastFlow *)last)->flow);
    g_free(last);
}

CxpFlow *cxp_scene_flow(const CxpScene *self)
{
    const CxpInstance *instance = self->site->instance;
    LastFlow *last = cxp_program_attachment(self->program, last_flow_new, last_flow_free);
    if (!last->flow || last->entry != instance->host_entry) {
        cxp_flow_free(last->flow);
        *last = (LastFlow){instance->host_entry, cxp_flow_new(cxp_program_binary(self->program), self->arch,
                                                              instance->host_ranges, instance->host_entry)};
    }
    return last->flow;
}

uint64_t cxp_scene_registers_read(const CxpScene *self, uint64_t addr, uint64_t registers)
{
    uint64_t read = 0;
    for (unsigned count = 0; registers && count < MAX_LOOK_AHEAD; count++) {
        CxpBytes code = cxp_binary_bytes_at(cxp_program_binary(self->program), addr);
        CxpInstruction instruction;
        if (!self->arch->decode(code, addr, &instruction))
            break;
        CxpEffects effects = self->arch->effects(code, addr);
        read |= registers & effects.read_registers;
        registers &= ~effects.changed_registers;
        if (instruction.control == CXP_CONTROL_JUMP)
            addr = instruction.target;
        else if (instruction.control == CXP_CONTROL_NEXT || instruction.control == CXP_CONTROL_BRANCH)
            addr += instruction.length;
        else
            break;
    }
    return read;
}

bool cxp_scene_check_result(const CxpScene *self, GError **error)
{
    return self->site->kind == CXP_SITE_RETURN || self->site->kind == CXP_SITE_URETPROBE ||
           cxp_fail(error, CXXPROBE_ERROR_INVALID, "'$retval' exists only at a return. Add %%return to the function");
}

const char *cxp_scene_obstacle(const CxpScene *self, const CxpFormula *formula, bool in_memory)
{
    for (guint i = 0; i < formula->len; i++) {
        CxpStep step = cxp_formula_step(formula, i);
        if (step.operation == CXP_OP_REGISTER && !cxp_field_register_name(self->arch, step.number))
            return "is in a floating-point or vector register, which a probe cannot read. It can be read at a line "
                   "where it is in memory: -V FUNC:LINE tells";
    }
    if (!cxp_formula_is_within_limits(formula))
        return "takes more steps to reach than a probe may make";
    if ((cxp_formula_registers(formula) & self->site->changed_registers) ||
        (self->site->changed_memory && (in_memory || cxp_formula_uses(formula, CXP_OP_LOAD))))
        return "may have changed by the first instruction at which a probe counts right";
    return NULL;
}
