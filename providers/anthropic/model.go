package anthropic

import (
	"regexp"
	"strconv"
	"strings"
)

// model says which dialect of Messages a model takes. It is read from the name
// so that a new release works at once. A name without a version, such as a
// compatible server's, gets the oldest rules that include thinking.
type model struct {
	name string
	// generation is the version times 100: 405 for 4.5, and 0 if unknown.
	generation int
}

// versionPattern fits claude-3-7-sonnet and claude-opus-4-6, and takes no date for a minor version.
var versionPattern = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d\d?))?(?:\D|$)`)

func modelNamed(name string) model {
	m := model{name: name}
	if match := versionPattern.FindStringSubmatch(name); match != nil {
		major, _ := strconv.Atoi(match[1])
		minor, _ := strconv.Atoi(match[2]) // Zero when the name has none.
		m.generation = major*100 + minor
	} else if m.is("mythos") {
		m.generation = 500 // The preview has no number.
	}
	return m
}

func (m model) is(family string) bool { return strings.Contains(m.name, "claude-"+family) }

func (m model) canThink() bool             { return m.generation == 0 || m.generation >= 307 }
func (m model) takesOneSamplingKnob() bool { return m.generation >= 401 }
func (m model) thinksAdaptively() bool     { return m.generation >= 406 }
func (m model) takesExtraHighEffort() bool { return m.generation >= 407 }
func (m model) rejectsSampling() bool      { return m.generation >= 407 }
func (m model) thinksByDefault() bool      { return m.generation >= 500 }

// rejectsForcedTools is true only where that is known, since a wrong guess would refuse what works.
func (m model) rejectsForcedTools() bool {
	return m.generation > 500 && m.generation <= 505 && !m.is("haiku")
}

// alwaysThinks is true unless the model is known to accept "disabled", since a wrong guess that way is a 400.
func (m model) alwaysThinks() bool {
	switch m.generation {
	case 500:
		return m.is("fable") || m.is("mythos")
	case 505:
		return !m.is("haiku")
	default:
		return m.thinksByDefault()
	}
}
