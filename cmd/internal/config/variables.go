package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// variable is a SETTLE_* variable and the setting that it overrides.
type variable struct {
	name string
	set  func(text []byte) error
}

func (c *Config) variables() []variable {
	return []variable{
		{"SETTLE_TRUST", c.Trust.UnmarshalText},
		{"SETTLE_GITIGNORE", (*toggle)(&c.Gitignore).UnmarshalText},
		{"SETTLE_CACHE", (*toggle)(&c.Cache.Enabled).UnmarshalText},
		{"SETTLE_TRACE", c.Cache.setTrace},
		{"SETTLE_FORCE", (*toggle)(&c.Cache.Force).UnmarshalText},
		{"SETTLE_REQUIRE_CACHEABLE", (*toggle)(&c.Cache.RequireCacheable).UnmarshalText},
		{"SETTLE_MAX_SIZE", (*Size)(&c.Cache.MaxSize).UnmarshalText},
		{"SETTLE_MAX_AGE", (*Age)(&c.Cache.MaxAge).UnmarshalText},
		{"SETTLE_REMOTE", c.Cache.setRemote},
		{"SETTLE_REMOTE_TOKEN", c.Cache.setToken},
		{"SETTLE_REMOTE_READ_ONLY", (*toggle)(&c.Cache.RemoteReadOnly).UnmarshalText},
	}
}

func (c *Cache) setRemote(text []byte) error {
	c.Remote, c.RemoteFromFile = string(text), false
	return nil
}

func (c *Cache) setTrace(text []byte) error {
	var on toggle
	err := on.UnmarshalText(text)
	c.NoTrace = !bool(on)
	return err
}

func (c *Cache) setToken(text []byte) error {
	c.RemoteToken = string(text)
	return nil
}

// readVariables treats an empty variable as unset, as CI systems produce them.
func (c *Config) readVariables() error {
	for _, variable := range c.variables() {
		text := strings.TrimSpace(os.Getenv(variable.name))
		if text == "" {
			continue
		}
		if err := variable.set([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", variable.name, err)
		}
	}
	return nil
}

type toggle bool

func (t *toggle) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "1", "true", "yes", "on":
		*t = true
	case "0", "false", "no", "off":
		*t = false
	default:
		return errors.New("want true or false")
	}
	return nil
}
