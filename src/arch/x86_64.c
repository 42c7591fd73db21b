/* x86-64 and its System V calling convention. What a uprobe can take follows Linux's arch/x86/kernel/uprobes.c. */
#include "arch/machines.h"
#include <Zydis/Zydis.h>
#include <elf.h>

enum {
    AX,
    DX,
    CX,
    BX,
    SI,
    DI,
    BP,
    SP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
};

static const CxpRegister registers[] = {
    [AX] = {"ax", 80},   [DX] = {"dx", 96},   [CX] = {"cx", 88},   [BX] = {"bx", 40},
    [SI] = {"si", 104},  [DI] = {"di", 112},  [BP] = {"bp", 32},   [SP] = {"sp", 152},
    [R8] = {"r8", 72},   [R9] = {"r9", 64},   [R10] = {"r10", 56}, [R11] = {"r11", 48},
    [R12] = {"r12", 24}, [R13] = {"r13", 16}, [R14] = {"r14", 8},  [R15] = {"r15", 0},

};

#define CHANGED_BY_A_CALL (~(CXP_REGISTER_BIT(BX) | CXP_REGISTER_BIT(BP) | CXP_REGISTER_BIT(SP) | UINT64_C(0xf) << R12))

/* The general register that @name is a part of. */
static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t by_encoding[] = {AX, CX, DX, BX, SP, BP, SI, DI, R8, R9, R10, R11, R12, R13, R14, R15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? by_encoding[whole - ZYDIS_REGISTER_RAX]
                                                                      : CXP_NO_REGISTER;
}

static uint8_t low_number_of(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? CXP_NO_REGISTER : number_of(name);
}

bool cxp_x86_64_parse_register(const char *name, uint8_t *number, uint8_t *size)
{
    for (ZydisRegister each = ZYDIS_REGISTER_AL; each <= ZYDIS_REGISTER_R15; each++) {
        if (strcmp(name, ZydisRegisterGetString(each)) != 0)
            continue;
        *number = low_number_of(each);
        *size = (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, each) / 8);
        return *number != CXP_NO_REGISTER;
    }
    return false;
}

/* Without operands, which is twice as fast. */
static bool decode_bare(CxpBytes code, ZydisDecodedInstruction *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, decoded));
}

static CxpControl control_of(const ZydisDecodedInstruction *decoded)
{
    bool is_relative = decoded->raw.imm[0].is_relative;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return CXP_CONTROL_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return is_relative ? CXP_CONTROL_JUMP : CXP_CONTROL_INDIRECT;
    case ZYDIS_MNEMONIC_RET:
        return CXP_CONTROL_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return CXP_CONTROL_TRAP;
    default:
        return is_relative ? CXP_CONTROL_BRANCH : CXP_CONTROL_NEXT;
    }
}

static uint8_t condition_of(const ZydisDecodedInstruction *decoded)
{
    unsigned row = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80;
    return decoded->raw.imm[0].is_relative && (decoded->opcode & 0xf0) == row ? decoded->opcode & 0xf
                                                                              : CXP_NO_CONDITION;
}

bool cxp_arch_condition_holds(uint8_t condition, uint64_t flags)
{
    bool carry = flags & 0x1, parity = flags & 0x4, zero = flags & 0x40, sign = flags & 0x80, overflow = flags & 0x800;
    /* The lowest bit of a condition negates it. */
    const bool tests[] = {
        overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow};
    return condition >= 2 * G_N_ELEMENTS(tests) || tests[condition / 2] != (condition & 1);
}

