# Reads results.tsv for table.awk and chart.awk. Its columns: suite, action, program, role (peer, first, second,
# repeat, growth or figure), tool (for growth, the job's size), seconds, CPU seconds, peak KiB, runs, outcome.
BEGIN {
    FS = "\t"
    split("resolve\tA name\tnames\tPatterns and lists\tvalues\tValues\tlines\tLines and returns\tkernel\tThe kernel's list\t" \
          "trace\tTraces\taddr2line\tAddresses\tprofile\tRecordings", words)
    for (i = 1; i in words; i += 2)
        title[words[i]] = words[i + 1]
}

$4 == "figure" {
    figure_name[++figures] = $2
    figure_value[figures] = $10
    next
}

$4 == "growth" {
    growth[++growths] = $0
    next
}

{
    if (!(($1, $2, $3) in row_of)) {
        row_of[$1, $2, $3] = ++rows
        suite[rows] = $1
        action[rows] = $2
        program[rows] = $3
    }
    row = row_of[$1, $2, $3]
    who = $4 == "peer" ? $5 : $4 " " $5
    seconds[row, who] = $6 + 0
    kib[row, who] = $8 + 0
    outcome[row, who] = $10
    if ($4 == "peer")
        peer[row, ++peers[row]] = who
    if ($4 == "peer" && $10 == "ok" && (!(row in fastest) || $6 + 0 < seconds[row, fastest[row]]))
        fastest[row] = who
}

# How many times faster than the row's fastest peer; 0 if either gave no answer.
function speedup(row, who) {
    return row in fastest && outcome[row, who] == "ok" ? seconds[row, fastest[row]] / seconds[row, who] : 0
}

function times(ratio) {
    return sprintf(ratio < 10 ? "%.1fx" : "%.0fx", ratio)
}
