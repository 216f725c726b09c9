package sso

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"sluice/internal/config"
	"sluice/internal/field"
)

// Identity is who a provider says that someone is. Issuer and Subject alone tell one person from another.
type Identity struct {
	Issuer, Subject string
	// Email is a label, since providers let addresses be changed, reused and made up. For want of one it is a user name.
	Email, Name string
	Groups      []string
}

type claims map[string]any

// get reads a claim by its whole name, which may be a URL, or else by a path with dots, as in realm_access.roles.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok {
		return claims(inner).get(rest)
	}
	return nil
}

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// label is a claim that is fit to be shown, or empty.
func (c claims) label(name string) string {
	if field.CheckName(name, c.text(name)) != nil {
		return ""
	}
	return strings.TrimSpace(c.text(name))
}

// addUserInfo adds the claims that the ID token lacks.
func (c claims) addUserInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return fmt.Errorf("%w: read the user info: %w", ErrUnreachable, err)
	}
	var more claims
	if info.Subject != c.text("sub") || info.Claims(&more) != nil {
		return fmt.Errorf("%w: the user info is not about the ID token's subject", ErrInvalid)
	}
	maps.Copy(more, c)
	maps.Copy(c, more)
	return nil
}

func (c claims) identity(settings *config.OIDC) Identity {
	identity := Identity{
		Issuer: settings.Issuer, Subject: c.text("sub"), Name: c.label("name"),
		Email: cmp.Or(c.label("email"), c.label("preferred_username"), c.text("sub")),
	}
	groups, isList := c.get(settings.GroupsClaim).([]any)
	if !isList {
		groups = []any{c.get(settings.GroupsClaim)}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			identity.Groups = append(identity.Groups, name)
		}
	}
	return identity
}

// isSubject holds a provider to the standard's length, and to what Postgres can store.
func isSubject(subject string) bool {
	return subject != "" && len(subject) <= 255 && !strings.ContainsRune(subject, 0)
}
