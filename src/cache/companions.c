#include "cache/companions.h"

/* Besides the debug file, this is what decides where companions are looked for. */
static char *describe_search(const CxpBinary *binary)
{
    const CxxprobeProgramOptions *options = cxp_binary_options(binary);
    return g_strjoin("\n", cxp_elf_file_path(cxp_binary_file(binary)), options->symfs ? options->symfs : "",
                     options->root ? options->root : "", NULL);
}

static void append(GString *description, const char *text)
{
    g_string_append_len(description, text, (gssize)strlen(text) + 1);
}

GString *cxp_companions_describe(const CxpBinary *binary, const CxpSplits *splits)
{
    GString *description = g_string_new(NULL);
    g_autofree char *search = describe_search(binary);
    if (g_hash_table_size(cxp_splits_paths(splits)))
        append(description, search);
    GHashTableIter each;
    gpointer path, stamp;
    for (g_hash_table_iter_init(&each, cxp_splits_paths(splits)); g_hash_table_iter_next(&each, &path, &stamp);) {
        append(description, path);
        append(description, stamp);
    }
    return description;
}

bool cxp_companions_are_unchanged(const CxpBinary *binary, CxpBytes description)
{
    if (!description.size)
        return true;
    CxpReader reader = cxp_reader_at(description, 0);
    g_autofree char *search = describe_search(binary);
    bool are_same = g_strcmp0(cxp_reader_string(&reader), search) == 0;
    while (are_same && cxp_reader_left(&reader)) {
        const char *path = cxp_reader_string(&reader), *stamp = cxp_reader_string(&reader);
        struct stat status;
        g_autofree char *now =
            !reader.failed && cxp_binary_stat_companion(binary, path, &status) ? cxp_file_stamp(&status) : NULL;
        are_same = !reader.failed && strcmp(stamp, now ? now : "") == 0;
    }
    return are_same;
}
