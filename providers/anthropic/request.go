package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/tidwall/gjson"

	"sluice/providers/wire"
)

// maxUserIDLength is Anthropic's limit on metadata.user_id.
const maxUserIDLength = 256

// Translator turns one chat completion into Messages, for any of the models that it may go to.
// It keeps the messages and tools, which are the same for all. The zero value is ready.
type Translator struct {
	messages string // that history was read from
	history  *conversation
	tools    *toolset
}

// Translate takes a request's list of messages, which must be valid JSON, apart from its other members.
// It expects "model" to be the upstream name and "max_tokens" to be set. Neither argument may change
// while the translator is in use. An error is always an *UnsupportedError.
func (t *Translator) Translate(settings []byte, messages gjson.Result) (wire.Draft, error) {
	d, err := t.translate(settings, messages)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// draft is a request with every decision made.
type draft struct {
	chat          object
	history       *conversation
	tools         *toolset
	model         model
	thinking      thinkingPlan
	stops, output string
}

func (t *Translator) translate(settings []byte, messages gjson.Result) (_ *draft, err *UnsupportedError) {
	root, ok := wire.ParseJSON(settings)
	if !ok || !root.IsObject() {
		return nil, unsupported("", "The request must be a JSON object.")
	}
	chat := membersOf(root)
	if err = refuseInexpressible(chat); err != nil {
		return nil, err
	}
	if t.history == nil || t.messages != messages.Raw {
		t.messages = messages.Raw
		if t.history, err = readConversation(chat.get("system"), messages); err != nil {
			return nil, err
		}
	}
	if t.tools == nil {
		tools, err := readTools(chat)
		if err != nil {
			return nil, err
		}
		t.tools = &tools
	}
	d := &draft{chat: chat, history: t.history, tools: t.tools, model: modelNamed(chat.get("model").Str)}
	if d.tools.forced && d.model.rejectsForcedTools() {
		return nil, unsupported("tool_choice", "This model cannot be made to call a tool. Use auto or none.")
	}
	if d.stops, err = stopSequences(chat); err != nil {
		return nil, err
	}
	if d.thinking, err = planThinking(chat, d.model, d.tools.forced, d.history.turnLacksThinking()); err != nil {
		return nil, err
	}
	d.output, err = outputConfig(chat, d.thinking.effort)
	return d, err
}

// Body implements [wire.Draft].
func (d *draft) Body() *wire.Body {
	const settingsBytes = 512
	w := objectWriter{buf: make([]byte, 0, d.history.ownBytes()+len(d.tools.definitions)+settingsBytes)}
	w.add("model", rawString(d.chat.get("model")))
	w.add("max_tokens", d.chat.get("max_tokens").Raw)
	body := &wire.Body{Own: w.buf}
	d.history.writeTo(body, d.thinking.active)
	w.buf = body.Own

	temperature, topP, topK := sampling(d.chat, d.model, d.thinking.active)
	w.add("tools", d.tools.definitions)
	w.add("tool_choice", d.tools.choice)
	w.add("thinking", d.thinking.config)
	w.add("output_config", d.output)
	w.add("temperature", temperature)
	w.add("top_p", topP)
	w.add("top_k", topK)
	w.add("stop_sequences", d.stops)
	w.add("metadata", userMetadata(d.chat))
	w.add("stream", d.chat.get("stream").Raw)
	for _, m := range d.chat {
		if passesThrough(m.name) {
			w.add(m.name, m.value.Raw)
		}
	}
	body.Own = w.close()
	return body
}

// userMetadata names the end user. Anthropic wants an opaque id, so an email
// address or an overlong value goes as its hash.
func userMetadata(chat object) string {
	for _, id := range []gjson.Result{chat.get("metadata").Get("user_id"), chat.get("safety_identifier"), chat.get("user")} {
		if len(id.Str) > maxUserIDLength || strings.Contains(id.Str, "@") {
			sum := sha256.Sum256([]byte(id.Str))
			return `{"user_id":"` + hex.EncodeToString(sum[:]) + `"}`
		}
		if id.Str != "" {
			return `{"user_id":` + id.Raw + `}`
		}
	}
	return ""
}
