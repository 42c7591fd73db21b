/* Members by their names, found as C++ finds them; and what the standard library's classes stand for. Layouts come
 * from the debug info: only the names of the libraries' members are known here. */
#pragma once
#include "value/object.h"

/* Turns @object, of a class, into its member @name: its own, an inherited one, or "Base::name". Its expression stays.
 * With *@is_found false it is left as it is, and that is no failure. */
bool cxp_members_select(CxpObject *object, CxpScene *scene, const char *name, bool *is_found, GError **error);
/* The names that it could have been, for a message. */
char *cxp_members_names(const CxpScene *scene, const CxpType *type);

/* Turns a unique_ptr, shared_ptr or intrusive_ptr into the pointer in it, and a std::array into its array; and
 * @for_element, a vector or span into the pointer to its first. Others stay. */
bool cxp_members_unwrap(CxpObject *object, CxpScene *scene, bool for_element, GError **error);

/* Where a std::string, a std::string_view or Rust's &str has its text. What it does not have is NULL. */
typedef struct CxpStringParts {
    CxpObject *data;   /* the pointer */
    CxpObject *length; /* NULL in libstdc++'s old string */
    bool ends_in_nul;
    /* libc++ keeps a short string in the place of that pointer. */
    CxpObject *is_long, *short_data;
    CxpFormula *short_length;
} CxpStringParts;

bool cxp_members_is_string(const CxpScene *scene, const CxpType *type);
bool cxp_members_of_string(const CxpObject *object, CxpScene *scene, CxpStringParts *parts, GError **error);
void cxp_string_parts_clear(CxpStringParts *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpStringParts, cxp_string_parts_clear)
