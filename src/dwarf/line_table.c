#include "dwarf/line_table.h"
#include "dwarf/line_skim.h"
#include <dwarf.h>
#include <pthread.h>

/* A look-up decodes half as many rows on average, and the marks take a few bytes for each row. */
#define ROWS_PER_MARK 24

/* The state machine of DWARF 5, section 6.2.2, stopped at a row. Here row.ends_sequence is its end_sequence. */
typedef struct Machine {
    CxpReader reader;
    CxpRow row;
} Machine;

/* Rows at @end itself have no code. GCC leaves such rows, and they would seem to belong to the next function. */
typedef struct Sequence {
    Machine first;
    uint64_t end;
    GArray *marks;   /* Machine, each at the first row of an address. NULL for none */
    uint64_t marked; /* they go only as far as look-ups have needed: to this address */
} Sequence;

struct CxpLineTable {
    CxpLineHeader header;
    const CxpBinary *binary;
    pthread_mutex_t lock;  /* for indexing, and for marks */
    GArray *sequences;     /* by address, without overlaps; NULL until indexed */
    GArray *defined_files; /* by the program, which version 5 forbids; they are numbered after the header's */
    GError *damage;        /* why it could not be indexed */
};

CxpLineTable *cxp_line_table_new(const CxpLineHeader *header, const CxpBinary *binary)
{
    CxpLineTable *self = g_new(CxpLineTable, 1);
    *self = (CxpLineTable){.header = *header, .binary = binary, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (header->unit && header->version < 5)
        self->defined_files = g_array_new(false, false, sizeof(CxpLineFile));
    return self;
}

void cxp_line_table_free(CxpLineTable *self)
{
    if (!self)
        return;
    cxp_line_header_clear(&self->header);
    g_clear_pointer(&self->sequences, g_array_unref);
    g_clear_pointer(&self->defined_files, g_array_unref);
    g_clear_error(&self->damage);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

const CxpLineHeader *cxp_line_table_header(const CxpLineTable *self)
{
    return &self->header;
}

/* Running the program */

static inline void advance(const CxpLineHeader *header, CxpRow *row, uint64_t instructions)
{
    row->addr += instructions * header->instruction_size;
    row->view &= -(uint32_t)(instructions == 0); /* as a branch, this would often be mispredicted */
}

static void define_file(GArray *files, CxpReader operands)
{
    CxpLineFile file = cxp_line_file_read(&operands);
    if (operands.failed || !*file.name)
        file.name = NULL; /* it takes up its number all the same */
    g_array_append_val(files, file);
}

/* True if the opcode makes a row. */
static inline __attribute__((always_inline)) bool run_extended_opcode(Machine *machine, GArray *files)
{
    CxpReader operands = cxp_reader_slice(&machine->reader, cxp_reader_uleb(&machine->reader));
    switch (cxp_reader_u8(&operands)) {
    case DW_LNE_end_sequence:
        machine->row.ends_sequence = true;
        return true;
    case DW_LNE_set_address:
        machine->row.addr = cxp_reader_uint(&operands, cxp_reader_left(&operands));
        machine->row.view = 0;
        return false;
    case DW_LNE_define_file:
        if (files)
            define_file(files, operands);
        return false;
    case DW_LNE_set_discriminator:
        machine->row.discriminator = (uint32_t)cxp_reader_uleb(&operands);
        return false;
    default:
        return false;
    }
}

/* A byte must be left. True if the opcode makes a row. */
static inline __attribute__((always_inline)) bool run_opcode(const CxpLineHeader *header, Machine *machine,
                                                             GArray *files)
{
    CxpReader *reader = &machine->reader;
    CxpRow *row = &machine->row;
    unsigned opcode = *reader->at++;
    if (opcode >= header->opcode_base) {
        unsigned instructions = cxp_line_header_advance(header, opcode);
        advance(header, row, instructions);
        row->line += header->line_base + opcode - header->opcode_base - instructions * header->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended_opcode(machine, files);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        advance(header, row, cxp_reader_uleb(reader));
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cxp_reader_sleb(reader);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cxp_reader_uleb(reader);
        break;
    case DW_LNS_set_column:
        row->column = (uint32_t)cxp_reader_uleb(reader);
        break;
    case DW_LNS_negate_stmt:
        row->is_stmt = !row->is_stmt;
        break;
    case DW_LNS_const_add_pc:
        advance(header, row, cxp_line_header_advance(header, UINT8_MAX));
        break;
    case DW_LNS_fixed_advance_pc: /* GCC uses this one where the view must go on counting */
        row->addr += cxp_reader_u16(reader);
        break;
    case DW_LNS_set_prologue_end:
        row->prologue_end = true;
        break;
    case DW_LNS_set_epilogue_begin:
        break;
    default:
        for (unsigned left = header->operand_counts[opcode - 1]; left; left--)
            cxp_reader_uleb(reader);
    }
    return false;
}

/* Moves on to the next row. False at the end of the program. @files, unless NULL, gets those that are defined. */
static inline __attribute__((always_inline)) bool step(const CxpLineHeader *header, Machine *machine, GArray *files)
{
    CxpRow *row = &machine->row;
    if (row->ends_sequence) {
        *row = (CxpRow){.file = 1, .line = 1, .is_stmt = header->default_is_stmt};
    } else {
        row->view++;
        row->discriminator = 0;
        row->prologue_end = false;
    }
    while (cxp_reader_left(&machine->reader))
        if (run_opcode(header, machine, files))
            return true;
    return false;
}

/* Indexing */

static void add_sequence(const CxpLineTable *self, const Machine *first, uint64_t end, GArray *sequences)
{
    Sequence sequence = {.first = *first, .end = end};
    if (first->row.addr < end && cxp_binary_is_code(self->binary, first->row.addr))
        g_array_append_val(sequences, sequence);
}

/* From a sequence's first row to its last, row by row. False if the program ends before that. */
static bool run_sequence(const CxpLineTable *self, Machine *machine, GArray *sequences)
{
    Machine first = *machine;
    while (!machine->row.ends_sequence) {
        uint64_t previous = machine->row.addr;
        if (!step(&self->header, machine, self->defined_files))
            return false;
        /* Addresses may only grow in a sequence. Where those of live code fall all the same, another one starts. */
        if (machine->row.addr < previous && cxp_binary_is_code(self->binary, first.row.addr)) {
            add_sequence(self, &first, previous, sequences);
            first = *machine;
        }
    }
    add_sequence(self, &first, machine->row.addr, sequences);
    return true;
}

/* False if the program ends inside a sequence or an opcode. */
static bool find_sequences(const CxpLineTable *self, CxpReader program, GArray *sequences)
{
    CxpLineSkimmer skimmer;
    cxp_line_skimmer_init(&skimmer, &self->header);
    Machine machine = {program, {.ends_sequence = true}};
    while (step(&self->header, &machine, self->defined_files)) {
        Machine first = machine;
        if (!first.row.ends_sequence && cxp_line_skim(&skimmer, &machine.reader, &machine.row.addr)) {
            add_sequence(self, &first, machine.row.addr, sequences);
            machine.row.ends_sequence = true;
        } else if (!run_sequence(self, &machine, sequences)) {
            return false;
        }
    }
    return !machine.reader.failed;
}

static int compare_sequences(const void *a, const void *b)
{
    return cxp_compare(((const Sequence *)a)->first.row.addr, ((const Sequence *)b)->first.row.addr);
}

static void clear_sequence(void *sequence)
{
    g_clear_pointer(&((Sequence *)sequence)->marks, g_array_unref);
}

/* Of sequences that claim the same code, the first stays: GLib's sort is stable. */
static GArray *without_overlaps(GArray *found)
{
    GArray *kept = g_array_sized_new(false, false, sizeof(Sequence), found->len);
    g_array_set_clear_func(kept, clear_sequence);
    g_array_sort(found, compare_sequences);
    uint64_t covered = 0;
    for (guint i = 0; i < found->len; i++) {
        const Sequence *sequence = &g_array_index(found, Sequence, i);
        if (sequence->first.row.addr < covered)
            continue;
        covered = sequence->end;
        g_array_append_vals(kept, sequence, 1);
    }
    return kept;
}

static bool read_program(const CxpLineHeader *header, CxpReader *program, GError **error)
{
    CxpBytes section = {0};
    if (header->unit &&
        !cxp_units_section(header->unit->owner, CXP_DEBUG_LINE, header->offset, header->end_offset, &section, error))
        return false;
    section.size = header->end_offset;
    *program = cxp_reader_at(section, header->program_offset);
    return true;
}

static bool build_index(CxpLineTable *self, GError **error)
{
    CxpReader program;
    if (!read_program(&self->header, &program, error))
        return false;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Sequence));
    if (!find_sequences(self, program, found))
        return cxp_line_header_fail(&self->header, "ends in the middle of a sequence", error);
    self->sequences = without_overlaps(found);
    return true;
}

