package cache

import (
	"context"
	"fmt"

	"github.com/fsclock/fsclock/settle/store"
)

// Pin keeps the result with a Result.Key, and its parts, whatever the caps. It
// fails with store.ErrNotFound if the local store does not have that result.
func (c *Cache) Pin(ctx context.Context, key store.Key) error {
	if !c.enabled() {
		return errDisabled
	}
	entry, err := c.dir.Get(ctx, key)
	if err == nil {
		_, err = decodeRecord(entry)
	}
	if err == nil {
		err = c.dir.Pin(ctx, key)
	}
	if err != nil {
		return fmt.Errorf("cannot pin result %s: %w", key, err)
	}
	c.journal.pinned(key, true)
	return nil
}

// Unpin leaves a result to the caps again.
func (c *Cache) Unpin(ctx context.Context, key store.Key) error {
	if !c.enabled() {
		return errDisabled
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.dir.Unpin(key); err != nil {
		return fmt.Errorf("cannot unpin result %s: %w", key, err)
	}
	c.journal.pinned(key, false)
	return nil
}

// UnpinAll removes every pin, and says how many there were. A pinned result whose
// inputs have since changed can be reached in no other way.
func (c *Cache) UnpinAll(ctx context.Context) (int, error) {
	if !c.enabled() {
		return 0, errDisabled
	}
	pins, err := c.dir.Pins()
	for i, key := range pins {
		if err := c.Unpin(ctx, key); err != nil {
			return i, err
		}
	}
	return len(pins), err
}
