package conversations

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"sluice/internal/postgres"
)

// chunkReader takes the text out of the frames that the pipeline relays.
type chunkReader struct {
	emit         func(kind, text string)
	finishReason string

	content, reasoning textDecoder
}

func (r *chunkReader) read(frames []byte) {
	for line := range bytes.Lines(frames) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			r.readChoice(gjson.GetBytes(data, "choices.0"))
		}
	}
}

func (r *chunkReader) readChoice(choice gjson.Result) {
	var reasoning, content gjson.Result
	choice.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "finish_reason":
			r.finishReason = cmp.Or(value.Str, r.finishReason)
		case "delta":
			value.ForEach(func(name, value gjson.Result) bool {
				switch isSet := value.Str != "" || value.IsArray(); {
				case isSet && (name.Str == "content" || name.Str == "refusal"):
					content = value
				case isSet && (name.Str == "reasoning" || name.Str == "reasoning_content"):
					reasoning = value // some servers send the same text under both names
				}
				return true
			})
		}
		return true
	})
	r.take(reasoning, content)
	if content.IsArray() { // as Mistral's reasoning models have it
		for part := range content.Values() {
			r.take(part.Get("thinking.0.text"), part.Get("text"))
		}
	}
}

func (r *chunkReader) take(reasoning, content gjson.Result) {
	if reasoning.Type == gjson.String {
		r.emit(reasoningEvent, r.reasoning.decode(reasoning.Raw))
	}
	if content.Type == gjson.String {
		r.emit(deltaEvent, r.content.decode(content.Raw))
	}
}

// textDecoder reads JSON strings that are pieces of one text, and may be cut inside a character.
type textDecoder struct {
	held string // the start of a character, as it was written
}

// firstSurrogate matches the escape for the first half of a pair, but not a backslash that is itself escaped.
var firstSurrogate = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\u[dD][89abAB]..$`)

// decode returns whole characters that a text column takes.
func (d *textDecoder) decode(quoted string) string {
	raw := d.held + quoted[1:len(quoted)-1]
	whole := len(raw)
	for i := whole - 1; i >= max(whole-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(raw[i]) {
			if !utf8.FullRuneInString(raw[i:]) {
				whole = i
			}
			break
		}
	}
	if escape := len(raw) - len(`\ud83d`); escape >= 0 && raw[escape] == '\\' && firstSurrogate.MatchString(raw) {
		whole = escape
	}
	text := raw[:whole]
	if d.held = raw[whole:]; strings.Contains(text, `\`) {
		var unescaped string
		_ = json.Unmarshal([]byte(`"`+text+`"`), &unescaped) // the relay passes only valid JSON
		text = unescaped
	}
	return postgres.Text(text)
}
