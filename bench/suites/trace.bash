# Live traces, beside perf probe with perf record, and bpftrace.

hits=$WORK/hits group=cxxprobe_bench_$$
g++ -O2 -g -fcf-protection=branch -o "$hits" "$BENCH/hits.cc"
mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing
trap 'perf probe -q -d "$group:*" 2>/dev/null || true' EXIT

# usage: by_perf show|record|count SPEC COMMAND...   A script, so that the harness can time it.
cat >"$WORK/by_perf" <<END
#!/bin/bash -e
job=\$1 spec=\$2
shift 2
perf probe -q -x "\${TRACED:-$hits}" "$group:hit=\$spec"
if [[ \$job == count ]]; then
    perf stat -o "$WORK/counted" -e "$group:hit" -- "\$@"
else
    perf record -q -N -B --no-bpf-event -m 2048 -o "$WORK/hits.data" -e "$group:hit" -- "\$@"
fi
[[ \$job != show ]] || perf script -i "$WORK/hits.data"
perf probe -q -d "$group:*"
END
chmod +x "$WORK/by_perf"

# usage: delay_of COMMAND...   The milliseconds until it prints the hit, as the median of five runs.
delay_of() {
    local start
    for _ in 1 2 3 4 5; do
        empty_home
        start=${EPOCHREALTIME/./}
        { HOME=$WORK/home XDG_CACHE_HOME=$WORK/home/cache "$@" 2>/dev/null || true; } | {
            ! grep -qm1 'number=42' || echo $((${EPOCHREALTIME/./} - start))
            cat >/dev/null
        }
    done | sort -n | awk 'NR == 3 { printf "%.1f ms", $1 / 1000 } END { if (NR < 3) printf "failed" }'
}

row "delay" hits
if is_chosen; then
    what='Time from the command to its first hit'
    figure "$what: cxxprobe" "$(delay_of "$CXXPROBE" trace -x "$hits" 'pushes number' -- "$hits")"
    figure "$what: cxxprobe, searching the libraries too" "$(delay_of "$CXXPROBE" trace 'pushes number' -- "$hits")"
    figure "$what: cxxprobe through tracefs" \
        "$(delay_of "$CXXPROBE" trace --mechanism tracefs -x "$hits" 'pushes number' -- "$hits")"
    figure "$what: perf" "$(delay_of "$WORK/by_perf" show 'pushes number' "$hits")"
    figure "$what: bpftrace" "$(delay_of bpftrace -B line -e "uprobe:$hits:pushes { printf(\"number=%d\\n\", arg0); }" -c "$hits")"
fi

# usage: cost_of COMMAND...   What a call takes by the program's own clock, as the lesser of two runs.
cost_of() {
    for _ in 1 2; do
        "$@" 2>/dev/null | grep -E '^[0-9]+ [0-9]+$' || true
    done | sort -nk2 | awk 'NR == 1 { printf "%.2f us", $2 / 1000 } END { if (!NR) printf "failed" }'
}

row "cost" hits
if is_chosen; then
    for name in pushes guarded; do
        loop=("$hits" "$name" 0.3)
        start=$([[ $name == pushes ]] && echo push || echo endbr64)
        what="Cost of a counted hit, function starts with $start"
        figure "$what: cxxprobe" "$(cost_of "$CXXPROBE" trace -x "$hits" --count "$name" -- "${loop[@]}")"
        figure "$what: perf" "$(cost_of "$WORK/by_perf" count "$name" "${loop[@]}")"
        figure "$what: bpftrace" "$(cost_of bpftrace -e "uprobe:$hits:$name { @ = count(); }" -c "${loop[*]}")"
        what="Cost of a hit with a value, function starts with $start"
        figure "$what: cxxprobe" "$(cost_of "$CXXPROBE" trace -x "$hits" -o /dev/null "$name number" -- "${loop[@]}")"
        figure "$what: cxxprobe through tracefs" \
            "$(cost_of "$CXXPROBE" trace --mechanism tracefs -x "$hits" -o /dev/null "$name number" -- "${loop[@]}")"
        figure "$what: perf" "$(cost_of "$WORK/by_perf" record "$name number" "${loop[@]}")"
        figure "$what: bpftrace" \
            "$(cost_of bpftrace -o /dev/null -e "uprobe:$hits:$name { printf(\"%d %d\\n\", tid, arg0); }" -c "${loop[*]}")"
    done
fi

# usage: rate_of OPTION...   The calls a second over two seconds, and how many of them the trace missed.
rate_of() {
    local calls each seen
    read -r calls each <<<"$("$CXXPROBE" trace -x "$hits" -o /dev/null "$@" -- "$hits" pushes 2 2>"$WORK/err")"
    seen=$(sed -n 's/ hits in .*//p' "$WORK/err")
    echo "$((1000000000 / each)) a second, $((calls - seen)) lost"
}

row "rate" hits
if is_chosen; then
    for mechanism in bpf tracefs; do
        figure "Hits counted: cxxprobe through $mechanism" "$(rate_of --mechanism "$mechanism" --count pushes)"
        figure "Hits printed with a value: cxxprobe through $mechanism" "$(rate_of --mechanism "$mechanism" 'pushes number')"
    done
fi

# attach ACTION PROGRAM PATH SPEC [OTHER_SPEC...]: counts while a command starts and ends.
attach() {
    row "$1" "$2" "${@:4}"
    ours command "$CXXPROBE" trace -x "$3" --count '{}' -- "$hits"
    ours library "$DRIVER" trace "$3" '{}' "$hits"
}

# The peers take 60 ms or more to detach each function, so they get only ten.
attach "trace --count, 1,000 functions" hits "$hits" 'many_*'
row "the same through tracefs" hits
EXPECT=' 1  many_000' first_use command "$CXXPROBE" trace --mechanism tracefs -x "$hits" --count 'many_*' -- "$hits"
attach "trace --count, 10 functions" hits "$hits" 'many_00*'
EXPECT='@: 1' peer bpftrace bpftrace -e "uprobe:$hits:many_00* { @ = count(); }" -c "$hits"

# bpftrace would see no inlined copies.
for program_and_names in 'libstdc++.so __cxa_throw __cxa_begin_catch' 'librados.so op_submit handle_osd_map' \
    'ceph-osd do_osd_ops do_recovery'; do
    read -r program name other <<<"$program_and_names"
    cp "$CORPUS/$program" "$WORK/$program"
    attach "trace --count $name" "$program" "$WORK/$program" "$name" "$other"
    TRACED=$WORK/$program peer perf "$WORK/by_perf" count '{}' "$hits"
done