bool cxp_line_table_index(CxpLineTable *self, GError **error)
{
    pthread_mutex_lock(&self->lock);
    bool is_indexed = self->sequences || (!self->damage && build_index(self, &self->damage));
    pthread_mutex_unlock(&self->lock);
    if (!is_indexed)
        g_propagate_error(error, g_error_copy(self->damage));
    return is_indexed;
}

/* Files */

CxpLineFile *cxp_line_table_file(CxpLineTable *self, uint64_t number)
{
    GArray *files = self->header.files;
    if (files && number >= files->len) {
        number -= files->len;
        files = self->defined_files && cxp_line_table_index(self, NULL) ? self->defined_files : NULL;
    }
    CxpLineFile *file = files && number < files->len ? &g_array_index(files, CxpLineFile, number) : NULL;
    return file && file->name ? file : NULL;
}

guint cxp_line_table_files_to_search(CxpLineTable *self, const char *name)
{
    guint listed = self->header.files ? self->header.files->len : 0;
    CxpReader program;
    bool may_define = self->defined_files && read_program(&self->header, &program, NULL) &&
                      memmem(program.at, cxp_reader_left(&program), name, strlen(name) + 1);
    return may_define && cxp_line_table_index(self, NULL) ? listed + self->defined_files->len : listed;
}

