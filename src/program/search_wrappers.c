/* The variants of a constructor or destructor that a call passes through on its way to a site. One counts only where
 * the site's code was merged into it. */
#include "dwarf/die.h"
#include "name/symbol.h"
#include "name/variant.h"
#include "program/frames.h"
#include "program/references.h"
#include "program/search.h"
#include <dwarf.h>

static bool is_out_of_line(const CxpInstance *instance)
{
    return instance->kind != CXP_INSTANCE_INLINED;
}

/* A variant hands over only to a higher one. GCC calls every inlined copy unified, whichever it was. */
static int variant_of(const CxpSearch *self, CxpInstance *instance)
{
    g_autoptr(GPtrArray) symbols =
        is_out_of_line(instance) ? cxp_symbols_starting_at(self->symbols, instance->entry) : NULL;
    if (!symbols || !symbols->len) {
        const char *linkage =
            symbols && instance->has_die ? cxp_die_linkage_name(self->dwarf, &instance->die) : instance->linkage;
        return linkage ? cxp_symbol_variant(linkage) : CXP_VARIANT_UNIFIED;
    }
    int highest = CXP_NO_VARIANT;
    for (guint i = 0; i < symbols->len; i++) {
        int variant = cxp_symbol_variant(((const CxpSymbol *)symbols->pdata[i])->name);
        highest = MAX(highest, variant);
    }
    return highest;
}

/* The instances of one constructor or destructor. */
typedef struct Family {
    GPtrArray *members;
    GHashTable *by_die, *by_entry; /* the latter of those that are out of line */
    GHashTable *callers;           /* of each member that is inlined directly into another */
    GHashTable *variants;          /* of each member, plus 1 */
    bool is_virtual;
    CxpPosition deletes_at; /* where GCC says that the deleting destructor calls the complete one */
} Family;

static int variant_in(const Family *family, const CxpInstance *member)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(family->variants, member)) - 1;
}

/* Notes @caller for each member that is inlined directly into @scope, which is its DIE or a block of it. */
static void find_callees(const Family *family, CxpInstance *caller, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    for (int end = depth > CXP_MAX_DIE_DEPTH || dwarf_child(scope, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        CxpInstance *callee = tag == DW_TAG_inlined_subroutine ? g_hash_table_lookup(family->by_die, child.addr) : NULL;
        if (callee)
            g_hash_table_insert(family->callers, callee, caller);
        else if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram && dwarf_haschildren(&child))
            find_callees(family, caller, &child, depth + 1);
    }
}

