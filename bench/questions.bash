# How cxxprobe and each peer are asked about a program's names, and what their answers must hold.
# shellcheck disable=SC2154 # bench/run sets the variables

declare -A ANSWERS=([-D]='^[pr]:' [-V]='@<' [-L]='^ +0  ' [-F]='::')

# ask OPTION WORDS PROGRAM PEERS NAME [OTHER_NAME...]: a row. {} in WORDS is each name in turn.
ask() {
    local option=$1 words=$2 program=$CORPUS/$3 tool
    row "$option ${words//'{}'/"$5"}" "$3" "${@:5}"
    local EXPECT=${EXPECT:-${ANSWERS[$option]}}
    ours command "$CXXPROBE" -x "$program" -s "$WORK/sources" "$option" "$words"
    EXPECT='' ours library "$DRIVER" "$option" "$program" "$words" "$WORK/sources"
    for tool in ${4//,/ }; do
        "ask_$tool"
    done
}

ask_perf() {
    peer perf perf probe -x "$program" -s "$WORK/sources" --max-probes=100000 "$option" "$words"
}

# To set a breakpoint, a debugger does the same search as -D.
ask_lldb() {
    local command
    case "$option $words" in
    '-D {}') command='breakpoint set -n {}' ;;
    '-D {}*') command="breakpoint set -r '(^|::){}'" ;;
    '-F *{}*') command="image lookup -r -n '{}'" ;;
    '-F {}') command='image lookup -r -n .' ;;
    esac
    EXPECT='^Breakpoint 1: (where|[0-9]+ loc)|match(es)? found' peer lldb lldb-22 --no-lldbinit --batch -o "$command" "$program"
}

ask_gdb() {
    EXPECT='^Breakpoint 1 at' peer gdb gdb -nx --batch -ex "break $words" "$program"
}

# The packages hold no sources, so all tools read stand-ins that are long enough.
mkdir "$WORK/sources"
for file in eh_alloc.cc eh_catch.cc eh_throw.cc Objecter.cc PrimaryLogPG.cc OSD.cc collectedHeap.cpp linkResolver.cpp; do
    seq -f '    statement(%g);' 16000 >"$WORK/sources/$file"
done

# record_faults SAMPLES FILE: of a program with four page faults a round, and few distinct stacks.
record_faults() {
    [[ -e $WORK/split ]] || g++ -O2 -g -fno-omit-frame-pointer -o "$WORK/split" "$BENCH/../fixtures/profile/split.cpp"
    perf record -q -N --no-bpf-event -m 512 -g -e page-faults -c 1 -o "$2" "$WORK/split" $(($1 / 4))
}
