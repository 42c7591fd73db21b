/* usage: signatures SEED COUNT PROGRAM.cpp SPECS
 * Writes a C++ program of COUNT functions with random signatures, which report what they are given and what they
 * return (see fixtures/values/report.h), and the specs that should record the same. */
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    STRUCTS = 8,
    MAX_MEMBERS = 4,
    MAX_PARAMETERS = 9,
    PROBES_PER_FUNCTION = 3, /* its entry, a line and its return */
};

typedef struct Scalar {
    const char *name;
    int bits;
    bool is_signed, is_integer;
} Scalar;

static const Scalar scalars[] = {
    {"int", 32, true, true},        {"long", 64, true, true},
    {"unsigned", 32, false, true},  {"unsigned long", 64, false, true},
    {"short", 16, true, true},      {"unsigned short", 16, false, true},
    {"signed char", 8, true, true}, {"unsigned char", 8, false, true},
    {"bool", 1, false, false},      {"Level", 16, true, false},
    {"float", 16, true, false},     {"double", 32, true, false},
};

typedef struct Struct {
    int count;
    Scalar members[MAX_MEMBERS];
    bool has_base; /* which holds the first member */
} Struct;

typedef enum Form {
    SCALAR,
    SCALAR_REFERENCE,
    STRUCT,
    STRUCT_POINTER,
    STRUCT_REFERENCE,
    UNIQUE_POINTER,
    SHARED_POINTER,
    C_STRING,
    STRING,
    STRING_REFERENCE,
    STRING_VIEW,
    VECTOR,
    FILLER, /* it only takes up registers or stack */
} Form;

typedef enum Use {
    READ,
    UNUSED,
    REPLACED, /* given a new value without having been read */
    ESCAPES,
    CHANGED, /* by the first statement */
} Use;

typedef enum Linkage {
    EXTERNAL,
    LOCAL,
    LOCAL_INLINABLE,
    INLINED,
    EXTERNAL_INLINABLE,
} Linkage;

typedef enum Role {
    PLAIN,
    VARIADIC,
    CONSTRUCTOR,
    METHOD,
    VIRTUAL_METHOD,
} Role;

typedef struct Parameter {
    Form form;
    Use use;
    int type;   /* among the scalars, the structs or the fillers */
    int change; /* among the changes */
    char name[8];
} Parameter;

typedef struct Function {
    int number, count;
    Parameter parameters[MAX_PARAMETERS], result, object;
    bool has_result;
    Role role;
    Linkage linkage;
    const char *convention;
} Function;

typedef struct Generator {
    GRand *random;
    Struct structs[STRUCTS];
    GString *code, *calls, *specs;
} Generator;

static const char *const linkages[] = {[EXTERNAL] = "__attribute__((noinline))",
                                       [LOCAL] = "static __attribute__((noinline))",
                                       [LOCAL_INLINABLE] = "static",
                                       [INLINED] = "static inline __attribute__((always_inline))",
                                       [EXTERNAL_INLINABLE] = ""};
static const char *const fillers[] = {"Empty",   "long double", "__int128", "std::nullptr_t", "Method",
                                      "Complex", "Lanes",       "Either",   "Bytes",          "Copied"};
static const char *const conventions[] = {"MS_ABI", "MS_ABI", "CLANG_ONLY(regcall)", "CLANG_ONLY(vectorcall)",
                                          "CLANG_ONLY(swiftcall)"};
static const char *const layouts[] = {"__attribute__((packed))", "alignas(16)", "alignas(32)",
                                      "CLANG_ONLY(trivial_abi)"};
/* What goes before and after a number's name to change it, and what gives the old value back. */
static const char *const changes[][3] = {{"", " ^= 5", "^ 5"}, {"flip(", ")", "^ 5"}, {"", " = ~@", "^ -1"}};
/* Code that keeps the parameters waiting, or gives the function a frame of another kind. */
static const char *const interludes[] = {
    "for (int i = hidden(3); i > 0; i--) escape(&i);",
    "if (hidden(false)) fail();",
    "if (hidden(true)) escape(nullptr); else hidden(1.5);",
    "escape(__builtin_alloca(hidden(24)));",
    "alignas(64) char wide[64]; escape(wide);",
    "try { hidden(fail)(); } catch (int) {}",
    "std::string text(hidden(20), 'x'); escape(&text);",
    "switch (hidden(2)) { case 0: fail(); case 1: hidden(1); case 2: hidden('c'); case 3: hidden(3L); case 4: ; }",
};

