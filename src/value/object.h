/* A C++ object at a site: its type, where it is, and the steps from one to the next. Failures say why in a sentence
 * without its full stop, which starts with the object's expression. */
#pragma once
#include "value/argument.h"
#include "value/scene.h"

typedef struct CxpObject {
    char *expression;
    CxpType type;
    CxpLocation *location; /* of what holds it, */
    uint64_t bit_offset;   /* and where in that it starts */
    unsigned bit_size;     /* 0 unless it is a bitfield */
    bool is_never_null;    /* a pointer such as `this` */

    GPtrArray *pointers; /* a CxpValue for each pointer on the way to it that may be null */
    bool is_far;         /* another pointer has been loaded through one of those */
} CxpObject;

/* Takes over @location. */
CxpObject *cxp_object_new(const char *expression, CxpType type, CxpLocation *location);
CxpObject *cxp_object_of_variable(CxpScene *scene, const CxpVariable *variable, GError **error);
CxpObject *cxp_object_copy(const CxpObject *self);
void cxp_object_free(CxpObject *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpObject, cxp_object_free)

void cxp_object_extend_expression(CxpObject *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Gives it the definition of its class, where it has only a declaration. */
bool cxp_object_complete(CxpObject *self, const CxpScene *scene, GError **error);
/* INVALID: "'EXPRESSION' (TYPE) COMPLAINT". Returns false. */
bool cxp_object_refuse(const CxpObject *self, const CxpScene *scene, const char *complaint, GError **error);

/* These turn @self into the next object. On failure it is only fit to be freed. */

/* What a pointer or reference refers to. The expression stays as it is. */
bool cxp_object_follow(CxpObject *self, CxpScene *scene, GError **error);
bool cxp_object_index(CxpObject *self, CxpScene *scene, int64_t index, GError **error);
/* A direct member or base of a class. The expression stays as it is. */
bool cxp_object_enter(CxpObject *self, CxpScene *scene, const CxpMember *member, GError **error);

/* Sets where @value is to the @bit_size bits, at most 64, that start @bit_offset into the object. */
bool cxp_object_read(const CxpObject *self, CxpScene *scene, uint64_t bit_offset, unsigned bit_size, CxpValue *value,
                     GError **error);
/* The number that an integer or a pointer holds. */
CxpFormula *cxp_object_number(const CxpObject *self, CxpScene *scene, GError **error);
/* UNSUPPORTED unless all of it is in memory. */
CxpFormula *cxp_object_address(const CxpObject *self, const CxpScene *scene, GError **error);
