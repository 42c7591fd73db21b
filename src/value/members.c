#include "value/members.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"

enum {
    MAX_DEPTH = 32,
    MAX_VISITS = 4096, /* damaged classes can derive from each other in circles */
    MAX_LISTED_NAMES = 24,
};

/* Lookup */

typedef struct Lookup {
    const CxpScene *scene;
    const char *name, *owner; /* @owner, or NULL, is a class that the way must go through */
    bool completes;           /* look for the definitions of bases that are only declared, which takes a while */
    unsigned visits;
    GArray *way, *found; /* CxpMember: the bases and anonymous unions that lead to it, and then itself */
    bool is_ambiguous;
    GError *incomplete; /* a base that could not be searched */
} Lookup;

static void lookup_clear(Lookup *self)
{
    g_clear_pointer(&self->way, g_array_unref);
    g_clear_pointer(&self->found, g_array_unref);
    g_clear_error(&self->incomplete);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_clear)

static bool is_class_named(const CxpScene *scene, const CxpType *type, const char *name)
{
    Dwarf_Die die = type->die;
    const char *own = type->kind == CXP_TYPE_CLASS ? cxp_die_name(scene->dwarf, &die) : NULL;
    return own && g_str_has_prefix(own, name) && (!own[strlen(name)] || strchr("<,", own[strlen(name)]));
}

static bool is_shared(const GArray *way)
{
    for (guint i = 0; i < way->len; i++) {
        CxpMemberKind kind = g_array_index(way, CxpMember, i).kind;
        if (kind == CXP_MEMBER_VIRTUAL_BASE || kind == CXP_MEMBER_STATIC)
            return true;
    }
    return false;
}

static void note_found(Lookup *self)
{
    if (!self->found) {
        self->found = g_array_copy(self->way);
        return;
    }
    const CxpMember *first = &g_array_index(self->found, CxpMember, self->found->len - 1);
    const CxpMember *second = &g_array_index(self->way, CxpMember, self->way->len - 1);
    self->is_ambiguous |= first->die.addr != second->die.addr || !is_shared(self->found) || !is_shared(self->way);
}

static void search(Lookup *self, CxpType type, bool is_inside_owner)
{
    if (self->way->len >= MAX_DEPTH || self->visits++ >= MAX_VISITS || type.kind != CXP_TYPE_CLASS ||
        (self->completes &&
         !cxp_types_complete(self->scene->types, &type, self->incomplete ? NULL : &self->incomplete)))
        return;
    is_inside_owner = is_inside_owner || is_class_named(self->scene, &type, self->owner);
    g_autoptr(GArray) members = cxp_type_members(self->scene->dwarf, &type);
    /* A class's own member hides those of its bases. */
    for (guint i = 0; i < members->len && is_inside_owner; i++) {
        if (g_strcmp0(g_array_index(members, CxpMember, i).name, self->name) != 0)
            continue;
        g_array_append_vals(self->way, &g_array_index(members, CxpMember, i), 1);
        note_found(self);
        g_array_set_size(self->way, self->way->len - 1);
        return;
    }
    for (guint i = 0; i < members->len; i++) {
        const CxpMember *member = &g_array_index(members, CxpMember, i);
        if (member->name)
            continue;
        g_array_append_vals(self->way, member, 1);
        search(self, member->type, is_inside_owner);
        g_array_set_size(self->way, self->way->len - 1);
    }
}

static bool walk(CxpObject *object, CxpScene *scene, const GArray *way, GError **error)
{
    for (guint i = 0; i < way->len; i++)
        if (!cxp_object_enter(object, scene, &g_array_index(way, CxpMember, i), error))
            return false;
    return true;
}

bool cxp_members_select(CxpObject *object, CxpScene *scene, const char *name, bool *is_found, GError **error)
{
    const char *colons = g_strrstr(name, "::");
    g_autofree char *owner = colons ? g_strndup(name, (size_t)(colons - name)) : NULL;
    g_auto(Lookup) lookup = {.scene = scene,
                             .name = colons ? colons + 2 : name,
                             .owner = owner,
                             .way = g_array_new(false, false, sizeof(CxpMember))};
    search(&lookup, object->type, !owner);
    if (!lookup.found) {
        lookup.completes = true;
        search(&lookup, object->type, !owner);
    }
    *is_found = lookup.found;
    if (lookup.is_ambiguous)
        return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "'%s' inherits several members named %s. Write BASE::%s",
                        object->expression, lookup.name, lookup.name);
    if (!lookup.found && lookup.incomplete)
        return cxp_fail(error, lookup.incomplete->code, "'%s' has no known member %s: %s", object->expression, name,
                        lookup.incomplete->message);
    return !lookup.found || walk(object, scene, lookup.found, error);
}

