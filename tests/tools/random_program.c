/* usage: random_program SEED
 * Prints a C++ program with inlined functions, loops, switches, tail calls and exceptions. Built with -DCOUNT, it
 * prints "KIND SPEC COUNT" for each call, return and line of its own. Without, it has no counter for an optimiser to
 * step around. */
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    FUNCTIONS = 14,
    MAX_DEPTH = 2
};

typedef struct Writer {
    GRand *random;
    int function;
    int number;     /* no two lines are alike, since an optimiser would make one of them */
    int calls_left; /* keeps the run short */
} Writer;

static const char prelude[] =
    "#include <stdio.h>\n"
    "#ifdef COUNT\n"
    "static struct Count { const char *kind, *name; long runs, returns; bool has_tail_call; } counts[2000];\n"
    "struct Leave { Count &of; int thrown; ~Leave(); };\n"
    "namespace std { int uncaught_exceptions() noexcept; }\n"
    "Leave::~Leave() { of.returns += std::uncaught_exceptions() == thrown; }\n"
    "#define RUN(what) (counts[__LINE__].kind = #what, counts[__LINE__].runs++),\n"
    "#define LINE(what) RUN(what) (void)0;\n"
    "#define CALL(what) counts[__LINE__].name = __func__; LINE(what) "
    "Leave leave{counts[__LINE__], std::uncaught_exceptions()};\n"
    "#define TAIL leave.of.has_tail_call = true;\n"
    "#else\n"
    "#define RUN(what)\n"
    "#define LINE(what)\n"
    "#define CALL(what)\n"
    "#define TAIL\n"
    "#endif\n"
    "volatile unsigned sink, rounds = 12;\n"
    "unsigned table[8];\n"
    "static unsigned keep(unsigned v) { return sink = v * 2654435761u >> 7; }\n"
    "unsigned (*volatile through)(unsigned) = keep;\n"
    "__attribute__((noinline, weak)) unsigned note(unsigned v) { return keep(v); }\n";

static const char report[] =
    "#ifdef COUNT\n"
    "    for (int i = 0; i < 2000; i++) {\n"
    "        if (counts[i].name)\n"
    "            printf(\"%s %s %ld\\n\", counts[i].kind, counts[i].name, counts[i].runs);\n"
    "        else if (counts[i].kind)\n"
    "            printf(\"%s %s:%d %ld\\n\", counts[i].kind, __FILE__, i, counts[i].runs);\n"
    /* A tail call is an exit even if its callee throws. */
    "        if (counts[i].name && (counts[i].returns == counts[i].runs || !counts[i].has_tail_call))\n"
    "            printf(\"return %s%%return %ld\\n\", counts[i].name, counts[i].returns);\n"
    "    }\n"
    "#endif\n"
    "    printf(\"result %u %u\\n\", x, table[x % 8]);\n"
    "}\n";

static int pick(const Writer *self, int count)
{
    return g_rand_int_range(self->random, 0, count);
}

