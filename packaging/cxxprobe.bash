# shellcheck shell=bash
# Bash completion for cxxprobe. Flags come from --help, functions from the target on the line, events from the kernel.
# shellcheck disable=SC2207 # the candidates hold no spaces

# usage: _cxxprobe_functions PREFIX
# Names are offered without template arguments and from any of their scopes on, so none needs quoting.
_cxxprobe_functions() {
    local i target=() program=()
    [[ $1 != *[^[:alnum:]_:~]* ]] || return
    for ((i = 1; i < cword - 1; i++)); do
        case ${words[i]} in
        -x | --exec) program=(-x "$(_cxxprobe_unquote "${words[i + 1]}")") ;;
        -p | --pid | --target-ns | --symfs | --debug-file)
            target+=("${words[i]}" "$(_cxxprobe_unquote "${words[i + 1]}")")
            ;;
        esac
    done
    DEBUGINFOD_URLS='' "$cxxprobe" "${target[@]}" "${program[@]}" -F "*$1*" 2>/dev/null |
        sed -E ':again; s/<[^<>]*>//; t again; s/\[abi:[^]]*\]|\(anonymous namespace\):://g; s/^/::/' |
        grep -oP "::\\K$1[\\w:~]*\$" | sort -u
}

# Takes quotes and backslashes away, but runs nothing that the word holds.
_cxxprobe_unquote() {
    xargs printf %s <<<"${1/#\~\//$HOME/}" 2>/dev/null
}

_cxxprobe() {
    local cur prev words cword split subcommand=() cxxprobe flags
    _init_completion -n : -s || return
    cxxprobe=$(_cxxprobe_unquote "$1")
    [[ $cword == 1 || ${words[1]} != @(trace|addr2line|script|report) ]] || subcommand=("${words[1]}")

    if [[ $cur == -* && $split != true ]]; then
        flags=$("$cxxprobe" "${subcommand[@]}" --help | grep -oP '(?<=\s)--?[a-zA-Z][a-z-]*(?![\w])')
        COMPREPLY=($(compgen -W "$flags" -- "$cur"))
        return
    fi
    if [[ ${subcommand[0]-trace} != trace ]]; then
        _filedir
        return
    fi
    case $prev in
    -x | --exec)
        _filedir
        [[ -z $cur || $cur == */* ]] || COMPREPLY+=($(compgen -c -- "$cur"))
        ;;
    --from | --import | --export | --debug-file | --output | -o | --) _filedir ;;
    --symfs | -s | --source) _filedir -d ;;
    -p | --pid | --target-ns) _pids ;;
    --index) COMPREPLY=($(compgen -W 'show build clear' -- "$cur")) ;;
    -d | --del | -l | --list | --prune)
        COMPREPLY=($(compgen -W "$("$cxxprobe" -l 2>/dev/null | grep -oP '^\s+\K\w+:\w+')" -- "${cur#[\'\"]}"))
        ;;
    *)
        if ((cword == 1)); then
            COMPREPLY=($(compgen -W 'trace addr2line script report' -- "$cur"))
        else
            COMPREPLY=($(_cxxprobe_functions "${cur#[\'\"]}"))
        fi
        ;;
    esac
    # Readline breaks a word at colons, unless it is in quotes.
    [[ $cur == [\'\"]* ]] || __ltrim_colon_completions "$cur"
}

complete -F _cxxprobe cxxprobe
