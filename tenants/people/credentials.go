package people

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/field"
	"sluice/internal/postgres"
	"sluice/openapi"
	"sluice/tenants/audit"
)

// attempt is one try at a password, and whose place in the queue and whose guesses it takes.
type attempt struct {
	who             claimant
	guesses         throttle
	key             string
	email, password string
}

// checkPassword joins the queue first, so that a flood is turned away before it reaches the database or uses up anyone's guesses.
func (s *Store) checkPassword(ctx context.Context, try attempt) (account, error) {
	place, err := s.hashing.join(try.who)
	if err != nil {
		return account{}, err
	}
	defer place.leave()
	if err := s.count(ctx, try.guesses, try.key); err != nil {
		return account{}, err
	}
	person, err := postgres.AtDoor(ctx, s.Tenants.Door, scanAccount, nil, selectAccount+`WHERE `+hasAddress, try.email)
	if err != nil {
		return account{}, fmt.Errorf("check a password: %w", err)
	}
	if !place.matches(try.password, person.PasswordHash) {
		return account{}, ErrWrongPassword
	}
	return person, nil
}

var errWrongCurrentPassword = field.Invalid("current_password", "is wrong")

// ChangePassword ends all of a person's sessions, and starts a new one.
func (s *Store) ChangePassword(ctx context.Context, from Browser, person *Person, change openapi.PasswordChange) (grant Grant, err error) {
	if person.SignInMethod != openapi.SignInMethodPassword {
		return grant, ErrSingleSignOn
	}
	id := person.Caller.PersonID
	who := claimant{person.Tenant.ID, id}
	hash, err := s.hashing.hashNew(who, change.Password)
	if err != nil {
		return grant, err
	}
	checked, err := s.checkPassword(ctx, attempt{who: who, guesses: guessesByPerson, key: id.String(), email: person.Email, password: change.CurrentPassword})
	if errors.Is(err, ErrWrongPassword) {
		return grant, errWrongCurrentPassword
	} else if err != nil {
		return grant, err
	}
	err = s.edit(ctx, acting(id, person.Email, from.RequestID), person.Tenant.ID, id, func(tx *audit.Tx, own account) error {
		if own.PasswordHash != checked.PasswordHash {
			return errWrongCurrentPassword
		}
		grant, err = own.setPassword(ctx, tx, from, "person.change_password", hash)
		return err
	})
	return grant, err
}

// setPassword ends all that the old password, or a link, may have given someone else, and signs this browser in.
func (a account) setPassword(ctx context.Context, tx *audit.Tx, from Browser, action, hash string) (Grant, error) {
	a.PasswordHash = hash
	if _, err := tx.Exec(ctx, `UPDATE people SET password_hash = $2 WHERE id = $1`, a.ID, hash); err != nil {
		return Grant{}, fmt.Errorf("set a password: %w", err)
	}
	if err := a.forget(ctx, tx, "sessions", "reset_links", "known_devices"); err != nil {
		return Grant{}, err
	}
	if err := a.unlock(ctx, tx); err != nil {
		return Grant{}, err
	}
	if err := a.record(ctx, tx, action, nil, nil); err != nil {
		return Grant{}, err
	}
	return a.admit(ctx, tx, from)
}
