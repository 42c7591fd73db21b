#include "value/field.h"
#include "base/error.h"
#include "base/kernel.h"
#include <elf.h>
#include <inttypes.h>

/* The smallest limits among the supported kernels. */
enum {
    MAX_FETCH_TEXT = 63, /* FETCH:TYPE */
    MAX_NESTED_LOADS = 8,
};

#define TRY_TRACE "`cxxprobe trace` can show it"

void cxp_field_free(CxpField *self)
{
    if (!self)
        return;
    g_free(self->name);
    g_free(self->fetch);
    g_free(self->type);
    g_free(self);
}

/* Takes over all three. */
static CxpField *field_of(char *name, char *fetch, char *type)
{
    CxpField *self = g_new(CxpField, 1);
    self->name = name;
    self->fetch = fetch;
    self->type = type;
    return self;
}

/* Fetches */

static const CxpArch *arch_of(const CxpProgram *program, GError **error)
{
    return cxp_arch_for(cxp_binary_machine(cxp_program_binary(program)), error);
}

const char *cxp_field_register_name(const CxpArch *arch, uint64_t number)
{
    if (number == CXP_REGISTER_PC)
        return arch->machine == EM_X86_64 ? "ip" : "pc";
    if (number == CXP_REGISTER_FLAGS)
        return arch->machine == EM_X86_64 ? "flags" : "pstate";
    return number < arch->register_count ? arch->registers[number].name : NULL;
}

bool cxp_field_find_register(const CxpArch *arch, const char *name, uint64_t *number)
{
    for (unsigned i = 0; i < arch->register_count + 2U; i++) {
        *number = i < arch->register_count ? i : i == arch->register_count ? CXP_REGISTER_PC : CXP_REGISTER_FLAGS;
        if (g_strcmp0(name, cxp_field_register_name(arch, *number)) == 0)
            return true;
    }
    return false;
}

typedef struct Writer {
    const CxpArch *arch;
    const CxpSite *site;
    bool has_fixed_addresses;
    GString *text;
    bool at_address; /* nothing is written yet: the fetch starts at the link-time address @offset */
    uint64_t offset; /* still to be added */
    unsigned loads;
} Writer;

/* These return what stands in the way, or NULL. */

static const char *write_start(Writer *self, CxpStep step)
{
    const char *name = cxp_field_register_name(self->arch, step.number);
    if (step.operation == CXP_OP_ADDRESS) {
        self->at_address = true;
        self->offset = step.number;
    } else if (step.operation == CXP_OP_CONSTANT) {
        g_string_printf(self->text, "\\%" PRId64, (int64_t)step.number);
    } else if (!name) {
        return "is in a floating-point or vector register, which a probe cannot read";
    } else if (self->site->kind == CXP_SITE_URETPROBE && step.number == self->arch->results[0]) {
        g_string_assign(self->text, "$retval");
    } else {
        g_string_printf(self->text, "%%%s", name);
    }
    return NULL;
}

/* Most kernels read the wrong place for @+N, so a variable is reached from the probe's own address. Only at a return
 * probe is that in no register. */
static void rebase_on_probe(Writer *self)
{
    g_string_printf(self->text, "%%%s", cxp_field_register_name(self->arch, CXP_REGISTER_PC));
    self->offset -= self->site->addr;
    self->at_address = false;
}

static const char *write_load(Writer *self)
{
    if (self->at_address && self->site->kind != CXP_SITE_URETPROBE)
        rebase_on_probe(self);
    int64_t offset = (int64_t)self->offset;
    if (self->at_address) {
        if (!cxp_kernel_running().reads_file_offsets)
            return "is at a fixed address, which the kernel's return probe reads wrongly before Linux 7.2. Probe the "
                   "function's last line instead";
        /* The kernel adds this to where the probe is, less the probe's file offset. */
        g_string_printf(self->text, "@+%" PRId64, (int64_t)(self->offset - self->site->addr + self->site->file_offset));
    } else if (offset == (int32_t)offset) {
        g_autofree char *start = g_strdup_printf("%+" PRId64 "(", offset);
        g_string_append_c(g_string_prepend(self->text, start), ')');
    } else {
        return "is more than 2 GiB from its pointer, which a definition cannot say; " TRY_TRACE;
    }
    self->at_address = false;
    self->offset = 0;
    return ++self->loads > MAX_NESTED_LOADS ? "is behind more pointers than the kernel follows; " TRY_TRACE : NULL;
}

