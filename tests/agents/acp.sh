# An ACP agent that plays the file that is its first argument in each turn. In the workspace, it appends all that it is
# sent to `received`, and it can load a session unless `forgetful` is there.

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":$1}"; }
say() { update "{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}}"; }
option() { printf '{"optionId":"chose-%s","name":"","kind":"%s"}' "$1" "$1"; }
options="$(option allow_always),$(option allow_once),$(option reject_always),$(option reject_once)"

# Asks permission for a tool call. `chosen` then says which option it got.
request() {
  send "\"id\":\"ask\",\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s\",\"toolCall\":$1,\"options\":[$options]}"
}
chosen() {
  read -r decision
  say "$(printf '%s\n' "$decision" | grep -o 'chose-[a-z_]*\|cancelled\|Method not found')"
}
shell() {
  request "{\"toolCallId\":\"c\",\"title\":\"Run it\",\"kind\":\"execute\",\"rawInput\":{\"command\":\"$1\"}}"
  chosen
}

while read -r line; do
  printf '%s\n' "$line" >>received
  id=${line#*\"id\":}
  id="\"id\":${id%%[,\}]*}"
  case $line in
    *'"method":"initialize"'*)
      send "$id,\"result\":{\"protocolVersion\":1,\"_meta\":{\"steering\":{\"supported\":$([ -e steers ] && echo true || echo false)}},\"agentInfo\":{\"version\":\"0.0.1\"},\"agentCapabilities\":{\"loadSession\":true,\"mcpCapabilities\":{\"http\":true}}}" ;;
    *'"method":"session/new"'*) send "$id,\"result\":{\"sessionId\":\"s\"}" ;;
    *'"method":"session/load"'*)
      say "a replayed reply"
      if [ -e forgetful ]; then send "$id,\"error\":{\"code\":-32002,\"message\":\"gone\"}"; else send "$id,\"result\":{}"; fi ;;
    *'"method":"session/prompt"'*)
      . "$1"
      send "$id,\"result\":{\"stopReason\":\"${stop:-end_turn}\",\"usage\":{\"totalTokens\":7}}" ;;
    *) send "$id,\"result\":{}" ;;
  esac
done
