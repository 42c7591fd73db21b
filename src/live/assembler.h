/* Writes BPF programs, so that tracing needs neither a compiler nor libbpf. Registers are BPF_REG_n, operations
 * BPF_ADD, BPF_JEQ and so on, and all arithmetic has 64 bits. */
#pragma once
#include <glib.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

/* A jump reaches 15 bits far. */
#define CXP_ASM_MAX_LENGTH INT16_MAX

typedef struct CxpAsm CxpAsm;

typedef struct CxpLabel {
    unsigned index;
} CxpLabel;

CxpAsm *cxp_asm_new(void);
void cxp_asm_free(CxpAsm *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpAsm, cxp_asm_free)

size_t cxp_asm_length(const CxpAsm *self);
/* Aims the jumps, and returns the instructions. Every label that is jumped to must have been placed. */
const struct bpf_insn *cxp_asm_finish(CxpAsm *self);

void cxp_asm_set(CxpAsm *self, uint8_t to, uint64_t constant);
void cxp_asm_move(CxpAsm *self, uint8_t to, uint8_t from);
/* to = from + offset */
void cxp_asm_point(CxpAsm *self, uint8_t to, uint8_t from, int32_t offset);
void cxp_asm_compute(CxpAsm *self, uint8_t operation, uint8_t to, uint8_t operand);
void cxp_asm_compute_constant(CxpAsm *self, uint8_t operation, uint8_t to, int32_t operand);
/* A map, as helpers take it; and a pointer to the value of an array that has one element. */
void cxp_asm_set_map(CxpAsm *self, uint8_t to, int map);
void cxp_asm_set_map_value(CxpAsm *self, uint8_t to, int map);

/* @width is BPF_B, BPF_H, BPF_W or BPF_DW. */
void cxp_asm_load(CxpAsm *self, uint8_t width, uint8_t to, uint8_t base, int offset);
void cxp_asm_store(CxpAsm *self, uint8_t width, uint8_t base, int offset, uint8_t from);
void cxp_asm_store_constant(CxpAsm *self, uint8_t width, uint8_t base, int offset, int32_t constant);
/* Adds 1 to the 8 bytes at @base + @offset, atomically. Uses up BPF_REG_0. */
void cxp_asm_increment(CxpAsm *self, uint8_t base, int offset);

CxpLabel cxp_asm_label(CxpAsm *self);
void cxp_asm_place(CxpAsm *self, CxpLabel label);
void cxp_asm_jump(CxpAsm *self, CxpLabel label);
void cxp_asm_jump_if(CxpAsm *self, uint8_t left, uint8_t comparison, int32_t right, CxpLabel label);
/* Arguments go in registers 1 to 5, which the call uses up. The result is in register 0. */
void cxp_asm_call(CxpAsm *self, enum bpf_func_id helper);
/* Ends the program with the result 0. */
void cxp_asm_return(CxpAsm *self);
