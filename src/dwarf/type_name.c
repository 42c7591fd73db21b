#include "dwarf/type_name.h"

#include "dwarf/die.h"
#include "dwarf/raw.h"
#include "dwarf/scope.h"
#include "dwarf/type.h"
#include <dwarf.h>

/* The DIEs that one name may be made of. Types can refer to each other in circles. */
#define MAX_PARTS 512

typedef struct Writer {
    CxpDwarf *dwarf;
    bool as_demangler;
    unsigned parts;
} Writer;

static char *write_type(Writer *self, Dwarf_Die *type, bool keep_qualifiers);

static Dwarf_Die *target_of(Writer *self, Dwarf_Die *die, Dwarf_Die *target)
{
    Dwarf_Die from = *die;
    return cxp_die_reference(self->dwarf, &from, DW_AT_type, target) ? target : NULL;
}

static bool points_to_const(Writer *self, Dwarf_Die *parameter)
{
    CxpType pointer = cxp_type_of(self->dwarf, parameter);
    Dwarf_Die target;
    return pointer.kind == CXP_TYPE_POINTER && target_of(self, &pointer.die, &target) &&
           dwarf_tag(&target) == DW_TAG_const_type;
}

/* Returns whether the object's parameter is const. */
static bool append_parameters(Writer *self, Dwarf_Die *parent, GPtrArray *names)
{
    bool is_const = false;
    Dwarf_Die child, type;
    for (int end = dwarf_child(parent, &child); !end && self->parts++ < MAX_PARTS;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_GNU_formal_parameter_pack)
            append_parameters(self, &child, names);
        else if (tag == DW_TAG_unspecified_parameters)
            g_ptr_array_add(names, g_strdup("..."));
        else if (tag == DW_TAG_formal_parameter && cxp_die_flag(self->dwarf, &child, DW_AT_artificial))
            is_const |= points_to_const(self, &child);
        else if (tag == DW_TAG_formal_parameter)
            g_ptr_array_add(names, write_type(self, target_of(self, &child, &type), false));
    }
    return is_const;
}

static char *write_parameter_list(Writer *self, Dwarf_Die *function)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool is_const = append_parameters(self, function, names);
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    const char *reference = dwarf_hasattr(function, DW_AT_reference)          ? " &"
                            : dwarf_hasattr(function, DW_AT_rvalue_reference) ? " &&"
                                                                              : "";
    return g_strdup_printf("(%s)%s%s", list, is_const ? " const" : "", reference);
}

/* GCC's spellings. */
static const char *usual_base_name(const char *name)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    return name;
}

/* Drops each template argument that starts with @start, which begins with the comma before it. */
static void drop_arguments(GString *name, const char *start)
{
    for (const char *found = strstr(name->str, start); found;) {
        size_t from = (size_t)(found - name->str), to = from + strlen(start);
        for (unsigned depth = 1; to < name->len && depth; to++)
            depth += (name->str[to] == '<') - (name->str[to] == '>');
        g_string_erase(name, (gssize)from, (gssize)(to - from));
        found = strstr(name->str + from, start);
    }
}