static int pick(Generator *self, size_t count)
{
    return g_rand_int_range(self->random, 0, (gint32)count);
}

/* One of @texts once in @rarity times, and else nothing. */
#define SOMETIMES(self, rarity, texts) (pick(self, rarity) ? "" : (texts)[pick(self, G_N_ELEMENTS(texts))])

/* Types */

static void add_struct(Generator *self, int number)
{
    Struct *type = &self->structs[number];
    *type = (Struct){.count = 1 + pick(self, MAX_MEMBERS), .has_base = !pick(self, 4)};
    g_autoptr(GString) body = g_string_new(NULL);
    for (int i = 0; i < type->count; i++) {
        Scalar *member = &type->members[i];
        *member = scalars[pick(self, G_N_ELEMENTS(scalars))];
        g_string_append_printf(body, " %s m%d", member->name, i);
        if (member->is_integer && !pick(self, 6))
            g_string_append_printf(body, " : %d", member->bits = 2 + pick(self, (size_t)member->bits - 2));
        g_string_append_c(body, ';');
        if (i == 0 && type->has_base) {
            g_string_append_printf(self->code, "struct B%d {%s };\n", number, body->str);
            g_string_truncate(body, 0);
        }
    }
    if (!pick(self, 6))
        g_string_append_printf(body, " %s rest{};", fillers[pick(self, G_N_ELEMENTS(fillers))]);
    if (!pick(self, 5))
        g_string_append_printf(body, " ~S%d() { escape(this); }", number);
    g_string_append_printf(self->code, type->has_base ? "struct %s S%d : B%d {" : "struct %s S%d {",
                           SOMETIMES(self, 3, layouts), number, number);
    g_string_append_printf(self->code, "%s };\n", body->str);
}

static char *type_name(const Parameter *parameter)
{
    switch (parameter->form) {
    case SCALAR:
        return g_strdup(scalars[parameter->type].name);
    case SCALAR_REFERENCE:
        return g_strdup_printf("const %s &", scalars[parameter->type].name);
    case STRUCT:
        return g_strdup_printf("S%d", parameter->type);
    case STRUCT_POINTER:
    case STRUCT_REFERENCE:
        return g_strdup_printf("const S%d %c", parameter->type, parameter->form == STRUCT_POINTER ? '*' : '&');
    case UNIQUE_POINTER:
        return g_strdup_printf("std::unique_ptr<S%d>", parameter->type);
    case SHARED_POINTER:
        return g_strdup_printf("const std::shared_ptr<S%d> &", parameter->type);
    case VECTOR:
        return g_strdup_printf("std::vector<%s>", scalars[parameter->type].name);
    case C_STRING:
        return g_strdup("const char *");
    case STRING:
    case STRING_REFERENCE:
        return g_strdup(parameter->form == STRING ? "std::string" : "const std::string &");
    case STRING_VIEW:
        return g_strdup("std::string_view");
    default:
        return g_strdup(fillers[parameter->type]);
    }
}

static bool has_members(const Parameter *parameter)
{
    return parameter->form >= STRUCT && parameter->form <= SHARED_POINTER;
}

/* The caller has to report it. */
static bool is_unread(const Parameter *parameter)
{
    return parameter->use == UNUSED || parameter->use == REPLACED;
}

static Parameter random_parameter(Generator *self, Form form, const char *name)
{
    Parameter parameter = {.form = form, .use = pick(self, 2) ? READ : (Use)pick(self, CHANGED + 1)};
    parameter.type = pick(self, has_members(&parameter) ? STRUCTS
                                : form == FILLER        ? G_N_ELEMENTS(fillers)
                                                        : G_N_ELEMENTS(scalars));
    parameter.change = pick(self, G_N_ELEMENTS(changes));
    if (form == VECTOR && !scalars[parameter.type].is_integer)
        parameter.type = 0;
    bool can_change = form == C_STRING || form == STRING_VIEW ||
                      (form == SCALAR && scalars[parameter.type].is_integer) ||
                      (form == STRUCT && self->structs[parameter.type].members[0].is_integer);
    if (parameter.use == CHANGED ? !can_change : is_unread(&parameter) && form != SCALAR)
        parameter.use = READ;
    g_strlcpy(parameter.name, name, sizeof parameter.name);
    return parameter;
}

/* Values */

