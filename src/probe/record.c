#include "probe/record.h"
#include "base/error.h"
#include "probe/event_name.h"
#include "site/spec.h"
#include <inttypes.h>

#define VERSION 1
#define NOTHING "-"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *magic_of(CxpRecordKind kind)
{
    return kind == CXP_RECORD_EXPORT ? "cxxprobe-export" : "cxxprobe-ledger";
}

/* Writing */

static void put_text(GString *out, const char *text)
{
    g_string_append_c(out, ' ');
    if (!text || !*text)
        g_string_append(out, NOTHING);
    else if (g_str_equal(text, NOTHING))
        g_string_append(out, "%2D");
    else
        g_string_append_uri_escaped(out, text, "/:,<>()*&+=[]{}@$;!?|^", false);
}

static void put_file(GString *out, const CxpEventFile *file, CxpRecordKind kind)
{
    g_string_append(out, "\nprogram");
    put_text(out, file->shown.build_id);
    put_text(out, kind == CXP_RECORD_EXPORT ? file->own_path : file->shown.path);
    if (kind == CXP_RECORD_EXPORT)
        return;
    put_text(out, file->listed_path);
    g_string_append_printf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, file->identity.device,
                           file->identity.inode, file->identity.size, file->identity.modified_ns);
}

static void put_event(GString *out, const CxxprobeEvent *event)
{
    g_string_append_printf(out, "\nevent %s %s %c", event->group, event->name, event->is_uretprobe ? 'r' : 'p');
    put_text(out, event->target);
    put_text(out, event->spec);
    put_text(out, event->arguments);
}

/* Only what has changed since the site @before is said again. */
static void put_site(GString *out, const CxxprobeSite *site, const CxxprobeSite *before, CxpRecordKind kind)
{
    if (site->file != before->file)
        put_file(out, cxp_site_file(site), kind);
    if (!before->file || g_strcmp0(site->signature, before->signature) || g_strcmp0(site->function, before->function) ||
        g_strcmp0(site->source, before->source) || site->line != before->line ||
        !g_str_equal(site->place, before->place)) {
        g_string_append(out, "\npoint");
        put_text(out, site->function);
        put_text(out, site->signature);
        put_text(out, site->place);
        put_text(out, site->source);
        g_string_append_printf(out, " %" PRIu32, site->line);
    }
    g_string_append_printf(out, "\nsite 0x%" PRIx64 " 0x%" PRIx64 " 0x%" PRIx64 "%s%s", site->file_offset,
                           site->semaphore_offset, site->address, *site->arguments ? " " : "", site->arguments);
    if (site->host) {
        g_string_append(out, "\ninlined");
        put_text(out, site->host);
        put_text(out, site->call_source);
        g_string_append_printf(out, " %" PRIu32, site->call_line);
    }
}

GString *cxp_record_write(const GPtrArray *events, CxpRecordKind kind)
{
    static const CxxprobeSite none;
    const CxxprobeSite *before = &none;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s %d", magic_of(kind), VERSION);
    for (guint i = 0; i < events->len; i++) {
        const CxxprobeEvent *event = events->pdata[i];
        put_event(out, event);
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; before = site++)
            put_site(out, site, before, kind);
    }
    return g_string_append(out, "\nend\n");
}

/* Reading. Words are cut in place, since a listing reads thousands of these lines. */

typedef struct Parser {
    CxpEvents *events;
    CxpRecordKind kind;
    GHashTable *files; /* a program line -> its CxpEventFile */
    GHashTable *names;
    CxpEvent *event;
    CxxprobeSite site; /* what program and point lines have said */
    char *rest;        /* of the line */
    const char *fault; /* the first thing that was wrong with it */
    bool has_begun, has_ended, has_unused_program;
} Parser;

static void refuse(Parser *self, const char *fault)
{
    if (!self->fault)
        self->fault = fault;
}

