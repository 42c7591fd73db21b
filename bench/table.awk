# Writes the results as Markdown. Run after results.awk.
function duration(time) {
    return time >= 1 ? sprintf("%.2f s", time) : sprintf(time < 0.01 ? "%.1f ms" : "%.0f ms", time * 1000)
}

function megabytes(size) {
    return sprintf("%.0f MB", size / 1024)
}

function time_of(row, who) {
    return outcome[row, who] == "ok" ? duration(seconds[row, who]) : outcome[row, who]
}

function cost_of(row, who) {
    return time_of(row, who) (outcome[row, who] == "ok" ? ", " megabytes(kib[row, who]) : "")
}

function speedup_of(row, who) {
    return speedup(row, who) ? "**" times(speedup(row, who)) "**" : ""
}

function memory_share(row, who) {
    return speedup(row, who) ? sprintf("%.0f%%", 100 * kib[row, who] / kib[row, fastest[row]]) : ""
}

function other_peers(row,    i, text) {
    for (i = 1; i <= peers[row]; i++)
        if (!(row in fastest) || peer[row, i] != fastest[row])
            text = text (text ? "; " : "") peer[row, i] " " time_of(row, peer[row, i])
    return text
}

function cell(text) {
    gsub(/[|*<]/, "\\\\&", text)
    return text
}

function from_to(from, to, factor) {
    return from " to " to " (**" times(factor) "**)"
}

function print_growth(usual_line, larger_line,    usual, larger) {
    split(usual_line, usual)
    split(larger_line, larger)
    printf "| %s | %s | ", cell(usual[2]), cell(usual[3])
    if (usual[10] != "ok" || larger[10] != "ok")
        print "| " usual[10] ", " larger[10] " | |"
    else
        print from_to(usual[5], larger[5], larger[5] / usual[5]) " | " \
              from_to(duration(usual[6]), duration(larger[6]), larger[6] / usual[6]) " | " \
              from_to(megabytes(usual[8]), megabytes(larger[8]), larger[8] / usual[8]) " |"
}

END {
    print "\n| Action | Program | Fastest peer | First use | Faster | Memory | Second use | Repeat use | Faster" \
          " | Library: first, repeat | Other peers |"
    print "|---|---|---|---|--:|--:|---|---|--:|---|---|"
    for (row = 1; row <= rows; row++) {
        if (suite[row] != suite[row - 1])
            print "| **" title[suite[row]] "** |||||||||||"
        library = time_of(row, "first library")
        if (outcome[row, "repeat library"])
            library = library ", " time_of(row, "repeat library")
        printf "| %s | %s | %s | %s | %s | %s | %s | %s | %s | %s | %s |\n", cell(action[row]), cell(program[row]),
            row in fastest ? fastest[row] " " cost_of(row, fastest[row]) : "",
            cost_of(row, "first command"), speedup_of(row, "first command"), memory_share(row, "first command"),
            time_of(row, "second command"), cost_of(row, "repeat command"), speedup_of(row, "repeat command"),
            library, other_peers(row)
    }
    if (growths)
        print "\n| Growth | Programs | Size of the job | Time | Memory |\n|---|---|---|---|---|"
    for (i = 1; i < growths; i += 2)
        print_growth(growth[i], growth[i + 1])
    if (figures)
        print "\n| Also measured | |\n|---|---|"
    for (i = 1; i <= figures; i++)
        printf "| %s | %s |\n", cell(figure_name[i]), cell(figure_value[i])
}
