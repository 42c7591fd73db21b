/* Events in perf probe's words. */
#include "cli/probe_account.h"
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NAME_WIDTH 20
#define OUTPUT_BLOCK_BYTES 65536
/* Up to this many events of a group, the hint names each. */
#define MAX_HINTED_EVENTS 16

static void append(GString *out, const char *text)
{
    cli_append_string(out, text);
}

static void flush(GString *out, FILE *stream)
{
    fwrite(out->str, 1, out->len, stream);
    g_string_truncate(out, 0);
}

void cli_print_definitions(const CxxprobeEvents *events)
{
    bool to_terminal = isatty(STDOUT_FILENO);
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (size_t j = 0; j < event->site_count; j++) {
            g_autofree char *line = cxxprobe_site_definition(event, &event->sites[j], NULL);
            /* For the kernel, the path's very bytes. For a terminal, no control characters. */
            if (to_terminal)
                cli_put_text(stdout, line);
            else
                fputs(line, stdout);
            putchar('\n');
        }
    }
}

static void append_point(GString *out, const CxxprobeEvent *event, const CxxprobeSite *site)
{
    size_t start = out->len;
    g_string_append(out, "  ");
    g_string_append(out, event->group);
    g_string_append_c(out, ':');
    g_string_append(out, event->name);
    while (out->len - start < 2 + NAME_WIDTH)
        g_string_append_c(out, ' ');
    g_string_append(out, " (on ");
    bool is_marker = g_str_has_prefix(site->place, "%sdt_");
    if (site->function && !is_marker)
        append(out, site->function);
    else if (!is_marker)
        g_string_append_printf(out, "0x%" PRIx64, site->file_offset);
    append(out, site->place);
}

static void append_inlining(GString *out, const CxxprobeSite *site)
{
    if (!site->host)
        return;
    g_string_append(out, " inlined in ");
    append(out, site->host);
    if (site->call_source) {
        g_string_append(out, " at ");
        append(out, site->call_source);
        g_string_append_printf(out, ":%" PRIu32, site->call_line);
    }
}

static void append_field_names(GString *out, const char *arguments)
{
    if (*arguments)
        g_string_append(out, " with");
    for (unsigned number = 1; *arguments; number++) {
        size_t length = strcspn(arguments, "= ");
        g_string_append_c(out, ' ');
        if (arguments[length] == '=')
            cli_append_text(out, arguments, length);
        else
            g_string_append_printf(out, "arg%u", number);
        arguments += strcspn(arguments, " ");
        arguments += strspn(arguments, " ");
    }
}

static const char *mark_of(CxxprobeFileState state)
{
    static const char *const marks[] = {
        [CXXPROBE_FILE_UNKNOWN] = "",
        [CXXPROBE_FILE_CURRENT] = "",
        [CXXPROBE_FILE_MISSING] = " [stale? no file is at this path]",
        [CXXPROBE_FILE_RUNNING] = " [old file: fires only in processes that still run it]",
        [CXXPROBE_FILE_REPLACED] = " [stale: the file was replaced or deleted]",
        [CXXPROBE_FILE_CHANGED] = " [stale: the file was overwritten]",
    };
    return marks[state];
}

void cli_print_listed(const CxxprobeEvents *events)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++) {
            append_point(out, event, site);
            if (site->source) {
                g_string_append_c(out, '@');
                append(out, site->source);
            }
            g_string_append(out, " in ");
            append(out, site->file->path);
            append_field_names(out, site->arguments);
            g_string_append_c(out, ')');
            append_inlining(out, site);
            g_string_append(out, mark_of(site->file->state));
            g_string_append_c(out, '\n');
            if (out->len >= OUTPUT_BLOCK_BYTES)
                flush(out, stdout);
        }
    }
    flush(out, stdout);
}

static void append_added_site(GString *out, const CxxprobeEvent *event, const CxxprobeSite *site)
{
    append_point(out, event, site);
    g_string_append(out, " in ");
    append(out, site->file->path);
    if (event->arguments) {
        g_string_append(out, " with ");
        append(out, event->arguments);
    }
    g_string_append_c(out, ')');
    if (site->signature && g_strcmp0(site->signature, site->function) != 0) {
        g_string_append(out, " is ");
        append(out, site->signature);
    }
    append_inlining(out, site);
    g_string_append_c(out, '\n');
}

