/* From a spec to the places where its probes go. Each is the start of an instruction that every supported kernel can
 * probe, and together they fire once each time the thing named happens. The answer depends on the program alone. */
#pragma once
#include "arch/arch.h"
#include "program/find.h"
#include "site/spec.h"

typedef enum CxpSiteKind {
    CXP_SITE_ENTRY,
    CXP_SITE_RETURN,    /* a return instruction: the result is in its registers, and sp is as it was at entry */
    CXP_SITE_TAIL_CALL, /* a jump that leaves the function: sp is as it was at entry, and there is no result yet */
    CXP_SITE_URETPROBE, /* the entry, to be given the kernel's return probe (r:) */
    CXP_SITE_LINE,
    CXP_SITE_OFFSET, /* FUNC+OFFSET or 0xOFFSET */
    CXP_SITE_MARKER, /* USDT */
} CxpSiteKind;

typedef struct CxpSite {
    CxpSiteKind kind;
    uint64_t addr, file_offset;

    /* The copy of the function that the site is in or stands for; for a line, the innermost that has the line. Its
     * DIEs are the scope of variables. NULL for a marker, and for a file offset that no function is known to hold. */
    const CxpInstance *instance;
    CxpPosition position; /* a line's own; else the function's declaration. Zero if unknown */

    /* Look locations up at @meant_addr and @view. It differs from @addr if the probe had to move, and then whatever
     * is in @changed_registers, or in memory if @changed_memory, is not the same at the two. */
    uint64_t meant_addr;
    uint32_t view; /* or CXP_NO_VIEW */
    uint64_t changed_registers;
    bool changed_memory;
    bool at_entry; /* @meant_addr is the first instruction of an out-of-line copy, which has just been called */

    const char *caveat; /* why the count may be off here, or NULL. It has been noted already */

    bool is_emulated; /* the kernel need not step the instruction, so a hit costs a tenth */
    bool is_on_call;

    /* Tail calls only. */
    uint64_t tail_target; /* 0 for a jump through a pointer */
    uint8_t condition;    /* for cxp_arch_condition_holds(): a hit at which it does not is no exit */

    /* Markers only. */
    const char *provider, *marker;
    const char *marker_arguments; /* as the note has them: "-4@%edi 8@-16(%rbp)" */
    uint64_t semaphore_offset;    /* in the file; 0 if there is none, or the kernel cannot raise it. Then: */
    uint64_t semaphore_to_raise;  /* its address, if it is for the caller to raise */
    CxpRange guarded;             /* if the site is at its test instead: from where the test leads, to the marker */
} CxpSite;

typedef struct CxpSiteOptions {
    bool no_inlines;
    bool uretprobe;         /* %return gives CXP_SITE_URETPROBE, whatever the language */
    bool exits_only;        /* %return never does, and its hits are paired with entries by the stack pointer */
    bool tests_flags;       /* the caller can tell from a site's condition whether a conditional tail call is taken */
    bool raises_semaphores; /* the caller can raise those that the kernel cannot */
    bool prefer_cheap;      /* move on to an instruction that the kernel emulates, where nothing changes on the way */
    bool is_terse;          /* do not work out why a name has no match, which can take seconds */
    const char *source_dir; /* where ;PATTERN looks for sources, or NULL */
    size_t max_sites;       /* more is an error; 0 for no limit */
} CxpSiteOptions;

typedef struct CxpSites {
    /* CxpSite, in address order; never empty. Two share an address only if they are of different functions.
     * A function's sites are all CXP_SITE_URETPROBE or none. */
    GArray *sites;
    char *source_dir; /* as in the options: values look at the sources too */
    GPtrArray *owned; /* what they point to, besides the program */
} CxpSites;

/* With $retval among the spec's arguments, no site is a CXP_SITE_TAIL_CALL. A function that cannot be probed exactly
 * is an error, unless a glob matched it: then it is left out whole, with a warning. */
CxpSites *cxp_sites_find(CxpProgram *program, const CxpSpec *spec, const CxpSiteOptions *options, GError **error);
/* The exits of the out-of-line function that starts at @addr, for following a tail call. ABSENT if none starts there,
 * as in a PLT. */
CxpSites *cxp_sites_find_exits(CxpProgram *program, uint64_t addr, const CxpSiteOptions *options, GError **error);
/* Whether a site that was found elsewhere is safe here: it starts an instruction that can be probed, a semaphore is
 * that of a marker there, and the kernel's return probe is at a function's entry. */
bool cxp_site_check(CxpProgram *program, uint64_t file_offset, uint64_t semaphore_offset, bool is_uretprobe,
                    GError **error);
void cxp_sites_free(CxpSites *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSites, cxp_sites_free)
