/* Values that are given by their place and need no debug info: the kernel's own fetches, and the operands of a USDT
 * marker. Their names are those of their arguments. */
#pragma once
#include "value/argument.h"
#include "value/scene.h"

/* For `%di`, `+8(%di)`, `@symbol`, `$stack1`, `$arg2`, `\5` and the like. At a marker, `$argN` is its operand. */
CxpValue *cxp_raw_fetch_value(const CxpScene *scene, const CxpArgument *argument, GError **error);
/* The data symbol that @argument names. */
CxpValue *cxp_raw_fetch_symbol(const CxpScene *scene, const CxpArgument *argument, GError **error);
