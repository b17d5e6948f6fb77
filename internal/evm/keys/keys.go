// Package keys reads private keys from the environment or a keystore file. No error quotes one.
package keys

import (
	"cmp"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"
	"golang.org/x/term"
)

// FromVariable returns nil if the variable is not set.
func FromVariable(name string) (*ecdsa.PrivateKey, error) {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return nil, nil
	}
	key, err := crypto.HexToECDSA(strings.TrimPrefix(strings.ToLower(text), "0x"))
	if err != nil {
		const advice = "give 64 hex digits"
		return nil, fmt.Errorf("%s is not a private key: %s, where it has %d characters", name, advice, len(text))
	}
	return key, nil
}

// FromKeystore takes the password from the variable, or from the file that the
// variable with _FILE after it names, or else asks for it at the terminal.
func FromKeystore(path, passwordVariable string) (*ecdsa.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		// The path is not quoted, in case a key was given in its place.
		return nil, fmt.Errorf("cannot read the keystore file: %w", errors.Unwrap(err))
	}
	password, err := passwordFor(path, passwordVariable)
	if err != nil {
		return nil, err
	}
	return decrypt(path, text, password)
}

func decrypt(path string, text []byte, password string) (key *ecdsa.PrivateKey, err error) {
	malformed := fmt.Errorf("%s is not a keystore file, such as cast wallet new and geth account new write", path)
	// go-ethereum asserts the types of the file's parameters without checking them.
	defer func() {
		if recover() != nil {
			key, err = nil, malformed
		}
	}()
	switch stored, err := keystore.DecryptKey(text, password); {
	case errors.Is(err, keystore.ErrDecrypt):
		return nil, fmt.Errorf("the password does not open %s", path)
	case err != nil:
		return nil, malformed
	default:
		return stored.PrivateKey, nil
	}
}

func passwordFor(path, variable string) (string, error) {
	if password, set := os.LookupEnv(variable); set {
		return password, nil
	}
	if file := os.Getenv(variable + "_FILE"); file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("cannot read %s_FILE: %w", variable, errors.Unwrap(err))
		}
		return strings.TrimRight(string(text), "\r\n"), nil
	}
	// Standard input may be carrying steps, so the terminal is opened by name.
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", fmt.Errorf("%s needs its password: set %s or %[2]s_FILE", path, variable)
	}
	defer tty.Close()
	fmt.Fprint(tty, "Keystore password: ")
	password, err := term.ReadPassword(int(tty.Fd()))
	fmt.Fprintln(tty)
	return string(password), err
}

// Kept returns the key that a file holds in hex, and makes the file first if there is none.
// It is for a key that only signs, and holds no funds.
func Kept(path string) (*ecdsa.PrivateKey, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot make a signing key: %w", err)
		}
	}
	key, err := crypto.LoadECDSA(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key in %s", path)
	}
	return key, nil
}

// create links the file into place whole. Of several processes, the first one's key stands.
func create(path string) error {
	key, err := crypto.GenerateKey()
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%x\n", crypto.FromECDSA(key))
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