static const char *take_word(Parser *self)
{
    char *word = self->rest;
    while (*self->rest && *self->rest != ' ' && *self->rest != '\t')
        self->rest++;
    if (self->rest == word)
        refuse(self, "a word is missing");
    while (*self->rest == ' ' || *self->rest == '\t')
        *self->rest++ = '\0';
    return word;
}

static const char *take_text(Parser *self)
{
    const char *word = take_word(self);
    if (!strchr(word, '%'))
        return g_str_equal(word, NOTHING) ? NULL : word;
    g_autofree char *text = g_uri_unescape_string(word, NULL);
    if (!text)
        refuse(self, "a %-escape is not valid");
    return text ? g_string_chunk_insert(self->events->strings, text) : NULL;
}

static uint64_t take_number(Parser *self, uint64_t max)
{
    const char *word = take_word(self);
    bool is_hex = word[0] == '0' && word[1] == 'x';
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(is_hex ? word + 2 : word, is_hex ? 16 : 10, 0, max, &number, NULL))
        refuse(self, "a number is not valid");
    return number;
}

static void finish_program(Parser *self)
{
    if (self->has_unused_program)
        refuse(self, "the program before this line has no site");
}

static void read_program(Parser *self)
{
    finish_program(self);
    self->has_unused_program = true;
    CxpEventFile *file = g_hash_table_lookup(self->files, self->rest);
    if (file) {
        self->rest += strlen(self->rest);
        self->site.file = &file->shown;
        return;
    }
    file = cxp_events_add_file(self->events);
    g_hash_table_insert(self->files, g_strdup(self->rest), file);
    self->site.file = &file->shown;
    file->shown.build_id = take_text(self);
    file->own_path = file->shown.path = take_text(self);
    if (!file->shown.path || !g_path_is_absolute(file->shown.path))
        refuse(self, "the program's path is not absolute");
    if (self->kind == CXP_RECORD_EXPORT) {
        if (!file->shown.build_id)
            refuse(self, "the program has no build id");
        return;
    }
    file->listed_path = take_text(self);
    file->identity.device = take_number(self, UINT64_MAX);
    file->identity.inode = take_number(self, UINT64_MAX);
    file->identity.size = take_number(self, UINT64_MAX);
    file->identity.modified_ns = take_number(self, UINT64_MAX);
}

static void finish_event(Parser *self)
{
    if (self->event && !self->event->shown.site_count)
        refuse(self, "the event before this line has no site");
}

static CxpNaming naming_of(const char *text)
{
    g_autoptr(CxpSpec) spec = cxp_spec_parse(text, NULL);
    return spec && !spec->event ? CXP_NAMED_BY_POINT : CXP_NAMED_OUTRIGHT;
}

static void read_event(Parser *self)
{
    finish_event(self);
    self->event = cxp_events_add(self->events);
    CxxprobeEvent *event = &self->event->shown;
    event->group = take_word(self);
    event->name = take_word(self);
    const char *type = take_word(self);
    event->is_uretprobe = g_str_equal(type, "r");
    event->target = take_text(self);
    event->spec = take_text(self);
    event->arguments = take_text(self);
    if (!cxp_event_name_is_valid(event->group) || !cxp_event_name_is_valid(event->name))
        refuse(self, "the group or the name is not valid");
    if (!event->is_uretprobe && !g_str_equal(type, "p"))
        refuse(self, "the type is neither p nor r");
    if (!event->target || !event->spec)
        refuse(self, "the target or the spec is missing");
    else if (self->kind == CXP_RECORD_EXPORT)
        self->event->naming = naming_of(event->spec);
    if (!g_hash_table_add(self->names, self->event))
        refuse(self, "an earlier event has this name");
}

static void read_point(Parser *self)
{
    self->site.function = take_text(self);
    self->site.signature = take_text(self);
    const char *place = take_text(self);
    self->site.place = place ? place : "";
    self->site.source = take_text(self);
    self->site.line = (uint32_t)take_number(self, UINT32_MAX);
}

