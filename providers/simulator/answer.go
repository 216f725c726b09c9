package simulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"sluice/providers/completions"
)

const greeting = "Hello from the Sluice simulator."

// words is the step's answer, a token at a time.
func (s Step) words() []string {
	if s.Text != "" || s.Tokens == 0 {
		return strings.SplitAfter(cmp.Or(s.Text, greeting), " ")
	}
	words := make([]string, s.Tokens)
	for i := range words {
		words[i] = "w" + strconv.Itoa(i) + " "
	}
	return words
}

// token is one piece of an answer: reasoning, text, or part of a tool call's arguments.
type token struct{ field, text string }

const toolArguments = "arguments"

var answerCount atomic.Int64

// answer plays one step to one caller.
type answer struct {
	w       http.ResponseWriter
	r       *http.Request
	request request
	step    Step

	id     string
	finish openai.FinishReason
	// head and frame are kept between tokens, because the benchmark needs the simulator to be cheap.
	head, frame []byte
}

func (a *answer) play() {
	if !a.wait(a.step.Latency, nil) {
		return
	}
	refused, refuses := refusals[a.step.Fault]
	switch {
	case a.step.Raw != nil:
		a.sendRaw(a.step.Raw)
	case refuses:
		if a.step.RetryAfter > 0 {
			refused.askToWait(a.w.Header(), a.step.RetryAfter, a.step.RetryAfterIn)
		}
		refused.send(a.w, a.r)
	case a.step.Fault == Silent:
		<-a.r.Context().Done()
	case a.step.Fault == HangUp:
		panic(http.ErrAbortHandler)
	default:
		a.generate()
	}
}

func (a *answer) sendRaw(raw *Raw) {
	for name, value := range raw.Headers {
		a.w.Header().Set(name, value)
	}
	a.w.WriteHeader(cmp.Or(raw.Status, http.StatusOK))
	size := max(len(raw.Body), 1)
	if raw.Trickle {
		size = 1
	}
	for piece := range slices.Chunk([]byte(raw.Body), size) {
		_, _ = a.w.Write(piece)
		a.w.(http.Flusher).Flush()
	}
}

func (a *answer) tokens() (tokens []token) {
	if a.step.Reasoning != "" {
		for word := range strings.SplitAfterSeq(a.step.Reasoning, " ") {
			tokens = append(tokens, token{"reasoning_content", word})
		}
	}
	field, words := "content", a.step.words()
	a.finish = openai.FinishReasonStop
	if a.step.CountsImages && a.request.images() > 0 {
		words = slices.Insert(words, 0, fmt.Sprintf("Images received: %d.\n\n", a.request.images()))
	}
	if a.request.tool != "" {
		field, a.finish = toolArguments, openai.FinishReasonToolCalls
	}
	if (a.request.tool != "" || a.request.wantsJSON) && !json.Valid([]byte(a.step.Text)) {
		words = []string{`{"simulated":`, `true}`}
	}
	for _, word := range words {
		tokens = append(tokens, token{field, word})
	}
	limit := a.request.outputCap
	if a.step.Fault == LengthLimit {
		limit = completions.Tightest(limit, a.step.After)
	}
	if limit > 0 && len(tokens) > limit {
		tokens, a.finish = tokens[:limit], openai.FinishReasonLength
	}
	return tokens
}

func (a *answer) generate() {
	tokens := a.tokens()
	a.id = fmt.Sprintf("chatcmpl-sim%012d", answerCount.Add(1))
	if a.request.stream {
		a.open()
	}
	for i := 0; ; i++ {
		if i == min(a.step.After, len(tokens)) && !a.interrupt() {
			return
		}
		if i == len(tokens) {
			break
		}
		if i > 0 && !a.wait(a.step.Interval, nil) {
			return
		}
		if a.request.stream {
			a.sendToken(tokens[i], i == 0 || tokens[i-1].field != toolArguments)
		}
	}

	var usage *openai.Usage
	if a.step.Fault != NoUsage {
		prompt, completion := a.request.promptTokens, len(tokens)*a.request.choices
		usage = &openai.Usage{PromptTokens: prompt, CompletionTokens: completion, TotalTokens: prompt + completion}
	}
	if a.request.stream {
		a.close(usage)
	} else {
		a.sendWhole(tokens, usage)
	}
}

