#include "site/copy_starts.h"
#include "code/flow_firsts.h"
#include "site/merged_copies.h"

enum {
    CONTEXT_STATEMENTS = 8, /* how many before a mark are compared, to tell whose duplicate it is */
    MAX_PLAIN_INSTRUCTIONS = 256,
};

/* The quick test */

static bool is_jumped_to(CxpFlow *flow, uint32_t index)
{
    CxpNeighbours before = cxp_flow_neighbours(flow, index, CXP_BACKWARD);
    for (uint32_t i = 0; i < before.count && before.count > 1; i++)
        if (flow->instructions[before.indexes[i]].control == CXP_CONTROL_JUMP)
            return true;
    return false;
}

/* Whether the copy lies in one straight piece of code, with nothing twice in it, and is not the end of other copies. */
static bool has_plain_code(CxpFlow *flow, const CxpInstance *copy)
{
    uint32_t first = cxp_flow_at(flow, copy->entry), end = first, anchors = 0;
    if (first == CXP_NO_INSTRUCTION || copy->ranges->len == 0)
        return true;
    for (guint i = 0; i < copy->ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(flow, g_array_index(copy->ranges, CxpRange, i));
        if (stretch.first < first || stretch.end - first > MAX_PLAIN_INSTRUCTIONS)
            return false;
        end = MAX(end, stretch.end);
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            anchors += flow->instructions[at].control == CXP_CONTROL_CALL || cxp_flow_stores(flow, at);
    }
    for (uint32_t at = first; at < end; at++) {
        CxpControl control = flow->instructions[at].control;
        if ((control != CXP_CONTROL_NEXT && control != CXP_CONTROL_CALL) ||
            (copy->ranges->len > 1 && at > first && cxp_flow_neighbours(flow, at, CXP_BACKWARD).count != 1))
            return false;
    }
    return anchors <= 1 && !flow->instructions[first].is_inert && !(anchors && is_jumped_to(flow, first));
}

