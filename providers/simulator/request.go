package simulator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"sluice/providers"
)

// request is what the simulator needs to know of a call.
type request struct {
	model        string
	stream       bool
	wantsUsage   bool
	choices      int
	outputCap    int
	promptTokens int
	wantsJSON    bool
	// tool is the function to call, if the request offers one and has not just been given its result.
	tool string
	// title is set if that is what Sluice asks for.
	title    string
	messages gjson.Result
	// problem is why a strict provider would refuse the messages.
	problem string
}

const bytesPerToken = 4

func readRequest(body gjson.Result) request {
	members := body.Map()
	r := request{
		model:        members["model"].Str,
		stream:       members["stream"].Bool(),
		wantsUsage:   members["stream_options"].Get("include_usage").Bool(),
		choices:      int(min(max(members["n"].Int(), 1), 128)),
		outputCap:    int(cmp.Or(members["max_completion_tokens"].Int(), members["max_tokens"].Int())),
		promptTokens: (len(members["messages"].Raw) + len(members["tools"].Raw)) / bytesPerToken,
		wantsJSON:    strings.HasPrefix(members["response_format"].Get("type").Str, "json"),
	}
	if r.messages = members["messages"]; !r.stream && r.messages.Get("0.content").Str == providers.TitlePrompt {
		r.title = titleOf(r.messages.Get("1.content").Str)
	}
	var lastRole string
	if lastRole, r.problem = checkMessages(members["messages"]); lastRole != "tool" && members["tool_choice"].Str != "none" {
		r.tool = members["tools"].Get("0.function.name").Str
	}
	return r
}

func titleOf(conversation string) string {
	question, _, _ := strings.Cut(strings.TrimPrefix(conversation, "User: "), "\n")
	words := strings.Fields(cmp.Or(question, "an image"))
	return "Demo: " + strings.TrimRight(strings.Join(words[:min(len(words), 5)], " "), ".,:;?!")
}

func (r request) images() (count int) {
	for message := range r.messages.Values() {
		count += len(message.Get(`content.#(type=="image_url")#`).Array())
	}
	return count
}

// checkMessages refuses what OpenAI does: a tool call or result without the other, and an empty assistant turn.
func checkMessages(messages gjson.Result) (lastRole, problem string) {
	unanswered := map[string]bool{}
	for index, message := range messages.All() {
		switch lastRole = message.Get("role").Str; {
		case lastRole == "tool" && unanswered[message.Get("tool_call_id").Str]:
			delete(unanswered, message.Get("tool_call_id").Str)
		case lastRole == "tool":
			return "", fmt.Sprintf("messages[%d] is the result of no preceding tool call.", index.Int())
		case len(unanswered) > 0:
			return "", fmt.Sprintf("messages[%d] comes before the results of all tool calls.", index.Int())
		case lastRole == "assistant":
			for call := range message.Get("tool_calls").Values() {
				unanswered[call.Get("id").Str] = true
			}
			if len(unanswered) == 0 && message.Get("content").String() == "" {
				return "", fmt.Sprintf("messages[%d] is an assistant turn with no content.", index.Int())
			}
		}
	}
	if lastRole == "" || len(unanswered) > 0 {
		return "", "The messages are empty, or end with an unanswered tool call."
	}
	return lastRole, ""
}
