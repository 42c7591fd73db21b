/* What is in sight at one site: the variables of its function, and how that function was compiled. */
#pragma once
#include "code/flow.h"
#include "dwarf/expression.h"
#include "dwarf/type.h"
#include "value/value.h"

typedef struct CxpVariable {
    const char *name; /* NULL for a parameter without one */
    Dwarf_Die die;    /* this copy's own; else the one that all copies share, which has no location */
    bool is_parameter;
    bool is_hidden;          /* by one of its name in a block further in */
    bool is_described_twice; /* GCC has left two copies of it, and nothing tells which is current */
} CxpVariable;

typedef enum CxpConvention {
    CXP_CONVENTION_C, /* the processor's usual one. The compiler may still have made an exception */
    CXP_CONVENTION_MICROSOFT,
    CXP_CONVENTION_CHANGED, /* LLVM says that it has taken away parameters or the result */
    CXP_CONVENTION_OTHER,
} CxpConvention;

typedef struct CxpScene {
    CxpProgram *program;
    const CxpSite *site;
    const CxpArch *arch;
    const char *source_dir; /* -s, or NULL */

    CxpDwarf *dwarf; /* NULL unless the debug info describes the site's function and its types. The rest needs it */
    CxpTypes *types;
    Dwarf_Die function, host;
    GArray *variables; /* CxpVariable: the parameters in their order, then the locals from the outermost block in */
    bool is_by_gcc, is_optimised;
    CxpConvention convention;

    /* Found on first use. */
    GPtrArray *passed; /* for value/parameters.h: where the convention puts each parameter */
    bool passed_is_certain, is_convention_settled;
    GArray *stores; /* for value/moved_stores.h */
} CxpScene;

/* UNSUPPORTED on a processor whose registers we do not know. Clear @self even then. */
bool cxp_scene_init(CxpScene *self, CxpProgram *program, const CxpSite *site, const char *source_dir, GError **error);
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

/* A view of the same copy at its entry, which is put into @site. It borrows from @self, and has none
 * of what is found on first use. */
CxpScene cxp_scene_at_entry(const CxpScene *self, CxpSite *site);

CxpType cxp_scene_type(const CxpScene *self, const CxpVariable *variable);
/* The parameter or local that @name means here, or NULL. */
const CxpVariable *cxp_scene_find(const CxpScene *self, const char *name);
/* The parameter that points to the object: `this`, or a lambda's closure. NULL if there is none. */
const CxpVariable *cxp_scene_object(const CxpScene *self);
/* Whether the site comes before the end of the declaration of a local. */
bool cxp_scene_precedes(const CxpScene *self, const CxpVariable *variable);
/* Whether the site is the entry of an out-of-line copy, with the parameters as they were passed. */
bool cxp_scene_stands_for_call(const CxpScene *self);
/* Whether the function is leaving: its frame is gone. */
bool cxp_scene_is_exit(const CxpScene *self);

/* Whether other files can call the function, which then has to keep to the calling convention. */
bool cxp_scene_is_exported(const CxpScene *self);
/* The copy that is inlined into the function itself at @addr. */
bool cxp_scene_inlined_call(const CxpScene *self, uint64_t addr, Dwarf_Die *call);
/* The place in the function that an instruction belongs to, with all that it inlined. Zero if unknown. */
CxpPosition cxp_scene_position(const CxpScene *self, uint64_t addr);
/* The instructions of the site's host. Borrowed, until this is asked of another scene. */
CxpFlow *cxp_scene_flow(const CxpScene *self);
/* Those of @registers that the code at @addr reads before it sets them or calls, if it takes no branch. */
uint64_t cxp_scene_registers_read(const CxpScene *self, uint64_t addr, uint64_t registers);
/* INVALID unless the function's result is in its registers here. */
bool cxp_scene_check_result(const CxpScene *self, GError **error);

/* Why the probe cannot compute @formula where it is, in words that follow a name; or NULL. Static. */
const char *cxp_scene_obstacle(const CxpScene *self, const CxpFormula *formula, bool in_memory);
