# shellcheck shell=bash
# The tests' own access to tracefs. The list of probes is the whole machine's, so nothing here truncates it, and
# every test records in an instance of its own, named $GROUP.

TRACEFS=/sys/kernel/tracing

# Whether an exit status is a failure, but not that of a crash, a timeout or a missing command. 129 is bad usage.
is_refusal() {
    (($1 > 0 && $1 < 124 || $1 == 129 || $1 == 130 || $1 >= 160))
}

# Reads definitions, as -D prints them, and gives them to the kernel under $GROUP.
install_definitions() {
    local head rest
    while read -r head rest; do
        [[ $head =~ ^([pr][0-9]*):[^/]+/(.+)$ ]] || continue
        if ! echo "${BASH_REMATCH[1]}:$GROUP/${BASH_REMATCH[2]} $rest" >>"$TRACEFS/uprobe_events"; then
            echo "the kernel refused: $head $rest" >&2
            return 1
        fi
    done
}

# The kernel's lines for one group, by default $GROUP.
kernel_definitions() {
    grep -a "^[pr][0-9]*:${1:-$GROUP}/" "$TRACEFS/uprobe_events" || true
}

# Records a group, by default $GROUP, or one GROUP/EVENT.
start_recording() {
    mkdir -p "$TRACEFS/instances/$GROUP" && echo 1 >"$TRACEFS/instances/$GROUP/events/${1:-$GROUP}/enable"
}

# Prints a line for each hit: "EVENT: (0xADDRESS) FIELD=VALUE ...".
stop_recording() {
    sed -E '/^#/d; s/^.{16}-[0-9]+ +\[[0-9]+\] [^ ]+ +[0-9]+\.[0-9]+: //' "$TRACEFS/instances/$GROUP/trace"
    rmdir "$TRACEFS/instances/$GROUP"
}

# usage: field_values FIELD <HITS. Prints the field's values, joined by commas: hex as decimal, strings unquoted.
field_values() {
    local hit value values=() pattern=" $1=(\"[^\"]*\"|[^ ]+)"
    while IFS= read -r hit; do
        [[ -n $hit ]] || continue
        value='(none)'
        [[ $hit =~ $pattern ]] && value=${BASH_REMATCH[1]}
        [[ $value =~ ^0x[0-9a-f]+$ ]] && printf -v value %u "$value"
        values+=("${value//\"/}")
    done
    (IFS=, && echo "${values[*]}")
}

# usage: remove_probes NAME FOLDER. Removes the instances and groups whose name holds NAME, and the probes on files
# under FOLDER.
remove_probes() {
    local instance event
    for instance in "$TRACEFS"/instances/*"${1:?}"*; do
        [[ ! -d $instance ]] || rmdir "$instance"
    done
    # tac reads the whole list before the first deletion shifts it.
    awk -v name="$1" -v folder="${2:?}/" '{ split($1, part, "[:/]") }
        (index(part[2], name) || index($2, folder) == 1) && !seen[$1]++ { print part[2] "/" part[3] }' \
        "$TRACEFS/uprobe_events" | tac | while read -r event; do
        echo "-:$event" >>"$TRACEFS/uprobe_events"
    done
}
