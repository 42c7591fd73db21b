#include "elf/library_path.h"

#include "elf/root.h"

static bool is_library_suffix(const char *suffix)
{
    /* Until 2.34, glibc's files had names like libc-2.31.so. */
    if (suffix[0] == '-' && g_ascii_isdigit(suffix[1]))
        return strcmp(suffix + 1 + strspn(suffix + 1, "0123456789."), "so") == 0;
    return strcmp(suffix, ".so") == 0 || g_str_has_prefix(suffix, ".so.");
}

static bool is_stem(const char *file, const char *name)
{
    if (!g_str_has_prefix(file, name))
        return false;
    const char *suffix = file + strlen(name);
    return strstr(name, ".so") ? !*suffix || *suffix == '.' : is_library_suffix(suffix);
}

bool cxp_library_is_called(const char *file, const char *name)
{
    return is_stem(file, name) || (g_str_has_prefix(file, "lib") && is_stem(file + strlen("lib"), name));
}

/* Until 2.32, glibc put a table in an older format first. Offsets count from the newer table's header. */
static CxpBytes find_new_table(CxpBytes file)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    const uint8_t *start = file.size ? memmem(file.data, file.size, magic, strlen(magic)) : NULL;
    return start ? (CxpBytes){start, file.size - (size_t)(start - file.data)} : (CxpBytes){0};
}

GPtrArray *cxp_library_cache_read(const char *root)
{
    enum {
        COUNT_OFFSET = 20,
        HEADER_SIZE = 48
    };
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(CxpMapped) file = cxp_root_map(root, "/etc/ld.so.cache");
    CxpBytes table = file ? find_new_table(cxp_mapped_bytes(file)) : (CxpBytes){0};
    CxpReader header = cxp_reader_at(table, COUNT_OFFSET), entries = cxp_reader_at(table, HEADER_SIZE);
    for (uint32_t left = cxp_reader_u32(&header); left > 0 && !entries.failed; left--) {
        cxp_reader_u64(&entries); /* flags, name */
        CxpReader text = cxp_reader_at(table, cxp_reader_u32(&entries));
        cxp_reader_u32(&entries); /* kernel version */
        bool is_variant = cxp_reader_u64(&entries) != 0;
        text.end = text.at + MIN(cxp_reader_left(&text), PATH_MAX);
        const char *path = cxp_reader_string(&text);
        if (!entries.failed && !is_variant && *path == '/')
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

GStrv cxp_library_default_folders(unsigned machine)
{
    const char *debian = machine == EM_AARCH64 ? "aarch64-linux-gnu" : "x86_64-linux-gnu";
    g_autofree char *list = g_strdup_printf("/lib/%s:/usr/lib/%s:/lib64:/usr/lib64:/lib:/usr/lib", debian, debian);
    return g_strsplit(list, ":", -1);
}

const char *const *cxp_library_variants(unsigned machine G_GNUC_UNUSED)
{
    static const char *const variants[] = {"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2",
                                           "", NULL};
    unsigned level = 1;
#ifdef __x86_64__
    if (machine == EM_X86_64 && __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt"))
        level++;
    if (level == 2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma"))
        level++;
    if (level == 3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        level++;
#endif
    return variants + (4 - level);
}
