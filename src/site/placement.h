/* Puts a probe on an instruction, or where the kernel cannot take that, on others that run just as often. */
#pragma once
#include "site/findings.h"

/* Adds @site at @index, or copies of it at stand-ins. False if there are none. */
bool cxp_place(CxpFindings *findings, CxpFlow *flow, uint32_t index, CxpSite site);
/* The same, but it adds a miss instead, which an inlined copy can bear. */
void cxp_place_or_miss(CxpFindings *findings, CxpFlow *flow, uint32_t index, CxpSite site);
/* Notes in @site what the instruction at @index changes. */
void cxp_site_pass(CxpSite *site, const CxpFlow *flow, uint32_t index);
/* The kernel takes one definition of an event for an address. Where the sites from @first on, all in @flow, have two of
 * one function on an instruction, this moves one to a neighbour that runs just as often, if there is one. */
void cxp_place_apart(CxpFindings *findings, CxpFlow *flow, guint first);
