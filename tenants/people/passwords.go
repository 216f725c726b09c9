package people

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"sluice/internal/field"
)

const (
	minPasswordLength = 10
	maxPasswordLength = 256

	// OWASP's smallest argon2id setting. A hash carries its own, so this can be raised.
	argonMemoryKiB = 19 << 10
	argonPasses    = 2
	argonFormat    = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
)

// hashNew checks a password that someone known has chosen, and hashes it.
func (q *hashQueue) hashNew(who claimant, password string) (string, error) {
	if length := utf8.RuneCountInString(password); length < minPasswordLength || length > maxPasswordLength {
		return "", field.Invalid("password", fmt.Sprintf("must be %d to %d characters", minPasswordLength, maxPasswordLength))
	}
	place, err := q.join(who)
	if err != nil {
		return "", err
	}
	defer place.leave()
	return place.hash(password, []byte(rand.Text()), argonMemoryKiB, argonPasses), nil
}

// matches takes as long for an empty hash as for a real one, so that timing does not reveal who has an account.
func (p place) matches(password, hash string) bool {
	memoryKiB, passes, saltAndKey := uint32(argonMemoryKiB), uint32(argonPasses), ""
	_, _ = fmt.Sscanf(hash, argonFormat, &memoryKiB, &passes, &saltAndKey)
	encodedSalt, _, _ := strings.Cut(saltAndKey, "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encodedSalt)
	return subtle.ConstantTimeCompare([]byte(p.hash(password, salt, memoryKiB, passes)), []byte(hash)) == 1
}

// hash normalises the password, since keyboards differ in how they spell an accent or a wide letter.
func (p place) hash(password string, salt []byte, memoryKiB, passes uint32) string {
	var key []byte
	p.inTurn(func() { key = argon2.IDKey(norm.NFKC.Bytes([]byte(password)), salt, passes, memoryKiB, 1, 32) })
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memoryKiB, passes, encode(salt)+"$"+encode(key))
}
