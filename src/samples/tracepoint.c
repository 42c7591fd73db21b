#include "samples/tracepoint.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum FieldKind {
    FIELD_NUMBER,
    FIELD_TEXT,     /* char NAME[N] */
    FIELD_LOCATION, /* 16 bits of offset and 16 of length, which tell where in the record a string is */
    FIELD_RELATIVE, /* the same, counted from the field's end */
} FieldKind;

typedef struct Field {
    FieldKind kind;
    uint32_t offset, size;
    uint32_t count; /* of an array's elements, else 1 */
    bool is_signed;
} Field;

/* Text, and then one value. */
typedef struct Piece {
    char *text;
    Field field;     /* one element. Its size is 0 in the last piece, which has no value */
    char conversion; /* printf's letter */
    bool pads_with_zeros, has_prefix;
    int width;
} Piece;

struct CxpTracepoint {
    GArray *pieces;
    bool has_returned;
};

/* A format while it is being read. */
typedef struct Format {
    GHashTable *fields; /* Field by name */
    GArray *listing;    /* Piece: NAME=VALUE for each field */
} Format;

static void piece_clear(void *piece)
{
    g_free(((Piece *)piece)->text);
}

static GArray *pieces_new(void)
{
    GArray *pieces = g_array_new(false, false, sizeof(Piece));
    g_array_set_clear_func(pieces, piece_clear);
    return pieces;
}

void cxp_tracepoint_free(CxpTracepoint *self)
{
    if (!self)
        return;
    g_array_unref(self->pieces);
    g_free(self);
}

bool cxp_tracepoint_has_returned(const CxpTracepoint *self)
{
    return self->has_returned;
}

static Field element_of(const Field *array, uint32_t index)
{
    uint32_t size = array->size / array->count;
    FieldKind kind = array->kind == FIELD_TEXT ? FIELD_NUMBER : array->kind;
    return (Field){kind, array->offset + index * size, size, 1, array->is_signed};
}

static void list_field(Format *format, const char *name, const Field *field, bool is_pointer)
{
    Piece piece = {
        .text = g_strdup_printf("%s%s=", format->listing->len ? " " : "", name),
        .field = *field,
        .conversion = (char)(field->kind != FIELD_NUMBER ? 's'
                             : is_pointer                ? 'p'
                             : field->is_signed          ? 'd'
                                                         : 'u'),
    };
    g_array_append_val(format->listing, piece);
}

/* A probe's arrays have no length, as in "s32 values[]", so it follows from the type's name. */
static uint64_t count_elements(const char *declaration, const char *bounds, uint32_t size)
{
    if (g_str_has_prefix(declaration, "__data_loc"))
        return size / sizeof(uint32_t);
    if (!bounds)
        return 1;
    uint64_t bits = g_ascii_strtoull(declaration + 1, NULL, 10);
    return bits >= 8 ? size / (bits / 8) : g_ascii_strtoull(bounds + 1, NULL, 10);
}

/* field:char comm[16];	offset:8;	size:16;	signed:0; */
static void read_field(Format *format, const char *line)
{
    char declaration[256];
    Field field = {.count = 1};
    int is_signed = 0;
    if (sscanf(line, " field:%255[^;]; offset:%5" SCNu32 "; size:%5" SCNu32 "; signed:%1d", declaration, &field.offset,
               &field.size, &is_signed) != 4 ||
        !field.size)
        return;
    field.is_signed = is_signed;
    char *space = strrchr(declaration, ' ');
    if (!space)
        return;
    char *name = space + 1;
    char *bounds = strchr(name, '[');
    uint64_t count = count_elements(declaration, bounds, field.size);
    field.count = (uint32_t)CLAMP(count, 1, field.size);
    if (bounds)
        *bounds = '\0';
    field.kind = g_str_has_prefix(declaration, "__data_loc")        ? FIELD_LOCATION
                 : g_str_has_prefix(declaration, "__rel_loc")       ? FIELD_RELATIVE
                 : bounds && g_str_has_prefix(declaration, "char ") ? FIELD_TEXT
                                                                    : FIELD_NUMBER;
    g_hash_table_insert(format->fields, g_strdup(name), g_memdup2(&field, sizeof field));
    if (!g_str_has_prefix(name, "common_"))
        list_field(format, name, &field, strchr(declaration, '*') != NULL);
}

