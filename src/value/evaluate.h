/* From an argument that names something to the object that it means at a site. */
#pragma once
#include "value/object.h"

/* For a variable or $retval, in a scene with debug info. A name is looked for as C++ does: among the locals and
 * parameters, the members of `this`, and then the globals. NULL with no error if nothing has that name. */
CxpObject *cxp_evaluate(CxpScene *scene, const CxpArgument *argument, GError **error);
