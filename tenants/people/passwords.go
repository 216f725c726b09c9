package people

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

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

// hashing admits one password hash at a time, so that sign-ins cannot take the memory or the cores that streams need.
var hashing = make(chan struct{}, 1)

func checkPassword(password string) error {
	if length := utf8.RuneCountInString(password); length < minPasswordLength || length > maxPasswordLength {
		return field.Invalid("password", fmt.Sprintf("must be %d to %d characters", minPasswordLength, maxPasswordLength))
	}
	return nil
}

func hashPassword(password string) string {
	return encodeHash(password, []byte(rand.Text()), argonMemoryKiB, argonPasses)
}

// passwordMatches takes as long for an empty hash as for a real one, so that timing does not reveal who has an account.
func passwordMatches(password, hash string) bool {
	memoryKiB, passes, saltAndKey := uint32(argonMemoryKiB), uint32(argonPasses), ""
	_, _ = fmt.Sscanf(hash, argonFormat, &memoryKiB, &passes, &saltAndKey)
	encodedSalt, _, _ := strings.Cut(saltAndKey, "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encodedSalt)
	return subtle.ConstantTimeCompare([]byte(encodeHash(password, salt, memoryKiB, passes)), []byte(hash)) == 1
}

func encodeHash(password string, salt []byte, memoryKiB, passes uint32) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	key := argon2.IDKey([]byte(password), salt, passes, memoryKiB, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memoryKiB, passes, encode(salt)+"$"+encode(key))
}
