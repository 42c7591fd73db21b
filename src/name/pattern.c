#include "name/pattern.h"
#include "base/error.h"
#include "name/compare.h"
#include "name/demangle.h"
#include "name/glob.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "name/variant.h"

/* A shorter last part is in too many symbols to be the best text to search for. */
#define GOOD_CLUE_BYTES 5

#define MAX_OTHER_CLUES 16

#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

struct CxpPattern {
    char *text;
    bool is_mangled;  /* and so compared only as it stands */
    bool has_outline; /* otherwise it is no C++ name, and only text */
    CxpOutline outline;
    bool is_glob;
    bool is_text_glob;      /* its stars may stand for any text, :: and brackets too */
    bool is_one_word;       /* with no scopes */
    char *clue;             /* what a matching symbol contains; NULL if nothing is certain */
    GPtrArray *other_clues; /* more of that, for a mangled symbol; NULL without an outline */
    bool has_key, has_class_key;
    uint32_t key, class_key;
    GHashTable *members; /* if it is a set of names */
};

uint32_t cxp_name_key(const char *name)
{
    static const bool ends_key[256] = {['\0'] = true, ['<'] = true, ['['] = true, ['{'] = true,
                                       ['('] = true,  [' '] = true, ['.'] = true, ['"'] = true};
    uint32_t key = FNV_BASIS;
    const unsigned char *c = (const unsigned char *)name;
    for (; !ends_key[*c]; c++)
        key = (key ^ *c) * FNV_PRIME;
    /* One more character tells (), [] and < apart. It leaves one key for all conversions, whose types each compiler
     * spells in its own way. */
    bool is_operator = (const char *)c - name == sizeof "operator" - 1 && g_str_has_prefix(name, "operator");
    return is_operator ? (key ^ *c) * FNV_PRIME : key;
}

static bool is_unnamed_class(const CxpPart *part)
{
    return part->kind == CXP_PART_UNNAMED || cxp_slice_starts_with(part->word, "$_") ||
           cxp_slice_starts_with(part->word, "._anon_");
}

/* The demangler names a lambda's constructor and destructor after whichever word it read last. */
static bool has_made_up_name(const CxpOutline *outline)
{
    const CxpPart *owner = cxp_outline_owner(outline);
    return owner && cxp_outline_last(outline)->kind == CXP_PART_WORD && is_unnamed_class(owner);
}

static uint32_t key_of_part(const CxpPart *part)
{
    bool is_sign = part->kind == CXP_PART_OPERATOR && !g_ascii_isalpha(part->operation->symbol[0]);
    g_autofree char *word =
        is_sign ? g_strconcat("operator", part->operation->symbol, NULL) : cxp_slice_copy(part->word);
    return cxp_name_key(word);
}

static bool is_plain_word(const CxpPart *part)
{
    return part && part->kind == CXP_PART_WORD && !cxp_part_is_glob(part);
}

static void set_keys(CxpPattern *self, const CxpOutline *outline)
{
    const CxpPart *last = cxp_outline_last(outline), *owner = cxp_outline_owner(outline);
    self->has_key = !cxp_part_is_glob(last) && !has_made_up_name(outline);
    self->key = key_of_part(last);
    self->has_class_key = is_plain_word(last) && is_plain_word(owner);
    self->class_key = owner ? key_of_part(owner) : 0;
}

static CxpSlice clue_of_part(const CxpPart *part)
{
    if (part->kind == CXP_PART_OPERATOR && part->operation->code)
        return cxp_slice(part->operation->code);
    if (part->kind != CXP_PART_WORD || cxp_part_is_alias(part))
        return (CxpSlice){0};
    return cxp_demangle_clue(part->word);
}

static CxpSlice clue_of_outline(const CxpOutline *outline)
{
    CxpSlice best = clue_of_part(cxp_outline_last(outline));
    if (cxp_slice_length(best) >= GOOD_CLUE_BYTES)
        return best;
    for (guint i = 0; i < outline->parts->len; i++) {
        CxpSlice clue = clue_of_part(cxp_outline_part(outline, i));
        if (cxp_slice_length(clue) > cxp_slice_length(best))
            best = clue;
    }
    return best;
}

