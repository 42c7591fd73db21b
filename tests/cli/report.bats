#!/usr/bin/env bats
# cxxprobe report: the table, its graphs, folded stacks and the flame graph.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load profile

# usage: graph_of ROW OPTION...   The lines under the row that ends so, with counts for percentages.
graph_of() {
    cxxprobe report -q -g count "${@:2}" | sed 's/ *$//' |
        awk -v row="$1" 'found && !NF { exit } found { print substr($0, 13) } /%/ && substr($0, length - length(row) + 1) == row { found = 1 }'
}

# usage: numbers_of ROW OPTION...
numbers_of() {
    cxxprobe report -q -g none -s sym "${@:2}" | sed 's/$/$/' | grep -F -- " $1\$" | sed -E 's/ +(\[\.\] |[a-z]).*//' | xargs
}

percent_of() {
    awk -v part="$1" -v whole="$(cxxprobe script -F tid | wc -l)" 'BEGIN { printf "%.2f%%", 100 * part / whole }'
}

svg() {
    xmllint --xpath "${1//svg:/*[local-name()=}" out.svg
}

@test "a draw from uniform_real_distribution shows each frame from main to __calc" {
    build_profiled random
    frames=(main 'std::uniform_real_distribution<double>::operator()' 'std::uniform_real_distribution<double>::operator()'
        'std::__detail::_Adaptor<[^;]*::operator()' 'std::generate_canonical<'
        'std::linear_congruential_engine<[^;]*::operator()' 'std::__detail::__mod<' 'std::__detail::_Mod<[^;]*::__calc')
    stack=$(printf '%s[^;]*\n' "${frames[@]}" | paste -sd';')
    reversed=$(printf '%s[^;]*\n' "${frames[@]}" | tac | paste -sd';')
    for chain in "${CHAINS[@]}"; do
        recording "random-$chain" --call-graph "$chain" -e cpu-clock -c 500000 ./random
        cxxprobe report --no-children -g folded,0,caller | grep -q ";$stack\$"
        cxxprobe report --no-children -g folded,0,callee | grep -q "% $reversed;"
    done
}

@test "two inlined functions split the graph 3 to 1, top-down" {
    for chain in "${CHAINS[@]}"; do
        record_split "$chain"
        assert_equal "$(graph_of '] work::round')" '|
---work::round
   work::outer (inlined)
   |
   |--75--work::heavy (inlined)
   |
    --25--work::light (inlined)'
    done
}

@test "and bottom-up" {
    for chain in "${CHAINS[@]}"; do
        record_split "$chain"
        assert_equal "$(graph_of ' split' --no-children -s dso --max-stack 2 -g 5)" '|
|--75--work::heavy (inlined)
|          work::outer (inlined)
|          work::round
|          work::rounds (inlined)
|          main
|
 --25--work::light (inlined)
           work::outer (inlined)
           work::round
           work::rounds (inlined)
           main'
        assert_equal "$(graph_of '] work::outer (inlined)' -g callee --max-stack 2)" '|
---work::outer (inlined)
   work::round
   work::rounds (inlined)
   main'
    done
}

@test "time splits 3 to 1 too" {
    build_profiled split
    for chain in fp dwarf,1024; do
        recording "timed-$chain" --call-graph "$chain" -e cpu-clock -c 250000 ./split 3000 20000
        cxxprobe report --folded >folded
        heavy=$(samples_matching 'work::outer;work::heavy$' <folded)
        light=$(samples_matching 'work::outer;work::light$' <folded)
        ((heavy > 2 * light && heavy < 5 * light)) || fail "$heavy to $light"
    done
}

@test "self time goes to the innermost frame" {
    for chain in "${CHAINS[@]}"; do
        record_split "$chain"
        assert_equal "$(numbers_of 'work::heavy (inlined)' -n)" "$(percent_of 75) $(percent_of 75) 75"
        assert_equal "$(numbers_of 'work::round' -n)" "$(percent_of 100) 0.00% 0"
        assert_equal "$(numbers_of 'work::light (inlined)' --no-children)" "$(percent_of 25)"
        assert_equal "$(numbers_of 'work::round' --no-children)" ""
        assert_equal "$(numbers_of 'work::round' --no-children --no-inline)" "$(percent_of 100)"
    done
}

@test "recursion is counted once" {
    record_tasks fp
    assert_samples 2 ';main;recurse;recurse;recurse;recurse;touch$'
    samples=$(cxxprobe report --folded | samples_matching ';recurse')
    assert_equal "$(numbers_of recurse | cut -d' ' -f1)" "$(percent_of "$samples")"
}

@test "all copies of an inlined function are one row" {
    record_tasks fp
    run -0 cxxprobe report -q -n -g none --no-children --comms tasks -s dso,sym
    # In the child, the handler, recurse() and operator<<.
    grep -qE ' 27  tasks +\[\.\] touch \(inlined\)$' <<<"$output"
}

@test "rows and branches by source line" {
    record_split dwarf
    heavy=$(grep -n '0 : 3)' "$FIXTURES/profile/split.cpp" | cut -d: -f1)
    call=$(grep -n 'return outer' "$FIXTURES/profile/split.cpp" | cut -d: -f1)
    assert_equal "$(numbers_of "split.cpp:$heavy" -s srcline)" "$(percent_of 75) $(percent_of 75)"
    assert_equal "$(numbers_of "split.cpp:$call" -s srcline)" "$(percent_of 100) 0.00%"
    assert_contains "$(graph_of '] work::round' -g address)" "|--75--work::heavy split.cpp:$heavy (inlined)"
}

