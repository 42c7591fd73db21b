#include "dwarf/line_table.h"
#include "base/error.h"
#include <dwarf.h>

/* A look-up decodes half a block on average, and the index takes a few bytes for each row. */
#define ROWS_PER_BLOCK 48

/* The state machine of DWARF 5, section 6.2.2, stopped at a row. Here row.ends_sequence is its end_sequence. */
typedef struct Machine {
    CxpReader reader;
    CxpRow row;
} Machine;

/* Consecutive rows, from the first one at some address. */
typedef struct Block {
    Machine start;
    uint64_t end;
    bool is_last;
} Block;

typedef struct Sequence {
    CxpRange range;
    guint first_block, block_count;
} Sequence;

struct CxpLineTable {
    CxpLineHeader header;
    const CxpBinary *binary;
    GArray *blocks; /* by address, without overlaps; NULL until indexed */
    GError *damage; /* why it could not be indexed */
};

CxpLineTable *cxp_line_table_new(const CxpLineHeader *header, const CxpBinary *binary)
{
    CxpLineTable *self = g_new0(CxpLineTable, 1);
    self->header = *header;
    self->binary = binary;
    return self;
}

void cxp_line_table_free(CxpLineTable *self)
{
    if (!self)
        return;
    cxp_line_header_clear(&self->header);
    g_clear_pointer(&self->blocks, g_array_unref);
    g_clear_error(&self->damage);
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
    if (instructions)
        row->view = 0;
}

/* True if the opcode makes a row. */
static inline bool run_extended_opcode(Machine *machine)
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
    case DW_LNE_set_discriminator:
        machine->row.discriminator = (uint32_t)cxp_reader_uleb(&operands);
        return false;
    default:
        return false;
    }
}

