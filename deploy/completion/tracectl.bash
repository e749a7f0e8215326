# shellcheck shell=bash
# Completion of tracectl for bash. tracectl itself knows the candidates.

# Splits the command line up to the cursor into `words`, without their quotes, and sets `quote` to
# the one that is still open. COMP_WORDS will not do, as it also splits at : = @ and >.
# `kept` is the start of the last word, which readline will not replace.
_tracectl_split() {
  local line=${COMP_LINE:0:COMP_POINT} word='' begun='' i c
  for ((i = 0; i < ${#line}; i++)); do
    c=${line:i:1}
    if [[ $c == "$quote" ]]; then
      quote=''
    elif [[ $c == \\ && ($quote == '' || ($quote == \" && ${line:i+1:1} == [\"\\\$\`])) ]]; then
      i=$((i + 1))
      word+=${line:i:1}
    elif [[ $quote ]]; then
      word+=$c
    elif [[ $c == [\'\"] ]]; then
      quote=$c opened=$word
    elif [[ $c == [[:space:]] ]]; then
      [[ $begun ]] && words+=("$word")
      word='' kept='' begun=''
      continue
    elif [[ $c == [@$] && $COMP_WORDBREAKS == *"$c"* ]]; then
      kept=$word word+=$c
    else
      word+=$c
      [[ $COMP_WORDBREAKS == *"$c"* ]] && kept=$word
    fi
    begun=yes
  done
  words+=("$word")
  [[ -z $quote ]] || kept=$opened
}

_tracectl() {
  local words=() quote='' kept='' opened='' candidates candidate
  _tracectl_split
  words=("${words[@]/#\~\//$HOME/}")
  mapfile -t candidates < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null </dev/null)
  COMPREPLY=()
  if [[ ${candidates[0]-} == :files ]]; then
    compopt -o default
    return
  fi
  # Names come from programs, so none may reach the command line as shell syntax.
  for candidate in "${candidates[@]}"; do
    [[ $candidate == "$kept"* ]] || continue
    candidate=${candidate#"$kept"}
    case $quote in
      \') candidate=${candidate//\'/\'\\\'\'} ;;
      \")
        candidate=${candidate//\\/\\\\}
        candidate=${candidate//\"/\\\"}
        candidate=${candidate//\$/\\\$}
        candidate=${candidate//\`/\\\`}
        candidate=${candidate//!/\"\\!\"}
        ;;
      *) [[ -z $candidate ]] || printf -v candidate %q "$candidate" ;;
    esac
    COMPREPLY+=("$candidate")
  done
}

complete -F _tracectl tracectl
