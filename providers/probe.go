package providers

import (
	"context"
	"encoding/json"

	"github.com/sashabaranov/go-openai"

	"sluice/providers/completions"
	"sluice/resilience"
	"sluice/resilience/pacing"
)

const (
	// ProbePrompt is the whole of a probe's prompt.
	ProbePrompt = "Reply with the word OK."
	// TitlePrompt is the instruction in the other request that Sluice makes of its own accord.
	TitlePrompt = "Write a title of two to six words for this conversation, in its language. Reply with the title alone."
	// probeOutputCap is the least that every provider accepts.
	probeOutputCap = 16
)

// Probe makes one small call, the way that callers' requests go. It returns nil if the route answered.
func (r *Route) Probe(ctx context.Context, model *Model) *resilience.Failure {
	// Neither step can fail for a fixed request and a checked model name.
	body, _ := json.Marshal(openai.ChatCompletionRequest{
		Model: r.Upstream, Stream: true,
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: ProbePrompt}},
	})
	request, _ := completions.Parse(body)
	result := r.Call(ctx, Call{Request: request, Model: model, OutputCap: probeOutputCap, EnforceCap: true, Observer: nobody{}})
	if result.Aborted != nil {
		return &resilience.Failure{Class: resilience.Silent, Detail: result.Aborted.Error()}
	}
	return result.Failure
}

type nobody struct{}

func (nobody) Answered(pacing.Headroom) {}
func (nobody) Started()                 {}
func (nobody) Write([]byte) error       { return nil }
