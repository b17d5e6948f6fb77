package config

import (
	"fmt"
	"os"
	"os/user"
	"time"
	_ "time/tzdata" // a bare server has no zones of its own
)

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