@test "without inlined frames, the page is perf's" {
    build_profiled split
    recording periods -g -e page-faults:u -c 3 ./split 100
    # perf leaves room for the rows that are hidden, and its hints are its own.
    page() {
        "$@" --stdio --no-inline --percent-limit 50 | grep -vE 'header-only|Tip:' | sed -E 's/\.{9,}/../g; s/([a-z,]|so\.[0-9]) +/\1 /g; s/([a-z]) ,/\1,/g; s/ *$//'
    }
    for options in '' '-g caller' '-n --show-total-period' '-s sym' '-s pid,dso' '-g flat' '-g folded,50,caller,count' \
        '-t , -g none' -q; do
        # shellcheck disable=SC2086
        diff <(page cxxprobe report --no-children $options) <(page perf report --no-children $options) ||
            fail "with: $options"
    done
    diff <(page cxxprobe report -g none | sort) <(page perf report -g none | sort)
}

@test "each event has a table, and a root in the folded stacks" {
    build_profiled split
    recording two -g -e page-faults/period=1/ -e minor-faults/period=1/ ./split 25
    assert_equal "$(cxxprobe report | grep -c '^# Samples: .* of event')" 2
    assert_samples 75 '^page-faults[^;]*;split;.*heavy$'
    assert_samples 75 '^minor-faults[^;]*;split;.*heavy$'
}

@test "a recording without chains still has its inlined frames" {
    build_profiled split
    recording flat "${FAULTS[@]}" ./split 25
    assert_equal "$(numbers_of 'work::heavy (inlined)')" "$(percent_of 75)"
    assert_samples 25 '^split;work::round;work::outer;work::light$'
}

@test "folded lines count samples, not periods, and each stack comes once" {
    build_profiled split
    recording periods -g -e page-faults:u -c 3 ./split 100
    assert_samples "$(perf script -F tid | wc -l)" '^split;'
    cxxprobe report --folded | sed -E 's/ [0-9]+$//' | LC_ALL=C sort -uc
}

@test "the flame graph is one sound file, with widths by count and a colour for inlined frames" {
    record_split dwarf
    run -0 cxxprobe report --flamegraph out.svg
    assert_equal "$output" ""
    box() {
        svg "string(//svg:'g'][starts-with(svg:'title'], '$1 (')]/svg:'rect']/@$2)"
    }
    assert_contains "$(<out.svg)" "<title>work::heavy (75 samples, $(percent_of 75), inlined)</title>"
    assert_equal "$(awk "BEGIN { printf \"%.2f\", $(box work::heavy width) / $(box work::light width) }")" 3.00
    assert_equal "$(box work::heavy x) $(box work::heavy y)" "$(box work::outer x) $(($(box work::outer y) - 16))"
    [[ $(box work::heavy fill) =~ ^hsl\((1[789].|20.), && $(box work::round fill) =~ ^hsl\(.?., ]]
    assert_equal "$(svg 'count(//@*[local-name()="href" or local-name()="src"])')" 0
    cxxprobe report --flamegraph - | cmp - out.svg
}

@test "names and titles stay text in the flame graph" {
    record_tasks fp
    title='</text><script>"a" & ]]>'
    cxxprobe report --flamegraph out.svg --title "$title"
    assert_equal "$(svg 'string(//*[@id="title"])')" "$title"
    assert_equal "$(svg "count(//svg:'script'])")" 1
    assert_contains "$(svg "string(//svg:'title'][contains(., 'operator<<')])")" '(anonymous namespace)::operator<< ('
}

@test "a label that does not fit loses its template arguments first" {
    build_profiled random
    recording random-fp -g -e cpu-clock -c 500000 ./random
    cxxprobe report --flamegraph out.svg
    assert_contains "$(<out.svg)" 'data-brief="std::__detail::_Mod::__calc"'
    assert_contains "$(<out.svg)" 'data-brief="std::uniform_real_distribution::operator()"'
}

@test "the flame graph never takes a recording's place, and a failure to write it is an error" {
    record_split fp
    cp perf.data other.data
    assert_refused "other.data is a recording" cxxprobe report --flamegraph other.data
    cmp perf.data other.data
    assert_refused "cannot write missing/out.svg" cxxprobe report --flamegraph missing/out.svg
    assert_refused "No space left" cxxprobe report --flamegraph /dev/full
}

@test "no samples is a warning" {
    record_split fp
    run -0 --separate-stderr cxxprobe report -c nobody --flamegraph out.svg
    assert_contains "$stderr" "no samples of those threads"
    xmllint --noout out.svg
}

@test "mistakes in the options are named" {
    run -129 cxxprobe report -s colour
    assert_contains "$output" "no key is called 'colour'"
    run -129 cxxprobe report -g sideways
    assert_contains "$output" "'sideways' is none of"
    run -129 cxxprobe report -g graph,0.5,10
    assert_contains "$output" "a limit on the number of branches"
    run -129 cxxprobe report --percent-limit 200
    assert_contains "$output" "from 0 to 100"
}
