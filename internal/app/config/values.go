package config

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"time"
	_ "time/tzdata" // a bare server has no zones of its own

	"github.com/ethereum/go-ethereum/common"
)

// Address reads a setting's address. Its error does not quote the value, which may be a private key pasted by mistake.
func Address(setting, text string) (common.Address, error) {
	if !common.IsHexAddress(text) {
		return common.Address{}, fmt.Errorf("%s: an address is 0x and 40 hex digits, and this has %d characters", setting, len(text))
	}
	return common.HexToAddress(text), nil
}

func addresses(setting string, texts []string) (list []common.Address, err error) {
	for _, text := range texts {
		address, err := Address(setting, text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(list, address) {
			list = append(list, address)
		}
	}
	return list, nil
}

func duration(setting, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%s: %.20q is not a duration such as 90s or 10m", setting, text)
	}
	return d, nil
}

// names takes each pair either way round.
func names(pairs map[string]string) (map[common.Address]string, error) {
	named := map[common.Address]string{}
	for key, name := range pairs {
		if common.IsHexAddress(name) {
			key, name = name, key
		}
		address, err := Address("names", key)
		if err != nil {
			return nil, err
		}
		named[address] = name
	}
	return named, nil
}

func accountName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("user ", os.Getuid())
}

// Zone reads a zone's name, or an offset.
func Zone(name string) (*time.Location, error) {
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("zone: %.40q is not a zone such as UTC, Local, Europe/Berlin or +02:00", name)
	}
	return location, nil
}
