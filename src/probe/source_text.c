#include "probe/source_text.h"
#include "base/error.h"
#include "base/note.h"

enum {
    MAX_TAIL_LINES = 40 /* how far below a function's last code its closing brace is looked for */
};

/* Only a regular file will do: the debug info may as well name a device or a pipe. */
static bool is_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static char *find_file(const char *recorded_path, const char *source_dir, const char *root, struct stat *status)
{
    for (const char *rest = recorded_path; source_dir && rest; rest = strchr(rest + 1, '/')) {
        g_autofree char *path = g_build_filename(source_dir, rest, NULL);
        if (is_file(path, status))
            return g_steal_pointer(&path);
        if (!*rest)
            break;
    }
    if (source_dir)
        return NULL;
    g_autofree char *inside = root ? g_build_filename(root, recorded_path, NULL) : NULL;
    if (inside && is_file(inside, status))
        return g_steal_pointer(&inside);
    return is_file(recorded_path, status) ? g_strdup(recorded_path) : NULL;
}

/* Compilers take LF, CR LF and a lone CR each for the end of a line. */
static GPtrArray *split_lines(char *bytes, size_t size)
{
    GPtrArray *lines = g_ptr_array_new();
    char *end = bytes + size;
    for (char *at = g_str_has_prefix(bytes, "\xef\xbb\xbf") ? bytes + 3 : bytes; at < end;) {
        g_ptr_array_add(lines, at);
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        size_t length = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        *at = '\0';
        at += length;
    }
    return lines;
}

CxpSourceText *cxp_source_text_load(CxpProgram *program, const char *recorded_path, const char *source_dir,
                                    GError **error)
{
    const CxpBinary *binary = cxp_program_binary(program);
    struct stat status;
    g_autoptr(CxpSourceText) self = g_new0(CxpSourceText, 1);
    self->path = find_file(recorded_path, source_dir, cxp_binary_options(binary)->root, &status);
    if (!self->path) {
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT,
                      "Failed to find the source file %s%s%s. Give its folder with -s DIR.", recorded_path,
                      source_dir ? " under " : "", source_dir ? source_dir : "");
        return NULL;
    }
    if (status.st_size > CXP_MAX_SOURCE_BYTES) {
        cxp_error_set(error, CXXPROBE_ERROR_LIMIT, "%s: a source file may have at most %d MiB", self->path,
                      CXP_MAX_SOURCE_BYTES >> 20);
        return NULL;
    }
    /* Files in /proc have the size 0, and some never end. */
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (status.st_size && !g_file_get_contents(self->path, &self->bytes, &size, &cause)) {
        cxp_error_set(error, cause->code == G_FILE_ERROR_ACCES ? CXXPROBE_ERROR_PERMISSION : CXXPROBE_ERROR_SYSTEM,
                      "%s", cause->message);
        return NULL;
    }
    self->lines = size ? split_lines(self->bytes, size) : g_ptr_array_new();
    self->may_have_changed = !source_dir && status.st_mtime > cxp_elf_file_stat(cxp_binary_file(binary))->st_mtime;
    return g_steal_pointer(&self);
}

CxpSourceText *cxp_source_text_read(CxpProgram *program, const char *recorded_path, const char *source_dir,
                                    GError **error)
{
    CxpSourceText *self = cxp_source_text_load(program, recorded_path, source_dir, error);
    if (self && self->may_have_changed)
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING,
                 "%s is newer than the program, so its lines may have moved.", self->path);
    return self;
}

uint32_t cxp_source_text_closing_line(const CxpSourceText *text, uint32_t first, uint32_t last_coded)
{
    if (last_coded > text->lines->len || last_coded == first)
        return last_coded;
    size_t depth = strspn(text->lines->pdata[first - 1], " \t");
    for (uint32_t number = last_coded; number <= MIN(text->lines->len, last_coded + MAX_TAIL_LINES); number++) {
        const char *line = text->lines->pdata[number - 1];
        size_t indent = strspn(line, " \t");
        if (indent <= depth && line[indent] == '}')
            return number;
    }
    return last_coded;
}

void cxp_source_text_free(CxpSourceText *self)
{
    if (!self)
        return;
    g_clear_pointer(&self->lines, g_ptr_array_unref);
    g_free(self->bytes);
    g_free(self->path);
    g_free(self);
}