/* No symbol need contain a typedef such as size_t, a number, a crate's [hash] or LLVM's 'lambda0'. */
static void add_clues_in(GPtrArray *clues, CxpSlice text)
{
    while (text.at < text.end && clues->len < MAX_OTHER_CLUES) {
        CxpSlice word = cxp_slice_word(text), clue = cxp_demangle_clue(word);
        text.at = MAX(word.end, text.at + 1);
        if (cxp_char_in(cxp_slice_peek(text, 0), "']") || cxp_slice_length(clue) < GOOD_CLUE_BYTES ||
            !cxp_slice_equal(clue, word) || cxp_slice_is((CxpSlice){word.end - 2, word.end}, "_t"))
            continue;
        g_autofree char *copy = cxp_slice_copy(clue);
        if (!g_ptr_array_find_with_equal_func(clues, copy, g_str_equal, NULL))
            g_ptr_array_add(clues, g_steal_pointer(&copy));
    }
}

/* A template's instantiations share their last part, and differ in the names among their arguments. */
static GPtrArray *other_clues_of(const CxpOutline *outline)
{
    GPtrArray *clues = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < outline->parts->len; i++) {
        const CxpPart *part = cxp_outline_part(outline, i);
        if (is_plain_word(part))
            add_clues_in(clues, part->word);
        add_clues_in(clues, part->arguments);
    }
    return clues;
}

static bool has_wildcard_item(CxpSlice list)
{
    for (const char *star = list.at; star && (star = memchr(star, '*', (size_t)(list.end - star))); star++) {
        CxpSlice before = cxp_slice_trim((CxpSlice){list.at, star});
        CxpSlice after = cxp_slice_trim((CxpSlice){star + 1, list.end});
        if ((before.at == before.end || cxp_char_in(before.end[-1], ",<")) &&
            (after.at == after.end || cxp_char_in(*after.at, ",>")))
            return true;
    }
    return false;
}

static void study_outline(CxpPattern *self)
{
    const CxpOutline *outline = &self->outline;
    bool has_lists = false;
    for (guint i = 0; i < outline->parts->len; i++) {
        const CxpPart *part = cxp_outline_part(outline, i);
        self->is_text_glob |= cxp_part_is_glob(part);
        self->is_glob |=
            self->is_text_glob || has_wildcard_item(part->arguments) || has_wildcard_item(part->parameters);
        has_lists |= part->arguments.at || part->parameters.at || part->kind == CXP_PART_CONVERSION;
    }
    /* In a list, a star is a pointer. */
    self->is_text_glob &= !has_lists;
    self->is_one_word = outline->parts->len == 1 && !outline->is_rooted && !outline->special;
    set_keys(self, outline);
    self->clue = cxp_slice_copy(clue_of_outline(outline));
    self->other_clues = other_clues_of(outline);
}

static void study_mangled(CxpPattern *self, const char *demangled)
{
    g_auto(CxpOutline) outline = {0};
    self->is_mangled = true;
    if (cxp_outline_read(&outline, demangled))
        set_keys(self, &outline);
    self->clue = g_strndup(self->text, strcspn(self->text, "@"));
}

static bool study_text(CxpPattern *self, GError **error)
{
    self->is_glob = self->is_text_glob = cxp_glob_is_wild(self->text);
    self->clue = cxp_slice_copy(cxp_demangle_clue(cxp_slice(self->text)));
    CxpSlice rest = cxp_slice(self->text);
    while (!self->is_glob && cxp_skip_token(&rest))
        continue;
    if (!self->is_glob && rest.at != rest.end)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "The name '%.200s' has a bracket that is never closed.",
                        self->text);
    return true;
}

/* In "*operator()" the brackets are the operator's, not a parameter list. */
static bool ends_in_glob_of_operator(const CxpOutline *outline)
{
    const CxpPart *last = cxp_outline_last(outline);
    g_autofree char *word = cxp_slice_copy(last->word);
    return cxp_part_is_glob(last) && last->parameters.at && g_str_has_suffix(word, "operator");
}

static bool study(CxpPattern *self, GError **error)
{
    if (cxp_symbol_is_mangled(self->text) && !cxp_glob_is_wild(self->text)) {
        g_autofree char *demangled = cxp_demangle(self->text, CXP_NAME_SHORT);
        /* A C function may be called _Zero. */
        if (demangled) {
            study_mangled(self, demangled);
            return true;
        }
    }
    self->has_outline = cxp_outline_read(&self->outline, self->text) && !ends_in_glob_of_operator(&self->outline);
    if (!self->has_outline)
        return study_text(self, error);
    study_outline(self);
    self->has_key &= !cxp_symbol_is_mangled(self->text);
    return true;
}

