/* A64 and its procedure call standard. What a uprobe can take follows Linux's arch/arm64/kernel/probes. */
#include "arch/machines.h"
#include <elf.h>

enum {
    FP = 29,
    LR = 30,
    SP = 31
};

#define X(number)                 \
    {                             \
        "x" #number, 8 * (number) \
    }
static const CxpRegister registers[] = {
    X(0),  X(1),  X(2),  X(3),  X(4),  X(5),  X(6),  X(7),  X(8),  X(9),           X(10),
    X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19), X(20),          X(21),
    X(22), X(23), X(24), X(25), X(26), X(27), X(28), X(29), X(30), {"sp", 8 * SP},
};

#define CHANGED_BY_A_CALL (~(UINT64_C(0x7ff) << 19 | CXP_REGISTER_BIT(SP)))

bool cxp_aarch64_parse_register(const char *name, uint8_t *number, uint8_t *size)
{
    guint64 parsed = SP;
    if (strcmp(name, "sp") != 0 &&
        !((name[0] == 'x' || name[0] == 'w') && g_ascii_string_to_unsigned(name + 1, 10, 0, LR, &parsed, NULL)))
        return false;
    *number = (uint8_t)parsed;
    *size = name[0] == 'w' ? 4 : 8;
    return true;
}

static bool is(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((UINT32_C(1) << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (bits(word, low, count) ^ sign) - sign;
}

/* A register field in which 31 is the zero register. */
static uint8_t data_register(uint32_t word, unsigned low)
{
    return bits(word, low, 5) == 31 ? CXP_NO_REGISTER : (uint8_t)bits(word, low, 5);
}

static uint64_t bit_of(uint8_t reg)
{
    return reg == CXP_NO_REGISTER ? 0 : CXP_REGISTER_BIT(reg);
}

static bool is_hint(uint32_t word)
{
    return is(word, 0xfffff01f, 0xd503201f);
}

static bool is_inert(uint32_t word)
{
    return word == 0xd503201f || is(word, 0xffffff3f, 0xd503241f); /* nop, bti */
}

static bool is_exclusive(uint32_t word)
{
    return is(word, 0x3f800000, 0x08000000);
}

static bool is_adr(uint32_t word)
{
    return is(word, 0x1f000000, 0x10000000);
}

static bool is_register_branch(uint32_t word)
{
    return is(word, 0xfe000000, 0xd6000000);
}

static const char *hazard_of(uint32_t word)
{
    if (is_exclusive(word))
        return "an exclusive load or store";
    if (is(word, 0x3b000000, 0x18000000))
        return "a load relative to the program counter";
    if (is(word, 0xff000000, 0xd4000000) || word >> 16 == 0)
        return "a system call or a trap";
    if (is(word, 0xfff8f01f, 0xd500401f) || is(word, 0xfff00000, 0xd5100000) || is(word, 0xffffffe0, 0xd53b4220))
        return "an access to a system register";
    if (is(word, 0x3b200c00, 0x19000400))
        return "a memory copy or set instruction";
    if (is(word, 0xff000010, 0x54000010))
        return "a consistent conditional branch";
    if (is_register_branch(word) && !is(word, 0xff9ffc1f, 0xd61f0000))
        return "a branch with pointer authentication";
    /* Of the hints, only xpaclri and those that sign a pointer are stepped. */
    unsigned hint = bits(word, 5, 7);
    if (is_hint(word) && !is_inert(word) && hint != 7 && hint != 8 && hint != 10 && (hint < 24 || hint > 27))
        return "a hint that the kernel will not step";
    return NULL;
}

static CxpControl control_of(uint32_t word, int64_t *distance)
{
    if (is(word, 0x7c000000, 0x14000000)) { /* b, bl */
        *distance = signed_bits(word, 0, 26) * 4;
        return word >> 31 ? CXP_CONTROL_CALL : CXP_CONTROL_JUMP;
    }
    if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000)) { /* b.cond, cbz, cbnz */
        *distance = signed_bits(word, 5, 19) * 4;
        return CXP_CONTROL_BRANCH;
    }
    if (is(word, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
        *distance = signed_bits(word, 5, 14) * 4;
        return CXP_CONTROL_BRANCH;
    }
    if (is_register_branch(word)) {
        static const CxpControl by_opcode[] = {CXP_CONTROL_INDIRECT, CXP_CONTROL_CALL, CXP_CONTROL_RETURN};
        return bits(word, 21, 3) < G_N_ELEMENTS(by_opcode) ? by_opcode[bits(word, 21, 3)] : CXP_CONTROL_TRAP;
    }
    return is(word, 0xffe0001f, 0xd4200000) || word >> 16 == 0 ? CXP_CONTROL_TRAP : CXP_CONTROL_NEXT; /* brk, udf */
}

/* 0, which is a trap, if @code is too short. */
static uint32_t word_at(CxpBytes code)
{
    CxpReader reader = cxp_reader_at(code, 0);
    return cxp_reader_u32(&reader);
}

static bool decode(CxpBytes code, uint64_t addr, CxpInstruction *instruction)
{
    if (code.size < 4 || addr % 4)
        return false;
    uint32_t word = word_at(code);
    int64_t distance = INT64_MIN;
    CxpControl control = control_of(word, &distance);
    *instruction = (CxpInstruction){
        .addr = addr,
        .target = distance == INT64_MIN ? 0 : addr + (uint64_t)distance,
        .length = 4,
        .control = control,
        .probing = hazard_of(word)                               ? CXP_PROBING_UNSAFE
                   : control != CXP_CONTROL_NEXT || is_adr(word) ? CXP_PROBING_EMULATED
                                                                 : CXP_PROBING_STEPPED,
        .condition = CXP_NO_CONDITION,
        .is_inert = is_inert(word),
        /* casp shares the encoding, and is whole in itself. */
        .opens_exclusive = is_exclusive(word) && bits(word, 22, 1) && !is(word, 0x80200000, 0x00200000),
        .closes_exclusive = is_exclusive(word) && !bits(word, 22, 1),
    };
    return true;
}

static const char *hazard(CxpBytes code)
{
    return hazard_of(word_at(code));
}

/* One register or a pair, at @offset from the base. @step is then added to the base. */
typedef struct Transfer {
    bool loads, is_pair;
    uint8_t size, index;
    int64_t offset, step;
} Transfer;

static bool transfer_of(uint32_t word, Transfer *transfer)
{
    bool is_vector = bits(word, 26, 1);
    *transfer = (Transfer){.index = CXP_NO_REGISTER};
    unsigned mode; /* 1 steps after the access, 3 before it */
    if (is(word, 0x3a000000, 0x28000000)) {
        transfer->is_pair = true;
        transfer->loads = bits(word, 22, 1);
        transfer->size = (uint8_t)(4 << (is_vector ? word >> 30 : word >> 31));
        transfer->offset = signed_bits(word, 15, 7) * transfer->size;
        mode = bits(word, 23, 2);
    } else if (is(word, 0x3a000000, 0x38000000)) {
        transfer->loads = bits(word, 22, is_vector ? 1 : 2);
        transfer->size = (uint8_t)(is_vector && bits(word, 23, 1) ? 16 : 1 << (word >> 30));
        mode = 0;
        if (bits(word, 24, 1)) {
            transfer->offset = bits(word, 10, 12) * transfer->size;
        } else if (!bits(word, 21, 1)) {
            transfer->offset = signed_bits(word, 12, 9);
            mode = bits(word, 10, 2);
        } else if (bits(word, 10, 2) == 2) {
            transfer->index = data_register(word, 16);
        } else {
            return false;
        }
    } else {
        return false;
    }
    transfer->step = mode % 2 ? transfer->offset : 0;
    if (mode == 1)
        transfer->offset = 0;
    return true;
}

static CxpEffects memory_effects(uint32_t word)
{
    uint8_t base = (uint8_t)bits(word, 5, 5);
    Transfer transfer;
    /* Atomics, exclusives and vector structures: any register that they name, or its pair, may change. */
    if (!transfer_of(word, &transfer)) {
        uint64_t status = bit_of(data_register(word, 16));
        uint64_t named = bit_of(data_register(word, 0)) | bit_of(data_register(word, 10)) | status | status << 1;
        return (CxpEffects){.changed_registers = named | (bits(word, 26, 1) ? bit_of(base) : 0),
                            .changes_memory = true};
    }
    CxpEffects result = {.changes_memory = !transfer.loads};
    CxpMove *move = result.moves;
    for (unsigned i = 0; i <= transfer.is_pair; i++) {
        uint8_t reg = bits(word, 26, 1) ? CXP_NO_REGISTER : data_register(word, 10 * i);
        *move++ = (CxpMove){transfer.loads ? CXP_MOVE_LOAD : CXP_MOVE_STORE, reg, base, transfer.index, transfer.size,
                            transfer.offset + (int64_t)i * transfer.size};
        result.changed_registers |= transfer.loads ? bit_of(reg) : 0;
    }
    if (transfer.step) {
        *move = (CxpMove){CXP_MOVE_COPY, base, base, CXP_NO_REGISTER, 8, transfer.step};
        result.changed_registers |= bit_of(base);
    }
    return result;
}

/* Whether 31 as the result means sp: in adds and logic with a constant, and extended adds, that set no flags. */
static bool may_write_sp(uint32_t word)
{
    return is(word, 0x3f000000, 0x11000000) || is(word, 0x3fe00000, 0x0b200000) ||
           (is(word, 0x1f800000, 0x12000000) && bits(word, 29, 2) != 3);
}

static CxpMove data_move(uint32_t word, uint64_t addr, uint8_t reg)
{
    uint8_t size = word >> 31 ? 8 : 4, source = data_register(word, 5), second = data_register(word, 16);
    if (is_adr(word)) {
        uint64_t distance = (uint64_t)(signed_bits(word, 5, 19) * 4 + bits(word, 29, 2));
        uint64_t value = word >> 31 ? (addr & ~UINT64_C(0xfff)) + (distance << 12) : addr + distance;
        return (CxpMove){CXP_MOVE_CONSTANT, reg, CXP_NO_REGISTER, CXP_NO_REGISTER, 8, (int64_t)value};
    }
    if (is(word, 0x7f800000, 0x52800000)) { /* movz */
        uint64_t value = (uint64_t)bits(word, 5, 16) << 16 * bits(word, 21, 2);
        return (CxpMove){CXP_MOVE_CONSTANT, reg, CXP_NO_REGISTER, CXP_NO_REGISTER, 8, (int64_t)value};
    }
    if (is(word, 0x1f800000, 0x11000000)) { /* add or sub of a constant */
        int64_t value = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
        return (CxpMove){CXP_MOVE_COPY,   reg,  (uint8_t)bits(word, 5, 5),
                         CXP_NO_REGISTER, size, bits(word, 30, 1) ? -value : value};
    }
    if (is(word, 0x7fe0ffe0, 0x2a0003e0) && second != CXP_NO_REGISTER) /* mov */
        return (CxpMove){CXP_MOVE_COPY, reg, second, CXP_NO_REGISTER, size, 0};
    if (is(word, 0x7f000000, 0x0b000000) && source != CXP_NO_REGISTER && second != CXP_NO_REGISTER)
        return (CxpMove){CXP_MOVE_SUM, reg, source, second, size, 0};
    return (CxpMove){.kind = CXP_MOVE_NONE};
}

static CxpEffects changes(CxpBytes code, uint64_t addr)
{
    CxpInstruction instruction;
    if (!decode(code, addr, &instruction))
        return (CxpEffects){.changed_registers = UINT64_MAX, .changes_memory = true};
    uint32_t word = word_at(code);
    if (instruction.control == CXP_CONTROL_CALL || is(word, 0xffe0001f, 0xd4000001)) /* svc */
        return (CxpEffects){.changed_registers = CHANGED_BY_A_CALL, .changes_memory = true};
    if (instruction.control == CXP_CONTROL_INDIRECT)
        return (CxpEffects){
            .moves = {{CXP_MOVE_JUMP, CXP_NO_REGISTER, (uint8_t)bits(word, 5, 5), CXP_NO_REGISTER, 8, 0}}};
    if (instruction.control != CXP_CONTROL_NEXT || instruction.is_inert)
        return (CxpEffects){0};
    if (is_hint(word)) /* some sign or check these */
        return (CxpEffects){.changed_registers = CXP_REGISTER_BIT(LR) | CXP_REGISTER_BIT(17)};
    if (is(word, 0x0a000000, 0x08000000))
        return memory_effects(word);

    uint8_t reg = may_write_sp(word) ? (uint8_t)bits(word, 0, 5) : data_register(word, 0);
    bool is_sve = is(word, 0x1e000000, 0x04000000);
    if (is_sve)
        return (CxpEffects){.changed_registers = CXP_REGISTER_BIT(bits(word, 0, 5)), .changes_memory = word >> 31};
    if (reg == CXP_NO_REGISTER)
        return (CxpEffects){0};
    return (CxpEffects){.changed_registers = bit_of(reg), .moves = {data_move(word, addr, reg)}};
}

static uint64_t registers_read(uint32_t word, const CxpMove *moves)
{
    uint64_t read = 0;
    if (is(word, 0x7c000000, 0x34000000)) /* cbz, tbz */
        read = bit_of(data_register(word, 0));
    else if (is(word, 0x1e000000, 0x0a000000)) /* logic and sums of two registers */
        read = bit_of(data_register(word, 5)) | bit_of(data_register(word, 16));
    else if (is(word, 0x1f800000, 0x11000000) || is(word, 0x1e800000, 0x12000000)) /* with a constant; bitfields */
        read = bit_of(data_register(word, 5));
    for (const CxpMove *move = moves; move < moves + 2 && move->kind != CXP_MOVE_NONE; move++)
        read |= bit_of(move->base) | (move->kind == CXP_MOVE_STORE ? bit_of(move->reg) : 0);
    return read;
}

static CxpEffects effects(CxpBytes code, uint64_t addr)
{
    CxpEffects result = changes(code, addr);
    result.read_registers = code.size >= sizeof(uint32_t) ? registers_read(word_at(code), result.moves) : 0;
    return result;
}

const CxpArch cxp_arch_aarch64 = {
    .name = "aarch64",
    .machine = EM_AARCH64,
    .registers = registers,
    .register_count = G_N_ELEMENTS(registers),
    .pc_pt_regs_offset = 256,
    .flags_pt_regs_offset = 264,
    .stack_pointer = SP,
    .frame_pointer = FP,
    .link_register = LR,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_count = 8,
    .float_argument_count = 8,
    .results = {0, 1},
    .result_address = 8,
    .entry_cfa_offset = 0,
    .changed_by_a_call = CHANGED_BY_A_CALL,
    .decode = decode,
    .effects = effects,
    .hazard = hazard,
};
