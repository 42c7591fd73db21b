/* The kernel's list of uprobes, as events. */
#pragma once
#include "name/filter.h"
#include "probe/events.h"
#include "tracefs/tracefs.h"

/* Takes over @text, which is that of uprobe_events. The events are sorted by name, and have only what the lines say.
 * @filter may be NULL. */
CxpEvents *cxp_listing_parse(char *text, const CxpFilter *filter);
CxpEvents *cxp_listing_read(CxpTracefs *tracefs, const CxpFilter *filter, GError **error);

/* The events of one group, of any kind and without sites, sorted by name. It reads the group's folder, not the list. */
CxpEvents *cxp_listing_of_group(const CxpTracefs *tracefs, const char *group);

/* False for a listed path that meant something only to the process that wrote it. */
bool cxp_listing_path_is_usable(const char *path);

/* Whether the kernel would list the same for both, paths aside. */
bool cxp_listing_same_sites(const CxxprobeEvent *a, const CxxprobeEvent *b);

/* Whether some probe, @event or another, is at the offset of @event's first site in the file that @path leads to now.
 * The list does not tell which file a probe is on, but the kernel's checks of a new definition do. @event must be in
 * the list, which is left as it is. */
bool cxp_listing_is_probed(CxpTracefs *tracefs, const CxxprobeEvent *event, const char *path);
