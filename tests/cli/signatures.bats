#!/usr/bin/env bats
# Programs with random signatures, probed on the kernel: each value is right or refused, and each call is one hit.
# SEEDS and FUNCTIONS ask for a longer run, and BUILT_WITH='clang++-22 -Os' for another compiler or other options.
load helpers

# Prints the definitions of a spec without the arguments that are refused. A point that is refused has none.
define_what_can_be() {
    local point=$1 arguments=" $2 " refused
    until cxxprobe -x program -D "$point$arguments" 2>errors; do
        cat errors >>refusals
        [[ $(<errors) =~ Cannot\ record\ ([^ ]+)\ at ]] || return 0
        refused=${BASH_REMATCH[1]}
        [[ $arguments =~ (.*)\ [a-z0-9_]+="$refused"(:string)?(\ .*) ]] || fail "$(<errors)" || return
        arguments=${BASH_REMATCH[1]}${BASH_REMATCH[3]}
    done
    cat errors >>refusals
    [[ $arguments =~ id=.([0-9]+) ]] && echo "${BASH_REMATCH[1]}" >>probed
}

# An inlined copy has no return to probe.
probe_seed() {
    local point arguments
    signatures "$1" "${FUNCTIONS:-10}" program.cpp specs
    "${@:2}" -std=c++17 -g -w -I"$FIXTURES/values" program.cpp -o program
    if ! ./program >unprobed || ! ./program | cmp -s - unprobed; then
        echo "# seed $1 is left out: ${*:2} miscompiles it" >&3
        return
    fi
    : >probed
    while read -r point arguments; do
        [[ $point != *%return || $(cxxprobe -x program -v -F "${point%\%*}" 2>&1) != *inlined* ]] || continue
        define_what_can_be "$point" "$arguments"
    done <specs >definitions
    install_definitions <definitions
    record_group "$GROUP" ./program >reports
    remove_probes "$GROUP" /nowhere
    cmp unprobed reports
    awk -f "$ROOT/tests/cli/signatures.awk" probed reports hits | sed "/^values/!s/^/seed $1: /" >>verdicts
}

# usage: check LEAST_PERCENT COMPILER OPTION...
check() {
    local seed right missing
    live
    for seed in ${SEEDS:-1}; do
        probe_seed "$seed" "${@:2}"
    done
    read -r right missing < <(awk '/^values/ { right += $2; missing += $3 } END { print right, missing }' verdicts)
    echo "# ${*:2}: $right values right, $missing refused" >&3
    assert_equal "$(grep -v '^values' verdicts)" ""
    ((100 * right >= $1 * (right + missing))) || fail "too many refusals:" "$(<refusals)"
}

@test "random signatures: gcc -O0" {
    check 85 g++ -O0
}

@test "random signatures: gcc -O2" {
    check 50 g++ -O2
}

@test "random signatures: clang -O0" {
    check 85 clang++ -O0 -fstandalone-debug
}

@test "random signatures: clang -O2, or as BUILT_WITH says" {
    # shellcheck disable=SC2086 # a command with its options
    check 50 ${BUILT_WITH:-clang++ -O2 -fstandalone-debug}
}

@test "a register that GCC names, but has overwritten or never filled, is refused" {
    SEEDS='9107 9215' FUNCTIONS=25 check 50 g++ -O2
}

@test "Clang leaves out a parameter, or keeps a member's old constant" {
    SEEDS=9403 FUNCTIONS=3 check 50 clang++ -O0 -fstandalone-debug
    SEEDS=9410 FUNCTIONS=6 check 50 clang++ -O2 -fstandalone-debug
}

@test "unoptimised, the code after an inlined handler is no second entry" {
    SEEDS=9501 FUNCTIONS=21 check 50 g++ -O0
}