/* Whether the copy's own code, further on, jumps back to its entry. */
static bool may_start_with_loop(const CxpFlow *flow, const CxpInstance *copy)
{
    for (guint i = 0; i < copy->ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(flow, g_array_index(copy->ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            if (flow->instructions[at].target == copy->entry)
                return true;
    }
    return false;
}

/* A mark has the position of the function's name. */
static bool is_mark(uint32_t line, uint32_t view, uint32_t declared_line, uint32_t entry_view)
{
    return view == (entry_view == CXP_NO_VIEW ? 0 : entry_view) && (!declared_line || line == declared_line);
}

static const CxpRow *mark_of(const GArray *rows, const CxpInstance *entry)
{
    const CxpRow *all = (const CxpRow *)rows->data;
    guint low = 0, high = rows->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (all[middle].addr < entry->entry)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < rows->len && all[low].addr == entry->entry; low++)
        if (is_mark(all[low].line, all[low].view, entry->function->declared.line, entry->view))
            return &all[low];
    return NULL;
}

static guint hash_position(const void *row)
{
    return ((const CxpRow *)row)->line * 31 + ((const CxpRow *)row)->column;
}

static gboolean have_one_position(const void *first, const void *second)
{
    const CxpRow *a = first, *b = second;
    return a->line == b->line && a->column == b->column && a->file == b->file;
}

static GArray *statement_rows(const CxpFlow *flow, CxpLineTable *table)
{
    GArray *kept = g_array_new(false, false, sizeof(CxpRow));
    g_autoptr(GArray) ranges = table ? cxp_flow_ranges(flow) : NULL;
    for (guint i = 0; table && i < ranges->len; i++) {
        g_autoptr(GArray) rows = cxp_line_table_rows(table, g_array_index(ranges, CxpRange, i), NULL);
        for (guint k = 0; rows && k < rows->len; k++)
            if (g_array_index(rows, CxpRow, k).is_stmt)
                g_array_append_val(kept, g_array_index(rows, CxpRow, k));
    }
    return kept;
}

/* Whether a copy without code is at a label, and its call may be the last statement of the block before that. */
static bool may_end_block(CxpFlow *flow, const GArray *rows, const CxpRow *mark, const CxpInstance *copy)
{
    const CxpRow *first = mark - MIN(mark - (const CxpRow *)rows->data, CONTEXT_STATEMENTS), *call = mark;
    while (call > first && call[-1].addr == mark->addr)
        call--;
    uint32_t index = cxp_flow_at(flow, mark->addr);
    for (const CxpRow *row = first; row < call && !copy->ranges->len && index != CXP_NO_INSTRUCTION; row++)
        if (row->file == call->file && row->column == call->column && row->line < call->line)
            return cxp_flow_neighbours(flow, index, CXP_BACKWARD).count > 1;
    return false;
}

bool cxp_copy_starts_are_plain(CxpFlow *flow, CxpLineTable *table, const CxpInstance *const *entries, size_t count)
{
    g_autoptr(GArray) rows = statement_rows(flow, table);
    g_autoptr(GHashTable) positions = g_hash_table_new(hash_position, have_one_position);
    size_t marks = 0, alike = 0;
    for (size_t i = 0; i < count; i++) {
        const CxpInstance *entry = entries[i];
        if (entry->kind != CXP_INSTANCE_INLINED)
            continue;
        const CxpRow *mark = entry->is_marked ? mark_of(rows, entry) : NULL;
        if (mark ? may_start_with_loop(flow, entry) || may_end_block(flow, rows, mark, entry)
                 : !has_plain_code(flow, entry))
            return false;
        if (mark)
            g_hash_table_add(positions, (void *)mark);
        marks += mark != NULL;
    }
    for (guint i = 0; i < rows->len; i++)
        alike += g_hash_table_contains(positions, &g_array_index(rows, CxpRow, i));
    return alike <= marks && !cxp_copies_may_be_merged(flow, entries, count);
}

/* By GCC's marks */

/* Lists of indexes in rising order, one for each hash of a line. A large host has many thousands of copies. */
typedef struct Chains {
    uint32_t *first, *next; /* UINT32_MAX ends a list */
    uint32_t mask;
} Chains;

static Chains chains_new(uint32_t count)
{
    uint32_t size = 1U << g_bit_storage(count / 2);
    Chains self = {g_new(uint32_t, size), g_new(uint32_t, count), size - 1};
    memset(self.first, 0xff, size * sizeof *self.first);
    return self;
}

static void chains_prepend(Chains *self, CxpPosition position, uint32_t index)
{
    self->next[index] = self->first[position.line & self->mask];
    self->first[position.line & self->mask] = index;
}

static uint32_t chains_first(const Chains *self, CxpPosition position)
{
    return self->first[position.line & self->mask];
}

static void chains_clear(Chains *self)
{
    g_free(self->first);
    g_free(self->next);
}

struct CxpCopyStarts {
    const CxpHostLines *host;
    uint32_t *marks;     /* by copy: its statement, or UINT32_MAX */
    bool *is_claimed;    /* by statement: it is such a mark */
    GArray **duplicates; /* by copy: CxpLineStart for its other marks; NULL until they have been looked for */
    bool *is_merged, *stands_for_others; /* by copy, and known with its duplicates */
    Chains marked, unclaimed;            /* the copies by their marks, and the other statements */
};

static const CxpStatement *statement_at(const CxpCopyStarts *self, uint32_t index)
{
    return cxp_host_lines_statement(self->host, index);
}

static uint32_t find_mark(const CxpCopyStarts *self, const CxpCopy *copy)
{
    const CxpHostLines *host = self->host;
    uint32_t instruction = cxp_flow_at(host->flow, copy->entry);
    if (!host->marks_statements || !copy->is_marked || instruction == CXP_NO_INSTRUCTION)
        return UINT32_MAX;
    for (uint32_t i = host->first_statement[instruction]; i < host->first_statement[instruction + 1]; i++) {
        const CxpStatement *statement = statement_at(self, i);
        if (is_mark(statement->position.line, statement->view, copy->declared.line, copy->view))
            return i;
    }
    return UINT32_MAX;
}

CxpCopyStarts *cxp_copy_starts_new(const CxpHostLines *host)
{
    CxpCopyStarts *self = g_new(CxpCopyStarts, 1);
    *self = (CxpCopyStarts){host,
                            g_new(uint32_t, host->copies->len),
                            g_new0(bool, host->statements->len + 1),
                            g_new0(GArray *, host->copies->len),
                            g_new0(bool, host->copies->len),
                            g_new0(bool, host->copies->len),
                            chains_new(host->copies->len),
                            chains_new(host->statements->len)};
    for (uint32_t i = host->copies->len; i-- > 0;) {
        self->marks[i] = i ? find_mark(self, cxp_host_lines_copy(host, i)) : UINT32_MAX;
        if (self->marks[i] == UINT32_MAX)
            continue;
        self->is_claimed[self->marks[i]] = true;
        chains_prepend(&self->marked, statement_at(self, self->marks[i])->position, i);
    }
    for (uint32_t i = host->statements->len; i-- > 0;)
        if (!self->is_claimed[i])
            chains_prepend(&self->unclaimed, statement_at(self, i)->position, i);
    return self;
}

void cxp_copy_starts_free(CxpCopyStarts *self)
{
    if (!self)
        return;
    for (uint32_t i = 0; i < self->host->copies->len; i++)
        g_clear_pointer(&self->duplicates[i], g_array_unref);
    g_free(self->duplicates);
    g_free(self->is_merged);
    g_free(self->stands_for_others);
    g_free(self->is_claimed);
    g_free(self->marks);
    chains_clear(&self->marked);
    chains_clear(&self->unclaimed);
    g_free(self);
}

/* Duplicated code has the same statements before the mark. Its instructions are in the copy's ranges, if it has any. */
static unsigned likeness(const CxpCopyStarts *self, uint32_t copy, uint32_t spare)
{
    uint32_t mark = self->marks[copy], same = 0;
    while (same < MIN(CONTEXT_STATEMENTS, MIN(mark, spare)) &&
           cxp_position_equal(statement_at(self, mark - same - 1)->position,
                              statement_at(self, spare - same - 1)->position))
        same++;
    uint64_t addr = self->host->flow->instructions[statement_at(self, spare)->instruction].addr;
    return 2 * same + cxp_ranges_hold(cxp_host_lines_copy(self->host, copy)->ranges, addr);
}

static void give_spare_mark(const CxpCopyStarts *self, const GArray *owners, uint32_t spare)
{
    uint32_t best = 0, ties = 0;
    unsigned highest = 0;
    for (guint i = 0; i < owners->len; i++) {
        uint32_t copy = g_array_index(owners, uint32_t, i);
        unsigned score = likeness(self, copy, spare);
        ties += i > 0 && score == highest;
        if (i == 0 || score > highest) {
            best = copy;
            highest = score;
            ties = 0;
        }
    }
    CxpLineStart start = cxp_line_start_at(self->host, ties ? CXP_NO_COPY : best, spare);
    g_array_append_val(self->duplicates[best], start);
}

static bool is_unclaimed_at(const CxpCopyStarts *self, uint32_t index, CxpPosition position)
{
    return index < self->host->statements->len && !self->is_claimed[index] &&
           cxp_position_equal(statement_at(self, index)->position, position);
}

/* Whether plain statements have the position of a copy's mark: all of a function that a macro defines, or one that
 * begins with a lambda and calls it. */
static bool shares_position(const CxpCopyStarts *self, uint32_t copy)
{
    uint32_t mark = self->marks[copy];
    CxpPosition position = statement_at(self, mark)->position, call = cxp_host_lines_copy(self->host, copy)->called_at;
    return is_unclaimed_at(self, mark + 1, position) || is_unclaimed_at(self, mark - 1, position) ||
           (call.line == position.line && call.file == position.file);
}

/* The host's own first row, and that of its cold part, may have the position too. */
static bool opens_host(const CxpCopyStarts *self, const CxpStatement *statement)
{
    const GArray *ranges = cxp_host_lines_copy(self->host, 0)->ranges;
    uint64_t addr = self->host->flow->instructions[statement->instruction].addr;
    return statement->view == 0 && !cxp_ranges_hold(ranges, addr - 1);
}

static bool is_merged_into(const CxpCopyStarts *self, uint32_t copy, uint32_t other)
{
    return copy != other && self->marks[copy] != UINT32_MAX && self->marks[other] != UINT32_MAX &&
           cxp_copy_is_merged_into(self->host, (CxpMarkedCopy){copy, self->marks[copy]},
                                   (CxpMarkedCopy){other, self->marks[other]});
}

/* @owners have their marks at one position. Few of them start at a label, and few are idle. */
static void find_merges(const CxpCopyStarts *self, const GArray *owners)
{
    const uint32_t *all = (const uint32_t *)owners->data;
    g_autoptr(GArray) at_labels = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < owners->len && owners->len > 1; i++)
        if (cxp_flow_neighbours(self->host->flow, statement_at(self, self->marks[all[i]])->instruction, CXP_BACKWARD)
                .count > 1)
            g_array_append_val(at_labels, all[i]);
    for (guint i = 0; i < owners->len && at_labels->len; i++) {
        if (!cxp_copy_is_idle(self->host, all[i]))
            continue;
        for (guint k = 0; k < at_labels->len; k++) {
            uint32_t other = g_array_index(at_labels, uint32_t, k);
            if (is_merged_into(self, all[i], other))
                self->is_merged[all[i]] = self->stands_for_others[other] = true;
        }
    }
}

