/* Which Debian package a file came from, to tell the user what to install. */
#pragma once

/* Without its architecture; NULL if dpkg does not know @path. It may read every package's list of files. */
char *cxp_dpkg_owner(const char *root, const char *path);
