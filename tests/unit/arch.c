#include "arch/arch.h"
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    AT = 0x1000
};

typedef struct Row {
    const char *name, *code;
    uint8_t length;
    CxpControl control;
    CxpProbing probing;
    uint64_t target;
} Row;

#define CODE(bytes) (bytes), sizeof(bytes) - 1

static void check_rows(unsigned machine, const Row *rows, size_t count)
{
    const CxpArch *arch = cxp_arch_for(machine, NULL);
    for (const Row *row = rows; row < rows + count; row++) {
        CxpBytes code = {(const uint8_t *)row->code, row->length}, cut = {code.data, code.size - 1};
        CxpInstruction found;
        if (!arch->decode(code, AT, &found) || found.length != row->length || found.control != row->control ||
            found.probing != row->probing || found.target != row->target)
            fail_msg("%s: decoded wrongly", row->name);
        if ((arch->hazard(code) != NULL) != (row->probing == CXP_PROBING_UNSAFE))
            fail_msg("%s: the reason does not go with the verdict", row->name);
        if (arch->decode(cut, AT, &found) || arch->effects(cut, AT).changed_registers != UINT64_MAX)
            fail_msg("%s: decoded without its last byte", row->name);
    }
}

static void x86_64_instructions(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"push %r12", CODE("\x41\x54"), CXP_CONTROL_NEXT, CXP_PROBING_EMULATED, 0},
        {"endbr64", CODE("\xf3\x0f\x1e\xfa"), CXP_CONTROL_NEXT, CXP_PROBING_STEPPED, 0},
        {"mov %fs:0x28", CODE("\x64\x48\x8b\x04\x25\x28\0\0\0"), CXP_CONTROL_NEXT, CXP_PROBING_STEPPED, 0},
        {"movsd, of a double", CODE("\xf2\x0f\x10\x07"), CXP_CONTROL_NEXT, CXP_PROBING_STEPPED, 0},
        {"call", CODE("\xe8\x10\0\0\0"), CXP_CONTROL_CALL, CXP_PROBING_EMULATED, AT + 0x15},
        {"jne, backwards", CODE("\x75\xf0"), CXP_CONTROL_BRANCH, CXP_PROBING_EMULATED, AT - 14},
        {"jrcxz", CODE("\xe3\x02"), CXP_CONTROL_BRANCH, CXP_PROBING_STEPPED, AT + 4},
        {"jmp *%rax", CODE("\xff\xe0"), CXP_CONTROL_INDIRECT, CXP_PROBING_STEPPED, 0},
        {"repz ret", CODE("\xf3\xc3"), CXP_CONTROL_RETURN, CXP_PROBING_STEPPED, 0},
        {"notrack jmp", CODE("\x3e\xff\xe0"), CXP_CONTROL_INDIRECT, CXP_PROBING_UNSAFE, 0},
        {"lock incl", CODE("\xf0\xff\x07"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"vmovdqu", CODE("\xc5\xfe\x7f\x07"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"rep stosb", CODE("\xf3\xaa"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"xchg %r8, %rax", CODE("\x49\x90"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"five-byte nop", CODE("\x0f\x1f\x44\0\0"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"syscall", CODE("\x0f\x05"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"pushf", CODE("\x9c"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"int3", CODE("\xcc"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"hlt", CODE("\xf4"), CXP_CONTROL_TRAP, CXP_PROBING_UNSAFE, 0},
    };
    check_rows(EM_X86_64, rows, G_N_ELEMENTS(rows));
}

static void aarch64_instructions(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"stp x29, x30", CODE("\xfd\x7b\xbf\xa9"), CXP_CONTROL_NEXT, CXP_PROBING_STEPPED, 0},
        {"paciasp", CODE("\x3f\x23\x03\xd5"), CXP_CONTROL_NEXT, CXP_PROBING_STEPPED, 0},
        {"adrp", CODE("\0\0\0\x90"), CXP_CONTROL_NEXT, CXP_PROBING_EMULATED, 0},
        {"bl", CODE("\x04\0\0\x94"), CXP_CONTROL_CALL, CXP_PROBING_EMULATED, AT + 16},
        {"b, backwards", CODE("\xff\xff\xff\x17"), CXP_CONTROL_JUMP, CXP_PROBING_EMULATED, AT - 4},
        {"cbz", CODE("\x40\0\0\xb4"), CXP_CONTROL_BRANCH, CXP_PROBING_EMULATED, AT + 8},
        {"tbnz", CODE("\x60\0\0\x37"), CXP_CONTROL_BRANCH, CXP_PROBING_EMULATED, AT + 12},
        {"br x16", CODE("\0\x02\x1f\xd6"), CXP_CONTROL_INDIRECT, CXP_PROBING_EMULATED, 0},
        {"ret", CODE("\xc0\x03\x5f\xd6"), CXP_CONTROL_RETURN, CXP_PROBING_EMULATED, 0},
        {"retaa", CODE("\xff\x0b\x5f\xd6"), CXP_CONTROL_RETURN, CXP_PROBING_UNSAFE, 0},
        {"autiasp", CODE("\xbf\x23\x03\xd5"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"ldxr", CODE("\x01\x7c\x5f\xc8"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"ldr, of a literal", CODE("\x40\0\0\x58"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
        {"svc", CODE("\x01\0\0\xd4"), CXP_CONTROL_NEXT, CXP_PROBING_UNSAFE, 0},
    };
    check_rows(EM_AARCH64, rows, G_N_ELEMENTS(rows));
}

/* The flags that cmp leaves must send each jump as the comparison says. */
static void conditions_follow_the_flags(void **state G_GNUC_UNUSED)
{
    const CxpArch *arch = cxp_arch_for(EM_X86_64, NULL);
    for (int a = 0; a < 256; a += 5) {
        for (int b = 0; b < 256; b += 5) {
            int difference = (int8_t)a - (int8_t)b;
            uint64_t flags = (a < b) | (a == b) << 6 | ((a - b) & 0x80) | (difference != (int8_t)difference) << 11;
            const struct {
                uint8_t opcode;
                bool is_taken;
            } jumps[] = {{0x72, a < b},          {0x74, a == b},          {0x75, a != b},         {0x77, a > b},
                         {0x7c, difference < 0}, {0x7e, difference <= 0}, {0x7f, difference > 0}, {0xeb, true}};
            for (size_t i = 0; i < G_N_ELEMENTS(jumps); i++) {
                CxpInstruction jump;
                assert_true(arch->decode((CxpBytes){(const uint8_t[]){jumps[i].opcode, 0}, 2}, AT, &jump));
                if (cxp_arch_condition_holds(jump.condition, flags) != jumps[i].is_taken)
                    fail_msg("opcode %#x after %d and %d", jumps[i].opcode, a, b);
            }
        }
    }
}

static void registers_are_read_by_any_width(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text, *whole; /* NULL if a probe cannot read it */
        unsigned machine;
        uint8_t size;
    } rows[] = {
        {"rdi", "di", EM_X86_64, 8}, {"r8d", "r8", EM_X86_64, 4},  {"sil", "si", EM_X86_64, 1},
        {"ah", NULL, EM_X86_64, 0},  {"xmm0", NULL, EM_X86_64, 0}, {"w3", "x3", EM_AARCH64, 4},
        {"sp", "sp", EM_AARCH64, 8}, {"x31", NULL, EM_AARCH64, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const CxpArch *arch = cxp_arch_for(rows[i].machine, NULL);
        uint8_t number = 0, size = 0;
        const char *whole =
            cxp_arch_parse_register(arch, rows[i].text, &number, &size) ? arch->registers[number].name : NULL;
        if (g_strcmp0(whole, rows[i].whole) != 0 || (whole && size != rows[i].size))
            fail_msg("%s", rows[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_64_instructions),
        cmocka_unit_test(aarch64_instructions),
        cmocka_unit_test(conditions_follow_the_flags),
        cmocka_unit_test(registers_are_read_by_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