/* Shares the marks at @position that no DIE names among the copies that have their own mark there. */
static void find_duplicates(const CxpCopyStarts *self, CxpPosition position)
{
    g_autoptr(GArray) owners = g_array_new(false, false, sizeof(uint32_t));
    bool has_spares = true;
    for (uint32_t i = chains_first(&self->marked, position); i != UINT32_MAX; i = self->marked.next[i]) {
        if (!cxp_position_equal(statement_at(self, self->marks[i])->position, position))
            continue;
        self->duplicates[i] = g_array_new(false, false, sizeof(CxpLineStart));
        g_array_append_val(owners, i);
        has_spares &= !shares_position(self, i);
    }
    for (uint32_t i = chains_first(&self->unclaimed, position); i != UINT32_MAX && has_spares;
         i = self->unclaimed.next[i])
        if (is_unclaimed_at(self, i, position) && !opens_host(self, statement_at(self, i)))
            give_spare_mark(self, owners, i);
    find_merges(self, owners);
}

typedef struct Inside {
    const CxpFlow *flow;
    const GArray *ranges;
} Inside;

static bool is_inside(void *data, uint32_t index)
{
    const Inside *inside = data;
    const CxpInstruction *instruction = &inside->flow->instructions[index];
    return instruction->is_inert || cxp_ranges_hold(inside->ranges, instruction->addr);
}