static bool check_length(const char *text, GError **error)
{
    if (strlen(text) > CXP_MAX_PATTERN_BYTES)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "The name '%.40s...' is longer than %d bytes.", text,
                        CXP_MAX_PATTERN_BYTES);
    return true;
}

CxpPattern *cxp_pattern_new(const char *text, GError **error)
{
    g_autoptr(CxpPattern) self = g_new0(CxpPattern, 1);
    self->text = g_strstrip(g_strdup(text));
    if (!*self->text) {
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "The function's name is missing.");
        return NULL;
    }
    if (!check_length(self->text, error) || !study(self, error))
        return NULL;
    bool has_glob_part = self->is_text_glob;
    for (guint i = 0; self->has_outline && i < self->outline.parts->len; i++)
        has_glob_part |= cxp_part_is_glob(cxp_outline_part(&self->outline, i));
    if (has_glob_part && !cxp_glob_check(self->text, error))
        return NULL;
    if (self->clue && !*self->clue)
        g_clear_pointer(&self->clue, g_free);
    return g_steal_pointer(&self);
}

CxpPattern *cxp_pattern_new_set(const GPtrArray *names)
{
    CxpPattern *self = g_new0(CxpPattern, 1);
    self->is_glob = true;
    self->members = g_hash_table_new(g_str_hash, g_str_equal);
    /* Answers are remembered by a pattern's text. */
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < names->len; i++)
        if (g_hash_table_add(self->members, names->pdata[i]))
            g_checksum_update(sum, names->pdata[i], (gssize)strlen(names->pdata[i]) + 1);
    self->text = g_strdup_printf("{set %s}", g_checksum_get_string(sum));
    return self;
}

void cxp_pattern_free(CxpPattern *self)
{
    if (!self)
        return;
    g_clear_pointer(&self->members, g_hash_table_unref);
    cxp_outline_clear(&self->outline);
    g_clear_pointer(&self->other_clues, g_ptr_array_unref);
    g_free(self->clue);
    g_free(self->text);
    g_free(self);
}

const char *cxp_pattern_text(const CxpPattern *self)
{
    return self->text;
}

bool cxp_pattern_is_glob(const CxpPattern *self)
{
    return self->is_glob;
}

bool cxp_pattern_has_brackets(const CxpPattern *self)
{
    return self->has_outline && !self->is_glob && strpbrk(self->text, "<({");
}

bool cxp_pattern_is_one_word(const CxpPattern *self)
{
    const CxpPart *last = self->is_one_word ? cxp_outline_last(&self->outline) : NULL;
    return last && !last->parameters.at && !last->qualifiers;
}

bool cxp_pattern_is_broad(const CxpPattern *self)
{
    return !self->has_key && !self->clue && !self->members;
}

bool cxp_pattern_wants_thunks(const CxpPattern *self)
{
    return cxp_symbol_role(self->text) == CXP_ROLE_THUNK ||
           (self->has_outline && self->outline.special && strstr(self->outline.special, "thunk"));
}

bool cxp_pattern_key(const CxpPattern *self, uint32_t *key)
{
    *key = self->key;
    return self->has_key;
}

bool cxp_pattern_class_key(const CxpPattern *self, uint32_t *key)
{
    *key = self->class_key;
    return self->has_class_key;
}

const char *cxp_pattern_symbol_text(const CxpPattern *self)
{
    return self->clue;
}

static bool has_clue(const CxpPattern *self, const char *text)
{
    return text && (!self->clue || strstr(text, self->clue));
}

bool cxp_pattern_may_match_symbol(const CxpPattern *self, const char *symbol)
{
    for (guint i = 0; self->other_clues && i < self->other_clues->len; i++)
        if (!strstr(symbol, self->other_clues->pdata[i]))
            return false;
    return has_clue(self, symbol);
}

static bool has_member(const CxpPattern *self, const char *symbol)
{
    size_t length = cxp_symbol_stem_length(symbol);
    g_autofree char *stem = symbol[length] ? g_strndup(symbol, length) : NULL;
    return g_hash_table_contains(self->members, stem ? stem : symbol);
}

bool cxp_pattern_may_match(const CxpPattern *self, const char *name, const char *linkage)
{
    if (self->members)
        return (linkage && has_member(self, linkage)) ||
               (name && !(linkage && cxp_symbol_is_mangled(linkage)) && has_member(self, name));
    if (has_clue(self, linkage) || (!self->is_mangled && has_clue(self, name)))
        return true;
    return cxp_pattern_may_match_unseen(self, linkage);
}

