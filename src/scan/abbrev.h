/* Abbreviation tables, compiled so that most DIEs are passed over with one addition. */
#pragma once
#include "scan/form.h"

typedef enum CxpDieRole {
    CXP_DIE_OTHER,
    CXP_DIE_BODY,       /* a function with addresses */
    CXP_DIE_COPY,       /* an inlined copy with addresses */
    CXP_DIE_DEFINITION, /* a function without addresses that is more than a declaration */
    CXP_DIE_BARREN,     /* no function is among its children, and it tells where they end */
    CXP_DIE_INVALID,    /* the table has no such code */
} CxpDieRole;

/* A value whose length is not known beforehand, and the bytes of known length after it. */
typedef struct CxpSkipStep {
    uint16_t form; /* 0 ends the list */
    uint16_t then_skip;
} CxpSkipStep;

/* The attributes that lead from a body to its names. */
typedef enum CxpClue {
    CXP_CLUE_NAME,
    CXP_CLUE_LINKAGE,
    CXP_CLUE_ORIGIN,
    CXP_CLUE_SPECIFICATION,
    CXP_CLUE_COUNT,
} CxpClue;

#define CXP_NO_FIXED_OFFSET UINT8_MAX

typedef struct CxpCluePlace {
    uint16_t form;  /* 0 if the entry does not have it */
    uint8_t offset; /* among the values, or CXP_NO_FIXED_OFFSET */
    uint8_t number; /* among the attributes */
} CxpCluePlace;

typedef struct CxpAbbrev {
    uint16_t skip;       /* bytes before the first step */
    int8_t depth_change; /* 1 with children, and -1 for code 0, which ends them */
    uint8_t role;        /* CxpDieRole */
    uint32_t first_step; /* 0 if there is none */
    uint32_t specs;      /* its attributes' names and forms, as an offset in the table */
    uint16_t tag;
    bool tells_end; /* it has children, and its last four bytes say where they end */
    CxpCluePlace clues[CXP_CLUE_COUNT];
} CxpAbbrev;

/* The one that leads towards the declaration. */
static inline CxpClue cxp_abbrev_next_clue(const CxpAbbrev *self)
{
    return self->clues[CXP_CLUE_ORIGIN].form ? CXP_CLUE_ORIGIN : CXP_CLUE_SPECIFICATION;
}

typedef struct CxpAbbrevs {
    CxpAbbrev *by_code;
    size_t count;
    CxpSkipStep *steps;
    CxpBytes bytes;
    CxpFormSizes sizes;
} CxpAbbrevs;

/* The tables of one section, which units may share. Threads may share it too. */
typedef struct CxpAbbrevCache CxpAbbrevCache;

CxpAbbrevCache *cxp_abbrev_cache_new(void);
void cxp_abbrev_cache_free(CxpAbbrevCache *self);

/* The table at @offset, which belongs to the cache; or NULL, and what is wrong with it. */
const CxpAbbrevs *cxp_abbrev_cache_get(CxpAbbrevCache *self, CxpBytes section, uint64_t offset, CxpFormSizes sizes,
                                       const char **problem);
