package wire

import (
	"github.com/tidwall/gjson"

	"sluice/resilience/tokens"
)

// Chunk is what one event of a stream, or a whole unstreamed answer, turned out to be.
type Chunk uint8

// The kinds of chunk. A stream is held back until its first Progress, and again once it is Finished.
const (
	Filler   Chunk = iota // relayed, and no sign of an answer: a role, an opening event, filter results
	Progress              // text, reasoning, a refusal, part of a tool call, or a finish
	Withheld              // not relayed, such as usage that only Sluice asked for
	Last                  // relayed, and the end of the stream
	Done                  // the end of the stream, which [Answer.AppendEnd] writes anew
	Failed                // an error, to be classified
	Malformed
)

// Answer follows an answer as it passes, without decoding it.
type Answer interface {
	// Observe takes the data of a stream's next event.
	Observe(data []byte) Chunk
	// ObserveWhole takes an unstreamed answer. Any result but Failed or Malformed accepts it.
	ObserveWhole(body []byte) Chunk
	// AppendFrame appends the event that was observed last, as the caller gets it.
	AppendFrame(frames, data []byte) []byte
	// AppendEnd appends the family's terminal frame, unless that was relayed as the Last chunk.
	AppendEnd(frames []byte) []byte

	// Finished reports whether only usage and the terminal frame are still to come.
	Finished() bool
	// Whole reports whether a stream that ends here is a success.
	Whole() bool
	// Trailing reports whether output has come after a finish, which so proves nothing.
	Trailing() bool

	// Metered is the answer's embedded [Meter].
	Metered() *Meter
}

// Restreamer is the [Answer] of a family that streams.
type Restreamer interface {
	// Restream writes an answer that ObserveWhole has accepted as all the frames of a stream. It is nil if it cannot.
	Restream(whole []byte) (frames []byte)
}

// Usage is a request's tokens. The cache figures are parts of Prompt, and Reasoning is part of Completion.
type Usage struct {
	Prompt     int
	Completion int
	Cached     int
	CacheWrite int
	// CacheWriteHour is the part of CacheWrite that is kept for an hour, at a higher price.
	CacheWriteHour int
	Reasoning      int
}

// ReadTokens reads a figure of a usage object. The bound is far above any real request, and keeps a broken figure from overflowing a cost.
func ReadTokens(value gjson.Result) int { return int(min(max(value.Num, 0), 100_000_000)) }

const maxUncountedBytes = 2 << 10

// Meter keeps what a provider says that an answer used, and estimates what it does not say.
type Meter struct {
	Encoding *tokens.Encoding
	// SawReasoning is true if the model's reasoning was visible, and SawAnswer after any other output.
	SawReasoning, SawAnswer bool
	// Unstreamed is true if the answer comes whole, with its usage, so that there is no need to count as it comes.
	Unstreamed bool

	reported Usage
	// reportedAt is how many pieces there had been when usage last came.
	reportedAt int
	// Output is counted only if the provider reports none, so it is kept until that is known or there is a lot.
	uncounted []byte
	counted   int
	pieces    int
}

// Metered implements part of [Answer].
func (m *Meter) Metered() *Meter { return m }

// AddPiece notes a chunk with output, whose text is given to AddOutput.
func (m *Meter) AddPiece() { m.pieces++ }

// AddOutput takes generated text.
func (m *Meter) AddOutput(text string) {
	if m.uncounted = append(m.uncounted, text...); len(m.uncounted) >= maxUncountedBytes && !m.Unstreamed {
		m.counted += m.Encoding.Count(View(m.uncounted))
		m.uncounted = m.uncounted[:0]
	}
}

// Report takes the provider's figures for all the pieces so far. Providers repeat running totals, so they replace the last.
func (m *Meter) Report(u Usage) {
	if u.Prompt == 0 && u.Completion == 0 {
		return
	}
	u.Reasoning = min(u.Reasoning, u.Completion)
	u.Cached = min(u.Cached, u.Prompt)
	u.CacheWrite = min(u.CacheWrite, u.Prompt-u.Cached)
	u.CacheWriteHour = min(u.CacheWriteHour, u.CacheWrite)
	m.reported, m.reportedAt = u, m.pieces
}

// Usage gives the provider's figures where it gave final ones, and fills the gaps with estimates.
func (m *Meter) Usage(promptEstimate int, complete bool) (usage Usage, estimated bool) {
	usage = m.reported
	if usage.Prompt == 0 {
		usage.Prompt, estimated = promptEstimate, true
	}
	if !complete || m.pieces > m.reportedAt || usage.Completion == 0 && m.pieces > 0 {
		// Every piece is at least one of the provider's tokens, whatever our tokenizer makes of the text.
		usage.Completion, estimated = max(usage.Completion, m.counted+m.Encoding.Count(View(m.uncounted)), m.pieces), true
	}
	return usage, estimated
}
