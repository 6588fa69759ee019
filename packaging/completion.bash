# shellcheck shell=bash
_oomwhy() {
    local words
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --by) words="cause user node" ;;
    --unit) words="K M G" ;;
    --since) words="today now-7days now-30days" ;;
    --percent) words="" ;;
    *)
        case $COMP_CWORD:${COMP_WORDS[1]} in
        1:*) words="list limit mark doctor --help --json --version" ;;
        *:list) words="--since --all-users --by --indices --json --help" ;;
        *:limit) words="--available --percent --unit --json --help" ;;
        *:doctor) words="--live --json --help" ;;
        *) words="--json --help" ;;
        esac
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -F _oomwhy oomwhy
