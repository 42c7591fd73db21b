/* The arguments of a USDT marker. Its note has them as SIZE@OPERAND, in the assembler's words: "-4@%edi 8@[sp, 16]". */
#pragma once
#include "value/scene.h"

size_t cxp_marker_operand_count(const CxpSite *site);
/* Sets the kind and the place of @value, which has no formula yet, to those of an operand of the scene's marker. */
bool cxp_marker_operand(const CxpScene *scene, size_t index, CxpValue *value, GError **error);