static char *random_number(Generator *self, const Scalar *type)
{
    guint64 bits = (guint64)g_rand_int(self->random) << 32 | g_rand_int(self->random);
    int spare = 64 - type->bits;
    g_autofree char *number = type->is_signed ? g_strdup_printf("%" G_GINT64_FORMAT "L", (gint64)bits >> spare)
                                              : g_strdup_printf("%" G_GUINT64_FORMAT "UL", bits >> spare);
    return g_strdup_printf("static_cast<%s>(%s)", type->name, number);
}

static void append_number(Generator *self, const Scalar *type, GString *out)
{
    g_autofree char *number = random_number(self, type);
    g_string_append_printf(out, pick(self, 2) ? "hidden(%s)" : "%s", number);
}

static void append_struct(Generator *self, int number, GString *out)
{
    const Struct *type = &self->structs[number];
    g_string_append_printf(out, "S%d{%s", number, type->has_base ? "{" : "");
    for (int i = 0; i < type->count; i++) {
        append_number(self, &type->members[i], out);
        g_string_append(out, i == 0 && type->has_base ? "}, " : ", ");
    }
    g_string_append_c(out, '}');
}

/* What has to happen before the call goes into @before. */
static void append_argument(Generator *self, const Parameter *parameter, int probe, GString *before, GString *out)
{
    if (is_unread(parameter)) {
        g_autofree char *number = random_number(self, &scalars[parameter->type]);
        g_string_append_printf(before, "report(%d, \"%s\", %s); ", probe, parameter->name, number);
        g_string_append(out, number);
    } else if (parameter->form == SCALAR || parameter->form == SCALAR_REFERENCE) {
        append_number(self, &scalars[parameter->type], out);
    } else if (parameter->form == STRUCT_POINTER) {
        g_string_append_printf(before, "auto %s = ", parameter->name);
        append_struct(self, parameter->type, before);
        g_string_append(before, "; ");
        g_string_append_printf(out, "&%s", parameter->name);
    } else if (parameter->form == VECTOR) {
        g_string_append(out, "{0, ");
        append_number(self, &scalars[parameter->type], out);
        g_string_append_c(out, '}');
    } else if (parameter->form == UNIQUE_POINTER || parameter->form == SHARED_POINTER) {
        g_string_append_printf(out, "std::unique_ptr<S%d>(new ", parameter->type);
        append_struct(self, parameter->type, out);
        g_string_append_c(out, ')');
    } else if (has_members(parameter)) {
        append_struct(self, parameter->type, out);
    } else if (parameter->form == FILLER) {
        g_string_append_printf(out, "nothing<%s>()", fillers[parameter->type]);
    } else {
        g_string_append_printf(out, "\"%.*s%d\"", pick(self, 30), "a_text_that_may_be_short_or_long", pick(self, 1000));
    }
}

/* Functions */

/* Adds statements that report @parameter, and the arguments that record it, where it goes by the name @source. */
static void observe(Generator *self, const Parameter *parameter, int probe, const char *source, GString *spec)
{
    const char *name = parameter->name;
    if (has_members(parameter)) {
        const char *access = parameter->form == STRUCT || parameter->form == STRUCT_REFERENCE ? "." : "->";
        for (int i = 0; i < self->structs[parameter->type].count; i++) {
            g_string_append_printf(self->code, " report(%d, \"%s_%d\", %s%sm%d);", probe, name, i, name, access, i);
            g_string_append_printf(spec, " %s_%d=%s%sm%d", name, i, source, access, i);
        }
    } else if (parameter->form == STRING_VIEW) {
        g_string_append_printf(self->code, " report(%d, \"%s_len\", %s.size());", probe, name, name);
        g_string_append_printf(spec, " %s=%s", name, source);
    } else if (parameter->form == VECTOR) {
        g_string_append_printf(self->code, " report(%d, \"%s\", %s[1]);", probe, name, name);
        g_string_append_printf(spec, " %s=%s[1]", name, source);
    } else if (parameter->form != FILLER) {
        bool is_class = parameter->form == STRING || parameter->form == STRING_REFERENCE;
        if (!is_unread(parameter))
            g_string_append_printf(self->code, " report(%d, \"%s\", %s%s);", probe, name, name,
                                   is_class ? ".c_str()" : "");
        g_string_append_printf(spec, " %s=%s%s", name, source, parameter->form >= C_STRING ? ":string" : "");
    }
}

