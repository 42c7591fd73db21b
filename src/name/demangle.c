#include "name/demangle.h"
#include "name/glob.h"
#include "name/symbol.h"
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>

/* libiberty keeps its whole tree on the stack, and recurses once for each level of it. So a symbol longer than this
 * gets a thread, whose stack fits it. */
#define MAX_IN_PLACE_BYTES 1024
#define STACK_BYTES_PER_BYTE 1024
#define STACK_BASE_BYTES (2 << 20)

/* A legacy Rust symbol is a C++ one whose last part is a hash: ...17h0123456789abcdefE. */
#define RUST_HASH_PREFIX "17h"
#define RUST_HASH_BYTES 20

typedef struct Job {
    const char *symbol;
    int options;
    GString *out;
    bool succeeded;
    jmp_buf too_long;
} Job;

bool cxp_symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || (symbol[1] == 'R' && cxp_char_in(symbol[2], "NIMXYC")));
}

/* Back references let a short symbol spell an endless name, and a jump is the only way to stop the printer. */
static void collect(const char *text, size_t length, void *data)
{
    Job *job = data;
    if (job->out->len + length > CXP_MAX_DEMANGLED_BYTES)
        longjmp(job->too_long, 1);
    g_string_append_len(job->out, text, (gssize)length);
}

bool cxp_symbol_is_rust(const char *symbol)
{
    size_t length = cxp_symbol_stem_length(symbol);
    return symbol[1] == 'R' ||
           (length > RUST_HASH_BYTES && g_str_has_prefix(symbol + length - RUST_HASH_BYTES, RUST_HASH_PREFIX));
}

static bool demangle(Job *job)
{
    if (cxp_symbol_is_rust(job->symbol) && rust_demangle_callback(job->symbol, 0, collect, job))
        return true;
    g_string_truncate(job->out, 0);
    return cplus_demangle_v3_callback(job->symbol, job->options, collect, job);
}

static void *run(void *data)
{
    Job *job = data;
    if (setjmp(job->too_long) == 0)
        job->succeeded = demangle(job);
    return NULL;
}

static void run_on_large_stack(Job *job, size_t length)
{
    pthread_attr_t attributes;
    pthread_t thread;
    job->options |= DMGL_NO_RECURSE_LIMIT;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BASE_BYTES + length * STACK_BYTES_PER_BYTE);
    if (pthread_create(&thread, &attributes, run, job) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

char *cxp_demangle(const char *symbol, CxpNameStyle style)
{
    static const int options[] = {
        [CXP_NAME_SHORT] = DMGL_ANSI,
        [CXP_NAME_SIGNATURE] = DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP,
        [CXP_NAME_FULL] = DMGL_ANSI | DMGL_PARAMS,
    };
    if (!cxp_symbol_is_mangled(symbol))
        return NULL;
    size_t length = style == CXP_NAME_FULL ? strcspn(symbol, "@") : cxp_symbol_stem_length(symbol);
    if (length > CXP_MAX_MANGLED_BYTES)
        return NULL;
    g_autofree char *stem = symbol[length] ? g_strndup(symbol, length) : NULL;
    Job job = {.symbol = stem ? stem : symbol, .options = options[style], .out = g_string_new(NULL)};
    if (length <= MAX_IN_PLACE_BYTES)
        run(&job);
    else
        run_on_large_stack(&job, length);
    if (style == CXP_NAME_FULL)
        g_string_append(job.out, symbol + length);
    return g_string_free(job.out, !job.succeeded);
}

char *cxp_demangle_or_copy(const char *symbol, CxpNameStyle style)
{
    char *name = cxp_demangle(symbol, style);
    return name ? name : g_strdup(symbol);
}

/* Whether the demangler may have written @piece itself, in place of a code. */
static bool may_be_made_up(CxpSlice piece)
{
    static const char vocabulary[] =
        "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator new delete "
        "co_await anonymous namespace lambda unnamed type default arg literal non virtual thunk to covariant return "
        "transaction clone for TLS init function wrapper abi auto decltype nullptr const volatile restrict noexcept "
        "throw void bool unsigned short int long float double wchar_t char8_t char16_t char32_t __int128 __float128 "
        "_Float128x _Float16 _Float32x _Float64x bfloat16_t decimal128 decimal32 decimal64 half _Complex _Imaginary "
        "__vector ull true false sizeof alignof parm this static_cast dynamic_cast const_cast reinterpret_cast "
        "struct class union typename template transaction_safe wstring_view u8string u16string u32string wistream "
        "wostream "
        "closure shim as dyn fn mut unsafe extern str usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64";
    return memmem(vocabulary, sizeof vocabulary - 1, piece.at, cxp_slice_length(piece));
}

CxpSlice cxp_demangle_clue(CxpSlice glob)
{
    CxpSlice best = {glob.at, glob.at};
    while (glob.at < glob.end) {
        /* Numbers are rewritten, and Rust encodes what is not ASCII. */
        if (!g_ascii_isalpha(*glob.at) && *glob.at != '_') {
            size_t class_length = cxp_glob_class_length(glob);
            glob.at += MAX(class_length, 1);
            continue;
        }
        CxpSlice piece = {glob.at, glob.at};
        while (piece.end < glob.end && (g_ascii_isalnum(*piece.end) || *piece.end == '_'))
            piece.end++;
        if (cxp_slice_length(piece) > cxp_slice_length(best) && !may_be_made_up(piece))
            best = piece;
        glob.at = piece.end;
    }
    return best;
}
