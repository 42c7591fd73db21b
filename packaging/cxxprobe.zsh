#compdef cxxprobe
# Zsh completion for cxxprobe. Flags come from --help, functions from the target on the line, events from the kernel.

# Names are offered without template arguments and from any of their scopes on, so none needs quoting.
_cxxprobe_functions() {
    local i expl
    local -a target program names
    [[ $PREFIX != *[^[:alnum:]_:~]* ]] || return
    for ((i = 2; i < CURRENT - 1; i++)); do
        case $words[i] in
        (-x | --exec) program=(-x "${(Q)words[i + 1]/#\~\//$HOME/}") ;;
        (-p | --pid | --target-ns | --symfs | --debug-file) target+=($words[i] "${(Q)words[i + 1]/#\~\//$HOME/}") ;;
        esac
    done
    names=($(DEBUGINFOD_URLS='' $cxxprobe $target $program -F "*$PREFIX*" 2>/dev/null |
        sed -E ':again; s/<[^<>]*>//; t again; s/\[abi:[^]]*\]|\(anonymous namespace\):://g; s/^/::/' |
        grep -oP "::\\K${PREFIX}[\\w:~]*\$"))
    _wanted functions expl function compadd -a names
}

_cxxprobe() {
    local expl cxxprobe=${(Q)words[1]} previous=$words[CURRENT-1]
    local -a subcommand
    ((CURRENT == 2)) || subcommand=(${(M)words[2]:#(trace|addr2line|script|report)})
    compset -P 1 '--*=' && previous=${IPREFIX%=}

    if [[ $PREFIX == -* && -z $IPREFIX ]]; then
        _wanted options expl option \
            compadd -- $($cxxprobe $subcommand --help | grep -oP '(?<=\s)--?[a-zA-Z][a-z-]*(?![\w])')
        return
    fi
    if [[ ${subcommand:-trace} != trace ]]; then
        _files
        return
    fi
    case $previous in
    (-x | --exec) _alternative 'files:program:_files' 'commands:command:_command_names -e' ;;
    (--from | --import | --export | --debug-file | --output | -o | --) _files ;;
    (--symfs | -s | --source) _files -/ ;;
    (-p | --pid | --target-ns) _pids ;;
    (--index) _wanted actions expl action compadd show build clear ;;
    (-d | --del | -l | --list | --prune)
        _wanted events expl event compadd -- $($cxxprobe -l 2>/dev/null | grep -oP '^\s+\K\w+:\w+')
        ;;
    (*)
        if ((CURRENT == 2)); then
            _wanted subcommands expl subcommand compadd trace addr2line script report
        else
            _cxxprobe_functions
        fi
        ;;
    esac
}

_cxxprobe "$@"