static void add_head(Generator *self, const Function *function)
{
    g_autofree char *result = function->has_result ? type_name(&function->result) : g_strdup("void");
    int number = function->number, base = function->object.type;
    if (function->role == CONSTRUCTOR)
        g_string_append_printf(self->code, "struct f%d { ", number);
    else if (function->role >= METHOD)
        g_string_append_printf(self->code, "struct C%d : S%d { C%d(S%d s) : S%d(s) {} %s", number, base, number, base,
                               base, function->role == VIRTUAL_METHOD ? "virtual " : "");
    g_string_append(self->code, linkages[function->role < CONSTRUCTOR ? function->linkage
                                         : function->linkage > LOCAL  ? EXTERNAL_INLINABLE
                                                                      : EXTERNAL]);
    g_string_append_printf(self->code, " %s %s f%d(", function->convention, function->role == CONSTRUCTOR ? "" : result,
                           number);
    for (int i = 0; i < function->count; i++) {
        g_autofree char *type = type_name(&function->parameters[i]);
        g_string_append_printf(self->code, "%s%s %s", i ? ", " : "", type, function->parameters[i].name);
    }
    g_string_append(self->code, function->role == VARIADIC ? "...)\n{\n" : ")\n{\n");
}

static void add_change(Generator *self, const Parameter *parameter)
{
    const char *const *change = changes[parameter->change];
    g_autoptr(GString) statement = g_string_new(NULL);
    if (parameter->form == SCALAR)
        g_string_printf(statement, " %s@%s;", change[0], change[1]);
    else if (parameter->form == STRUCT)
        g_string_assign(statement, " @.m0 ^= 1;");
    else
        g_string_assign(statement, parameter->form == C_STRING ? " ++@;" : " @.remove_prefix(1);");
    g_string_replace(statement, "@", parameter->name, 0);
    g_string_append(self->code, statement->str);
}

/* It is reported as it was passed, which the entry must show. */
static void observe_changed(Generator *self, const Parameter *parameter, int probe)
{
    const char *name = parameter->name;
    if (parameter->form == STRUCT) {
        g_string_append_printf(self->code, " report(%d, \"%s\", decltype(%s.m0)(%s.m0 ^ 1));", probe, name, name, name);
        g_string_append_printf(self->specs, " %s=%s.m0", name, name);
        return;
    }
    if (parameter->form == SCALAR)
        g_string_append_printf(self->code, " report(%d, \"%s\", decltype(%s)(%s %s));", probe, name, name, name,
                               changes[parameter->change][2]);
    else if (parameter->form == C_STRING)
        g_string_append_printf(self->code, " report(%d, \"%s\", %s - 1);", probe, name, name);
    else
        g_string_append_printf(self->code, " report(%d, \"%s_len\", %s.size() + 1);", probe, name, name);
    g_string_append_printf(self->specs, " %s=%s%s", name, name, parameter->form == C_STRING ? ":string" : "");
}

static void add_entry(Generator *self, const Function *function)
{
    int probe = function->number * PROBES_PER_FUNCTION;
    g_string_append_printf(self->specs, "f%d id=\\%d:u16", function->number, probe);
    for (int i = 0; i < function->count; i++)
        if (function->parameters[i].use == CHANGED)
            add_change(self, &function->parameters[i]);
        else if (function->parameters[i].use == REPLACED && function->parameters[i].change)
            g_string_append_printf(self->code, " a%d = decltype(a%d)(1);", i, i);
    g_string_append_printf(self->code, " report_hit(%d);", probe);
    for (int i = 0; i < function->count; i++) {
        const Parameter *parameter = &function->parameters[i];
        if (parameter->use == CHANGED)
            observe_changed(self, parameter, probe);
        else
            observe(self, parameter, probe, parameter->name, self->specs);
        if (parameter->use == REPLACED && !parameter->change)
            g_string_append_printf(self->code, " a%d = decltype(a%d)(1);", i, i);
        if (parameter->use == ESCAPES)
            g_string_append_printf(self->code, " escape(&%s);", parameter->name);
    }
    if (function->role >= METHOD)
        observe(self, &function->object, probe, "this", self->specs);
    g_string_append(self->specs, "\n");
}

