#include "site/source_text.h"
#include "base/error.h"
#include "base/note.h"

enum {
    MAX_SOURCE_BYTES = 64 << 20,
    MAX_READ_BYTES = 512 << 20, /* of the texts that answers rest on; further ones count as missing */
    MAX_TAIL_LINES = 40         /* how far below a function's last code its closing brace is looked for */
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

static bool has_md5(const char *bytes, size_t size, const uint8_t *expected)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, (const guchar *)bytes, (gssize)size);
    uint8_t md5[CXP_MD5_BYTES];
    g_checksum_get_digest(checksum, md5, &(gsize){sizeof md5});
    return memcmp(md5, expected, sizeof md5) == 0;
}

static const uint8_t *recorded_md5(CxpProgram *program, CxpSourceFile file)
{
    return file.unit ? cxp_lines_md5(cxp_program_lines(program), file.unit, file.path) : NULL;
}

static CxpSourceText *load(CxpProgram *program, CxpSourceFile file, GError **error)
{
    const CxpBinary *binary = cxp_program_binary(program);
    struct stat status;
    g_autoptr(CxpSourceText) self = g_new0(CxpSourceText, 1);
    self->path = find_file(file.path, file.dir, cxp_binary_options(binary)->root, &status);
    if (!self->path) {
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT,
                      "Failed to find the source file %s%s%s. Give its folder with -s DIR.", file.path,
                      file.dir ? " under " : "", file.dir ? file.dir : "");
        return NULL;
    }
    if (status.st_size > MAX_SOURCE_BYTES) {
        cxp_error_set(error, CXXPROBE_ERROR_LIMIT, "%s: a source file may have at most %d MiB", self->path,
                      MAX_SOURCE_BYTES >> 20);
        return NULL;
    }
    /* Files in /proc have the size 0, and some never end. */
    g_autoptr(GError) cause = NULL;
    if (status.st_size && !g_file_get_contents(self->path, &self->bytes, &self->size, &cause)) {
        cxp_error_set(error, cause->code == G_FILE_ERROR_ACCES ? CXXPROBE_ERROR_PERMISSION : CXXPROBE_ERROR_SYSTEM,
                      "%s", cause->message);
        return NULL;
    }
    /* A checkout is newer than the program even where it is the same, so -s has to be taken at its word. */
    const uint8_t *md5 = recorded_md5(program, file);
    if (md5 && !has_md5(self->bytes, self->size, md5))
        self->doubt = "is not the file that was compiled";
    else if (!md5 && !file.dir && status.st_mtime > cxp_elf_file_stat(cxp_binary_file(binary))->st_mtime)
        self->doubt = "is newer than the program";
    self->lines = self->size ? split_lines(self->bytes, self->size) : g_ptr_array_new();
    return g_steal_pointer(&self);
}

CxpSourceText *cxp_source_text_read(CxpProgram *program, CxpSourceFile file, GError **error)
{
    CxpSourceText *self = load(program, file, error);
    if (self && self->doubt)
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING, "%s %s, so its lines may have moved.",
                 self->path, self->doubt);
    return self;
}

typedef struct Trusted {
    GHashTable *texts; /* CxpSourceText or NULL, by all that names one */
    size_t bytes_read;
} Trusted;

static void *trusted_new(CxpProgram *program G_GNUC_UNUSED)
{
    Trusted *self = g_new0(Trusted, 1);
    self->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_source_text_free);
    return self;
}

static void trusted_free(void *self)
{
    g_hash_table_unref(((Trusted *)self)->texts);
    g_free(self);
}

static CxpSourceText *load_trusted(Trusted *trusted, CxpProgram *program, CxpSourceFile file)
{
    g_autoptr(CxpSourceText) text = trusted->bytes_read < MAX_READ_BYTES ? load(program, file, NULL) : NULL;
    if (text)
        trusted->bytes_read += text->size + text->lines->len * sizeof(char *);
    if (text && !text->doubt)
        return g_steal_pointer(&text);
    /* -s names the program's own sources, and not the system's headers. */
    return file.dir ? load_trusted(trusted, program, (CxpSourceFile){file.path, file.unit, NULL}) : NULL;
}

const CxpSourceText *cxp_source_text_trusted(CxpProgram *program, CxpSourceFile file)
{
    Trusted *trusted = cxp_program_attachment(program, trusted_new, trusted_free);
    const uint8_t *md5 = recorded_md5(program, file);
    g_autofree char *version = g_base64_encode(md5, md5 ? CXP_MD5_BYTES : 0);
    g_autofree char *key = g_strjoin("\n", version, file.path, file.dir, NULL);
    void *text = NULL;
    if (!g_hash_table_lookup_extended(trusted->texts, key, NULL, &text))
        g_hash_table_insert(trusted->texts, g_steal_pointer(&key), text = load_trusted(trusted, program, file));
    return text;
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
