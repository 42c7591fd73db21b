/* Which source line, of which copy of which function, each instruction of one out-of-line function belongs to. */
#pragma once
#include "site/findings.h"

#define CXP_NO_COPY UINT32_MAX

/* The host itself, which is the first, or a function inlined into it. */
typedef struct CxpCopy {
    Dwarf_Die die;
    uint32_t parent;
    GArray *ranges;
    uint64_t entry; /* 0 if it has none */
    uint32_t view;  /* at which it is entered, or CXP_NO_VIEW */
    bool is_marked; /* as in CxpInstance */
    CxpPosition declared, called_at;
    const CxpInstance *instance; /* made on first use */
} CxpCopy;

/* A nested scope, such as that of a for loop. */
typedef struct CxpBlock {
    uint32_t copy;
    CxpDieAddress die;
    GArray *ranges;
} CxpBlock;

/* A row of the line table that is marked as the start of a statement. */
typedef struct CxpStatement {
    uint32_t instruction, view;
    CxpPosition position;
} CxpStatement;

typedef struct CxpHostLines {
    CxpFindings *findings;
    CxpFlow *flow;
    GArray *copies;     /* CxpCopy, in the order of their DIEs, and so each after its parent */
    GArray *blocks;     /* CxpBlock */
    GArray *statements; /* CxpStatement, in the order of their instructions and views */
    /* Optimising GCC has a row for the start of each statement, and of each copy of it, wherever its code went.
     * For others a statement is merely where the line number changes. */
    bool marks_statements;
    bool is_optimised;
    /* By instruction. */
    uint32_t *first_statement; /* the first that is at it or further on; there is one more, for the end */
    CxpPosition *positions;
    uint32_t *innermost;
    uint32_t *block_owner; /* 1 plus the innermost copy that has it in a nested scope, as a for loop is; or 0 */
} CxpHostLines;

static inline bool cxp_position_equal(CxpPosition a, CxpPosition b)
{
    return a.line == b.line && a.column == b.column && a.file == b.file;
}

/* The line table of the code that holds @instance. True with NULL if it has none. */
bool cxp_host_table(CxpProgram *program, const CxpInstance *instance, CxpLineTable **table, GError **error);

/* @instance must have a DIE. */
bool cxp_host_is_optimised_by_clang(const CxpInstance *instance);

/* @instance is the host or any copy in it. If it has a DIE, threads may each do this with their own @findings. */
CxpHostLines *cxp_host_lines_new(CxpFindings *findings, const CxpInstance *instance, GError **error);
/* The same for a host that has been decoded. It takes @flow over. */
CxpHostLines *cxp_host_lines_of_flow(CxpFindings *findings, const CxpInstance *instance, CxpFlow *flow, GError **error);
void cxp_host_lines_free(CxpHostLines *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpHostLines, cxp_host_lines_free)

static inline CxpCopy *cxp_host_lines_copy(const CxpHostLines *self, uint32_t copy)
{
    return &g_array_index(self->copies, CxpCopy, copy);
}

static inline const CxpStatement *cxp_host_lines_statement(const CxpHostLines *self, uint32_t index)
{
    return &g_array_index(self->statements, CxpStatement, index);
}

/* The copy that has this DIE, or CXP_NO_COPY. */
uint32_t cxp_host_lines_find(const CxpHostLines *self, const Dwarf_Die *die);
const CxpInstance *cxp_host_lines_instance(CxpHostLines *self, uint32_t copy);
/* The line of @copy that an instruction belongs to, be it through a function inlined there. Zero if it is not in @copy.
 */
CxpPosition cxp_host_lines_position_in(const CxpHostLines *self, uint32_t index, uint32_t copy);
/* The innermost copy that holds the instruction and is of the same function as @copy; or CXP_NO_COPY. */
uint32_t cxp_host_lines_sibling_at(const CxpHostLines *self, uint32_t index, uint32_t copy);
/* Whether @copy comes from the same function in the source as @function. */
bool cxp_host_lines_is_of(CxpHostLines *self, uint32_t copy, const CxpFunction *function);

/* Whether the host is the body of a coroutine. */
bool cxp_host_lines_is_coroutine(CxpHostLines *self);

/* Lines of one file. */
typedef struct CxpLineSet {
    const char *file; /* as in CxpPosition */
    uint32_t first, last;
    GHashTable *only; /* if not NULL, the line numbers among those */
    bool with_heads;  /* a search of whole units also looks for functions that are declared on them, which is slower */
} CxpLineSet;

/* The line @distance below @line, or the last that can have a number. */
static inline uint32_t cxp_line_below(uint32_t line, uint32_t distance)
{
    return line + MIN(distance, CXP_LAST_LINE - line);
}

bool cxp_line_set_has(const CxpLineSet *self, const char *file, uint32_t line);

/* An instruction that belongs to a line, be it through a function that is inlined there; or a statement of the line. */
typedef struct CxpPiece {
    uint32_t line, copy, instruction;
    uint32_t statement; /* its index, or UINT32_MAX for an instruction */
} CxpPiece;

/* As CxpPiece, by line, copy and instruction. There are statements only if the host marks them. */
GArray *cxp_host_lines_pieces(const CxpHostLines *self, const CxpLineSet *lines);
