# shellcheck shell=bash

# The caller's latest jobs and arrays. A slow Slurm must not hold up the shell.
_oomwhy_recent_ids() {
    {
        timeout 2 sacct --noheader --parsable2 --allocations --user="$UID" --starttime=now-2days --format=JobID
        timeout 2 squeue --noheader --user="$UID" --format=%i
    } 2>/dev/null | grep -o '^[0-9]\+' | sort -nu | tail -n 20
}

_oomwhy_running_ids() {
    timeout 2 squeue --noheader --user="$UID" --states=running --format=%i 2>/dev/null | grep -x '[0-9_+]\+' | head -n 50
}

_oomwhy() {
    local words ids=_oomwhy_recent_ids typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
    local filters="--user --all-users --account --partition --name --since --until"
    case $COMP_CWORD:$command in
    1:*) words="watch profile list size sbatch waste log limit mark doctor digest metrics --tasks --verbose --version" ;;
    *:watch) words="--interval --count --step" ids=_oomwhy_running_ids ;;
    *:profile) words="--csv --html --node --run" ;;
    *:list) words="$filters --by --indices --read-output --csv" ;;
    *:size) words="$filters --rule --input --option --per-cpu --unit --verbose" ;;
    *:waste) words="$filters --by --top --verbose --csv" ids= ;;
    *:digest) words="$filters --send --min-kills --min-gb-hours --min-percent" ids= ;;
    *:limit) words="--available --percent --per-cpu --per-task --unit" ids= ;;
    *:doctor) words="--live" ids= ;;
    *:metrics) words="--since --timeout" ids= ;;
    *:log) words="--check" ids= ;;
    *:sbatch) words="--oomwhy-auto --oomwhy-input --oomwhy-retry --test-only" ids= ;;
    *:mark) words="" ids= ;;
    *) words="--tasks --verbose" ;;
    esac
    [[ $command == sbatch ]] || words+=" --json"
    words+=" --help"
    case ${COMP_WORDS[COMP_CWORD - 1]}:$command in
    --by:waste) words="name user account partition" ids= ;;
    --by:*) words="cause user node account partition" ids= ;;
    --unit:*) words="K M G" ids= ;;
    --step:*) words="auto always never" ids= ;;
    --since:* | --until:*) words="today now-7days now-30days" ids= ;;
    --percent:* | --name:* | --rule:* | --user:* | --account:* | --partition:*) words="" ids= ;;
    --node:* | --run:* | --html:* | --interval:* | --count:* | --top:* | --timeout:* | --min-*:*) words="" ids= ;;
    esac
    [[ $ids && $typed != [!0-9]* ]] && words+=" $($ids)"
    if [[ $command == @(log|sbatch) && $COMP_CWORD -gt 1 && $typed != -* || $command == profile && $typed == [!0-9-]* ||
        ${COMP_WORDS[COMP_CWORD - 1]} == --input ]]; then
        compopt -o default # The shell's own completion of file names.
        COMPREPLY=()
    else
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
    fi
}
complete -F _oomwhy oomwhy
