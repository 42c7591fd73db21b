#include "value/evaluate.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "value/convention.h"
#include "value/globals.h"
#include "value/kept_result.h"
#include "value/members.h"
#include "value/parameters.h"
#include <dwarf.h>
#include <inttypes.h>

static bool see_through_reference(CxpObject *object, CxpScene *scene, GError **error)
{
    return object->type.kind != CXP_TYPE_REFERENCE || cxp_object_follow(object, scene, error);
}

/* A lambda has what it captured as members, and GCC puts two underscores before their names. */
static bool select_own(CxpObject *object, CxpScene *scene, const char *name, bool *is_found, GError **error)
{
    g_autofree char *captured = g_strconcat("__", name, NULL);
    return cxp_members_select(object, scene, name, is_found, error) &&
           (*is_found || !cxp_scene_find(scene, "__closure") ||
            cxp_members_select(object, scene, captured, is_found, error));
}

/* A member of the function's own object, or of the one that a lambda has captured. */
static bool select_of_this(CxpObject *object, CxpScene *scene, const char *name, bool *is_found, GError **error)
{
    bool has_this = false;
    if (!select_own(object, scene, name, is_found, error))
        return false;
    if (*is_found || !select_own(object, scene, "this", &has_this, NULL) || !has_this)
        return true;
    object->is_never_null = true;
    return (object->type.kind != CXP_TYPE_POINTER || cxp_object_follow(object, scene, error)) &&
           cxp_members_select(object, scene, name, is_found, error);
}

static bool refuse_with_members(const CxpObject *object, const CxpScene *scene, const char *complaint, GError **error)
{
    g_autofree char *names = cxp_members_names(scene, &object->type);
    g_autofree char *text = g_strdup_printf("%s. Its members: %s", complaint, *names ? names : "none");
    return cxp_object_refuse(object, scene, text, error);
}

static bool access_member(CxpObject *object, CxpScene *scene, const CxpAccess *access, GError **error)
{
    bool is_arrow = access->kind == CXP_ACCESS_ARROW, is_own_object = object->is_never_null;
    /* perf knows a reference only as a pointer, so -> is let pass on one. */
    bool was_reference = object->type.kind == CXP_TYPE_REFERENCE;
    if (!see_through_reference(object, scene, error) || (is_arrow && !cxp_members_unwrap(object, scene, false, error)))
        return false;
    bool is_pointer = object->type.kind == CXP_TYPE_POINTER || object->type.kind == CXP_TYPE_ARRAY;
    if (is_pointer && !is_arrow)
        return cxp_object_refuse(object, scene, "is no class. Write -> after a pointer", error);
    if (!is_pointer && is_arrow && !was_reference && object->type.kind == CXP_TYPE_CLASS)
        return refuse_with_members(object, scene, "is no pointer. Write . after a class", error);
    if (is_pointer && !cxp_object_index(object, scene, 0, error))
        return false;
    if (object->type.kind != CXP_TYPE_CLASS)
        return cxp_object_refuse(object, scene, "has no members", error);
    bool is_found = false;
    if (!(is_own_object ? select_of_this : cxp_members_select)(object, scene, access->member, &is_found, error))
        return false;
    if (!is_found) {
        g_autofree char *complaint = g_strconcat("has no member ", access->member, NULL);
        return refuse_with_members(object, scene, complaint, error);
    }
    cxp_object_extend_expression(object, "%s%s", is_arrow ? "->" : ".", access->member);
    return true;
}

static bool access_element(CxpObject *object, CxpScene *scene, const CxpAccess *access, GError **error)
{
    int64_t index = access->index;
    bool was_reference = object->type.kind == CXP_TYPE_REFERENCE;
    if (!see_through_reference(object, scene, error) || !cxp_members_unwrap(object, scene, !access->is_star, error))
        return false;
    if (was_reference && index == 0 && object->type.kind == CXP_TYPE_CLASS)
        return true;
    if (object->type.kind != CXP_TYPE_POINTER && object->type.kind != CXP_TYPE_ARRAY)
        return cxp_object_refuse(object, scene, "is no array and no pointer", error);
    if (!cxp_object_index(object, scene, index, error))
        return false;
    cxp_object_extend_expression(object, "[%" PRId64 "]", index);
    return true;
}