/* True if the opcode makes a row. */
static inline __attribute__((always_inline)) bool run_opcode(const CxpLineHeader *header, Machine *machine)
{
    CxpReader *reader = &machine->reader;
    CxpRow *row = &machine->row;
    unsigned opcode = cxp_reader_u8(reader);
    if (opcode >= header->opcode_base) {
        unsigned special = opcode - header->opcode_base;
        advance(header, row, special / header->line_range);
        row->line += header->line_base + special % header->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended_opcode(machine);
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
        advance(header, row, (255U - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc: /* GCC uses this one where the view must go on counting */
        row->addr += cxp_reader_u16(reader);
        break;
    case DW_LNS_set_prologue_end:
        row->prologue_end = true;
        break;
    case DW_LNS_set_epilogue_begin:
        row->epilogue_begin = true;
        break;
    default:
        for (unsigned left = header->operand_counts[opcode - 1]; left; left--)
            cxp_reader_uleb(reader);
    }
    return false;
}

/* Moves on to the next row. False at the end of the program. */
static inline __attribute__((always_inline)) bool step(const CxpLineHeader *header, Machine *machine)
{
    CxpRow *row = &machine->row;
    if (row->ends_sequence) {
        *row = (CxpRow){.file = 1, .line = 1, .is_stmt = header->default_is_stmt};
    } else {
        row->view++;
        row->discriminator = 0;
        row->prologue_end = row->epilogue_begin = false;
    }
    while (cxp_reader_left(&machine->reader))
        if (run_opcode(header, machine))
            return true;
    return false;
}

/* Indexing */

typedef struct Indexer {
    GArray *blocks, *sequences;
    guint first_block; /* of the open sequence */
} Indexer;

static void open_block(Indexer *self, Machine start)
{
    if (self->blocks->len > self->first_block)
        g_array_index(self->blocks, Block, self->blocks->len - 1).end = start.row.addr;
    Block block = {.start = start};
    g_array_append_val(self->blocks, block);
}

/* Rows at @end itself have no code. GCC leaves such rows, and they would seem to belong to the next function. */
static void close_sequence(Indexer *self, uint64_t end)
{
    if (g_array_index(self->blocks, Block, self->blocks->len - 1).start.row.addr == end)
        g_array_set_size(self->blocks, self->blocks->len - 1);
    Sequence sequence = {.first_block = self->first_block, .block_count = self->blocks->len - self->first_block};
    if (!sequence.block_count)
        return;
    Block *blocks = &g_array_index(self->blocks, Block, self->first_block);
    blocks[sequence.block_count - 1].end = end;
    blocks[sequence.block_count - 1].is_last = true;
    sequence.range = (CxpRange){blocks[0].start.row.addr, end};
    g_array_append_val(self->sequences, sequence);
    self->first_block = self->blocks->len;
}

/* False if the program ends inside a sequence or an opcode. */
static bool index_program(const CxpLineTable *table, CxpReader program, Indexer *indexer)
{
    Machine machine = {program, {.ends_sequence = true}};
    bool in_sequence = false, is_live = false;
    uint64_t previous = 0;
    unsigned rows = 0;
    while (step(&table->header, &machine)) {
        uint64_t addr = machine.row.addr;
        /* Addresses may only grow in a sequence. Where they fall all the same, another one starts. */
        bool falls = is_live && addr < previous;
        if (falls)
            close_sequence(indexer, previous);
        bool starts = !in_sequence || falls;
        if (starts)
            is_live = cxp_binary_is_code(table->binary, addr);
        if (is_live && (starts || (++rows >= ROWS_PER_BLOCK && addr != previous))) {
            open_block(indexer, machine);
            rows = 0;
        }
        previous = addr;
        in_sequence = !machine.row.ends_sequence;
        if (!in_sequence && is_live) {
            close_sequence(indexer, addr);
            is_live = false;
        }
    }
    return !in_sequence && !machine.reader.failed;
}

static int compare_sequences(const void *a, const void *b)
{
    return cxp_compare(((const Sequence *)a)->range.start, ((const Sequence *)b)->range.start);
}

/* Of sequences that claim the same code, the first stays: GLib's sort is stable. */
static GArray *sorted_blocks(const Indexer *indexer)
{
    GArray *blocks = g_array_sized_new(false, false, sizeof(Block), indexer->blocks->len);
    g_array_sort(indexer->sequences, compare_sequences);
    uint64_t covered = 0;
    for (guint i = 0; i < indexer->sequences->len; i++) {
        const Sequence *sequence = &g_array_index(indexer->sequences, Sequence, i);
        if (sequence->range.start < covered)
            continue;
        covered = sequence->range.end;
        g_array_append_vals(blocks, &g_array_index(indexer->blocks, Block, sequence->first_block),
                            sequence->block_count);
    }
    return blocks;
}

static bool build_index(CxpLineTable *self, GError **error)
{
    const CxpLineHeader *header = &self->header;
    CxpBytes section = {0};
    if (header->unit && !cxp_unit_section(header->unit, CXP_DEBUG_LINE, header->end_offset, &section, error))
        return false;
    section.size = header->end_offset;

    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(Block));
    g_autoptr(GArray) sequences = g_array_new(false, false, sizeof(Sequence));
    Indexer indexer = {.blocks = blocks, .sequences = sequences};
    if (!index_program(self, cxp_reader_at(section, header->program_offset), &indexer))
        return cxp_line_header_fail(header, "ends in the middle of a sequence", error);
    self->blocks = sorted_blocks(&indexer);
    return true;
}

bool cxp_line_table_index(CxpLineTable *self, GError **error)
{
    if (self->blocks || (!self->damage && build_index(self, &self->damage)))
        return true;
    g_propagate_error(error, g_error_copy(self->damage));
    return false;
}

/* Looking up */

static guint first_block_ending_after(const CxpLineTable *self, uint64_t addr)
{
    guint low = 0, high = self->blocks->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(self->blocks, Block, middle).end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Takes the row that @machine is stopped at, if it is still one of @block's. */
static bool take_row(const CxpLineTable *self, const Block *block, Machine *machine, CxpRow *row)
{
    *row = machine->row;
    if (row->addr >= block->end || !step(&self->header, machine))
        return false;
    row->end = machine->row.addr;
    row->ends_sequence = block->is_last && row->end == block->end;
    return true;
}

bool cxp_line_table_row_at(CxpLineTable *self, uint64_t addr, CxpRow *row, GError **error)
{
    if (!cxp_line_table_index(self, error))
        return false;
    guint index = first_block_ending_after(self, addr);
    if (index < self->blocks->len) {
        const Block *block = &g_array_index(self->blocks, Block, index);
        for (Machine machine = block->start; take_row(self, block, &machine, row) && row->addr <= addr;)
            if (addr < row->end)
                return true;
    }
    *row = (CxpRow){0};
    return true;
}

GArray *cxp_line_table_rows(CxpLineTable *self, CxpRange range, GError **error)
{
    if (!cxp_line_table_index(self, error))
        return NULL;
    GArray *rows = g_array_new(false, false, sizeof(CxpRow));
    for (guint i = first_block_ending_after(self, range.start); i < self->blocks->len; i++) {
        const Block *block = &g_array_index(self->blocks, Block, i);
        if (block->start.row.addr >= range.end)
            break;
        CxpRow row;
        for (Machine machine = block->start; take_row(self, block, &machine, &row);)
            if (cxp_range_holds(range, row.addr))
                g_array_append_val(rows, row);
    }
    return rows;
}
