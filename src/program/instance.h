/* The places where a function's code is. */
#pragma once
#include "base/prefetch.h"
#include "program/function.h"
#include "scan/ranges.h"

typedef enum CxpInstanceKind {
    CXP_INSTANCE_BODY,  /* out of line, and called as the ABI says */
    CXP_INSTANCE_CLONE, /* out of line, with parameters that the compiler may have changed: .isra, .constprop */
    CXP_INSTANCE_INLINED,
} CxpInstanceKind;

/* One copy of a function. Each call runs the entry of exactly one. */
typedef struct CxpInstance {
    const CxpFunction *function;
    CxpInstanceKind kind;
    uint32_t view; /* the location view at which it is entered, or CXP_NO_VIEW */
    uint64_t entry;
    GArray *ranges; /* CxpRange, with any cold part. Empty for many inlined copies, and for a symbol without a size */

    bool has_die;   /* false if only a symbol tells of it */
    bool is_marked; /* it is inlined, and GCC gave it an entry, and a row of the line table wherever it is entered */
    CxpUnit *unit;
    Dwarf_Die die;

    /* The out-of-line code that holds it, which is its own unless it is inlined. */
    uint64_t host_entry;
    GArray *host_ranges;
    Dwarf_Die host_die;
    const CxpFunction *host;
    const char *linkage;   /* of a match that is inlined: its own, which tells the variants of a constructor apart */
    CxpPosition called_at; /* if it is inlined */
    struct CxpInstance *same_entry; /* another inlined copy of the function that is entered at this address. Owned */
    const char *caveat;             /* why a probe here may miss calls, or NULL */
} CxpInstance;

/* For a pass over many, which lie all over memory: it has the processor fetch one that comes later. */
static inline CxpInstance *cxp_instance_in(const GPtrArray *instances, guint index)
{
    const guint ahead = 8;
    if (index + ahead < instances->len)
        cxp_prefetch(instances->pdata[index + ahead], sizeof(CxpInstance));
    return instances->pdata[index];
}

/* Its DIE and its host's, in the form that any thread may read. It must have them. */
static inline CxpDieAddress cxp_instance_die(const CxpInstance *self)
{
    return (CxpDieAddress){self->unit, (uint32_t)dwarf_cuoffset((Dwarf_Die *)&self->die)};
}

static inline CxpDieAddress cxp_instance_host(const CxpInstance *self)
{
    return (CxpDieAddress){self->unit, (uint32_t)dwarf_cuoffset((Dwarf_Die *)&self->host_die)};
}

/* Where an inlined copy is called. @table is that of its unit, or NULL. For any thread. */
CxpPosition cxp_code_called_at(const CxpCode *self, CxpLines *lines, CxpLineTable *table);

/* @code is that of the subprogram at @host_offset, or of an inlined copy in it. Sets *@why_not if it never runs. */
bool cxp_instance_check(CxpProgram *program, const CxpCode *code, uint32_t host_offset, const char **why_not,
                        GError **error);
/* The same answer, for any thread once the symbols are shared. @host is @self for a subprogram. */
bool cxp_code_can_run(const CxpCode *self, const CxpCode *host, CxpBinary *binary);
/* For @code that has passed that check. @function is the one that it is of, or NULL if that is not known yet. */
CxpInstance *cxp_instance_new(CxpProgram *program, const CxpCode *code, uint32_t host_offset,
                              const CxpFunction *function, GError **error);
/* Code at @entry that the DWARF does not describe. @symbol, which may be NULL, gives its extent. */
CxpInstance *cxp_instance_at(CxpProgram *program, const CxpFunction *function, uint64_t entry, const CxpSymbol *symbol);
void cxp_instance_free(CxpInstance *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpInstance, cxp_instance_free)