static int compare_dies(const void *first, const void *second)
{
    const CxpInstance *a = *(CxpInstance *const *)first, *b = *(CxpInstance *const *)second;
    return cxp_compare((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

/* A member can only have a callee if the next one, in the order of their DIEs, has the same host. */
static void find_callers(const Family *family)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, family->members, NULL, NULL);
    g_ptr_array_sort(sorted, compare_dies);
    for (guint i = 0; i + 1 < sorted->len; i++) {
        CxpInstance *member = sorted->pdata[i];
        const CxpInstance *next = sorted->pdata[i + 1];
        if (member->has_die && next->host_die.addr == member->host_die.addr)
            find_callees(family, member, &member->die, 0);
    }
}

static bool is_where_it_deletes(const Family *family, CxpPosition at)
{
    return at.line == family->deletes_at.line && at.column == family->deletes_at.column;
}

/* As opposed to recursion, such as a node that deletes its children. */
static bool is_handover(const CxpSearch *self, const Family *family, const CxpInstance *caller, CxpInstance *copy)
{
    int from = variant_in(family, caller), to = variant_in(family, copy);
    if (to != CXP_VARIANT_UNIFIED || from == CXP_VARIANT_DELETING)
        return from < to;
    /* The body that -Os makes for all variants has no linkage name, and only they call it. */
    if (copy->function->linkage && !cxp_die_linkage_name(self->dwarf, &copy->die))
        return true;
    CxpPosition at = copy->called_at, declared = copy->function->declared;
    if (at.line == declared.line && at.column == declared.column)
        return true;
    if (family->deletes_at.line)
        return is_where_it_deletes(family, at);
    return family->is_virtual && !is_out_of_line(caller);
}

/* The addresses at which @member calls an out-of-line variant above @variant. */
static GArray *calls_above(const CxpSearch *self, const Family *family, const CxpInstance *member, int variant)
{
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    if (variant == CXP_VARIANT_UNIFIED || !g_hash_table_size(family->by_entry))
        return addresses;
    g_autoptr(GArray) calls = cxp_references_calls(self->program, member->ranges);
    for (guint i = 0; i < calls->len; i++) {
        CxpCall call = g_array_index(calls, CxpCall, i);
        const CxpInstance *callee = g_hash_table_lookup(family->by_entry, cxp_search_key(call.to));
        if (callee && variant_in(family, callee) > variant)
            g_array_append_val(addresses, call.from);
    }
    return addresses;
}

/* The source of the code at @addr, if that is @member's own, and not that of something inlined into it. */
static bool find_own_position(const CxpSearch *self, const CxpInstance *member, uint64_t addr, CxpPosition *position)
{
    g_autoptr(GArray) dies = member->has_die ? cxp_frames_dies_at(self->program, addr, NULL) : NULL;
    if (!dies || !dies->len || g_array_index(dies, Dwarf_Die, dies->len - 1).addr != member->die.addr)
        return false;
    const CxxprobeFrames *frames = cxp_frames_at(self->program, addr, NULL);
    if (frames && frames->count)
        *position = (CxpPosition){.line = frames->frames->line, .column = frames->frames->column};
    return frames && frames->count;
}

/* For a deleting destructor that has not had the complete one inlined. */
static void learn_from_call(const CxpSearch *self, Family *family, const CxpInstance *deleting)
{
    g_autoptr(GArray) calls = calls_above(self, family, deleting, CXP_VARIANT_DELETING);
    for (guint i = 0; i < calls->len && !family->deletes_at.line; i++)
        find_own_position(self, deleting, g_array_index(calls, uint64_t, i), &family->deletes_at);
}

static bool calls_higher_variant(const CxpSearch *self, const Family *family, const CxpInstance *member)
{
    int own = variant_in(family, member);
    bool may_be_deleting = own == CXP_VARIANT_UNIFIED && family->is_virtual && !is_out_of_line(member);
    g_autoptr(GArray) calls = calls_above(self, family, member, may_be_deleting ? CXP_VARIANT_DELETING : own);
    /* A copy of the complete destructor has such calls too, where it destroys another object of its class. */
    for (guint i = 0; i < calls->len && may_be_deleting; i++) {
        CxpPosition at;
        if (find_own_position(self, member, g_array_index(calls, uint64_t, i), &at) &&
            (!family->deletes_at.line || is_where_it_deletes(family, at)))
            return true;
    }
    return calls->len && !may_be_deleting;
}

static void find_wrappers(const CxpSearch *self, Family *family, GHashTable *wrappers)
{
    GPtrArray *members = family->members;
    for (guint i = 0; i < members->len; i++) {
        CxpInstance *member = members->pdata[i];
        const CxpInstance *last = i ? members->pdata[i - 1] : NULL;
        bool is_like_last =
            last && !is_out_of_line(last) && !is_out_of_line(member) && last->linkage == member->linkage;
        int variant = is_like_last ? variant_in(family, last) : variant_of(self, member);
        g_hash_table_insert(family->variants, member, GINT_TO_POINTER(variant + 1));
        if (member->has_die)
            g_hash_table_insert(family->by_die, member->die.addr, member);
        if (is_out_of_line(member))
            g_hash_table_insert(family->by_entry, cxp_search_key(member->entry), member);
    }
    find_callers(family);
    for (guint i = 0; i < members->len; i++) {
        const CxpInstance *caller = g_hash_table_lookup(family->callers, members->pdata[i]);
        if (caller && variant_in(family, caller) == CXP_VARIANT_DELETING)
            family->deletes_at = ((const CxpInstance *)members->pdata[i])->called_at;
    }
    for (guint i = 0; i < members->len && !family->deletes_at.line; i++)
        if (variant_in(family, members->pdata[i]) == CXP_VARIANT_DELETING)
            learn_from_call(self, family, members->pdata[i]);
    for (guint i = 0; i < members->len; i++) {
        CxpInstance *caller = g_hash_table_lookup(family->callers, members->pdata[i]);
        if (caller && is_handover(self, family, caller, members->pdata[i]))
            g_hash_table_add(wrappers, caller);
    }
    for (guint i = 0; i < members->len; i++)
        if (!g_hash_table_contains(wrappers, members->pdata[i]) &&
            calls_higher_variant(self, family, members->pdata[i]))
            g_hash_table_add(wrappers, members->pdata[i]);
}

void cxp_search_drop_wrappers(CxpSearch *self)
{
    GPtrArray *instances = self->matches->instances;
    g_autoptr(GHashTable) families = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < instances->len; i++) {
        const CxpFunction *function = ((const CxpInstance *)instances->pdata[i])->function;
        GPtrArray *members = g_hash_table_lookup(families, function);
        if (!members)
            g_hash_table_insert(families, (gpointer)function, members = g_ptr_array_new());
        g_ptr_array_add(members, instances->pdata[i]);
    }
    g_autoptr(GHashTable) wrappers = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer key, members;
    for (g_hash_table_iter_init(&each, families); g_hash_table_iter_next(&each, &key, &members);) {
        const CxpFunction *function = key;
        if (((GPtrArray *)members)->len < 2 ||
            (function->name[0] != '~' &&
             (!function->linkage || cxp_symbol_variant(function->linkage) == CXP_NO_VARIANT)))
            continue;
        g_autoptr(GHashTable) by_die = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) by_entry = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) variants = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
        Family family = {members, by_die, by_entry, callers, variants, .is_virtual = function->is_virtual_destructor};
        find_wrappers(self, &family, wrappers);
    }
    for (guint i = instances->len; i-- > 0;) {
        const CxpInstance *instance = instances->pdata[i];
        if (!g_hash_table_contains(wrappers, instance))
            continue;
        cxp_search_skip(self, instance->function, instance->entry,
                        "it hands over to another variant of itself, where the call is counted");
        g_ptr_array_remove_index_fast(instances, i);
    }
}