static const char *write_fetch(Writer *self, const CxpFormula *formula, bool in_memory)
{
    static const char needs_arithmetic[] = "has to be computed here, and a definition can only load; " TRY_TRACE;
    const char *obstacle = write_start(self, cxp_formula_step(formula, 0));
    for (guint i = 1; i < formula->len && !obstacle; i++) {
        CxpStep step = cxp_formula_step(formula, i);
        if (step.operation == CXP_OP_OFFSET)
            self->offset += step.number;
        else
            obstacle = step.operation == CXP_OP_LOAD && step.number == 8 ? write_load(self) : needs_arithmetic;
    }
    if (obstacle || in_memory)
        return obstacle ? obstacle : write_load(self);
    if (self->at_address && self->has_fixed_addresses)
        g_string_printf(self->text, "\\%" PRId64, (int64_t)self->offset);
    else if (self->at_address || self->offset)
        return needs_arithmetic;
    return NULL;
}

/* Types */

static char *type_of(const CxpValue *value)
{
    GString *type = g_string_new(NULL);
    bool is_decimal = value->is_cast && value->kind == CXP_VALUE_UNSIGNED;
    if (value->kind == CXP_VALUE_STRING)
        g_string_assign(type, "string");
    else if (value->bit_size)
        g_string_printf(type, "b%u@%u/%u", value->bit_size, value->bit_offset, value->size * 8U);
    else if (value->is_cast && value->kind == CXP_VALUE_CHAR)
        g_string_assign(type, "char");
    else
        g_string_printf(type, "%c%u", value->is_signed ? 's' : is_decimal ? 'u' : 'x', value->size * 8U);
    if (value->count)
        g_string_append_printf(type, "[%" PRIu32 "]", value->count);
    return g_string_free(type, false);
}

static const char *obstacle_of_type(const CxpValue *value)
{
    if (value->kind == CXP_VALUE_COUNTED_STRING)
        return "need not end in a NUL, and the kernel would read on. Without :string, its length and first bytes are "
               "recorded; " TRY_TRACE " as text";
    if (value->bit_size && value->is_signed)
        return "is signed, and shares its register or its bytes with others. The kernel cuts bits out only without "
               "their sign: add :u for those; " TRY_TRACE " with its sign";
    return NULL;
}

CxpField *cxp_field_new(CxpProgram *program, const CxpSite *site, const CxpValue *value, GError **error)
{
    if (value->kind == CXP_VALUE_THREAD_NAME)
        return field_of(g_strdup(value->name), g_strdup("$comm"), g_strdup("string"));
    const CxpArch *arch = arch_of(program, error);
    if (!arch)
        return NULL;
    GElf_Ehdr header = {0};
    gelf_getehdr(cxp_elf_file_elf(cxp_binary_file(cxp_program_binary(program))), &header);
    g_autoptr(GString) fetch = g_string_new(NULL);
    Writer writer = {.arch = arch, .site = site, .has_fixed_addresses = header.e_type == ET_EXEC, .text = fetch};
    g_autofree char *type = type_of(value);
    const char *obstacle = write_fetch(&writer, value->formula, value->in_memory);
    if (!obstacle)
        obstacle = obstacle_of_type(value);
    if (!obstacle && fetch->len + 1 + strlen(type) > MAX_FETCH_TEXT)
        obstacle = "needs a longer fetch than the kernel takes; " TRY_TRACE;
    if (obstacle) {
        cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED, "'%s' %s", value->expression, obstacle);
        return NULL;
    }
    return field_of(g_strdup(value->name), g_strdup(fetch->str), g_steal_pointer(&type));
}

