package cache

import (
	"context"
	"fmt"

	"github.com/fsclock/fsclock/settle/store"
)

// Pin keeps the result with a Result.Key, and its parts, whatever the caps. It
// fails with store.ErrNotFound if the local store does not have that result.
func (c *Cache) Pin(ctx context.Context, key store.Key) error {
	return c.setPinned(ctx, key, true, "pin")
}

// Unpin leaves a result to the caps again.
func (c *Cache) Unpin(ctx context.Context, key store.Key) error {
	return c.setPinned(ctx, key, false, "unpin")
}

func (c *Cache) setPinned(ctx context.Context, key store.Key, pinned bool, verb string) error {
	if !c.enabled() {
		return errDisabled
	}
	if err := c.dir.SetPinned(ctx, key, pinned); err != nil {
		return fmt.Errorf("cannot %s result %s: %w", verb, key, err)
	}
	c.narrator.Pinned(key, pinned)
	return nil
}
