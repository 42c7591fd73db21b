/* Sequences that use call and ret for something else than a call and a return. Each is taken for one instruction. */
#include "arch/machines.h"
#include <string.h>

#define CALL "\xe8????"
#define SPECULATION_TRAP "\xf3\x90\x0f\xae\xe8\xeb\xf9" /* pause; lfence; jmp back */
#define RET "\xc3"

typedef struct Idiom {
    const char *bytes; /* ? stands for any */
    CxpControl control;
} Idiom;

static const Idiom thunks[] = {
    {CALL SPECULATION_TRAP "\x48\x8d\x64\x24\x08" RET, CXP_CONTROL_RETURN}, /* lea 8(%rsp), %rsp */
    {CALL SPECULATION_TRAP "?\x89?\x24" RET, CXP_CONTROL_INDIRECT},         /* mov %REG, (%rsp) */
    {CALL SPECULATION_TRAP "\x0f\x1f??"
                           "?\x89?\x24" RET,
     CXP_CONTROL_INDIRECT}, /* Clang's is aligned */
};

/* -fsplit-stack passes two sizes in %r10 and %r11 to __morestack, which runs the code after the ret on a new stack, and
 * comes back to the ret once the function has returned. */
static const char *const frame_sizes[] = {"\x41\xba????", "\x45\x31\xd2", "\x49\xba????????", NULL};
static const char *const argument_sizes[] = {"\x41\xbb????", "\x45\x31\xdb", "\x49\xbb????????", "", NULL};
/* In the large code model, Clang calls through memory. GCC calls through %r11, and has both sizes in %r10. */
static const char *const morestack_calls[] = {CALL RET, "\xff\x15????" RET, "\x41\xff\xd3" RET, NULL};

static bool take(CxpBytes *code, const char *pattern)
{
    size_t length = 0;
    for (; pattern[length]; length++)
        if (length == code->size || (pattern[length] != '?' && (uint8_t)pattern[length] != code->data[length]))
            return false;
    *code = (CxpBytes){code->data + length, code->size - length};
    return true;
}

static bool take_any(CxpBytes *code, const char *const *patterns)
{
    while (*patterns && !take(code, *patterns))
        patterns++;
    return *patterns;
}

void cxp_x86_64_extend_to_idiom(CxpBytes code, CxpInstruction *instruction)
{
    CxpBytes rest = code;
    if (instruction->control != CXP_CONTROL_CALL) {
        instruction->grows_stack =
            take_any(&rest, frame_sizes) && take_any(&rest, argument_sizes) && take_any(&rest, morestack_calls);
        if (instruction->grows_stack)
            instruction->length = (uint8_t)(code.size - rest.size);
        return;
    }
    for (const Idiom *thunk = thunks; thunk < thunks + G_N_ELEMENTS(thunks); thunk++) {
        if (!take(&rest, thunk->bytes))
            continue;
        instruction->length = (uint8_t)(code.size - rest.size);
        instruction->control = thunk->control;
        instruction->target = 0;
        instruction->is_thunk = true;
        return;
    }
}