/* Takes ", REC->NAME", ", REC->NAME[N]" or ", __get_str(NAME)" and the like from the start of *@text. */
static bool read_argument(const Format *format, const char **text, Field *field)
{
    static const char *const openings[] = {", REC->", ", ((unsigned long)(REC->", ", __get_str(", ", __get_rel_str("};
    const char *at = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (g_str_has_prefix(*text, openings[i]))
            at = *text + strlen(openings[i]);
    if (!at)
        return false;
    g_autofree char *name = g_strndup(at, strcspn(at, "[),"));
    const Field *found = g_hash_table_lookup(format->fields, name);
    if (!found)
        return false;
    *field = *found;
    at += strlen(name);
    if (*at == '[') {
        char *end = NULL;
        uint64_t index = g_ascii_strtoull(at + 1, &end, 10);
        if (*end != ']' || index >= found->count)
            return false;
        *field = element_of(found, (uint32_t)index);
        at = end + 1;
    }
    *text = at + strspn(at, ")");
    return true;
}

/* Takes what follows a % sign. */
static bool read_conversion(const char **text, Piece *piece)
{
    const char *at = *text;
    piece->has_prefix = *at == '#';
    at += piece->has_prefix;
    piece->pads_with_zeros = *at == '0';
    for (int digits = 0; digits < 3 && g_ascii_isdigit(*at); digits++)
        piece->width = piece->width * 10 + (*at++ - '0');
    at += strspn(at, "hlLz");
    piece->conversion = *at;
    if (!*at || !strchr("diuxcsp", *at) || (*at == 'p' && g_ascii_isalpha(at[1])))
        return false;
    *text = at + 1;
    return true;
}

static const char *closing_quote(const char *text)
{
    for (; *text && *text != '"'; text++)
        text += text[0] == '\\' && text[1];
    return *text ? text : NULL;
}

/* @text starts inside the quotes of: "n=%d s=\"%s\"", REC->n, __get_str(s)
 * NULL if it has more than plain conversions of plain fields. */
static GArray *read_print_format(const Format *format, const char *text)
{
    const char *end = closing_quote(text);
    if (!end)
        return NULL;
    const char *arguments = end + 1;
    g_autoptr(GArray) pieces = pieces_new();
    g_autoptr(GString) literal = g_string_new(NULL);
    while (text < end) {
        if (*text != '%' || text[1] == '%') {
            text += *text == '%' || *text == '\\';
            g_string_append_c(literal, *text++);
            continue;
        }
        text++;
        Piece piece = {0};
        if (!read_conversion(&text, &piece) || !read_argument(format, &arguments, &piece.field) ||
            (piece.conversion == 's') != (piece.field.kind != FIELD_NUMBER))
            return NULL;
        piece.text = g_strdup(literal->str);
        g_array_append_val(pieces, piece);
        g_string_truncate(literal, 0);
    }
    g_array_append_val(pieces, ((Piece){.text = g_strdup(literal->str)}));
    return *arguments ? NULL : g_steal_pointer(&pieces);
}

static void read_format(CxpReader bytes, GHashTable *by_id)
{
    g_autofree char *text = g_strndup((const char *)bytes.at, cxp_reader_left(&bytes));
    g_autoptr(GHashTable) fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) listing = pieces_new();
    Format format = {fields, listing};
    uint64_t id = 0;
    const char *print_format = "";
    for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
        if (g_str_has_prefix(line, "ID: "))
            id = g_ascii_strtoull(line + strlen("ID: "), NULL, 10);
        else if (g_str_has_prefix(line, "print fmt: \""))
            print_format = line + strlen("print fmt: \"");
        else
            read_field(&format, line);
    }
    GArray *pieces = read_print_format(&format, print_format);
    CxpTracepoint *tracepoint = g_new(CxpTracepoint, 1);
    *tracepoint =
        (CxpTracepoint){pieces ? pieces : g_array_ref(listing), g_hash_table_contains(fields, "__probe_ret_ip")};
    g_hash_table_insert(by_id, GSIZE_TO_POINTER(id), tracepoint);
}

