/* What differs between processors: instructions, registers and the calling convention.
 * Registers go by their DWARF numbers. Everything here is constant, so threads may share it. */
#pragma once
#include "base/reader.h"

#define CXP_NO_REGISTER UINT8_MAX
#define CXP_NO_CONDITION UINT8_MAX
#define CXP_REGISTER_BIT(number) (UINT64_C(1) << (number))

/* Where control goes after an instruction. */
typedef enum __attribute__((packed)) CxpControl {
    CXP_CONTROL_NEXT,
    CXP_CONTROL_CALL,     /* to @target, which is 0 for a call through a pointer */
    CXP_CONTROL_JUMP,     /* to @target */
    CXP_CONTROL_BRANCH,   /* to @target, or on */
    CXP_CONTROL_INDIRECT, /* a jump through a register or memory */
    CXP_CONTROL_RETURN,
    CXP_CONTROL_TRAP,
} CxpControl;

/* What a uprobe on an instruction does, on the oldest supported kernel as on the newest. */
typedef enum __attribute__((packed)) CxpProbing {
    CXP_PROBING_EMULATED, /* a tenth of the cost of a step */
    CXP_PROBING_STEPPED,
    CXP_PROBING_UNSAFE, /* refused, run wrongly, or hit more than once */
} CxpProbing;

typedef struct CxpInstruction {
    uint64_t addr, target;
    uint8_t length;
    CxpControl control;
    CxpProbing probing;
    uint8_t condition; /* of an x86-64 branch on the flags; else CXP_NO_CONDITION */
    bool is_inert;     /* it changes no register and no memory: nop, endbr64, bti */
    bool is_thunk;     /* a retpoline, taken for the return or the indirect jump that it stands for */
    bool grows_stack;  /* a call of __morestack and its ret, which runs after the function's own, on the old stack */
    /* A trap between an exclusive load and its store makes the store fail, and the loop around them never ends. */
    bool opens_exclusive, closes_exclusive;
} CxpInstruction;

/* The simple moves of data that prologues and address computations are made of. */
typedef enum CxpMoveKind {
    CXP_MOVE_NONE,
    CXP_MOVE_COPY,     /* reg = the low @size bytes of @base, plus @offset */
    CXP_MOVE_CONSTANT, /* reg = @offset, such as an address relative to the instruction's own */
    CXP_MOVE_SUM,      /* reg = @base plus @index, perhaps scaled */
    CXP_MOVE_LOAD,     /* reg = @size bytes at @base + @offset (+ @index, scaled) */
    CXP_MOVE_STORE,    /* @size bytes at @base + @offset (+ @index, scaled) = reg */
    CXP_MOVE_JUMP,     /* to the address in @base */
} CxpMoveKind;

typedef struct CxpMove {
    CxpMoveKind kind;
    uint8_t reg, base, index; /* CXP_NO_REGISTER for none, or one that is not general */
    uint8_t size;
    int64_t offset;
} CxpMove;

typedef struct CxpEffects {
    uint64_t changed_registers; /* CXP_REGISTER_BIT of each general register that it may write */
    uint64_t
        read_registers; /* likewise those whose content matters to it; on aarch64, of the usual instructions only */
    bool changes_memory;
    bool only_computes; /* it is known to use no memory, and cannot fault */
    CxpMove moves[3];   /* in order, as far as they can be described; then CXP_MOVE_NONE */

    /* x86-64 only. */
    bool reads_flags, changes_flags;
    uint8_t result_size; /* a move extends what it takes to this many bytes, and clears the rest; 0 if it keeps some */
    bool extends_sign;
    uint16_t memory_size; /* of its operand there, in bytes */
} CxpEffects;

/* A general register: one that a probe can read. */
typedef struct CxpRegister {
    const char *name;        /* as tracefs spells it, without the % */
    uint16_t pt_regs_offset; /* where a BPF program finds it in its context */
} CxpRegister;

typedef struct CxpArch {
    const char *name;
    unsigned machine; /* EM_X86_64, EM_AARCH64 */

    const CxpRegister *registers; /* by DWARF number; those from @register_count up cannot be read */
    uint8_t register_count;
    uint16_t pc_pt_regs_offset, flags_pt_regs_offset;
    uint8_t stack_pointer, frame_pointer;
    uint8_t link_register; /* CXP_NO_REGISTER where a call pushes the return address */

    uint8_t arguments[8], argument_count; /* for integers and pointers, in order */
    uint8_t float_argument_count;
    uint8_t results[2];
    uint8_t result_address;     /* takes the address of a result in memory; on x86-64 it is the first argument */
    uint8_t entry_cfa_offset;   /* at entry and at a return, the CFA (the stack arguments) is this far above sp */
    uint64_t changed_by_a_call; /* CXP_REGISTER_BIT of each that a callee need not keep */

    /* @code starts at @addr. False if it does not start with a whole, valid instruction. */
    bool (*decode)(CxpBytes code, uint64_t addr, CxpInstruction *instruction);
    /* Slower. What cannot be decoded changes everything. */
    CxpEffects (*effects)(CxpBytes code, uint64_t addr);
    /* For an instruction that is CXP_PROBING_UNSAFE, what it is: "an instruction with a lock prefix". */
    const char *(*hazard)(CxpBytes code);
} CxpArch;

/* UNSUPPORTED for any but x86-64 and aarch64. */
const CxpArch *cxp_arch_for(unsigned machine, GError **error);

/* The general register that assembly calls @name, without a %: "rdi", "r8d", "sil", "w3". @size is the bytes that
 * the name covers. False for others, and for those like "ah" that do not start at bit 0. */
bool cxp_arch_parse_register(const CxpArch *self, const char *name, uint8_t *number, uint8_t *size);

/* Whether a branch with @condition is taken while the flags register holds @flags. True for CXP_NO_CONDITION. */
bool cxp_arch_condition_holds(uint8_t condition, uint64_t flags);

/* The addresses that @code, which starts at @addr, puts into registers (a rip-relative lea, a mov of a constant,
 * adrp and add), as uint64_t, in order. Some may be plain numbers. */
GArray *cxp_arch_loaded_addresses(const CxpArch *self, CxpBytes code, uint64_t addr);