static CxpLocation *locate_result(CxpScene *scene, const CxpType *type)
{
    if (type->kind == CXP_TYPE_CLASS || type->size > sizeof(uint64_t))
        cxp_parameters_settle_convention(scene);
    g_autoptr(CxpLocation) location = cxp_convention_result(scene, type);
    if (cxp_result_is_kept(scene, cxp_location_registers(location) & cxp_scene_general_registers(scene)))
        return g_steal_pointer(&location);
    return cxp_location_lost(CXP_RESULT_MAY_BE_DROPPED);
}

static CxpObject *result_of(CxpScene *scene, GError **error)
{
    if (!cxp_scene_check_result(scene, error))
        return NULL;
    Dwarf_Die function = scene->function;
    CxpType type = cxp_type_of(scene->dwarf, &function);
    if (type.kind != CXP_TYPE_VOID)
        return cxp_object_new("$retval", type, locate_result(scene, &type));
    cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "'$retval' does not exist: the debug info gives %s no result",
                  scene->site->instance->function->name);
    return NULL;
}

/* Whether the name is a member's depends on the type alone, so it is first tried on an object that is surely there. */
static bool is_member_of_this(CxpScene *scene, const CxpVariable *self, const char *name, GError **doubt)
{
    Dwarf_Die die = self->die;
    CxpType pointer = cxp_type_of(scene->dwarf, &die);
    g_autoptr(CxpObject) model = cxp_object_new("this", cxp_type_target(scene->dwarf, &pointer),
                                                cxp_location_in_memory(cxp_formula_new(CXP_OP_CONSTANT, 0)));
    bool is_found = false;
    select_of_this(model, scene, name, &is_found, doubt);
    return is_found;
}

static CxpObject *member_of_this(CxpScene *scene, const CxpVariable *self, const char *name, GError **error)
{
    g_autoptr(CxpObject) object = cxp_object_of_variable(scene, self, error);
    bool is_found = false;
    if (!object || !cxp_object_follow(object, scene, error) || !select_of_this(object, scene, name, &is_found, error))
        return NULL;
    g_free(object->expression);
    object->expression = g_strdup(name);
    return g_steal_pointer(&object);
}

static CxpObject *named(CxpScene *scene, const char *name, GError **error)
{
    const CxpVariable *variable = cxp_scene_find(scene, name), *self = cxp_scene_object(scene);
    Dwarf_Die die = variable ? variable->die : (Dwarf_Die){0};
    /* GCC also describes a capture as a local, whose location depends on the prologue. */
    bool may_be_member = !variable || (!variable->is_parameter && cxp_die_flag(scene->dwarf, &die, DW_AT_artificial));
    g_autoptr(GError) doubt = NULL;
    if (may_be_member && self && !g_str_has_prefix(name, "::") && is_member_of_this(scene, self, name, &doubt))
        return member_of_this(scene, self, name, error);
    if (variable)
        return cxp_object_of_variable(scene, variable, error);
    bool is_found = false;
    if (!cxp_global_find(scene, name, &die, &is_found, error))
        return NULL;
    if (is_found)
        return cxp_object_of_variable(scene, &(CxpVariable){.name = name, .die = die}, error);
    if (doubt)
        g_propagate_error(error, g_steal_pointer(&doubt));
    return NULL;
}

CxpObject *cxp_evaluate(CxpScene *scene, const CxpArgument *argument, GError **error)
{
    g_autoptr(CxpObject) object =
        argument->kind == CXP_ARGUMENT_RESULT ? result_of(scene, error) : named(scene, argument->root, error);
    for (guint i = 0; object && i < argument->accesses->len; i++) {
        const CxpAccess *access = &g_array_index(argument->accesses, CxpAccess, i);
        if (!(access->kind == CXP_ACCESS_INDEX ? access_element(object, scene, access, error)
                                               : access_member(object, scene, access, error)))
            return NULL;
    }
    return g_steal_pointer(&object);
}
