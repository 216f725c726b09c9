package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"
)

// minThinkingTopP is the lowest top_p that Anthropic accepts beside thinking.
const minThinkingTopP = 0.95

// sampling returns the raw values to send, leaving out what the model would reject.
func sampling(chat object, m model, thinking bool) (temperature, topP, topK string) {
	t, p := chat.get("temperature"), chat.get("top_p")
	switch {
	case m.rejectsSampling(), thinking && p.Num < minThinkingTopP:
		return "", "", ""
	case thinking:
		return "", p.Raw, ""
	}
	temperature, topP, topK = t.Raw, p.Raw, chat.get("top_k").Raw
	// Both scales default to 1, so halving OpenAI's 0 to 2 would cool every ordinary request.
	if t.Num > 1 {
		temperature = "1"
	}
	if t.Exists() && p.Exists() && m.takesOneSamplingKnob() {
		if t.Num >= 1 && p.Num < 1 {
			return "", topP, topK // Only top_p departs from its default.
		}
		return temperature, "", topK
	}
	return temperature, topP, topK
}

func stopSequences(chat object) (string, *UnsupportedError) {
	var sequences []string
	for _, name := range []string{"stop", "stop_sequences"} {
		for _, stop := range chat.get(name).Array() {
			switch {
			case stop.Type != gjson.String:
				return "", unsupported(name, "Stop sequences must be strings.")
			case stop.Str == "":
			case strings.TrimSpace(stop.Str) == "":
				return "", unsupported(name, "Anthropic models cannot stop on a sequence that is only whitespace.")
			default:
				sequences = append(sequences, stop.Raw)
			}
		}
	}
	return array(sequences), nil
}