static CxpReader take_file(CxpReader *data)
{
    return cxp_reader_slice(data, cxp_reader_u64(data));
}

static void read_formats(CxpReader *data, GHashTable *by_id)
{
    for (uint32_t count = cxp_reader_u32(data); count > 0 && !data->failed; count--) {
        CxpReader file = take_file(data);
        if (!file.failed)
            read_format(file, by_id);
    }
}

/* The layout is that of trace-cmd's files, version 6. */
bool cxp_tracepoints_read(CxpReader data, GHashTable *by_id)
{
    cxp_reader_string(&data);     /* the magic and the version */
    cxp_reader_take(&data, 6);    /* the byte order, the size of a long and that of a page */
    for (int i = 0; i < 2; i++) { /* header_page and header_event */
        cxp_reader_string(&data);
        take_file(&data);
    }
    read_formats(&data, by_id); /* ftrace's own */
    for (uint32_t groups = cxp_reader_u32(&data); groups > 0 && !data.failed; groups--) {
        cxp_reader_string(&data);
        read_formats(&data, by_id);
    }
    return !data.failed;
}

static void print_string(const Field *field, CxpBytes record, GString *out)
{
    CxpReader reader = cxp_reader_at(record, field->offset);
    size_t size = field->size;
    if (field->kind != FIELD_TEXT) {
        size_t offset = cxp_reader_u16(&reader);
        size = cxp_reader_u16(&reader);
        reader = cxp_reader_at(record, offset + (field->kind == FIELD_RELATIVE ? field->offset + field->size : 0));
    }
    const char *text = (const char *)cxp_reader_take(&reader, size);
    /* A string that the kernel could not read has no length, not even for its NUL. */
    if (text && size)
        g_string_append_len(out, text, (gssize)strnlen(text, size));
    else
        g_string_append(out, "(fault)");
}

static void print_number(const Piece *piece, Field field, CxpBytes record, GString *out)
{
    CxpReader reader = cxp_reader_at(record, field.offset);
    uint64_t value = cxp_reader_uint(&reader, MIN(field.size, sizeof(uint64_t)));
    if (reader.failed || field.size > sizeof value) {
        g_string_append_c(out, '?');
        return;
    }
    unsigned spare_bits = field.is_signed || field.size >= 4 ? 64 - 8 * field.size : 0;
    size_t start = out->len;
    if (piece->conversion == 'c')
        g_string_append_printf(out, value ? "%c" : "\\x%02x", (int)(uint8_t)value);
    else if (piece->conversion == 'd' || piece->conversion == 'i')
        g_string_append_printf(out, "%" PRId64, (int64_t)(value << spare_bits) >> spare_bits);
    else if (piece->conversion == 'u')
        g_string_append_printf(out, "%" PRIu64, value);
    else
        g_string_append_printf(out, "%s%" PRIx64, piece->has_prefix || piece->conversion == 'p' ? "0x" : "", value);
    bool pads_with_zeros = piece->pads_with_zeros && out->str[start] != '-' && !piece->has_prefix;
    while (out->len - start < (size_t)piece->width)
        g_string_insert_c(out, (gssize)start, pads_with_zeros ? '0' : ' ');
}

void cxp_tracepoint_print(const CxpTracepoint *self, CxpBytes record, GString *out)
{
    for (guint i = 0; i < self->pieces->len; i++) {
        const Piece *piece = &g_array_index(self->pieces, Piece, i);
        g_string_append(out, piece->text);
        if (piece->conversion == 's') {
            print_string(&piece->field, record, out);
            continue;
        }
        for (uint32_t index = 0; index < MIN(piece->field.count, record.size); index++) {
            g_string_append(out, index ? "," : "");
            print_number(piece, element_of(&piece->field, index), record, out);
        }
    }
}