/* Looking up */

static guint first_sequence_ending_after(const CxpLineTable *self, uint64_t addr)
{
    guint low = 0, high = self->sequences->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(self->sequences, Sequence, middle).end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static guint count_marks_up_to(const GArray *marks, uint64_t addr)
{
    guint low = 0, high = marks ? marks->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(marks, Machine, middle).row.addr <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Indexing has seen the sequence's last row, but the file may have been cut short since. */
static inline __attribute__((always_inline)) void step_in(const CxpLineHeader *header, const Sequence *sequence,
                                                          Machine *machine)
{
    if (!step(header, machine, NULL))
        machine->row.addr = sequence->end;
}

/* Runs on from @from, the last mark, to a mark past @addr or to the end. */
static void add_marks(const CxpLineHeader *header, Sequence *sequence, const Machine *from, uint64_t addr)
{
    Machine machine = *from;
    for (unsigned rows = 1; sequence->marked <= addr; rows++) {
        uint64_t previous = machine.row.addr;
        step_in(header, sequence, &machine);
        if (machine.row.addr == sequence->end)
            sequence->marked = sequence->end;
        if (rows < ROWS_PER_MARK || machine.row.addr == previous)
            continue;
        if (!sequence->marks)
            sequence->marks = g_array_new(false, false, sizeof(Machine));
        Machine mark = machine; /* a copy, so that the machine can stay in registers */
        g_array_append_val(sequence->marks, mark);
        sequence->marked = mark.row.addr;
        rows = 0;
    }
}

static const Machine *last_mark_up_to(const Sequence *sequence, uint64_t addr)
{
    guint count = count_marks_up_to(sequence->marks, addr);
    return count ? &g_array_index(sequence->marks, Machine, count - 1) : &sequence->first;
}

/* The machine at a row not long before the first one at or after @addr, which is below the sequence's end. */
static Machine machine_near(CxpLineTable *self, Sequence *sequence, uint64_t addr)
{
    if (addr <= sequence->first.row.addr)
        return sequence->first;
    pthread_mutex_lock(&self->lock);
    add_marks(&self->header, sequence, last_mark_up_to(sequence, UINT64_MAX), addr);
    Machine machine = *last_mark_up_to(sequence, addr);
    pthread_mutex_unlock(&self->lock);
    return machine;
}

/* Takes the row that @machine is stopped at. It lies below the sequence's end, so another follows. */
static inline __attribute__((always_inline)) CxpRow take_row(const CxpLineHeader *header, const Sequence *sequence,
                                                             Machine *machine)
{
    CxpRow row = machine->row;
    step_in(header, sequence, machine);
    row.end = machine->row.addr;
    row.ends_sequence = row.end == sequence->end;
    return row;
}

bool cxp_line_table_row_at(CxpLineTable *self, uint64_t addr, CxpRow *row, GError **error)
{
    if (!cxp_line_table_index(self, error))
        return false;
    CxpRow found = {0};
    guint index = first_sequence_ending_after(self, addr);
    if (index < self->sequences->len) {
        Sequence *sequence = &g_array_index(self->sequences, Sequence, index);
        for (Machine machine = machine_near(self, sequence, addr); machine.row.addr <= addr;)
            found = take_row(&self->header, sequence, &machine);
    }
    *row = found;
    return true;
}

GArray *cxp_line_table_rows(CxpLineTable *self, CxpRange range, GError **error)
{
    if (!cxp_line_table_index(self, error))
        return NULL;
    GArray *rows = g_array_new(false, false, sizeof(CxpRow));
    for (guint i = first_sequence_ending_after(self, range.start); i < self->sequences->len; i++) {
        Sequence *sequence = &g_array_index(self->sequences, Sequence, i);
        if (sequence->first.row.addr >= range.end)
            break;
        uint64_t end = MIN(range.end, sequence->end);
        for (Machine machine = machine_near(self, sequence, range.start); machine.row.addr < end;) {
            CxpRow row = take_row(&self->header, sequence, &machine);
            if (row.addr >= range.start)
                g_array_append_val(rows, row);
        }
    }
    return rows;
}