static void add_line_and_return(Generator *self, const Function *function)
{
    int probe = function->number * PROBES_PER_FUNCTION + 1;
    g_autofree char *type = type_name(&function->result);
    g_string_append_printf(self->code, "\n %s %s r = ", SOMETIMES(self, 2, interludes), type);
    append_argument(self, &function->result, probe, NULL, self->code);
    g_string_append_c(self->code, ';');
    if (function->result.use == CHANGED)
        add_change(self, &function->result);
    g_string_append_printf(self->code, "\n report_hit(%d);\n", probe);
    g_string_append_printf(self->specs, "f%d:4 id=\\%d:u16", function->number, probe);
    observe(self, &function->result, probe, "r", self->specs);
    for (int i = 0; i < function->count; i++) {
        Parameter parameter = function->parameters[i];
        if (parameter.use == UNUSED || pick(self, 2))
            continue;
        parameter.use = READ;
        observe(self, &parameter, probe, parameter.name, self->specs);
    }

    g_string_append_printf(self->specs, "\nf%d%%return id=\\%d:u16", function->number, ++probe);
    g_string_append_printf(self->code, " report_hit(%d);", probe);
    if (function->has_result)
        observe(self, &function->result, probe, "$retval", self->specs);
    g_string_append_printf(self->code, "\n return%s;\n}%s\n", function->has_result ? " r" : "",
                           function->role >= CONSTRUCTOR ? "};" : "");
    g_string_append(self->specs, "\n");
}

static void add_call(Generator *self, const Function *function, bool uses_result)
{
    g_autoptr(GString) call = g_string_new(uses_result || function->role == CONSTRUCTOR ? "auto r = " : "");
    g_string_append(self->calls, pick(self, 6) ? " { " : " for (int turn = hidden(2); turn > 0; turn--) { ");
    if (function->role >= METHOD) {
        g_string_append_printf(call, "%s(C%d{", function->role == VIRTUAL_METHOD ? "disguised" : "", function->number);
        append_struct(self, function->object.type, call);
        g_string_append(call, "}).");
    }
    g_string_append_printf(call, "f%d(", function->number);
    for (int i = 0; i < function->count; i++) {
        g_string_append(call, i ? ", " : "");
        append_argument(self, &function->parameters[i], function->number * PROBES_PER_FUNCTION, self->calls, call);
    }
    if (function->role == VARIADIC)
        g_string_append(call, function->count ? ", 1, 2.5, 3L" : "1");
    g_string_append_printf(self->calls, "%s); %s}\n", call->str, uses_result ? "escape(&r); " : "");
}

static void add_function(Generator *self, int number)
{
    Function function = {.number = number, .count = pick(self, MAX_PARAMETERS + 1)};
    function.result = random_parameter(self, pick(self, 3) ? SCALAR : STRUCT, "r");
    function.object = random_parameter(self, STRUCT_POINTER, "this");
    function.role = pick(self, 2) ? PLAIN : (Role)pick(self, VIRTUAL_METHOD + 1);
    function.has_result = pick(self, 5) && function.role != CONSTRUCTOR;
    function.linkage = (Linkage)pick(self, pick(self, 3) ? G_N_ELEMENTS(linkages) : LOCAL + 1);
    function.convention = function.role == VARIADIC ? "" : SOMETIMES(self, 5, conventions);
    /* With more, Clang's own conventions crash the program or the compiler. */
    if (strstr(function.convention, "CLANG_ONLY"))
        function.count = MIN(function.count, 2);
    function.result.use = is_unread(&function.result) ? READ : function.result.use;
    for (int i = 0; i < function.count; i++) {
        g_autofree char *name = g_strdup_printf("a%d", i);
        Form form = pick(self, 2) ? SCALAR : pick(self, 4) ? (Form)pick(self, FILLER + 1) : STRUCT;
        function.parameters[i] = random_parameter(self, form, name);
    }
    add_head(self, &function);
    add_entry(self, &function);
    add_line_and_return(self, &function);
    bool uses_result = function.has_result && pick(self, 4);
    g_string_append_printf(self->calls, "void drive%d()\n{\n", number);
    for (int calls = 1 + pick(self, 3); calls > 0; calls--)
        add_call(self, &function, uses_result);
    g_string_append(self->calls, "}\n");
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        g_printerr("usage: signatures SEED COUNT PROGRAM.cpp SPECS\n");
        return EXIT_FAILURE;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[1], NULL, 10));
    g_autoptr(GString) code = g_string_new("#include \"report.h\"\n");
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) specs = g_string_new(NULL);
    Generator self = {.random = random, .code = code, .calls = calls, .specs = specs};
    int count = (int)strtol(argv[2], NULL, 10);
    for (int i = 0; i < STRUCTS; i++)
        add_struct(&self, i);
    for (int i = 0; i < count; i++)
        add_function(&self, i);
    g_string_append_printf(code, "%sint main()\n{\n", calls->str);
    for (int i = 0; i < count; i++)
        g_string_append_printf(code, " hidden(drive%d)();\n", i);
    g_string_append(code, "}\n");
    return g_file_set_contents(argv[3], code->str, -1, NULL) && g_file_set_contents(argv[4], specs->str, -1, NULL)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
