/* Which Debian package a file came from, to tell the user what to install. */
#pragma once

/* Without its architecture; NULL if dpkg does not know @path. It reads every package's list, so keep it for errors. */
char *cxp_package_owning(const char *root, const char *path);