/* Without a mangled name, the scopes are unknown, and the clue may be among them. */
bool cxp_pattern_may_match_unseen(const CxpPattern *self, const char *linkage)
{
    return self->has_outline && !self->is_one_word && !(linkage && cxp_symbol_is_mangled(linkage));
}

static bool matches_text(const CxpPattern *self, CxpSlice text)
{
    CxpSlice own = cxp_slice(self->text);
    return cxp_slice_equal(own, text) || (self->is_text_glob && cxp_glob_matches_slice(own, text));
}

/* Tries a glob on the name from each of its parts on, with its template arguments and without. */
static bool glob_matches_path(const CxpPattern *self, const CxpOutline *actual, const char *const *inline_namespaces)
{
    if (actual->special != (self->has_outline ? self->outline.special : NULL))
        return false;
    CxpSlice glob = self->has_outline ? self->outline.path : cxp_slice(self->text);
    /* A leading star can stand for the outer scopes as well. */
    bool only_whole = *glob.at == '*' || self->is_one_word || (self->has_outline && self->outline.is_rooted);
    g_autoptr(GString) bare = g_string_new(NULL);
    for (guint i = actual->parts->len; i-- > 0;) {
        const CxpPart *part = cxp_outline_part(actual, i);
        if (bare->len == 0 || !cxp_part_is_optional(part, inline_namespaces)) {
            g_string_prepend(bare, bare->len > 0 ? "::" : "");
            g_string_prepend_len(bare, part->word.at, (gssize)cxp_slice_length(part->word));
        }
        if (only_whole && i > 0)
            continue;
        if (cxp_glob_matches_slice(glob, (CxpSlice){i > 0 ? part->word.at : actual->path.at, actual->path.end}) ||
            cxp_glob_matches_slice(glob, cxp_slice(bare->str)))
            return true;
    }
    return false;
}

static bool matches_outline(const CxpPattern *self, const CxpOutline *actual, const char *const *inline_namespaces)
{
    return self->has_outline && cxp_outline_matches(&self->outline, actual, inline_namespaces, NULL);
}

static bool matches_readable(const CxpPattern *self, const char *name, const char *const *inline_namespaces)
{
    g_auto(CxpOutline) actual = {0};
    if (!cxp_outline_read(&actual, name))
        return matches_text(self, cxp_slice(name));
    if (!self->has_outline && !actual.special && matches_text(self, cxp_slice(name)))
        return true;
    return matches_outline(self, &actual, inline_namespaces) ||
           (self->is_text_glob && glob_matches_path(self, &actual, inline_namespaces));
}

/* An inherited constructor is Derived::Base to GNU's demangler, and Derived::Derived to LLVM's and to people. */
static bool matches_as_own_constructor(const CxpPattern *self, const char *name, const char *const *inline_namespaces)
{
    g_auto(CxpOutline) actual = {0};
    if (!cxp_outline_read(&actual, name) || !cxp_outline_owner(&actual))
        return false;
    g_array_index(actual.parts, CxpPart, actual.parts->len - 1).word = cxp_outline_owner(&actual)->word;
    return matches_outline(self, &actual, inline_namespaces);
}

static bool matches_demangled(const CxpPattern *self, const char *symbol, CxpNameStyle style,
                              const char *const *inline_namespaces)
{
    g_autofree char *name = cxp_demangle(symbol, style);
    return name && (matches_readable(self, name, inline_namespaces) ||
                    (cxp_symbol_is_inherited(symbol) && matches_as_own_constructor(self, name, inline_namespaces)));
}

static bool symbol_matches(const CxpPattern *self, const char *symbol, const char *const *inline_namespaces)
{
    if (self->members)
        return has_member(self, symbol);
    if (!cxp_pattern_may_match_symbol(self, symbol))
        return false;
    CxpSlice stem = {symbol, symbol + cxp_symbol_stem_length(symbol)};
    if (matches_text(self, stem) || (*stem.end && matches_text(self, cxp_slice(symbol))))
        return true;
    if (self->is_mangled)
        return false;
    if (!cxp_symbol_is_mangled(symbol)) {
        /* ::open is the C function too. */
        g_autofree char *name = cxp_slice_copy(stem);
        return self->has_outline && self->outline.is_rooted && matches_readable(self, name, NULL);
    }
    if (!self->has_outline)
        return matches_demangled(self, symbol, CXP_NAME_SHORT, NULL) ||
               matches_demangled(self, symbol, CXP_NAME_SIGNATURE, NULL) ||
               matches_demangled(self, symbol, CXP_NAME_FULL, NULL);
    CxpSlice hash = self->outline.hash;
    if (hash.at && !memmem(symbol, strlen(symbol), hash.at, cxp_slice_length(hash)))
        return false;
    const CxpPart *last = cxp_outline_last(&self->outline);
    bool needs_parameters = last->parameters.at || last->qualifiers;
    return matches_demangled(self, symbol, needs_parameters ? CXP_NAME_SIGNATURE : CXP_NAME_SHORT, inline_namespaces);
}