static void append_added(GString *out, const CxxprobeEvents *events, CxxprobeOutcome outcome, const char *heading)
{
    size_t sites = 0;
    for (size_t i = 0; i < cxxprobe_events_count(events); i++)
        sites += cxxprobe_events_at(events, i)->outcome == outcome ? cxxprobe_events_at(events, i)->site_count : 0;
    if (sites)
        g_string_append_printf(out, "%s event%s:\n", heading, sites > 1 ? "s" : "");
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (size_t j = 0; j < event->site_count && event->outcome == outcome; j++)
            append_added_site(out, event, &event->sites[j]);
    }
}

static void append_outcomes(GString *out, const CxxprobeEvents *events, CxxprobeOutcome outcome, const char *verb)
{
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        if (event->outcome == outcome)
            g_string_append_printf(out, "%s event: %s:%s\n", verb, event->group, event->name);
    }
}

static bool is_in_place(const CxxprobeEvent *event)
{
    return event->outcome == CXXPROBE_OUTCOME_ADDED || event->outcome == CXXPROBE_OUTCOME_REPLACED ||
           event->outcome == CXXPROBE_OUTCOME_KEPT;
}

/* perf's -e takes these for a raw event, for modifiers or for its own events, even after a colon. */
static bool is_word_of_perf(const char *name)
{
    return g_regex_match_simple("^(r[[:xdigit:]]+|[ukhpPGHSDIWebRX]+|"
                                "l1[di]|L2|LLC|[di]TLB|branch(es)?|bpu|btb|bpc|node|"
                                "read|write|loads?|stores?|prefetch(es)?|refs|Reference|ops|access|miss(es)?|"
                                "cycles|instructions|faults|cs|migrations|dummy|(duration|user|system)_time)$",
                                name, 0, 0);
}

/* The quotes are for perf, and the backslashes get them past the shell. */
static void append_name(GString *out, const char *name)
{
    g_string_append_printf(out, is_word_of_perf(name) ? "\\'%s\\'" : "%s", name);
}

/* Names are C identifiers, so only a glob needs the shell's quotes. */
static void append_selector(GString *out, const GPtrArray *group)
{
    const CxxprobeEvent *first = group->pdata[0];
    g_string_append(out, " -e ");
    size_t shared = strlen(first->name);
    for (guint i = 0; i < group->len; i++) {
        const CxxprobeEvent *event = group->pdata[i];
        if (group->len <= MAX_HINTED_EVENTS) {
            append_name(g_string_append(out, i ? "," : ""), event->group);
            append_name(g_string_append_c(out, ':'), event->name);
        }
        while (strncmp(first->name, event->name, shared) != 0)
            shared--;
    }
    if (group->len > MAX_HINTED_EVENTS)
        g_string_append_printf(out, "'%s:%.*s*'", first->group, (int)shared, first->name);
}

static void append_hint(GString *out, const CxxprobeEvents *events)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_new = false;
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        if (!is_in_place(event))
            continue;
        is_new |= event->outcome != CXXPROBE_OUTCOME_KEPT;
        if (!g_hash_table_contains(by_name, event->group)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_name, (gpointer)event->group, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_name, event->group), (gpointer)event);
    }
    if (!is_new)
        return;
    g_string_append(out, "\nYou can now use it in all perf tools, such as:\n\n\tperf record");
    for (guint i = 0; i < groups->len; i++)
        append_selector(out, groups->pdata[i]);
    g_string_append(out, " -aR sleep 1\n\n");
}

void cli_print_changed(const CxxprobeEvents *events, const CliProbeOptions *options)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_outcomes(out, events, CXXPROBE_OUTCOME_REMOVED, options->change.dry_run ? "Would remove" : "Removed");
    append_outcomes(out, events, CXXPROBE_OUTCOME_LEFT, "Could not remove");
    append_outcomes(out, events, CXXPROBE_OUTCOME_KEPT, "Kept");
    append_added(out, events, CXXPROBE_OUTCOME_REPLACED, "Replaced");
    append_added(out, events, CXXPROBE_OUTCOME_ADDED, "Added new");
    append_hint(out, events);
    flush(out, stderr);
}
