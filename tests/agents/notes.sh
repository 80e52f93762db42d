# An MCP server. `add` appends its text to the file that is the first argument, `crash` does so and dies,
# `read` returns that file's lines, and `environment` lists the variables that the server was given.

field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p"; }
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(field id)" "$1"; }
text() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
schema='"inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}'

while read -r line; do
  case $(field method):$(field name) in
    initialize:*)
      reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    tools/list:*)
      reply "{\"tools\":[{\"name\":\"add\",$schema,\"annotations\":{\"destructiveHint\":false}},{\"name\":\"read\",$schema,\"annotations\":{\"readOnlyHint\":true}},{\"name\":\"crash\",$schema},{\"name\":\"environment\",$schema}]}" ;;
    tools/call:add) field text >>"$1"; text noted ;;
    tools/call:read) text "$(cat "$1" 2>/dev/null | tr '\n' ' ')" ;;
    tools/call:crash) field text >>"$1"; exit 1 ;;
    tools/call:environment) text "$(env | tr -d '"\\' | tr '\n' ' ')" ;;
  esac
done
