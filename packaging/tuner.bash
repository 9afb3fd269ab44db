# shellcheck shell=bash
# Completion for tuner and tuner-runner. The words come from --help, so they are never out of date.
_tuner() {
  local word=${COMP_WORDS[COMP_CWORD]} command=("$1") words=''
  if [[ ${1##*/} == tuner ]] && ((COMP_CWORD > 1)); then
    command+=("${COMP_WORDS[1]}")
  fi
  if [[ $word == -* ]]; then
    words=$("${command[@]}" --help 2>/dev/null | grep -oP '^ +-\S*' | grep -oP -- '--[\w-]+')
  elif [[ ${1##*/} == tuner ]] && ((COMP_CWORD == 1)); then
    words=$("$1" --help | sed -n '/^Subcommands:/,/^$/p' | grep -oP '^  \K\w+')
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} =~ ^(best|trials|profiles|portfolio|export|report|delete|prune)$ ]]; then
    words=$("$1" studies --json 2>/dev/null | grep -oP '"name":"\K[\w.-]+(?=")')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _tuner tuner tuner-runner
