#include "dwarf/line_skim.h"
#include <dwarf.h>

#define LEB_MORE 0x80
#define SHORT_LENGTH 2 /* of an extended opcode with one byte of operand */

/* What the next byte is. */
typedef enum State {
    OPCODE,
    OPERAND,     /* part of a LEB128 that leaves the address alone */
    ADVANCE_LOW, /* the operand of DW_LNS_advance_pc */
    ADVANCE_HIGH,
    LENGTH, /* of an extended opcode */
    SHORT_OPCODE,
    DISCRIMINATOR,
    STOP,
} State;
G_STATIC_ASSERT(STOP + 1 == CXP_SKIM_STATES && CXP_SKIM_STATES == sizeof(uint64_t));

static State after_opcode(const CxpLineHeader *header, unsigned opcode)
{
    if (opcode >= header->opcode_base)
        return OPCODE;
    switch (opcode) {
    case 0:
        return LENGTH;
    case DW_LNS_advance_pc:
        return ADVANCE_LOW;
    case DW_LNS_fixed_advance_pc:
        return STOP;
    case DW_LNS_advance_line:
    case DW_LNS_set_file:
    case DW_LNS_set_column:
        return OPERAND;
    case DW_LNS_copy:
    case DW_LNS_negate_stmt:
    case DW_LNS_const_add_pc:
    case DW_LNS_set_prologue_end:
    case DW_LNS_set_epilogue_begin:
        return OPCODE;
    default:
        return header->operand_counts[opcode - 1] ? STOP : OPCODE;
    }
}

void cxp_line_skimmer_init(CxpLineSkimmer *self, const CxpLineHeader *header)
{
    *self = (CxpLineSkimmer){.instruction_size = header->instruction_size};
    for (unsigned byte = 0; byte < G_N_ELEMENTS(self->next); byte++) {
        bool has_more = byte & LEB_MORE;
        uint8_t *next = self->next[byte];
        next[OPCODE] = (uint8_t)(after_opcode(header, byte) * CHAR_BIT);
        next[OPERAND] = (has_more ? OPERAND : OPCODE) * CHAR_BIT;
        next[ADVANCE_LOW] = (has_more ? ADVANCE_HIGH : OPCODE) * CHAR_BIT;
        next[ADVANCE_HIGH] = (has_more ? STOP : OPCODE) * CHAR_BIT;
        next[LENGTH] = (byte == SHORT_LENGTH ? SHORT_OPCODE : STOP) * CHAR_BIT;
        next[SHORT_OPCODE] = (byte == DW_LNE_set_discriminator ? DISCRIMINATOR : STOP) * CHAR_BIT;
        next[DISCRIMINATOR] = OPCODE * CHAR_BIT;

        uint16_t *instructions = self->instructions[byte];
        if (byte >= header->opcode_base || byte == DW_LNS_const_add_pc)
            instructions[OPCODE] =
                (uint16_t)cxp_line_header_advance(header, byte >= header->opcode_base ? byte : UINT8_MAX);
        instructions[ADVANCE_LOW] = byte % LEB_MORE;
        instructions[ADVANCE_HIGH] = byte % LEB_MORE * LEB_MORE;
    }
}

/* Returns the state in which it met a byte that it cannot pass, and leaves @program on that byte.
 * A state is kept as a shift into the byte's row. So no load waits for the state, and a byte takes about a cycle. */
static State run(const CxpLineSkimmer *self, CxpReader *program, uint64_t *instructions)
{
    const uint8_t *at = program->at;
    uint64_t shift = OPCODE, sum = 0;
    for (; at < program->end; at++) {
        uint64_t row;
        memcpy(&row, self->next[*at], sizeof row);
        uint64_t next = GUINT64_FROM_LE(row) >> shift % 64;
        if ((uint8_t)next == STOP * CHAR_BIT)
            break;
        sum += self->instructions[*at][(uint8_t)shift / CHAR_BIT];
        shift = next;
    }
    program->at = at;
    *instructions += sum;
    return (uint8_t)shift / CHAR_BIT;
}

bool cxp_line_skim(const CxpLineSkimmer *self, CxpReader *program, uint64_t *addr)
{
    CxpReader rest = *program;
    for (uint64_t reached = *addr, instructions = 0; run(self, &rest, &instructions) == LENGTH; instructions = 0) {
        if (__builtin_add_overflow(reached, instructions * self->instruction_size, &reached))
            return false;
        CxpReader operands = cxp_reader_slice(&rest, cxp_reader_uleb(&rest));
        unsigned opcode = cxp_reader_u8(&operands);
        if (opcode == DW_LNE_end_sequence) {
            *program = rest;
            *addr = reached;
            return true;
        }
        /* The GNU assembler sets the same address again to restart the views. */
        uint64_t set = opcode == DW_LNE_set_address ? cxp_reader_uint(&operands, cxp_reader_left(&operands)) : reached;
        if (set < reached || opcode == DW_LNE_define_file)
            return false;
        reached = set;
    }
    return false;
}
