# Completion for fifomux, fifomux-run, dtrace2wf and fifomuxctl. The words come from --help, so none goes stale.
# shellcheck shell=bash

_fifomux() {
  local word=$2 previous=$3 help flags takes match
  COMPREPLY=()
  help=$("$1" --help 2>/dev/null) || return

  # "--sink=x" comes as three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word == = ]] && word=

  # What the previous word takes, if it is a flag with an argument: FILE, DUR, now|input.
  takes=$(awk -v flag="$previous" '/^  (-., |    )--/ {
    split(substr($0, 7), parts, /  +/); split(parts[1], words, " ")
    if (flag == words[1] || flag "," == $1) print words[2]
  }' <<<"$help")
  flags=$(sed -n 's/^  ....\(--[a-z-]*\).*/\1/p' <<<"$help")

  local choices=()
  case $takes in
    FILE | SOCKET) choices=(-f) ;;
    DIR) choices=(-d) ;;
    *'|'*) choices=(-W "${takes//|/ }") ;;
    ?*) [[ $previous == --user ]] && choices=(-u) ;;
    *)
      if [[ $word == -* ]]; then
        [[ " ${COMP_WORDS[*]} " == *' status '* ]] &&
          flags+=" $(sed -n 's/^  status \[\(--[a-z]*\)\].*/\1/p' <<<"$help")"
        choices=(-W "$flags")
      elif [[ $help != *Commands:* ]]; then
        choices=(-f)
      elif [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == -* ]]; then
        choices=(-W "$(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z]*\).*/\1/p' <<<"$help")")
      fi
      ;;
  esac
  ((${#choices[@]})) || return 0
  while IFS= read -r match; do COMPREPLY+=("$match"); done < <(compgen "${choices[@]}" -- "$word")
}

complete -o filenames -F _fifomux fifomux fifomux-run dtrace2wf fifomuxctl