/* The rest of the line, with one space between words. */
static const char *take_arguments(Parser *self)
{
    char *arguments = self->rest, *end = arguments;
    for (; *self->rest; self->rest++) {
        if (g_ascii_isgraph(*self->rest) && *self->rest != '#')
            *end++ = *self->rest;
        else if (*self->rest != ' ' && *self->rest != '\t')
            refuse(self, "an argument holds a character that no fetch has");
        else if (end[-1] != ' ')
            *end++ = ' ';
    }
    *end = '\0';
    return arguments;
}

static void read_site(Parser *self)
{
    self->site.file_offset = take_number(self, INT64_MAX);
    self->site.semaphore_offset = take_number(self, INT64_MAX);
    self->site.address = take_number(self, UINT64_MAX);
    self->site.arguments = take_arguments(self);
    self->has_unused_program = false;
    if (self->event && self->site.file)
        cxp_event_add_site(self->event, &self->site);
    else
        refuse(self, "a site needs an event and a program before it");
}

static void read_inlined(Parser *self)
{
    if (!self->event || !self->event->sites->len) {
        refuse(self, "there is no site before it");
        return;
    }
    CxxprobeSite *site = &g_array_index(self->event->sites, CxxprobeSite, self->event->sites->len - 1);
    site->host = take_text(self);
    site->call_source = take_text(self);
    site->call_line = (uint32_t)take_number(self, UINT32_MAX);
}

static void read_line(Parser *self)
{
    const char *keyword = take_word(self);
    if (self->has_ended) {
        refuse(self, "there is more after the end");
    } else if (!self->has_begun) {
        self->has_begun = true;
        if (!g_str_equal(keyword, magic_of(self->kind)))
            refuse(self, "this is not a file that --export wrote (--from takes a file of specs)");
        else if (take_number(self, UINT64_MAX) != VERSION)
            refuse(self, "this cxxprobe reads only version " G_STRINGIFY(VERSION) " of the format");
    } else if (g_str_equal(keyword, "site")) {
        read_site(self);
    } else if (g_str_equal(keyword, "inlined")) {
        read_inlined(self);
    } else if (g_str_equal(keyword, "point")) {
        read_point(self);
    } else if (g_str_equal(keyword, "event")) {
        read_event(self);
    } else if (g_str_equal(keyword, "program")) {
        read_program(self);
    } else if (g_str_equal(keyword, "end")) {
        finish_event(self);
        finish_program(self);
        self->has_ended = true;
    } else {
        refuse(self, "its first word is not known");
    }
    if (*self->rest)
        refuse(self, "it has too many words");
}

/* Like strsep(), for lines that end in LF, CR LF or CR. */
static char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");
    *text = *end ? end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1) : NULL;
    *end = '\0';
    return line;
}

CxpEvents *cxp_record_read(char *text, size_t length, CxpRecordKind kind, GError **error)
{
    g_autoptr(CxpEvents) events = cxp_events_new();
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = cxp_event_set_new(NULL);
    events->text = text;
    Parser parser = {events, kind, files, names, .site.place = ""};
    if (memchr(text, '\0', length))
        refuse(&parser, "the file is not plain text (if it is UTF-16, save it as UTF-8)");
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);

    size_t line_number = 0;
    while (text && !parser.fault) {
        line_number++;
        parser.rest = g_strstrip(take_line(&text));
        if (*parser.rest && *parser.rest != '#')
            read_line(&parser);
    }
    if (!parser.has_ended)
        refuse(&parser, "the file is cut short");
    if (parser.fault) {
        cxp_error_set(error, CXXPROBE_ERROR_MALFORMED, "line %zu: %s.", MAX(line_number, 1), parser.fault);
        return NULL;
    }
    return g_steal_pointer(&events);
}