static const char *prefix_hazard(const ZydisDecodedInstruction *decoded)
{
    uint8_t opcode = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? decoded->opcode : 0;
    bool is_string = (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
    for (unsigned i = 0; i < decoded->raw.prefix_count; i++) {
        uint8_t prefix = decoded->raw.prefixes[i].value;
        if (prefix == 0xf0)
            return "an instruction with a lock prefix";
        if (prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e)
            return "an instruction with a segment or notrack prefix";
        if (prefix == 0x66 && decoded->raw.imm[0].is_relative)
            return "a branch with a size prefix";
        /* A step does one round, and then the probe is hit again. */
        if ((prefix == 0xf2 || prefix == 0xf3) && is_string)
            return "a repeated string instruction";
    }
    return NULL;
}

static const char *opcode_hazard(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->opcode) {
    case 0x6c ... 0x6f:
    case 0xe4 ... 0xe7:
    case 0xec ... 0xef:
    case 0xf4:
    case 0xfa:
    case 0xfb:
        return "a privileged instruction";
    case 0xcc ... 0xcf:
    case 0xf1:
        return "an interrupt instruction";
    case 0x8e:
        return "a load of a segment register";
    case 0x9c:
        return "pushf, which would save the trap flag of the step";
    case 0x90:
        return decoded->mnemonic == ZYDIS_MNEMONIC_XCHG ? "an xchg that the kernel takes for a nop" : NULL;
    default:
        return NULL;
    }
}

static const char *hazard_of(const ZydisDecodedInstruction *decoded)
{
    /* Older kernels judge these by the opcode byte alone, and skip some as jumps or nops. */
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return "a VEX or EVEX instruction";
    const char *hazard = prefix_hazard(decoded);
    if (hazard)
        return hazard;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return "a system call";
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
        return "a transactional instruction";
    case ZYDIS_MNEMONIC_NOP:
        /* Some kernels rewrite it into a call, whose return address lands on a leaf function's locals. */
        return decoded->length == 5 ? "a five-byte nop" : NULL;
    default:
        return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? opcode_hazard(decoded) : NULL;
    }
}

static bool is_emulated(const ZydisDecodedInstruction *decoded)
{
    uint8_t opcode = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? decoded->opcode : 0;
    bool is_loop = opcode >= 0xe0 && opcode <= 0xe3;
    return (opcode >= 0x50 && opcode <= 0x57) || opcode == 0x90 || (decoded->raw.imm[0].is_relative && !is_loop);
}

static bool decode(CxpBytes code, uint64_t addr, CxpInstruction *instruction)
{
    ZydisDecodedInstruction decoded;
    if (!decode_bare(code, &decoded))
        return false;
    *instruction = (CxpInstruction){
        .addr = addr,
        .target = decoded.raw.imm[0].is_relative ? addr + decoded.length + decoded.raw.imm[0].value.u : 0,
        .length = decoded.length,
        .control = control_of(&decoded),
        .probing = hazard_of(&decoded)     ? CXP_PROBING_UNSAFE
                   : is_emulated(&decoded) ? CXP_PROBING_EMULATED
                                           : CXP_PROBING_STEPPED,
        .condition = condition_of(&decoded),
        .is_inert = decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
    };
    cxp_x86_64_extend_to_idiom(code, instruction);
    return true;
}

static const char *hazard(CxpBytes code)
{
    ZydisDecodedInstruction decoded;
    return decode_bare(code, &decoded) ? hazard_of(&decoded) : NULL;
}

static uint8_t register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? low_number_of(operand->reg.value) : CXP_NO_REGISTER;
}

/* A move of @kind between @reg and @memory. @next is the address of the next instruction. */
static CxpMove memory_move(CxpMoveKind kind, uint8_t reg, const ZydisDecodedOperand *memory, uint64_t next)
{
    const ZydisDecodedOperandMem *mem = &memory->mem;
    if (mem->segment == ZYDIS_REGISTER_FS || mem->segment == ZYDIS_REGISTER_GS)
        return (CxpMove){.kind = CXP_MOVE_NONE};
    uint64_t offset = (uint64_t)mem->disp.value + (mem->base == ZYDIS_REGISTER_RIP ? next : 0);
    return (CxpMove){kind,           reg, number_of(mem->base), number_of(mem->index), (uint8_t)(memory->size / 8),
                     (int64_t)offset};
}

