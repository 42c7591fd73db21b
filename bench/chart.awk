# Draws each row's ratio to its fastest peer as SVG, on a logarithmic scale. Run after results.awk.
BEGIN {
    LABELS = 480; WIDTH = 1040; TOP = 64; STEP = 17
    LOWEST = 0.5; HIGHEST = 2000
    FIRST = "#1f6fb2"; REPEAT = "#d9730d"
}

function x_of(ratio) {
    ratio = ratio < LOWEST ? LOWEST : ratio > HIGHEST ? HIGHEST : ratio
    return LABELS + 40 + (WIDTH - LABELS - 90) * log(ratio / LOWEST) / log(HIGHEST / LOWEST)
}

function text(x, y, anchor, colour, words) {
    gsub(/&/, "\\&amp;", words)
    gsub(/</, "\\&lt;", words)
    printf "<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", x, y + 4, anchor, colour, words
}

function line(x1, y1, x2, y2, colour) {
    printf "<line x1='%d' y1='%d' x2='%d' y2='%d' stroke='%s'/>\n", x1, y1, x2, y2, colour
}

function dot(x, y, colour, words, side) {
    printf "<circle cx='%d' cy='%d' r='4.5' fill='%s'/>\n", x, y, colour
    text(x + 9 * side, y, side < 0 ? "end" : "start", colour, words)
}

function draw_row(row, y,    first, repeat) {
    first = speedup(row, "first command")
    repeat = speedup(row, "repeat command")
    text(LABELS, y, "end", "#222", action[row] ", " program[row] " (" fastest[row] ")")
    if (repeat) {
        line(x_of(first), y, x_of(repeat), y, "#999")
        dot(x_of(repeat), y, REPEAT, times(repeat), repeat < first ? -1 : 1)
    }
    dot(x_of(first), y, FIRST, times(first), repeat && repeat < first ? 1 : -1)
}

END {
    for (row = 1; row <= rows; row++)
        if (speedup(row, "first command")) {
            if (suite[row] != last_suite)
                heading[++count] = title[last_suite = suite[row]]
            shown[++count] = row
        }
    height = TOP + STEP * count
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'", WIDTH, height
    print " font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>"
    text(LABELS, 16, "end", "#222", "Times faster than the fastest peer:")
    dot(LABELS + 40, 16, FIRST, "first use", 1)
    dot(LABELS + 130, 16, REPEAT, "repeat use", 1)
    ticks = split("1 2 4 10 30 100 300 1000", tick, " ")
    for (i = 1; i <= ticks; i++) {
        line(x_of(tick[i] + 0), TOP - 14, x_of(tick[i] + 0), height - 6, i == 1 ? "#555" : "#e4e4e4")
        text(x_of(tick[i] + 0), TOP - 24, "middle", "#555", tick[i] "x")
    }
    for (i = 1; i <= count; i++)
        if (i in heading)
            printf "<text x='8' y='%d' font-weight='bold'>%s</text>\n", TOP + STEP * (i - 1) + 4, heading[i]
        else
            draw_row(shown[i], TOP + STEP * (i - 1))
    print "</svg>"
}
