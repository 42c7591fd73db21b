/* Parameters at the entry of an out-of-line function, where the calling convention can stand in for the debug info. */
#pragma once
#include "value/description.h"

/* Where @parameter is as it was passed. @said may lose pieces. */
CxpLocation *cxp_parameter_at_entry(CxpScene *scene, const CxpVariable *parameter, CxpDescription *said);
/* GCC does not record that a function is ms_abi. This corrects the scene's convention by what the code shows. */
void cxp_parameters_settle_convention(CxpScene *scene);
