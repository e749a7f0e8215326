#compdef tracectl
# Completion of tracectl for zsh. tracectl itself knows the candidates.

local -a typed candidates
local current=$PREFIX

# PREFIX is the word up to the cursor. It has lost an opening quote, but not its backslashes.
[[ $compstate[quote] == \' ]] || current=${(Q)current}
typed=("${(@Q)words[1,CURRENT-1]}" "$current")
typed=("${(@)typed/#\~\//$HOME/}")
candidates=(${(f)"$("$typed[1]" __complete "${(@)typed[2,-1]}" 2>/dev/null </dev/null)"})

if [[ $candidates[1] == :files ]]; then
  compset -P '--[^=]##='
  _files
else
  compadd -a candidates
fi