/* Leaves out of the standard library's names what nobody types. */
static void shorten(GString *name)
{
    static const char *const defaults[] = {", std::char_traits<", ", std::allocator<", ", std::default_delete<",
                                           ", std::less<",        ", std::hash<",      ", std::equal_to<"};
    static const char *const spellings[][2] = {
        {" >", ">"},
        {"std::basic_string<char>", "std::string"},
        {"std::basic_string_view<char>", "std::string_view"},
    };
    g_string_replace(name, "std::__cxx11::", "std::", 0);
    g_string_replace(name, "std::__1::", "std::", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        drop_arguments(name, defaults[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        while (g_string_replace(name, spellings[i][0], spellings[i][1], 0))
            ;
}

static void append_name(Writer *self, Dwarf_Die *type, GString *out)
{
    int tag = dwarf_tag(type);
    const char *name = cxp_die_name(self->dwarf, type);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct "
                          : tag == DW_TAG_class_type       ? "class "
                          : tag == DW_TAG_union_type       ? "union "
                          : tag == DW_TAG_enumeration_type ? "enum "
                                                           : "";
    if (!name) {
        g_string_append_printf(out, "%s{...}", keyword);
    } else if (tag == DW_TAG_base_type) {
        g_string_append(out, usual_base_name(name));
    } else if (cxp_raw_language(self->dwarf, cxp_raw_from_libdw(self->dwarf, type)) == CXP_LANGUAGE_C) {
        g_string_append_printf(out, "%s%s", self->as_demangler ? "" : keyword, name);
    } else {
        g_autoptr(GString) qualified = g_string_new(NULL);
        g_autofree char *full = cxp_scope_qualified_name(self->dwarf, type);
        g_string_append(qualified, full);
        if (!self->as_demangler)
            shorten(qualified);
        g_string_append(out, qualified->str);
    }
}

/* C declares inside out, so the text grows at both ends of the declarator as the chain of types is followed. */
typedef struct Declaration {
    GString *declarator;
    bool is_const, is_volatile; /* of the type that comes next */
    bool starts_with_pointer, needs_space;
} Declaration;

static const char *take_qualifiers(Declaration *declaration)
{
    static const char *const texts[] = {"", " const", " volatile", " const volatile"};
    const char *text = texts[declaration->is_const + 2 * declaration->is_volatile];
    declaration->is_const = declaration->is_volatile = false;
    return text;
}

static void add_pointer(Declaration *declaration, const char *sign)
{
    if (declaration->needs_space)
        g_string_prepend_c(declaration->declarator, ' ');
    g_string_prepend(declaration->declarator, take_qualifiers(declaration));
    g_string_prepend(declaration->declarator, sign);
    declaration->starts_with_pointer = true;
    declaration->needs_space = sign[0] != '*' && sign[0] != '&';
}

static void add_suffix(Declaration *declaration, const char *suffix)
{
    if (declaration->starts_with_pointer) {
        g_string_append_c(g_string_prepend_c(declaration->declarator, '('), ')');
        declaration->needs_space = true;
    }
    declaration->starts_with_pointer = false;
    g_string_append(declaration->declarator, suffix);
}

static void add_dimensions(Declaration *declaration, Dwarf_Die *array)
{
    Dwarf_Die child;
    for (int end = dwarf_child(array, &child); !end; end = dwarf_siblingof(&child, &child)) {
        uint64_t count = cxp_subrange_count(&child);
        g_autofree char *text = count ? g_strdup_printf("[%" G_GUINT64_FORMAT "]", count) : g_strdup("[]");
        add_suffix(declaration, text);
    }
}

static void add_member_pointer(Writer *self, Declaration *declaration, Dwarf_Die *type)
{
    Dwarf_Die owner;
    g_autoptr(GString) sign = g_string_new(NULL);
    if (cxp_die_reference(self->dwarf, type, DW_AT_containing_type, &owner))
        append_name(self, &owner, sign);
    add_pointer(declaration, g_string_append(sign, "::*")->str);
}

/* A typedef is all the name that an unnamed struct has. */
static bool names_unnamed_type(Writer *self, Dwarf_Die *alias)
{
    Dwarf_Die target;
    if (!target_of(self, alias, &target) || cxp_die_name(self->dwarf, &target))
        return false;
    int tag = dwarf_tag(&target);
    return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

/* False if @type is the end of the chain: one with a name. */
static bool add_derivation(Writer *self, Declaration *declaration, Dwarf_Die *type)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_const_type:
        return declaration->is_const = true;
    case DW_TAG_volatile_type:
        return declaration->is_volatile = true;
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return true;
    case DW_TAG_typedef:
        return self->as_demangler && !names_unnamed_type(self, type);
    case DW_TAG_pointer_type:
        if (cxp_die_name(self->dwarf, type)) /* Rust's &T */
            return false;
        add_pointer(declaration, "*");
        return true;
    case DW_TAG_reference_type:
        add_pointer(declaration, "&");
        return true;
    case DW_TAG_rvalue_reference_type:
        add_pointer(declaration, "&&");
        return true;
    case DW_TAG_ptr_to_member_type:
        add_member_pointer(self, declaration, type);
        return true;
    case DW_TAG_array_type:
        add_dimensions(declaration, type);
        return true;
    case DW_TAG_subroutine_type: {
        g_autofree char *parameters = write_parameter_list(self, type);
        add_suffix(declaration, parameters);
        return true;
    }
    default:
        return false;
    }
}

static char *write_type(Writer *self, Dwarf_Die *type, bool keep_qualifiers)
{
    g_autoptr(GString) declarator = g_string_new(NULL);
    Declaration declaration = {.declarator = declarator};
    Dwarf_Die next;
    while (type && self->parts++ < MAX_PARTS && add_derivation(self, &declaration, type)) {
        if (!keep_qualifiers && !declarator->len)
            take_qualifiers(&declaration);
        type = target_of(self, type, &next);
    }
    GString *out = g_string_new(NULL);
    const char *qualifiers = take_qualifiers(&declaration);
    if (*qualifiers && !self->as_demangler)
        g_string_append_printf(out, "%s ", qualifiers + 1);
    if (type)
        append_name(self, type, out);
    else
        g_string_append(out, "void");
    g_string_append_printf(out, "%s%s%s", self->as_demangler ? qualifiers : "", declaration.needs_space ? " " : "",
                           declarator->str);
    return g_string_free(out, false);
}

char *cxp_type_name(CxpDwarf *dwarf, Dwarf_Die *type)
{
    return write_type(&(Writer){.dwarf = dwarf}, type, true);
}

/* A copy may lack parameters that the declaration has. But beside type units, GCC declares a member without any. */
static Dwarf_Die fullest_description(CxpDwarf *dwarf, Dwarf_Die *function)
{
    Dwarf_Die at = *function, fullest = at, child;
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS && cxp_die_origin(dwarf, &at, &at); steps++)
        if (dwarf_child(&at, &child) == 0)
            fullest = at;
    return fullest;
}

char *cxp_type_parameter_list(CxpDwarf *dwarf, Dwarf_Die *function)
{
    Dwarf_Die declaration = fullest_description(dwarf, function);
    return write_parameter_list(&(Writer){.dwarf = dwarf, .as_demangler = true}, &declaration);
}

char *cxp_type_written_parameter_list(CxpDwarf *dwarf, Dwarf_Die *function)
{
    Dwarf_Die declaration = fullest_description(dwarf, function);
    return write_parameter_list(&(Writer){.dwarf = dwarf}, &declaration);
}
