/* The architectures that cxp_arch_for() chooses from. */
#pragma once
#include "arch/arch.h"

extern const CxpArch cxp_arch_x86_64, cxp_arch_aarch64;

/* If a retpoline or the call of __morestack starts with @instruction, makes that stand for all of it. */
void cxp_x86_64_extend_to_idiom(CxpBytes code, CxpInstruction *instruction);

/* @name is in lower case. */
bool cxp_x86_64_parse_register(const char *name, uint8_t *number, uint8_t *size);
bool cxp_aarch64_parse_register(const char *name, uint8_t *number, uint8_t *size);
