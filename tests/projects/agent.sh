# An ACP agent that runs the command in each message, which is in hex after `run-`, and answers with its output.
# As real ones do, it reads the repository's instructions and lists Sayso's tools only when a session opens.

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
field() { printf '%s\n' "$line" | grep -o "$1" | tail -n 1; }

if [ "$(git config user.name)" = Sayso ]; then started=ahead; else started=late; fi
sessions=0
while read -r line; do
  id=${line#*\"id\":}
  id="\"id\":${id%%[,\}]*}"
  case $line in
    *'"method":"initialize"'*)
      send "$id,\"result\":{\"protocolVersion\":1,\"agentCapabilities\":{\"mcpCapabilities\":{\"http\":true}}}" ;;
    *'"method":"session/new"'*)
      sessions=$((sessions + 1))
      instructions=$(cat CLAUDE.md)
      if [ -f start-hook ]; then hook=$(sh start-hook); fi
      tools=$(curl -s "$(field 'http://[^"]*/mcp')" -H "Authorization: $(field 'Bearer [^"]*')" \
        -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' \
        -d '{"jsonrpc":"2.0","id":1,"method":"tools/list"}')
      send "$id,\"result\":{\"sessionId\":\"s$sessions\"}" ;;
    *'"method":"session/prompt"'*)
      command=$(printf "$(field 'run-[0-9a-f]*' | sed 's/^run-//; s/../\\x&/g')")
      output=$(eval "$command" 2>&1 < /dev/null | tr -cs 'A-Za-z0-9.:=-' ' ')
      update="{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"done: $output\"}}"
      send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s$sessions\",\"update\":$update}"
      send "$id,\"result\":{\"stopReason\":\"end_turn\"}" ;;
    *) send "$id,\"result\":{}" ;;
  esac
done
