/* The lines of uprobe_events, and what the kernel takes in them. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

/* In bytes: the name of a group or an event, and a line. */
#define CXP_MAX_EVENT_NAME 63
#define CXP_MAX_DEFINITION 4094

/* False if the kernel would cut @path in two. */
bool cxp_definition_takes_path(const char *path);
/* Sets @line to the site's definition, with @path standing for its file. */
void cxp_definition_format(GString *line, const CxxprobeEvent *event, const CxxprobeSite *site, const char *path);
/* LIMIT if a line of @event, under any name, would be longer than the kernel reads. */
bool cxp_definition_check_length(const CxxprobeEvent *event, GError **error);
