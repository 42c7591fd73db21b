/* Finds where a sequence of a line program ends, without making its rows. Running the program costs a mispredicted
 * branch for nearly every opcode. This is an automaton over its bytes, which has none. */
#pragma once
#include "dwarf/line_header.h"

#define CXP_SKIM_STATES 8

/* What each byte does in each state, for one header. */
typedef struct CxpLineSkimmer {
    uint8_t next[256][CXP_SKIM_STATES];
    uint16_t instructions[256][CXP_SKIM_STATES];
    uint8_t instruction_size;
} CxpLineSkimmer;

void cxp_line_skimmer_init(CxpLineSkimmer *self, const CxpLineHeader *header);

/* Moves @program past the next DW_LNE_end_sequence, and *@addr to that row's address. False, with both unchanged, if
 * something on the way needs the real machine: an address that falls or leaps far, a file's definition, damage. */
bool cxp_line_skim(const CxpLineSkimmer *self, CxpReader *program, uint64_t *addr);