/* Lists of fields */

/* What the event's format says of the field: to the kernel, a bitfield is a plain unsigned number. */
static char *stored_type(const CxpField *field)
{
    return *field->type == 'b' ? g_strconcat("u", strchr(field->type, '/') + 1, NULL) : g_strdup(field->type);
}

static size_t stored_size(const CxpField *field)
{
    g_autofree char *type = stored_type(field);
    const char *count = strchr(type, '[');
    size_t size = g_str_has_prefix(type, "string") ? 4 : MAX(strtoul(type + 1, NULL, 10) / 8, 1);
    return size * (count ? strtoul(count + 1, NULL, 10) : 1);
}

bool cxp_fields_check_limits(const GPtrArray *fields, GError **error)
{
    size_t bytes = 0;
    for (guint i = 0; i < fields->len; i++)
        bytes += stored_size(fields->pdata[i]);
    size_t most_bytes = bytes ? cxp_kernel_running().max_field_bytes : 0;
    return (fields->len <= CXP_MAX_FIELDS && bytes <= most_bytes) ||
           cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                    "The arguments make %u fields of %zu bytes, and an event holds at most %d fields and %zu bytes. "
                    "Spread them over several events (EVENT=SPEC).",
                    fields->len, bytes, CXP_MAX_FIELDS, most_bytes);
}

GPtrArray *cxp_fields_new(CxpProgram *program, const CxpSite *site, const GPtrArray *values, GError **error)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_field_free);
    for (guint i = 0; i < values->len; i++) {
        const CxpValue *value = values->pdata[i];
        if (value->absence)
            continue;
        CxpField *field = cxp_field_new(program, site, value, error);
        if (!field)
            return NULL;
        g_ptr_array_add(fields, field);
    }
    return cxp_fields_check_limits(fields, error) ? g_steal_pointer(&fields) : NULL;
}

static char *layout_of(const CxpField *field)
{
    g_autofree char *type = stored_type(field);
    return g_strconcat(" ", field->name, ":", type, NULL);
}

char *cxp_fields_layout(const GPtrArray *fields)
{
    GString *layout = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        g_autofree char *part = layout_of(fields->pdata[i]);
        g_string_append(layout, part);
    }
    return g_string_free(layout, false);
}

/* One field of an event whose sites differ. */
typedef struct Column {
    char *layout, *name, *type;
    char *known_name; /* NULL if every site has the field */
    guint sites;
} Column;

static void column_free(gpointer data)
{
    Column *self = data;
    g_free(self->layout);
    g_free(self->name);
    g_free(self->type);
    g_free(self->known_name);
    g_free(self);
}

static gboolean column_has_layout(gconstpointer column, gconstpointer layout)
{
    return g_str_equal(((const Column *)column)->layout, layout);
}

static gboolean field_has_layout(gconstpointer field, gconstpointer layout)
{
    g_autofree char *own = layout_of(field);
    return g_str_equal(own, layout);
}

static void count_field(GPtrArray *columns, const CxpField *field, GHashTable *names)
{
    g_autofree char *layout = layout_of(field);
    guint index = columns->len;
    if (!g_ptr_array_find_with_equal_func(columns, layout, column_has_layout, &index)) {
        Column *column = g_new(Column, 1);
        *column = (Column){.layout = g_steal_pointer(&layout),
                           .name = cxp_value_name_claim(names, field->name),
                           .type = stored_type(field)};
        g_ptr_array_add(columns, column);
    }
    ((Column *)columns->pdata[index])->sites++;
}

