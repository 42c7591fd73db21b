/* What a type is, once typedefs and qualifiers are gone, and how a class is laid out. */
#pragma once
#include "dwarf/debug.h"

typedef enum CxpTypeKind {
    CXP_TYPE_VOID,
    CXP_TYPE_INTEGER,
    CXP_TYPE_BOOL,
    CXP_TYPE_CHAR, /* plain char and char8_t. Signed and unsigned char are small integers */
    CXP_TYPE_FLOAT,
    CXP_TYPE_COMPLEX,
    CXP_TYPE_ENUM,
    CXP_TYPE_POINTER,
    CXP_TYPE_REFERENCE,
    CXP_TYPE_MEMBER_POINTER,
    CXP_TYPE_ARRAY,
    CXP_TYPE_CLASS, /* a struct or a union too */
    CXP_TYPE_OTHER, /* a function, or what is damaged */
} CxpTypeKind;

typedef struct CxpType {
    CxpTypeKind kind;
    uint64_t size; /* 0 if unknown */
    bool is_signed;
    bool is_damaged;    /* its reference leads nowhere, in a circle, or to what is no type */
    bool is_big_endian; /* GCC's scalar_storage_order */
    Dwarf_Die die;      /* unset for void */
    unsigned dimension; /* of an array: which of the DIE's it is */
} CxpType;

/* The type that @owner's DW_AT_type names. */
CxpType cxp_type_of(CxpDwarf *dwarf, Dwarf_Die *owner);
/* What a pointer or a reference refers to, or an array's element. */
CxpType cxp_type_target(CxpDwarf *dwarf, const CxpType *type);
/* The number of elements in a DW_TAG_subrange_type; 0 if it is not fixed. */
uint64_t cxp_subrange_count(Dwarf_Die *subrange);
/* A constant attribute, extended to 64 bits as its form says. */
bool cxp_attribute_constant(Dwarf_Attribute *attribute, uint64_t *number);

/* Remembers the definitions of classes that are only declared where they are used, as Clang leaves most. */
typedef struct CxpTypes CxpTypes;

/* Some classes of that name, as Dwarf_Die, that can be found without a pass over all units. */
typedef GArray *(*CxpClassFinder)(void *data, const char *name);

CxpTypes *cxp_types_new(CxpDwarf *dwarf, CxpClassFinder find_quickly, void *data);
void cxp_types_free(CxpTypes *self);

/* Replaces a class's declaration with its definition from any unit, and leaves other types as they are. */
bool cxp_types_complete(CxpTypes *self, CxpType *type, GError **error);

typedef enum CxpMemberKind {
    CXP_MEMBER_FIELD,
    CXP_MEMBER_BASE,
    CXP_MEMBER_VIRTUAL_BASE, /* @expression leads from the object's address to it */
    CXP_MEMBER_STATIC,
} CxpMemberKind;

typedef struct CxpMember {
    CxpMemberKind kind;
    const char *name; /* NULL for a base, and for an anonymous union or struct */
    CxpType type;
    uint64_t bit_offset;
    unsigned bit_size; /* 0 unless it is a bitfield */
    CxpBytes expression;
    Dwarf_Die die;
} CxpMember;

/* The direct bases and data members of a complete class, as CxpMember. */
GArray *cxp_type_members(CxpDwarf *dwarf, const CxpType *type);
