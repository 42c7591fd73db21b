/* What is in sight at one site: the variables of its function, and how that function was compiled. */
#pragma once
#include "dwarf/expression.h"
#include "dwarf/type.h"
#include "probe/flow.h"
#include "probe/value.h"

typedef struct CxpVariable {
    const char *name; /* NULL for a parameter without one */
    Dwarf_Die die;    /* this copy's own; else the one that all copies share, which has no location */
    bool is_parameter;
    bool is_hidden; /* by one of its name in a block further in */
} CxpVariable;

typedef struct CxpScene {
    CxpProgram *program;
    const CxpSite *site;
    const CxpArch *arch;

    CxpDwarf *dwarf; /* NULL unless the debug info describes the site's function and its types. The rest needs it */
    CxpTypes *types;
    Dwarf_Die function, host;
    GArray *variables; /* CxpVariable: the parameters in their order, then the locals from the outermost block in */
    bool is_by_gcc, is_optimised;
    bool follows_c_convention; /* its language does; the compiler may still have made an exception */

    /* Found on first use. */
    GPtrArray *passed; /* for probe/locate.h: where the convention puts each parameter */
    bool passed_is_certain;
    GArray *stores; /* for probe/late_stores.h */
} CxpScene;

/* UNSUPPORTED on a processor whose registers we do not know. Clear @self even then. */
bool cxp_scene_init(CxpScene *self, CxpProgram *program, const CxpSite *site, GError **error);
void cxp_scene_clear(CxpScene *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpScene, cxp_scene_clear)

static inline const CxpVariable *cxp_scene_variable(const CxpScene *self, size_t index)
{
    return &g_array_index(self->variables, CxpVariable, index);
}

static inline uint64_t cxp_scene_general_registers(const CxpScene *self)
{
    return ~(UINT64_MAX << self->arch->register_count);
}

/* The parameter or local that @name means here, or NULL. */
const CxpVariable *cxp_scene_find(const CxpScene *self, const char *name);
/* The parameter that points to the object: `this`, or a lambda's closure. NULL if there is none. */
const CxpVariable *cxp_scene_object(const CxpScene *self);
/* Whether the site comes before the end of the declaration of a local. */
bool cxp_scene_precedes(const CxpScene *self, const CxpVariable *variable);
/* Whether the function is leaving: its frame is gone. */
bool cxp_scene_is_exit(const CxpScene *self);

/* Whether other files can call the function, which then has to keep to the calling convention. */
bool cxp_scene_is_exported(const CxpScene *self);
/* The instructions of the site's host. Borrowed, until this is asked of another scene. */
CxpFlow *cxp_scene_flow(const CxpScene *self);
/* Those of @registers that the code at @addr reads before it sets them or calls, if it takes no branch. */
uint64_t cxp_scene_registers_read(const CxpScene *self, uint64_t addr, uint64_t registers);
/* INVALID unless the function's result is in its registers here. */
bool cxp_scene_check_result(const CxpScene *self, GError **error);

/* Why the probe cannot compute @formula where it is, in words that follow a name; or NULL. Static. */
const char *cxp_scene_obstacle(const CxpScene *self, const CxpFormula *formula, bool in_memory);
