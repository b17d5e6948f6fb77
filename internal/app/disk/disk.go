// Package disk recognises a full disk, so that every writer reports it in the same words.
package disk

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// ErrFull is wrapped by an error that a full disk or an exhausted quota caused.
var ErrFull = errors.New("the disk is full")

// Full wraps err in ErrFull, once.
func Full(err error) error {
	if errors.Is(err, ErrFull) {
		return err
	}
	return fmt.Errorf("%w: free some space and try again (%w)", ErrFull, err)
}

// Explain wraps an error of the file system in ErrFull, if that is its cause.
func Explain(err error) error {
	if isOutOfSpace(err) {
		return Full(err)
	}
	return err
}

func isOutOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// probeSize is more than a failed write is likely to have given back.
const probeSize = 256 << 10

// IsFull tries a write in a folder. Unlike a count of free blocks, that also sees quotas and a lack of inodes.
func IsFull(dir string) bool {
	file, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return isOutOfSpace(err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, probeSize))
	return isOutOfSpace(errors.Join(err, file.Close()))
}