static void add_names(const CxpScene *scene, const CxpType *type, unsigned *visits, GPtrArray *names)
{
    if (type->kind != CXP_TYPE_CLASS || ++*visits > MAX_DEPTH)
        return;
    g_autoptr(GArray) members = cxp_type_members(scene->dwarf, type);
    for (guint i = 0; i < members->len; i++) {
        const CxpMember *member = &g_array_index(members, CxpMember, i);
        if (!member->name)
            add_names(scene, &member->type, visits, names);
        else if (!g_str_has_prefix(member->name, "_vptr"))
            g_ptr_array_add(names, (gpointer)member->name);
    }
}

char *cxp_members_names(const CxpScene *scene, const CxpType *type)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    CxpType complete = *type;
    unsigned visits = 0;
    cxp_types_complete(scene->types, &complete, NULL);
    add_names(scene, &complete, &visits, names);
    if (names->len > MAX_LISTED_NAMES) {
        g_ptr_array_set_size(names, MAX_LISTED_NAMES);
        g_ptr_array_add(names, (gpointer) "...");
    }
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

/* The standard library, and Boost */

static bool is_standard(const CxpScene *scene, const CxpType *type, const char *name)
{
    if (!is_class_named(scene, type, name))
        return false;
    Dwarf_Die die = type->die;
    g_autofree char *qualified = cxp_scope_qualified_name(scene->dwarf, &die);
    return g_str_has_prefix(qualified, "std::") || g_str_has_prefix(qualified, "boost::");
}

/* A field at any depth of members and bases. The first one counts. */
typedef struct Inner {
    const char *owner; /* the class that declares it, or NULL for any */
    const char *name;
    CxpTypeKind kind;
} Inner;

static bool find_inner(const CxpScene *scene, CxpType type, const Inner *inner, unsigned *visits, GArray *way)
{
    if (type.kind != CXP_TYPE_CLASS || way->len >= MAX_DEPTH || ++*visits > MAX_VISITS)
        return false;
    bool is_owner = !inner->owner || is_class_named(scene, &type, inner->owner);
    g_autoptr(GArray) members = cxp_type_members(scene->dwarf, &type);
    for (guint i = 0; i < members->len; i++) {
        const CxpMember *member = &g_array_index(members, CxpMember, i);
        if (member->kind == CXP_MEMBER_STATIC)
            continue;
        g_array_append_vals(way, member, 1);
        if ((is_owner && g_strcmp0(member->name, inner->name) == 0 && member->type.kind == inner->kind) ||
            find_inner(scene, member->type, inner, visits, way))
            return true;
        g_array_set_size(way, way->len - 1);
    }
    return false;
}

static bool enter_inner(CxpObject *object, CxpScene *scene, Inner inner)
{
    g_autoptr(GArray) way = g_array_new(false, false, sizeof(CxpMember));
    unsigned visits = 0;
    return find_inner(scene, object->type, &inner, &visits, way) && walk(object, scene, way, NULL);
}

static CxpObject *inner_of(const CxpObject *object, CxpScene *scene, Inner inner)
{
    g_autoptr(CxpObject) copy = cxp_object_copy(object);
    return enter_inner(copy, scene, inner) ? g_steal_pointer(&copy) : NULL;
}

