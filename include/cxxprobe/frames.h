/* Frames: from an address to the functions, inlined or not, that its code came from */

/* A function in a stack. It belongs to the program, and is one pointer wherever it appears: all copies of an inlined
 * function share a symbol, which is never that of the same function's out-of-line code. */
typedef struct CxxprobeSymbol {
    const char *name; /* as the file has it: mangled, where it has a mangled one */
    uint64_t address; /* where its code starts; 0 if it is inlined */
    bool is_inlined;
} CxxprobeSymbol;

typedef struct CxxprobeFrame {
    const CxxprobeSymbol *symbol; /* NULL if only the line is known */
    /* In the innermost frame, the source of the address; in the others, that of the call. NULL and 0 if unknown. */
    const char *file;
    uint32_t line, column, discriminator;
} CxxprobeFrame;

typedef struct CxxprobeFrames {
    size_t count;                /* 0 if nothing is known of the address */
    const CxxprobeFrame *frames; /* the innermost first; the last is the real function */
} CxxprobeFrames;

/* @address is a link-time address, as in the file's symbol table. For a return address, pass it less one. The answer
 * belongs to the program, which remembers it. Where debug info is damaged or missing in part, the listener is warned
 * and symbols answer alone. */
const CxxprobeFrames *cxxprobe_frames_at(CxxprobeProgram *program, uint64_t address, CxxprobeError **error);
/* Tells of addresses to come, so that their debug info is read on all cores. It changes no answer. */
bool cxxprobe_frames_prepare(CxxprobeProgram *program, const uint64_t *addresses, size_t count, CxxprobeError **error);

typedef enum CxxprobeNameStyle {
    CXXPROBE_NAME_QUALIFIED, /* shop::Cart::add */
    CXXPROBE_NAME_SIGNATURE, /* shop::Cart::add(int) const; the qualified name, where no mangled name tells more */
    CXXPROBE_NAME_DEMANGLED, /* the symbol's name through the demangler, and no more: what addr2line -C prints */
} CxxprobeNameStyle;

/* The name for people to read. It belongs to the program. */
const char *cxxprobe_symbol_name(CxxprobeProgram *program, const CxxprobeSymbol *symbol, CxxprobeNameStyle style);

/* Link-time addresses: of a byte of the file, of a symbol (mangled), and of a section. False if there is none. */
bool cxxprobe_address_of_offset(CxxprobeProgram *program, uint64_t file_offset, uint64_t *address);
bool cxxprobe_address_of_symbol(CxxprobeProgram *program, const char *name, uint64_t *address);
bool cxxprobe_address_of_section(CxxprobeProgram *program, const char *name, uint64_t *address, uint64_t *size);
/* In bytes: 4 or 8. */
unsigned cxxprobe_address_size(const CxxprobeProgram *program);
