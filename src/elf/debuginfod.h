/* Downloads debug files from the servers in DEBUGINFOD_URLS. The client library pulls in curl and a TLS stack, so it
 * is loaded only when it is about to be used. */
#pragma once
#include "cxxprobe.h"

bool cxp_debuginfod_is_configured(void);
/* The path of the file in the client's cache, or NULL. Trouble other than "not there" becomes a warning. */
char *cxp_debuginfod_fetch(const char *build_id, const CxxprobeListener *listener);
