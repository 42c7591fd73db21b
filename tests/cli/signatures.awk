# usage: awk -f signatures.awk PROBED REPORTS HITS
# Compares what a program of tests/tools/signatures.c reported with what the probes in PROBED recorded.
# Prints a line for each fault, and then "values RIGHT MISSING".

FILENAME == ARGV[1] { is_probed[$1]; next }

FILENAME == ARGV[2] {
    if ($1 in is_probed) {
        call = ++reports[$1, $2]
        wanted[$1, $2, call] = $3
        also[$1, $2, call] = NF > 3 ? $4 : $3
    }
    next
}

{
    probe = substr($3, length("id=") + 1)
    call = ++hits[probe]
    for (i = 4; i <= NF; i++) {
        at = index($i, "=")
        got[probe, substr($i, 1, at - 1), call] = substr($i, at + 1)
    }
}

END {
    for (probe in is_probed)
        if (hits[probe] != reports[probe, "id"])
            print "probe " probe ": " hits[probe] + 0 " hits for " reports[probe, "id"] + 0 " calls"
    for (key in wanted) {
        split(key, part, SUBSEP)
        if (part[2] == "id" || hits[part[1]] != reports[part[1], "id"])
            continue
        if (!(key in got))
            missing++
        else if (got[key] "" == wanted[key] "" || got[key] "" == also[key] "")
            right++
        else
            print "probe " part[1] ", call " part[3] ": " part[2] " is " got[key] ", not " wanted[key]
    }
    print "values", right + 0, missing + 0
}