static bool is_in_own_loop(CxpFlow *flow, const CxpCopy *copy, uint32_t entry)
{
    if (!cxp_ranges_hold(copy->ranges, copy->entry))
        return false;
    cxp_flow_walk(flow, entry, CXP_FORWARD, is_inside, &(Inside){flow, copy->ranges});
    return cxp_flow_was_reached(flow, entry);
}

typedef struct Turn {
    const CxpHostLines *host;
    const CxpCopy *copy;
} Turn;

/* A loop around the call runs the caller's statement, even if no instruction of the caller is left in it. */
static bool stays_in_copy(void *data, uint32_t index)
{
    const Turn *turn = data;
    for (uint32_t i = turn->host->first_statement[index]; i < turn->host->first_statement[index + 1]; i++) {
        CxpPosition position = cxp_host_lines_statement(turn->host, i)->position;
        if (position.line == turn->copy->called_at.line && position.file == turn->copy->called_at.file)
            return false;
    }
    return is_inside(&(Inside){turn->host->flow, turn->copy->ranges}, index);
}

static bool is_turn_of_own_loop(const CxpHostLines *host, const CxpCopy *copy, const CxpLineStart *start)
{
    Turn turn = {host, copy};
    if (start->is_before_label || !stays_in_copy(&turn, start->instruction))
        return false;
    cxp_flow_walk(host->flow, start->instruction, CXP_FORWARD, stays_in_copy, &turn);
    return cxp_flow_was_reached(host->flow, start->instruction);
}

