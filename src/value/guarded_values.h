/* A probe at the test of a marker's semaphore fires before the code that sets up the marker's operands, which never
 * runs. This works out what that code would have made. */
#pragma once
#include "value/scene.h"

/* Turns @value, as it would be at the scene's marker, into the same at its site. Other sites leave it as it is. */
bool cxp_guarded_value_rewind(const CxpScene *scene, CxpValue *value, GError **error);
