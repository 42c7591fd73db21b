/* The document of --json. docs/json.md describes it. */
#include "cli/probe_account.h"

static void set_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, cli_json_string(text));
}

static void set_line(json_object *object, size_t line)
{
    json_object_object_add(object, "line", line ? json_object_new_uint64(line) : NULL);
}

json_object *cli_json_error(const CxxprobeError *error, CliOrigin origin, const char *spec)
{
    static const char *const codes[] = {
        [CXXPROBE_ERROR_SYSTEM] = "system",           [CXXPROBE_ERROR_NO_FILE] = "no_file",
        [CXXPROBE_ERROR_PERMISSION] = "permission",   [CXXPROBE_ERROR_MALFORMED] = "malformed",
        [CXXPROBE_ERROR_SYNTAX] = "syntax",           [CXXPROBE_ERROR_INVALID] = "invalid",
        [CXXPROBE_ERROR_ABSENT] = "absent",           [CXXPROBE_ERROR_AMBIGUOUS] = "ambiguous",
        [CXXPROBE_ERROR_UNSUPPORTED] = "unsupported", [CXXPROBE_ERROR_LIMIT] = "limit",
        [CXXPROBE_ERROR_EXISTS] = "exists",           [CXXPROBE_ERROR_BUSY] = "busy",
        [CXXPROBE_ERROR_KERNEL] = "kernel",           [CXXPROBE_ERROR_INTERRUPTED] = "interrupted",
    };
    json_object *object = json_object_new_object();
    set_text(object, "code", codes[error->code]);
    set_text(object, "message", error->message);
    set_text(object, "spec", spec);
    set_text(object, "file", origin.file);
    set_line(object, origin.line);
    return object;
}

json_object *cli_json_note(CxxprobeNoteLevel level, const char *text)
{
    json_object *object = json_object_new_object();
    set_text(object, "level", level == CXXPROBE_NOTE_WARNING ? "warning" : "info");
    set_text(object, "message", text);
    return object;
}

static json_object *inlining_object(const CxxprobeSite *site)
{
    if (!site->host)
        return NULL;
    json_object *object = json_object_new_object();
    set_text(object, "function", site->host);
    set_text(object, "file", site->call_source);
    set_line(object, site->call_line);
    return object;
}

static json_object *site_object(const CxxprobeEvent *event, const CxxprobeSite *site)
{
    static const char *const states[] = {
        [CXXPROBE_FILE_UNKNOWN] = "unknown", [CXXPROBE_FILE_MISSING] = "missing",   [CXXPROBE_FILE_CURRENT] = "current",
        [CXXPROBE_FILE_RUNNING] = "running", [CXXPROBE_FILE_REPLACED] = "replaced", [CXXPROBE_FILE_CHANGED] = "changed",
    };
    CxxprobeFileState state = site->file->state;
    g_autofree char *definition = cxxprobe_site_definition(event, site, NULL);
    json_object *object = json_object_new_object();
    set_text(object, "function", site->signature);
    set_text(object, "place", site->place);
    set_text(object, "file", site->source);
    set_line(object, site->line);
    json_object_object_add(object, "inlined_in", inlining_object(site));
    json_object_object_add(object, "address", site->address ? cli_json_hex(site->address) : NULL);
    json_object_object_add(object, "offset", cli_json_hex(site->file_offset));
    json_object_object_add(object, "semaphore", site->semaphore_offset ? cli_json_hex(site->semaphore_offset) : NULL);
    set_text(object, "path", site->file->path);
    set_text(object, "build_id", site->file->build_id);
    set_text(object, "state", states[state]);
    json_object_object_add(object, "stale",
                           json_object_new_boolean(state == CXXPROBE_FILE_REPLACED || state == CXXPROBE_FILE_CHANGED));
    set_text(object, "arguments", site->arguments);
    set_text(object, "definition", definition);
    return object;
}

static json_object *event_object(const CxxprobeEvent *event)
{
    static const char *const outcomes[] = {
        [CXXPROBE_OUTCOME_NONE] = NULL,         [CXXPROBE_OUTCOME_ADDED] = "added",
        [CXXPROBE_OUTCOME_KEPT] = "kept",       [CXXPROBE_OUTCOME_REPLACED] = "replaced",
        [CXXPROBE_OUTCOME_REMOVED] = "removed", [CXXPROBE_OUTCOME_LEFT] = "left",
    };
    json_object *object = json_object_new_object(), *sites = json_object_new_array();
    set_text(object, "group", event->group);
    set_text(object, "name", event->name);
    set_text(object, "type", event->is_uretprobe ? "uretprobe" : "uprobe");
    set_text(object, "spec", event->spec);
    set_text(object, "outcome", outcomes[event->outcome]);
    for (size_t i = 0; i < event->site_count; i++)
        json_object_array_add(sites, site_object(event, &event->sites[i]));
    json_object_object_add(object, "sites", sites);
    return object;
}

static bool has_changed(const CliAccount *account, const CxxprobeEvents *events)
{
    for (size_t i = 0; events && !account->options->change.dry_run && i < cxxprobe_events_count(events); i++) {
        CxxprobeOutcome outcome = cxxprobe_events_at(events, i)->outcome;
        if (outcome == CXXPROBE_OUTCOME_ADDED || outcome == CXXPROBE_OUTCOME_REPLACED ||
            outcome == CXXPROBE_OUTCOME_REMOVED)
            return true;
    }
    return false;
}

void cli_print_document(const CliAccount *account, const CxxprobeEvents *events)
{
    static const char *const actions[CLI_ACTION_HELP] = {
        [CLI_ACTION_ADD] = "add",
        [CLI_ACTION_DEFINITIONS] = "definitions",
        [CLI_ACTION_EXPORT] = "export",
        [CLI_ACTION_DELETE] = "delete",
        [CLI_ACTION_PRUNE] = "prune",
        [CLI_ACTION_LIST] = "list",
        [CLI_ACTION_FUNCTIONS] = "functions",
        [CLI_ACTION_LINES] = "lines",
        [CLI_ACTION_VARIABLES] = "variables",
        [CLI_ACTION_INDEX] = "index",
    };
    g_autoptr(json_object) action = cli_json_string(actions[account->options->action]);
    printf("{\"version\":%d,\"action\":%s,\"ok\":%s,\"changed\":%s,\"events\":[", CLI_JSON_VERSION,
           cli_json_text(action), account->status ? "false" : "true", has_changed(account, events) ? "true" : "false");
    /* One at a time: as one tree, a million sites would take gigabytes. */
    for (size_t i = 0; events && i < cxxprobe_events_count(events); i++) {
        g_autoptr(json_object) event = event_object(cxxprobe_events_at(events, i));
        printf("%s%s", i ? "," : "", cli_json_text(event));
    }
    printf("],\"results\":%s,\"notes\":%s,\"errors\":%s}\n", cli_json_text(account->results),
           cli_json_text(account->notes), cli_json_text(account->errors));
}
