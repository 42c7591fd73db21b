# Writes the results as Markdown. Run after results.awk.
function duration(time) {
    return time >= 1 ? sprintf("%.2f s", time) : sprintf(time < 0.01 ? "%.1f ms" : "%.0f ms", time * 1000)
}

function time_of(row, who) {
    return outcome[row, who] == "ok" ? duration(seconds[row, who]) : outcome[row, who]
}

function cost_of(row, who) {
    return time_of(row, who) (outcome[row, who] == "ok" ? sprintf(", %.0f MB", kib[row, who] / 1024) : "")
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

END {
    print "\n| Action | Program | Fastest peer | First use | Faster | Memory | Second use | Repeat use | Faster" \
          " | Library: first, repeat | Other peers |"
    print "|---|---|---|---|--:|--:|---|---|--:|---|---|"
    for (row = 1; row <= rows; row++) {
        library = time_of(row, "first library")
        if (outcome[row, "repeat library"])
            library = library ", " time_of(row, "repeat library")
        printf "| %s | %s | %s | %s | %s | %s | %s | %s | %s | %s | %s |\n", cell(action[row]), cell(program[row]),
            row in fastest ? fastest[row] " " cost_of(row, fastest[row]) : "",
            cost_of(row, "first command"), speedup_of(row, "first command"), memory_share(row, "first command"),
            time_of(row, "second command"), cost_of(row, "repeat command"), speedup_of(row, "repeat command"),
            library, other_peers(row)
    }
    if (figures)
        print "\n| Also measured | |\n|---|---|"
    for (i = 1; i <= figures; i++)
        printf "| %s | %s |\n", cell(figure_name[i]), cell(figure_value[i])
}