bool cxp_pattern_matches_symbol(const CxpPattern *self, const char *symbol)
{
    return symbol_matches(self, symbol, NULL);
}

bool cxp_pattern_matches_name(const CxpPattern *self, const char *name)
{
    if (self->members)
        return has_member(self, name);
    if (matches_text(self, cxp_slice(name)) && (self->is_one_word || !self->has_outline))
        return true;
    return self->is_one_word && matches_readable(self, name, NULL);
}

bool cxp_pattern_matches_inline(const CxpPattern *self, const char *signature, const char *const *inline_namespaces)
{
    if (cxp_symbol_is_mangled(signature))
        return symbol_matches(self, signature, inline_namespaces);
    if (self->is_mangled || (self->has_outline && self->outline.hash.at))
        return false;
    if (!self->is_one_word)
        return matches_readable(self, signature, inline_namespaces);
    /* cxp_pattern_may_match() has judged such a pattern without the scopes, so they must not count here either. */
    g_auto(CxpOutline) actual = {0};
    return cxp_outline_read(&actual, signature) && matches_outline(self, &actual, inline_namespaces);
}

bool cxp_pattern_matches_signature(const CxpPattern *self, const char *signature)
{
    return cxp_pattern_matches_inline(self, signature, NULL);
}

bool cxp_pattern_may_hide(const CxpPattern *self)
{
    return cxp_pattern_has_brackets(self) || (self->has_outline && !self->is_glob && self->outline.is_rooted);
}

/* False if it is not known, as for a function that matched under another symbol. */
static bool slack_of(const CxpPattern *self, const char *signature, unsigned *slack)
{
    g_auto(CxpOutline) actual = {0};
    if (!cxp_outline_read(&actual, signature))
        return false;
    /* It has matched, so any scope that was not typed is one that may be left out. */
    g_autoptr(GPtrArray) scopes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i + 1 < actual.parts->len; i++)
        g_ptr_array_add(scopes, cxp_slice_copy(cxp_outline_part(&actual, i)->word));
    g_ptr_array_add(scopes, NULL);
    return cxp_outline_matches(&self->outline, &actual, (const char *const *)scopes->pdata, slack);
}

/* Whether @seen, which has a bit for each slack among the namesakes, has one that is a part of @slack. */
static bool has_closer(unsigned seen, unsigned slack)
{
    for (unsigned other = 0; other < slack; other++)
        if ((seen >> other & 1) && (other & ~slack) == 0)
            return true;
    return false;
}

GHashTable *cxp_pattern_hidden(const CxpPattern *self, const GPtrArray *signatures)
{
    GHashTable *hidden = g_hash_table_new(g_str_hash, g_str_equal);
    if (!cxp_pattern_may_hide(self))
        return hidden;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree unsigned *slacks = g_new0(unsigned, signatures->len);
    for (guint i = 0; i < signatures->len; i++) {
        if (!slack_of(self, signatures->pdata[i], &slacks[i])) {
            slacks[i] = 0;
            continue;
        }
        char *name = cxp_name_identifier(signatures->pdata[i]);
        unsigned bits = GPOINTER_TO_UINT(g_hash_table_lookup(seen, name)) | 1U << slacks[i];
        g_hash_table_replace(seen, name, GUINT_TO_POINTER(bits));
    }
    for (guint i = 0; i < signatures->len; i++) {
        g_autofree char *name = slacks[i] ? cxp_name_identifier(signatures->pdata[i]) : NULL;
        if (name && has_closer(GPOINTER_TO_UINT(g_hash_table_lookup(seen, name)), slacks[i]))
            g_hash_table_add(hidden, signatures->pdata[i]);
    }
    return hidden;
}