static bool is_no_start(void *data, uint32_t index)
{
    const GArray *starts = data;
    for (guint i = 0; i < starts->len; i++)
        if (g_array_index(starts, CxpLineStart, i).instruction == index)
            return false;
    return true;
}

/* Where a function begins with a loop, GCC may move the mark into the loop's test, and then copy that test to the
 * loop's end. Takes @starts over. */
static GArray *without_loop_tests(const CxpHostLines *host, const CxpCopy *copy, GArray *starts)
{
    if (starts->len < 2)
        return starts;
    g_autoptr(GArray) all = starts;
    g_autoptr(GArray) tests = g_array_new(false, false, sizeof(CxpLineStart));
    GArray *kept = g_array_new(false, false, sizeof(CxpLineStart));
    for (const CxpLineStart *start = (const CxpLineStart *)all->data;
         start < (const CxpLineStart *)all->data + all->len; start++)
        g_array_append_vals(is_turn_of_own_loop(host, copy, start) ? tests : kept, start, 1);
    if (tests->len)
        cxp_flow_walk_from(host->flow, &host->flow->entry, host->flow->entry != CXP_NO_INSTRUCTION, is_no_start, kept);
    for (guint i = 0; i < tests->len; i++) {
        CxpLineStart test = g_array_index(tests, CxpLineStart, i);
        test.caveat = CXP_CAVEAT_OWN_LOOP;
        if (!kept->len || cxp_flow_was_reached(host->flow, test.instruction))
            g_array_append_val(kept, test);
    }
    return kept;
}

bool cxp_copy_starts_is_leftover(const CxpCopyStarts *self, uint32_t statement)
{
    const CxpHostLines *host = self->host;
    const CxpStatement *row = statement_at(self, statement);
    for (uint32_t copy = 0; copy < host->copies->len; copy++) {
        uint32_t mark = self->marks[copy];
        if (mark > statement || mark < host->first_statement[row->instruction])
            continue;
        for (uint32_t other = 0; other < host->copies->len; other++) {
            uint32_t twin = self->marks[other] + (statement - mark);
            if (is_merged_into(self, copy, other) && twin < host->statements->len &&
                cxp_position_equal(statement_at(self, twin)->position, row->position))
                return true;
        }
    }
    return false;
}

static GArray *find_by_marks(const CxpCopyStarts *self, uint32_t copy)
{
    const CxpStatement *mark = statement_at(self, self->marks[copy]);
    if (!self->duplicates[copy])
        find_duplicates(self, mark->position);
    GArray *starts = g_array_copy(self->duplicates[copy]);
    if (self->is_merged[copy])
        return starts;
    /* Where one start counts the calls of several copies, the variables are described for only one of them. */
    CxpLineStart own =
        cxp_line_start_at(self->host, self->stands_for_others[copy] ? CXP_NO_COPY : copy, self->marks[copy]);
    if (!own.is_before_label &&
        is_in_own_loop(self->host->flow, cxp_host_lines_copy(self->host, copy), own.instruction))
        own.caveat = CXP_CAVEAT_OWN_LOOP;
    g_array_prepend_val(starts, own);
    for (guint i = starts->len; i-- > 0;)
        if (cxp_start_only_jumps_on(self->host, copy, starts, &g_array_index(starts, CxpLineStart, i)))
            g_array_remove_index(starts, i);
    return without_loop_tests(self->host, cxp_host_lines_copy(self->host, copy), starts);
}

