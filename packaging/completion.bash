# shellcheck shell=bash
_oomwhy() {
    local words typed=${COMP_WORDS[COMP_CWORD]}
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --by) words="cause user node" ;;
    --unit) words="K M G" ;;
    --since) words="today now-7days now-30days" ;;
    --percent | --name | --rule) words="" ;;
    *)
        case $COMP_CWORD:${COMP_WORDS[1]} in
        1:*) words="list log size limit mark doctor metrics --help --json --version" ;;
        *:list) words="--since --all-users --by --indices --json --help" ;;
        *:size) words="--name --rule --since --per-cpu --unit --json --help" ;;
        *:limit) words="--available --percent --per-cpu --per-task --unit --json --help" ;;
        *:doctor) words="--live --json --help" ;;
        *:metrics) words="--since --json --help" ;;
        *) words="--json --help" ;;
        esac
        ;;
    esac
    if [[ ${COMP_WORDS[1]} == log && $COMP_CWORD -gt 1 && $typed != -* ]]; then
        compopt -o default # The shell's own completion of file names.
        COMPREPLY=()
    else
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
    fi
}
complete -F _oomwhy oomwhy
