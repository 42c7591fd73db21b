#!/usr/bin/env bats
# Completion, by pressing Tab in a real bash and a real zsh.
load helpers
load queue

# usage: completed SHELL LINE...   Types each line and Tab, and prints the words that the line then has.
completed() {
    local line command='bash --rcfile rc -i'
    if [[ $1 == bash ]]; then
        echo "source /usr/share/bash-completion/bash_completion; source '$ROOT/packaging/cxxprobe.bash'" >rc
    else
        install -D -m 644 "$ROOT/packaging/cxxprobe.zsh" functions/_cxxprobe
        echo "bindkey -e; fpath+=('$PWD/functions'); autoload compinit; compinit -u -d '$PROGRAMS/dump'" >.zshrc
        command='zsh -d -i'
    fi
    : >lines
    {
        for line in "${@:2}"; do
            printf '%s\t\001echo >>lines \n' "$line"
        done
        echo exit
    } | ZDOTDIR=$PWD TERM=xterm SHELL=/bin/sh timeout 120 script -qec "$command" screen >/dev/null
    cat lines
}

# usage: assert_completions TYPED RESULT [TYPED RESULT]...   In both shells. "cxxprobe " comes before each.
assert_completions() {
    local typed=() results=() shell
    while (($#)); do
        typed+=("cxxprobe $1") results+=("cxxprobe $2")
        shift 2
    done
    for shell in bash zsh; do
        assert_equal "$shell: $(completed $shell "${typed[@]}")" "$shell: $(printf '%s\n' "${results[@]}")" || return
    done
}

@test "flags, subcommands and files" {
    touch recording.data
    assert_completions --no-inl --no-inlines \
        addr2 addr2line \
        'addr2line --basen' 'addr2line --basenames' \
        'report -i reco' 'report -i recording.data' \
        '-x ./reco' '-x ./recording.data' \
        '--from=reco' '--from=recording.data' \
        '--debug-file reco' '--debug-file recording.data'
}

@test "function names, from any scope on, inlined ones too" {
    copy_queue
    cp queue 'my queue'
    assert_completions '-x queue -D sett' '-x queue -D settle' \
        '-x queue -a Queue::co' '-x queue -a Queue::count' \
        '-x queue mail::w' '-x queue mail::weigh' \
        "-x 'my queue' -V 'Queue::s" '-x my queue -V Queue::send' \
        'trace -x queue mail::Queue::se' 'trace -x queue mail::Queue::send' \
        '-x missing -D sett' '-x missing -D sett'
}

@test "events in the kernel" {
    live
    copy_queue
    cxxprobe -q -x queue -a "$GROUP:noted=note"
    assert_completions "-d $GROUP:no" "-d $GROUP:noted" "--list $GROUP" "--list $GROUP:noted"
}