static CxpMove describe_mov(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from, uint64_t next)
{
    uint8_t target = register_in(to), source = register_in(from);
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return memory_move(CXP_MOVE_STORE, source, to, next);
    if (target == CXP_NO_REGISTER)
        return (CxpMove){.kind = CXP_MOVE_NONE};
    if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return memory_move(CXP_MOVE_LOAD, target, from, next);
    if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && to->size >= 32)
        return (CxpMove){CXP_MOVE_CONSTANT, target, CXP_NO_REGISTER, CXP_NO_REGISTER, 8, from->imm.value.s};
    if (source == CXP_NO_REGISTER)
        return (CxpMove){.kind = CXP_MOVE_NONE};
    return (CxpMove){CXP_MOVE_COPY, target, source, CXP_NO_REGISTER, (uint8_t)(from->size / 8), 0};
}

static CxpMove describe_lea(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from, uint64_t next)
{
    CxpMove move = memory_move(CXP_MOVE_COPY, number_of(to->reg.value), from, next);
    move.size = (uint8_t)(to->size / 8);
    if (move.index != CXP_NO_REGISTER)
        move.kind = move.base != CXP_NO_REGISTER ? CXP_MOVE_SUM : CXP_MOVE_NONE;
    else if (move.base == CXP_NO_REGISTER)
        move.kind = CXP_MOVE_CONSTANT;
    return move;
}

static CxpMove describe_arithmetic(ZydisMnemonic mnemonic, const ZydisDecodedOperand *to,
                                   const ZydisDecodedOperand *from)
{
    uint8_t reg = register_in(to), size = (uint8_t)(to->size / 8);
    if (reg == CXP_NO_REGISTER)
        return (CxpMove){.kind = CXP_MOVE_NONE};
    if (from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        bool is_sum = mnemonic == ZYDIS_MNEMONIC_ADD && register_in(from) != CXP_NO_REGISTER;
        return (CxpMove){is_sum ? CXP_MOVE_SUM : CXP_MOVE_NONE, reg, reg, register_in(from), size, 0};
    }
    int64_t value = from->imm.value.s;
    /* Clang's `and $1, %al` on a bool, which the ABI has made 0 or 1 already. */
    if (mnemonic == ZYDIS_MNEMONIC_AND)
        return (CxpMove){value == 1 && size == 1 ? CXP_MOVE_COPY : CXP_MOVE_NONE, reg, reg, CXP_NO_REGISTER, 1, 0};
    return (CxpMove){CXP_MOVE_COPY, reg, reg, CXP_NO_REGISTER, size, mnemonic == ZYDIS_MNEMONIC_SUB ? -value : value};
}

static void describe(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands, uint64_t next, CxpMove *moves)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVSS:
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_MOVLPD:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVUPS:
        moves[0] = describe_mov(&operands[0], &operands[1], next);
        break;
    case ZYDIS_MNEMONIC_LEA:
        moves[0] = describe_lea(&operands[0], &operands[1], next);
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
        moves[0] = describe_arithmetic(mnemonic, &operands[0], &operands[1]);
        break;
    case ZYDIS_MNEMONIC_PUSH:
        moves[0] = (CxpMove){CXP_MOVE_STORE, register_in(&operands[0]), SP, CXP_NO_REGISTER, 8, -8};
        moves[1] = (CxpMove){CXP_MOVE_COPY, SP, SP, CXP_NO_REGISTER, 8, -8};
        break;
    case ZYDIS_MNEMONIC_JMP:
        if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
            moves[0] = memory_move(CXP_MOVE_LOAD, CXP_NO_REGISTER, &operands[0], next);
        else if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
            moves[0] = (CxpMove){CXP_MOVE_JUMP, CXP_NO_REGISTER, register_in(&operands[0]), CXP_NO_REGISTER, 8, 0};
        break;
    default:
        break;
    }
}