/* It stops early if there are too many for an event. */
static GPtrArray *find_columns(const GPtrArray *lists)
{
    GPtrArray *columns = g_ptr_array_new_with_free_func(column_free);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < lists->len && columns->len <= CXP_MAX_FIELDS; i++) {
        const GPtrArray *fields = lists->pdata[i];
        for (guint k = 0; k < fields->len; k++)
            count_field(columns, fields->pdata[k], names);
    }
    for (guint i = 0; i < columns->len; i++) {
        Column *column = columns->pdata[i];
        g_autofree char *wish = g_strdup_printf("%.*s_known", CXP_MAX_VALUE_NAME - (int)strlen("_known"), column->name);
        if (column->sites < lists->len)
            column->known_name = cxp_value_name_claim(names, wish);
    }
    return columns;
}

static void fill_columns(GPtrArray *fields, const GPtrArray *columns)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_field_free);
    while (fields->len)
        g_ptr_array_add(own, g_ptr_array_steal_index(fields, 0));
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = columns->pdata[i];
        guint index = 0;
        bool is_known = g_ptr_array_find_with_equal_func(own, column->layout, field_has_layout, &index);
        bool needs_memory = strchr(column->type, '[') || g_str_equal(column->type, "string");
        CxpField *field = is_known ? g_ptr_array_steal_index(own, index)
                                   : field_of(NULL, g_strdup(needs_memory ? "+0(\\0)" : "\\0"), g_strdup(column->type));
        g_free(field->name);
        field->name = g_strdup(column->name);
        g_ptr_array_add(fields, field);
        if (column->known_name)
            g_ptr_array_add(fields,
                            field_of(g_strdup(column->known_name), g_strdup(is_known ? "\\1" : "\\0"), g_strdup("u8")));
    }
}

bool cxp_fields_unify(GPtrArray *lists, GError **error)
{
    g_autoptr(GPtrArray) columns = find_columns(lists);
    for (guint i = 0; i < lists->len; i++) {
        fill_columns(lists->pdata[i], columns);
        if (!cxp_fields_check_limits(lists->pdata[i], error))
            return false;
    }
    return true;
}

void cxp_fields_append(const GPtrArray *fields, GString *definition)
{
    gssize after_strings = (gssize)definition->len;
    for (guint i = 0; i < fields->len; i++) {
        const CxpField *field = fields->pdata[i];
        g_autofree char *text = g_strconcat(" ", field->name, "=", field->fetch, ":", field->type, NULL);
        bool goes_first = g_str_has_prefix(field->type, "string") && !cxp_kernel_running().keeps_strings_apart;
        g_string_insert(definition, goes_first ? after_strings : -1, text);
        after_strings += goes_first ? (gssize)strlen(text) : 0;
    }
}

/* Fields from elsewhere */

bool cxp_field_check(CxpProgram *program, const char *text, GError **error)
{
    static const char form[] = "(?(DEFINE)(?<source>%(?:[a-z0-9]+)|\\$retval|\\\\-?\\d{1,19}|(?&load))"
                               "(?<load>[+-]\\d{1,10}\\((?&source)\\)|@\\+-?\\d{1,19})"
                               "(?<number>[usx](?:8|16|32|64)|char)(?<count>\\[(?:[1-9]|[1-5]\\d|6[0-4])\\]))"
                               "\\A\\w+=(?:(?&source):(?:(?&number)|b[1-9]\\d?@\\d\\d?/(?:8|16|32|64))"
                               "|(?&load):(?:string|(?&number))(?&count)?|\\$comm:string)\\z";
    const CxpArch *arch = arch_of(program, error);
    if (!arch)
        return false;
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    uint64_t number = 0;
    const char *percent = strchr(text, '%');
    g_autofree char *reg = percent ? g_strndup(percent + 1, strcspn(percent + 1, "):")) : NULL;
    return (cxp_value_name_is_valid(name) && strlen(text) <= strlen(name) + 1 + MAX_FETCH_TEXT &&
            g_regex_match_simple(form, text, G_REGEX_RAW, 0) &&
            (!reg || cxp_field_find_register(arch, reg, &number))) ||
           cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "'%s' is no field of the form NAME=FETCH:TYPE for %s.", text,
                    arch->name);
}
