/* A mapped file that may be cut short under us, as when a linker starts on it again.
 *
 * Reading a page that the file has lost raises SIGBUS. The first mapping installs a handler, which puts zeros in place
 * of such pages and notes the loss; any other SIGBUS goes where it went before. So readers carry on, as through
 * damage, and whoever hands out or stores their result calls cxp_mapped_check() first. */
#pragma once
#include "base/reader.h"
#include <glib.h>

typedef struct CxpMapped CxpMapped;

/* Maps all of @fd, which stays the caller's. Writes, if allowed, do not reach the file. @path is for messages. */
CxpMapped *cxp_mapped_new(int fd, const char *path, bool is_writable, GError **error);
/* For a part of a file that the caller has mapped, and unmaps only after freeing the result. */
CxpMapped *cxp_mapped_watch(CxpBytes bytes, const char *path);
void cxp_mapped_free(CxpMapped *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpMapped, cxp_mapped_free)

CxpBytes cxp_mapped_bytes(const CxpMapped *self);
const char *cxp_mapped_path(const CxpMapped *self);

/* From now on a lost page of either fails the check of both, even once the other is freed. Join @self only once. */
void cxp_mapped_join(CxpMapped *self, const CxpMapped *leader);
/* False from the first loss on. Unlike other functions it replaces *@error, which the zeros may have caused. */
bool cxp_mapped_check(const CxpMapped *self, GError **error);
