/* What a probe records at a site. A value is described once, for any processor, and both the text of a definition
 * (value/field.h) and the fetch of a live trace derive from that. */
#pragma once
#include "dwarf/formula.h"
#include "site/site.h"

/* The kernel's limits on an array in an event, and on the name of a field. */
#define CXP_MAX_ELEMENTS 64
#define CXP_MAX_VALUE_NAME 32

/* For CXP_OP_REGISTER: the two that a probe can read besides the general ones. Only %ip and %flags ask for them. */
#define CXP_REGISTER_PC 1000
#define CXP_REGISTER_FLAGS 1001

/* How a value reads. */
typedef enum CxpValueKind {
    CXP_VALUE_SIGNED,
    CXP_VALUE_UNSIGNED,
    CXP_VALUE_HEX, /* bits without a type, or asked for in hex */
    CXP_VALUE_BOOL,
    CXP_VALUE_CHAR,
    CXP_VALUE_ENUM,
    CXP_VALUE_FLOAT, /* IEEE 754, of 4 or 8 bytes */
    CXP_VALUE_POINTER,
    CXP_VALUE_STRING,         /* the bytes at @formula, up to a NUL */
    CXP_VALUE_COUNTED_STRING, /* the bytes at @formula, as many as @length gives */
    CXP_VALUE_THREAD_NAME,    /* $comm; it has no formula */
} CxpValueKind;

typedef struct CxpEnumerator {
    char *name;      /* a copy: the debug file may be written over during a trace */
    uint64_t number; /* extended to 64 bits as the value is */
} CxpEnumerator;

typedef struct CxpValue {
    char *name;       /* a C identifier that the kernel takes, and no other value of its site has */
    char *expression; /* as C++ spells it: "this->count" */
    CxpValueKind kind;
    bool is_signed; /* extend it with its sign */
    bool is_cast;   /* its kind is the one that the user asked for, not its type's */
    bool is_guard; /* nobody asked for it: it is a pointer on the way to another value, which is garbage if this is null
                    */

    /* A number is @size bytes (1, 2, 4 or 8): those at the address that @formula gives if @in_memory, else the low
     * ones of what it gives, whose other bits are garbage. If @bit_size is not 0, it is just that many bits of those
     * bytes, from @bit_offset up. Strings and arrays are always @in_memory. */
    CxpFormula *formula;
    bool in_memory;
    uint8_t size, bit_offset, bit_size;

    /* Not 0: an array of this many numbers; or, for CXP_VALUE_STRING, of this many pointers to strings. */
    uint32_t count;
    uint32_t max_length; /* not 0: a CXP_VALUE_STRING in an array of this size, which need not hold a NUL */
    CxpFormula *length;  /* of a CXP_VALUE_COUNTED_STRING */
    GArray *enumerators; /* CxpEnumerator, of a CXP_VALUE_ENUM */

    /* The value does not exist at this site, and this says why. Only @name and @expression are set besides. */
    char *absence;
} CxpValue;

/* Whether the kernel takes @name for a field. */
bool cxp_value_name_is_valid(const char *name);
/* A valid name as close to @wish as can be, that is not among the keys of @taken, and is added to them. */
char *cxp_value_name_claim(GHashTable *taken, const char *wish);

/* Moves a mask, a shift and a load at the end of a number's formula into its other members. The kernel can do those,
 * but only as the last thing. */
void cxp_value_simplify(CxpValue *self);

/* Takes the formula out of a number, and makes it give just that number, extended to 64 bits. */
CxpFormula *cxp_value_take_number(CxpValue *self);

CxpValue *cxp_value_new(const char *name, const char *expression, CxpValueKind kind);
CxpValue *cxp_value_copy(const CxpValue *self);
void cxp_value_free(CxpValue *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpValue, cxp_value_free)

typedef enum CxpValueMode {
    /* Only what a definition can fetch, named and typed as perf does it. */
    CXP_VALUES_FOR_TRACEFS,
    /* Read as C++ (a char* is text) and named as written, with any formula. No guards: the reader sees each load that
     * fails. */
    CXP_VALUES_FOR_TRACE,
} CxpValueMode;

/* For each of @sites, in their order, a GPtrArray of the CxpValue that @spec's arguments ask for; of a marker, its own.
 * An argument that no site has is an error that says why. One that some lack is absent there, with a warning.
 * $params and $vars leave out what a site lacks. An entry of unoptimised code moves past its prologue if that brings
 * more values within reach. */
GPtrArray *cxp_values_resolve(CxpProgram *program, const CxpSpec *spec, CxpSites *sites, CxpValueMode mode,
                              GError **error);
