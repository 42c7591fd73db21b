/* Values as the arguments of a uprobe definition: NAME=FETCH:TYPE. */
#pragma once
#include "value/value.h"

/* The kernel's limit for one event. */
#define CXP_MAX_FIELDS 128

typedef struct CxpField {
    char *name;
    char *fetch; /* "+8(%di)" */
    char *type;  /* "s32", "string", "x8[32]", "b3@2/32" */
} CxpField;

void cxp_field_free(CxpField *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpField, cxp_field_free)

/* UNSUPPORTED, with the reason and what works instead, if no kernel or not every kernel can fetch @value exactly.
 * Values that were resolved for tracefs, and are not absent, never fail. */
CxpField *cxp_field_new(CxpProgram *program, const CxpSite *site, const CxpValue *value, GError **error);

/* The CxpField of each of a site's @values that is not absent. LIMIT if they are too many for one event. */
GPtrArray *cxp_fields_new(CxpProgram *program, const CxpSite *site, const GPtrArray *values, GError **error);

/* LIMIT if the running kernel could not record that many CxpField, or that wide ones. */
bool cxp_fields_check_limits(const GPtrArray *fields, GError **error);

/* Their names and types. Sites can share an event just if these are equal, so a site that lacks a value goes to an
 * event that lacks the field, and nothing has to stand in for it. */
char *cxp_fields_layout(const GPtrArray *fields);

/* For sites that must share an event all the same: gives each GPtrArray in @lists the same layout. A field that some
 * lack is followed by NAME_known, which is 0 where it holds nothing. One name with two types becomes two fields. */
bool cxp_fields_unify(GPtrArray *lists, GError **error);

/* Appends " NAME=FETCH:TYPE" for each: in their order, unless the running kernel needs the strings first. */
void cxp_fields_append(const GPtrArray *fields, GString *definition);

/* Whether @text, from a file that anybody may have written, is a field as cxp_fields_append() writes them. */
bool cxp_field_check(CxpProgram *program, const char *text, GError **error);

/* As a definition spells the register, without the %. NULL if a probe cannot read it. */
const char *cxp_field_register_name(const CxpArch *arch, uint64_t number);
bool cxp_field_find_register(const CxpArch *arch, const char *name, uint64_t *number);