static bool only_computes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
    for (unsigned i = 0; i < decoded->operand_count_visible && decoded->mnemonic != ZYDIS_MNEMONIC_LEA; i++)
        if (operands[i].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && register_in(&operands[i]) == CXP_NO_REGISTER)
            return false;
    ZydisInstructionCategory category = decoded->meta.category;
    return decoded->mnemonic == ZYDIS_MNEMONIC_LEA || category == ZYDIS_CATEGORY_DATAXFER ||
           category == ZYDIS_CATEGORY_LOGICAL || category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_SETCC ||
           (category == ZYDIS_CATEGORY_BINARY && decoded->mnemonic != ZYDIS_MNEMONIC_DIV &&
            decoded->mnemonic != ZYDIS_MNEMONIC_IDIV);
}

static uint64_t bit_of(ZydisRegister reg)
{
    uint8_t number = number_of(reg);
    return number == CXP_NO_REGISTER ? 0 : CXP_REGISTER_BIT(number);
}

/* `xor %eax, %eax` only clears, and compilers push any register to align the stack. */
static uint64_t registers_read(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
    bool clears = (decoded->mnemonic == ZYDIS_MNEMONIC_XOR || decoded->mnemonic == ZYDIS_MNEMONIC_SBB) &&
                  register_in(&operands[0]) != CXP_NO_REGISTER &&
                  register_in(&operands[0]) == register_in(&operands[1]);
    if (clears || decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
        return 0;
    uint64_t read = 0;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
            read |= bit_of(operand->reg.value);
    }
    return read;
}

static CxpEffects effects(CxpBytes code, uint64_t addr)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!code.size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands)))
        return (CxpEffects){.changed_registers = UINT64_MAX, .changes_memory = true};
    if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL || decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return (CxpEffects){.changed_registers = CHANGED_BY_A_CALL, .changes_memory = true};

    CxpEffects result = {
        .read_registers = registers_read(&decoded, operands),
        .only_computes = only_computes(&decoded, operands),
        .result_size = (uint8_t)(decoded.operand_count && operands[0].size >= 32 ? operands[0].size / 8 : 0),
        .extends_sign = decoded.mnemonic == ZYDIS_MNEMONIC_MOVSX || decoded.mnemonic == ZYDIS_MNEMONIC_MOVSXD};
    for (unsigned i = 0; i < decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions)
            result.memory_size = operand->size / 8;
        bool is_flags = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == ZYDIS_REGISTER_RFLAGS;
        result.reads_flags |= is_flags && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        result.changes_flags |= is_flags;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            result.changes_memory = true;
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            result.changed_registers |= bit_of(operand->reg.value);
    }
    /* The string instruction movsd shares its name with the move of a double. */
    if (decoded.meta.category != ZYDIS_CATEGORY_STRINGOP)
        describe(decoded.mnemonic, operands, addr + decoded.length, result.moves);
    if (result.changes_memory && result.moves[0].kind == CXP_MOVE_NONE &&
        operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && decoded.meta.category != ZYDIS_CATEGORY_STRINGOP)
        result.moves[0] = memory_move(CXP_MOVE_STORE, CXP_NO_REGISTER, &operands[0], addr + decoded.length);
    return result;
}

const CxpArch cxp_arch_x86_64 = {
    .name = "x86-64",
    .machine = EM_X86_64,
    .registers = registers,
    .register_count = G_N_ELEMENTS(registers),
    .pc_pt_regs_offset = 128,
    .flags_pt_regs_offset = 144,
    .stack_pointer = SP,
    .frame_pointer = BP,
    .link_register = CXP_NO_REGISTER,
    .arguments = {DI, SI, DX, CX, R8, R9},
    .argument_count = 6,
    .float_argument_count = 8,
    .results = {AX, DX},
    .result_address = DI,
    .entry_cfa_offset = 8,
    .changed_by_a_call = CHANGED_BY_A_CALL,
    .decode = decode,
    .effects = effects,
    .hazard = hazard,
};
