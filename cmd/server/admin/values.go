package admin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"
)

// slug names a tenant or a plan in a path, where an empty one, or one with a slash, would reach another route.
type slug string

var onePathSegment = regexp.MustCompile(`^[\w-]+$`)

func (s *slug) UnmarshalText(text []byte) error {
	if !onePathSegment.Match(text) {
		return fmt.Errorf("%q is not a slug, which has only letters, digits, - and _", text)
	}
	*s = slug(text)
	return nil
}

// span is a length of time in whole seconds, which may be given in days.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	length, err := time.ParseDuration(string(text))
	if digits, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		length = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || length < 0 || length%time.Second != 0 {
		return fmt.Errorf("%q is not a length of time such as 30m, 12h or 90d", text)
	}
	*s = span(length)
	return nil
}

func (s span) fromNow() time.Time { return time.Now().Add(time.Duration(s)) }

// expiry is a span from now, or never. It is unspecified until it is given.
type expiry struct{ at nullable.Nullable[time.Time] }

func (e *expiry) UnmarshalText(text []byte) error {
	if string(text) == "never" {
		e.at.SetNull()
		return nil
	}
	var length span
	if err := length.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or the word never", err)
	}
	e.at.Set(length.fromNow())
	return nil
}