G_GNUC_PRINTF(2, 3) static void line(int depth, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%*s", 4 + 4 * depth, "");
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static bool may_call(Writer *self)
{
    return self->function > 0 && self->calls_left-- > 0;
}

static void write_simple(Writer *self, int depth)
{
    int kind = pick(self, 8), number = ++self->number;
    if (kind < 3 && may_call(self))
        line(depth, "LINE(invocation) x ^= f%d(x + %d, a);", pick(self, self->function), number);
    else if (kind < 5)
        line(depth, "LINE(effect) x += note(x + %d);", number);
    else if (kind == 5)
        line(depth, "LINE(effect) sink = x + %d;", number);
    else if (kind == 6)
        line(depth, "LINE(store) table[x %% 8] += b + %d;", number);
    else
        line(depth, "LINE(arithmetic) x = x * %d + b;", number | 1);
}

static void write_return(Writer *self, int depth)
{
    int kind = pick(self, 5), number = ++self->number;
    if (kind < 2 && may_call(self))
        line(depth, "LINE(invocation) TAIL return f%d(b + %d, x);", pick(self, self->function), number);
    else if (kind == 2)
        line(depth, "LINE(effect) return %s(x + %d);", pick(self, 2) ? "note" : "through", number);
    else
        line(depth, "LINE(arithmetic) return x + %d;", number);
}

static void write_block(Writer *self, int depth);

static void write_if(Writer *self, int depth)
{
    char tested = "xab"[pick(self, 3)];
    line(depth, "LINE(test) if (%c & %d) {", tested, 1 << pick(self, 4));
    write_block(self, depth + 1);
    int ending = pick(self, 4);
    if (ending == 0) {
        write_return(self, depth + 1);
    } else if (ending == 1) {
        line(depth, "} else {");
        write_block(self, depth + 1);
    }
    line(depth, "}");
}

static void write_loop(Writer *self, int depth)
{
    static const char *const limits[] = {"2", "3", "a % 4", "b % 6"};
    line(depth, "for (unsigned i = 0; RUN(loop) i < %s; i++) {", limits[pick(self, G_N_ELEMENTS(limits))]);
    write_block(self, depth + 1);
    line(depth, "}");
}

static void write_switch(Writer *self, int depth)
{
    line(depth, "LINE(test) switch (x %% 7) {");
    for (int i = 0; i < 6; i++) {
        line(depth, "case %d:", i);
        write_simple(self, depth + 1);
        if (i == 5 || pick(self, 4))
            line(depth + 1, "break;");
    }
    line(depth, "}");
}

static void write_try(Writer *self, int depth)
{
    line(depth, "try {");
    write_block(self, depth + 1);
    line(depth, "} catch (unsigned thrown) {");
    line(depth + 1, "LINE(effect) x += note(thrown + %d);", ++self->number);
    line(depth, "}");
}

static void write_throw(Writer *self, int depth)
{
    line(depth, "LINE(test) if (x %% %d == 0)", 7 + pick(self, 20));
    line(depth + 1, "{ LINE(effect) throw x + %d; }", ++self->number);
}

static void write_block(Writer *self, int depth)
{
    static void (*const compound[])(Writer *, int) = {write_if,   write_if,     write_if,  write_loop,
                                                      write_loop, write_switch, write_try, write_throw};
    for (int count = 1 + pick(self, depth ? 2 : 3); count > 0; count--)
        if (depth < MAX_DEPTH && pick(self, 5) < 2)
            compound[pick(self, G_N_ELEMENTS(compound))](self, depth);
        else
            write_simple(self, depth);
}

static void write_function(Writer *self)
{
    static const struct {
        const char *kind, *specifiers;
    } styles[] = {{"inlined", "static inline __attribute__((always_inline))"},
                  {"inlined", "static"},
                  {"called", "static __attribute__((noinline))"}};
    int style = pick(self, G_N_ELEMENTS(styles));
    self->calls_left = 2;
    printf("%s unsigned f%d(unsigned a, unsigned b)\n{\n", styles[style].specifiers, self->function);
    line(0, "CALL(%s)", styles[style].kind);
    line(0, "unsigned x = a + b;");
    write_block(self, 0);
    write_return(self, 0);
    puts("}");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)g_ascii_strtoull(argv[1], NULL, 10));
    Writer writer = {.random = random, .number = 2};
    fputs(prelude, stdout);
    for (; writer.function < FUNCTIONS; writer.function++)
        write_function(&writer);
    puts("int main()\n{\n    unsigned x = 1;\n    for (unsigned i = 0; i < rounds; i++) {");
    for (int i = 0; i < FUNCTIONS; i++)
        line(1, "try { x += f%d(note(x + i), note(i + %d)); } catch (unsigned thrown) { x += thrown + 1; }", i, i);
    printf("    }\n%s", report);
    return 0;
}