// interrupt plays the pause and any fault inside the answer, and reports whether the answer goes on.
func (a *answer) interrupt() bool {
	pause := a.step.Pause
	if a.step.Fault == Stall || a.step.Resume != nil {
		pause = math.MaxInt64
	}
	if !a.wait(pause, a.step.Resume) {
		return false
	}
	switch a.step.Fault {
	case Reset:
		a.w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case ErrorFrame:
		if body := refusals[ServerError].body(); a.request.stream {
			data, _ := json.Marshal(body)
			fmt.Fprintf(a.w, "data: %s\n\n", data)
		} else {
			writeJSON(a.w, http.StatusOK, body)
		}
		return false
	default:
		return a.step.Fault != Cut
	}
}

// wait sends what is buffered, sleeps, and reports whether the caller is still there.
func (a *answer) wait(d time.Duration, resume <-chan struct{}) bool {
	if d == 0 {
		return true
	}
	streaming := a.head != nil
	var ping <-chan time.Time
	if streaming && a.step.Ping > 0 {
		ping = time.Tick(a.step.Ping)
	}
	for over := time.After(d); ; fmt.Fprint(a.w, ": ping\n\n") {
		if streaming {
			a.w.(http.Flusher).Flush()
		}
		select {
		case <-ping:
		case <-over:
			return true
		case <-resume:
			return true
		case <-a.r.Context().Done():
			return false
		}
	}
}

func (a *answer) open() {
	a.w.Header().Set("Content-Type", "text/event-stream")
	a.head = fmt.Appendf(nil, `data: {"id":"%s","object":"chat.completion.chunk","created":%d,"model":%s,"choices":[`,
		a.id, time.Now().Unix(), gjson.AppendJSONString(nil, a.request.model))
	a.sendDelta(`"role":"assistant","content":""`, "null")
}

func (a *answer) sendToken(t token, startsCall bool) {
	text := string(gjson.AppendJSONString(nil, t.text))
	switch {
	case t.field != toolArguments:
		a.sendDelta(`"`+t.field+`":`+text, "null")
	case startsCall:
		a.sendDelta(fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%s,"arguments":%s}}]`,
			a.id, gjson.AppendJSONString(nil, a.request.tool), text), "null")
	default:
		a.sendDelta(`"tool_calls":[{"index":0,"function":{"arguments":`+text+`}}]`, "null")
	}
}

func (a *answer) sendDelta(members, finish string) {
	for choice := range a.request.choices {
		a.frame = fmt.Appendf(append(a.frame[:0], a.head...), `{"index":%d,"delta":{%s},"logprobs":null,"finish_reason":%s}]}`+"\n\n", choice, members, finish)
		_, _ = a.w.Write(a.frame) // a caller who has left is noticed at the next wait
	}
}

func (a *answer) close(usage *openai.Usage) {
	a.sendDelta("", `"`+string(a.finish)+`"`)
	if a.request.wantsUsage && usage != nil {
		data, _ := json.Marshal(usage)
		fmt.Fprintf(a.w, "%s],\"usage\":%s}\n\n", a.head, data)
	}
	if a.step.Fault != NoDone {
		fmt.Fprint(a.w, "data: [DONE]\n\n")
	}
}

func (a *answer) sendWhole(tokens []token, usage *openai.Usage) {
	parts := map[string][]string{}
	for _, t := range tokens {
		parts[t.field] = append(parts[t.field], t.text)
	}
	message := openai.ChatCompletionMessage{
		Role: openai.ChatMessageRoleAssistant, Content: strings.Join(parts["content"], ""), ReasoningContent: strings.Join(parts["reasoning_content"], ""),
	}
	if arguments := parts[toolArguments]; arguments != nil {
		message.ToolCalls = []openai.ToolCall{{
			ID: "call_" + a.id, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: a.request.tool, Arguments: strings.Join(arguments, "")},
		}}
	}
	choices := make([]map[string]any, a.request.choices)
	for i := range choices {
		choices[i] = map[string]any{"index": i, "message": message, "finish_reason": a.finish}
	}
	writeJSON(a.w, http.StatusOK, map[string]any{
		"id": a.id, "object": "chat.completion", "created": time.Now().Unix(), "model": a.request.model, "choices": choices, "usage": usage,
	})
}
