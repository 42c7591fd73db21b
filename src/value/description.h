/* What the debug info says of a variable's place at a site, with the mistakes mended that it shows by itself. */
#pragma once
#include "value/scene.h"

#define CXP_OPTIMISED_OUT "is optimised out here"
/* In these formulas a mark stands for the CFA, until it is known that the stack slot holds the variable. This is what
 * cxp_formula_registers() gives for it. */
#define CXP_MARKED CXP_REGISTER_BIT(63)

typedef struct CxpDescription {
    CxpLocation *location;
    bool is_for_whole_scope; /* one expression, which compilers give without regard to prologues and epilogues */
    bool is_one_constant;    /* likewise, and without regard to assignments */
    uint64_t views_late;     /* by how many views it starts after the site; UINT64_MAX if there are none to tell */
    uint64_t first_addr;     /* where its list starts: the scope's entry, if there is no list */
    CxpRange range;          /* that of the list's entry; empty if there is no list */
} CxpDescription;

bool cxp_describe(const CxpScene *scene, const CxpVariable *variable, CxpDescription *description, GError **error);
void cxp_description_clear(CxpDescription *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpDescription, cxp_description_clear)

/* The CxpLocationEntry of @list, an attribute of @die. */
GArray *cxp_description_list(const CxpScene *scene, Dwarf_Die *die, Dwarf_Attribute *list, GError **error);

/* Of a larger variable, no more is looked for in the code. */
#define CXP_MAX_TRACED_BYTES 64

typedef struct CxpSlot {
    int32_t cfa_offset;
    uint8_t size;
    guint steps; /* those of the formula that give its address */
} CxpSlot;

/* Whether the piece is at a fixed place on the stack, or reached through one. */
bool cxp_piece_any_slot(const CxpPiece *piece, uint64_t variable_size, CxpSlot *slot);
/* The same, in the function's own part of the stack. The rest is the caller's. */
bool cxp_piece_own_slot(const CxpPiece *piece, uint64_t variable_size, CxpSlot *slot);
/* Appends the steps of @formula from @first on, with @cfa for its mark. False if it is needed and NULL. */
bool cxp_append_marked_steps(CxpFormula *result, const CxpFormula *formula, guint first, const CxpFormula *cfa);
/* Puts the site's own CFA in the place of the marks. Returns @location. */
CxpLocation *cxp_replace_marks(const CxpScene *scene, CxpLocation *location);
