/* The architectures that cxp_arch_for() chooses from. */
#pragma once
#include "arch/arch.h"

extern const CxpArch cxp_arch_x86_64, cxp_arch_aarch64;

/* @name is in lower case. */
bool cxp_x86_64_parse_register(const char *name, uint8_t *number, uint8_t *size);
bool cxp_aarch64_parse_register(const char *name, uint8_t *number, uint8_t *size);