bool cxp_members_unwrap(CxpObject *object, CxpScene *scene, bool for_element, GError **error)
{
    static const struct {
        const char *wrapper;
        Inner inner;
        bool has_only_elements;
    } wrappers[] = {
        {"unique_ptr", {"_Head_base<0", "_M_head_impl", CXP_TYPE_POINTER}, false},
        {"unique_ptr", {"_Head_base<0UL", "_M_head_impl", CXP_TYPE_POINTER}, false},
        {"unique_ptr", {"unique_ptr", "__ptr_", CXP_TYPE_POINTER}, false},
        {"unique_ptr", {"__compressed_pair_elem", "__value_", CXP_TYPE_POINTER}, false},
        {"shared_ptr", {"__shared_ptr", "_M_ptr", CXP_TYPE_POINTER}, false},
        {"shared_ptr", {"shared_ptr", "__ptr_", CXP_TYPE_POINTER}, false},
        {"shared_ptr", {"shared_ptr", "px", CXP_TYPE_POINTER}, false},
        {"intrusive_ptr", {"intrusive_ptr", "px", CXP_TYPE_POINTER}, false},
        {"array", {"array", "_M_elems", CXP_TYPE_ARRAY}, false},
        {"array", {"array", "__elems_", CXP_TYPE_ARRAY}, false},
        {"vector", {NULL, "_M_start", CXP_TYPE_POINTER}, true},
        {"vector", {NULL, "__begin_", CXP_TYPE_POINTER}, true},
        {"span", {"span", "_M_ptr", CXP_TYPE_POINTER}, true},
        {"span", {"span", "__data_", CXP_TYPE_POINTER}, true},
        {"span", {"span", "__data", CXP_TYPE_POINTER}, true},
    };
    /* Its elements are bits. */
    if (is_standard(scene, &object->type, "vector<bool"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if ((wrappers[i].has_only_elements && !for_element) || !is_standard(scene, &object->type, wrappers[i].wrapper))
            continue;
        if (!cxp_object_complete(object, scene, error))
            return false;
        if (enter_inner(object, scene, wrappers[i].inner))
            break;
    }
    return true;
}

static bool is_rust_string(const CxpScene *scene, const CxpType *type)
{
    if (!is_class_named(scene, type, "String"))
        return is_class_named(scene, type, "&str");
    Dwarf_Die die = type->die;
    g_autofree char *qualified = cxp_scope_qualified_name(scene->dwarf, &die);
    return g_str_equal(qualified, "alloc::string::String");
}

bool cxp_members_is_string(const CxpScene *scene, const CxpType *type)
{
    static const char *const names[] = {"basic_string<char", "basic_string<char8_t", "basic_string_view<char",
                                        "basic_string_view<char8_t"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (is_standard(scene, type, names[i]))
            return true;
    return is_rust_string(scene, type);
}

/* Before version 15, libc++ has no member for the flag. It is the bit of the short size's byte that is furthest from
 * the text: the lowest if the text follows, else the highest. */
static bool split_libcxx_size(CxpStringParts *parts, CxpObject *size, CxpScene *scene, GError **error)
{
    if (!parts->is_long) {
        bool is_lowest = size->bit_offset < parts->short_data->bit_offset;
        parts->is_long = cxp_object_copy(size);
        parts->is_long->bit_offset += is_lowest ? 0 : 7;
        parts->is_long->bit_size = 1;
        size->bit_offset += is_lowest;
        size->bit_size = 7;
    }
    return (parts->short_length = cxp_object_number(size, scene, error));
}

static bool find_libcxx_parts(const CxpObject *string, CxpScene *scene, CxpStringParts *parts, GError **error)
{
    parts->data = inner_of(string, scene, (Inner){"__long", "__data_", CXP_TYPE_POINTER});
    parts->length = inner_of(string, scene, (Inner){"__long", "__size_", CXP_TYPE_INTEGER});
    g_autoptr(CxpObject) brief = inner_of(string, scene, (Inner){NULL, "__s", CXP_TYPE_CLASS});
    g_autoptr(CxpObject) size = brief ? inner_of(brief, scene, (Inner){NULL, "__size_", CXP_TYPE_INTEGER}) : NULL;
    if (size) {
        parts->short_data = inner_of(brief, scene, (Inner){NULL, "__data_", CXP_TYPE_ARRAY});
        parts->is_long = inner_of(brief, scene, (Inner){NULL, "__is_long_", CXP_TYPE_INTEGER});
    }
    if (!size || !parts->data || !parts->length || !parts->short_data)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "'%s' is a string that the debug info describes only in part (Clang needs -fstandalone-debug), "
                        "or one of a library other than libstdc++ and libc++ (name its members)",
                        string->expression);
    return split_libcxx_size(parts, size, scene, error);
}

bool cxp_members_of_string(const CxpObject *object, CxpScene *scene, CxpStringParts *parts, GError **error)
{
    static const char *const layouts[][2] = {{"_M_p", "_M_string_length"}, {"_M_str", "_M_len"},   {"__data", "__size"},
                                             {"__data_", "__size_"},       {"data_ptr", "length"}, {"pointer", "len"}};
    g_autoptr(CxpObject) string = cxp_object_copy(object);
    if (!cxp_object_complete(string, scene, error))
        return false;
    parts->ends_in_nul = is_class_named(scene, &string->type, "basic_string");
    for (size_t i = parts->ends_in_nul ? 0 : 1; i < (parts->ends_in_nul ? 1 : G_N_ELEMENTS(layouts)); i++) {
        parts->data = inner_of(string, scene, (Inner){NULL, layouts[i][0], CXP_TYPE_POINTER});
        if (!parts->data)
            continue;
        parts->length = inner_of(string, scene, (Inner){NULL, layouts[i][1], CXP_TYPE_INTEGER});
        if (parts->length || parts->ends_in_nul)
            return true;
        g_clear_pointer(&parts->data, cxp_object_free);
    }
    return find_libcxx_parts(string, scene, parts, error);
}

void cxp_string_parts_clear(CxpStringParts *self)
{
    cxp_object_free(self->data);
    cxp_object_free(self->length);
    cxp_object_free(self->is_long);
    cxp_object_free(self->short_data);
    cxp_formula_free(self->short_length);
}