/* By code */

typedef struct Bypass {
    uint32_t entry;
    const GArray *starts;
    bool is_found;
} Bypass;

static bool note_bypass(void *data, uint32_t index)
{
    Bypass *bypass = data;
    bypass->is_found |= index != bypass->entry;
    return false;
}

static bool find_start_behind(void *data, uint32_t index)
{
    Bypass *bypass = data;
    bypass->is_found |= !is_no_start((void *)bypass->starts, index);
    return index != bypass->entry && !bypass->is_found;
}

/* Whether each way to one of @starts, from the host's entry or from another, passes @entry. */
static bool leads_all(CxpFlow *flow, uint32_t entry, const GArray *starts)
{
    Bypass bypass = {entry, starts, false};
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < starts->len; i++)
        if (g_array_index(starts, CxpLineStart, i).instruction != entry)
            g_array_append_val(targets, g_array_index(starts, CxpLineStart, i).instruction);
    guint count = targets->len;
    if (count)
        cxp_flow_visit_firsts(flow, CXP_FROM_ENTRY, g_array_append_val(targets, entry), note_bypass, &bypass);
    for (guint i = 0; i < count && !bypass.is_found; i++)
        cxp_flow_walk(flow, g_array_index(targets, uint32_t, i), CXP_BACKWARD, find_start_behind, &bypass);
    return !bypass.is_found;
}

static GArray *find_by_code(const CxpHostLines *host, uint32_t copy)
{
    CxpFlow *flow = host->flow;
    const GArray *ranges = cxp_host_lines_copy(host, copy)->ranges;
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(CxpPiece));
    for (guint i = 0; i < ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(flow, g_array_index(ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++) {
            CxpPiece piece = {host->positions[at].line, copy, at, UINT32_MAX};
            if (piece.line && !cxp_flow_is_padding(flow, at))
                g_array_append_val(pieces, piece);
        }
    }
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(CxpLineStart));
    bool is_shared = cxp_line_starts_by_code(host, (const CxpPiece *)pieces->data, pieces->len, true, starts);
    if (starts->len == 0)
        return is_shared ? g_steal_pointer(&starts) : NULL;
    /* The entry has a line only if it was not hoisted, and it is then ahead of a test that lost its own. */
    uint32_t entry = cxp_flow_at(flow, cxp_host_lines_copy(host, copy)->entry);
    if (entry != CXP_NO_INSTRUCTION && host->positions[entry].line && !cxp_flow_is_padding(flow, entry) &&
        leads_all(flow, entry, starts)) {
        g_array_set_size(starts, 1);
        g_array_index(starts, CxpLineStart, 0).instruction = entry;
    } else if (host->marks_statements) {
        for (guint i = 0; i < starts->len; i++)
            g_array_index(starts, CxpLineStart, i).caveat =
                "the optimiser has spread its code, and lost the mark of its start";
    }
    return g_steal_pointer(&starts);
}

GArray *cxp_copy_starts_find(CxpCopyStarts *self, const CxpInstance *copy)
{
    uint32_t index = cxp_host_lines_find(self->host, &copy->die);
    if (index == 0 || index == CXP_NO_COPY)
        return NULL;
    if (self->marks[index] != UINT32_MAX)
        return find_by_marks(self, index);
    /* Unoptimised, it has just its entry, though the range of a handler can run on into the code that follows. */
    bool is_as_written = copy->is_marked && cxp_raw_is_unoptimised_gcc(copy->unit);
    return is_as_written || has_plain_code(self->host->flow, copy) ? NULL : find_by_code(self->host, index);
}
